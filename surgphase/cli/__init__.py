"""The `surgphase` command. Each subcommand is a module here, imported only when it is called."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from surgphase import __version__
from surgphase.errors import InputError

TRAINER_COMMANDS = {
    "fit": "Train a model from a config",
    "validate": "Score a checkpoint on the validation videos",
    "test": "Score a checkpoint on the test videos and write a report",
    "predict": "Write a checkpoint's predictions for the test and unlabelled videos",
}
COMMANDS = {
    "demo": "Run the whole method on generated surgeries",
    "init": "Copy the shipped configs into a folder",
    "inspect": "List what a data folder holds and every problem in it",
    "prepare": "Fill the frame cache for a data folder",
    **TRAINER_COMMANDS,
    "study": "Run a pipeline of stages, or a whole ablation",
    "annotate": "Label videos with a trained model",
    "stream": "Follow a live source, and print the phase as JSON lines",
    "export": "Write one step of a model as ONNX",
    "extract": "Write a model's features for each video as arrays",
    "evaluate": "Score any model's predictions against labels",
    "convert": "Turn a label file into another format",
    "doctor": "Print versions, devices and usable decoders, and measure their speed",
}


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends it with one message and exit status 1."""
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    _collect_garbage_rarely()
    _log_to_stderr()
    try:
        _dispatch(name, arguments)
    except BrokenPipeError:
        # The reader, such as `head`, has gone; Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def _collect_garbage_rarely() -> None:
    """PyTorch's imports make a million objects, which Python would search again and again, and at exit."""
    gc.set_threshold(20_000)
    # gc.freeze would exit faster, but nanobind then reports the frozen objects as leaks.
    atexit.register(gc.disable)


def _log_to_stderr() -> None:
    """Show which decoder runs and what is compiled, besides the warnings."""
    logger = logging.getLogger("surgphase")
    logger.handlers = [_StderrHandler()]
    logger.setLevel(logging.INFO)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        # This clears any progress bar first, and looks up sys.stderr anew for each record.
        tqdm.write(self.format(record), file=sys.stderr)


def _dispatch(name: str, arguments: list[str]) -> None:
    if name in ("-h", "--help"):
        rows = "\n".join(f"  {command:<10}{summary}" for command, summary in COMMANDS.items())
        print(f"usage: surgphase COMMAND [--help] ...\n\ncommands:\n{rows}")
    elif name == "--version":
        print(f"surgphase {__version__}")
    elif name in TRAINER_COMMANDS:
        import_module("surgphase.cli.trainer").run([name, *arguments])
    elif name in COMMANDS:
        from jsonargparse import ArgumentParser

        command = import_module(f"surgphase.cli.{name}")
        parser = ArgumentParser(prog=f"surgphase {name}", description=command.__doc__)
        command.add_arguments(parser)
        command.run(parser.instantiate(parser.parse_args(arguments)))
    else:
        raise InputError(f'unknown command "{name}". Commands: {", ".join(COMMANDS)}.')
