"""Write a model's backbone features: OUT/<name>.npy, [samples, width], for each video."""

from dataclasses import replace

from jsonargparse import ArgumentParser, Namespace

from surgphase.cli.options import add_model_on_videos


def add_arguments(parser: ArgumentParser) -> None:
    add_model_on_videos(parser)
    parser.add_argument("--fps", type=float | None, help="Rows a second. By default, the model's own rate.")


def run(args: Namespace) -> None:
    from surgphase.inference import Recognizer, extract_all
    from surgphase.models import load_checkpoint

    card, network = load_checkpoint(args.model)
    card = card if args.fps is None else replace(card, fps=args.fps)
    recognizer = Recognizer(card, network, args.precision, args.device)
    for file in extract_all(
        recognizer,
        args.videos,
        args.out,
        source_fps=args.source_fps,
        decoder=args.decoder,
        num_workers=args.num_workers,
    ):
        print(file, flush=True)
