"""Reading and writing large GeoPackages by columns, through GDAL's Arrow interface.

The results are those of going feature by feature, in a fifth of the time. Writing needs pyarrow.
"""

from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
from osgeo import gdal, ogr
from qgis.core import QgsField, QgsFields, QgsProviderRegistry, QgsVectorLayer
from qgis.PyQt.QtCore import QMetaType

from ...geodemo_cluster.toolkit import Array, blocks, one_ahead, progress
from .datasets import PAGE_SIZE, closing, opened, require
from .places import Place
from .rows import DTYPES, GrowingCells, Rows
from .shape_store import ShapeStore

FEWEST_ROWS = 5000  # below this there is little to save
BATCH = 8192
TYPES = {*DTYPES, QMetaType.Type.QString}


@cache
def _pyarrow() -> ModuleType | None:
    try:
        return import_module("pyarrow")
    except ImportError:
        return None


def _suits(fields: QgsFields, count: int) -> bool:
    is_recent = int(gdal.VersionInfo()) >= 3_08_00_00
    return is_recent and count >= FEWEST_ROWS and all(field.type() in TYPES for field in fields)


def can_write(rows: Rows) -> bool:
    return _suits(rows.fields, len(rows)) and _pyarrow() is not None


def can_read(layer: QgsVectorLayer) -> bool:
    """Whether a layer shows all of a large GeoPackage table, and nothing else."""
    if layer.providerType() != "ogr" or layer.storageType() != "GPKG":
        return False
    parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
    is_plain = {key for key, value in parts.items() if value} <= {"path", "layerName", "layerId"}
    return is_plain and not layer.isEditable() and _suits(layer.fields(), layer.featureCount())


def read(
    table: Place, fields: QgsFields, with_shapes: bool
) -> tuple[list[Array], Array, ShapeStore] | None:
    """As `rows.gather`. None if the layer has fields of its own, or QGIS must mend the data."""
    try:
        with opened(table.container) as dataset:
            layer = dataset.GetLayerByName(table.table)
            require(layer is not None)
            require([layer.GetFIDColumn(), *(f.name for f in layer.schema)] == fields.names())
            return _read_layer(layer, fields, with_shapes)
    except (RuntimeError, ValueError, ImportError):
        return None


def _read_layer(
    layer: ogr.Layer, fields: QgsFields, with_shapes: bool
) -> tuple[list[Array], Array, ShapeStore]:
    total, count, wkbs = len(layer), 0, ShapeStore()
    columns = {field.name(): GrowingCells(field, total) for field in fields}
    layer.SetIgnoredFields([] if with_shapes else ["OGR_GEOMETRY"])
    with layer.GetArrowStreamAsNumPy([f"MAX_FEATURES_IN_BATCH={BATCH}"]) as stream:
        for batch in stream:
            progress.report(count / max(total, 1))
            count += len(batch[layer.GetFIDColumn()])
            for name, column in columns.items():
                column.extend(_as_text(batch[name]) if column.dtype is object else batch[name])
            if with_shapes:
                wkbs.extend(batch[layer.GetGeometryColumn()].tolist())
    require(count == total)
    cells = [column.cells() for column in columns.values()]
    return cells, np.ma.getdata(cells[0]), wkbs


def _as_text(column: Array) -> Array:
    texts = [text.decode() if type(text) is bytes else text for text in column.tolist()]
    return np.array(texts, object)


def _as_arrow(cells: Array, field: QgsField) -> Array:
    """From buffers, since `pyarrow.array` would import pandas, which is slow and large."""
    if cells.dtype != object:
        values, present = np.ma.getdata(cells), ~np.ma.getmaskarray(cells)
        kind = "int32" if field.type() == QMetaType.Type.Int else str(cells.dtype)
        return _from_buffers(kind, present & ~np.isnan(values), np.ascontiguousarray(values, kind))
    present = np.not_equal(cells, None)  # type: ignore[call-overload]
    data, sizes = _encoded(cells)
    return _from_buffers("large_string", present, np.append(0, np.cumsum(sizes)), data)


def _encoded(cells: Array) -> tuple[bytes, Array]:
    """Texts as UTF-8 from end to end, and the size of each. NULL is empty."""
    texts = np.where(cells.astype(bool), cells, "").tolist()
    joined = "".join(texts)
    sizes = map(len, texts if joined.isascii() else map(str.encode, texts))
    return joined.encode(), np.fromiter(sizes, np.int64, len(texts))


def _from_buffers(kind: str, present: Array, *data: Array | bytes) -> Array:
    pa = import_module("pyarrow")
    buffers = map(pa.py_buffer, (np.packbits(present, bitorder="little"), *data))
    return pa.Array.from_buffers(pa.type_for_alias(kind), len(present), list(buffers))


def _batch(rows: Rows, names: list[str], shape: str, block: slice) -> object:
    columns = zip(names, rows.cells, rows.fields, strict=True)
    batch = {name: _as_arrow(cells[block], field) for name, cells, field in columns}
    if rows.wkbs:
        data, offsets = rows.wkbs.packed(block)
        batch[shape] = _from_buffers("large_binary", np.diff(offsets) > 0, offsets, data)
    return import_module("pyarrow").StructArray.from_arrays(list(batch.values()), list(batch))


def write(rows: Rows, template: Path, path: Path) -> None:
    """A GeoPackage like `template`, which QGIS made with no rows. Failures raise RuntimeError.

    GDAL builds the spatial index in bulk only for a table that it has just created.
    """
    driver = gdal.GetDriverByName("GPKG")
    with gdal.config_option("OGR_SQLITE_PRAGMA", f"page_size={PAGE_SIZE}"):
        created = driver.Create(str(path), 0, 0, 0, 0)
    with closing(created) as dataset, opened(template) as empty:
        like = empty.GetLayer(0)
        key, shape = like.GetFIDColumn(), like.GetGeometryColumn()
        options = [f"FID={key}", f"GEOMETRY_NAME={shape or 'geom'}"]
        layer = dataset.CreateLayer(
            like.GetName(), like.GetSpatialRef(), like.GetGeomType(), options
        )
        require(layer is not None)
        for field in like.schema:
            require(layer.CreateField(field) == ogr.OGRERR_NONE)
        names = [key, *(field.name for field in like.schema)][-len(rows.cells) :]
        dataset.StartTransaction()
        for batch in one_ahead(partial(_batch, rows, names, shape), blocks(len(rows), BATCH)):
            require(layer.WritePyArrow(batch, options) == ogr.OGRERR_NONE)
        require(dataset.CommitTransaction() == ogr.OGRERR_NONE)
