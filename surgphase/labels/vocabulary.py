"""One list of phase names for many label files."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from statistics import median

from surgphase.labels.segments import Labels
from surgphase.labels.spelling import common_spellings, label_key

CHOLEC80_PHASES = (
    "Preparation",
    "CalotTriangleDissection",
    "ClippingCutting",
    "GallbladderDissection",
    "GallbladderPackaging",
    "CleaningCoagulation",
    "GallbladderRetraction",
)
NUMBERED = re.compile(r"(\D*?)(\d{1,9})(?!\d)")


def unify(all_labels: Iterable[Labels]) -> list[Labels]:
    """Give labels that differ only in case or spacing their most frequent spelling."""
    files = list(all_labels)
    spelling = common_spellings(sorted(name for labels in files for name in labels.names))
    return [
        labels
        if all(spelling[name] == name for name in labels.names)
        else replace(labels, segments=tuple(replace(s, label=spelling[s.label]) for s in labels))
        for labels in files
    ]


def phase_names(all_labels: Iterable[Labels]) -> tuple[str, ...]:
    """The labels in use, in an order that does not depend on the order of the files.

    Cholec80's names take Cholec80's order, numbered labels (0, 1, ... or G1, G2, ...) take their
    numbers' order, and others take the order in which they typically first occur.
    """
    starts = _first_starts(unify(all_labels))
    typical = sorted(starts, key=lambda name: (median(starts[name]), name))
    cholec80 = [label_key(name) for name in CHOLEC80_PHASES]
    if all(label_key(name) in cholec80 for name in typical):
        return tuple(sorted(typical, key=lambda name: cholec80.index(label_key(name))))
    numbered = {name: match for name in typical if (match := NUMBERED.match(name.casefold()))}
    if len({match[1] for match in numbered.values()}) == 1 and 2 * len(numbered) > len(typical):
        by_number = sorted(numbered, key=lambda name: int(numbered[name][2]))
        return (*by_number, *(name for name in typical if name not in numbered))
    return tuple(typical)


def _first_starts(files: list[Labels]) -> dict[str, list[float]]:
    """For each label, how far through each file that has it it first appears."""
    starts = defaultdict(list)
    for labels in files:
        for name, start in {s.label: s.start for s in reversed(labels.segments)}.items():
            starts[name].append(start / labels.end)
    return starts
