"""QGIS's transforms and repairs, for the core's overlays."""

from collections.abc import Sequence

from qgis.core import Qgis, QgsCoordinateTransform, QgsCoordinateTransformContext

from ..geodemo_cluster.checks import Array
from ..geodemo_cluster.compute import progress
from ..geodemo_cluster.geometry import GeometryEngine, GeoShapes
from .layers.feature_table import CHUNK, as_geometry
from .layers.globe import LonLatTransform, transformed


class QgisEngine(GeometryEngine):
    """The geometry engine that needs neither pyproj nor shapely."""

    def __init__(self, context: QgsCoordinateTransformContext) -> None:
        self._context = context

    def transformed(self, xy: Array, source: GeoShapes, target: GeoShapes) -> Array:
        return transformed(xy, QgsCoordinateTransform(source.crs, target.crs, self._context))

    def from_lonlat(self, lonlat: Array, target: GeoShapes) -> Array:
        return LonLatTransform(target.crs).inverse(lonlat)

    def repaired(self, shapes: Sequence[bytes | None]) -> list[bytes | None]:
        found = list(shapes)
        for row, wkb in enumerate(shapes):
            if row % CHUNK == 0:
                progress.report()
            if wkb and not (geometry := as_geometry(wkb)).isGeosValid():
                mended = geometry.makeValid(Qgis.MakeValidMethod.Structure)
                found[row] = mended.asWkb().data() or wkb
        return found
