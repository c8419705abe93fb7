"""Starting from earlier stages' weights, and keeping their videos out of the scores."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from surgphase.errors import InputError
from surgphase.models import ModelCard, Network, find_checkpoint, load_checkpoint
from surgphase.models.weights import first_misfit
from surgphase.recordings import Recording

_DEPENDS_ON = {"temporal": "fps", "phase": "phases", "rsd": "rsd_unit", "skill": "skills"}


def transfer_parts(network: Network, card: ModelCard, sources: Mapping[str, str | Path]) -> ModelCard:
    """Load each named part from its checkpoint. Returns `card` with the videos that they had seen."""
    for part, source in sources.items():
        if not Path(source).exists():
            raise InputError(
                f"{source}: no such run or checkpoint to take the {part} from. Train that stage first, or "
                f"set model.transfer.{part} to another one, or to null."
            )
    files = {part: find_checkpoint(source) for part, source in sources.items()}
    loaded = {file: load_checkpoint(file) for file in set(files.values())}
    for part, file in files.items():
        earlier, donor = loaded[file]
        if part not in donor.parts():
            raise InputError(f'{file}: no part "{part}" to transfer. It has: {", ".join(donor.parts())}.')
        own, weights = network.parts()[part], donor.parts()[part].state_dict()
        misfit = _difference(part, earlier, card) or first_misfit(own, weights)
        if misfit or len(weights) != len(own.state_dict()):
            raise InputError(
                f'{file}: its "{part}" does not fit this model: {misfit or "it has more layers"}. '
                "Give both stages the same settings for that part, or take it out of transfer."
            )
        own.load_state_dict(weights)
        card = with_videos(card, earlier.trained_on, earlier.validated_on)
    return card


def _difference(part: str, earlier: ModelCard, card: ModelCard) -> str | None:
    """A setting that changes what a part's weights mean, though perhaps not their shape."""
    setting = _DEPENDS_ON.get(part)
    if setting and (before := getattr(earlier, setting)) != (now := getattr(card, setting)):
        return f"it was trained with {setting} {before}, not {now}"
    return None


def with_videos(card: ModelCard, trained_on: Iterable[str], validated_on: Iterable[str]) -> ModelCard:
    return replace(
        card,
        trained_on=sorted({*card.trained_on, *trained_on}),
        validated_on=sorted({*card.validated_on, *validated_on}),
    )


def refuse_seen(card: ModelCard, val: Iterable[Recording] = (), test: Iterable[Recording] = ()) -> None:
    """Refuse to validate on what the weights learned from, or to test on that or on what chose them."""
    test = list(test)
    for subset, recordings, use, seen in (
        ("val", val, "trained", card.trained_on),
        ("test", test, "trained", card.trained_on),
        ("test", test, "validated", card.validated_on),
    ):
        if names := [recording.name for recording in recordings if recording.identities & {*seen}]:
            raise InputError(
                f"{names[0]} is in the {subset} set, but these weights were {use} on it, so its scores would "
                "be too high. A drawn split moves when videos are labelled: to keep the earlier one, "
                "add --config with the split.yaml of that run."
            )
