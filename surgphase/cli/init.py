"""Copy the shipped configs into a folder."""

from pathlib import Path

from jsonargparse import ArgumentParser, Namespace

from surgphase.shipped import copy_configs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", help="Where to put them, such as configs.")


def run(args: Namespace) -> None:
    print(*copy_configs(Path(args.folder)), sep="\n")
