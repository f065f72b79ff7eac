"""What the user should know about a result, kept as data."""

from collections.abc import Iterable
from dataclasses import dataclass


class GeoDemoWarning(UserWarning):
    """Category under which `fit` passes its warning notes to Python's `warnings`."""


@dataclass(frozen=True)
class Note:
    code: str
    text: str
    warning: bool = False


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(items: Iterable[object], most: int = 10, last: str = "and") -> str:
    """`a, b and c`, cut short after `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
