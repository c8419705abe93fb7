"""Running a study, whole or in steps that a cluster can share out."""

import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from surgphase.errors import InputError
from surgphase.metrics import CellResult
from surgphase.models import create_backbone
from surgphase.models.zoo import PRETRAINED
from surgphase.studies.cells import Cell, Run, digest
from surgphase.studies.folder import StudyFolder
from surgphase.studies.plan import Plan
from surgphase.studies.results import collect
from surgphase.studies.worker import RunFailed, Worker
from surgphase.training.tracking import WandbOptions

log = logging.getLogger(__name__)
Step = Literal["all", "fetch", "shared", "cells", "collect"]


@contextmanager
def _quick_collections() -> Iterator[None]:
    """Keep PyTorch's million objects out of the garbage collection before each run."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@_quick_collections()
def run_study(
    plan: Plan,
    out: str | Path,
    *,
    step: Step = "all",
    shard: tuple[int, int] = (0, 1),
    wandb: WandbOptions = WandbOptions(),
) -> list[CellResult]:
    """Do whatever `out` does not hold yet. Returns the cells' results, if this step collects them.

    Args:
        plan: The study on its data.
        out: The study's folder.
        step: "fetch" downloads pretrained weights, "shared" trains the runs that several cells need,
            "cells" trains and tests the cells, and "collect" writes the results.
        shard: (index, count): do only this share of the step "shared" or "cells".
        wandb: Where to track the runs. By default, nowhere.

    Raises:
        InputError: If anything failed, after all the rest has been done and written.
    """
    index, count = shard
    if not 0 <= index < count or (count > 1 and step not in ("shared", "cells")):
        raise InputError(
            f"shard {index}/{count}: count the index from 0, and give step shared or cells with it."
        )
    if step == "fetch":
        _fetch_weights(plan)
        return []
    folder = StudyFolder(out)
    folder.create()
    wandb = replace(wandb, group=wandb.group or f"study-{digest(sorted(run.key for run in plan.runs))}")
    worker = Worker(plan, folder, wandb)
    cells, runs = _share(plan, step, index, count)
    if step != "collect":
        for number, cell in enumerate(cells, start=1):
            log.info("Cell %d of %d: %s", number, len(cells), cell.name)
            worker.score(cell)
        for run in runs:
            with suppress(RunFailed):
                worker.train(run)
    results = collect(plan, folder, wandb) if step in ("all", "collect") else []

    faults = [f"{cell.name}: {folder.result(cell).error}" for cell in cells if not folder.is_scored(cell)]
    faults += [
        f"{run.folder}: {worker.failures.get(run, 'not run yet')}"
        for run in runs
        if not folder.is_trained(run)
    ]
    if faults:
        raise InputError(
            f"{len(faults)} not finished; run the study again to retry. The first is {faults[0]}"
        )
    return results


def describe(plan: Plan, out: str | Path) -> str:
    """A line for each run: its state, its videos and the cells that need it."""
    folder = StudyFolder(out)
    width = max(len(run.folder.name) for run in plan.runs)
    lines = []
    for run in plan.runs:
        users = plan.users(run)
        use = f"{len(users)} cells" if len(users) > 1 else users[0].name if users else "model.ckpt"
        state = "done " if folder.is_trained(run) else "to do"
        lines.append(
            f"{state}  {run.folder.name:{width}}  {len(run.train):3} train {len(run.val):3} val  for {use}"
        )
    return "\n".join([*lines, f"{len(plan.runs)} runs, {len(plan.cells)} cells"])


def _share(plan: Plan, step: Step, index: int, count: int) -> tuple[list[Cell], list[Run]]:
    """One job's cells, and the further runs that it trains."""
    if step != "shared":
        return plan.cells[index::count], [plan.final] if plan.final and index == count - 1 else []
    shared = [run for run in plan.runs if len(plan.users(run)) > 1]
    # A chain goes to one job, by its last run.
    earlier = {run for later in shared for run in later.earlier.values()}
    return [], [run for run in shared if run not in earlier][index::count]


def _fetch_weights(plan: Plan) -> None:
    models = [run.settings["model"]["init_args"] for run in plan.runs if "backbone" not in run.earlier]
    for name in sorted({model["backbone"] for model in models if model["weights"] == PRETRAINED}):
        create_backbone(name)
        log.info("Fetched %s", name)
