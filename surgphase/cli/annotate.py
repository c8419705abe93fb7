"""Label videos with a trained model. Writes OUT/<name>.csv (start,end,label in seconds) for each."""

from jsonargparse import ArgumentParser, Namespace

from surgphase.cli.options import add_model_on_videos
from surgphase.labels import LabelOptions
from surgphase.labels.label_studio_tasks import LOCAL_FILES


def add_arguments(parser: ArgumentParser) -> None:
    add_model_on_videos(parser)
    parser.add_argument(
        "--allow_truncated", action="store_true", help="Label what is there of a cut-off file."
    )
    for flag, meaning in {
        "--offline": "Use the whole video for clean segments. The files are marked as offline.",
        "--probabilities": "Also write each sample's probabilities.",
        "--vtt": "Also write WebVTT subtitles.",
        "--label_studio": "Also write Label Studio tasks with pre-annotations, and their interface.",
        "--skip_labelled": "Pass over videos that have labels where they lie, or a corrected draft in OUT.",
    }.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    parser.add_argument(
        "--labels", nargs="+", default=[], help="Also pass over the videos that these files or folders label."
    )
    parser.add_argument(
        "--video_url", default=LOCAL_FILES, help="What precedes <folder>/<file> in Label Studio's addresses."
    )
    parser.add_class_arguments(LabelOptions, "label_options")


def run(args: Namespace) -> None:
    from surgphase.inference import Extras, Recognizer, annotate_all
    from surgphase.models.allocator import reuse_freed_memory

    reuse_freed_memory()
    for file in annotate_all(
        Recognizer.load(args.model, args.device, args.precision),
        args.videos,
        args.out,
        source_fps=args.source_fps,
        decoder=args.decoder,
        allow_truncated=args.allow_truncated,
        offline=args.offline,
        extras=Extras(args.probabilities, args.vtt, args.label_studio, args.video_url),
        skip_labelled=args.skip_labelled,
        labels=args.labels,
        label_options=args.label_options,
        num_workers=args.num_workers,
    ):
        print(file, flush=True)
