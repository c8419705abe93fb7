"""Dividing recordings into training, validation and test sets that have no footage in common."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from surgphase.errors import InputError
from surgphase.recordings.assignment import assign
from surgphase.recordings.overlap import shared_footage
from surgphase.recordings.problems import listed, raise_all
from surgphase.recordings.recording import SUBSETS, Recording, Subset
from surgphase.recordings.split_options import DEFAULT_SPLIT, SplitOptions

Unit = list[str]  # Names of recordings that must stay in one subset.
Ties = dict[str, set[str]]  # For each name, the others with the same footage or, if asked, the same group.


@dataclass(frozen=True)
class Split:
    """The three subsets, each sorted by name."""

    train: list[Recording]
    val: list[Recording]
    test: list[Recording]


def split_recordings(recordings: Iterable[Recording], options: SplitOptions = DEFAULT_SPLIT) -> Split:
    """Divide recordings by video.

    Validation and test sets are drawn from the labelled recordings, or from all if none has labels.
    Unless `options.train` is given, the training set also holds the unlabelled recordings,
    except those that share footage (or, with `by_group`, a group) with the other two sets.
    """
    recordings = sorted(recordings, key=lambda recording: recording.name)
    pool = [recording for recording in recordings if recording.labels is not None] or recordings
    if options.by_group:
        _require_groups(pool)
    copies = shared_footage(recordings)
    ties = _ties(recordings, copies, options.by_group)

    given = assign(recordings, options)
    subset_of = {recording.name: subset for subset, members in given.items() for recording in members}
    # A recording that the manifest holds out is never trained on, even when a list takes its place.
    free = {r.name for r in recordings if r.name not in subset_of and (options.folds or not r.split)}
    drawable = {recording.name for recording in pool}
    units = _units(drawable, ties, options.seed)
    subset_of |= _draw([unit for unit in units if free.issuperset(unit)], len(pool), set(given), options)

    if options.train is None:
        held_out = {name for name, subset in subset_of.items() if subset != "train"}
        left = free - set(subset_of)
        if not options.name:
            subset_of |= dict.fromkeys(left & drawable, "train")
        subset_of |= {name: "train" for name in left - drawable if not ties[name] & held_out}
    raise_all(_leaks(recordings, subset_of, copies, options.by_group))
    train, val, test = ([r for r in recordings if subset_of.get(r.name) == subset] for subset in SUBSETS)
    # Unlabelled recordings that a manifest or a folder holds out cannot be scored, so they stay unused.
    val = [r for r in val if r.name in drawable or options.val is not None]
    test = [r for r in test if r.name in drawable or options.test is not None]
    return Split(train, val, test)


def _require_groups(pool: Sequence[Recording]) -> None:
    if missing := [recording.name for recording in pool if recording.group is None]:
        raise InputError(
            f"split.by_group is set, but no group is known for {listed(missing)}. "
            "Give each recording one in a manifest's group column."
        )


def _ties(recordings: Sequence[Recording], copies: Iterable[tuple[str, str]], by_group: bool) -> Ties:
    ties: Ties = {recording.name: set() for recording in recordings}
    for name, other in copies:
        ties[name].add(other)
        ties[other].add(name)
    if by_group:
        for names in _groups(recordings).values():
            for name in names:
                ties[name].update(names)
    return ties


def _groups(recordings: Iterable[Recording]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for recording in recordings:
        if recording.group is not None:
            groups[recording.group].append(recording.name)
    return groups


def _units(names: set[str], ties: Ties, seed: int) -> list[Unit]:
    """Join tied recordings, and shuffle the results in a way that only `names` and the seed decide."""
    units = []
    unplaced = set(names)
    while unplaced:
        unit = [unplaced.pop()]
        for name in unit:
            unit.extend(ties[name] & unplaced)
            unplaced -= ties[name]
        units.append(unit)
    # A name gains its folder when any namesake appears, even an unlabelled one, which must not move it.
    stems = {name: name.rpartition("/")[2] for name in names}
    counts = Counter(stems.values())
    keys = {name: stem if counts[stem] == 1 else name for name, stem in stems.items()}
    return sorted(units, key=lambda unit: _shuffle_key(seed, min(keys[name] for name in unit)))


def _shuffle_key(seed: int, name: str) -> bytes:
    return hashlib.sha256(f"{seed}:{name}".encode(errors="replace")).digest()


def _draw(units: list[Unit], total: int, given: set[Subset], options: SplitOptions) -> dict[str, Subset]:
    """Choose the test and validation recordings that are not given."""
    val_fraction = 0 if "val" in given else options.val_fraction
    for_training = 0 if "train" in given else 1
    if options.folds:
        test = _fold(units, options.folds, options.fold)
        total -= sum(map(len, test))
    else:
        test_fraction = 0 if "test" in given else options.test_fraction
        test = _take(units, test_fraction * total, leave=for_training + (val_fraction > 0))
    rest = [unit for unit in units if unit not in test]
    val = _take(rest, val_fraction * total, leave=for_training)
    drawn: dict[str, Subset] = dict.fromkeys(chain(*test), "test")
    return drawn | dict.fromkeys(chain(*val), "val")


def _take(units: list[Unit], wanted: float, leave: int) -> list[Unit]:
    """The first units, as near to `wanted` recordings as can be: at least one, if `leave` others remain."""
    taken: list[Unit] = []
    count = 0
    for unit in units[: max(len(units) - leave, 0)]:
        if not wanted or (taken and count + len(unit) / 2 > wanted):
            break
        taken.append(unit)
        count += len(unit)
    return taken


def _fold(units: list[Unit], count: int, index: int) -> list[Unit]:
    if count > len(units):
        raise InputError(
            f"split.folds is {count}, but there are only {len(units)} recordings or groups to share out. "
            "Use fewer folds."
        )
    folds: list[list[Unit]] = [[] for _ in range(count)]
    for unit in sorted(units, key=len, reverse=True):
        min(folds, key=lambda fold: sum(map(len, fold))).append(unit)
    return folds[index]


def _leaks(
    recordings: Sequence[Recording],
    subset_of: dict[str, Subset],
    copies: Iterable[tuple[str, str]],
    by_group: bool,
) -> list[str]:
    leaks = [
        f"{name} ({subset_of[name]}) and {other} ({subset_of[other]}) show the same footage. "
        "Remove one, or put both in one split."
        for name, other in copies
        if name in subset_of and other in subset_of and subset_of[name] != subset_of[other]
    ]
    for group, names in _groups(recordings if by_group else []).items():
        examples = {subset_of[name]: name for name in names if name in subset_of}
        if len(examples) > 1:
            where = listed(f"{name} ({subset})" for subset, name in examples.items())
            leaks.append(f'group "{group}" is in several splits: {where}. Put the whole group in one.')
    return leaks
