"""Variables that could give clusters nothing to follow."""

import numpy as np

from ..checks import Array
from ..compute.libraries import special
from ..engine.explained import indicator_matrix
from .correlation import FALSE_ALARMS, WEAKEST, chance_level, strongest_partners
from .modes import has_modes
from .sample import quick_labels

FOLDS, MAX_CELLS = 4, 12


def signs_of_structure(
    X: Array, weights: Array, ranks: Array, chance: float, weakest: float = WEAKEST
) -> Array:
    """For each variable, the first sign that it shows: "correlated", "modes", "varies" or "".

    `weakest` is the least correlation with the clusters of the others that counts as varying.
    """
    signs = np.where(abs(strongest_partners(ranks)[1]) > chance, "correlated", "").astype(object)
    for j in np.flatnonzero(signs == ""):
        signs[j] = "modes" if has_modes(X[:, j], weights) else ""
    doubtful = np.flatnonzero(signs == "")
    for fold in (doubtful[start::FOLDS] for start in range(min(FOLDS, len(doubtful)))):
        signs[fold[_vary_among_cells(ranks, weights, fold, weakest)]] = "varies"
    return signs


def shows_structure(X: Array, weights: Array, ranks: Array) -> bool:
    return any(signs_of_structure(X, weights, ranks, chance_level(*ranks.shape)))


def _vary_among_cells(ranks: Array, weights: Array, tested: Array, weakest: float) -> Array:
    """Whether each differs among clusters of the other variables, which needs no correlation."""
    (n, d), roots = ranks.shape, np.sqrt(weights / weights.sum())
    others = np.delete(ranks, tested, axis=1) / roots[:, None]
    count = min(MAX_CELLS, n // 20)
    if count < 2 or not others.any():
        return np.zeros(len(tested), bool)
    cells = indicator_matrix(quick_labels(others, weights, count, starts=1), count)
    sums = cells @ (ranks[:, tested] * roots[:, None])
    explained = (sums**2 / np.maximum(cells @ roots**2, 1e-300)[:, None]).sum(axis=0)
    return explained > max(special.chdtri(count - 1, FALSE_ALARMS / d) / n, weakest**2)
