"""Scores, as pure numpy functions."""

from surgphase.metrics.boundaries import boundary_scores, noise, temporal_distances
from surgphase.metrics.cells import CellResult, summarise
from surgphase.metrics.comparison import compare
from surgphase.metrics.evaluation import Evaluation, score_videos
from surgphase.metrics.files import score_files
from surgphase.metrics.frames import confusion_matrix, frame_scores, phase_scores
from surgphase.metrics.relaxed import relaxed_scores
from surgphase.metrics.remaining_time import remaining_time_errors
from surgphase.metrics.scored_video import ScoredVideo
from surgphase.metrics.segments import edit_score, overlap_counts, overlap_f1
from surgphase.metrics.smoothing import PhaseFilter, filter_phases
from surgphase.metrics.statistics import bootstrap_interval
from surgphase.metrics.text import format_csv, format_table

__all__ = [
    "CellResult",
    "Evaluation",
    "PhaseFilter",
    "ScoredVideo",
    "bootstrap_interval",
    "boundary_scores",
    "compare",
    "confusion_matrix",
    "edit_score",
    "filter_phases",
    "format_csv",
    "format_table",
    "frame_scores",
    "noise",
    "overlap_counts",
    "overlap_f1",
    "phase_scores",
    "relaxed_scores",
    "remaining_time_errors",
    "score_files",
    "score_videos",
    "summarise",
    "temporal_distances",
]
