"""The work that the hierarchical product hands to a back end: sums between cells of points."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from ..checks import Array

CELL = 32  # points in a cell, be they places or interpolation nodes
# Cells lie in a square of this side, so that d^-4 stays within float32 for every distance.
EXTENT = 1e7
SAME_POINT = 1e-17  # squared distances below this are a point paired with itself


@dataclass(frozen=True)
class CellPairs:
    """Which cells act on which, through 1 / distance^decay.

    Cell t feels the cells `sources[starts[t]:starts[t + 1]]`.
    """

    # (cells, 4, CELL): x, y, and what rounding took from each. Subtracting both parts keeps
    # close points apart in float32.
    points: Array
    starts: Array
    sources: Array
    decay: float
    # Rough sums serve every step of the loop. Others may be used only once.
    is_rough: bool = False


def split_points(points: Array, dtype: type) -> Array:
    """Split float64 coordinates (cells, 2, CELL) into the two parts of `CellPairs.points`."""
    points = np.ascontiguousarray(points)
    rounded: Array = points.astype(dtype)
    return np.concatenate([rounded, (points - rounded).astype(dtype)], axis=1)


def kernel_blocks(
    targets: Array, sources: Array, decay: float, dtype: DTypeLike, rough: bool = False
) -> Array:
    """The blocks (batch, s, t) of 1 / distance^decay between sources and targets.

    The points are float64, shaped (2, batch, t) and (2, batch, s).

    Squared distances are one matrix product, |s|² - 2 s·t + |t|², which takes a third of the time
    of subtracting. The few that are too small for its precision are subtracted after all.
    """
    # Each squared distance is then right to 1e-3 or 1e-6, and most of them far better.
    kind, too_small = (dtype, 1e-3) if rough else (float, 1e-9)
    left, right = (_with_squares(each, targets[..., :1], kind) for each in (sources, targets))
    threshold = too_small * right[2].max(axis=1)[:, None, None] + 2 * SAME_POINT
    right = np.stack([-2 * right[0], -2 * right[1], right[3], right[2]], axis=1)
    squared = (left.transpose(1, 2, 0) @ right).astype(dtype, copy=False)
    close, flat = np.flatnonzero(squared < threshold.astype(dtype)), squared.reshape(-1)
    source, width = close // targets.shape[2], targets.shape[2]
    target = source // sources.shape[2] * width + close % width
    x, y = sources.reshape(2, -1).take(source, 1) - targets.reshape(2, -1).take(target, 1)
    exact = x * x + y * y
    is_same = exact < SAME_POINT
    flat[close] = exact + is_same
    inverse_power(flat, decay)[close[is_same]] = 0
    return squared


def _with_squares(points: Array, origins: Array, dtype: DTypeLike) -> Array:
    """The points as x, y, x² + y² and 1, measured from the origins."""
    lifted = np.empty_like(points, dtype, "C", shape=(4, *points.shape[1:]))
    np.subtract(points, origins, out=lifted[:2])
    np.multiply(lifted[:2], lifted[:2], out=lifted[2:])
    lifted[2] += lifted[3]
    lifted[3] = 1
    return lifted


def inverse_power(squared: Array, decay: float) -> Array:
    """Turn squared distances into 1 / distance^decay, in place."""
    if decay == 3:
        squared *= np.sqrt(squared)
        return np.divide(1, squared, out=squared)
    return np.power(squared, -decay / 2, out=squared)


def by_tile(values: Array, count: int) -> Array:
    """View (k, ...) as (count, k, tile)."""
    return values.reshape(len(values), count, -1).transpose(1, 0, 2)
