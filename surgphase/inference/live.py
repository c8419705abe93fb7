"""A stream kept up with a source, told as plain messages."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from surgphase.errors import InputError
from surgphase.inference.reading import Reading
from surgphase.inference.recognizer import Recognizer
from surgphase.inference.stream import Stream
from surgphase.video.live import FeedLost, FeedOptions, Sample, read_feed

Message = dict[str, Any]
_SAVE_SECONDS = 1.0


def follow(
    recognizer: Recognizer,
    source: str | Path,
    *,
    state: str | Path | None = None,
    max_pause: float = 900.0,
    feed: FeedOptions | None = None,
    stopped: Callable[[], bool] = lambda: False,
) -> Generator[Message, None, None]:
    """Yield the messages that `surgphase stream` prints. After a "lost" message it raises `FeedLost`.

    Args:
        recognizer: A causal model.
        source: A video file, a named pipe, "-" for standard input, a URL or a device.
        state: A file to carry on from if it exists, and to keep up to date.
        max_pause: Seconds after which a saved state is refused, as it may be another patient's.
        feed: How to read a live source.
        stopped: Asked several times a second whether to stop.
    """
    with ExitStack() as stack:
        path = None if state is None else Path(state)
        stream = Stream(recognizer) if path is None else _claim(recognizer, path, max_pause, stack)
        if stream.samples:
            yield {
                "event": "resumed",
                "time": _seconds(stream),
                "phase": stream.latest and stream.latest.steady_phase,
            }
        options = feed or FeedOptions()
        samples = read_feed(str(source), recognizer.fps, stream.samples, stream.position, options, stopped)
        try:
            yield from _messages(stream, stack.enter_context(closing(samples)), path)
        except FeedLost as error:
            yield {"event": "lost", "time": _seconds(stream), "cause": str(error)}
            raise
        yield {"event": "stopped" if stopped() else "end", "time": _seconds(stream)}


def _claim(recognizer: Recognizer, path: Path, max_pause: float, stack: ExitStack) -> Stream:
    """The stream that a state file stands for, which no other process may use meanwhile."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Name a file for the state, such as case.state.")
    try:
        stack.enter_context(FileLock(path.with_name(f".{path.name}.lock"), timeout=0, thread_local=False))
    except Timeout:
        raise InputError(f"{path}: is in use by another stream. Give each its own state file.") from None
    stream = Stream(recognizer, path if path.exists() else None)
    if stream.samples and not (pause := time.time() - stream.position.read_at) <= max_pause:
        raise InputError(
            f"{path}: its feed stopped {pause:.0f} s ago, so it may be of an earlier operation. "
            "For a new operation, name a new state file. To carry on with this one, raise max_pause."
        )
    return stream


def _messages(stream: Stream, samples: Iterator[Sample], path: Path | None) -> Iterator[Message]:
    saved_at = -_SAVE_SECONDS
    try:
        for sample in samples:
            yield from _take(stream, sample)
            if path and time.monotonic() - saved_at >= _SAVE_SECONDS:
                stream.save(path)
                saved_at = time.monotonic()
    except (InputError, GeneratorExit):
        # These come between samples. Any other error may have left half a step, which is not kept.
        _save(stream, path)
        raise
    _save(stream, path)


def _save(stream: Stream, path: Path | None) -> None:
    if path and stream.samples:
        stream.save(path)


def _take(stream: Stream, sample: Sample) -> list[Message]:
    messages, readings = [], []
    if sample.picture is not None:
        if (skipped := sample.numbers.start - stream.samples) > 0:
            messages.append({"event": "skipped", "time": _seconds(stream), "samples": skipped})
            # The model's clock and memory go on, as if the last picture had stayed on screen.
            readings = stream.repeat(skipped) if stream.latest else []
        readings += stream.push(sample.picture)
        readings += stream.repeat(sample.numbers.stop - stream.samples)
    stream.position = sample.position
    return messages + [message for reading in readings for message in _tell(reading, stream)]


def _tell(reading: Reading, stream: Stream) -> Iterator[Message]:
    message: Message = {"event": "sample", "time": reading.time}
    if reading.probabilities is not None:
        shares = zip(stream.recognizer.phases, reading.probabilities.tolist(), strict=True)
        message |= {"phase": reading.phase, "steady_phase": reading.steady_phase}
        message["probabilities"] = {phase: round(share, 6) for phase, share in shares}
    if reading.minutes_left is not None:
        message["minutes_left"] = round(reading.minutes_left, 5)
    yield message
    yield from ({"event": "phase_change", **asdict(change)} for change in reading.events)


def _seconds(stream: Stream) -> float:
    return stream.samples / stream.recognizer.fps
