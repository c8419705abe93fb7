"""The backbone registry, and the backbones that come with it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from torch import nn

from surgphase.errors import InputError
from surgphase.models import convnets
from surgphase.models.backbone import Arrays, Backbone
from surgphase.models.registry import Registry
from surgphase.models.weights import load_weights_file

PRETRAINED = "pretrained"
ARRAYS = "arrays"
_TIMM = "timm/"
_BACKBONES: Registry[Backbone] = Registry(
    "backbone", f"Use {_TIMM}<name> for a timm model, or call register_backbone with this name first."
)


def register_backbone[Factory: Callable[..., Any]](name: str) -> Callable[[Factory], Factory]:
    """Decorate a function `(pretrained: bool, **args) -> Backbone` to make it available as `name`."""
    return _BACKBONES.register(name)


def list_backbones() -> list[str]:
    """The registered names. Any timm model is also available, as `timm/<name>`."""
    return sorted(_BACKBONES.factories)


def create_backbone(
    name: str, weights: str | Path | None = PRETRAINED, image_size: int | None = None, **args: Any
) -> Backbone:
    """Build a backbone with its published weights, those in a local file, or (`None`) random ones.

    >>> create_backbone("resnet18", weights=None).size
    224
    """
    pretrained = weights == PRETRAINED
    if name == ARRAYS and "width" in args:
        return Arrays(args["width"])
    if name.startswith(_TIMM):
        backbone = _timm(name.removeprefix(_TIMM), pretrained, image_size, **args)
    else:
        backbone = _BACKBONES.create(name, pretrained, **args)
    if weights is not None and not pretrained:
        load_weights_file(backbone.body, Path(weights), name)
    backbone.size = image_size or backbone.size
    return backbone


def _build(name: str, pretrained: bool, build: Callable[[], nn.Module]) -> Any:
    try:
        return build()
    except TypeError as error:
        raise InputError(f'backbone "{name}": {error}. Check backbone_args.') from error
    except Exception as error:  # Each download client has its own error types.
        if not pretrained:
            raise
        raise InputError(
            f'cannot fetch the pretrained weights of "{name}" ({str(error).splitlines()[0]}). Run once with '
            "network access, or set weights to a local file, or to null to start from random weights."
        ) from error


def _timm(name: str, pretrained: bool, image_size: int | None, **args: Any) -> Backbone:
    import timm

    # A checkpoint names these arguments, and must not be able to point at a file or a server.
    if places := [key for key in args if key.startswith(("checkpoint", "pretrained", "cache"))]:
        raise InputError(f"backbone_args cannot hold {places[0]}. To start from a file, set weights to it.")
    architecture, _, tag = name.partition(".")
    if not timm.is_model(name) or (tag and name not in timm.list_pretrained(f"{architecture}.*")):
        raise InputError(f'timm has no model "{name}". timm.list_pretrained() lists the names.')
    fixed = getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False)
    if image_size and fixed and not args.get("dynamic_img_size"):
        args = {"img_size": image_size, **args}  # A transformer's position embeddings depend on it.
    body = _build(
        _TIMM + name, pretrained, lambda: timm.create_model(name, pretrained, num_classes=0, **args)
    )
    config = body.pretrained_cfg
    stages = timm.models.group_parameters(body, body.group_matcher(coarse=True))
    size = args.get("img_size", config["input_size"][-1])
    return Backbone(body, size, config["mean"], config["std"], [stages[key] for key in sorted(stages)])


def _torchvision(name: str, classifier: str, stages: str, pretrained: bool, **args: Any) -> Backbone:
    from torchvision.models import get_model

    body = _build(
        name, pretrained, lambda: get_model(name, weights="DEFAULT" if pretrained else None, **args)
    )
    body.set_submodule(classifier, nn.Identity())
    return Backbone(body, stages=[stage.split("+") for stage in stages.split()])


def _untrained(name: str, build: Callable[[], nn.Module], size: int, pretrained: bool) -> Backbone:
    if pretrained:
        raise InputError(
            f'"{name}" has no pretrained weights for PyTorch. Set weights to null or to a local file, '
            "or choose another backbone."
        )
    return Backbone(build(), size)


# Names, the classifier to remove, and the stages.
_TORCHVISION = (
    (
        "alexnet",
        "classifier.6",
        "features.0 features.3 features.6 features.8 features.10 classifier.1 classifier.4",
    ),
    ("resnet18 resnet34 resnet50 resnet101 resnet152", "fc", "conv1+bn1 layer1 layer2 layer3 layer4"),
    (
        "convnext_tiny convnext_small convnext_base convnext_large",
        "classifier.2",
        "features.0 features.1 features.2+features.3 features.4+features.5 features.6+features.7+classifier",
    ),
)
for _names, _classifier, _stages in _TORCHVISION:
    for _name in _names.split():
        register_backbone(_name)(partial(_torchvision, _name, _classifier, _stages))
register_backbone("caffenet")(partial(_untrained, "caffenet", convnets.caffenet, 227))
register_backbone("small_cnn")(partial(_untrained, "small_cnn", convnets.small_cnn, 64))
