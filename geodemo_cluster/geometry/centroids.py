"""One location for each shape: longitude and latitude, or plain x and y where there is no CRS."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..checks import Array, RowNamer, row_number
from ..errors import InputError
from .globe import ToLonLat, area_scales, lonlat_of, on_globe, unit_vectors
from .meridian import unwrapped
from .rings import Rings, following, ring_moments
from .wkb import HOLE, LINE, SHELL, Paths, Shape, map_paths


def centroids(
    shapes: Sequence[Shape],
    to_lonlat: ToLonLat | None = None,
    in_degrees: bool = False,
    describe_row: RowNamer = row_number,
    crs_name: str = "",
) -> Array:
    """The centroids of shapes as (shapes, 2), with NaN for a shape that is None or empty.

    A shape is WKB or an object with `.wkb`. Its parts are weighed by their area on the globe, or
    in the plane without `to_lonlat`. `in_degrees` says that the shapes' own coordinates are
    angles, so that a ring may jump at 180°. `describe_row` and `crs_name` are for messages.
    """
    found = map_paths(partial(_part_centroids, in_degrees=in_degrees), shapes)
    rows, xy, areas = map(np.concatenate, zip(*found, strict=True))
    if to_lonlat is None:
        return _mean_by_row(rows, xy, areas, len(shapes))
    lonlat = on_globe(to_lonlat(xy))
    if (lost := np.flatnonzero(np.isnan(lonlat[:, 0]))).size:
        x, y = xy[lost[0]]
        raise InputError(
            f"The geometry of {describe_row(rows[lost[0]])} lies at {x:g}, {y:g}, which is not on "
            f"the globe in the layer's CRS{crs_name and f' ({crs_name})'}. "
            "Assign the layer its true CRS."
        )
    located, several = np.full((len(shapes), 2), np.nan), np.bincount(rows)[rows] > 1
    located[rows] = lonlat
    # Only several parts, or a point past the globe's edges, need the way round by the sphere.
    if (others := several | (np.abs(lonlat) > (180, 90)).any(axis=1)).any():
        rows, xy, areas = rows[others], xy[others], areas[others]
        points = unit_vectors(lonlat[others])
        if (weighed := several[others] & (areas > 0)).any():
            # An area on the globe is the layer's own, times the local scale of its CRS.
            scales = area_scales(to_lonlat, xy[weighed], 1e-5 if in_degrees else 1.0)
            areas[weighed] *= np.nan_to_num(scales)
        located[rows] = lonlat_of(_mean_by_row(rows, points, areas, len(shapes))[rows])
    return located


def _mean_by_row(rows: Array, points: Array, areas: Array, count: int) -> Array:
    """The mean of each shape's points, weighted by area, or plain where a shape has none."""
    shares = np.where(np.bincount(rows, areas, count)[rows] > 0, areas, 1)
    totals = np.bincount(rows, shares, count)
    means = np.column_stack(
        [np.bincount(rows, axis * shares / totals[rows], count) for axis in points.T]
    )
    return np.where(totals[:, None] > 0, means, np.nan)


def _finite_paths(paths: Paths) -> Paths:
    """The paths without their vertices that are not finite."""
    if np.isfinite(paths.xy).all():
        return paths
    finite = np.isfinite(paths.xy).all(axis=1)
    counts = np.add.reduceat(finite.astype(int), np.cumsum(paths.counts) - paths.counts)
    kept = counts > 0
    return Paths(paths.xy[finite], counts[kept], paths.rows[kept], paths.kinds[kept])


@np.errstate(all="ignore")
def _part_centroids(paths: Paths, in_degrees: bool) -> tuple[Array, Array, Array]:
    """The row, centroid and area of each point, line and polygon."""
    paths = _finite_paths(paths)
    if not len(paths.rows):
        return paths.rows, paths.xy, np.empty(0)
    bounds, is_line = np.append(0, np.cumsum(paths.counts)), paths.kinds == LINE
    is_hole = (paths.kinds == HOLE) & (np.diff(paths.rows, prepend=-1) == 0)
    leads = np.flatnonzero(~is_hole)
    starts, sizes = bounds[leads], np.add.reduceat(paths.counts, leads)
    rings = Rings(paths.xy, bounds, paths.rows, is_hole, paths.rows[-1] + 1)

    xy = unwrapped(rings, 360 * in_degrees, is_line)[0].xy.T.copy()
    origins = xy[:, starts]
    xy -= np.repeat(origins, sizes, axis=1)
    after = xy.take(following(bounds, is_line), axis=1)
    ring_areas, moments = ring_moments(xy, after, bounds[:-1])
    signs = np.sign(ring_areas) * ((paths.kinds == SHELL) * 1.0 - (paths.kinds == HOLE))
    areas = np.add.reduceat(signs * ring_areas, leads)
    centres = np.add.reduceat(signs * moments, leads, axis=1) / areas
    if not areas.all():
        lengths, sums = np.hypot(*(after - xy)), xy + after
        along = np.add.reduceat(sums * lengths, starts, axis=1) / np.add.reduceat(lengths, starts)
        centres = np.where(areas == 0, along / 2, centres)
    # Rings that cross can all but cancel their area, and points have no length.
    low, high = np.minimum.reduceat(xy, starts, axis=1), np.maximum.reduceat(xy, starts, axis=1)
    inside = ((low <= centres) & (centres <= high)).all(axis=0)
    centres = np.where(inside, centres, (low + high) / 2)
    return paths.rows[leads], (origins + centres).T, np.abs(areas)
