"""Scores of skill levels, of which a video has one."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Any

from surgphase.recordings.skill import skill_levels


def skill_confusion(videos: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """The `levels`, and `counts` of videos by true level (rows) and predicted level (columns).

    >>> skill_confusion([("expert", "novice"), ("novice", "novice")])
    {'levels': ['novice', 'expert'], 'counts': [[1, 0], [1, 0]]}
    """
    pairs = Counter((true, predicted) for true, predicted in videos)
    levels = skill_levels(chain(*pairs))
    return {"levels": levels, "counts": [[pairs[true, predicted] for predicted in levels] for true in levels]}
