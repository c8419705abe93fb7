"""Which recordings show the same footage, whatever their files are called."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from surgphase.recordings.recording import Recording
from surgphase.video import Source, fingerprint, probe
from surgphase.video.timeline import TIME_NOISE


def shared_footage(recordings: Sequence[Recording]) -> list[tuple[str, str]]:
    """The names of each two recordings that have a stretch of one file, or of its copies, in common."""
    uses = defaultdict(list)
    for recording in recordings:
        for content, start, end in _stretches(recording.source) if recording.has_video else ():
            uses[content].append((recording.name, start, end))
    pairs = {
        (name, other)
        for users in uses.values()
        for (name, start, end), (other, other_start, other_end) in combinations(sorted(users), 2)
        if name != other and min(end, other_end) - max(start, other_start) > TIME_NOISE
    }
    return sorted(pairs)


def _stretches(source: Source) -> Iterator[tuple[str, float, float]]:
    """Each part's fingerprint, and the seconds of that part which the span takes in."""
    start, end = source.span or (0.0, None)
    offset = 0.0
    for part in source.parts:
        whole = Source((part,), source.source_fps)
        if source.span is None:
            yield fingerprint(whole), 0.0, math.inf
            continue
        length = probe(whole).duration
        yield fingerprint(whole), max(start - offset, 0.0), min((end or math.inf) - offset, length)
        offset += length
