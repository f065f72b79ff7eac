"""What `market` finds, and its tables: by area, by group, by ward and by customer."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...checks import Array
from ...classification.assignment import code_column, name_column
from ...classification.output_fields import LEVEL_FIELDS, OutputColumn
from ...data.areas import Areas
from ...errors import InputError
from ...evaluation.rates import Rates
from ..classified import Grouping
from ..tables import as_frame
from .customers import CustomerTotals
from .estimates import Estimates, UnitTotals
from .model import HeldOut

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Market:
    """The customers that each area has and should have, as `market` finds them."""

    grouping: Grouping
    customers: Areas
    custom: CustomerTotals
    value: str | None  # the field that is summed, if customers are not just counted
    in_trade_area: Array  # by area
    sites: Array  # (sites, 2), in the areas' CRS
    reach: str  # "sites", "surface", or "" if the model has none
    estimates: Estimates  # by area
    rates: Rates  # by group, in the trade area
    adjusted: Array  # (3, groups): the index at even reach, and the ends of its interval
    by_unit: UnitTotals | None
    held_out: HeldOut | None

    @property
    def expected(self) -> Array:
        """What each area gives if it is like others of its kind and reach."""
        return self.estimates.expected

    @property
    def gaps(self) -> Array:
        """How far each area falls short of what is expected, once chance is allowed for."""
        return self.estimates.gaps

    @property
    def unmatched(self) -> int:
        """The number of customers who are in no area."""
        return self.custom.listed - int(self.custom.counts.sum())

    @cached_property
    def best_first(self) -> Array:
        """The groups' positions, from the highest adjusted index to the lowest."""
        return np.argsort(-self.adjusted[0], kind="stable")

    @property
    def _amount(self) -> type:
        return float if self.value else int

    def columns(self) -> list[OutputColumn]:
        """Make the output fields, with a row for each row of the table."""
        spread, columns = self.grouping.observed.for_all_rows, self.estimates.columns(self._amount)
        return [OutputColumn(each.name, each.kind, spread(each.values)) for each in columns]

    def table_columns(self) -> list[OutputColumn]:
        """Make the table of groups, best first."""
        rates, order, groups = self.rates, self.best_first, self.grouping.groups
        actual, base = (100 * each[order] / each.sum() for each in (rates.totals, rates.bases))
        counts = self.grouping.totals(self.custom.counts * self.in_trade_area)
        lower, upper = rates.index_interval()
        adjusted = zip(("adjusted", "adj_lo", "adj_hi"), self.adjusted[:, order], strict=True)
        return [
            code_column("cluster", groups, order),
            name_column("name", groups, order),
            *(OutputColumn(name, float, values) for name, values in adjusted),
            OutputColumn("customers", int, counts[order]),
            OutputColumn("actual", self._amount, rates.totals[order]),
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

    def summary_columns(self) -> list[OutputColumn]:
        """Make the table of wards, or whatever else the summary's field names."""
        if self.by_unit is None:
            raise InputError("There is no summary. Give a summary_field to sum the areas by.")
        units, estimates = self.by_unit.units, self.by_unit.estimates
        figures = [OutputColumn("base", float, estimates.bases), *estimates.columns(self._amount)]
        is_taken = units.field.casefold() in ("fid", *(each.name for each in figures))
        name = f"by_{units.field}" if is_taken else units.field
        if all(isinstance(each, int) for each in units.names):
            return [OutputColumn(name, int, np.array(units.names, float)), *figures]
        return [OutputColumn(name, str, np.array([*map(str, units.names)], object)), *figures]

    def tag_columns(self) -> list[OutputColumn]:
        """Make each customer's codes and names, at every level of the classification."""
        columns = []
        for number in sorted(self.grouping.fields):
            level, (code, name) = self.grouping.at_level(number), LEVEL_FIELDS[number]
            labels = np.append(level.labels, -1)[self.custom.area_of_customer]
            columns.append(code_column(code, level.groups, labels))
            columns.append(name_column(name, level.groups, labels))
        return columns

    def to_frame(self) -> "DataFrame":
        """Return a data frame with a row for each area."""
        return as_frame(self.columns(), self.grouping.areas.index)

    def table(self) -> "DataFrame":
        """Return a data frame with a row for each group, best first."""
        return as_frame(self.table_columns())

    def summary(self) -> "DataFrame":
        """Return a data frame with a row for each value of `summary_field`."""
        return as_frame(self.summary_columns())

    def tags(self) -> "DataFrame":
        """Return each customer's groups and their names, to join to the customer list."""
        return as_frame(self.tag_columns(), self.customers.index)
