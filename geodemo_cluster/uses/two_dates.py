"""The variables of paired areas at two dates: how the whole layer shifted, and undoing that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.libraries import Sparse
from ..data.variables import Variable
from .classified import Grouping
from .tables import ratio

# A variable has shifted if the median area's change is this many standard deviations, and this
# share of the areas that changed went the same way, by this many standard errors above a half.
MIN_SHIFT, MIN_AGREEING, MIN_SIGN_SCORE = 0.2, 2 / 3, 4
MAX_REDRAWN = 0.1  # of an area's ground, which another drawing of its outline may lose or gain


@dataclass(frozen=True)
class Shift:
    """A variable that rose, or fell, nearly everywhere."""

    variable: Variable
    before: float  # this and the next are medians
    after: float
    size: float  # the median change, in earlier standard deviations
    agreeing: float  # the share of the areas that went that way


@dataclass(frozen=True)
class TwoDates:
    """The variables that two results both measure. Columns follow `variables`."""

    earlier: Grouping
    later: Grouping
    shares: Sparse  # (earlier areas, later areas): how each of the first lies in the second

    @cached_property
    def variables(self) -> list[Variable]:
        schemes = [each.scheme for each in (self.earlier, self.later) if each.scheme]
        if not (schemes and all(scheme.levels for scheme in schemes)):  # the labels are others'
            return []
        known, theirs = {v.name for v in schemes[0].variables}, self.later.observed.real.names
        return [v for v in self.earlier.observed.variables if v.name in known and v.name in theirs]

    @cached_property
    def before(self) -> Array:
        """The earlier areas' values."""
        return self._values(self.earlier)

    @cached_property
    def later_values(self) -> Array:
        """The later areas' values."""
        return self._values(self.later)

    def after(self) -> Array:
        """Work out the later values in the earlier areas' places. They are too large to keep."""
        found = np.empty(self.before.shape, order="F")
        for j, column in enumerate(self.later_values.T):
            found[:, j] = averaged(self.shares, column)
        return found

    @cached_property
    def is_same_ground(self) -> Array:
        """Mark the earlier areas that were neither split nor merged."""
        largest = self.shares.max(axis=1).toarray().ravel()
        gathered = self.shares @ np.asarray(self.shares.sum(axis=0)).ravel()
        return (largest >= 1 - MAX_REDRAWN) & (gathered <= 1 + 2 * MAX_REDRAWN)

    def _values(self, grouping: Grouping) -> Array:
        real = grouping.observed.real
        places = [real.names.index(variable.name) for variable in self.variables]
        return real.values if places == list(range(len(real.names))) else real.values[:, places]

    def _paired(self, j: int) -> tuple[Array, Array]:
        """One variable at both dates, in the areas that have it at both."""
        progress.report()
        before, after = self.before[:, j].copy(), averaged(self.shares, self.later_values[:, j])
        known = ~np.isnan(before + after)
        return before[known], after[known]

    def shifts(self) -> list[Shift]:
        """Find the variables that count in the clusters and have shifted, the furthest first."""
        found = []
        for j, variable in enumerate(self.variables):
            before, after = self._paired(j)
            if not (variable.weight and len(before) and before.std()):
                continue
            signs, size = np.sign(after - before), np.median(after - before) / before.std()
            changed, agreeing = np.count_nonzero(signs), np.sum(signs == np.sign(size))
            if (
                abs(size) >= MIN_SHIFT
                and agreeing >= MIN_AGREEING * changed
                and 2 * agreeing - changed >= MIN_SIGN_SCORE * np.sqrt(changed)
            ):
                medians = float(np.median(before)), float(np.median(after))
                found.append(Shift(variable, *medians, float(size), agreeing / len(signs)))
        return sorted(found, key=lambda shift: -abs(shift.size))

    def as_at_earlier(self, j: int, later_values: Array) -> Array:
        """Give later values of variable `j` the earlier ones of the same rank in paired areas."""
        return _translated(later_values, *self._paired(j)[::-1])

    def as_at_later(self, j: int, earlier_values: Array) -> Array:
        """Do the reverse of `as_at_earlier`."""
        return _translated(earlier_values, *self._paired(j))


def _translated(values: Array, source: Array, target: Array) -> Array:
    found = values.copy()
    if len(source):
        distinct, firsts, ties = np.unique(np.sort(source), return_index=True, return_counts=True)
        order = np.argsort(found)  # which makes the search several times faster
        means = np.add.reduceat(np.sort(target), firsts) / ties
        moved = np.interp(found[order], distinct, means)
        found[order] = np.where(np.isnan(found[order]), np.nan, moved)
    return found


def averaged(shares: Sparse, values: Array) -> Array:
    """Average the known values by each row of `shares`, or give NaN."""
    values = np.ascontiguousarray(values)
    known = ~np.isnan(values)
    return ratio(shares @ np.where(known, values, 0), shares @ known.astype(float))
