"""How much of a catchment lies over areas whose people are known."""

import struct
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..compute.libraries import Sparse, spatial
from ..geometry.geoseries import GeoShapes
from ..geometry.overlay.plane import Plane
from ..geometry.overlay.shares import overlap_shares


def covered_shares(
    plane: Plane, zones: GeoShapes, shares: Sparse, sizes: Array, is_known: Array
) -> Array:
    """Measure the share of each zone's ground that has known people, from `overlap_shares`.

    Points have no ground. There it is the share within their convex hull, times the share of the
    zone's points that are known. A zone with no shape has 0.
    """
    polygons = plane.polygons(zones, np.arange(len(zones.shapes)), repair=True)
    pieces = polygons.sizes * np.nan_to_num(plane.scales(polygons.centres))
    ground = np.bincount(polygons.owners, pieces, len(zones.shapes))
    ground = np.where(ground > 0, ground, np.inf)
    if sizes.any():
        return (shares.T @ (sizes * is_known) / ground).clip(0, 1)
    points, known = (shares.T @ marks for marks in (np.ones(len(sizes)), 1.0 * is_known))
    known = np.where(points > 0, known / np.where(points > 0, points, 1), 1)
    if (hull := _convex_hull(plane)) is None:
        return known * (points > 0)
    inside, size = overlap_shares(hull, np.zeros(1, int), zones)
    return known * (inside.T @ size / ground).clip(0, 1)


def _convex_hull(plane: Plane) -> Plane | None:
    """Make a layer of one polygon round a layer's points, unless they lie on a line."""
    xy = plane.points(plane.shapes)[1]
    if len(xy) < 3 or np.linalg.matrix_rank(xy - xy[0]) < 2:
        return None
    # Each point stands for some ground round it, so the hull grows by half a usual gap.
    distinct = np.unique(xy, axis=0)
    gaps = spatial.KDTree(distinct).query(distinct[:: len(distinct) // 1000 + 1], k=[2])[0]
    square = np.median(gaps) / 2 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    corners = (xy[spatial.ConvexHull(xy, qhull_options="QJ").vertices, None] + square).reshape(
        -1, 2
    )
    ring = corners[spatial.ConvexHull(corners).vertices]
    header = struct.pack("<BIII", 1, 3, 1, len(ring) + 1)
    polygon = header + np.vstack([ring, ring[:1]]).astype("<f8").tobytes()
    return Plane(replace(plane.shapes, shapes=[polygon], ids=[0]), plane.engine)
