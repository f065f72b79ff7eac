"""What sets some chosen areas apart from the rest, and how much of it each area has.

All areas are taken as normal with the covariance C, and the chosen ones as normal round their
mean m, with s times that covariance. With M the inverse of C plus a ridge, the log of the ratio of
the two densities is in step with

    score(x) = 2 x' M m - (1 - s) x' M x.

Targets that are all alike (s = 0) rank areas by their distance. Targets that differ as much as any
areas do (s = 1) rank them by what those have in common, and the more of it the better.
"""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.libraries import special

DRAWS = 399  # sets of areas taken at random, against which the targets are judged
MAX_DRAWN = 500  # areas in one of them
SIGNIFICANCE = 0.05
TYPICAL_TARGET = 90  # its likeness; the typical area's is 100 less this


@dataclass(frozen=True)
class Distinction:
    """Each area's likeness to the targets, and whether they differ from areas taken at random."""

    similar: Array
    is_beyond_chance: bool

    @classmethod
    def from_values(cls, values: Array, weights: Array, is_target: Array) -> "Distinction | None":
        """Rank areas by `values`, in which NaN is unknown. None if the targets are all areas."""
        scores = _normal_scores(values) * np.sqrt(weights / weights.mean())
        count, width = int(is_target.sum()), scores.shape[1]
        variances, axes = np.linalg.eigh(scores.T @ scores / len(scores))
        # Few targets cannot pick out one of many faint directions.
        whitened = scores @ (axes / np.sqrt(variances + 1 + width / count))
        squares = np.einsum("ij,ij->i", whitened, whitened)
        targets = whitened[is_target]
        mean, spread = targets.mean(axis=0), targets.var(axis=0, ddof=1).sum()
        if is_target.all() or not squares.any():
            return None
        score = 2 * whitened @ mean - max(1 - spread / squares.mean(), 0) * squares
        usual, chosen = score.mean(), score[is_target].mean()
        if chosen <= usual + 1e-12:
            return None
        stretch = np.tan(np.pi * (TYPICAL_TARGET / 100 - 0.5))
        along = (2 * score - usual - chosen) / (chosen - usual)
        similar = 50 + 100 / np.pi * np.arctan(stretch * along)
        return cls(similar, _is_beyond_chance(whitened, np.flatnonzero(is_target)))


def _normal_scores(values: Array) -> Array:
    """Turn each column's ranks into z-scores, so that no extreme area leads. Unknown is 0."""
    scores = np.zeros(values.shape[::-1])
    for own, column in zip(scores, values.T, strict=True):
        progress.report()
        known = ~np.isnan(column)
        _, places, ties = np.unique(column[known], return_inverse=True, return_counts=True)
        if len(ties) > 1:
            found = special.ndtri((np.cumsum(ties) - ties / 2) / len(places))[places]
            own[known] = (found - found.mean()) / found.std()
    return scores.T


def _is_beyond_chance(whitened: Array, targets: Array) -> bool:
    """Tell whether the targets lie further off, or closer together, than random areas do."""
    rng = np.random.default_rng(0)
    targets = rng.permutation(targets)[:MAX_DRAWN]

    def measured(areas: Array) -> tuple[float, float]:
        own = whitened[areas]
        return (own.mean(axis=0) ** 2).sum(), -own.var(axis=0).sum()

    draws = (rng.choice(len(whitened), len(targets), replace=False) for _ in range(DRAWS))
    as_extreme = (np.array([*map(measured, draws)]) >= measured(targets)).sum(axis=0)
    return bool((as_extreme.min() + 1) / (DRAWS + 1) <= SIGNIFICANCE / 2)
