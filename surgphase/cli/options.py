"""Flags that several commands share."""

from typing import Literal

from jsonargparse import ArgumentParser

from surgphase.labels import LabelOptions
from surgphase.video.decoders import list_decoders

WORKERS_HELP = "The threads that decode. By default one per core, and one per GPU reader."


def add_label_options(parser: ArgumentParser) -> None:
    """Add `--source_fps` and the `--label_options.*` flags."""
    parser.add_argument(
        "--source_fps",
        type=float | None,
        help="The rate that frame numbers count in, where there is no video to ask.",
    )
    parser.add_class_arguments(LabelOptions, "label_options")


def add_model(parser: ArgumentParser) -> None:
    """Add the model, and where and how it computes."""
    parser.add_argument("model", help="A checkpoint, or a run's folder.")
    parser.add_argument("--device", default="auto", help="auto is the GPU if there is one.")
    parser.add_argument(
        "--precision",
        type=Literal["auto", "fp32", "bf16"],
        default="auto",
        help="auto is bf16 where the hardware has it.",
    )


def add_model_on_videos(parser: ArgumentParser) -> None:
    """Add the model, the videos to run it on, how to read them, and `--out`."""
    add_model(parser)
    parser.add_argument("videos", nargs="+", help="Video files, frame folders, or folders of either.")
    parser.add_argument("--out", required=True, help="The folder to write to.")
    parser.add_argument(
        "--source_fps", type=float | None, help="The rate that a frame folder's numbers count in."
    )
    add_decoder(parser)
    parser.add_argument("--num_workers", type=int | None, help=WORKERS_HELP)


def add_decoder(parser: ArgumentParser) -> None:
    """Add `--decoder`, with the registered decoders as its choices."""
    parser.add_argument(
        "--decoder",
        choices=["auto", *list_decoders()],
        default="auto",
        help="auto is the fastest that reads each file correctly.",
    )
