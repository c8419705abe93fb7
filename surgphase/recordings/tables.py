"""A data folder's recordings and class balance as lines of text."""

from collections import Counter
from collections.abc import Sequence

from surgphase.labels import Labels, label_key
from surgphase.recordings.recording import SUBSETS, Recording
from surgphase.recordings.splits import Split
from surgphase.recordings.survey import Survey
from surgphase.recordings.text_columns import aligned_lines


def recording_table(survey: Survey, split: Split, names: Sequence[str]) -> list[str]:
    """A row for each recording: duration, rate, decoder, subset, group, labelled share and phases."""
    subset_of = {recording.name: subset for subset in SUBSETS for recording in getattr(split, subset)}
    marks = _marks(names)
    rows = [["recording", "duration", "fps", "decoder", "split", "group", "labelled", "phases"]]
    for recording in survey.recordings:
        timeline, labels = survey.timelines[recording.source], recording.labels
        at_fault = labels is not None and not labels
        share = "error" if at_fault else _percent(_seconds(labels).total(), recording.duration)
        rows.append(
            [
                recording.name,
                _clock(recording.duration),
                f"{timeline.rate:.4g}",
                timeline.decoder,
                subset_of.get(recording.name, "-"),
                recording.group or "-",
                share,
                " ".join(marks[label_key(name)] for name in labels.names) if labels else "-",
            ]
        )
    return aligned_lines(rows, "<>><<<><") if survey.recordings else []


def balance_table(recordings: Sequence[Recording], split: Split, names: Sequence[str]) -> list[str]:
    """A row for each phase: its share of the labelled time, overall and in each subset."""
    sets = (recordings, split.train, split.val, split.test)
    seconds = [sum((_seconds(recording.labels) for recording in each), Counter()) for each in sets]
    videos = Counter(name for recording in recordings for name in _seconds(recording.labels))
    rows = [["#", "phase", "videos", "time", "share", *SUBSETS]]
    for name, (key, mark) in zip(names, _marks(names).items(), strict=True):
        shares = (_percent(each[key], each.total()) for each in seconds)
        rows.append([mark, name, str(videos[key]), _clock(seconds[0][key]), *shares])
    first = 1 if _are_ids(names) else 0
    return aligned_lines([row[first:] for row in rows], "><>>>>>>"[first:]) if names else []


def _marks(names: Sequence[str]) -> dict[str, str]:
    """What stands for each phase in a recording's row: its number, unless all the names are short ids."""
    ids = _are_ids(names)
    return {label_key(name): name if ids else str(number) for number, name in enumerate(names, 1)}


def _are_ids(names: Sequence[str]) -> bool:
    return all(len(name) <= 3 for name in names)


def _seconds(labels: Labels | None) -> Counter[str]:
    seconds: Counter[str] = Counter()
    for segment in labels or ():
        seconds[label_key(segment.label)] += segment.end - segment.start  # type: ignore[assignment]
    return seconds


def totals(recordings: Sequence[Recording], split: Split) -> str:
    """How many recordings there are, and how they are split."""
    labelled = sum(recording.labels is not None for recording in recordings)
    footage = _clock(sum(recording.duration for recording in recordings))
    sizes = ", ".join(f"{len(getattr(split, subset))} {subset}" for subset in SUBSETS)
    counts = f"{len(recordings)} recording{'s' * (len(recordings) != 1)} ({footage}), {labelled} labelled"
    return f"{counts}: {sizes}." if split.train or split.val or split.test else f"{counts}."


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _percent(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if part else "-"
