"""Collecting a study's cells into its tables, report and model."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from surgphase.files import write_text
from surgphase.labels import spreadsheet_text
from surgphase.labels.writing import format_rows
from surgphase.metrics import CellResult, summarise
from surgphase.metrics.cells import group_cells
from surgphase.metrics.statistics import mean
from surgphase.metrics.text import aligned
from surgphase.models.checkpoint import MODEL_FILE
from surgphase.reports import learning_curve, write_study_report
from surgphase.reports.study_tables import budget_table
from surgphase.studies.folder import StudyFolder
from surgphase.studies.plan import Plan
from surgphase.training.tracking import WandbOptions, log_summary

_PLACE = ("arm", "fold", "budget", "repeat", "seed", "labelled_videos", "pretraining_videos")
_PRINTED = (
    "accuracy",
    "f1",
    "jaccard",
    "edit",
    "f1@10",
    "f1@25",
    "f1@50",
    "skill_accuracy",
    "mae",
    "clock_mae",
    "loss",
)
_FINAL_NOTE = (
    "model.ckpt was then trained the same way with the test videos too, so these scores estimate its own."
)


def collect(plan: Plan, folder: StudyFolder, wandb: WandbOptions) -> list[CellResult]:
    """Write `results.json`, `results.csv`, `report.html` and, if the study has one model, `model.ckpt`."""
    results = [folder.result(cell) for cell in plan.cells]
    summary = summarise(results)
    write_text(folder.path / "results.json", json.dumps(summary, indent=1) + "\n")
    rows = [_row(result) for result in results]
    notes = [
        {"folder": cell.folder.as_posix(), "error": r.error}
        for cell, r in zip(plan.cells, results, strict=True)
    ]
    write_text(
        folder.path / "results.csv", _as_csv([row | note for row, note in zip(rows, notes, strict=True)])
    )
    note = " ".join(filter(None, [plan.study.note, _FINAL_NOTE if plan.final else None]))
    write_study_report(results, folder.path / "report.html", title=plan.study.title, note=note)

    product = plan.final or (plan.cells[0].run if len(plan.cells) == 1 else None)
    if product and folder.is_trained(product):
        folder.copy_model(product, Path())
    else:
        # An earlier study's model must not pass for this one's. It is still in runs/.
        (folder.path / MODEL_FILE).unlink(missing_ok=True)
    if wandb.project:
        _send(results, rows, summary, folder, wandb)
    return results


def format_results(results: Sequence[CellResult]) -> str:
    """The main scores of each arm and budget, for the terminal."""
    groups = [group for own in group_cells(results).values() for group in own]
    names = {key: key for key in _PRINTED if any(not math.isnan(g.scores.get(key, math.nan)) for g in groups)}
    return aligned(budget_table("Strict test scores", groups, names))


def _row(result: CellResult) -> dict[str, Any]:
    """A cell's place and scores. It names no video and no path."""
    row = {key: getattr(result, key) for key in _PLACE} | {"failed": result.failed}
    if evaluation := result.evaluation:
        row |= {"variant": "strict", "fps": evaluation.fps, "test_videos": len(evaluation.videos)}
        row |= {key: mean(values) for key, values in evaluation.per_video().items()}
    return {key: value for key, value in (row | result.extra).items() if not _is_nan(value)}


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _columns(rows: Sequence[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row))


def _as_csv(rows: Sequence[dict[str, Any]]) -> str:
    columns = _columns(rows)
    cells = ([row.get(key) for key in columns] for row in rows)
    return format_rows(
        [columns, *([spreadsheet_text(v) if isinstance(v, str) else v for v in r] for r in cells)]
    )


def _send(
    results: Sequence[CellResult],
    rows: Sequence[dict[str, Any]],
    summary: dict[str, Any],
    folder: StudyFolder,
    wandb: WandbOptions,
) -> None:
    columns = _columns(rows)
    scores = {
        f"{name}/{key}": value
        for name, arm in summary["arms"].items()
        for key, value in arm.items()
        if isinstance(value, float)
    }
    figures: dict[str, Figure] = {
        score: learning_curve(results, score) for score in ("accuracy", "f1") if score in columns
    }
    log_summary(
        wandb, columns, [[row.get(key) for key in columns] for row in rows], scores, figures, folder.path
    )
