"""The settings that say how to read label files."""

from dataclasses import dataclass, field
from typing import Literal, get_args, get_origin, get_type_hints

from surgphase.errors import InputError
from surgphase.video.limits import check_rate

Unit = Literal["auto", "seconds", "milliseconds", "minutes", "frames", "mm:ss", "hh:mm"]
Overlaps = Literal["auto", "phase", "event", "unscored"]


@dataclass(frozen=True)
class Columns:
    """A table's columns, each by its heading or its number from 1. Usual headings need no setting.

    Args:
        start: Where each segment starts.
        end: Where each segment ends.
        frame: The frame number, in a table with one row per frame.
        label: The label. In an Anvil file, the attribute that holds it.
        video: The video's name, in a table for many videos.
    """

    start: int | str | None = None
    end: int | str | None = None
    frame: int | str | None = None
    label: int | str | None = None
    video: int | str | None = None


@dataclass(frozen=True)
class LabelOptions:
    """How to read label files.

    Args:
        columns: A table's columns, where their headings are not recognised.
        encoding: The encoding of text files, such as cp1252 or utf-16.
        unit: What a table's times count, where its headings do not say.
        fps: The rate that frame numbers or lines count in, where it is not the video's own:
            1 for labels made on one picture a second.
        first_frame: The number of a video's first frame. By default 1 if the labels start at 1, else 0.
        rows: Whether a row with one time is a sample or the start of a phase. By default their spacing says.
        track: The Anvil track, the workbook sheet, Label Studio's tag, or MultiBypass140's "phases"
            or "steps".
        annotator: The id or e-mail address of the person who holds, where Label Studio annotators disagree.
        rename: New names for labels. Labels given one name merge.
        ignore: Labels to leave out of training and scores.
        gaps: What time without a label is: unscored, the class "idle", or the previous phase.
        overlaps: What holds where an event (the shorter segment) lies over a phase: the phase, the event,
            or neither. "auto" keeps MultiBypass140's phases and refuses overlaps in other files.
    """

    columns: Columns = field(default_factory=Columns)
    encoding: str = "utf-8"
    unit: Unit = "auto"
    fps: float | None = None
    first_frame: Literal[0, 1] | None = None
    rows: Literal["auto", "samples", "starts"] = "auto"
    track: str | int | None = None
    annotator: str | int | None = None
    rename: dict[str | int | float, str | int | float] = field(default_factory=dict)
    ignore: list[str | int | float] = field(default_factory=list)
    gaps: Literal["unscored", "idle", "previous"] = "unscored"
    overlaps: Overlaps = "auto"

    def __post_init__(self) -> None:
        check_rate("label_options.fps", self.fps)
        for setting, kind in get_type_hints(LabelOptions).items():
            if get_origin(kind) is Literal and (value := getattr(self, setting)) not in get_args(kind):
                raise InputError(f'label_options.{setting} is "{value}". Use {", ".join(get_args(kind))}.')
        if any(not str(name).strip() for name in self.rename.values()):
            raise InputError(
                "label_options.rename has an empty name. Use label_options.ignore to drop a label."
            )


DEFAULT_OPTIONS = LabelOptions()
