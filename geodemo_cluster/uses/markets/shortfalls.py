"""Which areas, or wards, have fewer customers than chance explains.

Each is compared with what the fit would give it if it were left out. Chance includes clumps of
customers, the fit's own doubt, and the usual differences among such units. Of those marked, at
most 5% are expected to be false (Benjamini and Hochberg).
"""

from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...compute.libraries import special
from .regression import Regression

FALSE_DISCOVERIES = 0.05
SUSPECTED = 0.2  # the same rate for a first look, in which a shortfall still drags the fit down
MEDIAN_SQUARE = 0.455  # of a standard normal
MAX_SQUARE, MEAN_SQUARE = 9, 0.995  # a limit on such squares, and their mean within it


@dataclass(frozen=True)
class Forecasts:
    """Some units' amounts, beside what the other units foretell for them."""

    actual: Array
    foretold: Array
    chance: Array  # the variance that comes of customers arriving in clumps
    max_chance: Array
    own: Array  # the variance that comes of their areas' own rates
    doubt: Array  # the variance of `foretold`

    @classmethod
    def of(cls, fit: Regression, expected: Array, units: Array | None) -> "Forecasts":
        """Compare the areas, or the `units` that they are numbered into."""
        actual, squares, dispersion = fit.amounts, expected**2, fit.dispersion
        factors, doubts = fit.left_out(units)
        if units is not None:
            actual, expected, squares = (np.bincount(units, v) for v in (actual, expected, squares))
        foretold, own = expected * factors, dispersion.spread * squares * factors**2
        chance = dispersion.clump * foretold
        max_chance = np.minimum(dispersion.max_clump * foretold, chance + own)
        return cls(actual, foretold, chance, max_chance, own, doubts * foretold**2)

    def extra_spread(self, usual: Array, by_median: bool = False) -> float:
        """Estimate how much more the `usual` units' rates differ than all else explains."""
        if usual.sum() < 2:
            return 0.0
        squares = (self.actual / self.foretold - 1)[usual] ** 2
        known = ((self.chance + self.own + self.doubt) / self.foretold**2)[usual]
        weights = 1 / (known + np.median(known))  # units with few customers say little

        def is_too_little(spread: float) -> bool:
            ratios = squares / (known + spread)
            if by_median:
                return bool(weights @ (ratios > MEDIAN_SQUARE) > weights.sum() / 2)
            return bool(weights @ ratios.clip(0, MAX_SQUARE) > MEAN_SQUARE * weights.sum())

        if not is_too_little(0):
            return 0.0
        low, high = 1e-6, 1e2
        for _ in range(12):
            middle = np.sqrt(low * high)
            low, high = (middle, high) if is_too_little(middle) else (low, middle)
        return float(high)

    def chances(self, usual: Array, by_median: bool = False) -> Array:
        """Find the chance that each unit gets so little, by a negative binomial count of clumps."""
        extra = self.extra_spread(usual, by_median) * self.foretold**2
        variances = self.chance + self.own + self.doubt + extra
        low = np.flatnonzero((self.foretold - self.actual) > np.sqrt(variances))
        mean, actual, variance = self.foretold[low], self.actual[low], variances[low]
        clump = self.max_chance[low] / mean
        size = mean**2 / np.maximum(variance - clump * mean, 1e-7 * mean**2)
        tails = special.betainc(size, actual / clump + 1, size / (size + mean / clump))
        # The extra spread is itself a guess from few units, which lengthens the tails.
        freedom = max(usual.sum() - 1, 1) / np.maximum(extra[low] / variance, 0.5) ** 2
        found = np.ones(len(variances))
        found[low] = special.stdtr(freedom, special.ndtri(tails.clip(1e-300, 0.5)))
        return found


def discoveries(chances: Array, judged: Array, rate: float) -> Array:
    """Mark the judged units whose chances are so small that a share `rate` of them is false."""
    ordered = np.sort(chances[judged])
    passed = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)]
    return judged & (chances <= passed.max(initial=-1))


def shrunk_gaps(
    compared: Forecasts, expected: Array, short: Array, extra_spread: float = 0
) -> Array:
    """Estimate how much of each difference from `expected` would be there again another time."""
    raw, lasting = expected - compared.actual, compared.own + extra_spread * compared.foretold**2
    lasting = np.where(short, np.maximum(raw**2 - compared.chance, lasting), lasting)
    return raw * lasting / (lasting + compared.chance)
