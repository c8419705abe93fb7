"""Following one operation, a frame at a time."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from surgphase.errors import InputError
from surgphase.inference.reading import PhaseChange, Reading
from surgphase.inference.state_file import read_state, write_state
from surgphase.metrics import PhaseFilter
from surgphase.models import Network
from surgphase.models.annotation import estimates
from surgphase.models.precision import disable_tf32
from surgphase.video.limits import MAX_HOURS
from surgphase.video.live import Position, RunningClock, Sampler
from surgphase.video.pictures import Picture, to_numpy

if TYPE_CHECKING:
    from surgphase.inference.recognizer import Recognizer

_Prepared = Callable[[], np.ndarray]
"""Gives a preprocessed frame. Most frames are never sampled, so that work waits until it is needed."""
_BLOCK_LENGTH = 256


class Stream:
    """One operation's state. Get one from `Recognizer.stream`; each is independent of the others.

    Args:
        recognizer: A causal model.
        state: A file written by `save`, to carry on from.

    Attributes:
        latest: The reading of the latest sample, or `None` before the first frame.
        position: Where the frames have got to on the operation's clock.
    """

    def __init__(self, recognizer: Recognizer, state: str | Path | None = None) -> None:
        require_causal(recognizer.network, "used live")
        self.recognizer = recognizer
        _ = recognizer.live_encoder  # Warms up now, instead of at the first frame.
        self.latest: Reading | None = None
        self.position = Position()
        self._sampler = Sampler[_Prepared](recognizer.fps)
        self._filter: PhaseFilter[str] = PhaseFilter()
        self._state = recognizer.network.initial_state()
        self._features = torch.empty(0)
        self._encoded: _Prepared | None = None
        if state is not None:
            self._restore(read_state(Path(state), self.recognizer.digest))

    @property
    def samples(self) -> int:
        """The number of samples so far."""
        return self._sampler.count

    def step(self, frame: Picture, time: float | None = None) -> Reading:
        """Take a frame, and give the latest reading with the phase changes since the last call.

        Args:
            frame: uint8 RGB [H, W, 3], of any size. The caller may reuse its memory.
            time: Its timestamp in seconds, on any clock. Frames may then come at any rate, and sample k is
                the one on screen k / fps after the first. Without it, each frame is the next sample.
        """
        events = tuple(event for reading in self.push(frame, time) for event in reading.events)
        assert self.latest is not None
        return replace(self.latest, events=events)

    def push(self, frame: Picture, time: float | None = None) -> list[Reading]:
        """Like `step`, but give a reading for each sample that the frame settles: none, one or many."""
        prepared = cache(partial(self.recognizer.preprocess.process_frame, _checked_copy(frame)))
        if time is None:
            readings = self._read(self._sampler.show(prepared, self.samples / self.recognizer.fps))
            self._leave_clock()
            return readings
        clock = replace(self.position.clock)
        if (seconds := clock.place(_checked_time(time, clock))) is None:
            return []
        self.position = Position(clock)
        return self._read(self._sampler.show(prepared, seconds))

    def repeat(self, count: int) -> list[Reading]:
        """Let the latest sample's picture stand for so many more samples. This does not run the backbone."""
        if count <= 0:
            return []
        if self.latest is None:
            raise InputError("there is no picture to repeat yet. Give the stream a frame first.")
        numbers = range(self.samples, self.samples + count)
        self._sampler.count = numbers.stop
        self._leave_clock()
        return self._advance(numbers)

    def save(self, path: str | Path) -> None:
        """Write the state atomically, for `Recognizer.stream(path)`."""
        # A picture is kept only if a later sample may need it, which takes timestamps.
        waiting = self._sampler.on_screen if self._sampler.on_screen is not self._encoded else None
        latest = self.latest and asdict(replace(self.latest, events=()))
        if latest and latest["probabilities"] is not None:
            latest["probabilities"] = torch.from_numpy(latest["probabilities"])
        values = {
            "samples": self.samples,
            "state": [tensor.clone() for tensor in self._state],
            "features": self._features.float().clone(),
            "picture": waiting and torch.from_numpy(waiting().copy()),
            "filter": vars(self._filter),
            "position": asdict(self.position),
            "latest": latest,
        }
        write_state(Path(path), self.recognizer.digest, values)

    def _restore(self, values: dict[str, Any]) -> None:
        device, position, latest = self.recognizer.device, values["position"], values["latest"]
        self._state = tuple(tensor.to(device) for tensor in values["state"])
        self._features, self._sampler.count = values["features"].to(device), values["samples"]
        vars(self._filter).update(values["filter"])
        self.position = Position(**position | {"clock": RunningClock(**position["clock"])})
        if latest is not None:
            probabilities = latest.pop("probabilities")
            self.latest = Reading(
                **latest, probabilities=None if probabilities is None else probabilities.numpy()
            )
            # The saved features stand for the picture that is on screen, unless a later one was waiting.
            self._encoded = partial(np.empty, 0)
            self._sampler.on_screen = self._encoded if values["picture"] is None else values["picture"].numpy

    def _leave_clock(self) -> None:
        """Let any timestamps that follow start at the next sample."""
        end = self.samples / self.recognizer.fps
        self.position = Position(RunningClock(end, end))

    def _read(self, shown: list[tuple[_Prepared, range]]) -> list[Reading]:
        readings = []
        for prepared, numbers in shown:
            if prepared is not self._encoded:
                # Here a preprocessed sample becomes the backbone's input.
                self._features, self._encoded = (
                    self.recognizer.live_encoder.encode_frame(prepared()),
                    prepared,
                )
            readings += self._advance(numbers)
        return readings

    @torch.inference_mode()
    def _advance(self, numbers: range) -> list[Reading]:
        """Run all that follows the backbone over these samples, which share the latest features."""
        recognizer, readings = self.recognizer, []
        for first in range(0, len(numbers), _BLOCK_LENGTH):
            times = np.array(numbers[first : first + _BLOCK_LENGTH]) / recognizer.fps
            features = self._features.expand(len(times), -1)
            seconds = torch.from_numpy(times).float().to(recognizer.device)
            with disable_tf32(recognizer.device):
                outputs, self._state = recognizer.network.advance(features, seconds, self._state)
            values = estimates(outputs, recognizer.card)
            for row, time in enumerate(times.tolist()):
                self.latest = self._reading(time, {name: column[row] for name, column in values.items()})
                readings.append(self.latest)
        return readings

    def _reading(self, time: float, values: dict[str, Tensor]) -> Reading:
        minutes_left = float(values["minutes_left"]) if "minutes_left" in values else None
        if "probabilities" not in values:
            return Reading(time, minutes_left=minutes_left)
        probabilities = values["probabilities"].cpu().numpy().copy()
        phase = self.recognizer.phases[probabilities.argmax()]
        previous = self.latest.steady_phase if self.latest else None
        steady = self._filter.step(phase, time)
        events = () if steady == previous else (PhaseChange(time, steady, previous),)
        return Reading(time, phase, steady, probabilities, minutes_left, events)


def require_causal(network: Network, use: str) -> None:
    """Refuse a network that cannot answer before the video is over."""
    if not network.temporal.causal:
        raise InputError(
            f'this model\'s "{network.architecture.temporal}" reads the whole video before it answers, so it '
            f"cannot be {use}. Use annotate, or train a causal model: lstm, gru or tcn."
        )


def _checked_copy(frame: Picture) -> np.ndarray:
    picture = np.array(to_numpy(frame) if isinstance(frame, Tensor) else frame)
    if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3 or not picture.size:
        raise InputError(
            f"the frame is {picture.dtype} {list(picture.shape)}. Give uint8 RGB of shape [H, W, 3]."
        )
    return picture


def _checked_time(time: float, clock: RunningClock) -> float:
    stamp = float(time)
    leap = 0.0 if clock.offset is None else stamp + clock.offset - clock.last
    if not math.isfinite(stamp) or leap > MAX_HOURS * 3600:
        raise InputError(
            f"the frame's time is {stamp:g}. Give seconds, within {MAX_HOURS} hours of the frame before."
        )
    return stamp
