"""One location for each feature: longitude and latitude, or plain x and y where there is no CRS."""

import math
from array import array
from typing import Any

import numpy as np
from osgeo import osr
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsGeometry,
    QgsLineString,
)

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import Array, RowNamer
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.compute.threads import blocks
from ...geodemo_cluster.weights.places import unit_vectors
from ..resources import tr


class Globe:
    """From a CRS to degrees in its own geographic system, which needs no datum grid."""

    def __init__(self, crs: QgsCoordinateReferenceSystem) -> None:
        geographic = crs.toGeographicCrs()
        self._transform = QgsCoordinateTransform(crs, geographic, QgsCoordinateTransformContext())
        units = osr.SpatialReference(geographic.toWkt(Qgis.CrsWktVariant.Preferred))
        self._degrees = math.degrees(units.GetAngularUnits())  # some French systems use grads

    @classmethod
    def of(cls, crs: QgsCoordinateReferenceSystem) -> "Globe | None":
        return cls(crs) if crs.isValid() and crs.toGeographicCrs().isValid() else None

    def lonlat(self, xy: Array) -> Array:
        """NaN for a point that is not on the globe."""
        parts = [self._transformed(xy[part]) for part in blocks(len(xy), 20_000)]
        lonlat = np.concatenate([xy[:0], *parts]) * self._degrees
        lonlat[~(np.abs(lonlat) <= (540, 90 + 1e-6)).all(axis=1)] = np.nan
        return lonlat

    def in_layer(self, lonlat: Array) -> Array:
        """The reverse of `lonlat`."""
        back = Qgis.TransformDirection.Reverse
        parts = [
            self._transformed(lonlat[p] / self._degrees, back) for p in blocks(len(lonlat), 20_000)
        ]
        return np.concatenate([lonlat[:0], *parts])

    def _transformed(self, xy: Array, direction: Any = Qgis.TransformDirection.Forward) -> Array:
        progress.report()
        if self._transform.isShortCircuited():
            return xy
        line = QgsLineString(*xy.T.tolist())
        try:
            line.transform(self._transform, direction)
        except QgsCsException:
            if len(xy) == 1:
                return np.full((1, 2), np.nan)
            return np.concatenate(
                [self._transformed(half, direction) for half in np.array_split(xy, 2)]
            )
        return np.frombuffer(bytes(line.asWkb()), float, offset=9).reshape(-1, 2)


class CentroidCollector:
    """Takes geometries one at a time, and places the centroids of their parts all at once."""

    def __init__(self, crs: QgsCoordinateReferenceSystem) -> None:
        self._crs, self.globe = crs, Globe.of(crs)
        self._in_degrees = crs.isGeographic()
        self._parts = array("d")  # row, x, y, area
        self._count = 0

    def add(self, geometry: QgsGeometry) -> None:
        shape = geometry.constGet()
        if shape is not None:
            if shape.partCount() > 1:
                for part in geometry.asGeometryCollection():
                    self._add_part(part, part.area())
            else:
                self._add_part(geometry, 0.0)
        self._count += 1

    def _add_part(self, part: QgsGeometry, area: float) -> None:
        box = part.boundingBox()
        if box.isNull():
            return
        if self._in_degrees and box.width() > 270 and (joined := _across_antimeridian(part)):
            part, box, area = joined, joined.boundingBox(), joined.area()
        centre = part.centroid()
        point = None if centre.isEmpty() else centre.asPoint()
        if point is None or not box.contains(point):  # rings that cross can cancel their area
            point = box.center()
        self._parts.extend((self._count, point.x(), point.y(), area))

    def coords(self, describe_row: RowNamer) -> Array:
        """(features, 2), with NaN where there is no geometry."""
        parts = np.array(self._parts).reshape(-1, 4)
        parts = parts[np.isfinite(parts).all(axis=1)]
        rows, xy, areas = parts[:, 0].astype(int), parts[:, 1:3], np.abs(parts[:, 3])
        if self.globe is None:
            return _mean_by_row(rows, xy, areas, self._count)
        lonlat = self.globe.lonlat(xy)
        lost = np.flatnonzero(np.isnan(lonlat[:, 0]))
        if lost.size:
            raise InputError(
                tr(
                    "The geometry of {} lies at {:g}, {:g}, which is not on the globe in the "
                    "layer's CRS ({}). Assign the layer its true CRS."
                ).format(describe_row(rows[lost[0]]), *xy[lost[0]], self._crs.authid())
            )
        points, sized = unit_vectors(lonlat), areas > 0
        # A part's area on the globe: the layer's own, times the local scale of its CRS.
        step = 1e-5 if self._in_degrees else 1.0
        east, north = (
            unit_vectors(self.globe.lonlat(xy[sized] + offset)) - points[sized]
            for offset in step * np.eye(2)
        )
        areas[sized] *= np.nan_to_num(np.linalg.norm(np.cross(east, north), axis=1))
        x, y, z = _mean_by_row(rows, points, areas, self._count).T
        return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


def _mean_by_row(rows: Array, points: Array, areas: Array, count: int) -> Array:
    """Weighted by area, or plain where a feature has none."""
    shares = np.where(np.bincount(rows, areas, count)[rows] > 0, areas, 1)
    totals = np.bincount(rows, shares, count)
    means = np.column_stack(
        [np.bincount(rows, axis * shares / totals[rows], count) for axis in points.T]
    )
    return np.where(totals[:, None] > 0, means, np.nan)


def _across_antimeridian(part: QgsGeometry) -> QgsGeometry | None:
    """A part whose longitudes jump at 180°, drawn in one piece. None if they do not jump."""
    longitudes = np.array([vertex.x() for vertex in part.vertices()])
    jumps = np.abs(np.diff(longitudes))
    if not ((jumps > 270) & (jumps < 359.999)).any():  # a cap's edge runs the whole way round
        return None
    joined = QgsGeometry(part)
    for index in np.flatnonzero(longitudes < 0).tolist():
        joined.moveVertex(longitudes[index] + 360, part.vertexAt(index).y(), index)
    return joined
