"""Labelled data sets for the benchmarks, made by looping one clip."""

from surgphase.labels import Labels, Segment, write_labels
from surgphase.recordings import SplitOptions
from tests.benchmarks.usual import PHASES
from tests.support.videos import loop_video


def write_looped_operations(clip, directory, count, minutes):
    """Write `count` videos of at least `minutes`, and return a split that trains on all of them.

    Each is a minute longer than the one before, because identical videos are rejected as duplicates.
    """
    directory.mkdir(parents=True)
    names = [f"case{index}" for index in range(count)]
    for index, name in enumerate(names):
        seconds = loop_video(clip, directory / f"{name}{clip.suffix}", 60 * (minutes + index))
        segments = [Segment(k * seconds / PHASES, (k + 1) * seconds / PHASES, str(k)) for k in range(PHASES)]
        write_labels(Labels(segments), directory / f"{name}.csv")
    return SplitOptions(train=names, val=[], test=[])
