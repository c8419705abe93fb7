"""The causal filter that removes short spikes from predictions."""

import numpy as np

from surgphase.video.timeline import TIME_NOISE

FILTER_SECONDS = 5.0


class PhaseFilter[Phase]:
    """Change phase only once a new one has been predicted for `seconds` without a break.

    The first prediction is taken at once. Times need not be evenly spaced.

    >>> steady = PhaseFilter(seconds=2)
    >>> "".join(steady.step(phase, time) for time, phase in enumerate("aabaabbbb"))
    'aaaaaaabb'
    """

    def __init__(self, seconds: float = FILTER_SECONDS) -> None:
        self.seconds = seconds
        self._output: Phase | None = None
        self._candidate: Phase | None = None
        self._since = 0.0

    def step(self, phase: Phase, time: float) -> Phase:
        """Take the prediction made at `time` seconds and give the filtered phase."""
        if phase != self._candidate:
            self._candidate, self._since = phase, time
        if self._output is None or time - self._since >= self.seconds - TIME_NOISE:
            self._output = phase
        return self._output


def filter_phases(predicted: np.ndarray, times: np.ndarray, seconds: float = FILTER_SECONDS) -> np.ndarray:
    """Run a `PhaseFilter` over a whole video."""
    steady = PhaseFilter[int](seconds)
    return np.fromiter(map(steady.step, predicted.tolist(), times.tolist()), predicted.dtype, len(predicted))
