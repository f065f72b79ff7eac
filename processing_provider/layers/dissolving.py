"""Merging the shapes of each group of rows into one."""

import math

import numpy as np
from qgis.core import Qgis, QgsGeometry, QgsWkbTypes

from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.uses import collection_wkb, shapes_by_group
from .feature_table import as_geometry
from .snapshot import Snapshot

MIN_TO_SPLIT = 24  # polygons that are worth dividing further in search of a clean coverage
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
    kind, found = QgsWkbTypes.geometryType(wkb_type), []
    for done, shapes in enumerate(shapes_by_group(source.shapes(), groups, count)):
        progress.report(done / count)
        if kind == Qgis.GeometryType.Polygon:
            whole = _union(shapes)
        else:
            whole = QgsGeometry.collectGeometry([*map(as_geometry, shapes)])
        whole = _parts_of_kind(whole, kind)
        found.append(None if whole.isEmpty() else whole.asWkb().data())
    return found, wkb_type


def _union(shapes: list[bytes]) -> QgsGeometry:
    """Merge polygons into one shape.

    A coverage merges many times faster, so only the surroundings of faults are overlaid.
    """
    progress.report()
    together = as_geometry(collection_wkb(shapes))
    merged = together.unionCoverage()
    if merged.isGeosValid() and math.isclose(merged.area(), together.area(), rel_tol=1e-9):
        return merged
    parts = [*map(as_geometry, shapes)]
    if len(parts) <= MIN_TO_SPLIT:
        return QgsGeometry.unaryUnion([*map(_repaired, parts)])
    middles = np.array([tuple(part.boundingBox().center()) for part in parts])
    strips = np.array_split(np.argsort(middles[:, 0]), 3)
    tiles = (t for s in strips for t in np.array_split(s[np.argsort(middles[s, 1])], 3))
    return QgsGeometry.unaryUnion([_union([shapes[row] for row in tile]) for tile in tiles])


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
