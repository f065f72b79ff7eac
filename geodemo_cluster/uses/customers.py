"""From a list of customers to totals by area. Nothing about one customer is kept or quoted."""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..data.areas import Areas
from ..data.reading import Reading
from ..errors import InputError
from ..geometry.overlay.points import holder_of
from ..notes import counted
from ..weights.joining import leading_zero_notes, match_ids
from .classified import Grouping

TABLE = "customer list"


@dataclass(frozen=True)
class CustomerTotals:
    """By area."""

    counts: Array
    amounts: Array  # the counts again, if there is no value
    listed: int
    min_dispersion: float  # the least variance that a unit of the amounts brings


def count_customers(
    grouping: Grouping,
    customers: Areas,
    value: str | None,
    customer_area: str | None,
    id_field: str | None,
    reading: Reading,
) -> CustomerTotals:
    """Add up the customers by area. `reading` is for their `value`, and for nothing else."""
    if not len(customers):
        raise InputError("The customer list is empty, or none of it is selected.")
    if customer_area:
        areas = _by_code(grouping, customers, customer_area, id_field)
    else:
        areas = _by_place(grouping, customers)
    values = np.ones(len(customers))
    if value:
        values = _values(grouping, customers, value, reading, skip_first=bool(areas[0] < 0))
    values, areas = values[areas >= 0], areas[areas >= 0]
    counts, amounts = (np.bincount(areas, each, len(grouping)) for each in (None, values))
    min_dispersion = float(values @ values / (abs(values).sum() or 1))
    return CustomerTotals(counts.astype(float), amounts, len(customers), min_dispersion)


def _by_code(grouping: Grouping, customers: Areas, field: str, id_field: str | None) -> Array:
    if not id_field:
        raise InputError("Say which field of the areas holds the codes that the customers have.")
    codes = customers.labels(customers.field(field))
    ids = grouping.observed.stored(id_field)
    areas, _, restored = match_ids(ids, codes, TABLE)
    if (areas < 0).all():
        raise InputError(
            f"No code in '{field}' is that of an area. The areas have codes such as {ids[0]}."
        )
    grouping.observed.note(leading_zero_notes(restored, TABLE))
    text = "Left out, for a code that is empty or that no area has: {}."
    grouping.note("customers_unmatched", text, (areas < 0).sum(), "customer", True)
    return areas


def _by_place(grouping: Grouping, customers: Areas) -> Array:
    if customers.shapes is None or not grouping.areas.has_polygons:
        lack = "customers have no geometry" if customers.shapes is None else "areas are no polygons"
        raise InputError(f"The {lack}, so choose the fields that hold the area codes of both.")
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
    return areas


def _values(
    grouping: Grouping, customers: Areas, name: str, reading: Reading, skip_first: bool
) -> Array:
    """Read each customer's value. A first row that is in no area may be a sheet's headings."""
    field = customers.field(name)
    columns = customers.columns([field])
    if skip_first and columns[field].dtype == object:
        columns = {field: np.array([None, *columns[field][1:]], object)}
    cells = customers.read(reading, columns, customers.describe_row, are_amounts=True)
    grouping.observed.note(cells.notes)
    values = cells.values[field]
    text = "Counted with a value of 0, for having none: {}."
    without = int(np.isnan(values[int(skip_first) :]).sum())
    grouping.note("customers_no_value", text, without, "customer", True)
    text = "Negative values, such as refunds, were subtracted: {}."
    grouping.note("customers_negative", text, (values < 0).sum(), "customer")
    return np.nan_to_num(values)
