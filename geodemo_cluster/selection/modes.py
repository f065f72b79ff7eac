"""Whether values fall into separate heaps, with a valley between them."""

import numpy as np

from ..checks import Array

WINDOWS = (4, 8, 16)  # how many would cover the values, from coarse to fine
STEPS = 4  # by which a window slides its own width
SURE = 4  # standard errors by which a valley must lie below the heaps
SHALLOWEST = 0.7  # of the lower heap


def has_modes(values: Array, weights: Array) -> bool:
    """Whether some stretch holds plainly fewer values than one on either side of it."""
    levels, level = np.unique(values, return_inverse=True)
    if len(levels) < 3:
        return len(levels) == 2
    masses = np.bincount(level, weights) * min(len(values) / weights.sum(), 1)
    # Each value is spread over the finest step, or rounding would make valleys of its own.
    half = np.diff(levels).min() / 2
    ends, reached = np.add.outer(levels, [-half, half]).ravel(), np.cumsum(masses)
    reached = np.column_stack([reached - masses, reached]).ravel()
    low, high = np.interp(reached[-1] * np.array([0.01, 0.99]), reached, ends)
    for windows in WINDOWS:
        marks = low + (high - low) * np.arange(-STEPS, (windows + 1) * STEPS + 1) / windows / STEPS
        below = np.interp(marks, ends, reached)
        counts = (below[STEPS:] - below[:-STEPS]).clip(0)
        heaps = lower_heaps(counts)
        is_sure = heaps - counts > SURE * np.sqrt(heaps + counts)
        if (is_sure & (counts < SHALLOWEST * heaps)).any():
            return True
    return False


def lower_heaps(density: Array) -> Array:
    """At each place, the lower of the highest densities to its left and to its right."""
    return np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
