"""Cells that are not of their field's numeric type, which SQLite allows.

GDAL reads 'n/a' there as 0 and '3,5' as 3, and in a field of whole numbers 12.7 as 12.
"""
# ruff: noqa: S608 (every name is quoted)

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
from osgeo import gdal
from qgis.core import QgsField, QgsFields, QgsSqliteUtils
from qgis.PyQt.QtCore import QMetaType

from ...geodemo_cluster.compute import blocks, in_background, progress
from .datasets import open_dataset, select_rows
from .feature_table import FeatureTable
from .places import Place

Stray = tuple[int, int, str, float]  # its field, feature id and text, and what GDAL makes of it
StrayCells = dict[int, dict[int, str]]  # as text, by the positions of their field and their row
AS_READ = {
    QMetaType.Type.Int: "({} << 32 >> 32)",
    QMetaType.Type.LongLong: "({} | 0)",
    QMetaType.Type.Double: "CAST({} AS REAL)",
}
CLAMPED = -(2**31), 2**31 - 1  # what the SQLite driver gives where the GeoPackage driver wraps
MAX_FIELDS = 500  # in one condition
quoted = QgsSqliteUtils.quotedIdentifier


@contextmanager
def searching(table: Place | None, fields: QgsFields) -> Iterator[Callable[[], list[Stray]]]:
    """Look for a table's stray cells while the block reads it. Gives a function that lists them."""

    def search() -> list[Stray]:
        with suppress(RuntimeError):
            return list(_find_strays(dataset, name, fields))
        return []

    with ExitStack() as stack:
        found: Callable[[], list[Stray]] = list
        with suppress(RuntimeError):  # it may be gone by now
            if table:
                dataset, name = stack.enter_context(open_dataset(table.container)), table.table
                found = stack.enter_context(in_background(search))
        yield found


def extract(rows: FeatureTable, strays: list[Stray]) -> StrayCells:
    """Return the stray cells that are among the rows, and make them NULL there."""
    found: StrayCells = {}
    positions = {key: row for row, key in enumerate(rows.ids.tolist())} if strays else {}
    for index, key, text, as_read in strays:
        cells, row = rows.cells[index], positions.get(key)
        # A cell that has been edited no longer holds what GDAL read.
        if row is None or cells[row] not in (as_read, *CLAMPED):
            continue
        if not _is_same_number(text, as_read):
            found.setdefault(index, {})[row] = text
            cells[row] = np.nan if cells.dtype.kind == "f" else np.ma.masked
    return found


def _find_strays(dataset: gdal.Dataset, name: str | None, fields: QgsFields) -> Iterator[Stray]:
    layer = dataset.GetLayerByName(name or "")
    if layer is None or not layer.GetFIDColumn():
        return
    table, key, own = quoted(name), quoted(layer.GetFIDColumn()), {f.name for f in layer.schema}
    suspects = [(k, f) for k, f in enumerate(fields) if f.name() in own and f.type() in AS_READ]
    for part in blocks(len(suspects), MAX_FIELDS):
        progress.report()
        any_stray = " OR ".join(_sql_is_stray(field) for _, field in suspects[part])
        if not select_rows(dataset, f"SELECT 1 FROM {table} WHERE {any_stray} LIMIT 1"):  # nosec
            continue
        for index, field in suspects[part]:
            progress.report()
            cell, number = quoted(field.name()), _sql_as_gdal_reads(field)
            wanted = f"{key} || '' AS 'key', {cell} || '' AS 'text', {number} + 0.0 AS 'number'"
            query = f"SELECT {wanted} FROM {table} WHERE {_sql_is_stray(field)}"  # nosec
            for fid, text, as_read in select_rows(dataset, query):
                yield index, int(fid), text, as_read


def _is_same_number(text: str, number: float) -> bool:
    with suppress(ValueError):
        return float(text) == number
    return False


def _sql_as_gdal_reads(field: QgsField) -> str:
    return AS_READ[field.type()].format(quoted(field.name()))


def _sql_is_stray(field: QgsField) -> str:
    if field.type() == QMetaType.Type.Double:
        return f"+{quoted(field.name())} >= ''"  # text sorts after every number
    cell = quoted(field.name())  # the first test is quicker, and clears any count
    return f"({cell} <> ({cell} & {CLAMPED[1]}) AND {cell} <> {_sql_as_gdal_reads(field)})"
