"""Finding phase names that are probably slips of the finger."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import OSA

from surgphase.labels import Labels

_SHORTEST_WORD = 5  # "Clip A" and "Clip B", or "Stage II" and "Stage III", differ on purpose.


def misspellings(all_labels: Sequence[Labels]) -> Iterator[tuple[str, str, bool]]:
    """Give (suspect, likely name, sure) for names one slip apart. It is sure if the suspect is rarer."""
    uses = Counter(name for labels in all_labels for name in labels.names)
    names = sorted(uses, key=lambda name: (-uses[name], name))
    words = [_words(name) for name in names]
    for index, suspect in enumerate(names):
        for likely, likely_words in zip(names[:index], words, strict=False):
            if _one_slip_apart(words[index], likely_words):
                yield suspect, likely, uses[suspect] < uses[likely]
                break


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _one_slip_apart(words: list[str], others: list[str]) -> bool:
    """Whether one letter of one long word is missing, extra, wrong, or swapped with the next."""
    if len(words) != len(others):
        return False
    differing = [pair for pair in zip(words, others, strict=True) if pair[0] != pair[1]]
    if len(differing) != 1:
        return False
    word, other = differing[0]
    # `islower` leaves out numbers, and scripts in which one character is a word.
    spelt = word.islower() and other.islower() and max(len(word), len(other)) >= _SHORTEST_WORD
    return spelt and OSA.distance(word, other) == 1
