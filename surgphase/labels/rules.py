"""Turning a file's segments into labels: names, then overlaps, then gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from surgphase.labels.context import Context, Draft
from surgphase.labels.segments import Labels, Segment, check_times
from surgphase.labels.spelling import common_spellings, label_key, tidy
from surgphase.video.timeline import TIME_NOISE

IDLE = "idle"
# Marks time that the settings leave unscored, so that it is not filled as a gap.
UNSCORED = ""
# Labels that stop before this share of the video probably count in another unit.
LEAST_PLAUSIBLE_SHARE = 0.1


def apply_rules(draft: Draft, context: Context) -> Labels:
    """Make one video's labels from its draft."""
    if not draft.segments:
        raise context.error("it holds no labels. Add some, or remove the file.")
    for segment in draft.segments:
        check_times(segment, context.path)
    names = _final_names(draft.segments, context)
    events = {names[label] for label in draft.events & names.keys()}
    kept = (s for s in draft.segments if s.label not in draft.events or context.options.overlaps != "phase")
    segments = [Segment(s.start, s.end, names[s.label], s.line) for s in kept]
    segments.sort(key=lambda s: s.start)
    if any(a.end > b.start + TIME_NOISE for a, b in pairwise(segments)):
        segments = list(_without_overlaps(segments, events, context))
    if context.options.gaps != "unscored":
        segments = list(_with_gaps_filled(segments, context))
    # A format's events are classes only on request, even where they stick out past the phases.
    dropped = {UNSCORED, *events} if context.options.overlaps == "unscored" else {UNSCORED}
    return Labels((s for s in segments if s.label not in dropped), draft.step, context.path, draft.offline)


def _final_names(segments: Sequence[Segment], context: Context) -> dict[str, str]:
    """Each label as written, mapped to its name after tidying, renaming and ignoring."""
    rename = {label_key(str(old)): tidy(str(new)) for old, new in context.options.rename.items()}
    ignore = {label_key(str(label)) for label in context.options.ignore}
    names = {}
    for label in dict.fromkeys(segment.label for segment in segments):
        old = tidy(label)
        new = rename.get(label_key(old), old)
        names[label] = UNSCORED if {label_key(old), label_key(new)} & ignore else new
    spelling = common_spellings(names[segment.label] for segment in segments)
    return {label: spelling[name] for label, name in names.items()}


def _without_overlaps(segments: list[Segment], events: set[str], context: Context) -> Iterator[Segment]:
    """Cut time at every edge, and give each piece one label."""
    waiting = segments[::-1]
    active: list[Segment] = []
    for start, end in pairwise(sorted({edge for s in segments for edge in (s.start, s.end)})):
        while waiting and waiting[-1].start <= start:
            active.append(waiting.pop())
        active = [s for s in active if s.end > start]
        if active and end - start > TIME_NOISE:
            yield replace(_prevailing(active, events, context), start=start, end=end)


def _prevailing(active: list[Segment], events: set[str], context: Context) -> Segment:
    scored = [s for s in active if s.label != UNSCORED] or active
    ranked = sorted(scored, key=lambda s: (s.label in events, s.start - s.end))
    phase = ranked[0]
    event = next((s for s in reversed(ranked) if s.label != phase.label), None)
    if event is None or context.options.overlaps == "phase":
        return phase
    if context.options.overlaps == "event":
        return ranked[-1]
    if context.options.overlaps == "unscored":
        return replace(event, label=UNSCORED)
    first, second = sorted((phase, event), key=lambda s: s.start)
    raise context.error(
        f'"{second.label}" starts at {second.start:g} s, before "{first.label}" ends at {first.end:g} s. '
        "Correct the times, or set label_options.overlaps to phase (the longer segment holds), "
        "event (the shorter holds) or unscored.",
        second.line,
    )


def _with_gaps_filled(segments: list[Segment], context: Context) -> Iterator[Segment]:
    filler = IDLE if context.options.gaps == "idle" else UNSCORED
    reached = 0.0
    for segment in segments:
        if segment.start > reached:
            yield Segment(reached, segment.start, filler)
        yield segment
        reached = max(reached, segment.end)
        if context.options.gaps == "previous" and segment.end > segment.start:
            filler = segment.label
    # Filling up to the end would hide labels that are far too short from the check against the video.
    if context.timeline and LEAST_PLAUSIBLE_SHARE < reached / context.timeline.duration < 1:
        yield Segment(reached, context.timeline.duration, filler)
