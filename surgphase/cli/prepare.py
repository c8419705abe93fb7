"""Fill the frame cache for a data folder. After an interruption, run it again to continue."""

from jsonargparse import ArgumentParser, Namespace
from jsonargparse.typing import restricted_string_type

from surgphase.cli.options import WORKERS_HELP, add_decoder, add_label_options
from surgphase.recordings import prepare_folder
from surgphase.recordings.problems import raise_all
from surgphase.video import FrameCache, Preprocess
from surgphase.video.decoders.nvdec import is_nvdec_installed


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", help="The folder that holds the videos.")
    parser.add_argument("--manifest", help="A table of the recordings to use. By default ROOT's own, if any.")
    parser.add_argument("--fps", type=float, default=1.0, help="Samples a second.")
    parser.add_argument("--size", type=int, default=224, help="The side of the stored frames, in pixels.")
    parser.add_argument("--crop_margin", type=bool, default=True, help="Remove the endoscope's black margin.")
    parser.add_argument("--cache_dir", help="By default $SURGPHASE_CACHE, or else the user's cache folder.")
    add_decoder(parser)
    parser.add_argument(
        "--device",
        type=restricted_string_type("Device", r"^(auto|cpu|cuda(:\d+)?)$"),
        default="auto",
        help="A CUDA device that decodes beside the CPU, or cpu. auto is cuda with surgphase[nvdec].",
    )
    parser.add_argument("--workers", type=int | None, help=WORKERS_HELP)
    add_label_options(parser)


def run(args: Namespace) -> None:
    cache = FrameCache(args.cache_dir)
    default_device = "cuda" if is_nvdec_installed() or args.decoder == "nvdec" else "cpu"
    count, problems = prepare_folder(
        args.root,
        args.fps,
        Preprocess(args.size, args.crop_margin),
        cache,
        manifest=args.manifest,
        source_fps=args.source_fps,
        encoding=args.label_options.encoding,
        decoder=args.decoder,
        device=default_device if args.device == "auto" else args.device,
        workers=args.workers,
    )
    if count:
        print(f"{count} recording{'s' * (count > 1)} cached at {args.fps:g} fps in {cache.folder}")
    raise_all(problems.errors)
