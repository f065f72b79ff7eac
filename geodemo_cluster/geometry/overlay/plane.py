"""A layer's own coordinates, into which the shapes of another layer are brought."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from ...checks import Array
from ...compute.sorting import ranges
from ..centroids import centroids
from ..geoseries import GeoShapes
from ..globe import KM_PER_DEGREE, area_scales
from ..meridian import unwrapped
from ..polygons import Polygons
from ..rings import Rings, following, read_rings
from ..wkb import POINT, Paths, map_paths
from .cropping import are_wide, cropped, window_round
from .engine import GeometryEngine

LONGEST_EDGE = 2000  # metres that stay straight in another CRS
MAX_PIECES = 64  # of one edge


class Plane:
    """The coordinates of one layer, in which overlays with it are measured."""

    def __init__(self, shapes: GeoShapes, engine: GeometryEngine) -> None:
        self.shapes, self.engine = shapes, engine
        # Other units are taken for metres, which only sets tolerances.
        self.metre = 0.001 / KM_PER_DEGREE if shapes.in_degrees else 1.0

    @cached_property
    def period(self) -> float:
        """The width of the world, where x is longitude or Mercator's multiple of it. Else 0."""
        if self.shapes.in_degrees or self.shapes.to_lonlat is None:
            return 360.0 * self.shapes.in_degrees
        lon = self.shapes.to_lonlat(np.array([[0, 0], [1e6, 0], [1e6, 3e6]], float))[:, 0]
        is_cylinder = np.isfinite(lon).all() and abs(lon[1] - lon[2]) < 1e-9 < lon[1] - lon[0]
        return float(360e6 / (lon[1] - lon[0])) if is_cylinder else 0.0

    def points(self, other: GeoShapes, only: Array | None = None) -> tuple[Array, Array]:
        """The row and place of each point of a layer. Other shapes stand at their centroids."""
        if only is not None:
            own_rows, places = self.points(replace(other, shapes=pick_shapes(other.shapes, only)))
            return only[own_rows], places

        def own(paths: Paths) -> tuple[Array, Array]:
            is_point = paths.kinds == POINT
            return np.where(is_point, paths.rows, ~paths.rows), paths.xy[
                np.cumsum(paths.counts) - 1
            ]

        rows, xy = map(np.concatenate, zip(*map_paths(own, other.shapes), strict=True))
        if (rest := np.unique(~rows[rows < 0])).size:
            middles = centroids(pick_shapes(other.shapes, rest), in_degrees=other.in_degrees)
            rows, xy = np.append(rows[rows >= 0], rest), np.vstack([xy[rows >= 0], middles])
        placed = np.isfinite(xy).all(axis=1)
        return rows[placed], self.reproject(xy[placed], other)

    def reproject(self, xy: Array, source: GeoShapes) -> Array:
        """Bring points from another layer's CRS into this one, with NaN where that fails."""
        if not len(xy) or self.engine.is_same_crs(source, self.shapes):
            return xy
        moved = self.engine.transformed(xy, source, self.shapes)
        return np.where(np.isfinite(moved), moved, np.nan)

    def polygons(self, source: GeoShapes, rows: Array, repair: bool = False) -> Polygons:
        """The polygons of some rows of a layer, in this plane. The rows are their `owners`."""
        shapes = pick_shapes(source.shapes, rows)
        rings = _finite_rings(read_rings(shapes))
        own = self if source is self.shapes else Plane(source, self.engine)
        rings, jumping = unwrapped(rings, own.period)
        if repair:  # which would tear a ring that jumps at 180°
            mended = self.engine.repaired(shapes)
            for row in jumping.tolist():
                mended[row] = shapes[row]
            if mended != shapes:
                rings, _ = unwrapped(_finite_rings(read_rings(mended)), own.period)
        if not self.engine.is_same_crs(source, self.shapes):
            rings = _densified(self._near_own_shapes(rings, own), LONGEST_EDGE * own.metre)
            rings = _finite_rings(replace(rings, xy=self.reproject(rings.xy, source)))
            rings, _ = unwrapped(rings, self.period)
        return Polygons(replace(rings, area_of_ring=rows[rings.area_of_ring]))

    def _near_own_shapes(self, rings: Rings, source: "Plane") -> Rings:
        """Cut wide polygons down to this layer's part of the world, which its CRS can map."""
        polygons = Polygons(rings)
        if not (source.period and are_wide(polygons, source.period).any()):
            return rings
        vertices = np.vstack(map_paths(lambda paths: paths.xy, self.shapes.shapes))
        window = window_round(source.reproject(vertices, self.shapes), source.period)
        return rings if window is None else cropped(polygons, window, source.period)

    def scales(self, xy: Array) -> Array:
        """The area on the globe of a unit square at each place, up to one factor."""
        if self.shapes.to_lonlat is None or not len(xy):
            return np.ones(len(xy))
        return area_scales(self.shapes.to_lonlat, xy, 100 * self.metre)


def pick_shapes(shapes: Sequence[bytes | None], rows: Array) -> list[bytes | None]:
    """The shapes of some rows, read in one pass since a layer's shapes may lie in a file."""
    is_wanted = np.zeros(len(shapes), bool)
    is_wanted[rows] = True
    found = list(compress(shapes, is_wanted.tolist()))
    return list(map(found.__getitem__, (np.cumsum(is_wanted) - 1)[rows].tolist()))


def _finite_rings(rings: Rings) -> Rings:
    """The rings, without the polygons that have a vertex which is not finite."""
    if np.isfinite(rings.xy).all():
        return rings
    polygons = Polygons(rings)
    return polygons.rings_of(np.isfinite(polygons.boxes).all(axis=1))


def _densified(rings: Rings, longest: float) -> Rings:
    """The rings with their long edges divided, so that they can bend in another CRS."""
    steps = rings.xy[following(rings.starts)] - rings.xy
    pieces = np.ceil(np.hypot(*steps.T) / longest).clip(1, MAX_PIECES).astype(np.intp)
    vertex, piece = ranges(np.zeros_like(pieces), pieces)
    xy = rings.xy[vertex] + steps[vertex] * (piece / pieces[vertex])[:, None]
    return replace(rings, xy=xy, starts=np.append(0, np.cumsum(pieces))[rings.starts])
