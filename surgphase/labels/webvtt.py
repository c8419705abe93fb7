"""Labels as WebVTT subtitles, which video players show over the picture."""

import html

from surgphase.labels.segments import Labels
from surgphase.labels.spelling import tidy


def format_webvtt(labels: Labels) -> str:
    """One cue for each segment, in milliseconds."""
    blocks = ["WEBVTT"]
    if labels.offline:
        blocks.append("NOTE offline: made with the whole video")
    for segment in labels:
        start, end = _clock(segment.start), _clock(segment.end)
        if start != end:
            blocks.append(f"{start} --> {end}\n{html.escape(tidy(segment.label), quote=False)}")
    return "\n\n".join(blocks) + "\n"


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
