"""The values that a variable had in the fit, to tell new extremes and other units from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..data.table import Table
from ..data.variables import Variable
from ..engine.passes import extremes, over_rows
from ..errors import InputError
from ..notes import listed

MARGIN = 0.01  # of the range, so that rounding marks nothing
FEW_AREAS = 5  # fewer may simply be extreme, unless most of their variables are
SAMPLE_SIZE = 20_000
RatioCounts = Mapping[str, tuple[Array, Array]]  # the numerator and the denominator of each ratio
NO_COUNTS: RatioCounts = {}


@dataclass(frozen=True)
class FittedRange:
    """The values that one variable had in the fit, in real units.

    No set of the fitted areas ever passes for other units.
    """

    low: float
    high: float
    mean: float
    small: int  # areas from 0 to 1, which might be taken for fractions
    is_whole: bool  # its values or, for a ratio, its counts
    is_guessed: bool = False  # from a bare estimator's scaling; too rough to mark areas by

    @classmethod
    def from_scaling(cls, mean: float, deviation: float) -> "FittedRange":
        """Guess a wide range from a variable's mean and standard deviation."""
        return cls(mean - 10 * deviation, mean + 10 * deviation, mean, 20, False, True)

    def other_units(
        self, values: Array, counts: Sequence[Array] = (), per: float | None = None
    ) -> str | None:
        """Say what the values seem to be, if plainly not in the fitted units.

        `counts` are the numerator and the denominator of a ratio, and `per` is given for a ratio
        that is no percentage.
        """
        low, high, width = self.low, self.high, self.high - self.low
        if not (values.size and width > 0):
            return None
        if counts and self.is_whole:
            # Estimated counts are not whole either, but nor are their bases.
            above, below = counts
            like_rates = (
                not _all_whole(above) and _all_whole(below) and above.max() <= max(per or 0, 100)
            )
            if like_rates and not self.mean / 1.5 <= values.mean() <= self.mean * 1.5:
                return "rates, where the model had counts"
        whole = per or 100
        is_part = high <= 1.005 * whole or (self.is_whole and not per)  # which a density is not
        if counts and is_part and np.median(values) <= max(high, whole):
            return None  # a share of a count has no unit, however unusual it is
        is_per_cent = 2 < self.mean < 100 and (self.is_guessed or (low >= 0 and high <= 100.5))
        is_fraction = values.min() >= 0 and 0 < values.max() <= 1
        if not per and is_per_cent and is_fraction and (len(values) > self.small or low > 1):
            return "fractions, where the model had percentages"
        became_whole = not self.is_whole and _all_whole(values)
        grew = became_whole or values.mean() > 10 * abs(self.mean)
        if np.mean(values > high + width) > 0.5 or (
            grew and np.mean(values > high + width / 4) > 0.1
        ):
            if not per and high <= 1 and values.max() <= 100:
                return "percentages, where the model had fractions"
            if became_whole:
                return "counts, where the model had rates"
            return None if low >= 0 and values.max() <= 100 else "far larger"
        # The countryside is far less dense than a city, but not in its villages too.
        is_below = np.mean(values < (low / 4 if low > 0 else low - width)) > 0.5
        if is_below and (low <= 0 or values.max() < self.mean / 4):
            return "far smaller"
        return None


def _all_whole(values: Array) -> bool:
    return not (abs(values - np.round(values)) > 1e-6).any()


def fit_ranges(table: Table, counts: RatioCounts = NO_COUNTS) -> list[FittedRange | None]:
    """Find the range of each variable, or None for one with no values."""
    values = table.values
    rows = np.arange(len(values))
    low, high = extremes(values, rows)
    smalls = over_rows(lambda _, block: ((block >= 0) & (block <= 1)).sum(axis=0), values, rows)
    small, sample = np.sum(smalls, axis=0), values[:: len(values) // SAMPLE_SIZE + 1]
    present = ~np.isnan(sample)
    means = np.where(present, sample, 0).sum(axis=0) / present.sum(axis=0).clip(1)
    pairs = zip(table.names, sample.T, strict=True)
    is_whole = np.array([_all_whole(counts.get(name, [column])[0]) for name, column in pairs])
    return [
        None if np.isnan(each[0]) else FittedRange(*each)
        for each in zip(*(a.tolist() for a in (low, high, means, small, is_whole)), strict=True)
    ]


def outside_ranges(table: Table, ranges: Sequence[FittedRange | None]) -> Array:
    """Mark the values that lie beyond those of the fit, as (areas, variables)."""
    low, high = np.transpose(
        [(np.nan, np.nan) if r is None or r.is_guessed else (r.low, r.high) for r in ranges]
    )
    margin = MARGIN * (high - low) + 1e-9 * abs(high)
    return (table.values < low - margin) | (table.values > high + margin)


def check_units(
    table: Table,
    ranges: Sequence[FittedRange | None],
    remedy: str,
    counts: RatioCounts = NO_COUNTS,
    variables: Sequence[Variable] = (),
) -> None:
    """Stop if some variables are plainly in other units than they were fitted in."""
    suspects: dict[str, list[str]] = {}
    pers = {v.name: v.per for v in variables if v.denominator and not v.is_share}
    for name, column, fitted in zip(table.names, table.values.T, ranges, strict=True):
        present = ~np.isnan(column)
        values, parts = column[present], [each[present] for each in counts.get(name, ())]
        if fitted is not None and (verdict := fitted.other_units(values, parts, pers.get(name))):
            suspects.setdefault(verdict, []).append(
                f"'{name}' (mean {values.mean():.3g}, against {fitted.mean:.3g})"
            )
    count = sum(map(len, suspects.values()))
    if count >= (1 if len(table.values) >= FEW_AREAS else max(2, len(ranges) / 2)):
        found = " ".join(
            f"These look {_with_like(v)}: {listed(names)}." for v, names in suspects.items()
        )
        raise InputError(
            f"Some variables seem to be in other units than the model's. {found} {remedy}"
        )


def _with_like(verdict: str) -> str:
    return verdict if verdict.startswith("far") else f"like {verdict}"
