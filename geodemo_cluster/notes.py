"""What the user should know about a result, kept as data."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass


class GeoDemoWarning(UserWarning):
    """Category under which `fit` passes its warning notes to Python's `warnings`."""


@dataclass(frozen=True)
class Note:
    """One thing to know about a result: a code for programs, and a text for the user."""

    code: str
    text: str
    warning: bool = False


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 area" or "1,200 areas"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(items: Iterable[object], max_items: int = 10, last: str = "and") -> str:
    """Write items as "a, b and c", cut short after `max_items`."""
    words = [str(item) for item in items]
    if len(words) > max_items:
        words[max_items:] = [f"{len(words) - max_items:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def warn_of(notes: Iterable[Note]) -> None:
    """Pass the serious notes to Python's `warnings`, as coming from the caller's caller."""
    for note in notes:
        if note.warning:
            warnings.warn(note.text, GeoDemoWarning, stacklevel=3)
