"""Each cluster's total over its base, with 95% intervals that take the areas as the sample.

The variance is the jackknife's, so it follows the data in any unit, counts and money alike. Its
degrees of freedom fall where a few areas hold much of the base or of the spread.
"""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute.libraries import special

MAX_MEAN_OF_NONE = 3.689  # the mean of a Poisson count that is 0 once in 40 times


@dataclass(frozen=True)
class Rates:
    """Each cluster's total and base, and how uncertain the total is."""

    totals: Array
    bases: Array
    variances: Array  # of the totals; NaN with under two areas
    freedom: Array
    min_dispersion: float  # the variance that a unit of the total brings, over all clusters

    @classmethod
    @np.errstate(invalid="ignore", divide="ignore")
    def of(cls, labels: Array, amounts: Array, bases: Array, count: int) -> "Rates":
        """Sum the areas' amounts and bases in each of `count` clusters."""

        def summed(values: Array) -> Array:
            return np.bincount(labels, values, count).astype(float)

        totals, base, areas = summed(amounts), summed(bases), summed(bases > 0)
        leverages = bases / base[labels]
        residuals = np.nan_to_num(amounts - totals[labels] * leverages)
        squares = (residuals / (1 - leverages)) ** 2
        variances = np.where(areas > 1, summed(squares) * (areas - 1) / areas, np.nan)
        parts = squares / summed(squares)[labels]
        by_spread = 2 / (summed(parts**2) - 1 / areas).clip(0)
        freedom = np.fmin(np.fmin(areas - 1, 1 / summed(leverages**2)), by_spread)
        return cls(totals, base, variances, freedom, (residuals**2).sum() / abs(amounts).sum())

    @property
    def values(self) -> Array:
        """Each cluster's total over its base, or NaN if it has no base."""
        return self.totals / self._bases

    @property
    def _bases(self) -> Array:
        return np.where(self.bases > 0, self.bases, np.nan)

    @property
    def indices(self) -> Array:
        """Each cluster's rate, where that of all clusters together is 100."""
        return 100 * self.values * self.bases.sum() / self.totals.sum()

    def symmetric_interval(self) -> tuple[Array, Array]:
        """The 95% interval of each rate, for amounts of either sign."""
        margin = special.stdtrit(self.freedom, 0.975) * np.sqrt(self.variances) / self._bases
        return self.values - margin, self.values + margin

    def interval(self) -> tuple[Array, Array]:
        """The 95% interval of each rate, for amounts that are never negative."""
        factor, is_none = _interval_factor(self._squared_errors, self.freedom), self.totals <= 0
        lower = np.where(is_none, self.totals, self.totals / factor)
        upper = np.where(is_none, MAX_MEAN_OF_NONE * self.min_dispersion, self.totals * factor)
        return lower / self._bases, upper / self._bases

    @property
    def _squared_errors(self) -> Array:
        """The variances, relative to the squares of the totals."""
        return self.variances / np.where(self.totals > 0, self.totals, np.nan) ** 2

    @np.errstate(invalid="ignore", divide="ignore")
    def index_interval(self) -> tuple[Array, Array]:
        """The 95% interval of each index.

        It comes from the odds of each cluster against the rest, since it is a part of the whole.
        """
        own, known = self.totals.clip(0), np.nan_to_num(self.variances)
        rest, doubts = own.sum() - own, np.nan_to_num(known**2 / self.freedom)
        errors = self._squared_errors + (known.sum() - known) / rest**2
        doubt = doubts / own**4 + (doubts.sum() - doubts) / rest**4
        factor = _interval_factor(errors, np.where(doubt > 0, errors**2 / doubt, self.freedom))
        unseen = MAX_MEAN_OF_NONE * self.min_dispersion * (np.count_nonzero(self.bases) > 1)
        lower = np.where(own > 0, own / (own + np.where(rest > 0, rest * factor, unseen)), 0)
        upper = np.where(rest > 0, 1 - rest / (rest + np.where(own > 0, own * factor, unseen)), 1)
        scale = 100 * self.bases.sum() / self._bases
        return lower * scale, upper * scale


def _interval_factor(squared_errors: Array, freedom: Array) -> Array:
    """The factor to either end of the score interval, for a variance in step with its amount."""
    return np.exp(2 * np.arcsinh(special.stdtrit(freedom, 0.975) * np.sqrt(squared_errors) / 2))
