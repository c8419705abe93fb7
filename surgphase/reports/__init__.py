"""Figures and the HTML reports."""

from typing import TYPE_CHECKING

import lazy_loader

from surgphase.reports.report import write_report

if TYPE_CHECKING:
    from surgphase.reports.curves import learning_curve
    from surgphase.reports.figures import confusion_figure, timeline_figure
    from surgphase.reports.study import write_study_report

__all__ = ["confusion_figure", "learning_curve", "timeline_figure", "write_report", "write_study_report"]

# These load on first use, because they import matplotlib and `write_report` does not need it.
__getattr__, _, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "curves": ["learning_curve"],
        "figures": ["confusion_figure", "timeline_figure"],
        "study": ["write_study_report"],
    },
)
