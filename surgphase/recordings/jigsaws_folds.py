"""JIGSAWS' two official ways to cross-validate."""

from collections.abc import Sequence
from typing import Literal

from surgphase.errors import InputError
from surgphase.recordings.jigsaws import repetition_of, user_of
from surgphase.recordings.recording import Recording
from surgphase.recordings.splits import Split

Scheme = Literal["louo", "loso"]
_UNITS = {"louo": user_of, "loso": repetition_of}


def official_number(held_out: str) -> int:
    """A fold's number in the official lists, where user B's is `1_Out`."""
    return int(held_out) if held_out.isdecimal() else ord(held_out) - ord("A")


def official_folds(trials: Sequence[Recording], scheme: Scheme, validate: int = 0) -> dict[str, Split]:
    """The split for each user (louo) or each repetition (loso) that is held out, in the official order.

    `validate` further users or repetitions leave the training set: the next in turn, passing over any
    whose loss would leave a skill level out of training.
    """
    unit_of = _UNITS[scheme]
    labelled = [trial for trial in trials if trial.labels]
    units = sorted(set(map(unit_of, labelled)), key=official_number)

    def without(*left_out: str) -> list[Recording]:
        return [trial for trial in trials if unit_of(trial) not in left_out]

    def levels(*left_out: str) -> set[str | None]:
        return {trial.skill for trial in without(*left_out) if trial.labels}

    folds = {}
    for place, test in enumerate(units):
        val: list[str] = []
        for unit in units[place + 1 :] + units[:place]:
            if len(val) < validate and levels(test, *val, unit) == levels(test):
                val.append(unit)
        if len(val) != validate:
            raise InputError(
                f"data.validate is {validate}, but with {test} held out, {len(val)} can be spared and still "
                "leave every skill level in training. Set it from 0 to that."
            )
        subsets = ([trial for trial in labelled if unit_of(trial) in part] for part in (val, [test]))
        folds[test] = Split(without(test, *val), *subsets)
    return folds
