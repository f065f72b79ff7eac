"""Reading large files, and writing large GeoPackages, by columns through GDAL's Arrow interface.

The results are those of going feature by feature, in less time. Writing needs pyarrow.
"""

import struct
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
from osgeo import gdal, ogr
from qgis.core import Qgis, QgsField, QgsFields, QgsProviderRegistry, QgsVectorLayer, QgsWkbTypes
from qgis.PyQt.QtCore import QMetaType

from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.compute import blocks, one_ahead, progress
from ...geodemo_cluster.data import numbered
from .datasets import closing, open_dataset, require
from .feature_table import FeatureTable, GrowingCells, as_list
from .shape_store import ShapeStore

MIN_ROWS, USUAL_FIELDS = 5000, 20  # below this there is little to save; wider rows count for more
BATCH = 8192
PAGE_SIZE = 32768  # of a large GeoPackage; a fifth faster to write than SQLite's 4096
TYPES = {
    QMetaType.Type.Int: ogr.OFTInteger,
    QMetaType.Type.LongLong: ogr.OFTInteger64,
    QMetaType.Type.Double: ogr.OFTReal,
    QMetaType.Type.QString: ogr.OFTString,
}
SHAPEFILE = "ESRI Shapefile"
# Formats that must be parsed whole on opening, such as GeoJSON, take longer by columns.
FORMATS = {"GPKG", "SQLite", SHAPEFILE, "FlatGeobuf", "OpenFileGDB", "MapInfo File", "CSV"}


@cache
def _pyarrow() -> ModuleType | None:
    try:
        return import_module("pyarrow")
    except ImportError:
        return None


def _suits_arrow(fields: QgsFields, count: int) -> bool:
    """Whether GDAL is recent enough, the cells are many, and the fields are numbers or text."""
    is_recent = int(gdal.VersionInfo()) >= 3_08_00_00
    is_large = count * max(len(fields) / USUAL_FIELDS, 1) >= MIN_ROWS
    return is_recent and is_large and all(field.type() in TYPES for field in fields)


def can_write(rows: FeatureTable) -> bool:
    """Whether these rows can be written by columns."""
    return _suits_arrow(rows.fields, len(rows)) and _pyarrow() is not None


@dataclass(frozen=True)
class Stream:
    """A large layer of a file, which can be read by columns on any thread."""

    path: str
    layer: str | int  # its name or number
    open_options: list[str]
    fields: QgsFields
    wkb_type: Qgis.WkbType

    @classmethod
    def from_layer(cls, layer: QgsVectorLayer) -> "Stream | None":
        """The stream of a layer that shows all that its file stores. For the main thread."""
        if layer.providerType() != "ogr" or layer.storageType() not in FORMATS:
            return None
        parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
        is_plain = {key for key, value in parts.items() if value} <= {
            "path",
            "layerName",
            "layerId",
        }
        encoding, is_shapefile = layer.dataProvider().encoding(), layer.storageType() == SHAPEFILE
        decodes_alike = encoding == "UTF-8" or (is_shapefile and encoding == "ISO-8859-1")
        if layer.isEditable() or not (is_plain and decodes_alike):
            return None
        if not _suits_arrow(layer.fields(), layer.featureCount()):
            return None
        name = parts.get("layerName") or parts.get("layerId") or 0
        options = [f"ENCODING={encoding}"] if is_shapefile else []
        return cls(parts["path"], name, options, QgsFields(layer.fields()), layer.wkbType())

    def read(self, with_shapes: bool) -> tuple[list[Array], Array, ShapeStore] | None:
        """Read as `read_features` does. None if QGIS has other fields, or must mend the data."""
        try:
            with open_dataset(self.path, options=self.open_options) as dataset:
                layer = dataset.GetLayer(self.layer)
                require(layer is not None and self._has_same_fields(layer))
                return self._read_layer(layer, with_shapes)
        except (RuntimeError, ValueError, KeyError, ImportError):
            return None

    def _has_same_fields(self, layer: ogr.Layer) -> bool:
        stored = [(field.name, field.type) for field in layer.schema]
        key = [(layer.GetFIDColumn(), ogr.OFTInteger64)] if layer.GetFIDColumn() else []
        # A stream narrows values to their subtype, and may give a domain's labels for its codes.
        is_recoded = any(field.GetSubType() or field.GetDomainName() for field in layer.schema)
        shown = [(field.name(), TYPES[field.type()]) for field in self.fields]
        return key + stored == shown and not is_recoded

    def _read_layer(
        self, layer: ogr.Layer, with_shapes: bool
    ) -> tuple[list[Array], Array, ShapeStore]:
        key, shape = layer.GetFIDColumn() or "OGC_FID", layer.GetGeometryColumn() or "wkb_geometry"
        require({key, shape}.isdisjoint(field.name for field in layer.schema))
        total, count, wkbs = len(layer), 0, ShapeStore()
        columns = {field.name(): GrowingCells(field, total, True) for field in self.fields}
        ids = GrowingCells(QgsField(key, QMetaType.Type.LongLong), total)
        layer.SetIgnoredFields([] if with_shapes else ["OGR_GEOMETRY"])
        with layer.GetArrowStreamAsNumPy([f"MAX_FEATURES_IN_BATCH={BATCH}"]) as stream:
            for batch in stream:
                progress.report(count / max(total, 1))
                count += len(batch[key])
                ids.extend(batch[key])
                for name, column in columns.items():
                    column.extend(_as_text(batch[name]) if column.dtype is object else batch[name])
                if with_shapes:
                    wkbs.extend(_as_shapes(batch[shape], self.wkb_type))
        require(count == total)
        return [column.cells() for column in columns.values()], np.ma.getdata(ids.cells()), wkbs


def _as_shapes(column: Array, wkb_type: Qgis.WkbType) -> list[bytes | None]:
    """Convert shapes to the layer's type. As in QGIS, a polygon may become a multipolygon."""
    own, single = (struct.pack("<BI", 1, t) for t in (wkb_type, QgsWkbTypes.singleType(wkb_type)))
    wrappers = {single: own + struct.pack("<I", 1), own: b""}  # any other type is a KeyError
    shapes = (None if wkb is None else bytes(wkb) for wkb in column.tolist())
    return [wkb and wrappers[wkb[:5]] + wkb for wkb in shapes]


def _as_text(column: Array) -> Array:
    """Decode each distinct text once. Its rows share it, and so are quick to compare."""
    distinct, index = numbered(as_list(column))
    return np.array([t.decode() if type(t) is bytes else t for t in distinct], object)[index]


def _as_arrow(cells: Array, field: QgsField) -> Array:
    """Make an Arrow array from buffers, since `pyarrow.array` would import pandas."""
    if cells.dtype != object:
        values, present = np.ma.getdata(cells), ~np.ma.getmaskarray(cells)
        kind = "int32" if field.type() == QMetaType.Type.Int else str(cells.dtype)
        return _from_buffers(kind, present & ~np.isnan(values), np.ascontiguousarray(values, kind))
    present = np.not_equal(cells, None)  # type: ignore[call-overload]
    texts = np.where(present, cells, "").tolist()
    joined = "".join(texts)
    sizes = np.fromiter(map(len, texts if joined.isascii() else map(str.encode, texts)), np.int64)
    return _from_buffers("large_string", present, np.append(0, np.cumsum(sizes)), joined.encode())


def _from_buffers(kind: str, present: Array, *data: Array | bytes) -> Array:
    pa = import_module("pyarrow")
    buffers = map(pa.py_buffer, (np.packbits(present, bitorder="little"), *data))
    return pa.Array.from_buffers(pa.type_for_alias(kind), len(present), list(buffers))


def _batch(rows: FeatureTable, names: list[str], shape: str, block: slice) -> object:
    columns = zip(names, rows.cells, rows.fields, strict=True)
    batch = {name: _as_arrow(cells[block], field) for name, cells, field in columns}
    if rows.wkbs:
        data, offsets = rows.wkbs.packed(block)
        batch[shape] = _from_buffers("large_binary", np.diff(offsets) > 0, offsets, data)
    return import_module("pyarrow").StructArray.from_arrays(list(batch.values()), list(batch))


def write(rows: FeatureTable, template: Path, path: Path) -> None:
    """Write a GeoPackage like `template`, which QGIS made with no rows. It raises RuntimeError.

    GDAL builds the spatial index in bulk only for a table that it has just created.
    """
    driver = gdal.GetDriverByName("GPKG")
    with gdal.config_option("OGR_SQLITE_PRAGMA", f"page_size={PAGE_SIZE}"):
        created = driver.Create(str(path), 0, 0, 0, 0)
    with closing(created) as dataset, open_dataset(template) as empty:
        like = empty.GetLayer(0)
        key, shape = like.GetFIDColumn(), like.GetGeometryColumn()
        options = [f"FID={key}", *([f"GEOMETRY_NAME={shape}"] if shape else [])]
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
