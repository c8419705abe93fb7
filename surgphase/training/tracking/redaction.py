"""Reducing a config to what cannot name a patient."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

from surgphase.models import list_backbones
from surgphase.recordings.split_options import NAMED_SPLITS

WITHHELD = "(withheld)"

# Mappings whose keys are the names of parameters. In any other, a key may be a video or a label.
_SECTIONS = re.compile(
    "model|data|trainer|split|augmentation|label_options|features|backbone_args|temporal_args|optimizer|scheduler"
)
_NUMBER_LISTS = ("betas", "milestones")
# A number in one of these is a name: a folder or a video called 40213, say.
_NAMING = re.compile(r"(.*_)?(root|dir|path|file|folder|manifest|weights|name|id|track|train|val|test)")
_WORDS = frozenset(
    word
    for words in (
        "auto none all pretrained balanced epoch update last min max",
        "lstm gru tcn bilstm sdnet exact truncated louo loso",
        "backbone temporal frame_progress heads phase progress rsd order skill",
        "loss accuracy precision recall jaccard f1 edit mae skill_accuracy",
        "decord nvdec pyav",
        "milliseconds seconds minutes frames samples starts unscored idle previous event utf-8",
        "cpu cuda gpu mps ddp 16-mixed bf16-mixed 32-true 64-true",
    )
    for word in words.split()
)
_KNOWN_MODULES = (
    "surgphase.tasks",
    "surgphase.training",
    "surgphase.training.optimisation",
    "surgphase.data",
    "torch.optim",
    "torch.optim.lr_scheduler",
)


def shareable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten a nested config to numbers, switches and known words, named like the command line's flags.

    >>> shareable({"data": {"root": "/videos/Doe", "fps": 1, "split": {"test": [40213, "Doe_2"]}}})
    {'data.root': '(withheld)', 'data.fps': 1, 'data.split.test.count': 2}
    """
    return dict(_section(settings))


def _section(settings: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if key == "class_path":
            yield "class", _text(str(value))
        elif key in ("init_args", "dict_kwargs"):
            yield from _section(value or {})
        elif isinstance(key, str) and key.isidentifier():
            yield from _setting(key, value)


def _setting(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping) and (_SECTIONS.fullmatch(key) or "class_path" in value):
        yield from ((f"{key}.{name}", kept) for name, kept in _section(value))
    elif isinstance(value, Mapping) and key == "transfer":
        yield key, sorted(_text(str(part)) for part, source in value.items() if source)
    elif isinstance(value, list | tuple) and key in _NUMBER_LISTS:
        yield key, [_scalar(key, item) for item in value]
    elif isinstance(value, Mapping | list | tuple | set):
        yield f"{key}.count", len(value)
    else:
        yield key, _scalar(key, value)


def _scalar(key: str, value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return WITHHELD if _NAMING.fullmatch(key) else value
    return _text(value) if isinstance(value, str) else WITHHELD


def _text(text: str) -> str:
    """Text is sent only if it is also found in code, so that it says nothing of the user's own."""
    if text.removeprefix("val/") in _WORDS or text in NAMED_SPLITS or _is_backbone(text):
        return text
    name = text.rpartition(".")[2]
    known = any(callable(getattr(sys.modules.get(module), name, None)) for module in _KNOWN_MODULES)
    return name if known else WITHHELD


def _is_backbone(text: str) -> bool:
    if not text.startswith("timm/"):
        return text in list_backbones()
    import timm

    name = text.removeprefix("timm/")
    return name in timm.list_models() or name in timm.list_pretrained()
