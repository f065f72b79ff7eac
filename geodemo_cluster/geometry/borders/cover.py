"""Which areas cover a point."""

from itertools import chain

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import KDTree, Sparse, sparse_from_entries
from .outlines import Outlines, ranges
from .surfaces import FlatSurface

VERTICES_PER_BLOCK = 2**18


class Cover:
    """The rings of some areas with their bounding boxes, to be asked about compact blocks."""

    def __init__(self, outlines: Outlines, areas: Array) -> None:
        self._outlines = outlines
        self._rings = np.flatnonzero(np.isin(outlines.area, areas))
        boxes = []
        for block in self._blocks(self._rings):
            rings = self._rings[block]
            which, vertex = ranges(outlines.starts[rings], outlines.starts[rings + 1])
            boxes.append(_boxes(outlines.points[vertex], which, outlines.surface))
        self._centre, self._half = map(np.concatenate, zip(*boxes, strict=True))

    def of(self, points: Array, exempt_area: Array) -> Sparse:
        """Points by areas. A point skips its exempt area."""
        outlines, found = self._outlines, [np.empty((2, 0), dtype=np.int64)]
        tree, near = outlines.surface.tree(points), self._boxes_near(points)
        for block in self._blocks(self._rings[near]):
            progress.report()
            point, ring = self._in_boxes(points, tree, near[block])
            foreign = outlines.area[ring] != exempt_area[point]
            point, ring = point[foreign], ring[foreign]
            found.append(np.array([point, ring])[:, self._encloses(ring, points[point])])
        point, ring = np.hstack(found)
        depth = np.where(outlines.is_hole[ring], -1, 1)
        return (
            sparse_from_entries(depth, point, outlines.area[ring], (len(points), outlines.n_areas))
            > 0
        )

    def _blocks(self, rings: Array) -> list[Array]:
        """Positions in `rings`, in runs of about equally many vertices."""
        sizes = self._outlines.starts[rings + 1] - self._outlines.starts[rings]
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // VERTICES_PER_BLOCK)) + 1
        return np.split(np.arange(len(rings)), cuts) if len(rings) else []

    def _boxes_near(self, points: Array) -> Array:
        if not len(points):
            return np.empty(0, dtype=np.int64)
        surface = self._outlines.surface
        centre, half = _boxes(points, np.zeros(len(points), dtype=np.int64), surface)
        reach = 1.001 * (self._half + half)  # with room for rounding
        return np.flatnonzero(_within(surface.step(centre, self._centre), reach))

    def _in_boxes(self, points: Array, tree: KDTree, boxes: Array) -> tuple[Array, Array]:
        """Pairs of a point and a ring whose bounding box holds it."""
        surface, centre, half = self._outlines.surface, self._centre[boxes], self._half[boxes]
        hits = tree.query_ball_point(
            surface.search_coordinates(centre), half.max(axis=1), p=np.inf, return_sorted=False
        )
        box = np.repeat(np.arange(len(boxes)), [len(hit) for hit in hits])
        point = np.fromiter(chain.from_iterable(hits), np.int64, len(box))
        inside = _within(surface.step(centre[box], points[point]), half[box])
        return point[inside], self._rings[boxes[box[inside]]]

    def _encloses(self, ring: Array, points: Array) -> Array:
        """Whether a ray going north from each point crosses its ring an odd number of times."""
        outlines = self._outlines
        points = outlines.surface.tidy(points)
        keys = ring + 1j * points.real  # complex numbers sort by ring, then by x
        order = np.argsort(keys)
        keys = keys[order]
        rings = np.unique(ring)
        _, vertex = ranges(outlines.starts[rings], outlines.starts[rings + 1])
        start, end = outlines.points[vertex], outlines.points[outlines.following[vertex]]
        step = outlines.surface.step(start, end)
        west, east = np.minimum(start.real, end.real), np.maximum(start.real, end.real)
        low, high = (np.searchsorted(keys, outlines.ring[vertex] + 1j * x) for x in (west, east))
        # An edge over the 180° meridian spans the longitudes outside west..east.
        wraps = np.flatnonzero(east - west > 2 * np.abs(step.real))
        first, last = (
            np.searchsorted(ring[order], outlines.ring[vertex[wraps]], side)
            for side in ("left", "right")
        )
        lows, highs = np.append(low, high[wraps]), np.append(high, last)
        lows[wraps], highs[wraps] = first, low[wraps]
        which, query = ranges(lows, highs)
        edge, query = np.append(np.arange(len(vertex)), wraps)[which], order[query]
        away = outlines.surface.step(start[edge], points[query])
        is_below = (away * step[edge].conj()).imag * step.real[edge] < 0
        return np.bincount(query[is_below], minlength=len(points)) % 2 == 1


def _boxes(points: Array, group: Array, surface: FlatSurface) -> tuple[Array, Array]:
    """The centre and the half sides of the box around each group. `group` counts up from 0."""
    firsts = np.searchsorted(group, np.arange(group[-1] + 1))
    origin = points[firsts]
    offsets = surface.step(origin[group], points).view(float).reshape(-1, 2)
    low, high = np.minimum.reduceat(offsets, firsts), np.maximum.reduceat(offsets, firsts)
    return origin + ((low + high) / 2).view(complex).ravel(), (high - low) / 2


def _within(steps: Array, half: Array) -> Array:
    return (np.abs(steps.real) <= half[:, 0]) & (np.abs(steps.imag) <= half[:, 1])
