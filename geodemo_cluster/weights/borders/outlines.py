"""Rings made ready for geometry: how wide they are, which way they turn and what they cover."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.threads import blocks
from ..matrices import entries
from .rings import Rings
from .surfaces import Plane

LEAST_WIDTH = 1 / 400  # of the perimeter; the two halves of a bow-tie cancel each other's area
RINGS_PER_BLOCK = 4096


def ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Every number from each start up to its stop, after the index of its range."""
    counts = stops - starts
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (stops - np.cumsum(counts))[which]


def incidence(rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
    """A sparse table that is True at the given places."""
    return entries(np.ones(len(rows), dtype=bool), rows, columns, shape)


@dataclass(frozen=True)
class Outlines:
    surface: Plane
    n_areas: int
    # For each vertex:
    points: Array
    following: Array
    ring: Array
    # For each ring:
    starts: Array  # and the end of the last
    area: Array
    is_hole: Array
    width: Array  # 4 x area / perimeter: the side of a square, the diameter of a circle
    turn: Array  # 1 where the area lies to the left, -1 to the right

    @classmethod
    def from_rings(cls, rings: Rings, surface: Plane) -> "Outlines":
        """Vertices that are not finite are left out, and so are rings with no others."""
        points = np.ascontiguousarray(rings.xy, dtype=float).view(complex).ravel()
        finite = np.isfinite(points)
        counts = np.diff(np.append(0, np.cumsum(finite))[rings.starts])
        kept = counts > 0
        points = surface.tidy(points[finite])
        starts = np.append(0, np.cumsum(counts[kept]))
        ring = np.repeat(np.arange(kept.sum()), counts[kept])
        following = np.arange(1, len(points) + 1)
        following[starts[1:] - 1] = starts[:-1]
        progress.report()

        step = surface.step(points, points[following])
        step = surface.measured(step, points + step / 2)
        rise = points.imag - points.imag[starts[:-1]][ring]
        height = surface.measured(1j * rise, points).imag + step.imag / 2
        signed_area = -np.bincount(ring, height * step.real)
        perimeter = np.bincount(ring, np.abs(step))
        width = 4 * np.abs(signed_area) / np.where(perimeter > 0, perimeter, 1)
        is_hole = rings.is_hole[kept]
        return cls(
            surface,
            rings.n_areas,
            points,
            following,
            ring,
            starts,
            rings.area_of_ring[kept],
            is_hole,
            np.maximum(width, LEAST_WIDTH * perimeter),
            np.where((signed_area < 0) == is_hole, 1, -1),
        )

    def covering(self, points: Array, exempt_area: Array, areas: Array) -> Any:
        """Which of `areas` cover each point, as points by areas. A point skips its exempt area."""
        tree = self.surface.tree(points)
        progress.report()
        rings = np.flatnonzero(np.isin(self.area, areas))
        found = [np.empty((2, 0), dtype=np.int64)]
        for block in blocks(len(rings), RINGS_PER_BLOCK):
            progress.report()
            point, ring = self._in_boxes(points, tree, rings[block])
            foreign = self.area[ring] != exempt_area[point]
            point, ring = point[foreign], ring[foreign]
            found.append(np.array([point, ring])[:, self._encloses(ring, points[point])])
        point, ring = np.hstack(found)
        progress.report()
        depth = np.where(self.is_hole[ring], -1, 1)
        shape = len(points), self.n_areas
        return entries(depth, point, self.area[ring], shape) > 0

    def _in_boxes(self, points: Array, tree: Any, rings: Array) -> tuple[Array, Array]:
        """Pairs of a point and a ring whose bounding box holds it."""
        which, vertex = ranges(self.starts[rings], self.starts[rings + 1])
        origin = self.points[self.starts[rings]]
        offsets = self.surface.step(origin[which], self.points[vertex]).view(float).reshape(-1, 2)
        firsts = np.searchsorted(which, np.arange(len(rings)))
        low, high = np.minimum.reduceat(offsets, firsts), np.maximum.reduceat(offsets, firsts)
        centre, half = origin + ((low + high) / 2).view(complex).ravel(), (high - low) / 2
        hits = tree.query_ball_point(
            self.surface.search_coordinates(centre), half.max(axis=1), p=np.inf, return_sorted=False
        )
        box = np.repeat(np.arange(len(rings)), [len(hit) for hit in hits])
        point = np.fromiter(chain.from_iterable(hits), np.int64, len(box))
        away = self.surface.step(centre[box], points[point])
        inside = (np.abs(away.real) <= half[box, 0]) & (np.abs(away.imag) <= half[box, 1])
        return point[inside], rings[box[inside]]

    def _encloses(self, ring: Array, points: Array) -> Array:
        """Whether a ray going north from each point crosses its ring an odd number of times."""
        points = self.surface.tidy(points)
        keys = ring + 1j * points.real  # complex numbers sort by ring, then by x
        order = np.argsort(keys)
        keys = keys[order]
        rings = np.unique(ring)
        _, vertex = ranges(self.starts[rings], self.starts[rings + 1])
        start, end = self.points[vertex], self.points[self.following[vertex]]
        step = self.surface.step(start, end)
        west, east = np.minimum(start.real, end.real), np.maximum(start.real, end.real)
        low, high = (np.searchsorted(keys, self.ring[vertex] + 1j * x) for x in (west, east))
        # An edge over the 180° meridian spans the longitudes outside west..east.
        wraps = np.flatnonzero(east - west > 2 * np.abs(step.real))
        first, last = (
            np.searchsorted(ring[order], self.ring[vertex[wraps]], side)
            for side in ("left", "right")
        )
        lows, highs = np.append(low, high[wraps]), np.append(high, last)
        lows[wraps], highs[wraps] = first, low[wraps]
        which, query = ranges(lows, highs)
        edge, query = np.append(np.arange(len(vertex)), wraps)[which], order[query]
        away = self.surface.step(start[edge], points[query])
        is_below = (away * step[edge].conj()).imag * step.real[edge] < 0
        return np.bincount(query[is_below], minlength=len(points)) % 2 == 1
