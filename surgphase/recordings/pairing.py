"""Giving each label file to the video that it belongs to, and reading it on that video's clock."""

import re
from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path

from surgphase.errors import InputError
from surgphase.labels import LabelOptions, Labels, read_label_sets, recording_name
from surgphase.labels.formats.label_studio import NotAnnotatedError
from surgphase.labels.names import names_no_recording
from surgphase.recordings.layouts import video_named_inside
from surgphase.recordings.matching import Matcher, name_key
from surgphase.recordings.notes import is_note, is_video_list, may_list_videos
from surgphase.recordings.outputs import is_prediction
from surgphase.recordings.problems import Problems, listed
from surgphase.recordings.scan import Listing
from surgphase.video import Timeline

_LABEL_WORD = re.compile(r"label|annot|phase", re.IGNORECASE)


@dataclass(frozen=True)
class Pair:
    """A video's label file. `labels` is None if it could not be read, for a reason already noted."""

    file: Path
    labels: Labels | None


def pair_labels(
    listing: Listing,
    footage: Set[Path],
    unused: Set[Path],
    timelines: Mapping[Path, Timeline],
    source_fps: float | None,
    options: LabelOptions,
    problems: Problems,
) -> dict[Path, Pair]:
    """The labels of each piece of footage that has any.

    Faults in the labels of `unused` footage do not matter. `timelines` lacks the footage that is unreadable.
    """
    matcher = Matcher(sorted(footage | unused), listing.root)
    pairing = _Pairing(matcher, unused, timelines, source_fps, options)
    for file in listing.label_files:
        with problems.collect():
            pairing.add(file)
    if pairing.notes:
        problems.warnings.append(f"passed over as notes: {listed(map(listing.show, pairing.notes), most=3)}.")
    if pairing.tasks:
        problems.warnings.append(
            "passed over as Label Studio tasks with nothing submitted: "
            f"{listed(map(listing.show, pairing.tasks), most=3)}."
        )
    unlabelled = {name_key(recording_name(video)) for video in footage - pairing.pairs.keys()}
    namesakes = [file for file in listing.other_formats if name_key(recording_name(file.stem)) in unlabelled]
    if unread := [file for file in namesakes if not is_prediction(file, listing.root)]:
        problems.warnings.append(
            "named after an unlabelled video, but not in a label format: "
            f"{listed(map(listing.show, unread), most=3)}. Save any labels in them as start,end,label."
        )
    for file, error in pairing.strays.items():
        if not pairing.pairs and _LABEL_WORD.search(file.name):
            problems.errors.append(error)
        else:
            problems.warnings.append(
                f"passed over, as it matches no video and does not read as labels: {error}"
            )
    for video, pairs in pairing.pairs.items():
        if len(pairs) > 1 and video in footage:
            problems.errors.append(
                f"{video} has {len(pairs)} sets of labels: {listed(listing.show(p.file) for p in pairs)}. "
                "Keep one, or name the right one in a manifest's labels column."
            )
    return {
        video: pairs[0] if len(pairs) == 1 else Pair(pairs[0].file, None)
        for video, pairs in pairing.pairs.items()
    }


@dataclass
class _Pairing:
    """Sorts files into videos' labels, notes, open tasks, and strays that match no video and do not read."""

    matcher: Matcher
    unused: Set[Path]
    timelines: Mapping[Path, Timeline]
    source_fps: float | None
    options: LabelOptions
    pairs: dict[Path, list[Pair]] = field(default_factory=lambda: defaultdict(list))
    notes: list[Path] = field(default_factory=list)
    tasks: list[Path] = field(default_factory=list)
    strays: dict[Path, str] = field(default_factory=dict)

    def add(self, file: Path) -> None:
        """Read a file, which may hold the labels of one video, of many, or of none."""
        if is_video_list(file):
            return
        named_after_video = self._video(recording_name(file), file) is not None
        if may_list_videos(file) and not named_after_video:
            return
        if is_note(file, named_after_video=named_after_video):
            self.notes.append(file)
            return
        asked: list[str] = []

        def timeline_of(name: str) -> Timeline | None:
            asked.append(name)
            video = self._video(name, file)
            return self.timelines.get(video) if video else None

        try:
            sets = read_label_sets(
                file, source_fps=self.source_fps, timeline_of=timeline_of, options=self.options
            )
        except NotAnnotatedError:
            self.tasks.append(file)
            return
        except InputError as error:
            self._explain(error, file, asked[-1] if asked else None)
            return
        videos = {name: self._video(name, file) for name in sets}
        for name, video in videos.items():
            if video:
                self.pairs[video].append(Pair(file, sets[name]))
        if orphans := [name for name, video in videos.items() if not video]:
            raise self._no_video(file, orphans)

    def _explain(self, error: InputError, file: Path, reading: str | None) -> None:
        """Report the first cause of a failure. `reading` is None if the file was not even a label table."""
        name = reading or recording_name(file)
        any_json = file.suffix.lower() == ".json" and name == recording_name(file)
        if video := self._video(name, file):
            self.pairs[video].append(Pair(file, None))
            if video in self.unused:
                matters = name != recording_name(file)  # A table for many also holds the labels in use.
            else:
                matters = video in self.timelines or reading is None  # Else the video's error explains it.
            if matters:
                raise error
        elif (reading and not any_json) or self.matcher.similar(name):
            raise self._no_video(file, [name])
        else:
            self.strays[file] = str(error)

    def _video(self, name: str, file: Path) -> Path | None:
        named = self.matcher.named(name, file)
        if name != recording_name(file):
            return named or self.matcher.numbered(name, file)
        inside = self.matcher.named(video_named_inside(file) or "", file)
        if named and inside and named != inside:
            raise InputError(f"{file} is named after {named.name}, but was made on {inside.name}. Rename it.")
        return named or inside or (self.matcher.alone_beside(file) if names_no_recording(file) else None)

    def _no_video(self, file: Path, names: list[str]) -> InputError:
        similar = self.matcher.similar(names[0]) if len(names) == 1 else None
        tried = dict.fromkeys(filter(None, [*names, video_named_inside(file)]))
        hint = f" The nearest is {similar}." if similar else ""
        if similar and name_key(Path(similar).stem) == name_key(names[0]):
            hint = f" {similar} has that name, but these labels are filed with other videos."
        return InputError(
            f"{file}: labels with no video: nothing matches {listed(tried)}.{hint} "
            "Add the video, correct the name, or choose the pairs in a manifest with a labels column."
        )
