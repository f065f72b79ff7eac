"""From a list of customers to totals by area."""

from dataclasses import dataclass, replace

import numpy as np

from ...checks import Array
from ...compute.libraries import special
from ...data.areas import Areas
from ...data.reading import Reading
from ...errors import InputError
from ...geometry.overlay.points import holder_of
from ...notes import Note, counted
from ..classified import Grouping
from .joins import areas_of_codes
from .regression import Clumps

# These quote a customer's value. A note whose code starts with "private_" is in no report.
QUOTING_NOTES = ("data_three_decimals", "data_suspect_codes")
MIN_STACK, MIN_STACK_SHARE = 10, 0.005  # customers at one point, and their share of all
STACK_OVER_USUAL, STACK_OVER_DUE = 10, 3  # times as many as at other points, and as in such an area
OUTSIZE_CHANCE = 0.01  # that a list of lognormal values has an outsize one
MIN_OUTSIZE = 20  # times the median value
MIN_DUE_REPEATS = 7  # rows that chance would put in an area with another, if rows were customers


@dataclass(frozen=True)
class CustomerTotals:
    """Customers and their spend, summed for each area."""

    counts: Array
    amounts: Array  # the counts again, if there is no value
    capped: Array  # the amounts, with each outsize value cut to the largest of the others
    payers: Array  # the customers whose value is not 0
    area_of_customer: Array  # or -1
    clumps: Clumps
    is_findable: Array  # whether any code could lead to the area
    is_by_area: bool  # whether the rows are areas' totals, and not customers

    @property
    def listed(self) -> int:
        return len(self.area_of_customer)

    @property
    def noun(self) -> str:
        """What a row of the list is called."""
        return "row" if self.is_by_area else "customer"


def count_customers(
    grouping: Grouping,
    customers: Areas,
    value: str | None,
    customer_area: str | None,
    id_field: str | None,
    lookup: Areas | None,
    reading: Reading,
) -> CustomerTotals:
    """Add up the customers by area. `reading` is for their `value`, and for nothing else."""
    if not len(customers):
        raise InputError("The customer list is empty, or none of it is selected.")
    is_findable = np.ones(len(grouping), bool)
    if customer_area:
        areas, is_findable = areas_of_codes(
            grouping.observed, customers, customer_area, id_field, lookup
        )
    elif lookup is not None:
        raise InputError("To use the lookup table, choose the customers' field of codes.")
    else:
        areas = _by_place(grouping, customers)
    values = np.ones(len(customers))
    if value:
        values = _values(grouping, customers, value, reading, skip_first=bool(areas[0] < 0))
    values, matched = values[areas >= 0], areas[areas >= 0]
    counts = np.bincount(matched, None, len(grouping)).astype(float)
    is_by_area = bool(value and counts.max() == 1) and (
        len(matched) ** 2 >= 2 * MIN_DUE_REPEATS * len(grouping)
    )
    capped = values if is_by_area else _cap_outsize(grouping, values)
    totals = [np.bincount(matched, each, len(grouping)) for each in (values, capped, values != 0)]
    sizes = abs(capped[capped != 0]) if capped.any() else np.ones(1)
    are_whole = sizes.max() < 2**53 and (sizes % 1 == 0).all()  # and so may be counts
    smallest = np.gcd.reduce(sizes.astype(np.int64)) if are_whole else sizes.min()
    clumps = Clumps(float(smallest), float(sizes @ sizes / sizes.sum()))
    amounts, capped, payers = totals
    return CustomerTotals(counts, amounts, capped, payers, areas, clumps, is_findable, is_by_area)


def _cap_outsize(grouping: Grouping, values: Array) -> Array:
    """Cut values that lie far beyond the tail of the rest to the largest of the rest, and warn."""
    logs = np.log(abs(values[values != 0]))
    if not logs.size:
        return values
    shares = np.array([0.75, 0.9, 0.99])
    middle, *upper = np.quantile(logs, [0.5, *shares], method="lower")
    spread = np.max((np.array(upper) - middle) / special.ndtri(shares))
    fence = max(-spread * special.ndtri(OUTSIZE_CHANCE / len(logs)), np.log(MIN_OUTSIZE))
    is_outsize = abs(values) > np.exp(middle + fence)
    text = (
        "With a value far beyond all the others: {}. So that no one account sways the estimates, "
        "each counts as the largest of the others there, and in the report's totals. The field "
        "'actual' keeps the true sum."
    )
    grouping.note("customers_outsize", text, is_outsize.sum(), "customer", True)
    cap = abs(values[~is_outsize]).max()
    return values.clip(-cap, cap)


def _by_place(grouping: Grouping, customers: Areas) -> Array:
    if customers.shapes is None or not grouping.areas.has_polygons:
        lack = "customers have no geometry" if customers.shapes is None else "areas are no polygons"
        raise InputError(f"The {lack}, so choose the customers' field of area codes.")
    grouping.check_crs(customers)
    plane, owners = grouping.plane, grouping.observed.stand_ins
    rows, xy = plane.points(customers.shapes)
    holders = holder_of(plane, plane.polygons(plane.shapes, np.flatnonzero(owners >= 0)), xy)
    areas, inside = np.full(len(customers), -1), np.flatnonzero(holders >= 0)
    placed, first = np.unique(rows[inside], return_index=True)
    areas[placed] = owners[holders[inside[first]]]
    if not placed.size:
        raise InputError(
            f"None of the {counted(len(customers), 'customer')} lies in an area. Check that both "
            "layers have their true CRS, and that x and y are not swapped."
        )
    points = np.bincount(rows, minlength=len(customers))
    several = (
        "Counted once, at the first of their several points that is in an area: {}. If each point "
        "is a customer, split them first with 'Multipart to singleparts'."
    )
    for code, text, chosen in (
        ("customers_unplaced", "Left out, for having no geometry: {}.", points == 0),
        ("customers_outside", "Left out, for lying in no area: {}.", (points > 0) & (areas < 0)),
        ("customers_multipoint", several, points > 1),
    ):
        grouping.note(code, text, chosen.sum(), "customer", True)
    _note_stacks(grouping, xy[inside[first]], areas[placed])
    return areas


def _note_stacks(grouping: Grouping, xy: Array, areas: Array) -> None:
    """Warn of points with far more customers than other points, and than their areas are due."""
    _, first, sizes = np.unique(xy[:, 0] + 1j * xy[:, 1], return_index=True, return_counts=True)
    bases = grouping.population
    due = len(xy) * bases[areas[first]] / (bases.sum() or 1)
    usual = np.quantile(sizes, 0.9, method="lower")
    least = max(MIN_STACK, MIN_STACK_SHARE * len(xy), STACK_OVER_USUAL * usual)
    is_stack = (sizes >= least) & (sizes >= STACK_OVER_DUE * due)
    if not is_stack.any():
        return
    count, most = int(sizes[is_stack].sum()), sizes[~is_stack].max(initial=1)
    where = "one exact point" if is_stack.sum() == 1 else f"{is_stack.sum():,} exact points"
    others = "no other two do" if most == 1 else f"no other point has more than {most:,}"
    text = (
        f"{count:,} customers ({count / len(xy):.0%}) share {where}, while {others}. A geocoder "
        "puts the addresses that it cannot find at such a point. They are counted there, and "
        "distort the results, so unless they really live there, remove them and run again."
    )
    grouping.observed.note([Note("customers_stacked", text, True)])


def _values(
    grouping: Grouping, customers: Areas, name: str, reading: Reading, skip_first: bool
) -> Array:
    """Read each customer's value. A first row that is in no area may be a sheet's headings."""
    field = customers.field(name)
    columns = customers.columns([field])
    if skip_first and columns[field].dtype == object:
        columns = {field: np.array([None, *columns[field][1:]], object)}
    cells = customers.read(reading, columns, customers.describe_row, are_amounts=True)
    grouping.observed.note(
        replace(note, code=f"private_{note.code}") if note.code in QUOTING_NOTES else note
        for note in cells.notes
    )
    values = cells.values[field]
    text = "Counted with a value of 0, for having none: {}."
    without = int(np.isnan(values[int(skip_first) :]).sum())
    grouping.note("customers_no_value", text, without, "customer", True)
    text = "Negative values, such as refunds, were subtracted: {}."
    grouping.note("customers_negative", text, (values < 0).sum(), "customer")
    return np.nan_to_num(values)
