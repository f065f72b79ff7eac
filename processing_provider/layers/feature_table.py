"""Features held by columns, which is how they are read and written."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
from qgis.core import (
    NULL,
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsField,
    QgsFields,
    QgsGeometry,
)
from qgis.PyQt.QtCore import QMetaType

from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.compute import blocks, one_ahead, progress
from ...geodemo_cluster.data import no_such_fields
from .shape_store import ShapeStore

CHUNK = 512  # features between chances to cancel
DTYPES = {
    QMetaType.Type.Int: np.int64,
    QMetaType.Type.LongLong: np.int64,
    QMetaType.Type.Double: np.float64,
}


@dataclass(frozen=True)
class FeatureTable:
    """The features of a layer, with an array in `cells` for each field.

    Decimals are floats with NaN for NULL, whole numbers are a masked array, and all others are
    objects with None for NULL.
    """

    fields: QgsFields
    cells: list[Array]
    ids: Array
    wkbs: ShapeStore  # empty if geometry is absent, or was not read
    wkb_type: Qgis.WkbType
    crs: QgsCoordinateReferenceSystem

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_geometry(self) -> bool:
        return self.wkb_type != Qgis.WkbType.NoGeometry

    def features(self) -> Iterator[list[QgsFeature]]:
        """Yield the rows as batches of QGIS features, and report progress."""
        return one_ahead(self._features_in, blocks(len(self), CHUNK))

    def _features_in(self, block: slice) -> list[QgsFeature]:
        batch = [QgsFeature(self.fields, number) for number in self.ids[block].tolist()]
        rows = zip(*(as_list(cells, block) for cells in self.cells), strict=True)
        for feature, row in zip(batch, rows, strict=False):
            feature.setAttributes(list(row))
        for feature, wkb in zip(batch, self.wkbs[block], strict=False):
            if wkb:
                feature.setGeometry(as_geometry(wkb))
        return batch


def read_features(
    features: Iterator[QgsFeature], fields: QgsFields, with_shapes: bool, expected: int
) -> tuple[list[Array], Array, ShapeStore]:
    """Read the cells, ids and WKB of features. `expected` is their rough number."""
    columns, wkbs = [GrowingCells(field, expected) for field in fields], ShapeStore()
    ids: list[int] = []
    while batch := list(islice(features, CHUNK)):
        progress.report(len(ids) / max(expected, 1))
        ids += map(QgsFeature.id, batch)
        by_field = zip(*map(QgsFeature.attributes, batch), strict=False)
        for column, values in zip(columns, by_field, strict=True):
            column.extend(as_cells(values, column.dtype))
        if with_shapes:
            wkbs.extend(feature.geometry().asWkb().data() for feature in batch)
    return [column.cells() for column in columns], np.array(ids, np.int64), wkbs


class GrowingCells:
    """The cells of a field, as they arrive. Joining pieces at the end would hold them twice."""

    def __init__(self, field: QgsField, expected: int, is_stored: bool = False) -> None:
        """With `is_stored` the cells come straight from a file, and so fit their field's type."""
        self.dtype = DTYPES.get(field.type(), object)
        is_narrow = is_stored and field.type() == QMetaType.Type.Int
        self._cells = np.empty(max(expected, 0), np.int32 if is_narrow else self.dtype)
        self._is_null, self._count = np.empty(len(self._cells), bool), 0

    def extend(self, cells: Array) -> None:
        new = slice(self._count, self._count + len(cells))
        if new.stop > len(self._cells):
            self._cells = np.resize(self._cells, 2 * new.stop)
            self._is_null = np.resize(self._is_null, 2 * new.stop)
        self._cells[new], self._is_null[new] = np.asarray(cells), np.ma.getmask(cells)
        self._count = new.stop

    def cells(self) -> Array:
        cells, is_null = self._cells[: self._count], self._is_null[: self._count]
        if self.dtype is np.float64:
            cells[is_null] = np.nan
        return np.ma.masked_array(cells, is_null) if self.dtype is np.int64 else cells


def as_cells(values: Sequence[object], dtype: type) -> Array:
    """Convert a field's attributes to the array that `GrowingCells` takes."""
    if dtype is not object:
        with suppress(TypeError, ValueError):
            return np.fromiter(values, dtype, len(values))
    cells, is_missing = list(values), np.zeros(len(values), bool)
    usual = (str,) if dtype is object else (int, float)
    for row in [row for row, value in enumerate(values) if type(value) not in usual]:
        if dtype is object:
            cells[row] = None if is_null(cells[row]) else cells[row]
        else:
            number = _as_number(cells[row])
            cells[row], is_missing[row] = number or 0, number is None
    return np.ma.masked_array(np.fromiter(cells, dtype, len(cells)), is_missing)


def _as_number(value: object) -> float | None:
    if isinstance(value, str):  # such as the 'Autogenerate' in the key of an unsaved row
        try:
            return float(value)
        except ValueError:
            return None
    return value if isinstance(value, int | float) else None


def as_floats(cells: Array) -> Array:
    """Convert a column's numbers to floats, with NaN for NULL. Decimals are not copied."""
    values = np.asarray(cells, float)
    if np.ma.is_masked(cells):
        values[np.ma.getmask(cells)] = np.nan
    return values


def as_list(cells: Array, rows: slice = slice(None)) -> list[object]:
    """Convert a column's cells to a list, with None for NULL."""
    plain, mask = np.asarray(cells)[rows], np.asarray(np.ma.getmask(cells))
    values = plain.tolist()
    is_null = np.isnan(plain) if plain.dtype.kind == "f" else mask[rows] if mask.ndim else mask
    for row in np.flatnonzero(is_null).tolist():
        values[row] = None
    return values


def as_geometry(wkb: bytes) -> QgsGeometry:
    geometry = QgsGeometry()
    geometry.fromWkb(wkb)
    return geometry


def is_null(value: object) -> bool:
    return value is None or (not isinstance(value, int | float | str) and value == NULL)


def field_index(fields: QgsFields, name: str) -> int:
    index = fields.lookupField(name)
    if index < 0:
        raise no_such_fields([name], fields.names())
    return index
