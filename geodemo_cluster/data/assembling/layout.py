"""The parts of a table, found from its key: titles, the header, the body and the footer."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ...checks import Array
from ..reading import Reading
from ..reading.samples import spaced
from ..reading.spelling import Kind, Spelled
from .files import TextGrid
from .keys import Key

MAX_HEADER_ROWS = 6
_YEAR = re.compile(r"(?:1[89]|20)\d\d")


@dataclass(frozen=True)
class Heading:
    name: str  # unique in its table
    labels: tuple[str, ...]  # from the widest to its own; only the name, if there is no other


@dataclass(frozen=True)
class Layout:
    titles: list[str]
    headings: list[Heading]  # of every column
    is_numeric: Array  # for each column
    rows: Array  # of the body, whether they match an area or not
    pool: Spelled  # with a row for each of the grid's texts


def find_layout(key: Key, reading: Reading) -> Layout:
    """Find a table's parts, and what each cell of its numeric columns is."""
    grid, matched = key.grid, np.flatnonzero(key.id_of_row >= 0)
    sample = grid.cells[spaced(matched, 2000)]
    pool = _spell_some(grid, sample, reading)
    sample = pool.kinds[pool.index[sample]]
    is_numeric = (sample < Kind.BLANK).sum(axis=0) > (sample == Kind.WORD).sum(axis=0)
    is_numeric[list(key.columns)] = False
    is_numeric &= ~_are_parts_of_ids(key, spaced(matched, 50))
    columns = grid.cells.T[is_numeric].astype(np.intp)
    pool = _spell_some(grid, columns, reading)
    kinds = pool.kinds[pool.index].take(columns)
    words = (kinds == int(Kind.WORD)).sum(axis=0, dtype=np.int32)
    has_values = (kinds != int(Kind.BLANK)).sum(axis=0, dtype=np.int32) > 2 * words
    last = _last_header_row(key, is_numeric, (words > 0) & ~has_values, int(matched[0]))
    is_filled = grid.cells[: last + 1, 1:][:, is_numeric[1:]].any(axis=1)
    first = last
    while first > max(last - MAX_HEADER_ROWS + 1, 0) and is_filled[first - 1]:
        if not _heads_columns(grid.cells[first - 1], is_numeric):
            break
        first -= 1
    header = [grid.spelled(row) for row in grid.cells[max(first, 0) : last + 1]]
    titles = [
        " ".join(filter(None, grid.spelled(row))) for row in grid.cells[: max(first, 0)][-30:]
    ]
    is_body = (key.id_of_row >= 0) | has_values
    is_body[: last + 1] = False
    # A header can come again, on each page or where files were pasted together.
    if last >= 0:
        again = np.flatnonzero(grid.cells[:, key.columns[0]] == grid.cells[last, key.columns[0]])
        is_body[again] &= (columns[:, again] != columns[:, [last]]).any(axis=0)
    headings = _headings(header, is_numeric)
    return Layout(list(filter(None, titles)), headings, is_numeric, np.flatnonzero(is_body), pool)


def _are_parts_of_ids(key: Key, rows: Array) -> Array:
    """For each column, whether its cells are all within the rows' ids, as a district's code is."""
    codes = [key.codes[code] for code in key.code_of_row[rows].tolist()]
    return np.array(
        [
            all(len(text) > 1 and text in code for text, code in zip(texts, codes, strict=True))
            for texts in map(key.grid.spelled, key.grid.cells[rows].T)
        ]
    )


def _spell_some(grid: TextGrid, cells: Array, reading: Reading) -> Spelled:
    """Find what the texts of some cells are. All other texts count as blank."""
    is_wanted = np.zeros(len(grid.texts), bool)
    is_wanted[cells] = is_wanted[0] = True
    found = reading.spell(np.array(grid.spelled(np.flatnonzero(is_wanted)), object))
    index = np.zeros(len(is_wanted), np.intp)
    index[is_wanted] = found.index
    return replace(found, index=index)


def _heads_columns(row: Array, is_numeric: Array) -> bool:
    """Whether a row above the header labels columns, and is no note such as "Units: Persons"."""
    is_note = np.count_nonzero(row) == 2 and row[0] and row[1] and np.count_nonzero(is_numeric) > 2
    return not is_note


def _last_header_row(key: Key, is_numeric: Array, is_wordy: Array, first_area: int) -> int:
    """The lowest row that labels the numbers, or -1. Totals and other areas may lie below it."""
    grid = key.grid
    last = int(np.flatnonzero(is_wordy[:first_area]).max(initial=-1))
    filled = last + 1 + np.flatnonzero(grid.cells[last + 1 : first_area, is_numeric].any(axis=1))
    for row in filled[:MAX_HEADER_ROWS].tolist():
        if not (_are_number_labels(grid.spelled(grid.cells[row, is_numeric])) or last < 0):
            break
        last = row
    return last


def _are_number_labels(cells: list[str]) -> bool:
    """Whether cells that read as numbers are years, or count up as ages do."""
    numbers = [cell for cell in cells if cell[:1].isdigit()]
    if numbers and all(map(_YEAR.fullmatch, numbers)):
        return True
    wholes = [int(cell) for cell in numbers if cell.isdecimal()]
    return len(wholes) > 2 and bool(np.mean(np.diff(wholes) == 1) > 0.8)


def _headings(header: list[list[str]], is_numeric: Array) -> list[Heading]:
    """Name each column by the first row that tells all apart, or else by all of its labels."""
    header = [[" ".join(cell.split()) for cell in row] for row in header]
    numeric = np.flatnonzero(is_numeric).tolist()
    naming = next(
        (
            k
            for k, row in enumerate(header)
            if len({row[j] for j in numeric} - {""}) == len(numeric)
        ),
        None,
    )
    for row in header[:-1]:  # a merged cell holds its text in its first column only
        for j in numeric:
            row[j] = row[j] or (row[j - 1] if j and is_numeric[j - 1] else "")
    found: list[Heading] = []
    for j, cells in enumerate(zip(*header, strict=True) if header else [()] * len(is_numeric)):
        labels = tuple(dict.fromkeys(filter(None, cells)))
        name = ": ".join(labels)
        if naming is not None and cells[naming] and (is_numeric[j] or naming == 0):
            name = cells[naming]
            is_code = naming < len(header) - 1 and " " not in name and len(labels) > 1
            labels = tuple(label for label in labels if label != name) if is_code else labels
        elif labels and not is_numeric[j]:
            name = labels[-1]
        if found and (name == "%" or (is_numeric[j] and _comes_again(name, header, j))):
            name, labels = f"{found[-1].name} {name}", (*found[-1].labels, *labels)
        found.append(Heading(name or f"Column {j + 1}", labels))
    return found


def _comes_again(name: str, header: list[list[str]], column: int) -> bool:
    """Whether a heading such as "per cent" follows every other one, and so belongs to it."""
    row = header[-1] if len(header) == 1 else []
    return row.count(name) > 1 and column > 0 and row.count(row[column - 1]) == 1 and bool(name)
