"""Collecting everything that is wrong with a data folder, so that one run shows it all."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from surgphase.errors import InputError


@dataclass
class Problems:
    """Errors stop training; warnings do not."""

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def collect(self, place: str = "") -> Iterator[None]:
        """Note bad input met in the block as an error that starts with `place`, and carry on after it."""
        try:
            yield
        except (InputError, OSError) as error:
            self.errors.append(f"{place}{error}")


def raise_all(errors: Sequence[str]) -> None:
    """Raise one `InputError` that lists all the errors, if there are any."""
    errors = list(dict.fromkeys(errors))
    if len(errors) == 1:
        raise InputError(errors[0])
    if errors:
        raise InputError("\n- ".join([f"{len(errors)} problems:", *errors]))


def listed(names: Iterable[object], most: int = 8) -> str:
    """Name the first few of many things.

    >>> listed("abcde", most=3)
    'a, b, c and 2 more'
    """
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")
