"""Reading and writing large GeoPackages by columns, where pyarrow is installed.

The results are those of going feature by feature, several times sooner.
"""

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
from osgeo import gdal, ogr
from qgis.core import QgsFields, QgsProviderRegistry, QgsVectorLayer
from qgis.PyQt.QtCore import QMetaType

from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.compute.threads import blocks
from .datasets import closing, opened, require
from .places import Place, place_of_layer
from .rows import DTYPES, Rows, joined

FEWEST_ROWS = 5000  # below this, importing pyarrow costs more than it saves
BATCH = 16_384
TYPES = {*DTYPES, QMetaType.Type.QString}


@cache
def _pyarrow() -> ModuleType | None:
    try:
        return import_module("pyarrow") if int(gdal.VersionInfo()) >= 3_08_00_00 else None
    except ImportError:
        return None


def suits(fields: QgsFields, count: int) -> bool:
    return count >= FEWEST_ROWS and all(f.type() in TYPES for f in fields) and bool(_pyarrow())


def plain_table(layer: QgsVectorLayer) -> Place | None:
    """The GeoPackage table that a layer shows, if it shows all of it and nothing else."""
    if layer.providerType() != "ogr" or layer.storageType() != "GPKG":
        return None
    parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
    is_plain = {key for key, value in parts.items() if value} <= {"path", "layerName", "layerId"}
    if is_plain and not layer.isEditable() and suits(layer.fields(), layer.featureCount()):
        return place_of_layer(layer)
    return None


def read(
    table: Place, fields: QgsFields, with_shapes: bool
) -> tuple[list[Array], Array, list[bytes | None] | None] | None:
    """As `rows.gather`. None if the layer has fields of its own, or QGIS must mend the data."""
    pa = import_module("pyarrow")
    try:
        with opened(table.container) as dataset:
            layer = dataset.GetLayerByName(table.table)
            require(layer is not None)
            key, shape, total = layer.GetFIDColumn(), layer.GetGeometryColumn(), len(layer)
            if [key, *(field.name for field in layer.schema)] != fields.names():
                return None
            layer.SetIgnoredFields([] if with_shapes else ["OGR_GEOMETRY"])
            parts: list[list[Array]] = [[] for _ in range(len(fields))]
            wkbs: list[bytes | None] = []
            stream, count = layer.GetArrowStreamAsPyArrow([f"MAX_FEATURES_IN_BATCH={BATCH}"]), 0
            with stream:
                for batch in stream:
                    progress.report(count / total)
                    count += len(batch)
                    for part, field in zip(parts, fields, strict=True):
                        dtype = DTYPES.get(field.type(), object)
                        part.append(_as_cells(batch.field(field.name()), dtype))
                    if with_shapes:
                        wkbs += batch.field(shape).to_numpy(zero_copy_only=False).tolist()
            require(count == total > 0)
    except (RuntimeError, pa.ArrowException, UnicodeError):
        return None
    cells = joined(parts)
    return cells, cells[0].data, wkbs if with_shapes else None


def _as_cells(column: Array, dtype: type) -> Array:
    if dtype is np.int64 and column.null_count:
        missing = column.is_null().to_numpy(zero_copy_only=False)
        return np.ma.masked_array(column.fill_null(0).to_numpy().astype(np.int64), missing)
    return column.to_numpy(zero_copy_only=False).astype(dtype, copy=False)


def write(rows: Rows, template: Path, path: Path) -> None:
    """A GeoPackage like `template`, which QGIS made with no rows. Failures raise RuntimeError.

    GDAL builds the spatial index in bulk only for a table that it has just created.
    """
    pa, driver = import_module("pyarrow"), gdal.GetDriverByName("GPKG")
    with opened(template) as empty, closing(driver.Create(str(path), 0, 0, 0, 0)) as dataset:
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
        kinds = {QMetaType.Type.Int: pa.int32(), QMetaType.Type.QString: pa.string()}
        types = [kinds.get(field.type()) for field in rows.fields]
        dataset.StartTransaction()
        for block in blocks(len(rows), BATCH):
            progress.report(block.start / len(rows))
            batch = {
                name: pa.array(cells[block], kind)
                for name, kind, cells in zip(names, types, rows.cells, strict=True)
            }
            if rows.wkbs:
                batch[shape] = pa.array(rows.wkbs[block], pa.binary())
            status = layer.WritePyArrow(pa.record_batch(list(batch.values()), list(batch)), options)
            require(status == ogr.OGRERR_NONE)
        require(dataset.CommitTransaction() == ogr.OGRERR_NONE)
