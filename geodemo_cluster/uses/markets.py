"""Markets: which clusters customers come from, and where there should be more."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array
from ..classification.assignment import code_column, name_column
from ..classification.output_fields import OutputColumn
from ..compute import progress
from ..data.areas import AreasLike, as_areas
from ..data.reading import Reading
from ..docstrings import documented
from ..errors import InputError
from ..evaluation.rates import Rates
from ..notes import Note
from .classified import Classified, Grouping, classified
from .customers import CustomerTotals, count_customers
from .expectation import Expectation, HeldOut
from .tables import PARAMETERS, as_frame, ranks

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Market:
    """The customers that each area has and should have, as `market` finds them."""

    grouping: Grouping
    custom: CustomerTotals
    value: str | None  # the field that is summed, if customers are not just counted
    rates: Rates  # by group
    expected: Array  # by area
    held_out: HeldOut | None

    @property
    def gaps(self) -> Array:
        """How far each area falls short of what is expected."""
        return self.expected - self.custom.amounts

    @property
    def unmatched(self) -> int:
        """The number of customers who are in no area."""
        return self.custom.listed - int(self.custom.counts.sum())

    @property
    def best_first(self) -> Array:
        """The groups' positions, from the highest rate to the lowest."""
        return np.argsort(-self.rates.values, kind="stable")

    def columns(self) -> list[OutputColumn]:
        """Make the output fields, with a row for each row of the table."""
        found = (
            ("actual", float if self.value else int, self.custom.amounts),
            ("expected", float, self.expected),
            ("gap", float, self.gaps),
            ("rank", int, ranks(self.gaps)),
        )
        spread = self.grouping.observed.for_all_rows
        return [OutputColumn(name, kind, spread(values)) for name, kind, values in found]

    def table_columns(self) -> list[OutputColumn]:
        """Make the table of groups, best first."""
        rates, order, groups = self.rates, self.best_first, self.grouping.groups
        actual, base = (100 * each[order] / each.sum() for each in (rates.totals, rates.bases))
        lower, upper = rates.index_interval()
        return [
            code_column("cluster", groups, order),
            name_column("name", groups, order),
            OutputColumn("customers", int, self.grouping.totals(self.custom.counts)[order]),
            OutputColumn("actual", float if self.value else int, rates.totals[order]),
            OutputColumn("base", float, rates.bases[order]),
            OutputColumn("pct_actual", float, actual),
            OutputColumn("pct_base", float, base),
            OutputColumn("rate", float, rates.values[order]),
            OutputColumn("index", float, rates.indices[order]),
            OutputColumn("lower", float, lower[order]),
            OutputColumn("upper", float, upper[order]),
            OutputColumn("cum_actual", float, np.cumsum(actual)),
            OutputColumn("cum_base", float, np.cumsum(base)),
        ]

    def to_frame(self) -> "DataFrame":
        """Return a data frame with a row for each area."""
        return as_frame(self.columns(), self.grouping.areas.index)

    def table(self) -> "DataFrame":
        """Return a data frame with a row for each group, best first."""
        return as_frame(self.table_columns())


@documented(PARAMETERS)
def market(
    areas: AreasLike | Classified,
    customers: AreasLike,
    base: str | None = None,
    value: str | None = None,
    customer_area: str | None = None,
    id_field: str | None = None,
    *,
    no_data: str = "",
    real_values: str = "",
    decimal_mark: str = "",
) -> Market:
    """Each cluster's share of the customers, and each area's gap from what its kind would give.

    Parameters
    ----------
    customers : GeoDataFrame or data frame
        Points in any CRS, or rows with area codes.
    base : str, optional
        The areas' field of possible customers. By default, the classification's population.
    value : str, optional
        The customers' field to add up, such as spend. By default they are counted.
    customer_area : str, optional
        The customers' field of area codes, which is then used in place of any geometry.
    id_field : str, optional
        The areas' field of those codes.
    no_data : str, optional
        Values of `value`, between semicolons, that mean "missing". None is ever guessed.
    real_values : str, optional
        Values that only look as if they did.
    decimal_mark : {".", ","}, optional
        For a `value` in text that could be read either way.

    Returns
    -------
    Market
        `to_frame()` has each area's `actual`, `expected`, `gap` (expected less actual) and `rank`.
        `table()` has the clusters, best first. `held_out` says how well `expected` foretells.

    Examples
    --------
    >>> from geodemo_cluster import uses
    >>> areas = {"id": ["a", "b", "c"], "cluster": [1, 1, 2], "homes": [40, 60, 100]}
    >>> found = uses.market(areas, {"in": list("aaac")}, "homes", None, "in", "id")
    >>> found.table()["index"].tolist()
    [150.0, 50.0]
    """
    with progress.stage(0, 0.1):
        grouping = classified(areas).read(base)
    with progress.stage(0.1, 0.7):
        reading = Reading(no_data, real_values, decimal_mark)
        custom = count_customers(
            grouping, as_areas(customers), value, customer_area, id_field, reading
        )
    labels, bases, amounts = grouping.labels, grouping.population, custom.amounts
    known = labels >= 0
    used = known & (bases > 0)
    if amounts[used].sum() <= 0:
        what = f"The total of '{value}' is not above 0" if value else "There is no customer"
        raise InputError(f"{what} in the areas that have a cluster and a base.")
    _note_doubts(grouping, custom.counts)
    levels = [grouping.top.labels, *[labels] * (grouping.top is not grouping)]
    U = grouping.memberships
    model = Expectation(
        amounts[used],
        bases[used],
        [each[used].clip(0) for each in levels],
        None if U is None else U[used],
        custom.min_dispersion,
    )
    expected = np.where(known, 0.0, np.nan)
    with progress.stage(0.7, 1):
        expected[used] = model.expected() * amounts[used].sum() / model.y.sum()
        held_out = model.held_out()
    rates = Rates.of(labels[known], amounts[known], bases[known], len(grouping.groups))
    return Market(grouping, custom, value, rates, expected, held_out)


def _note_doubts(grouping: Grouping, counts: Array) -> None:
    """Warn of a missing base, and of customers who count in no group's rate."""
    if grouping.population_field is None:
        text = (
            "There is no base, so all areas count alike, and large ones look like good ones. "
            "Choose their population or their households as the base."
        )
        grouping.observed.note([Note("no_base", text, True)])
    known, is_empty = grouping.labels >= 0, grouping.population == 0
    text = "In areas that have no cluster, and so left out of the clusters' figures: {}."
    grouping.note("customers_no_cluster", text, counts[~known].sum(), "customer", True)
    text = "In areas whose base is 0 or NULL, where none are expected: {}."
    grouping.note("customers_no_base", text, counts[known & is_empty].sum(), "customer", True)
