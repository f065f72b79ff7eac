"""Finding variables that repeat others, and which of those can go without harming the clusters."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..checks import Array
from ..compute import progress
from ..engine.explained import explained_variance
from .sample import quick_labels

LIMITS = (0.8, 0.85, 0.9, 0.95)  # the rank correlations to try, lowest first
COPY_ABOVE = 0.99  # above this, a variable goes whatever that changes
MIN_KEPT_SHARE = 0.98  # of the explained variance, which leaves room for another method


@dataclass(frozen=True)
class TrialClustering:
    """Clusters some variables of a sample, to see how well that fits all of them."""

    X: Array
    weights: Array
    n_clusters: int

    def explained(self, fitted: Array, measured: Array, more_clusters: int = 0) -> float:
        """The variance of the `measured` variables that clusters of the `fitted` ones explain."""
        count = min(max(self.n_clusters + more_clusters, 2), len(self.X))
        labels = quick_labels(self.X[:, fitted], self.weights, count)
        return explained_variance(self.X[:, measured], labels)

    def harmless_repeats(self, ranks: Array, among: Array, min_limit: float) -> dict[int, int]:
        """The repeats at the lowest limit that does no harm, even with 2 clusters more or fewer."""
        copies = find_repeats(ranks, among, max(COPY_ABOVE, min_limit))
        distinct = np.setdiff1d(among, list(copies))
        goal, tried = cache(lambda more: MIN_KEPT_SHARE * self.explained(distinct, among, more)), []
        for limit in (min_limit, *(limit for limit in LIMITS if limit > min_limit)):
            if not (found := find_repeats(ranks, distinct, limit)):
                break
            if (kept := np.setdiff1d(distinct, list(found)).tolist()) in tried:
                continue
            tried.append(kept)
            if all(self.explained(kept, among, more) >= goal(more) for more in (0, -2, 2)):
                return {j: found.get(to, to) for j, to in copies.items()} | found
        return copies


def find_repeats(ranks: Array, among: Array, limit: float) -> dict[int, int]:
    """Map each variable that correlates above `limit` with an earlier, kept one to that one."""
    kept, found = np.empty((len(among), len(ranks))), {}
    names: list[int] = []
    for j in among.tolist():
        progress.report()
        likeness = abs(kept[: len(names)] @ ranks[:, j])
        if likeness.max(initial=0) > limit:
            found[j] = names[likeness.argmax()]
        else:
            kept[len(names)] = ranks[:, j]
            names.append(j)
    return found
