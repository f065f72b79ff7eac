"""A table that has been matched to the areas, with its cells read as numbers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

import numpy as np

from ...checks import Array
from ...errors import InputError
from ...notes import Note, counted, listed
from ..reading import Reading
from ..reading.fields import margins_among, names_a_name
from ..reading.spelling import Kind, Spelled
from .keys import Key
from .layout import Layout, find_layout
from .widening import WideTable, kept_rows, widen


@dataclass(eq=False)
class CensusColumn:
    heading: str
    labels: tuple[str, ...]
    values: Array  # for each row of its table
    field: str = ""  # its name in the output
    is_added: bool = False  # a sum that the table does not give


@dataclass(eq=False)
class CensusTable:
    name: str  # of its file
    key: str  # how it was matched
    id_field: str  # of the boundaries
    titles: list[str]
    columns: list[CensusColumn]
    row_of_area: Array  # for each row of the boundaries, or -1
    row_count: int
    unmatched: dict[int, str]  # the code in each row that no area has
    margin_count: int = 0  # of the columns that were not read
    category_count: int = 0  # if its columns were the rows of one list of categories
    area_names: tuple[str, Array] | None = None  # a heading, and a text for each area
    notes: list[Note] = field(default_factory=list)
    short_name: str = ""  # what tells its file from the others
    topic: str = ""

    @property
    def matched_count(self) -> int:
        return int(np.count_nonzero(self.row_of_area >= 0))

    def for_areas(self, column: CensusColumn, areas: Array | slice = slice(None)) -> Array:
        """A column's values in the order of the boundaries, with NaN where it has no row."""
        rows = self.row_of_area[areas]
        values = column.values.take(rows)
        values[rows < 0] = np.nan
        return values


def read_census_table(
    key: Key, reading: Reading, keep: Mapping[str, str], used: set[str]
) -> CensusTable | None:
    """Read the numbers beside a key, or return None if there are none, as in a list of names."""
    grid = key.grid
    layout = find_layout(key, reading)
    if not layout.is_numeric.any():
        return None
    key.check_prefixes()
    if garbled := [t for h in layout.headings for t in (h.name, *h.labels) if "\ufffd" in t]:
        raise unreadable_letters(grid.name, garbled[0])
    wide = widen(key, layout, kept_rows(key, layout, keep, used), keep)
    ids = key.id_of_row[wide.rows]
    row_of_id = np.full(key.known.count + 1, -1)
    row_of_id[ids[ids >= 0]] = np.flatnonzero(ids >= 0)
    codes = key.code_of_row[wide.rows]
    table = CensusTable(
        grid.name,
        str(key),
        key.known.field,
        layout.titles,
        [],
        row_of_id[key.known.numbers],
        len(ids),
        {row: key.codes[codes[row]] for row in np.flatnonzero(ids < 0).tolist()},
        category_count=wide.category_count,
    )
    _read_columns(table, key, wide, layout.pool, reading)
    table.area_names = _area_names(key, layout, wide, table.row_of_area)
    # A list of variables may also list the areas, with the width of their field beside each.
    own = (column.values[ids >= 0] for column in table.columns)
    varies = any(np.fmin.reduce(values) < np.fmax.reduce(values) for values in own)
    return table if varies or (table.columns and table.matched_count < 10) else None


def unreadable_letters(file: str, example: str) -> InputError:
    return InputError(
        f"Some letters of '{example}' in {file} cannot be read. Give the files' encoding "
        "[ENCODING], such as windows-1252 for Western Europe or cp932 for Japan."
    )


def _read_columns(
    table: CensusTable, key: Key, wide: WideTable, pool: Spelled, reading: Reading
) -> None:
    """Read all but the margins of error. A word with no digit in it is a missing value."""
    names = _distinct([heading.name for heading in wide.headings])
    if garbled := [name for name in names if "\ufffd" in name]:
        raise unreadable_letters(table.name, garbled[0])
    is_margin = margins_among([[h.name, *h.labels] for h in wide.headings])
    table.margin_count = sum(is_margin)
    is_matched, columns = key.id_of_row[wide.rows] >= 0, {}
    words: dict[str, None] = {}
    are_words = (pool.kinds == Kind.WORD)[pool.index]
    for name, cells, is_skipped in zip(names, wide.columns, is_margin, strict=True):
        if is_skipped:
            continue
        is_word = are_words.take(cells)
        own = key.grid.spelled(np.unique(cells[is_word & is_matched]))
        if not any(re.search(r"\d", word) for word in own):
            words |= dict.fromkeys(own)
        else:
            is_word &= ~is_matched
        column = pool.take(np.where(is_word, 0, cells))
        if (column.kinds < Kind.BLANK).any():
            columns[name] = column

    def describe_row(row: int) -> str:
        return f"the row of '{key.codes[key.code_of_row[wide.rows[row]]]}'"

    try:
        # A workbook's numbers come with points, whatever the language in which they are shown.
        own_reading = reading if key.grid.separator else replace(reading, decimal_mark=".")
        found = own_reading.read(columns, describe_row, separator=key.grid.separator)
    except InputError as error:
        raise InputError(f"In {table.name}: {error}") from None
    labels = {name: heading.labels for name, heading in zip(names, wide.headings, strict=True)}
    table.columns = [CensusColumn(name, labels[name], v) for name, v in found.values.items()]
    table.notes = list(found.notes)
    if words:
        text = f"Read as missing, for being words among numbers: {listed(map(repr, words))}."
        table.notes.append(Note("data_markers", text, True))
    table.notes = [replace(note, text=f"{table.name}: {note.text}") for note in table.notes]


def _distinct(names: Sequence[str]) -> list[str]:
    """Number the names that repeat an earlier one, in any letter case."""
    uses: dict[str, int] = {}
    found = []
    for name in names:
        uses[name.casefold()] = count = uses.get(name.casefold(), 0) + 1
        found.append(name if count == 1 else f"{name} ({count})")
    return found


def _area_names(
    key: Key, layout: Layout, wide: WideTable, row_of_area: Array
) -> tuple[str, Array] | None:
    """The first column of words that differ from area to area, and are not the key again."""
    rows = wide.rows[row_of_area[row_of_area >= 0]]
    keys = key.grid.cells[rows, key.columns[0]]
    for j in np.flatnonzero(~layout.is_numeric).tolist():
        cells = key.grid.cells[rows, j]
        if np.mean(cells != keys) > 0.5 and 2 * np.count_nonzero(np.bincount(cells)) > len(cells):
            texts = np.array([None, *key.grid.texts[1:]], object)
            names = np.append(texts[key.grid.cells[wide.rows, j]], [None])[row_of_area]
            heading = layout.headings[j].name
            if not any("\ufffd" in name for name in names if name):
                return heading if names_a_name(heading) else "name", names
    return None


def name_tables(tables: Sequence[CensusTable]) -> None:
    """Give each table a short name: its file's, without the words that all the others share."""
    stems = [re.sub(r"\.\w{3,4}( \[|$)", r"\1", PurePosixPath(t.name).name) for t in tables]
    words = [re.findall(r"[^\W_]+", stem) for stem in stems]
    shared = set.intersection(*map(set, words)) if len(tables) > 1 else set()
    short = [" ".join([word for word in own if word not in shared] or own)[:40] for own in words]
    for table, name in zip(tables, _distinct(short), strict=True):
        table.short_name = name


def stacked(first: CensusTable, second: CensusTable) -> CensusTable:
    """One table from two with the same columns and other areas, such as a file for each state."""
    columns = [
        replace(a, values=np.append(a.values, b.values))
        for a, b in zip(first.columns, second.columns, strict=True)
    ]
    is_second, shift = second.row_of_area >= 0, first.row_count
    names = first.area_names
    if names and second.area_names:
        names = names[0], np.where(is_second, second.area_names[1], names[1])
    return replace(
        first,
        columns=columns,
        row_of_area=np.where(is_second, second.row_of_area + shift, first.row_of_area),
        row_count=shift + second.row_count,
        unmatched=first.unmatched | {row + shift: code for row, code in second.unmatched.items()},
        area_names=names,
        notes=[
            *first.notes,
            *second.notes,
            Note(
                "assembly_stacked",
                f"{second.name} continues {first.name}, with "
                f"{counted(int(is_second.sum()), 'more area')}.",
            ),
        ],
    )
