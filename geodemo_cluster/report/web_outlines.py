"""The areas' outlines for the web map, as whole numbers on a grid in Web Mercator."""

from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..geometry.geoseries import GeoShapes
from ..geometry.globe import ToLonLat, on_globe
from ..geometry.meridian import unwrapped
from ..geometry.rings import Rings, following
from ..geometry.simplify import ring_areas, simplified
from ..geometry.wkb import HOLE, SHELL, Paths, map_paths

MAX_VERTICES = 4_000_000  # which take about 15 MB of the page
MAX_LATITUDE = 85.0511  # where Web Mercator ends
CELLS_ACROSS_AN_AREA = 256  # a small one
MIN_CELLS, POINT_CELLS, MAX_CELLS = 2**14, 2**20, 2**28  # across the whole layer
MIN_EXTENT = 2**-16  # of the world's width, or 600 m at the equator
PLANE_EXTENT = 2**-8  # of the world's width, for a layer that is not on the globe
MIN_OCEAN = 30  # degrees of longitude with no area, at which the world may be cut
FEW_PEOPLE = 0.02  # the share on each side that the first view need not show
NEAR = 0.08  # of the first view's width


@dataclass(frozen=True)
class WebOutlines:
    """Rings in the order of their areas. A point is a ring of one vertex.

    The world runs from 0 to 1, east and south. Holes run the other way round from outlines.
    """

    rings: Rings  # in cells from the origin
    origin: Array
    cell: float
    is_on_globe: bool

    @classmethod
    def from_shapes(
        cls, shapes: GeoShapes, area_of_row: Array, to_wgs84: ToLonLat | None
    ) -> "WebOutlines | None":
        """Take the rows whose area is not -1, or give None if none of them has a shape."""
        rings = simplified(_read(shapes, area_of_row), MAX_VERTICES)
        if not len(rings.xy):
            return None
        lonlat = _in_degrees(rings.xy, to_wgs84) if to_wgs84 else rings.xy * np.nan
        placed = np.isfinite(lonlat[:, 0] + lonlat[:, 1])
        if placed.any():
            rings = _in_mercator(_keeping(replace(rings, xy=lonlat), placed))
        else:
            scale = PLANE_EXTENT / (np.ptp(rings.xy, axis=0).max() or 1)
            rings = replace(rings, xy=0.5 + (rings.xy - rings.xy[0]) * (scale, -scale))
        areas, boxes = ring_areas(rings), _boxes(rings)
        origin = boxes[:2].min(axis=1)
        cell = _cell_size(rings, areas, (boxes[2:].max(axis=1) - origin).max())
        rings = _turned(rings, (areas < 0) != rings.is_hole)
        rings = replace(rings, xy=np.rint((rings.xy - origin) / cell).astype(np.int32))
        return cls(_without_repeats(rings), origin, cell, bool(placed.any()))

    def first_view(self, people: Array) -> list[float]:
        """Find the box of most `people`, who are given by area, and of all that adjoins it."""
        boxes, owners = _boxes(self.rings).astype(float), self.rings.area_of_ring
        sizes = (boxes[2] - boxes[0] + 1) * (boxes[3] - boxes[1] + 1)
        weights = sizes / np.bincount(owners, sizes)[owners]
        weights *= people[owners] if people[owners].any() else 1
        boxes[2:] *= -1  # so that each side lies farther out where its number is lower
        view = np.array([_quantile(side, weights, FEW_PEOPLE) for side in boxes])
        span = -(view[:2] + view[2:]).min()
        if span <= 0:
            view = boxes.min(axis=1)
        # A vast area in which nobody is counted, such as Antarctica, does not widen it.
        boxes, limit = boxes[:, (weights > 0) | (sizes < (span / 4) ** 2)], view - span
        for _ in range(round(1 / NEAR)):
            adjoins = (boxes[[2, 3, 0, 1]] + view[:, None] <= NEAR * span).all(axis=0)
            view = np.minimum(view, boxes[:, adjoins].min(axis=1, initial=np.inf)).clip(limit)
        return (view * (1, 1, -1, -1)).tolist()


def _read(shapes: GeoShapes, area_of_row: Array) -> Rings:
    """Read the areas' rings and points. A line stands at its middle vertex."""

    def of(paths: Paths) -> tuple[Array, ...]:
        owners, starts = area_of_row[paths.rows], np.append(0, np.cumsum(paths.counts))
        kept = ((owners >= 0) & (paths.kinds >= SHELL)).repeat(paths.counts)
        kept[(starts[:-1] + paths.counts // 2)[owners >= 0]] = True
        kept &= np.isfinite(paths.xy[:, 0] + paths.xy[:, 1])
        rings = _keeping(Rings(paths.xy, starts, owners, paths.kinds == HOLE, 0), kept)
        rings = _without_repeats(rings)
        return rings.xy, np.diff(rings.starts), rings.area_of_ring, rings.is_hole

    xy, counts, owners, is_hole = map(
        np.concatenate, zip(*map_paths(of, shapes.shapes), strict=True)
    )
    if (np.diff(owners) < 0).any():  # an area's parts lie in rows apart
        xy = xy[np.argsort(owners.repeat(counts), kind="stable")]
        order = np.argsort(owners, kind="stable")
        counts, owners, is_hole = counts[order], owners[order], is_hole[order]
    return Rings(xy, np.append(0, np.cumsum(counts)), owners, is_hole, area_of_row.max() + 1)


def _keeping(rings: Rings, kept: Array) -> Rings:
    """Keep the marked vertices, and the rings that still have one."""
    if kept.all():
        return rings
    starts = np.append(0, np.cumsum(kept))[rings.starts]
    stays = np.diff(starts) > 0
    return Rings(
        rings.xy.compress(kept, axis=0),
        starts[np.append(stays, True)],
        rings.area_of_ring[stays],
        rings.is_hole[stays],
        rings.n_areas,
    )


def _without_repeats(rings: Rings) -> Rings:
    """Drop each vertex that equals the next. A ring keeps at least one."""
    (x, y), after, firsts = rings.xy.T, following(rings.starts), rings.starts[:-1]
    kept = (x != x[after]) | (y != y[after])
    kept[firsts] |= ~np.logical_or.reduceat(kept, firsts)
    return _keeping(rings, kept)


def _in_degrees(xy: Array, to_wgs84: ToLonLat) -> Array:
    """Transform each vertex once, however many rings share it."""
    order = np.argsort(xy[:, 0] + np.pi * xy[:, 1])
    x, y = xy.take(order, axis=0).T
    is_new = np.append(True, (x[1:] != x[:-1]) | (y[1:] != y[:-1]))
    positions = np.empty(len(xy), np.intp)
    positions[order] = np.cumsum(is_new) - 1
    return on_globe(to_wgs84(xy.take(order[is_new], axis=0))).take(positions, axis=0)


def _in_mercator(rings: Rings) -> Rings:
    """Project degrees, and keep together the areas on the two sides of 180°."""
    rings, _ = unwrapped(rings, 360)
    (lon, lat), (west, _, east, _) = rings.xy.T, _boxes(rings)
    middles = (west + east) / 2
    settled = np.unique(np.floor(middles) % 360)
    oceans = np.diff(settled, append=settled[0] + 360)
    if oceans.max() > MIN_OCEAN:
        cut = settled[oceans.argmax()] + oceans.max() / 2
        moved = cut + (middles - cut) % 360
        turns = np.rint((moved - middles) / 360) - np.rint(np.median(moved) / 360)
        lon = lon + 360 * turns.repeat(np.diff(rings.starts))
    north = np.arctanh(np.sin(np.radians(lat.clip(-MAX_LATITUDE, MAX_LATITUDE))))
    return replace(rings, xy=np.column_stack([0.5 + lon / 360, 0.5 - north / (2 * np.pi)]))


def _boxes(rings: Rings) -> Array:
    """Find each ring's least x and y, and then its greatest, shaped (4, rings)."""
    ends = np.minimum, np.maximum
    return np.array([end.reduceat(axis, rings.starts[:-1]) for end in ends for axis in rings.xy.T])


def _cell_size(rings: Rings, areas: Array, extent: float) -> float:
    """Choose a grid on which small areas keep their shapes."""
    extent, sizes = max(extent, MIN_EXTENT), np.bincount(rings.area_of_ring, abs(areas))
    if not sizes.any():
        return extent / POINT_CELLS
    cell = np.sqrt(np.quantile(sizes[sizes > 0], 0.01)) / CELLS_ACROSS_AN_AREA
    return float(np.clip(cell, extent / MAX_CELLS, extent / MIN_CELLS))


def _turned(rings: Rings, is_reversed: Array) -> Rings:
    """Make the marked rings run the other way."""
    counts, order = np.diff(rings.starts), np.arange(len(rings.xy))
    mirrors = (rings.starts[:-1] + rings.starts[1:] - 1).repeat(counts)
    order = np.where(is_reversed.repeat(counts), mirrors - order, order)
    return replace(rings, xy=rings.xy.take(order, axis=0))


def _quantile(values: Array, weights: Array, share: float) -> float:
    order = np.argsort(values)
    return values[order[np.searchsorted(np.cumsum(weights[order]), share * weights.sum())]]
