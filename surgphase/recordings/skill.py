"""Skill levels: one word for a whole recording."""

from collections.abc import Iterable

LEVELS = ("novice", "intermediate", "expert")


def skill_named(text: str) -> str:
    """One spelling for each level. JIGSAWS' letters become words.

    >>> skill_named("E"), skill_named(" Resident")
    ('expert', 'resident')
    """
    name = text.strip().casefold()
    return next((level for level in LEVELS if name == level[0]), name)


def skill_levels(skills: Iterable[str | None]) -> list[str]:
    """The levels that occur: from novice to expert, then any others by name."""
    present = {skill for skill in skills if skill}
    return [level for level in LEVELS if level in present] + sorted(present - set(LEVELS))
