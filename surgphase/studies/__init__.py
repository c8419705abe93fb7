"""Pipelines of training stages over arms, folds, label budgets and seeds; and the demo."""

from surgphase.studies.plan import Plan
from surgphase.studies.run import run_study
from surgphase.studies.spec import Arm, Stage, Study

__all__ = ["Arm", "Plan", "Stage", "Study", "run_study"]
