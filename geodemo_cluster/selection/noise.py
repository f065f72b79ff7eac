"""Telling variables with structure from noise, by their correlations and their modes."""

import numpy as np

from ..checks import Array
from ..compute.libraries import special
from ..engine.explained import indicator_matrix
from .correlation import FALSE_ALARMS, MIN_CORRELATION, chance_level, strongest_partners
from .sample import quick_labels

FOLDS, MAX_CELLS = 4, 12
WINDOWS = (4, 8, 16)  # how many would cover the values, from coarse to fine
STEPS_PER_WINDOW = 4  # by which a window slides its own width
MIN_STANDARD_ERRORS = 4  # by which a valley must lie below the heaps
MAX_VALLEY_HEIGHT = 0.7  # of the lower heap


def signs_of_structure(
    X: Array, weights: Array, ranks: Array, chance: float, min_correlation: float = MIN_CORRELATION
) -> Array:
    """For each variable, the first sign that it shows: "correlated", "modes", "varies" or "".

    It varies if its correlation with the clusters of the others reaches `min_correlation`.
    """
    signs = np.where(abs(strongest_partners(ranks)[1]) > chance, "correlated", "").astype(object)
    for j in np.flatnonzero(signs == ""):
        signs[j] = "modes" if has_modes(X[:, j], weights) else ""
    doubtful = np.flatnonzero(signs == "")
    for fold in (doubtful[start::FOLDS] for start in range(min(FOLDS, len(doubtful)))):
        signs[fold[_vary_among_cells(ranks, weights, fold, min_correlation)]] = "varies"
    return signs


def shows_structure(X: Array, weights: Array, ranks: Array) -> bool:
    """Whether any variable shows a sign of structure."""
    return any(signs_of_structure(X, weights, ranks, chance_level(*ranks.shape)))


def _vary_among_cells(ranks: Array, weights: Array, tested: Array, min_correlation: float) -> Array:
    """Whether each tested variable differs among clusters of the others, correlated or not."""
    (n, d), roots = ranks.shape, np.sqrt(weights / weights.sum())
    others = np.delete(ranks, tested, axis=1) / roots[:, None]
    count = min(MAX_CELLS, n // 20)
    if count < 2 or not others.any():
        return np.zeros(len(tested), bool)
    cells = indicator_matrix(quick_labels(others, weights, count, starts=1), count)
    sums = cells @ (ranks[:, tested] * roots[:, None])
    explained = (sums**2 / np.maximum(cells @ roots**2, 1e-300)[:, None]).sum(axis=0)
    return explained > max(special.chdtri(count - 1, FALSE_ALARMS / d) / n, min_correlation**2)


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
        steps = np.arange(-STEPS_PER_WINDOW, (windows + 1) * STEPS_PER_WINDOW + 1)
        marks = low + (high - low) * steps / windows / STEPS_PER_WINDOW
        below = np.interp(marks, ends, reached)
        counts = (below[STEPS_PER_WINDOW:] - below[:-STEPS_PER_WINDOW]).clip(0)
        heaps = lower_heaps(counts)
        is_sure = heaps - counts > MIN_STANDARD_ERRORS * np.sqrt(heaps + counts)
        if (is_sure & (counts < MAX_VALLEY_HEIGHT * heaps)).any():
            return True
    return False


def lower_heaps(density: Array) -> Array:
    """At each place, the lower of the highest densities to its left and to its right."""
    return np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
