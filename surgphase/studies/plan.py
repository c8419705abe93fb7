"""Which runs and cells a study has on a data folder."""

import hashlib
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from surgphase import __version__
from surgphase.data.datamodule import Fold
from surgphase.errors import InputError
from surgphase.models import find_checkpoint
from surgphase.recordings import Recording, Split, SplitOptions
from surgphase.studies.cells import Cell, Run, content_keys, digest
from surgphase.studies.spec import Study
from surgphase.studies.stage_configs import resolve_stages
from surgphase.studies.subsets import draw_by_quartile

# Settings that change where things are or how they look, and no result.
_NOT_IN_KEY = {
    "data": ("root", "manifest", "cache_dir", "split", "num_workers", "prefetch_factor"),
    "trainer": ("default_root_dir", "enable_progress_bar", "logger", "log_every_n_steps"),
}


@dataclass(frozen=True)
class _Videos:
    """What one cell's stages train on, with labels and without."""

    fold: Fold
    labelled: list[Recording]
    pretraining: list[Recording]


class Plan:
    """A study's cells and runs. Making it checks the settings and the data, and trains nothing.

    Attributes:
        cells: In the order in which they run.
        final: The last run of the model that trains on all videos, if the study asks for one.
        recordings: The data folder as it was when the plan was made.
    """

    def __init__(self, study: Study, root: str | Path) -> None:
        self.study = study
        self._configs = resolve_stages(study, Path(root).expanduser().absolute())
        self._runs: dict[str, Run] = {}
        data = next(iter(self._configs.values())).data
        self.recordings, self._phases = data.recordings, data.phases
        self._content_keys = {labels: content_keys(self.recordings, labels) for labels in (False, True)}
        folds = {name: self._folds(arm.stage) for name, arm in study.arms.items()}
        self.cells = [
            self._cell(name, fold, *draw, seed)
            for number in sorted({fold.number for own in folds.values() for fold in own})
            for seed, draw, name in product(study.seeds, study.draws(), study.arms)
            for fold in folds[name]
            if fold.number == number
        ]
        self.final = self._final_run(next(iter(folds.values()))[0]) if study.final_model else None

    @property
    def runs(self) -> list[Run]:
        """Every run once, each after those that it starts from."""
        return list(self._runs.values())

    def users(self, run: Run) -> list[Cell]:
        """The cells that need a run."""
        return [cell for cell in self.cells if run in cell.run.chain]

    def _content(self, recordings: list[Recording], labels: bool) -> list[str]:
        return [self._content_keys[labels][recording.name] for recording in recordings]

    def _folds(self, stage: str) -> list[Fold]:
        """An arm's last stage decides the folds, and its earlier stages train on the same."""
        data = self._configs[stage].data
        data.recordings = self.recordings
        folds = data.folds(self.study.folds, self.study.leave_one_out)
        if not all(fold.split.test for fold in folds):
            raise InputError("no video is left to test on. Label more, or set data.split.val_fraction to 0.")
        return folds

    def _cell(self, name: str, fold: Fold, budget: float, repeat: int, seed: int) -> Cell:
        arm = self.study.arms[name]
        # The draw does not depend on the arm, so that arms are compared on the same videos.
        run = self._run(arm.stage, _draw(fold, budget, arm.pretraining, [fold.number, repeat, seed]), seed)
        key = digest(run.key, self._content(fold.split.test, labels=True), self.study.score_fps)
        return Cell(name, fold.number, budget, repeat, seed, run, fold.split.test, key)

    def _final_run(self, fold: Fold) -> Run:
        (arm,) = self.study.arms.values()
        everything = replace(fold, split=Split(fold.split.train + fold.split.test, fold.split.val, []))
        return self._run(arm.stage, _draw(everything, 1, None, [0]), self.study.seeds[0])

    def _run(self, stage: str, videos: _Videos, seed: int) -> Run:
        config, split = self._configs[stage], videos.fold.split
        val = split.val
        sources = self.study.stages[stage].transfer
        earlier = {part: self._run(source, videos, seed) for part, source in sources.items()}
        train = videos.labelled if config.needs_labels else videos.pretraining
        if not train:
            raise InputError(f'stage "{stage}" has no labelled video to train on. Run surgphase inspect.')

        settings = deepcopy(config.settings)
        settings["seed_everything"] = seed
        settings["data"]["init_args"] |= videos.fold.settings
        if (steps := settings["trainer"]["max_steps"]) > 0:
            usable = [recording for recording in split.train if recording.labels or not config.needs_labels]
            share = len(train) / (self.study.steps_for_videos or len(usable))
            settings["trainer"]["max_steps"] = max(round(steps * share), 1)
        model = settings["model"]["init_args"]
        model["transfer"] = {
            part: path for part, path in (model["transfer"] or {}).items() if part not in earlier
        }
        key = digest(
            __version__,
            _decisive(settings),
            {part: run.key for part, run in earlier.items()},
            [self._content(recordings, config.needs_labels) for recordings in (train, val)],
            self._phases if config.needs_labels else None,
            videos.fold.content,
        )
        names = ([recording.name for recording in recordings] for recordings in (train, val, split.test))
        lists = dict(zip(("train", "val", "test"), names, strict=True))
        settings["data"]["init_args"]["split"] = asdict(SplitOptions()) | lists
        return self._runs.setdefault(key, Run(stage, key, settings, earlier, train, val, config.needs_labels))


def _draw(fold: Fold, budget: float, pretraining: float | None, seed: list[int]) -> _Videos:
    split = fold.split
    with_labels = [recording for recording in split.train if recording.labels]
    labelled = draw_by_quartile(with_labels, max(round(budget * len(with_labels)), 1), seed)
    if pretraining is None:
        return _Videos(fold, labelled, split.train)
    others = [recording for recording in split.train if recording not in labelled]
    if not others or budget * len(with_labels) + pretraining * len(split.train) > len(split.train) + 1e-6:
        raise InputError(
            f"pretraining {pretraining:g} needs more videos than the {len(others)} that budget {budget:g} "
            "leaves. Lower one of them."
        )
    return _Videos(
        fold, labelled, draw_by_quartile(others, max(round(pretraining * len(split.train)), 1), seed)
    )


def _decisive(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that decide a run's weights, with files of weights replaced by their content."""
    settings = deepcopy(settings)
    del settings["wandb"]
    for section, keys in _NOT_IN_KEY.items():
        for key in keys:
            del settings[section].get("init_args", settings[section])[key]
    model = settings["model"]["init_args"]
    # Left out at their defaults, so that runs which were stored without these settings keep their keys.
    for name, default in (("compile", "auto"), ("videos_per_update", 1)):
        if model.get(name) == default:
            del model[name]
    model["weights"] = _file_key(model["weights"])
    model["transfer"] = {part: _file_key(source) for part, source in model["transfer"].items()}
    return settings


def _file_key(source: str | None) -> str | None:
    if source is None or not (path := find_checkpoint(source)).is_file():
        return source
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
