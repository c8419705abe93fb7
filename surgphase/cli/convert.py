"""Print a label file as start,end,label or in another format, or write a file per video."""

import sys
from pathlib import Path

from jsonargparse import ArgumentParser, Namespace

from surgphase.cli.options import add_label_options
from surgphase.labels import Labels, read_label_sets, read_labels, recording_name
from surgphase.labels.conversion import DEFAULT_URL, ENDINGS, format_sets, write_sets


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="A label file in any supported format.")
    parser.add_argument("--to", choices=list(ENDINGS), default="csv", help="The format to write.")
    parser.add_argument("--out", type=Path | None, help="A folder for one file per video.")
    parser.add_argument(
        "--video",
        type=Path | None,
        help="The video, which gives its frame times and its end; or its name in a table for many.",
    )
    parser.add_argument(
        "--fps",
        type=float | None,
        help="Frames per second for frames, lines and label_studio; by default source_fps.",
    )
    parser.add_argument(
        "--video_url", default=DEFAULT_URL, help="For label_studio: where it finds the video called {name}."
    )
    add_label_options(parser)


def run(args: Namespace) -> None:
    sets = _read(args)
    fps = args.source_fps if args.fps is None else args.fps
    if args.out is None:
        # The output is a file, so it is UTF-8 whatever the terminal uses.
        sys.stdout.buffer.write(format_sets(sets, args.to, fps, args.video_url).encode())
        sys.stdout.flush()
    else:
        print(*write_sets(sets, args.out, args.to, fps, args.video_url), sep="\n")


def _read(args: Namespace) -> dict[str, Labels]:
    options = args.label_options
    if args.video is None:
        return read_label_sets(args.file, source_fps=args.source_fps, options=options)
    from surgphase.video import Source, is_video_file, probe

    is_footage = args.video.exists() or is_video_file(args.video)
    timeline = probe(Source((args.video,), args.source_fps)) if is_footage else None
    name = recording_name(args.video) if is_footage else args.video.as_posix()
    labels = read_labels(
        args.file, source_fps=args.source_fps, timeline=timeline, options=options, video=name
    )
    return {name: labels}
