"""Cutting very wide polygons down to the part of the world that a local CRS can map."""

from dataclasses import replace

import numpy as np

from ...checks import Array
from ..boxes import meet
from ..polygons import Polygons
from ..rings import Rings, following

# Shares of the world's width.
WIDE_POLYGON = 1 / 8
MARGIN = 1 / 360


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
            part = _clip(part, side % 2, bound, np.maximum if side < 2 else np.minimum)
        parts.append(part)
    return Rings(
        np.vstack([part.xy for part in parts]),
        np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
        np.concatenate([part.area_of_ring for part in parts]),
        np.concatenate([part.is_hole for part in parts]),
        polygons.rings.n_areas,
    )


def _clip(rings: Rings, axis: int, bound: float, limit: np.ufunc) -> Rings:
    """Add a vertex where an edge passes a line, and press all that lies beyond onto the line."""
    here, after = rings.xy, rings.xy[following(rings.starts)]
    passes = (here[:, axis] < bound) != (after[:, axis] < bound)
    steps = (after - here)[passes]
    added = here[passes] + steps * ((bound - here[passes, axis]) / steps[:, axis])[:, None]
    xy = np.insert(here, np.flatnonzero(passes) + 1, added, axis=0)
    xy[:, axis] = limit(xy[:, axis], bound)
    return replace(rings, xy=xy, starts=np.append(0, np.cumsum(1 + passes))[rings.starts])
