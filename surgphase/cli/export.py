"""Write one step of a causal model as one ONNX file, with its phase names and preprocessing."""

from jsonargparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="A checkpoint, or a run's folder.")
    parser.add_argument("--out", required=True, help="The file to write, such as model.onnx.")
    parser.add_argument("--overwrite", action="store_true", help="Replace that file if it exists.")


def run(args: Namespace) -> None:
    from surgphase.inference.export import export_onnx

    export_onnx(args.model, args.out, overwrite=args.overwrite)
    print(args.out)
