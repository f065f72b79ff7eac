"""Tables in which each area has several rows: one for each year, part or category.

The proof is a repeated polygon, or else a cross: the same ids or points come again for each value
of another column.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, combinations
from math import isqrt

import numpy as np

from ...checks import Array
from ...notes import counted, listed
from .fields import names_a_code, names_a_name
from .spelling import as_text, numbered

MIN_AREAS = 8
MIN_EXTRA_ROWS = 20  # fewer could make a cross by chance
MIN_FILLED = 0.6  # of the cross
MAX_CLASHES = 0.05  # of the extra rows, that the columns do not tell apart
MAX_COLUMNS = 3  # that tell the rows apart together, such as year, sex and age
MAX_CANDIDATES = 12
SAMPLE = 500
MAX_POINT_BYTES = 50  # of WKB
DATE = re.compile(r"(?<!\d)(?:1[89]|20)\d\d(?:\d\d){0,2}(?!\d)")
_DECIMAL = re.compile(r"[-−]?\d*[.,]\d*[1-9]\d*")
_ROW_NUMBER = re.compile(r"_?(?:ogc_f|object|[fog])?id(?:_\d)?", re.IGNORECASE)


@dataclass(frozen=True)
class Repeats:
    """How the rows of a table repeat its areas."""

    id_field: str | None  # "" for an index, and None if only the shapes show it
    told_apart_by: dict[str, list[str]]  # each column's values; empty if no column does
    rows: int
    areas: int

    def __str__(self) -> str:
        kinds = {None: "shapes", "": "values in the index"}
        repeated = kinds.get(self.id_field, f"values of '{self.id_field}'")
        columns = (f"'{name}' ({listed(values, 5)})" for name, values in self.told_apart_by.items())
        return (
            f"Areas repeat: the {counted(self.rows, 'row')} have only {self.areas:,} different "
            f"{repeated}, and are told apart by {listed(columns) or 'no column of labels'}."
        )

    @property
    def remedy(self) -> str:
        if not self.told_apart_by:
            return "Filter or select one row for each area"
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
    sampled = ((name, columns[name][sample]) for name in columns)
    seen = {
        name: _distinct(cells)
        for name, cells in sampled
        if name not in measured or DATE.search(as_text(cells[0]))
    }
    few = [name for name, cells in seen.items() if name and 1 < len(cells) <= isqrt(len(rows))]
    dates = [name for name in few if all(map(DATE.search, seen[name]))]
    words = [name for name in few if name not in dates and _has_letters(seen[name])]
    numbers = [name for name in few if name not in (*dates, *words, *measured)]
    codes = cache(lambda name: numbered(_comparable(columns[name][rows]))[1])
    many = {n: cells for n, cells in seen.items() if len(cells) >= MIN_AREAS and n not in measured}
    ids, named_rows = _find_ids(many, columns, rows)
    if not (dates or (named_rows < len(rows) and (few or ids))):
        return None
    places, are_polygons = _places(shapes(), rows)
    keys: Iterator[tuple[str | None, Array]] = ((name, codes(name)) for name in ids)
    for name, areas in chain(keys, [] if places is None else [(None, places)]):
        count = int(areas.max()) + 1
        if count < MIN_AREAS or len(rows) - count < MIN_EXTRA_ROWS:
            continue
        # Rows with names or shapes of their own are areas of their own, but for their dates.
        is_placed = places is not None and _are_alike(areas, places)
        is_whole_area = named_rows <= 1.25 * count and (is_placed or places is None)
        # Numbers in a cross are more often a grid's rows and columns, or blocks within tracts.
        is_coded = is_placed or names_a_code(name or "") or _has_letters(seen[name or ""])
        labels = [*dates, *words * is_whole_area, *numbers * (is_whole_area and is_coded)]
        is_proven = is_whole_area and is_placed and are_polygons
        most = count if is_proven else min(len(rows) / count / MIN_FILLED, count)
        found = _telling_columns(
            areas, {each: codes(each) for each in labels if each != name}, most
        )
        if found or is_proven:
            values = {each: _distinct(columns[each][rows]) for each in found}
            return Repeats(name, values, len(rows), count)
    return None


def _distinct(cells: Array) -> list[str]:
    """The different values as text, or none for a column of decimals."""
    if cells.dtype.kind == "f":
        cells = np.unique(cells[np.isfinite(cells)])
        return [] if (cells % 1).any() else [f"{cell:.0f}" for cell in cells.tolist()]
    texts = sorted(set(map(as_text, cells.tolist())) - {""})
    return [] if 2 * sum(bool(_DECIMAL.fullmatch(t)) for t in texts) > len(texts) else texts


def _has_letters(cells: list[str]) -> bool:
    return any(character.isalpha() for cell in cells for character in cell)


def _comparable(cells: Array) -> list[object]:
    """The cells with None for NaN, which would not equal itself."""
    values = cells.tolist()
    for row in np.flatnonzero(cells != cells).tolist():
        values[row] = None
    return values


def _places(shapes: Sequence[bytes | None], rows: Array) -> tuple[Array | None, bool]:
    """A number that rows of one shape share, if most have one, and whether those are polygons."""
    if not shapes:
        return None, False
    hashes = np.fromiter((hash(shape or row) for row, shape in enumerate(shapes)), np.int64)[rows]
    placed = rows[hashes != rows]
    if 2 * len(placed) < len(rows):
        return None, False
    are_polygons = len(shapes[int(placed[0])] or b"") > MAX_POINT_BYTES
    return np.unique(hashes, return_inverse=True)[1], are_polygons


def _are_alike(areas: Array, places: Array) -> bool:
    """Whether nearly each area has one shape, and each shape one area."""
    pairs = len(np.unique(areas * (places.max() + 1) + places))
    count = min(areas.max(), places.max()) + 1
    # A column whose values seldom repeat fits shapes that never do, so the repeats must agree too.
    return bool(pairs - count <= min(0.05 * count, (len(areas) - count) / 2))


def _find_ids(
    seen: Mapping[str, list[str]], columns: Mapping[str, Array], rows: Array
) -> tuple[list[str], int]:
    """Find the columns that may name repeated areas, and how many rows have names of their own."""
    ids: list[str] = []
    named_rows, count = 0, len(rows)
    for name, cells in seen.items():
        is_headed = names_a_code(name) or names_a_name(name)
        is_small = all(cell.isdecimal() and len(cell) <= len(f"{count}0") for cell in cells)
        if is_small and not is_headed and named_rows:
            continue  # a count, most likely
        distinct = len(set(_comparable(columns[name][rows])))
        if distinct < count:
            ids.append(name)
        # A table numbers its rows whatever they are, and a column of remarks may differ in each.
        is_row_number = not name or (is_small and distinct == count and not is_headed)
        is_row_number |= is_small and distinct == count and bool(_ROW_NUMBER.fullmatch(name))
        if not is_row_number and (is_headed or (distinct == count and not ids)):
            named_rows = max(named_rows, distinct)
    return ids, named_rows


def _telling_columns(areas: Array, labels: Mapping[str, Array], most: float) -> tuple[str, ...]:
    """The fewest of `labels` that tell apart each area's rows, in at most `most` combinations."""
    first_rows = np.unique(areas, return_index=True)[1]
    extra = len(areas) - len(first_rows)
    varying = [
        name
        for name, codes in labels.items()
        if codes.max() < most and np.sum(codes != codes[first_rows[areas]]) > extra / 4
    ]
    few = np.flatnonzero(areas < 200)  # to turn most combinations down quickly
    for size in range(1, MAX_COLUMNS + 1):
        for names in combinations(varying[:MAX_CANDIDATES], size):
            if all(
                _tell_apart(areas[part], [labels[name][part] for name in names], most)
                for part in (few, slice(None))
            ):
                return names
    return ()


def _tell_apart(areas: Array, labels: list[Array], most: float) -> bool:
    """Whether the labels, in at most `most` combinations, differ among the rows of each area."""
    combined = np.ravel_multi_index(labels, [int(each.max()) + 1 for each in labels])
    kinds, combined = np.unique(combined, return_inverse=True)
    clashes = len(areas) - len(np.unique(areas * len(kinds) + combined))
    return len(kinds) <= most and clashes <= MAX_CLASHES * (len(areas) - len(np.unique(areas)))
