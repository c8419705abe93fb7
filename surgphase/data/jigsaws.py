"""JIGSAWS as a LightningDataModule: its official folds, from video or from feature arrays."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from surgphase.data.datamodule import Fold, PhaseDataModule
from surgphase.errors import InputError
from surgphase.recordings import Recording, Split, SplitOptions, split_recordings
from surgphase.recordings.arrays import NO_FEATURES, FeatureFolder, FeatureOptions, read_side_file
from surgphase.recordings.jigsaws import find_trials, task_folder
from surgphase.recordings.jigsaws_folds import Scheme, official_folds, official_number
from surgphase.recordings.problems import listed
from surgphase.video import Frames

_USERS, _SUPERTRIALS = 8, 5


class JigsawsDataModule(PhaseDataModule):
    """One JIGSAWS task as it is distributed: gestures, skill levels and the official folds.

    Args:
        root: The folder that JIGSAWS was unpacked into, or one task's folder.
        task: Suturing, Knot_Tying or Needle_Passing. By default, the only one there.
        scheme: "louo" leaves one user out, and "loso" one supertrial: every user's nth trial.
        held_out: The user (B to I) or supertrial (1 to 5) to test on. By default a study takes each in
            turn, and other commands take the first.
        validate: How many further users or supertrials leave the training set, to choose the epoch.
            Every skill level stays in training. With 0 the last epoch is kept.
        features: Arrays to train on instead of the videos.
        fps: Samples per second of video.
        crop_margin: Cut off an endoscope's black margin. JIGSAWS has none.
    """

    shared_settings = (*PhaseDataModule.shared_settings, "task", "features")

    def __init__(
        self,
        root: str | Path,
        task: str | None = None,
        scheme: Scheme = "louo",
        held_out: str | int | None = None,
        validate: int = 0,
        features: FeatureOptions = NO_FEATURES,
        fps: float = 5.0,
        crop_margin: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(root, fps=fps, crop_margin=crop_margin, **kwargs)
        if scheme not in ("louo", "loso") or self.manifest:
            raise InputError("JIGSAWS takes no manifest, and its data.scheme is louo or loso.")
        self.task, self.scheme, self.validate, self.features = task, scheme, validate, features
        self.held_out = None if held_out is None else str(held_out).upper()

    @cached_property
    def recordings(self) -> list[Recording]:
        """The task's trials. A trial's two cameras are one trial, seen through the left."""
        folder = task_folder(Path(self.root).expanduser(), self.task)
        trials = find_trials(folder, self.label_options, self._phases)
        if self.features.folder:
            return [trial for trial in trials if trial.labels]
        if not all(trial.has_video for trial in trials):
            raise InputError(f"{folder}: has no videos. Unpack them into it, or set data.features.folder.")
        return trials

    @cached_property
    def split(self) -> Split:
        """The official fold, or what `split` lists by name."""
        official = self._official[self._chosen[0]]
        if self.split_options == SplitOptions():
            return official
        if self.split_options.test is None:
            raise InputError("JIGSAWS has its own folds. Set data.scheme and data.held_out, not data.split.")
        split = split_recordings(self.recordings, self.split_options)
        if self.features.folder and (strays := [r.name for r in split.test if r not in official.test]):
            raise InputError(
                f"split.test lists {listed(strays, 3)}, but the features are those of the fold that holds "
                f"out {self._chosen[0]}. Set data.held_out to match."
            )
        return split

    def folds(self, count: int | None = None, leave_one_out: bool = False) -> list[Fold]:
        """The scheme's folds, or the one of `held_out`."""
        if count or leave_one_out or self.split_options != SplitOptions():
            raise InputError(
                "JIGSAWS has its own folds. Set data.scheme and data.held_out, and remove folds, "
                "leave_one_out and data.split."
            )
        return [
            Fold(number, split, {"scheme": self.scheme, "held_out": name}, self._array_digests(name))
            for number, (name, split) in enumerate(self._official.items())
            if name in self._chosen
        ]

    @cached_property
    def feature_width(self) -> int | None:
        if not self.features.folder:
            return None
        arrays = self._arrays(self._chosen[0])
        widths = {arrays.load(trial).shape[1]: trial.name for trial in self.recordings}
        if len(widths) > 1:
            found = listed(f"{width} for {name}" for width, name in widths.items())
            raise InputError(f"{arrays.path}: the arrays differ in width: {found}. Use one extractor's.")
        return min(widths)

    def _opener(self, recordings: list[Recording], image_size: int) -> Callable[[Recording], Frames]:
        if not self.features.folder:
            return super()._opener(recordings, image_size)
        arrays = self._arrays(self._chosen[0])
        return lambda trial: arrays.sampled(trial, self.fps)

    @cached_property
    def _official(self) -> dict[str, Split]:
        return official_folds(self.recordings, self.scheme, self.validate)

    @cached_property
    def _chosen(self) -> list[str]:
        if self.held_out not in (None, *self._official):
            known = ", ".join(self._official)
            raise InputError(f"data.held_out is {self.held_out}. Under {self.scheme}, choose from: {known}.")
        return [self.held_out] if self.held_out else list(self._official)

    def _array_digests(self, held_out: str) -> list[str]:
        return list(map(self._arrays(held_out).digest, self.recordings)) if self.features.folder else []

    def _arrays(self, held_out: str) -> FeatureFolder:
        """A fold's arrays, as long as nothing says that their extractor has seen its test trials."""
        root = Path(self.features.folder or "").expanduser()
        if not root.is_dir():
            raise InputError(f"{root}: no such folder. Correct data.features.folder.")
        # An empty list proves nothing: the extractor may know the trials from another camera or encoding.
        if self.features.untrained or read_side_file(root).get("seen"):
            arrays = FeatureFolder(root, self.features)
        else:
            arrays = self._own_arrays(root, held_out)
        arrays.refuse_seen(self._official[held_out].test)
        return arrays

    def _own_arrays(self, root: Path, held_out: str) -> FeatureFolder:
        folders = {name: found for name in self._official if (found := _folders_of(name, root))}
        if len(folders.get(held_out, ())) != 1:
            raise InputError(
                f"{root}: needs one subfolder for the fold that holds out {held_out}, such as "
                f"Split_{official_number(held_out)}. An extractor that has seen a fold's test trials "
                "inflates its scores. If yours never learned from these trials, set data.features.untrained."
            )
        arrays = FeatureFolder(folders.pop(held_out)[0], self.features)
        if arrays.seen:
            return arrays
        self._refuse_other_numbering(root)
        trial = self._official[held_out].test[0]
        for other, *_ in folders.values():
            if FeatureFolder(other, self.features).digest(trial) == arrays.digest(trial):
                raise InputError(
                    f"{arrays.path} and {other.name} hold the same features. Train an extractor for each "
                    "fold or, if it never learned from these trials, give one with data.features.untrained."
                )
        return arrays

    def _refuse_other_numbering(self, root: Path) -> None:
        """A number leads to the wrong extractor if the folders count other folds than the official ones."""
        found = [number for number in range(1, _USERS + 1) if _folders_of(str(number), root)]
        official = list(map(official_number, self._official))
        if self.scheme == "loso" and max(found, default=0) > _SUPERTRIALS:
            raise InputError(f"{root}: has a fold for each user, which leaks under loso. Set scheme to louo.")
        in_a_row = [list(range(1, count + 1)) for count in (_SUPERTRIALS, len(official))]
        if self.scheme == "louo" and found != official and found in in_a_row:
            raise InputError(
                f"{root}: has folds 1 to {len(found)}, but the users' official numbers are "
                f"{listed(official)}. If they are supertrials, set scheme to loso; if not, name each folder "
                "after its user, such as B."
            )


def _folders_of(held_out: str, root: Path) -> list[Path]:
    """The subfolders named for a fold, such as `Split_1`, `1_Out` or `B`."""
    named = re.compile(rf"\D*0*{official_number(held_out)}\D*|(.*[\W_])?{held_out}", re.IGNORECASE)
    folders = sorted(path for path in root.iterdir() if path.is_dir())
    if any(re.fullmatch(r"\D*0+\D*", folder.name) for folder in folders):
        raise InputError(f"{root}: its folds count from 0. Number them from 1, as the official lists do.")
    return [folder for folder in folders if named.fullmatch(folder.name)]
