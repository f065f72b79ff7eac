"""Reading a table of flows or distances between areas."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Array, RowNamer
from ..errors import InputError
from ..notes import Note, listed
from .areas import Areas
from .reading import Reading
from .reading.samples import spaced

UNNAMED = re.compile(r"field_?\d+|Unnamed: \d+", re.IGNORECASE)  # a column with no header
NUMBERED = re.compile(r"[VX]\d+")  # as R names the columns of a matrix


@dataclass(frozen=True)
class Pairs:
    origins: list[Hashable]
    destinations: list[Hashable]
    values: Array
    describe_row: RowNamer
    notes: list[Note]


def read_pairs(table: Areas, names: Sequence[str | None], reading: Reading) -> Pairs:
    """`names` are the origin, destination and value fields, or None for the obvious ones.

    A table with no destination field is a matrix: ids down its first column and along its header.
    """
    origin, destination, value = (name and table.field(name) for name in names)
    if not (destination or table.find("destination")) and table.find("from") and table.find("to"):
        origin, destination = origin or table.field("from"), table.field("to")
    destination = destination or table.find("destination")
    fields = [name for name in table.fields if name.lower() != "fid"]
    columns = table.columns(fields)
    filled = {name: _filled(column) for name, column in columns.items()}
    rows = np.flatnonzero(np.any(list(filled.values()), axis=0))
    # A separator at the end of each row makes a column with no name and no values.
    fields = [name for name in fields if filled[name].any() or not UNNAMED.fullmatch(name)]

    def ids(field: str) -> list[Hashable]:
        stored = table.labels(field)
        return [None if stored[row] == "" else stored[row] for row in rows.tolist()]

    if destination:
        origin = origin or table.field("origin")
        rest = [name for name in fields if name not in (origin, destination)]
        rest = [value] if value else [name for name in rest if not UNNAMED.fullmatch(name)]
        if len(rest) > 1:
            rest = [name for name in rest if _has_numbers(columns[name])]
        if len(rest) != 1:
            raise InputError(
                f"Choose the value field of '{table.name}', which has {listed(fields)}."
            )
        origins, destinations = ids(origin), ids(destination)
    else:
        # QGIS takes a header of numeric ids for data, and names the fields itself.
        header_is_a_row = all(map(UNNAMED.fullmatch, fields))
        if value or len(fields) < 4 or len(rows) - header_is_a_row != len(fields) - 1:
            raise InputError(
                f"Choose the origin, destination and value fields of '{table.name}' from "
                f"{listed(fields)}. If those are not its field names, remove the rows above its "
                "header, and save it as UTF-8."
            )
        origin = origin or fields[0]
        rest = [name for name in fields if name != origin]
        header: list[Hashable] = [*rest]
        if header_is_a_row:
            header, rows = [table.labels(name)[rows[0]] for name in rest], rows[1:]
        down = ids(origin)
        if all(map(NUMBERED.fullmatch, map(str, header))) and not set(header) & set(down):
            header = down
        origins, destinations = [key for key in down for _ in rest], header * len(down)

    def describe(pair: int) -> str:
        return table.describe_row(rows[pair // len(rest)])

    # All values are in one unit, so one convention must read them.
    mixed = len({columns[name].dtype for name in rest}) > 1
    cells = np.column_stack(
        [columns[name][rows].astype(object if mixed else columns[name].dtype) for name in rest]
    )
    name = rest[0] if destination else table.name
    read = table.read(reading, {name: cells.ravel()}, describe)
    if read.headers.size:  # a row that joins two areas is no header
        labelled = set(read.headers.tolist())
        used = {
            end[i] for end in (origins, destinations) for i in range(len(end)) if i not in labelled
        }
        if wrong := [i for i in labelled if origins[i] is not None and origins[i] in used]:
            raise InputError(
                f"'{table.name}' holds '{cells.flat[min(wrong)]}' in {describe(min(wrong))}, which "
                "is not a number. Correct it, or declare it as a no-data code."
            )
    if cells.size and np.isnan(read.values[name]).all():
        raise InputError(f"The values of '{table.name}' are empty in every row: {listed(rest)}.")
    return Pairs(origins, destinations, read.values[name], describe, read.notes)


def _has_numbers(column: Array) -> bool:
    """Unlike remarks, or the names of places."""
    cells = spaced(column[_filled(column)], 20)
    return 2 * sum(bool(re.match(r"\W*\d", str(cell))) for cell in cells) > len(cells)


def _filled(column: Array) -> Array:
    if column.dtype.kind == "f":
        return ~np.isnan(column)
    return (column != np.array(None)) & (column != "")
