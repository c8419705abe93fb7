"""Follow a file, a pipe or a live source with a causal model, and print what it sees as JSON lines."""

import json
import signal
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from jsonargparse import ArgumentParser, Namespace

from surgphase.cli.options import add_model
from surgphase.video.live import FeedOptions


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("source", help="A video file, a named pipe, - for standard input, a URL or a device.")
    parser.add_argument("--state", help="A file to carry on from if it exists, and to keep up to date.")
    parser.add_argument(
        "--max_pause", type=float, default=900.0, help="Seconds after which a saved state is refused."
    )
    parser.add_class_arguments(FeedOptions, "feed")


def run(args: Namespace) -> None:
    from surgphase.inference import Recognizer
    from surgphase.inference.live import follow

    recognizer = Recognizer.load(args.model, args.device, args.precision)
    with _stop_signals() as stopped:
        settings = {"state": args.state, "max_pause": args.max_pause, "feed": args.feed}
        with closing(follow(recognizer, args.source, stopped=stopped, **settings)) as messages:
            for message in messages:
                print(json.dumps(message), flush=True)


@contextmanager
def _stop_signals() -> Iterator[Callable[[], bool]]:
    """Let Ctrl-C and SIGTERM end the command between two samples, with the shell's usual status."""
    received: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        raise SystemExit(128 + received[0])
