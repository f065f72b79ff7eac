"""Cutting areas into compact blocks, for holding out or resampling neighbours together."""

import numpy as np

from ..checks import Array


def compact_blocks(points: Array, count: int) -> Array:
    """Cut points into `count` compact blocks of about equal size, and give each point's block.

    `points` has a row for each area, in a plane or in space, as `as_points` makes them. A row with
    NaN gets -1. There are never more blocks than points. Each cut halves a block across its longest
    direction, so blocks with near numbers tend to lie near each other.
    """
    points = np.asarray(points, float)
    labels = np.full(len(points), -1)
    located = np.flatnonzero(~np.isnan(points).any(axis=1))
    waiting = [(located, 0, min(count, len(located)))]  # rows, their first block, and how many
    while waiting:
        rows, first, wanted = waiting.pop()
        if wanted <= 1:
            labels[rows] = first
            continue
        half = wanted // 2
        cut = len(rows) * half // wanted
        order = rows[np.argsort(_along_longest_direction(points[rows]), kind="stable")]
        waiting += [(order[:cut], first, half), (order[cut:], first + half, wanted - half)]
    return labels


def _along_longest_direction(points: Array) -> Array:
    """Measure each point's position along the direction in which the points spread most."""
    centred = points - points.mean(axis=0)
    direction = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    return centred @ direction * np.sign(direction[abs(direction).argmax()])
