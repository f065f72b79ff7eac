"""How much custom an area of its kind should have, and how well that is foretold elsewhere.

    expected = base · exp(a + f(memberships) · b) · factor of its group

is a quasi-Poisson regression. A ridge pulls b to 0, and a gamma prior pulls the factors to 1.
The strength of both is estimated from the data, so clusters with few customers stay near the
overall rate. Below the top level there are no memberships, and the factors carry the groups.
"""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.threads import blocks
from .tables import ratio

FOLDS = 5
MIN_TO_HOLD_OUT = 20  # areas
PRIOR_FREEDOM, PRIOR_VARIANCE = (
    3,
    0.03,
)  # a prior on the variance of b: its degrees of freedom, and its value
MEMBERSHIP_FLOOR = 0.01  # memberships below it are much alike


@dataclass(frozen=True)
class HeldOut:
    """Shares of one flat rate's deviance that are explained, in areas left out of the fit."""

    by_labels: float
    by_memberships: float  # NaN without memberships
    margin: float  # of the gain, at 95%

    @property
    def gain(self) -> float:
        return self.by_memberships - self.by_labels


class Expectation:
    """The regression, for areas that have a base and a cluster.

    `levels` holds each level's labels from the top, and `U` the top level's memberships.
    """

    def __init__(
        self,
        amounts: Array,
        bases: Array,
        levels: list[Array],
        U: Array | None,
        min_dispersion: float,
    ) -> None:
        self.y, self.bases, self.levels, self.min_dispersion = (
            amounts.clip(0),
            bases,
            levels,
            min_dispersion,
        )
        self.design = None if U is None else _design_matrix(U)
        self._start: tuple[Array, float] | None = None

    def expected(self, fitted: Array | None = None, by_labels: bool = False) -> Array:
        """Estimate the amount in every area, from the `fitted` ones alone."""
        fitted = np.ones(len(self.y), bool) if fitted is None else fitted
        y, levels = self.y[fitted], self.levels
        means = self.bases * y.sum() / self.bases[fitted].sum()
        if not y.any():
            return means
        if self.design is not None and not by_labels:
            means, levels = means * self._regression(self.design, means, fitted), levels[1:]
        for labels in levels:
            means = (
                means
                * self._group_factors(y, means[fitted], labels[fitted], labels.max() + 1)[labels]
            )
        return means * y.sum() / means[fitted].sum()

    def held_out(self) -> HeldOut | None:
        """Cross-validate labels against memberships, or give None if there is too little."""
        y, count = self.y, len(self.y)
        if count < MIN_TO_HOLD_OUT:
            return None
        folds = np.empty(count, int)  # which do not depend on the order of the rows
        leanings = [] if self.design is None else [self.design[:, 1].round(9)]
        order = np.lexsort([y, *leanings, self.bases, self.levels[-1]])
        folds[order] = np.random.default_rng(0).permutation(count) % FOLDS
        means = np.empty((3, count))
        for fold in range(FOLDS):
            progress.report(fold / FOLDS)
            kept = folds != fold
            if not y[kept].any():
                return None
            flat = self.bases * y[kept].sum() / self.bases[kept].sum()
            found = np.array([flat, self.expected(kept, by_labels=True), self.expected(kept)])
            means[:, ~kept] = found[:, ~kept]
        flat, labels, memberships = y * np.log(np.where(y > 0, y, 1) / means) - y + means
        total = flat.sum() if flat.sum() > 1e-12 * y.sum() else np.nan
        margin = 1.96 * np.std(labels - memberships) * np.sqrt(count) / total
        fuzzy = np.nan if self.design is None else 1 - memberships.sum() / total
        return HeldOut(float(1 - labels.sum() / total), float(fuzzy), float(margin))

    def _dispersion(self, y: Array, means: Array, freedom: float) -> float:
        """Estimate how much more the amounts vary than Poisson counts would."""
        spread = ((y - means) ** 2).sum() / means.sum()
        return max(spread * len(y) / max(len(y) - freedom, 1), self.min_dispersion)

    def _group_factors(self, y: Array, means: Array, labels: Array, count: int) -> Array:
        """Estimate each group's factor, pulled towards 1.

        With the prior's variance by DerSimonian and Laird's moments.
        """
        seen, due = np.bincount(labels, y, count), np.bincount(labels, means, count)
        raw, groups = np.nan_to_num(ratio(seen, due), nan=1), int(np.count_nonzero(due))
        dispersion = self._dispersion(y, means * raw[labels], groups)
        excess = due @ (raw - seen.sum() / due.sum()) ** 2 - (groups - 1) * dispersion
        if groups < 2 or excess <= 0:
            return np.ones(count)
        prior = dispersion * max(float((due.sum() - due @ due / due.sum()) / excess), 1)
        return (seen + prior) / (due + prior)

    def _regression(self, design: Array, flat: Array, fitted: Array) -> Array:
        """Fit the regression on memberships, and give each area's factor.

        It takes Newton's steps, with the ridge renewed by Schall's rule.
        """
        X, y, flat = design[fitted], self.y[fitted], flat[fitted]
        shrunk = np.append(0.0, np.ones(X.shape[1] - 1))
        b, variance = self._start or (np.zeros(X.shape[1]), 0.1)
        freedom, scores = 1.0, X @ b
        for _ in range(60):
            progress.report()
            means = flat * np.exp(scores)
            information = sum(X[p].T @ (X[p] * means[p, None]) for p in blocks(len(X), 8192))
            ridge = shrunk * self._dispersion(y, means, freedom) / variance
            inverse = np.linalg.inv(information + np.diag(ridge))
            step = inverse @ (X.T @ (y - means) - ridge * b)
            change = X @ step
            largest = abs(change).max()
            b, scores = b + step / max(largest, 1), scores + change / max(largest, 1)
            freedom = float(np.sum(inverse * information))
            variance = float(
                (b[1:] @ b[1:] + PRIOR_FREEDOM * PRIOR_VARIANCE) / (freedom - 1 + PRIOR_FREEDOM)
            )
            if largest < 1e-3:
                break
        self._start = self._start or (b, variance)
        return np.exp((design @ b).clip(scores.min(), scores.max()))


def _design_matrix(U: Array) -> Array:
    """Make the regression's design matrix.

    Memberships tell the cluster, and their logarithms how the area leans within it.
    """
    logs = np.log(U + MEMBERSHIP_FLOOR) / -np.log(MEMBERSHIP_FLOOR)
    columns = np.hstack([U, logs])
    return np.column_stack([np.ones(len(U)), columns - columns.mean(axis=0)])
