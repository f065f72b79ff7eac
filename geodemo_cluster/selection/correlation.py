"""Screening variables by their rank correlations."""

import math

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.libraries import special
from ..compute.threads import blocks

FALSE_ALARMS = 0.01  # chance that any pair of unrelated variables passes
# Below this a correlation is no sign of shared structure, however many the rows.
MIN_CORRELATION = 0.15


def unit_ranks(X: Array, weights: Array) -> Array:
    """Rank each column, and scale it so that dot products are Spearman correlations."""
    shares, ranks = weights / weights.sum(), np.empty(X.shape)
    for j, column in enumerate(X.T):
        level = np.unique(column, return_inverse=True)[1]
        masses = np.bincount(level, shares)
        ranks[:, j] = (np.cumsum(masses) - masses / 2 - 0.5)[level]
    ranks *= np.sqrt(shares)[:, None]
    return ranks / np.maximum(np.linalg.norm(ranks, axis=0), 1e-9)


def strongest_partners(ranks: Array) -> tuple[Array, Array]:
    """For each variable, the other that it correlates with most, and that correlation."""
    partners, strengths = np.zeros(ranks.shape[1], np.intp), np.zeros(ranks.shape[1])
    for part in blocks(ranks.shape[1], 512):
        progress.report()
        correlations = ranks[:, part].T @ ranks
        np.fill_diagonal(correlations[:, part], 0)
        partners[part] = abs(correlations).argmax(axis=1)
        strengths[part] = correlations[np.arange(len(correlations)), partners[part]]
    return partners, strengths


def chance_level(n_rows: int, n_variables: int) -> float:
    """The correlation that no pair of unrelated variables is likely to reach."""
    pairs = max(n_variables * (n_variables - 1) / 2, 1)
    z = -special.ndtri(FALSE_ALARMS / pairs / 2)
    return max(math.tanh(z * math.sqrt(1.06 / max(n_rows - 3, 1))), MIN_CORRELATION)
