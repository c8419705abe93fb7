"""The part of a split that is given rather than drawn: by name, by lists or by the manifest."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from surgphase.errors import InputError
from surgphase.recordings.problems import Problems, listed, raise_all
from surgphase.recordings.recording import SUBSETS, Recording, Subset
from surgphase.recordings.split_options import NAMED_SPLITS, SplitOptions


def assign(recordings: Sequence[Recording], options: SplitOptions) -> dict[Subset, list[Recording]]:
    """The recordings of each subset that the options or the manifest spell out."""
    if options.name:
        return _published(recordings, options.name)
    given = _from_lists(recordings, options)
    if options.folds:
        return given
    taken = {recording.name for members in given.values() for recording in members}
    for subset in SUBSETS:
        if subset not in given and (marked := [r for r in recordings if r.split == subset]):
            given[subset] = [recording for recording in marked if recording.name not in taken]
    return given


def _from_lists(recordings: Sequence[Recording], options: SplitOptions) -> dict[Subset, list[Recording]]:
    problems = Problems()
    given: dict[Subset, list[Recording]] = {}
    subset_of: dict[str, Subset] = {}
    for subset in SUBSETS:
        if (names := getattr(options, subset)) is None:
            continue
        for name in names:
            with problems.collect():
                found = _look_up(name, recordings, subset)
                if (first := subset_of.setdefault(found, subset)) != subset:
                    raise InputError(f"{found} is in both split.{first} and split.{subset}. Keep it in one.")
        given[subset] = [recording for recording in recordings if subset_of.get(recording.name) == subset]
    raise_all(problems.errors)
    return given


def _look_up(name: str, recordings: Sequence[Recording], subset: Subset) -> str:
    """The name of the recording meant by `name`, which may differ in case or carry the file's ending."""
    names = [recording.name for recording in recordings]
    if name in names:
        return name
    matches = [
        recording.name
        for recording in recordings
        if name.casefold() in (recording.name.casefold(), recording.source.parts[0].name.casefold())
    ]
    if len(matches) == 1:
        return matches[0]
    close = matches or get_close_matches(name, names)
    hint = f"Did you mean one of {listed(close)}?" if close else f"The recordings are {listed(names)}."
    raise InputError(f'split.{subset}: no recording is named "{name}". {hint}')


def _published(recordings: Sequence[Recording], name: str) -> dict[Subset, list[Recording]]:
    numbered: dict[int, Recording] = {}
    for recording in recordings:
        if match := re.fullmatch(r"(?:.*/)?video[ _-]?(\d+)", recording.name, re.IGNORECASE):
            first = numbered.setdefault(int(match[1]), recording)
            if first is not recording:
                raise InputError(f"split {name}: {first.name} and {recording.name} share a number. Keep one.")
    wanted = [number for numbers in NAMED_SPLITS[name] for number in numbers]
    if missing := [f"video{number:02}" for number in wanted if number not in numbered]:
        raise InputError(
            f"split {name} needs all 80 Cholec80 videos, and {listed(missing)} cannot be found. "
            "Add them, or set split.name to null and list split.train, split.val and split.test."
        )
    unlabelled = [numbered[number].name for number in wanted if numbered[number].labels is None]
    if 0 < len(unlabelled) < len(wanted):
        raise InputError(
            f"split {name}: there are no labels for {listed(unlabelled)}. Add their label files."
        )
    return {
        subset: [numbered[number] for number in numbers]
        for subset, numbers in zip(SUBSETS, NAMED_SPLITS[name], strict=True)
    }
