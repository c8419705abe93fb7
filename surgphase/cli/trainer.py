"""`fit`, `validate`, `test` and `predict`, whose arguments are LightningCLI's."""

from collections.abc import Sequence

import surgphase.tasks  # noqa: F401  (so that configs can name the tasks without their module)
from surgphase.cli.console import failing_if_terminated, quieten_lightning
from surgphase.training.cli import TaskCLI


def run(arguments: Sequence[str]) -> None:
    quieten_lightning()
    with failing_if_terminated():
        TaskCLI(arguments)
