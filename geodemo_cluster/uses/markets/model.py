"""The one model of a market, which tells apart who buys, reach and chance.

    demand   = base · exp(terms for the area's kind)
    expected = demand · exp(terms for its reach)

Both are fitted together, so a kind of area gets no credit for lying near the shops. Places that
are short are left out of the fit, so that a hole is not mistaken for the edge of the reach.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...compute.libraries import special
from ...geometry.blocks import compact_blocks
from ..classified import Grouping
from ..tables import ratio
from .customers import CustomerTotals
from .kinds import among, group_term, kind_terms
from .regression import Regression, Term
from .shortfalls import FALSE_DISCOVERIES, SUSPECTED, Forecasts, discoveries, shrunk_gaps

MIN_TO_HOLD_OUT = 20  # areas
MIN_TO_VOUCH = 10  # customers, for the rate of the best areas
AREAS_PER_BLOCK, MIN_BLOCKS, MAX_BLOCKS = 40, 20, 256  # that are taken to vary together


@dataclass(frozen=True)
class HeldOut:
    """Shares of one flat rate's deviance that are explained, in areas left out of the fit."""

    by_labels: float
    by_model: float
    margin: float  # of the gain, at 95%

    @property
    def gain(self) -> float:
        return self.by_model - self.by_labels


class MarketModel:
    """The model of the areas that are `seen`: those `usable` ones that are `inside` the trade area.

    Arrays are for the seen areas alone, except that of `demand`.
    """

    def __init__(
        self,
        grouping: Grouping,
        custom: CustomerTotals,
        usable: Array,
        inside: Array,
        reach: Sequence[Term],
    ) -> None:
        self.seen, self._usable, self._bases = usable & inside, usable, grouping.population
        self._is_seen = inside[usable]
        self._kinds, self._is_unlike = kind_terms(grouping, np.flatnonzero(usable), self._is_seen)
        text = "No demand is estimated, for being unlike all in the trade area: {}."
        grouping.note("areas_unlike", text, self._is_unlike.sum(), "area")
        amounts = custom.capped[self.seen].clip(0)  # refunds can outweigh an area's sales
        amounts *= custom.capped[self.seen].sum() / amounts.sum()
        self._counts = custom.counts[self.seen] * (amounts > 0)
        terms = [*(among(term, self._is_seen) for term in self._kinds), *reach]
        self.fit = Regression(amounts, self._bases[self.seen], terms, custom.clumps)
        self._whole = self.fit  # with no shortfall left out

    def _kind_scores(self) -> tuple[Array, Array]:
        """Score the usable areas by their kind, freely and within what the customers bear out.

        The best areas get no more than the score down to which they have ten customers.
        """
        pairs = zip(self._kinds, self.fit.columns[1:], strict=False)
        scores = np.sum([t.of_areas(t.values @ self.fit.coefficients[c]) for t, c in pairs], axis=0)
        seen = scores[self._is_seen]
        order = np.argsort(-seen)
        enough = np.cumsum(self._counts[order]) >= min(MIN_TO_VOUCH, self._counts.sum() / 20)
        return scores, scores.clip(seen.min(), seen[order[enough.argmax()]])

    def demand(self) -> Array:
        """Estimate every area's amount at even reach, or NaN. Over the seen areas, it adds up."""
        rates = np.full(len(self.seen), np.nan)
        rates[self._usable] = np.where(self._is_unlike, np.nan, np.exp(self._kind_scores()[1]))
        demand = rates * self._bases
        return demand * self.fit.amounts.sum() / demand[self.seen].sum()

    def expected(self) -> Array:
        """Estimate each area's amount with its reach. Over the fitted areas, it adds up."""
        fit, (free, limited) = self.fit, self._kind_scores()
        means = fit.means * np.exp(limited - free)[self._is_seen]
        return means * fit.amounts[fit.fitted].sum() / means[fit.fitted].sum()

    def compare(self, units: Array | None) -> Forecasts:
        """Compare each area, or each of the `units` that they are numbered into, with the rest."""
        return Forecasts.of(self.fit, self.expected(), units)

    def find_short(self, units: Array | None, judged: Array) -> Array:
        """Mark the `judged` areas or units that are short, and leave them out of the fit."""
        before, chances = self.fit, self.compare(units).chances(judged, by_median=True)
        suspects = self._leave_out(before, discoveries(chances, judged, SUSPECTED), units)
        if not suspects.any():
            return suspects
        chances = self.compare(units).chances(judged & ~suspects)
        short = discoveries(chances, judged, FALSE_DISCOVERIES)
        return short if np.array_equal(short, suspects) else self._leave_out(before, short, units)

    def _leave_out(self, before: Regression, chosen: Array, units: Array | None) -> Array:
        """Fit again without the `chosen` areas or units, and return those that could be spared."""
        fitted = before.fitted & ~(chosen if units is None else chosen[units])
        chosen = chosen & before.amounts[fitted].any()
        self.fit = self.fit.refitted(fitted) if chosen.any() else before
        return chosen

    def unit_gaps(self, units: Array, judged: Array, short: Array) -> Array:
        """Estimate each unit's lasting gap."""
        compared, expected = self.compare(units), np.bincount(units, self.expected())
        return shrunk_gaps(compared, expected, short, compared.extra_spread(judged & ~short))

    def area_gaps(self, short: Array, shared: Array) -> Array:
        """Estimate each area's lasting gap, which starts from its share of its unit's."""
        return shared + shrunk_gaps(self.compare(None), self.expected() - shared, short)

    def adjusted(self, labels: Array, count: int, points: Array) -> Array:
        """Estimate each group's index at even reach, with the ends of its 95% interval.

        The variance is the model's, or that over compact blocks of areas if it is larger.
        """
        fit = self.fit
        demand = self.demand()[self.seen]
        totals, bases = (np.bincount(labels, each, count) for each in (demand, fit.bases))
        indices = 100 * ratio(totals, bases) * bases.sum() / totals.sum()
        sums = fit.summed(demand, labels, count)
        slopes = sums / np.where(totals > 0, totals, 1)[:, None] - sums.sum(axis=0) / totals.sum()
        slopes[:, fit.columns[len(self._kinds)].stop :] = 0
        influence = fit.covariance @ slopes.T
        variances = np.einsum("ij,ji->i", slopes, influence)
        wanted = int(np.clip(len(labels) // AREAS_PER_BLOCK, MIN_BLOCKS, MAX_BLOCKS))
        blocks = compact_blocks(points, wanted) + 1
        by_block = fit.summed(fit.pulls, blocks, wanted + 1) @ influence
        variances = np.maximum(variances, np.sum(by_block**2, axis=0))
        factor = np.exp(special.stdtrit(wanted - 1, 0.975) * np.sqrt(variances.clip(0)))
        ceiling = 100 * bases.sum() / np.where(bases > 0, bases, np.nan)  # with every customer
        return np.array([indices, indices / factor, np.minimum(indices * factor, ceiling)])

    def held_out(self, labels: Array) -> HeldOut | None:
        """Score the model, and the labels alone, on each area as if it were left out."""
        fit = self._whole
        y, bases = fit.amounts, fit.bases
        if len(y) < MIN_TO_HOLD_OUT or np.count_nonzero(y) < 2:
            return None
        terms = [group_term(labels, np.bincount(labels))]
        plain = Regression(y, bases, terms, fit.clumps)
        flat = bases * (y.sum() - y) / (bases.sum() - bases)
        means = np.array([flat, *(each.means * each.left_out()[0] for each in (plain, fit))])
        flat, by_labels, by_model = special.kl_div(y, means)
        if (total := flat.sum()) <= 1e-12 * y.sum():
            return None
        margin = 1.96 * np.std(by_labels - by_model) * np.sqrt(len(y)) / total
        return HeldOut(
            float(1 - by_labels.sum() / total), float(1 - by_model.sum() / total), float(margin)
        )
