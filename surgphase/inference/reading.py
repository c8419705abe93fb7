"""What a stream says about one moment."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class PhaseChange:
    """The steady phase became `phase` at `time` seconds. An operation's first has no `previous`."""

    time: float
    phase: str
    previous: str | None


@dataclass(frozen=True)
class Reading:
    """A model's estimate at one sample. What the model has no head for is `None`.

    Attributes:
        time: Seconds from the operation's first frame.
        phase: The likeliest phase.
        steady_phase: The phase after the 5 s filter.
        probabilities: One for each of the recognizer's phases.
        minutes_left: Until the operation ends.
        events: The changes of the steady phase that no earlier reading has told.
    """

    time: float
    phase: str | None = None
    steady_phase: str | None = None
    probabilities: np.ndarray | None = None
    minutes_left: float | None = None
    events: tuple[PhaseChange, ...] = ()
