"""Helpers for the tests of label files."""

from dataclasses import dataclass

from surgphase.labels import LabelOptions, read_labels


@dataclass(frozen=True)
class SteadyVideo:
    """The timeline of a video with a constant rate, or of a frame folder that starts at `first`."""

    duration: float
    rate: float = 25.0
    first: int = 0

    @property
    def frame_count(self):
        return round(self.duration * self.rate)

    def frame_times(self, numbers):
        return (numbers - self.first) / self.rate


def spans(labels):
    """Segments as plain tuples, without float noise."""
    return [(round(s.start, 6), round(s.end, 6), s.label) for s in labels]


def read(folder, text, name="case.csv", *, source_fps=None, timeline=None, video=None, **options):
    """Save text as a label file and read it."""
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    options = LabelOptions(**options)
    return spans(read_labels(path, source_fps=source_fps, timeline=timeline, video=video, options=options))
