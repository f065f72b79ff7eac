"""Numbers as people write them: each distinct cell of a column, under both decimal marks."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import chain, count
from typing import Any

import numpy as np

from ...checks import Array


class Kind(IntEnum):
    NUMBER = 0
    PER_CENT = 1
    FLAGGED = 2  # 12.3 e
    BOUND = 3  # 250,000+ or <5
    LOWER_BOUND = 4  # 2,500-, unless that is a minus sign
    BLANK = 5
    MARKER = 6  # of a missing value
    WORD = 7  # anything else


DASHES = "-−–—‐‑"
_PLAIN_SIGNS = str.maketrans(
    dict.fromkeys(DASHES, "-")
    | dict.fromkeys("\xa0\u2007\u2009\u200a\u202f", " ")
    | dict.fromkeys("’‘ʼ´", "'")
)
# These patterns match shapes: cells in which every digit is a 9.
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₱₦฿]|CHF|EUR|USD|GBP|[SDN][EKO]K|[kK]r\.?|Fr\.|Rs\.?|zł|Kč)"
_FLAG = r"""(?:\ (?!bn)[bcdefimnprsuz]{1,4}(?<!\ m) | \ [A-F] | [eprACDE] | \ ?[*†‡]+
    | \ ?\[[a-zA-Z][\w ,]*\] | \ ?\([a-zA-Z]{1,3}\) | \ ?[@|][CNP])"""
_NUMBER = re.compile(
    rf"""'?(?P<bound>[<>]=?|[≤≥])?\ ?(?P<sign>[-+])?\ ?(?:{_CURRENCY}\ ?(?P<late_sign>-)?)?
    (?P<digits>(?:9(?:[9.,'\ ]*9)?[.,]?|[.,]9+)(?:[eE][-+]?9+)?)
    (?:\ ?(?P<per_cent>[%‰])|\ ?{_CURRENCY})?(?P<open_end>[-+])?(?P<flag>{_FLAG}*)""",
    re.VERBOSE,
)
_DIGITS = {
    ".": re.compile(r"(9*|9{1,3}([,' ])999(\2(999))*|99?(,99)+,999)(\.9*)?([eE].*)?"),
    ",": re.compile(r"(9*|9{1,3}([.' ])999(\2(999))*)(,9*)?([eE].*)?"),
}
_MARKER = re.compile(
    r"""[-.…*:/?·•_†‡\ ]+ | :\ ?[a-z]{0,4}(?:[@|][cnp])?
    | \[[a-z]{1,3}\] | \((?:[a-z]|n/?a)\) | [cefnsuxz]
    | n[./]?\ ?[acdps]\.? | k\.\ ?a\. | s\.\ ?o\. | nan | null | none | \\n | <na> | <null>
    | \#(?:n/a|nv|div/9!|value!|null!|num!) | missing | suppressed | confidential | no\ data
    | not\ (?:available|applicable)""",
    re.VERBOSE | re.IGNORECASE,
)
HAS_CURRENCY = re.compile(_CURRENCY)
_INFINITE = [sign + word for sign in ("", "-") for word in ("inf", "Inf", "Infinity", "∞")]
_LONGEST = 60  # characters in a number with its trimmings


@dataclass(frozen=True)
class Spelled:
    """A column by its distinct cells. The first of those is always the blank."""

    cells: list[str]
    kinds: Array
    under: dict[str, Array]  # by decimal mark: the number, or NaN where the mark cannot read it
    index: Array  # of each row's cell

    def first_row(self, chosen: Array) -> int:
        return int(np.argmax(chosen[self.index]))

    def cell(self, row: int) -> str:
        return self.cells[self.index[row]]

    def counts(self) -> Array:
        return np.bincount(self.index, minlength=len(self.cells))

    def take(self, rows: Array) -> "Spelled":
        """A column of some of these rows, with only the distinct cells that it has."""
        is_used = np.zeros(len(self.cells), bool)
        index = self.index.take(rows)
        is_used[0] = is_used[index] = True
        used, places = np.flatnonzero(is_used), np.cumsum(is_used) - 1
        under = {mark: numbers[used] for mark, numbers in self.under.items()}
        cells = [self.cells[i] for i in used.tolist()]
        return Spelled(cells, self.kinds[used], under, places.take(index))


def spell(column: Array, missing: Collection[str], zeros: Collection[str]) -> Spelled:
    """`missing` and `zeros` are the texts that the user says mean those."""
    cells, index = numbered(column.tolist(), [None])
    kinds = np.full(len(cells), Kind.NUMBER, np.int8)
    under = {mark: np.full(len(cells), np.nan) for mark in _DIGITS}
    texts = list(map(as_text, cells))
    for shape, positions in _by_shape(texts).items():
        members = np.array(positions)
        kinds[members], span, sign, marks = _parse(shape)
        for mark in marks:
            digits = "\0".join([texts[i][span] for i in positions])
            for separator in set(shape[span]) - set("9eE+-" + mark):
                digits = digits.replace(separator, "")
            numbers = digits.replace(",", ".").split("\0")
            under[mark][members] = sign * np.fromiter(map(float, numbers), float)
        if len(marks) == 2 and (lone := set(shape[span]) & set(marks)):
            grouped = under["." if "," in lone else ","]
            grouped[members] = np.where(abs(grouped[members]) < 1000, np.nan, grouped[members])
    if set(map(type, cells[1:])) != {str}:  # typed numbers prove no mark
        typed = [not isinstance(cell, str) for cell in cells]
        under[","][typed] = under["."][typed]
    meanings = (
        dict.fromkeys(_INFINITE, math.inf)
        | dict.fromkeys(zeros, 0)
        | dict.fromkeys(missing, np.nan)
    )
    if not meanings.keys().isdisjoint(texts):
        for i in [i for i, text in enumerate(texts) if text in meanings]:
            under["."][i] = under[","][i] = meanings[texts[i]]
            kinds[i] = Kind.MARKER if texts[i] in missing else Kind.NUMBER
    return Spelled(texts, kinds, under, index)


def numbered(cells: list[Any], first: Sequence[object] = ()) -> tuple[list[Any], Array]:
    """The distinct cells in the order in which they come, after `first`, and each one's place."""
    places: dict[object, int] = defaultdict(count().__next__)
    try:
        index = np.fromiter(map(places.__getitem__, chain(first, cells)), np.intp)
    except TypeError:  # a list, say, which no field of numbers holds
        return numbered(list(map(as_text, cells)), first)
    return list(places), index[len(first) :]


def as_text(cell: object) -> str:
    """Empty for every kind of NULL."""
    if isinstance(cell, str):
        return cell.strip()
    if type(cell) is int:
        return str(cell)
    try:
        text = repr(float(cell))  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        text = cell.toString() if hasattr(cell, "toString") else str(cell)
    return "" if text in ("nan", "None", "<NA>", "NaT", "NULL") else text


def _by_shape(texts: list[str]) -> dict[str, list[int]]:
    """A column has few shapes, so only those meet the patterns."""
    joined = "\0".join(texts)
    if joined.count("\0") >= len(texts):
        joined = "\0".join(text.replace("\0", "\ufffd") for text in texts)
    for digit in "012345678":
        joined = joined.replace(digit, "9")
    members = defaultdict(list)
    for i, shape in enumerate(joined.split("\0")):
        members[shape].append(i)
    return members


@lru_cache(1024)
def _parse(shape: str) -> tuple[Kind, slice, int, list[str]]:
    """The kind of a cell, where its digits lie, its sign, and the marks that can read it."""
    plain = shape.translate(_PLAIN_SIGNS)
    match = _NUMBER.fullmatch(plain) if len(plain) <= _LONGEST else None
    marks = [mark for mark in _DIGITS if match and _DIGITS[mark].fullmatch(match["digits"])]
    if not match or not marks or set(shape[slice(*match.span("digits"))]) & set(DASHES[1:]):
        kind = Kind.MARKER if _MARKER.fullmatch(plain) else Kind.WORD
        return kind if shape else Kind.BLANK, slice(0), 1, []
    if match["open_end"] == "-":
        kind = Kind.LOWER_BOUND
    elif match["open_end"] or match["bound"]:
        kind = Kind.BOUND
    else:
        kind = Kind.FLAGGED if match["flag"] else Kind(bool(match["per_cent"]))
    sign = -1 if "-" in (match["sign"], match["late_sign"]) else 1
    return kind, slice(*match.span("digits")), sign, marks
