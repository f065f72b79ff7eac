"""Features held by columns, which is how they are read and written."""

from collections.abc import Iterator, Sequence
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

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.compute.threads import blocks
from ...geodemo_cluster.notes import listed
from ..resources import tr

CHUNK = 512  # features between chances to cancel
DTYPES = {
    QMetaType.Type.Int: np.int64,
    QMetaType.Type.LongLong: np.int64,
    QMetaType.Type.Double: np.float64,
}


@dataclass(frozen=True)
class Rows:
    """`cells` has an array for each field.

    Decimals are floats with NaN for NULL, whole numbers are a masked array, and all others are
    objects with None for NULL.
    """

    fields: QgsFields
    cells: list[Array]
    ids: Array
    wkbs: Sequence[bytes | None] | None  # None if geometry is absent, or was not read
    wkb_type: Qgis.WkbType
    crs: QgsCoordinateReferenceSystem

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_geometry(self) -> bool:
        return self.wkb_type != Qgis.WkbType.NoGeometry

    def features(self) -> Iterator[list[QgsFeature]]:
        """In batches, with progress."""
        for block in blocks(len(self), CHUNK):
            progress.report(block.start / len(self))
            batch = [QgsFeature(self.fields, number) for number in self.ids[block].tolist()]
            rows = zip(*(as_list(cells[block]) for cells in self.cells), strict=True)
            for feature, row in zip(batch, rows, strict=False):
                feature.setAttributes(list(row))
            for feature, wkb in zip(batch, self.wkbs[block] if self.wkbs else (), strict=False):
                if wkb:
                    feature.setGeometry(as_geometry(wkb))
            yield batch


def gather(
    features: Iterator[QgsFeature], fields: QgsFields, with_shapes: bool, expected: int
) -> tuple[list[Array], Array, list[bytes | None] | None]:
    """The cells, ids and WKB of features. `expected` is their rough number, for progress."""
    parts = [[_as_cells((), field)] for field in fields]
    ids: list[int] = []
    wkbs: list[bytes | None] = []
    while batch := list(islice(features, CHUNK)):
        progress.report(len(ids) / max(expected, 1))
        ids += map(QgsFeature.id, batch)
        columns = zip(*map(QgsFeature.attributes, batch), strict=False)
        for part, field, values in zip(parts, fields, columns, strict=True):
            part.append(_as_cells(values, field))
        if with_shapes:
            wkbs += [feature.geometry().asWkb().data() or None for feature in batch]
    return joined(parts), np.array(ids, np.int64), wkbs if with_shapes else None


def joined(parts: list[list[Array]]) -> list[Array]:
    """The pieces of each column as one array. It empties `parts`, so that they are held once."""
    cells = []
    for pieces in parts:
        cells.append((np.ma if pieces[0].dtype.kind == "i" else np).concatenate(pieces))
        pieces.clear()
    return cells


def _as_cells(values: Sequence[object], field: QgsField) -> Array:
    dtype = DTYPES.get(field.type())
    if dtype is None:
        plain = (value if type(value) is str or not is_null(value) else None for value in values)
        return np.fromiter(plain, object, len(values))
    try:
        return np.fromiter(values, dtype, len(values))
    except (TypeError, ValueError):  # a NULL, or the 'Autogenerate' in the key of an unsaved row
        numbers = [_as_number(value) for value in values]
    if dtype is np.float64:
        return np.array(numbers, float)
    filled = np.array([number or 0 for number in numbers], dtype)
    return np.ma.masked_array(filled, [number is None for number in numbers])


def _as_number(value: object) -> float | None:
    if isinstance(value, str):
        try:
            return float(value)
        except ValueError:
            return None
    return value if isinstance(value, int | float) else None


def as_list(cells: Array) -> list[object]:
    """With None for NULL."""
    values = cells.tolist()
    if cells.dtype.kind == "f":
        for row in np.flatnonzero(np.isnan(cells)).tolist():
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
        raise InputError(
            tr(
                "There is no field '{}'. The fields are {}. In a text file or a sheet, their "
                "names must be on the first row, and text must be saved as UTF-8."
            ).format(name, listed(fields.names(), 30))
        )
    return index
