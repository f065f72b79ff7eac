"""The model's figures for every area, and for the wards or other units that a field names."""

from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...classification.output_fields import OutputColumn
from ...errors import InputError
from ..classified import Grouping
from ..tables import ranks, ratio
from .customers import CustomerTotals
from .model import MarketModel


@dataclass(frozen=True)
class Estimates:
    """What some areas, or some wards, have and should have. NaN is unknown."""

    bases: Array
    actual: Array
    demand: Array
    expected: Array
    gaps: Array
    short: Array  # beyond chance
    overall_rate: float  # of the trade area

    @property
    def demand_indices(self) -> Array:
        """Demand for a unit of base, where that of the trade area is 100."""
        return 100 * ratio(self.demand, self.bases) / self.overall_rate

    def columns(self, amount: type) -> list[OutputColumn]:
        """Make the output fields. `amount` is the type of `actual`."""
        return [
            OutputColumn("actual", amount, self.actual),
            OutputColumn("demand", float, self.demand),
            OutputColumn("demand_ix", float, self.demand_indices),
            OutputColumn("expected", float, self.expected),
            OutputColumn("gap", float, self.gaps),
            OutputColumn("rank", int, ranks(self.gaps)),
            OutputColumn("short", int, self.short * 1.0),
        ]


@dataclass(frozen=True)
class Units:
    """The wards, districts or territories that a field of the areas names."""

    field: str
    names: list[object]
    of_area: Array  # or -1
    judged: Array  # whether each lies far enough within the trade area

    @classmethod
    def of(cls, grouping: Grouping, field: str, inside: Array, is_inferred: bool) -> "Units":
        """Number the units. An inferred trade area's edge is rough, so it must hold half of one."""
        cells = grouping.observed.stored(field)
        own = {cell: _unit_name(cell) for cell in set(cells)}
        names = sorted({*own.values()} - {None}, key=lambda name: (isinstance(name, str), name))
        if not names:
            raise InputError(f"No area has a value in '{field}', so there is nothing to sum by.")
        place = {name: position for position, name in enumerate(names)}
        of_area = np.array([place.get(own[cell], -1) for cell in cells], np.intp)
        text = "Left out of the summary, for having no value in its field: {}."
        grouping.note("areas_no_unit", text, np.sum(of_area < 0), "area", True)
        bases = grouping.population * (grouping.labels >= 0)
        within, whole = (np.bincount(of_area + 1, each)[1:] for each in (bases * inside, bases))
        return cls(field, [*names], of_area, (within > 0) & (within >= is_inferred * whole / 2))

    def totals(self, values: Array) -> Array:
        """Sum the areas' known values by unit."""
        return np.bincount(self.of_area + 1, np.nan_to_num(values), len(self.names) + 1)[1:]


def _unit_name(cell: object) -> int | str | None:
    """Read a cell as a whole number or as text. An empty one is None."""
    if isinstance(cell, int | float) and float(cell).is_integer():
        return int(cell)
    return None if cell is None else str(cell).strip() or None


@dataclass(frozen=True)
class UnitTotals:
    """The market by unit. A judged unit's figures are for its part of the trade area."""

    units: Units
    of_area: Array  # the unit whose figures hold the area, or -1
    estimates: Estimates


def estimate(
    grouping: Grouping,
    custom: CustomerTotals,
    model: MarketModel,
    inside: Array,
    units: Units | None,
) -> tuple[Estimates, UnitTotals | None]:
    """Find the shortfalls, first by unit and then by area, and gather all the figures."""
    seen, bases, has_group = model.seen, grouping.population, grouping.labels >= 0
    if units:  # with one more, for the areas that are in none
        numbers, judged = units.of_area[seen] + 1, np.append(False, units.judged)
        present, numbers = np.unique(numbers, return_inverse=True)
        short_units = model.find_short(numbers, judged[present])
    short = np.zeros(len(seen), bool)
    short[seen] = model.find_short(None, np.ones(seen.sum(), bool))
    expected, gaps = np.where(has_group & inside, [[0.0], [0.0]], np.nan)
    expected[seen], shared = model.expected(), np.zeros(seen.sum())
    if units:
        unit_gaps = model.unit_gaps(numbers, judged[present], short_units) * judged[present]
        shared = expected[seen] * (unit_gaps / np.bincount(numbers, expected[seen]))[numbers]
    gaps[seen] = model.area_gaps(short[seen], shared)
    demand = np.where(has_group & (bases == 0), 0, model.demand())
    overall = custom.capped[seen].sum() / bases[seen].sum()
    by_area = Estimates(bases, custom.amounts, demand, expected, gaps, short, overall)
    if not units:
        return by_area, None
    lasting, marks = np.zeros(len(judged)), np.zeros(len(judged), bool)
    lasting[present], marks[present] = unit_gaps, short_units
    return by_area, _summary(units, by_area, inside, lasting[1:], marks[1:])


def _summary(
    units: Units, areas: Estimates, inside: Array, gaps: Array, short: Array
) -> UnitTotals:
    """Sum the areas' figures by unit, beside the units' own `gaps` and marks."""
    counted = inside | ~units.judged[units.of_area]
    is_known = counted & ~np.isnan(areas.demand)
    bases, demand = (units.totals(each * is_known) for each in (areas.bases, areas.demand))
    expected, gaps = np.where(units.judged, [units.totals(areas.expected), gaps], np.nan)
    demand = np.where(units.totals(is_known) > 0, demand, np.nan)
    actual = units.totals(areas.actual * counted)
    found = Estimates(bases, actual, demand, expected, gaps, short, areas.overall_rate)
    return UnitTotals(units, np.where(counted, units.of_area, -1), found)
