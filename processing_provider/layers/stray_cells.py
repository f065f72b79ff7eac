"""Cells that are not of their field's numeric type, which SQLite allows.

GDAL reads 'n/a' there as 0 and '3,5' as 3, and in a field of whole numbers 12.7 as 12.
"""
# ruff: noqa: S608 (every name is quoted)

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from osgeo import gdal
from qgis.core import QgsField, QgsSqliteUtils
from qgis.PyQt.QtCore import QMetaType

from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.compute import blocks, progress
from .datasets import open_dataset, select_rows
from .feature_table import DTYPES, FeatureTable
from .places import Place

StrayCells = dict[int, dict[int, str]]  # as text, by the positions of their field and their row
AS_READ = {
    QMetaType.Type.Int: "({} << 32 >> 32)",
    QMetaType.Type.LongLong: "({} | 0)",
    QMetaType.Type.Double: "CAST({} AS REAL)",
}
CLAMPED = -(2**31), 2**31 - 1  # what the SQLite driver gives where the GeoPackage driver wraps
MAX_FIELDS = 500  # in one condition
quoted = QgsSqliteUtils.quotedIdentifier


def extract_stray_cells(rows: FeatureTable, table: Place) -> StrayCells:
    """Return the stray cells of a table, and make them NULL in the `rows` read from it."""
    found: StrayCells = {}
    positions: dict[int, int] = {}
    with suppress(RuntimeError), open_dataset(table.container) as dataset:  # it may be gone by now
        for index, key, text, as_read in _find_strays(dataset, table.table, rows):
            positions = positions or {key: row for row, key in enumerate(rows.ids.tolist())}
            cells, row = rows.cells[index], positions.get(key)
            # A cell that has been edited no longer holds what GDAL read.
            if (
                row is not None
                and cells[row] in (as_read, *CLAMPED)
                and not _is_same_number(text, as_read)
            ):
                found.setdefault(index, {})[row] = text
                cells[row] = np.nan if cells.dtype.kind == "f" else np.ma.masked
    return found


def _find_strays(
    dataset: gdal.Dataset, name: str | None, rows: FeatureTable
) -> Iterator[tuple[int, int, str, float]]:
    """Yield each stray cell's field, feature id and text, and the number that GDAL makes of it."""
    layer = dataset.GetLayerByName(name or "")
    if layer is None or not layer.GetFIDColumn():
        return
    table, key, own = quoted(name), quoted(layer.GetFIDColumn()), {f.name for f in layer.schema}
    suspects = [
        (index, field)
        for index, field in enumerate(rows.fields)
        if field.name() in own and field.type() in DTYPES and _has_whole_numbers(rows.cells[index])
    ]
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


def _has_whole_numbers(cells: Array) -> bool:
    """Whether any cell is a whole number, as misread text always is."""
    return cells.dtype.kind != "f" or bool((cells == np.trunc(cells)).any())


def _sql_as_gdal_reads(field: QgsField) -> str:
    return AS_READ[field.type()].format(quoted(field.name()))


def _sql_is_stray(field: QgsField) -> str:
    if field.type() == QMetaType.Type.Double:
        return f"{quoted(field.name())} >= ''"  # text sorts after every number
    return f"{quoted(field.name())} <> {_sql_as_gdal_reads(field)}"
