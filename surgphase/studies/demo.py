"""The paper's whole chain on generated surgeries, beside a frame-only model and the clock."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from surgphase.files import write_text
from surgphase.metrics import score_videos
from surgphase.metrics.clock import phases_by_clock
from surgphase.reports import write_report
from surgphase.shipped import CONFIGS
from surgphase.studies.cells import Cell
from surgphase.studies.folder import StudyFolder
from surgphase.studies.plan import Plan
from surgphase.studies.run import run_study
from surgphase.studies.spec import Study
from surgphase.studies.surgeries import random_timeline, write_surgery
from surgphase.training.results import remaining_time_note

SURGERIES = 40


def run_demo(out: str | Path, study: Study | None = None, surgeries: int = SURGERIES) -> dict[str, Any]:
    """Write `model.ckpt`, `metrics.json` and `report.html` into `out`, and return the metrics."""
    folder = StudyFolder(out)
    folder.create()
    root = folder.path / "surgeries"
    for index in range(surgeries):
        if not (root / f"surgery{index:02}.csv").exists():
            rng = np.random.default_rng(index)
            write_surgery(root, f"surgery{index:02}", random_timeline(rng), rng)

    plan = Plan(study or Study.load(CONFIGS / "studies" / "demo.yaml"), root)
    run_study(plan, folder.path, step="cells")
    frame_only, chain = (folder.result(cell) for cell in plan.cells)
    assert frame_only.evaluation and chain.evaluation
    baselines = {
        "frame_only_accuracy": frame_only.evaluation.headline()["accuracy"],
        "clock_only_accuracy": _clock_accuracy(plan.cells[1], chain.evaluation.phases, chain.evaluation.fps),
    }
    metrics = chain.evaluation.to_dict() | baselines | chain.extra | {"synthetic": True}
    write_text(folder.path / "metrics.json", json.dumps(metrics, indent=1) + "\n")
    title = "Demo on generated surgeries"
    write_report(chain.evaluation, folder.path / "report.html", title=title, note=describe(metrics))
    folder.copy_model(plan.cells[1].run, Path())
    return metrics


def describe(metrics: dict[str, Any]) -> str:
    """The demo's result in a few sentences."""
    return (
        f"Accuracy on {metrics['videos']} held-out synthetic surgeries: {metrics['accuracy']:.1f}%, against "
        f"{metrics['frame_only_accuracy']:.1f}% from single frames and {metrics['clock_only_accuracy']:.1f}% "
        f"from the clock alone. {remaining_time_note(metrics)}"
    )


def _clock_accuracy(cell: Cell, phases: tuple[str, ...], fps: float) -> float:
    train, test = (
        {r.name: r.labels.sample(r.times(fps), phases) for r in recordings if r.labels}
        for recordings in (cell.run.train, cell.test)
    )
    guesses = {name: (truth, phases_by_clock(len(truth), [*train.values()])) for name, truth in test.items()}
    return score_videos(guesses, phases, fps).headline()["accuracy"]
