"""Dropping repeated variables only as far as the clusters stay as good."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..checks import Array
from ..engine.explained import explained_variance
from .correlation import repeats
from .sample import quick_labels

LIMITS = (0.8, 0.85, 0.9, 0.95)  # the rank correlations to try, boldest first
COPY = 0.99  # above this, a variable goes whatever that changes
KEEPS = 0.98  # of the explained variance, which leaves room for another method


@dataclass(frozen=True)
class Trier:
    """Clusters some variables of a sample, to see how well that fits all of them."""

    X: Array
    weights: Array
    n_clusters: int

    def explained(self, fitted: Array, measured: Array, more_clusters: int = 0) -> float:
        count = min(max(self.n_clusters + more_clusters, 2), len(self.X))
        labels = quick_labels(self.X[:, fitted], self.weights, count)
        return explained_variance(self.X[:, measured], labels)

    def harmless_repeats(self, ranks: Array, among: Array, boldest: float) -> dict[int, int]:
        """The `repeats` at the lowest limit that does no harm, with a few clusters more or less."""
        copies = repeats(ranks, among, max(COPY, boldest))
        distinct = np.setdiff1d(among, list(copies))
        goal, tried = cache(lambda more: KEEPS * self.explained(distinct, among, more)), []
        for limit in (boldest, *(limit for limit in LIMITS if limit > boldest)):
            if not (found := repeats(ranks, distinct, limit)):
                break
            if (kept := np.setdiff1d(distinct, list(found)).tolist()) in tried:
                continue
            tried.append(kept)
            if all(self.explained(kept, among, more) >= goal(more) for more in (0, -2, 2)):
                return {j: found.get(to, to) for j, to in copies.items()} | found
        return copies
