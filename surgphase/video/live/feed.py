"""The samples of any source, in order and on the operation's clock."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from surgphase.errors import InputError
from surgphase.video.live.backlog import Backlog
from surgphase.video.live.connection import is_live, public_name, read_frames
from surgphase.video.live.frames import FeedLost
from surgphase.video.live.position import Placement, Position
from surgphase.video.live.sampling import RunningClock, Sampler
from surgphase.video.source import Source
from surgphase.video.timeline import TIME_NOISE, fingerprint, probe
from surgphase.video.video import open_video

_POLL_SECONDS = 0.1
# Connecting, probing the format and waiting for a key frame all come before the first picture.
_PATIENCE_AT_START = 3
_FILE_BLOCK = 8


@dataclass(frozen=True)
class FeedOptions:
    """How to read a live source.

    Args:
        format: FFmpeg's name for the format or device, such as v4l2, where it cannot tell.
        options: FFmpeg's options for that format or protocol.
        timeout: Seconds without a picture after which the feed is lost.
        max_lag: Seconds behind real time after which samples are skipped.
    """

    format: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    timeout: float = 10.0
    max_lag: float = 2.0

    def __post_init__(self) -> None:
        if not (self.timeout > 0 and self.max_lag > 0):
            raise InputError(
                f"timeout is {self.timeout:g} and max_lag is {self.max_lag:g}. Give seconds above 0 for both."
            )


@dataclass(frozen=True)
class Sample:
    """A picture, the numbers of the samples at which it is on screen, and the feed's position by then.

    The last one of a feed may bring only the position.
    """

    picture: np.ndarray | None
    numbers: range
    position: Position


def read_feed(
    source: str, fps: float, done: int, before: Position, options: FeedOptions, stopped: Callable[[], bool]
) -> Generator[Sample, None, None]:
    """The samples after the first `done`, until the source ends or `stopped()`. Skipped ones are left out.

    Args:
        source: A video file, a named pipe, "-" for standard input, a URL or a device.
        fps: Samples a second.
        done: The samples that earlier feeds of this operation gave.
        before: The position that they reached.
        options: For sources other than files.
        stopped: Asked several times a second.
    """
    if options.format is not None or is_live(source):
        samples = _LiveReader(source, Sampler(fps, done), before, options).samples(stopped)
    elif Path(source).is_file():
        samples = _file_samples(Path(source), fps, done, before)
    else:
        # It may be a mistyped URL, so what could be a password is left out.
        raise InputError(
            f"{public_name(source.rpartition('@')[2])}: no such file or pipe. "
            "Give a video file, a pipe, - for standard input, a URL or a device."
        )
    with closing(samples):
        for sample in samples:
            if stopped():
                return
            yield sample


def _file_samples(path: Path, fps: float, done: int, before: Position) -> Generator[Sample, None, None]:
    """The same file carries on where it was. Another file is the operation's next part."""
    marks, duration = (fingerprint(path),), probe(path).duration
    start = before.start if marks == before.marks else before.clock.end
    resume_at = max(0.0, done / fps - start)
    if resume_at < duration - TIME_NOISE:
        with open_video(Source((path,), span=(resume_at, None)), fps) as video:
            for first in range(0, len(video), _FILE_BLOCK):
                block = video.read(range(first, min(first + _FILE_BLOCK, len(video))))
                for number, picture in enumerate(block, done + first):
                    clock = RunningClock(min((number + 1) / fps, start + duration))
                    yield Sample(picture, range(number, number + 1), Position(clock, start, marks))
    yield Sample(None, range(0), Position(RunningClock(start + duration), start, marks))


class _LiveReader:
    """Reads in a thread, so that the source is drained while the model works, and a stall can be seen."""

    def __init__(
        self, source: str, sampler: Sampler[Callable[[], np.ndarray]], before: Position, options: FeedOptions
    ) -> None:
        self._source, self._sampler, self._options = source, sampler, options
        self._placement, self._backlog = Placement(before), Backlog[Sample](options.max_lag)
        self._frames_read = 0
        self._error: Exception | None = None

    def samples(self, stopped: Callable[[], bool]) -> Generator[Sample, None, None]:
        # A read from a silent pipe cannot be interrupted, so the thread must not keep the process alive.
        thread = threading.Thread(target=self._read, daemon=True)
        thread.start()
        try:
            while sample := self._next(stopped):
                yield sample
            if not stopped():
                yield Sample(None, range(0), self._placement.position)
                if self._error:
                    raise self._error
        finally:
            self._backlog.close()
            thread.join(_POLL_SECONDS)

    def _next(self, stopped: Callable[[], bool]) -> Sample | None:
        frames_read, since = self._frames_read, time.monotonic()
        while not stopped():
            ended = self._backlog.closed
            if (sample := self._backlog.take(_POLL_SECONDS)) or ended:
                return sample
            patience = self._options.timeout * (1 if frames_read else _PATIENCE_AT_START)
            if frames_read != self._frames_read:
                frames_read, since = self._frames_read, time.monotonic()
            elif time.monotonic() - since > patience:
                self._error = FeedLost(
                    f"{public_name(self._source)}: no picture for {patience:g} s. "
                    "Check the source and start again, or raise timeout."
                )
                break
        return None

    def _read(self) -> None:
        try:
            try:
                self._sample_frames()
            finally:
                self._queue(self._sampler.finish(self._placement.clock.end))
        except Exception as error:
            self._error = self._error or error
        finally:
            self._backlog.close()

    def _sample_frames(self) -> None:
        options = self._options
        timeout = options.timeout * (_PATIENCE_AT_START + 1)  # Only ends the thread: `_next` reports first.
        for frame in read_frames(self._source, options.format, options.options, options.max_lag, timeout):
            if self._backlog.closed:
                return
            self._frames_read += 1
            if (seconds := self._placement.place(frame)) is not None:
                self._queue(self._sampler.show(frame.picture, seconds))

    def _queue(self, shown: list[tuple[Callable[[], np.ndarray], range]]) -> None:
        for picture, numbers in shown:
            sample = Sample(picture(), numbers, self._placement.position)
            self._backlog.put(sample, numbers[-1] / self._sampler.fps)
