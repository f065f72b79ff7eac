"""Writing rows to a new layer, and proving that all arrived. Failures raise RuntimeError."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateTransformContext,
    QgsFeatureSink,
    QgsMemoryProviderUtils,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsVectorLayerExporter,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QDateTime, QMetaType, Qt

from ..resources import tr
from . import arrow, postgis
from .columns import distinct_names
from .datasets import open_dataset
from .destinations import DATABASE_DRIVERS, Destination
from .feature_table import FeatureTable, as_geometry
from .format_limits import sheet_name
from .places import Place
from .sheet_headings import SPREADSHEETS, WITH_HEADINGS
from .sqlite_files import mark_as_ours

KEYS = {"GPKG": "fid", "SQLite": "ogc_fid", "SpatiaLite": "ogc_fid"}
SHAPE_COLUMNS = {"GPKG": "geom", "SQLite": "GEOMETRY", "SpatiaLite": "GEOMETRY"}
ENDINGS = {"CSV": b"\n", "GeoJSONSeq": b"}\n", "GML": b"FeatureCollection>\n"}


def write_memory(rows: FeatureTable, name: str) -> QgsVectorLayer:
    layer = QgsMemoryProviderUtils.createMemoryLayer(name, rows.fields, rows.wkb_type, rows.crs)
    _add_all(rows, layer.dataProvider())
    layer.updateExtents()
    return layer


def write_postgis(rows: FeatureTable, uri: str) -> QgsVectorLayer:
    exporter = QgsVectorLayerExporter(uri, "postgres", rows.fields, rows.wkb_type, rows.crs)
    try:
        if exporter.errorCode() != Qgis.VectorExportResult.Success:
            raise RuntimeError(exporter.errorMessage())
        postgis.keep_time_zones(uri, _fields_with_zones(rows))
        _add_all(rows, exporter)
    finally:
        sip.delete(exporter)
    return _open_and_verify(uri, "postgres", len(rows))


def _fields_with_zones(rows: FeatureTable) -> Iterator[str]:
    def has_zone(time: object) -> bool:
        return isinstance(time, QDateTime) and time.timeSpec() != Qt.TimeSpec.LocalTime

    for field, cells in zip(rows.fields, rows.cells, strict=True):
        is_time = field.type() == QMetaType.Type.QDateTime
        if is_time and (field.typeName() == "timestamptz" or any(map(has_zone, cells))):
            yield field.name()


def write_file(rows: FeatureTable, folder: Path, to: Destination, place: Place) -> QgsVectorLayer:
    """Write the file or table of `place` into another folder, and open it as a layer."""
    path, driver = folder / Path(place.container).name, to.driver
    if driver == "ESRI Shapefile":
        path = path.with_suffix(".shp")
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.fileEncoding = driver, to.encoding
    options.layerName = sheet_name(path.stem) if driver == "XLSX" else place.table or path.stem
    options.datasourceOptions = QgsVectorFileWriter.defaultDatasetOptions(driver)
    options.layerOptions = _layer_options(rows, driver, to.geometry_column)
    if path.suffix.lower() == ".gpkg" and arrow.can_write(rows):
        _write_by_columns(rows, path, options)
    else:
        with _writer(rows, path, options) as writer:
            _add_all(rows, writer)
    if place.table:  # in a database whose ending QGIS may have added to
        next(folder.iterdir()).replace(path)
    if driver in DATABASE_DRIVERS:
        try:
            with open_dataset(path, update=True) as dataset:
                mark_as_ours(dataset, options.layerName)
        except RuntimeError:  # QGIS's writer keeps quiet about a commit that failed
            raise RuntimeError(tr("it is incomplete. Is the disk full?")) from None
    if driver == "ESRI Shapefile" and not rows.has_geometry:
        path = path.with_suffix(".dbf")  # which is all that OGR wrote
    # Of an SQLite file, QGIS lists only the spatial tables.
    by_name = place.table or (driver == "SQLite" and not rows.has_geometry)
    source = f"{path}|layername={options.layerName}" if by_name else str(path)
    if driver in SPREADSHEETS:  # GDAL takes headings for data if the next row has no number
        source += f"|option:{WITH_HEADINGS}"
    return _open_and_verify(source, "ogr", len(rows))


@contextmanager
def _writer(
    rows: FeatureTable, path: Path, options: QgsVectorFileWriter.SaveVectorOptions
) -> Iterator[QgsVectorFileWriter]:
    writer = QgsVectorFileWriter.create(
        str(path), rows.fields, rows.wkb_type, rows.crs, QgsCoordinateTransformContext(), options
    )
    try:
        if writer.hasError():
            raise RuntimeError(writer.errorMessage())
        yield writer
    finally:
        sip.delete(writer)  # closes the file, whatever still refers to the writer


def _write_by_columns(
    rows: FeatureTable, path: Path, options: QgsVectorFileWriter.SaveVectorOptions
) -> None:
    """Write a large GeoPackage, in the layout that QGIS gives to an empty one."""
    template = path.with_name(f"empty {path.name}")
    with _writer(rows, template, options):
        pass
    arrow.write(rows, template, path)
    template.unlink()


def _layer_options(rows: FeatureTable, driver: str, geometry_column: str) -> list[str]:
    options = dict(each.split("=", 1) for each in QgsVectorFileWriter.defaultLayerOptions(driver))
    if driver in KEYS and not _has_own_key(rows, KEYS[driver]):
        # A field of the key's name stays an ordinary column, and the key gets another name.
        options["FID"] = distinct_names([*rows.fields.names(), KEYS[driver]])[-1]
    if shape := geometry_column or SHAPE_COLUMNS.get(driver):
        options["GEOMETRY_NAME"] = distinct_names([*rows.fields.names(), shape])[-1]
    if "LAUNDER" in options:
        options["LAUNDER"] = "NO"
    if driver == "FlatGeobuf" and not (
        rows.wkbs and all(wkb and not as_geometry(wkb).isEmpty() for wkb in rows.wkbs)
    ):
        options["SPATIAL_INDEX"] = "NO"  # which has no place for a feature without a shape
    return [f"{name}={value}" for name, value in options.items()]


def _has_own_key(rows: FeatureTable, key: str) -> bool:
    """Whether the first field can be the table's key: it has that name, and unique ids."""
    if rows.fields.lookupField(key) != 0 or rows.cells[0].dtype.kind != "i":
        return False
    values = np.ma.filled(rows.cells[0], -1)
    return bool((values >= 0).all() and np.diff(np.sort(values)).all())


def _add_all(rows: FeatureTable, sink: QgsFeatureSink) -> None:
    for batch in rows.features():
        added = sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert)
        if not ((added[0] if isinstance(added, tuple) else added) and sink.flushBuffer()):
            raise RuntimeError(sink.lastError())


def release(layer: QgsVectorLayer) -> None:
    """Close the handles that drawing and iterating left, which would outlast the layer.

    QGIS leaves them to its main thread, and until then Windows could not move the file.
    """
    if layer.isValid() and layer.providerType() == "ogr":
        layer.reload()


def _open_and_verify(source: str, provider: str, count: int) -> QgsVectorLayer:
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    layer = QgsVectorLayer(source, Path(source).stem, provider, options)
    if not (layer.isValid() and _is_complete(layer, count)):
        release(layer)
        sip.delete(layer)
        raise RuntimeError(tr("it is incomplete. Is the disk full?"))
    return layer


def _is_complete(layer: QgsVectorLayer, count: int) -> bool:
    """Whether all of a file was written. OGR reports no error when its last writes fail."""
    path, storage = Path(layer.source().split("|")[0]), layer.storageType()
    if storage == "FlatGeobuf":  # its header has the count that was intended
        return len(layer.allFeatureIds()) == count
    if layer.featureCount() not in (count, Qgis.FeatureCountState.UnknownCount):
        return False
    if storage in ENDINGS:
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - 40, 0))
            return file.read().replace(b"\r", b"").endswith(ENDINGS[storage])
    if storage == "GPKG" and layer.isSpatial():
        return layer.hasSpatialIndex() == Qgis.SpatialIndexPresence.Present
    if storage == "ESRI Shapefile":
        parts = [path.with_suffix(suffix) for suffix in (".shp", ".shx", ".dbf")]
        spare = [
            part.stat().st_size - _expected_size(part, count) for part in parts if part.is_file()
        ]
        return all(0 <= size <= 1 for size in spare)  # a .dbf may end with a marker
    return True


def _expected_size(part: Path, count: int) -> float:
    """Return the size in bytes that the header of a Shapefile's part implies."""
    with part.open("rb") as file:
        header = file.read(28).ljust(28, b"\xff")
    if part.suffix == ".dbf":
        records, header_size, record_size = struct.unpack_from("<IHH", header, 4)
        return header_size + count * record_size if records == count else math.inf
    return 2 * struct.unpack_from(">I", header, 24)[0]
