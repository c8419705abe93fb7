"""What the training commands print besides their results, and how they end."""

import logging
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


def quieten_lightning() -> None:
    """Drop Lightning's advertisements, and the warnings that users can do nothing about."""
    logging.getLogger("lightning.pytorch.utilities.rank_zero").addFilter(
        lambda record: "Tip: " not in record.getMessage() and "TPU available" not in record.getMessage()
    )
    for message in (".*LeafSpec", "Total length of `list`", ".*your dataloader is not resumable"):
        warnings.filterwarnings("ignore", message)


def show_study_progress() -> None:
    """Print a line for each cell and run, in place of the start-up lines of Lightning, once imported."""
    quieten_lightning()
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    log = logging.getLogger("surgphase.studies")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stderr)], False
    log.setLevel(logging.INFO)


@contextmanager
def failing_if_terminated() -> Iterator[None]:
    """Lightning ends with status 0 on SIGTERM, so a script would go on with a half-trained model."""
    from lightning.pytorch.utilities.exceptions import SIGTERMException

    try:
        yield
    except SIGTERMException:
        print("error: stopped by SIGTERM before the end.", file=sys.stderr)
        raise SystemExit(128 + signal.SIGTERM) from None
