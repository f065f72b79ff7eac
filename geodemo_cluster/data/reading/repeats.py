"""Tables in which each area has several rows: one for each year, part or category.

The proof is a cross: the same shapes or ids come again for each value of another column.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import isqrt

import numpy as np

from ...checks import Array
from ...notes import counted, listed
from .spelling import as_text

MIN_AREAS = 8
MIN_EXTRA_ROWS = 20  # fewer could make a cross by chance
MIN_FILLED = 0.75  # of the cross
MAX_CLASHES = 0.05  # of the extra rows, that the columns do not tell apart
MAX_COLUMNS = 3  # that tell the rows apart together, such as year, sex and age
MAX_CANDIDATES = 12
SAMPLE = 500
_DATE = re.compile(r"(?<!\d)(?:1[89]|20)\d\d(?!\d)")
_DECIMAL = re.compile(r"[-−]?\d*[.,]\d+")


@dataclass(frozen=True)
class Repeats:
    """How the rows of a table repeat its areas."""

    id_field: str | None  # "" for an index, and None if only the shapes show it
    told_apart_by: dict[str, list[str]]  # each column's values
    rows: int
    areas: int

    def __str__(self) -> str:
        kinds = {None: "shapes", "": "values in the index"}
        repeated = kinds.get(self.id_field, f"values of '{self.id_field}'")
        columns = (f"'{name}' ({listed(values, 5)})" for name, values in self.told_apart_by.items())
        return (
            f"Areas repeat: the {counted(self.rows, 'row')} have only {self.areas:,} different "
            f"{repeated}, and are told apart by {listed(columns)}."
        )

    @property
    def remedy(self) -> str:
        columns = listed(f"'{name}'" for name in self.told_apart_by)
        return f"Filter or select the rows with one value of {columns}"


def find_repeats(
    columns: Mapping[str, Array],
    measured: Collection[str],
    shapes: Callable[[], Sequence[bytes | None]],
    rows: Array,
) -> Repeats | None:
    """Find out whether `rows` repeat their areas. `columns` are all of the table's, in order."""
    if len(rows) < MIN_AREAS + MIN_EXTRA_ROWS:
        return None
    # At random, since an even stride could fall in step with the repeats.
    sample = rows[np.random.default_rng(0).permutation(len(rows))[:SAMPLE]]
    seen = {}
    for name in columns:
        cells = columns[name][sample]
        if name not in measured or _DATE.search(as_text(cells[0])):
            seen[name] = _distinct(cells)
    most = isqrt(len(rows))
    few = {name: cells for name, cells in seen.items() if 1 < len(cells) <= most}
    dates = [name for name, cells in few.items() if all(map(_DATE.search, cells))]
    words = [name for name, cells in few.items() if name not in measured and _are_words(cells)]
    labels = list(filter(None, dict.fromkeys([*dates, *words])))
    if not labels:
        return None
    codes = cache(lambda name: _numbered(columns[name][rows].tolist()))
    found, places = None, _places(shapes(), rows)
    if places is not None:
        found = _cross(None, places, labels, codes, columns, rows)
        labels = labels if found else dates  # rows with shapes of their own are places of their own
    for name in _id_fields(seen, measured, columns, codes, len(rows)) if labels else ():
        others = [label for label in labels if label != name]
        if by_id := _cross(name, codes(name), others, codes, columns, rows):
            return by_id
    return found


def _distinct(cells: Array) -> list[str]:
    """The different values as text, or none for a column of decimals."""
    if cells.dtype.kind == "f":
        cells = np.unique(cells[np.isfinite(cells)])
        return [] if (cells % 1).any() else [f"{cell:.0f}" for cell in cells.tolist()]
    texts = sorted(set(map(as_text, cells.tolist())) - {""})
    return [] if 2 * sum(bool(_DECIMAL.fullmatch(t)) for t in texts) > len(texts) else texts


def _are_words(cells: list[str]) -> bool:
    """Numbers in a cross are more often a grid's rows and columns, or blocks within tracts."""
    return any(character.isalpha() for cell in cells for character in cell)


def _numbered(cells: Sequence[object]) -> Array:
    """For each cell, a number from 0 that equal cells share."""
    numbers: dict[object, int] = {}
    found = (numbers.setdefault(cell if cell == cell else None, len(numbers)) for cell in cells)
    return np.fromiter(found, np.int64, len(cells))


def _places(shapes: Sequence[bytes | None], rows: Array) -> Array | None:
    """A number that rows of one shape share, or None if most rows have no shape."""
    if not shapes:
        return None
    hashes = np.fromiter((hash(shape or row) for row, shape in enumerate(shapes)), np.int64)[rows]
    has_shape = hashes != rows
    return np.unique(hashes, return_inverse=True)[1] if has_shape.mean() > 0.5 else None


def _id_fields(
    seen: Mapping[str, list[str]],
    measured: Collection[str],
    columns: Mapping[str, Array],
    codes: Callable[[str], Array],
    count: int,
) -> Iterator[str]:
    """The columns that may name the areas, up to the first that gives each row its own name."""
    for name, cells in seen.items():
        if name in measured or len(cells) < MIN_AREAS:
            continue
        if codes(name).max() + 1 < count:
            yield name
        elif name and not _counts_rows(cells, len(columns[name])):
            return


def _counts_rows(cells: list[str], count: int) -> bool:
    """Whether these may be mere row numbers, which a table has whatever its rows are."""
    return all(cell.isdecimal() and len(cell) < 10 and int(cell) <= 10 * count for cell in cells)


def _cross(
    id_field: str | None,
    areas: Array,
    labels: list[str],
    codes: Callable[[str], Array],
    columns: Mapping[str, Array],
    rows: Array,
) -> Repeats | None:
    """The fewest of `labels` for which nearly every area has one row for each of their values."""
    count = int(areas.max()) + 1
    extra = len(areas) - count
    if count < MIN_AREAS or extra < MIN_EXTRA_ROWS:
        return None
    most = min(len(areas) / count / MIN_FILLED, count)
    first_rows = np.unique(areas, return_index=True)[1][areas]
    varying = [
        name
        for name in labels
        if codes(name).max() < most and np.sum(codes(name) != codes(name)[first_rows]) > extra / 4
    ]
    few = np.flatnonzero(areas < 200)  # to turn most combinations down quickly
    for size in range(1, MAX_COLUMNS + 1):
        for names in combinations(varying[:MAX_CANDIDATES], size):
            if all(
                _tell_apart(areas[part], [codes(name)[part] for name in names], most)
                for part in (few, slice(None))
            ):
                values = {name: _distinct(columns[name][rows]) for name in names}
                return Repeats(id_field, values, len(areas), count)
    return None


def _tell_apart(areas: Array, labels: list[Array], most: float) -> bool:
    """Whether the labels, in at most `most` combinations, differ among the rows of each area."""
    combined = np.ravel_multi_index(labels, [int(each.max()) + 1 for each in labels])
    kinds, combined = np.unique(combined, return_inverse=True)
    clashes = len(areas) - len(np.unique(areas * len(kinds) + combined))
    return len(kinds) <= most and clashes <= MAX_CLASHES * (len(areas) - len(np.unique(areas)))
