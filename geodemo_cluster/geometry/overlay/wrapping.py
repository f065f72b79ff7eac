"""Polygons on a map whose x repeats with each turn round the world, as longitude does."""

from dataclasses import replace

import numpy as np

from ...checks import Array
from ..borders.rings import Rings
from .boxes import meet
from .polygons import Polygons, following

# Shares of the world's width.
SHORT_EDGE = 10.001 / 360
WIDE_POLYGON = 1 / 8
MARGIN = 1 / 360


def unwrapped(rings: Rings, period: float) -> tuple[Rings, Array]:
    """Join up the rings that cross the edge of the world. Also returns the shapes that have one.

    An edge from 170° to -170° may run either way round. It runs as it is drawn, unless its ring
    crosses and comes back, and both the crossings and the ring's mean edge are then short.
    """
    if not (len(rings.xy) and period and np.ptp(rings.xy[:, 0]) > period / 2):
        return rings, np.empty(0, np.intp)
    starts, counts = rings.starts[:-1], np.diff(rings.starts)
    east, north = (rings.xy[following(rings)] - rings.xy).T / period
    jumps = np.round(east)
    gaps = abs(east - jumps)
    widest_gaps = np.maximum.reduceat(gaps * abs(jumps), starts)
    crosses = (
        (np.add.reduceat(jumps, starts) == 0)
        & (widest_gaps > 3e-6)  # an edge from -180° to 180° runs the whole way round
        & (widest_gaps <= SHORT_EDGE)
        & (np.add.reduceat(np.hypot(gaps, north), starts) <= SHORT_EDGE * counts)
    )
    jumps *= crosses.repeat(counts)
    x = rings.xy[:, 0] - period * (np.cumsum(jumps) - jumps)
    # Each hole goes to the side of the world where its outline now lies.
    outlines = np.flatnonzero(~rings.is_hole)[np.cumsum(~rings.is_hole) - 1]
    middles = (np.minimum.reduceat(x, starts) + np.maximum.reduceat(x, starts)) / 2
    turns = np.round((middles[outlines] - middles) / period) * crosses[outlines]
    xy = np.column_stack([x + period * turns.repeat(counts), rings.xy[:, 1]])
    return replace(rings, xy=xy), rings.area_of_ring[crosses]


def are_wide(polygons: Polygons, period: float) -> Array:
    """Whether each polygon may reach parts of the world that a local CRS cannot map."""
    return polygons.boxes[:, 2] - polygons.boxes[:, 0] > WIDE_POLYGON * period


def window_round(xy: Array, period: float) -> Array | None:
    """A box with room to spare round some points, or None if they span over half the world."""
    xy = xy[np.isfinite(xy).all(axis=1)]
    if not len(xy):
        return None
    x = np.sort(xy[:, 0] % period)
    gaps = np.diff(x, prepend=x[-1] - period)
    west, width = x[gaps.argmax()], period - gaps.max()
    if width > period / 2:
        return None
    low, high = np.array([[west, xy[:, 1].min()], [west + width, xy[:, 1].max()]])
    margin = MARGIN * period + (high - low).max() / 10
    return np.append(low - margin, high + margin)


def cropped(polygons: Polygons, window: Array, period: float) -> Rings:
    """Cut the wide polygons down to a window, at each turn of the world. Others stay whole."""
    wide = are_wide(polygons, period)
    parts = [polygons.rings_of(~wide)]
    for turn in (-2 * period, -period, 0, period):
        box = window + np.array([turn, 0, turn, 0])
        part = polygons.rings_of(wide & meet(polygons.boxes, box[None]))
        for side, bound in enumerate(box):
            part = _cut(part, side % 2, bound, np.maximum if side < 2 else np.minimum)
        parts.append(part)
    return Rings(
        np.vstack([part.xy for part in parts]),
        np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
        np.concatenate([part.area_of_ring for part in parts]),
        np.concatenate([part.is_hole for part in parts]),
        polygons.rings.n_areas,
    )


def _cut(rings: Rings, axis: int, bound: float, limit: np.ufunc) -> Rings:
    """Add a vertex where an edge passes a line, and press all that lies beyond onto the line."""
    here, after = rings.xy, rings.xy[following(rings)]
    passes = (here[:, axis] < bound) != (after[:, axis] < bound)
    steps = (after - here)[passes]
    added = here[passes] + steps * ((bound - here[passes, axis]) / steps[:, axis])[:, None]
    xy = np.insert(here, np.flatnonzero(passes) + 1, added, axis=0)
    xy[:, axis] = limit(xy[:, axis], bound)
    return replace(rings, xy=xy, starts=np.append(0, np.cumsum(1 + passes))[rings.starts])
