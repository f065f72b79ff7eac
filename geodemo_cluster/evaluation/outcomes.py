"""How an outcome that took no part in the fit differs between clusters."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, RowNamer, as_amounts, row_number
from ..data.read_table import read_aloud
from ..docstrings import documented
from ..errors import InputError
from ..geometry.locations import Coords
from .map_scales import MapScales
from .rates import Rates
from .shared_docs import PARAMETERS


@dataclass(frozen=True)
class Outcome:
    """An outcome's rate in each cluster, with its 95% interval, or NaN where it has no value."""

    areas: Array  # that have a value
    bases: Array  # the denominator or population behind each rate
    rates: Array
    lower: Array
    upper: Array
    overall: float
    deviation: float  # between areas
    is_amount: bool  # never negative, so that an index and a Lorenz curve mean something

    @property
    def index_scores(self) -> Array:
        """Each cluster's rate, where the overall rate is 100."""
        return 100 * self.rates / (self.overall if self.is_amount else np.nan)

    @property
    def z_scores(self) -> Array:
        """Each cluster's distance from the overall rate, in standard deviations between areas."""
        return (self.rates - self.overall) / (self.deviation or np.nan)

    def lorenz(self) -> tuple[Array, Array]:
        """The Lorenz curve: shares of the base and of the outcome, from the lowest rate up."""
        order = np.argsort(self.rates)[: np.isfinite(self.rates).sum()]
        base, outcome = (np.cumsum([0, *v[order]]) for v in (self.bases, self.bases * self.rates))
        return base / base[-1], outcome / (outcome[-1] if self.is_amount else np.nan)

    @property
    def gini(self) -> float:
        """How unevenly the outcome falls over the clusters, from 0 to 1."""
        base, outcome = self.lorenz()
        return float(1 - np.diff(base) @ (outcome[1:] + outcome[:-1]))


@documented(PARAMETERS)
def profile_outcome(
    labels: Array,
    values: ArrayLike,
    population: ArrayLike | None = None,
    denominators: ArrayLike | None = None,
    name: str = "The outcome",
    describe_row: RowNamer = row_number,
    coords: Coords | MapScales | None = None,
    lonlat: bool | None = None,
) -> Outcome:
    """The mean of `values` by population or, with `denominators`, the rate of a count.

    Intervals treat the areas as the sample, so they hold for money in any unit as for counts.
    Give `coords`, or they will be too narrow for an outcome that is smooth over the map.
    NaN is unknown, and leaves its area out. Write 0 for an area that has none.

    Parameters
    ----------
    values : array of shape (n_areas,)
        The outcome, or its count if there are `denominators`.
    population : array of shape (n_areas,), optional
        Weighs the mean.
    denominators : array of shape (n_areas,), optional
        What `values` are counts among.
    name : str
        Names the outcome in messages.
    describe_row : callable
        Names an area in messages, from its position.
    coords : GeoSeries or array of shape (n_areas, 2), optional
        Where the areas lie, in the order of `labels`. Intervals then allow for alike neighbours.
    lonlat : bool, optional
        Whether plain `coords` are in degrees.

    Returns
    -------
    Outcome
        With `rates`, their 95% intervals, `index_scores` and `gini`.

    Examples
    --------
    >>> from geodemo_cluster import evaluation
    >>> evaluation.profile_outcome([0, 0, 1], [1, 2, 9], denominators=[10, 20, 30]).rates.tolist()
    [0.1, 0.3]
    """
    labels, numbers = np.asarray(labels), read_aloud(values, name, describe_row)
    count, given = int(labels.max()) + 1, population if denominators is None else denominators
    bases = np.ones(len(labels))
    if given is not None:
        what = "The denominator or population"
        bases = as_amounts(read_aloud(given, what, describe_row), len(labels), what, describe_row)
    if denominators is not None:
        as_amounts(numbers, len(labels), name, describe_row)
        numbers = numbers / np.where(bases > 0, bases, np.nan)
    rows = (labels >= 0) & ~np.isnan(numbers) & (bases > 0)
    if not rows.any():
        raise InputError(f"{name} has no value in any classified area with a population.")
    labels, numbers, bases = labels[rows], numbers[rows], bases[rows]
    areas, overall = np.bincount(labels, minlength=count), np.average(numbers, weights=bases)
    found = Rates.of(labels, bases * numbers, bases, count)
    if coords is not None:
        scales = coords if isinstance(coords, MapScales) else MapScales.from_coords(coords, lonlat)
        if len(scales.blocks) != len(rows):
            raise InputError(f"coords has {len(scales.blocks):,} rows, not {len(rows):,}.")
        found = scales.subset(rows).widened(found, labels, bases * (numbers - found.values[labels]))
    lower, upper = found.symmetric_interval() if denominators is None else found.interval()
    deviation = np.sqrt(np.average((numbers - overall) ** 2, weights=bases))
    is_amount = bool(numbers.min() >= 0 and overall > 0)
    figures = found.bases, found.values, lower, upper, float(overall), float(deviation)
    return Outcome(areas, *figures, is_amount)


def may_hide_zeros(values: Array, is_blank: Array, is_count: bool) -> bool:
    """Whether blanks may stand for 0, as a join leaves them where it finds nothing to count."""
    known = values[~np.isnan(values)]
    if not (is_blank.any() and known.size and known.min() > 0):
        return False
    return is_count or bool(known.min() == 1 and (known % 1 == 0).all())
