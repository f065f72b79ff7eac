"""Reading a table of flows or distances between areas."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import Array, RowNamer, name_feature
from ...geodemo_cluster.notes import listed
from ..resources import tr
from .numbers import read_numbers
from .rows import field_index
from .snapshot import Snapshot

UNNAMED = re.compile(r"field_?\d+", re.IGNORECASE)  # what QGIS calls a column with no header


@dataclass(frozen=True)
class Pairs:
    origins: list[Any]
    destinations: list[Any]
    values: Array
    describe_row: RowNamer


def read_pairs(source: Snapshot, names: Sequence[str | None], no_data: str) -> Pairs:
    """`names` are the origin, destination and value fields, or None for the obvious ones.

    A table with no destination field is a matrix: ids down its first column and along its header.
    """
    fields, (origin, destination, value) = source.fields, names
    columns = [name for name in fields.names() if name.lower() != "fid"]
    if destination is None and fields.lookupField("destination") >= 0:
        destination = "destination"
    is_filled = np.zeros(len(source), bool)
    for cells in source.columns(columns).values():
        is_filled |= cells.astype(bool) if cells.dtype == object else ~np.isnan(cells)
    rows = np.flatnonzero(is_filled)
    header: dict[str, Any] = {}
    if destination is None and not value and len(columns) > 3:
        # QGIS takes a header of numeric ids for data, and names the fields itself.
        unnamed = all(map(UNNAMED.fullmatch, columns))
        if len(rows) - unnamed == len(columns) - 1:
            header = {name: source.stored(name)[rows[0]] if unnamed else name for name in columns}
            rows = rows[int(unnamed) :]
    if destination is None and not header:
        raise InputError(
            tr(
                "Choose the origin, destination and value fields of '{}' from {}. If those are not "
                "its field names, remove the rows above its header, and save it as UTF-8."
            ).format(source.name, listed(columns))
        )
    origin = origin or ("origin" if destination else columns[0])
    ends = [field_index(fields, name) for name in (origin, destination) if name]
    rest = [name for name in columns if fields.indexOf(name) not in ends]
    if destination:
        rest = [name for name in rest if not UNNAMED.fullmatch(name)]
    if destination and value is None and len(rest) != 1:
        raise InputError(
            tr("Choose the value field of '{}', which has {}.").format(source.name, listed(columns))
        )
    measures = [value] if value else rest
    values = read_numbers(source, measures, no_data, rows).ravel()
    rows = np.repeat(rows, len(measures))

    def keys(name: str) -> list[Any]:
        stored = [None if key == "" else key for key in source.stored(name)]
        return [stored[row] for row in rows.tolist()]

    along_header = [header.get(name) for name in measures] * (len(rows) // len(measures))
    destinations = keys(destination) if destination else along_header
    return Pairs(keys(origin), destinations, values, partial(name_feature, source.ids[rows]))
