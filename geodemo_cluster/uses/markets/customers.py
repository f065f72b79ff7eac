"""From a list of customers to totals by area."""

from dataclasses import dataclass, replace

import numpy as np

from ...checks import Array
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


@dataclass(frozen=True)
class CustomerTotals:
    """Customers and their spend, summed for each area."""

    counts: Array
    amounts: Array  # the counts again, if there is no value
    area_of_customer: Array  # or -1
    clumps: Clumps

    @property
    def listed(self) -> int:
        return len(self.area_of_customer)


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
    if customer_area:
        areas = areas_of_codes(grouping.observed, customers, customer_area, id_field, lookup)
    elif lookup is not None:
        raise InputError("To use the lookup table, choose the customers' field of codes.")
    else:
        areas = _by_place(grouping, customers)
    values = np.ones(len(customers))
    if value:
        values = _values(grouping, customers, value, reading, skip_first=bool(areas[0] < 0))
    values = values[areas >= 0]
    counts, amounts = (np.bincount(areas[areas >= 0], v, len(grouping)) for v in (None, values))
    sizes = abs(values[values != 0]) if values.any() else np.ones(1)
    are_whole = sizes.max() < 2**53 and (sizes % 1 == 0).all()  # and so may be counts
    smallest = np.gcd.reduce(sizes.astype(np.int64)) if are_whole else sizes.min()
    clumps = Clumps(float(smallest), float(sizes @ sizes / sizes.sum()))
    return CustomerTotals(counts.astype(float), amounts, areas, clumps)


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
