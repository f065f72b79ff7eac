"""Which areas cover a point, for finding the borders of areas that overlap."""

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import Sparse, sparse_from_entries
from ...compute.sorting import ranges
from ..boxes import points_in_boxes
from ..meridian import equivalent_shifts, whole_turns, without_jumps
from ..polygons import Polygons
from ..rings import Rings, following
from .outlines import Outlines


class Cover:
    """The bounding boxes of some areas' rings. Edges are indexed only where a point needs them."""

    def __init__(self, outlines: Outlines, areas: Array) -> None:
        self._outlines = outlines
        self._rings = np.flatnonzero(np.isin(outlines.area, areas))
        self._boxes = _as_polygons(outlines, self._rings).boxes

    @progress.stage(0, 0)
    def areas_at(self, points: Array, exempt_area: Array) -> Sparse:
        """Points by areas: True where the area covers the point, and is not its exempt area."""
        outlines, found = self._outlines, [np.empty((2, 0), dtype=np.int64)]
        points = outlines.surface.normalised(points)
        for shift in equivalent_shifts(outlines.surface.period):
            xy = np.column_stack([points.real + shift, points.imag])
            for point, box in points_in_boxes(xy, self._boxes):
                is_foreign = outlines.area[self._rings[box]] != exempt_area[point]
                point, ring = point[is_foreign], self._rings[box[is_foreign]]
                if point.size:
                    distinct, polygon = np.unique(ring, return_inverse=True)
                    inside = _as_polygons(outlines, distinct).contain(polygon, xy[point])
                    found.append(np.array([point, ring])[:, inside])
        point, ring = np.hstack(found)
        depth, shape = np.where(outlines.is_hole[ring], -1, 1), (len(points), outlines.n_areas)
        return sparse_from_entries(depth, point, outlines.area[ring], shape) > 0


def _as_polygons(outlines: Outlines, rings: Array) -> Polygons:
    """Each of some rings as a plane polygon of its own, even if it is a hole."""
    first, stop = outlines.starts[rings], outlines.starts[rings + 1]
    xy = outlines.points[ranges(first, stop)[1]].view(float).reshape(-1, 2)
    starts, period = np.append(0, np.cumsum(stop - first)), outlines.surface.period
    if period and np.ptp(xy[:, 0]) > period / 2:
        xy, starts = _unrolled(xy, starts, period)
    return Polygons(Rings(xy, starts, rings, np.zeros(len(rings), bool), len(outlines.area)))


def _unrolled(xy: Array, starts: Array, period: float) -> tuple[Array, Array]:
    """The vertices and starts of rings whose every edge takes the short way round the world."""
    jumps = whole_turns(xy[following(starts), 0] - xy[:, 0], period)
    xy = np.column_stack([without_jumps(xy[:, 0], jumps, starts, period), xy[:, 1]])
    # A ring round a pole ends a turn away from its start. Close it along its southern limit.
    turns = np.add.reduceat(jumps, starts[:-1])
    polar = np.flatnonzero(turns)
    x, y = xy[starts[polar]].T
    end, south = x - period * turns[polar], np.minimum.reduceat(xy[:, 1], starts[:-1])[polar]
    corners = np.column_stack([end, y, end, south, x, south]).reshape(-1, 2)
    closed = np.insert(xy, starts[polar + 1].repeat(3), corners, axis=0)
    return closed, starts + 3 * np.append(0, np.cumsum(turns != 0))
