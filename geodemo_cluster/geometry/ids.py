"""Matching the areas of weights, shapes and data frames by their ids."""

import warnings
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..errors import InputError
from ..notes import GeoDemoWarning, listed


@dataclass(frozen=True)
class AreaIds:
    """The ids of some areas, in order.

    Ids that are not `binding` give way to the order of the rows where they settle nothing.
    """

    values: list[Hashable]
    binding: bool = True
    may_be_row_numbers: bool = False  # as libpysal's are, when it was given no ids

    def positions_of(self, ids: Sequence[Hashable] | None, owner: str, other: str) -> Array | None:
        """Where each of the `other`'s ids is among these, or None to pair the rows in order."""
        if ids is None or (wanted := list(ids)) == self.values:
            return None
        position = {value: row for row, value in enumerate(self.values)}
        found = np.array([position.get(value, -1) for value in wanted], np.intp)
        if not np.array_equal(np.sort(found), np.arange(len(self.values))):
            if not self.binding:
                return None
            raise InputError(
                f"The ids of {owner} cannot be matched to those of {other}: "
                f"{self._mismatch(wanted, owner, other)}. Give both the same index, or pass a "
                "plain array to pair the rows in order."
            )
        unsure = _counts_up(wanted) or (self.may_be_row_numbers and _counts_up(self.values))
        if unsure and not self.binding:
            text = (
                f"The ids of {owner} and of {other} are in different orders, but may be mere row "
                "numbers, so the rows were paired in order. To match them by id, pass a libpysal "
                "graph itself, or use with_ids. To keep this order, pass a plain array."
            )
            warnings.warn(text, GeoDemoWarning, stacklevel=2)
            return None
        return found

    def _mismatch(self, wanted: list[Hashable], owner: str, other: str) -> str:
        for name, these, those in ((other, wanted, self.values), (owner, self.values, wanted)):
            known = set(those)
            if alone := [repr(value) for value in these if value not in known]:
                return f"{listed(alone, 3)} can be found only in {name}"
        counts = Counter(wanted) | Counter(self.values)
        return f"some repeat ({listed((repr(v) for v, n in counts.items() if n > 1), 3)})"


def _counts_up(ids: list[Hashable]) -> bool:
    return ids == list(range(len(ids)))
