"""How many moves chance would give, and which moves are beyond it.

A share of n people or homes is taken as a binomial draw. A move from one cluster to another is
measured along the line between their centres, as z standard errors. Long steps cross a border more
often than short ones, in proportion to their length, so among the moves that chance makes,

    P(z > t) = exp(-t² / 2).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute import progress
from .classified import Grouping
from .markets.shortfalls import FALSE_DISCOVERIES, discoveries
from .reclassifying import Reclassifier, Standing
from .tables import ratio
from .two_dates import TwoDates, averaged

MAX_REDRAWS, REDRAWN_AREAS = 10, 15_000  # a larger layer needs fewer redraws
MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True)
class Chance:
    """The sampling noise of two dates. `bases` has each count's denominators at both."""

    dates: TwoDates
    bases: dict[int, tuple[Array, Array]]  # by the variable's column
    is_relative: bool  # whether each date is measured against itself

    @classmethod
    def from_dates(
        cls, dates: TwoDates, earlier: dict[str, Array], later: dict[str, Array], is_relative: bool
    ) -> "Chance | None":
        """Pair the dates' `counted_bases`. None unless at least half of the variables have both."""
        names = [variable.name for variable in dates.variables]
        both = earlier.keys() & later.keys()
        bases = {j: (earlier[name], later[name]) for j, name in enumerate(names) if name in both}
        return cls(dates, bases, is_relative) if bases and 2 * len(bases) >= len(names) else None

    def expected_moves(
        self,
        models: tuple[Reclassifier, Reclassifier],
        count_moves: Callable[[Standing, Standing], int],
        are_separate: bool,
    ) -> float:
        """Count the moves between two redraws of the earlier rates, each under its date's model."""
        dates, rng, counts = self.dates, np.random.default_rng(0), []
        draws = min(max(REDRAWN_AREAS // len(dates.earlier), 1), MAX_REDRAWS)
        for draw in range(draws):
            found = []
            for date, model in enumerate(models):
                step = 2 * draw + date
                with progress.stage(step / (2 * draws), (step + 1) / (2 * draws)):
                    found.append(model.standing(self._redrawn(date, are_separate, rng)))
            counts.append(count_moves(*found))
        return float(np.mean(counts))

    def _redrawn(
        self, date: int, are_separate: bool, rng: np.random.Generator
    ) -> Iterator[tuple[str, Array]]:
        """Draw each variable again for one date's areas, as if none of them had changed."""
        dates = self.dates
        back = dates.shares.T.tocsr()
        for j, variable in enumerate(dates.variables):
            progress.report()
            values = dates.before[:, j]
            if date:
                values, own = averaged(back, values), dates.later_values[:, j]
                values = dates.as_at_later(j, values) if are_separate else values
                values = np.where(np.isnan(values + own), own, values)
            if j in self.bases:
                per, base = variable.per, self.bases[j][date]
                rates = np.nan_to_num(values / per).clip(0, 1)
                drawn = per * ratio(rng.binomial(base.round().astype(np.int64), rates), base)
                values = np.where(np.isnan(values), np.nan, drawn)
            yield variable.name, values

    def are_beyond(self, movers: Array, after: Array, matches: Array) -> Array:
        """Mark the moves that are beyond chance, with false discoveries held at 5%.

        `after` is each earlier area's later group, and `matches` each of those's earlier one.
        """
        if not movers.size:
            return np.zeros(0, bool)
        dates, labels = self.dates, self.dates.earlier.labels
        now = later = dates.after()
        if self.is_relative:
            later = np.array([dates.as_at_earlier(*each) for each in enumerate(now.T)]).T
        centres = _centres(dates.before, labels, len(dates.earlier.groups))
        reached = np.where(matches[:, None] >= 0, centres[matches], np.nan)
        reached = np.where(np.isnan(reached), _centres(later, after, len(matches)), reached)
        spreads = _deviations(dates.before)
        weights = ratio(np.array([variable.weight for variable in dates.variables]), spreads**2)
        steps = later[movers] - dates.before[movers]
        towards = np.nan_to_num((reached[after[movers]] - centres[labels[movers]]) * weights)
        towards[np.isnan(steps)] = 0
        stretch = ratio(spreads, _deviations(now)) if self.is_relative else 1
        variances = self._variances(towards, dates.before[movers], 0, movers)
        variances += self._variances(np.nan_to_num(towards * stretch), now[movers], 1, movers)
        for j in set(range(len(spreads))) - self.bases.keys():
            variances += (towards[:, j] * _usual_change(later[:, j] - dates.before[:, j])) ** 2
        scores = np.nan_to_num(ratio(np.nansum(towards * steps, axis=1), np.sqrt(variances)))
        return discoveries(np.exp(-(scores.clip(0) ** 2) / 2), movers >= 0, FALSE_DISCOVERIES)

    def _variances(self, weights: Array, values: Array, date: int, areas: Array) -> Array:
        """Work out the sampling variance of a weighted sum of some areas' shares at one date.

        Shares of one base may exclude each other, so they get the multinomial's if that is more.
        """
        variables, total = self.dates.variables, np.zeros(len(areas))
        for name in {variables[j].denominator for j in self.bases}:
            own = [j for j in self.bases if variables[j].denominator == name]
            base = self.bases[own[0]][date]
            base = (self.dates.shares[areas] @ base if date else base[areas]).clip(1)[:, None]
            per = [variables[j].per for j in own]
            rates = (np.nan_to_num(values[:, own] / per).clip(0, 1) * base + 0.5) / (base + 1)
            amounts = weights[:, own] * per
            alone = (amounts**2 * rates * (1 - rates)).sum(axis=1)
            together = (amounts**2 * rates).sum(axis=1) - (amounts * rates).sum(axis=1) ** 2
            total += np.maximum(alone, together) / base[:, 0]
        return total


def counted_bases(grouping: Grouping) -> dict[str, Array]:
    """Find the denominators of the variables that are whole counts among a whole number."""
    found = {}
    for name, (counts, bases) in grouping.observed.counts().items():
        is_whole = not any((each > np.floor(each)).any() for each in (counts, bases))
        if is_whole and np.mean(counts > bases) < 0.01 and bases.max() < 2**53:
            found[name] = bases
    return found


def _centres(values: Array, labels: Array, count: int) -> Array:
    """Average the known values in each group."""
    found = np.empty((count, values.shape[1]))
    for j, column in enumerate(values.T):
        known = (labels >= 0) & ~np.isnan(column)
        sums, sizes = (np.bincount(labels[known], w, count) for w in (column[known], None))
        found[:, j] = ratio(sums, sizes)
    return found


def _deviations(values: Array) -> Array:
    return np.array([c[~np.isnan(c)].std() if not np.isnan(c).all() else 0 for c in values.T])


def _usual_change(changes: Array) -> float:
    """Estimate the noise of a variable that has no counts, from how most areas changed."""
    changes = changes[~np.isnan(changes)]
    return (
        MAD_TO_DEVIATION * float(np.median(abs(changes - np.median(changes))))
        if changes.size
        else 0
    )
