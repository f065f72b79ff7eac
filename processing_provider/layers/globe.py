"""From a layer's coordinates to longitude and latitude, and back."""

import math

import numpy as np
from osgeo import osr
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsFields,
    QgsLineString,
    QgsMemoryProviderUtils,
)

from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.compute import blocks, progress
from ...geodemo_cluster.geometry import on_globe

POINTS_AT_ONCE = 20_000


class LonLatTransform:
    """A function from a layer's points (n, 2) to degrees in its CRS's own geographic system.

    That needs no datum grid. A point that is not on the globe becomes NaN.
    """

    def __init__(self, crs: QgsCoordinateReferenceSystem) -> None:
        geographic = crs.toGeographicCrs()
        self._transform = QgsCoordinateTransform(crs, geographic, QgsCoordinateTransformContext())
        units = osr.SpatialReference(geographic.toWkt(Qgis.CrsWktVariant.Preferred))
        self._degrees = math.degrees(units.GetAngularUnits())  # some French systems use grads

    @classmethod
    def from_crs(cls, crs: QgsCoordinateReferenceSystem) -> "LonLatTransform | None":
        """The transform for a CRS, or None if that does not place a layer on a globe."""
        return cls(crs) if crs.isValid() and crs.toGeographicCrs().isValid() else None

    def __call__(self, xy: Array) -> Array:
        return on_globe(transformed(xy, self._transform) * self._degrees)

    def inverse(self, lonlat: Array) -> Array:
        """Points in the layer's CRS, from degrees."""
        return transformed(lonlat / self._degrees, self._transform, Qgis.TransformDirection.Reverse)


def transformed(
    xy: Array,
    transform: QgsCoordinateTransform,
    direction: Qgis.TransformDirection = Qgis.TransformDirection.Forward,
) -> Array:
    """Transform points (n, 2) between two systems, with NaN for a point that has no place."""

    def of(part: Array) -> Array:
        progress.report()
        line = QgsLineString(*part.T.tolist())
        try:
            line.transform(transform, direction)
        except QgsCsException:
            if len(part) == 1:
                return np.full((1, 2), np.nan)
            return np.concatenate([of(half) for half in np.array_split(part, 2)])
        return np.frombuffer(bytes(line.asWkb()), float, offset=9).reshape(-1, 2)

    if transform.isShortCircuited() or not len(xy):
        return xy
    return np.concatenate([of(xy[part]) for part in blocks(len(xy), POINTS_AT_ONCE)])


def lasting_crs(crs: QgsCoordinateReferenceSystem) -> QgsCoordinateReferenceSystem:
    """Make sure, on the main thread, that outputs in this CRS will keep its definition.

    QGIS empties a CRS when the thread that first looked it up ends, as an idle worker does. So
    look it up here in the way that a new layer will, and renew one that is empty already.
    """
    if crs.authid() and not crs.toWkt():
        crs = QgsCoordinateReferenceSystem(crs.authid())
    QgsMemoryProviderUtils.createMemoryLayer("", QgsFields(), Qgis.WkbType.Point, crs)
    return crs
