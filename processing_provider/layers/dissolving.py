"""Merging the shapes of each group of rows into one."""

import itertools
import math

from qgis.core import Qgis, QgsGeometry, QgsWkbTypes

from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.compute import in_parallel, progress
from ...geodemo_cluster.geometry import compact_blocks, shape_centroids
from ...geodemo_cluster.uses import collection_wkb, shapes_by_group
from .feature_table import as_geometry
from .snapshot import Snapshot

TILE = 400  # polygons that are overlaid together if there is a fault among them
MULTIPLE = {
    Qgis.GeometryType.Point: Qgis.WkbType.MultiPoint,
    Qgis.GeometryType.Line: Qgis.WkbType.MultiLineString,
}


def dissolve(
    source: Snapshot, groups: Array, count: int
) -> tuple[list[bytes | None], Qgis.WkbType]:
    """Return a flat shape for each group, and their type.

    Polygons are merged, and points or lines only collected.
    """
    if source.wkb_type == Qgis.WkbType.NoGeometry:
        return [], source.wkb_type
    wkb_type = MULTIPLE.get(QgsWkbTypes.geometryType(source.wkb_type), Qgis.WkbType.MultiPolygon)
    kind, done = QgsWkbTypes.geometryType(wkb_type), itertools.count(1)

    def merge(shapes: list[bytes]) -> bytes | None:
        if kind == Qgis.GeometryType.Polygon:
            whole = _union(shapes)
        else:
            whole = QgsGeometry.collectGeometry([*map(as_geometry, shapes)])
        progress.report(next(done) / count)
        whole = _parts_of_kind(whole, kind)
        return None if whole.isEmpty() else whole.asWkb().data()

    return in_parallel(merge, shapes_by_group(source.shapes(), groups, count)), wkb_type


def _union(shapes: list[bytes]) -> QgsGeometry:
    """Merge polygons into one shape.

    A clean coverage merges many times faster, so only the tiles that have faults are overlaid.
    """
    together = as_geometry(collection_wkb(shapes))
    merged = together.unionCoverage()
    if merged.isGeosValid() and math.isclose(merged.area(), together.area(), rel_tol=1e-9):
        return merged
    if len(shapes) > TILE:
        count = math.ceil(len(shapes) / TILE)
        with progress.stage(0, 0):
            tiles = shapes_by_group(shapes, compact_blocks(shape_centroids(shapes), count), count)
        return QgsGeometry.unaryUnion(in_parallel(_union, tiles))
    if together.isGeosValid():
        return QgsGeometry.unaryUnion([together])
    return QgsGeometry.unaryUnion([_repaired(as_geometry(shape)) for shape in shapes])


def _repaired(shape: QgsGeometry) -> QgsGeometry:
    valid = shape if shape.isGeosValid() else shape.makeValid(Qgis.MakeValidMethod.Structure)
    return _parts_of_kind(valid, Qgis.GeometryType.Polygon)


def _parts_of_kind(shape: QgsGeometry, kind: Qgis.GeometryType) -> QgsGeometry:
    """Return a shape's parts of one kind, in two dimensions."""
    parts = [part for part in shape.asGeometryCollection() if part.type() == kind]
    kept = QgsGeometry.collectGeometry(parts)
    if not kept.isNull():
        kept.get().dropZValue()
        kept.get().dropMValue()
        kept.convertToMultiType()
    return kept
