"""The range that each region's total must lie in, and the refusal of one that cannot be kept."""

import math
from dataclasses import dataclass

import numpy as np

from ...checks import Array, RowNamer
from ...errors import InputError
from ...notes import counted

ROUNDING = 1e-12


def format_amount(amount: float) -> str:
    """An amount as text, with thousands separators and no needless decimals."""
    return f"{amount:,.0f}" if abs(amount) >= 1e5 else f"{amount:,.6g}"


@dataclass(frozen=True)
class Limits:
    """The range that a region's total must lie in."""

    low: float = 0.0
    high: float = math.inf

    @property
    def are_binding(self) -> bool:
        """Whether any total could lie outside the range."""
        return self.low > 0 or self.high < math.inf

    def missed(self, totals: Array) -> Array:
        """How far each total lies outside the range."""
        short, over = self.low * (1 - ROUNDING) - totals, totals - self.high * (1 + ROUNDING)
        return np.maximum(np.maximum(short, over), 0)


@dataclass(frozen=True)
class Demands:
    """What the caller asks of the regions' totals, whatever their number."""

    amounts: Array
    balance: float | None  # per cent
    least: float | None
    floor: "Demands | None" = None  # a least total of a second amount

    def limits(self, n_regions: int) -> Limits:
        """The range that each total must lie in, for this many regions."""
        if self.balance is None:
            return Limits(self.least or 0.0)
        mean = float(self.amounts.sum()) / n_regions
        leeway = mean * self.balance / 100
        return Limits(max(mean - leeway, self.least or 0.0), mean + leeway)

    def misses(self, labels: Array) -> Array:
        """How far each region's total lies below the limits (negative) or above them."""
        totals = np.bincount(labels, self.amounts)
        limits = self.limits(len(totals))
        return np.where(limits.missed(totals), totals - totals.clip(limits.low, limits.high), 0)

    def are_met(self, labels: Array) -> bool:
        return not self.misses(labels).any() and (self.floor is None or self.floor.are_met(labels))

    def max_regions(self) -> int:
        """A number of regions that no division can pass."""
        most = self.floor.max_regions() if self.floor else len(self.amounts)
        return min(most, self._max_with_least(), self._max_in_balance())

    def check(self, n_regions: int, describe_row: RowNamer) -> None:
        """Refuse a number of regions that the totals alone show to be impossible."""
        n, total = len(self.amounts), self.amounts.sum()
        asked = counted(n_regions, "region")
        if n_regions > n:
            raise InputError(f"{asked} cannot be made from {counted(n, 'area')}. Ask for fewer.")
        if self.floor:
            self.floor.check(n_regions, describe_row)
        if self.least and n_regions > (most := self._max_with_least()):
            remedy = f"Ask for at most {most:,}, or lower" if most else "Lower"
            uneven = ", much of it in areas that pass the least alone"
            raise InputError(
                f"{asked} of at least {format_amount(self.least)} cannot be made: the areas hold "
                f"{format_amount(total)} in all"
                f"{uneven if total >= n_regions * self.least else ''}. {remedy} the least amount."
            )
        if n_regions > (most := self._max_in_balance()):
            row = int(self.amounts.argmax())
            needed = math.ceil(100 * (self.amounts[row] * n_regions / total - 1))
            raise InputError(
                f"{asked} cannot be within {self.balance:g}% of their mean, "
                f"{format_amount(total / n_regions)}: {describe_row(row)} alone holds "
                f"{format_amount(self.amounts[row])}. Ask for at most "
                f"{counted(most, 'region')}, allow at least {needed:,}%, or use smaller areas."
            )

    def _max_with_least(self) -> int:
        if not self.least:
            return len(self.amounts)
        return int(np.minimum(self.amounts / self.least, 1).sum() * (1 + ROUNDING))

    def _max_in_balance(self) -> int:
        if self.balance is None:
            return len(self.amounts)
        room = self.amounts.sum() * (1 + self.balance / 100)
        return int(room / self.amounts.max() * (1 + ROUNDING))
