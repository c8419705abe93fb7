"""The settings that say which recordings train, validate and test."""

from dataclasses import dataclass

from surgphase.errors import InputError
from surgphase.recordings.recording import SUBSETS

# Cholec80's video numbers for train, val and test.
NAMED_SPLITS = {
    "cholec80-40-40": (range(1, 41), range(0), range(41, 81)),
    "cholec80-40-8-32": (range(1, 41), range(41, 49), range(49, 81)),
    "cholec80-32-8-40": (range(1, 33), range(33, 41), range(41, 81)),
}

# Numbers pass the parser only so that the error about them can say what to do.
Names = list[str | int | float]


@dataclass(frozen=True)
class SplitOptions:
    """How recordings are divided. A subset that is not listed is drawn at random.

    Args:
        name: A published split: cholec80-40-40, cholec80-40-8-32 or cholec80-32-8-40.
        train: Names of the training recordings. By default, all that are left.
        val: Names of the validation recordings; [] for none.
        test: Names of the test recordings; [] for none.
        val_fraction: Share of the labelled recordings drawn for validation.
        test_fraction: Share of the labelled recordings drawn for testing.
        folds: Cross-validate with this many folds, one of which is the test set.
        fold: The fold to test on, from 0.
        by_group: Keep each group (surgeon, centre or patient) within one subset.
        seed: Decides the draw and the folds.
    """

    name: str | None = None
    train: Names | None = None
    val: Names | None = None
    test: Names | None = None
    val_fraction: float = 0.15
    test_fraction: float = 0.2
    folds: int | None = None
    fold: int = 0
    by_group: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        self._check_lists()
        self._check_name()
        self._check_folds()
        test_fraction = 0 if self.folds or self.test is not None else self.test_fraction
        val_fraction = 0 if self.val is not None else self.val_fraction
        if not (val_fraction >= 0 and test_fraction >= 0 and val_fraction + test_fraction < 1):
            raise InputError(
                f"split.val_fraction is {self.val_fraction} and split.test_fraction is {self.test_fraction}. "
                "Give shares such as 0.2, which together stay below 1."
            )

    def _check_lists(self) -> None:
        for subset in SUBSETS:
            names = getattr(self, subset) or []
            if isinstance(names, str):
                raise InputError(f'split.{subset} must be a list of names, such as ["{names}"].')
            if numbers := [name for name in names if not isinstance(name, str)]:
                raise InputError(
                    f"split.{subset} holds the number {numbers[0]}. YAML reads 1.10 as 1.1 and 1_2 as 12, so "
                    'a number may mean the wrong video. Put each name in quotes: ["8", "1.10"].'
                )

    def _check_name(self) -> None:
        if self.name is None:
            return
        if self.name not in NAMED_SPLITS:
            raise InputError(f'unknown split.name "{self.name}". Known splits: {", ".join(NAMED_SPLITS)}.')
        self._refuse_together("name", *SUBSETS, "folds")

    def _check_folds(self) -> None:
        if self.folds is None:
            if self.fold:
                raise InputError("split.fold needs split.folds, the number of folds.")
            return
        if self.folds < 2:
            raise InputError(f"split.folds is {self.folds}. Cross-validation needs at least 2.")
        if not 0 <= self.fold < self.folds:
            raise InputError(f"split.fold is {self.fold}. Folds count from 0 to {self.folds - 1}.")
        self._refuse_together("folds", "train", "test")

    def _refuse_together(self, setting: str, *others: str) -> None:
        for other in others:
            if getattr(self, other) is not None:
                raise InputError(
                    f"split.{setting} and split.{other} both choose the videos. Set one to null."
                )


DEFAULT_SPLIT = SplitOptions()
