"""The work that the hierarchical product hands to a back end: sums between cells of points."""

from dataclasses import dataclass

import numpy as np

from ..checks import Array

CELL = 32  # points in a cell, be they places or interpolation nodes
# Cells lie in a square of this side, so that d^-4 stays within float32 for every distance.
EXTENT = 1e7
SAME_POINT = 1e-17  # squared distances below this are a point paired with itself


@dataclass(frozen=True)
class CellPairs:
    """Cell t feels the cells `sources[starts[t]:starts[t + 1]]` through 1 / distance^decay."""

    # (cells, 4, CELL): x, y, and what rounding took from each. Subtracting both parts keeps
    # close points apart in float32.
    points: Array
    starts: Array
    sources: Array
    decay: float
    # Rough sums serve the loop, and their blocks are stored rounded. Others may be used only once.
    is_rough: bool = False


def split_points(points: Array, dtype: type) -> Array:
    """`CellPairs.points` from float64 coordinates shaped (cells, 2, CELL)."""
    points = np.ascontiguousarray(points)
    rounded: Array = points.astype(dtype)
    return np.concatenate([rounded, (points - rounded).astype(dtype)], axis=1)


def kernel_blocks(targets: Array, sources: Array, decay: float, rough: bool = False) -> Array:
    """1 / distance^decay as (batch, s, t), from points shaped (batch, 4, t) and (batch, 4, s).

    Squared distances are one matrix product, |s|² - 2 s·t + |t|², which takes a third of the time
    of subtracting. The few that are too small for its precision are subtracted after all.
    """
    # Each squared distance is then right to 1e-3 or 1e-6, and most of them far better.
    kind, too_small = (targets.dtype, 1e-3) if rough else (np.dtype(float), 1e-9)
    origin = targets[:, :, :1].astype(kind)
    t, s = ((shifted := cell - origin)[:, :2] + shifted[:, 2:] for cell in (targets, sources))
    t_squares, s_squares = (v[:, :1] ** 2 + v[:, 1:] ** 2 for v in (t, s))
    left = np.concatenate([s, s_squares, np.full_like(s_squares, 1)], axis=1)
    right = np.concatenate([-2 * t, np.full_like(t_squares, 1), t_squares], axis=1)
    squared = (left.transpose(0, 2, 1) @ right).astype(targets.dtype, copy=False)
    least = too_small * t_squares.max(axis=2, keepdims=True) + 2 * SAME_POINT
    close, flat = np.flatnonzero(squared < least.astype(squared.dtype)), squared.reshape(-1)
    source, target = close // t.shape[2], close % t.shape[2]
    batch = source // s.shape[2]
    apart = sources[batch, :, source % s.shape[2]] - targets[batch, :, target].astype(float)
    exact = (apart[:, 0] + apart[:, 2]) ** 2 + (apart[:, 1] + apart[:, 3]) ** 2
    flat[close] = np.where(exact < SAME_POINT, 1, exact)
    inverse_power(flat, decay)[close[exact < SAME_POINT]] = 0
    return squared


def inverse_power(squared: Array, decay: float) -> Array:
    """1 / distance^decay from squared distances, which it overwrites."""
    if decay == 3:
        squared *= np.sqrt(squared)
        return np.divide(1, squared, out=squared)
    return np.power(squared, -decay / 2, out=squared)


def by_tile(values: Array, count: int) -> Array:
    """View (k, ...) as (count, k, tile)."""
    return values.reshape(len(values), count, -1).transpose(1, 0, 2)
