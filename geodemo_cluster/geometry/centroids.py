"""One location for each shape: longitude and latitude, or plain x and y where there is no CRS."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..checks import Array, RowNamer, row_number
from ..errors import InputError
from .places import unit_vectors
from .wkb import HOLE, LINE, SHELL, Paths, Shape, map_paths

ToLonLat = Callable[[Array], Array]  # from (points, 2) in a CRS to degrees


def centroids(
    shapes: Sequence[Shape],
    to_lonlat: ToLonLat | None = None,
    in_degrees: bool = False,
    describe_row: RowNamer = row_number,
    crs_name: str = "",
) -> Array:
    """(shapes, 2), with NaN for a shape that is None or empty.

    A shape is WKB or an object with `.wkb`. Its parts are weighed by their area on the globe, or
    in the plane without `to_lonlat`. `in_degrees` says that the shapes' own coordinates are
    angles, so that a ring may jump at 180°. `describe_row` and `crs_name` are for messages.
    """
    found = map_paths(partial(_parts, in_degrees=in_degrees), shapes)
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
            east, north = (
                unit_vectors(on_globe(to_lonlat(xy[weighed] + step))) - points[weighed]
                for step in (1e-5 if in_degrees else 1.0) * np.eye(2)
            )
            areas[weighed] *= np.nan_to_num(np.linalg.norm(np.cross(east, north), axis=1))
        x, y, z = _mean_by_row(rows, points, areas, len(shapes))[rows].T
        located[rows] = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).T
    return located


def on_globe(lonlat: Array) -> Array:
    """With NaN for the points that are not on it."""
    return np.where((np.abs(lonlat) <= (540, 90 + 1e-6)).all(axis=1)[:, None], lonlat, np.nan)


def _mean_by_row(rows: Array, points: Array, areas: Array, count: int) -> Array:
    """Weighted by area, or plain where a shape has none."""
    shares = np.where(np.bincount(rows, areas, count)[rows] > 0, areas, 1)
    totals = np.bincount(rows, shares, count)
    means = np.column_stack(
        [np.bincount(rows, axis * shares / totals[rows], count) for axis in points.T]
    )
    return np.where(totals[:, None] > 0, means, np.nan)


def _finite(paths: Paths) -> Paths:
    if np.isfinite(paths.xy).all():
        return paths
    finite = np.isfinite(paths.xy).all(axis=1)
    counts = np.add.reduceat(finite.astype(int), np.cumsum(paths.counts) - paths.counts)
    kept = counts > 0
    return Paths(paths.xy[finite], counts[kept], paths.rows[kept], paths.kinds[kept])


@np.errstate(all="ignore")
def _parts(paths: Paths, in_degrees: bool) -> tuple[Array, Array, Array]:
    """The row, centroid and area of each point, line and polygon."""
    paths = _finite(paths)
    if not len(paths.rows):
        return paths.rows, paths.xy, np.empty(0)
    firsts = np.cumsum(paths.counts) - paths.counts
    lasts = firsts + paths.counts - 1
    leads = np.flatnonzero((paths.kinds != HOLE) | (np.diff(paths.rows, prepend=-1) > 0))
    starts, sizes = firsts[leads], np.add.reduceat(paths.counts, leads)

    def following(values: Array) -> Array:
        after = np.roll(values, -1, axis=-1)
        after[..., lasts] = values[..., np.where(paths.kinds == LINE, lasts, firsts)]
        return after

    xy = paths.xy.T.copy()
    if in_degrees and np.ptp(xy[0]) > 270:
        jumps = np.abs(following(xy[0]) - xy[0])  # a polar cap's edge runs the whole way round
        crosses = np.logical_or.reduceat((jumps > 270) & (jumps < 359.999), starts)
        xy[0, np.repeat(crosses, sizes) & (xy[0] < 0)] += 360
    origins = xy[:, starts]
    xy -= np.repeat(origins, sizes, axis=1)
    after = following(xy)
    cross, sums = xy[0] * after[1] - xy[1] * after[0], xy + after
    turns = np.add.reduceat(cross, firsts)
    signs = np.sign(turns) * ((paths.kinds == SHELL) * 1.0 - (paths.kinds == HOLE))
    areas = np.add.reduceat(signs * turns, leads) / 2
    moments = signs * np.add.reduceat(sums * cross, firsts, axis=1)
    centres = np.add.reduceat(moments, leads, axis=1) / (6 * areas)
    if not areas.all():
        lengths = np.hypot(*(after - xy))
        along = np.add.reduceat(sums * lengths, starts, axis=1) / np.add.reduceat(lengths, starts)
        centres = np.where(areas == 0, along / 2, centres)
    # Rings that cross can all but cancel their area, and points have no length.
    low, high = np.minimum.reduceat(xy, starts, axis=1), np.maximum.reduceat(xy, starts, axis=1)
    inside = ((low <= centres) & (centres <= high)).all(axis=0)
    centres = np.where(inside, centres, (low + high) / 2)
    return paths.rows[leads], (origins + centres).T, np.abs(areas)
