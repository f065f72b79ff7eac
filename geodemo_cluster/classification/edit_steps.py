"""Merges and splits as data. A model stores them, and repeats them on other areas."""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..data.observations import Observations

Code = int | str  # 1, "1a", "1a1"


@dataclass(frozen=True)
class Centres:
    """Points among the transformed variables, and the scale on which areas are near them."""

    variables: tuple[str, ...]
    spreads: tuple[float, ...]
    values: tuple[tuple[float, ...], ...]  # a row for each point; NaN where it is unknown

    def distances(self, observed: Observations) -> Array:
        """Find each area's mean squared gap to each point, over the variables that both have."""
        scaled = observed.table(self.variables).values / self.spreads
        found = np.full((len(scaled), len(self.values)), np.inf)
        for k, point in enumerate(np.array(self.values) / self.spreads):
            gaps = scaled - point
            known = np.count_nonzero(gaps == gaps, axis=1)
            gaps[gaps != gaps] = 0
            np.divide(np.einsum("ij,ij->i", gaps, gaps), known, found[:, k], where=known > 0)
        return found


@dataclass(frozen=True)
class Merge:
    """Groups of one parent become one, which takes the code `into`."""

    codes: tuple[Code, ...]  # the first gives its colour and its name
    into: Code | None = None  # None numbers all the parent's groups again, without a gap


@dataclass(frozen=True)
class Split:
    """A group gives some of its areas to a new one beside it.

    Those are the areas of the lower groups that are `leaving`. Any other area is nearer to one of
    the two `halves`. Without either, the new group gets no area from the model.
    """

    code: Code
    new_code: Code
    leaving: tuple[Code, ...] = ()
    halves: Centres | None = None  # of the areas that stay, and of those that leave
