"""`market`: from areas and customers to demand, shortfalls and each group's index."""

import numpy as np

from ...checks import Array
from ...compute import progress
from ...data.areas import Areas, AreasLike, as_areas
from ...data.reading import Reading
from ...docstrings import documented
from ...errors import InputError
from ...evaluation.rates import Rates
from ...geometry.globe import on_globe
from ...geometry.places import as_points
from ...notes import Note
from ..classified import Classified, Grouping, classified, shapes_of
from ..tables import PARAMETERS
from .customers import CustomerTotals, count_customers
from .estimates import Units, estimate
from .model import MarketModel
from .reach import reach_terms
from .result import Market
from .trade_area import find_trade_area

FAR = 5  # times the width of the trade area


@documented(PARAMETERS)
def market(
    areas: AreasLike | Classified,
    customers: AreasLike,
    base: str | None = None,
    value: str | None = None,
    customer_area: str | None = None,
    id_field: str | None = None,
    *,
    sites: AreasLike | None = None,
    trade_area: AreasLike | None = None,
    summary_field: str | None = None,
    lookup: AreasLike | None = None,
    no_data: str = "",
    real_values: str = "",
    decimal_mark: str = "",
) -> Market:
    """Who buys, what each area should give, and where there are fewer customers than is chance.

    Parameters
    ----------
    customers : GeoDataFrame or data frame
        Points in any CRS, or rows with area codes or postcodes.
    base : str, optional
        The areas' field of possible customers. By default, the classification's population.
    value : str, optional
        The customers' field to add up, such as spend. By default they are counted.
    customer_area : str, optional
        The customers' field of codes, which is then used in place of any geometry.
    id_field : str, optional
        The areas' field of those codes. By default, the one that matches them.
    sites : GeoDataFrame, optional
        The shops or branches that customers travel to. Without them, reach is a smooth surface.
    trade_area : GeoDataFrame, optional
        Polygons round where the business trades. By default it is inferred from the customers.
    summary_field : str, optional
        The areas' field of wards, districts or territories, to sum by.
    lookup : data frame, optional
        With a field of the customers' codes, such as postcodes, and one of the areas' codes.
    no_data : str, optional
        Values of `value`, between semicolons, that mean "missing". None is ever guessed.
    real_values : str, optional
        Values that only look as if they did.
    decimal_mark : {".", ","}, optional
        For a `value` in text that could be read either way.

    Returns
    -------
    Market
        `to_frame()` has each area's `actual`, `demand`, `expected`, `gap` and `short`, and
        `summary()` the same by `summary_field`. `table()` has the clusters, best first, and
        `tags()` each customer's. `held_out` says how well `expected` foretells.

    Examples
    --------
    >>> from geodemo_cluster import uses
    >>> areas = {"id": ["a", "b", "c"], "cluster": [1, 1, 2], "homes": [40, 60, 100]}
    >>> found = uses.market(areas, {"in": list("aaac")}, "homes", None, "in", "id")
    >>> found.table()["index"].tolist()
    [150.0, 50.0]
    """
    customers, given = as_areas(customers), (sites, trade_area, lookup)
    shops, polygons, table = (None if each is None else as_areas(each) for each in given)
    with progress.stage(0, 0.15):
        grouping = classified(areas).read(base)
        summary_field = summary_field and grouping.areas.field(summary_field)
    with progress.stage(0.15, 0.5):
        reading = Reading(no_data, real_values, decimal_mark)
        custom = count_customers(
            grouping, customers, value, customer_area, id_field, table, reading
        )
    _note_doubts(grouping, custom)
    labels, bases, count = grouping.labels, grouping.population, len(grouping.groups)
    points = as_points(grouping.observed.coords, grouping.observed.lonlat)
    with progress.stage(0.5, 0.6):
        inside = find_trade_area(grouping, custom, points, polygons)
    usable = (labels >= 0) & (bases > 0)
    seen, in_table = usable & inside, (labels >= 0) & inside
    if min(custom.amounts[seen].sum(), custom.capped[seen].sum()) <= 0:
        what = f"The total of '{value}' is not above 0" if value else "There is no customer"
        where = "" if inside.all() else ", within the trade area"
        raise InputError(f"{what} in the areas with a cluster and possible customers{where}.")
    with progress.stage(0.6, 1):
        site_xy, places = np.empty((0, 2)), None
        if shops is not None:
            site_xy, places = _locate_sites(grouping, shops, points[seen])
        reach = reach_terms(points[seen], custom.capped[seen], places)
        model = MarketModel(grouping, custom, usable, inside, reach)
        units = (
            Units.of(grouping, summary_field, inside, polygons is None) if summary_field else None
        )
        estimates, summary = estimate(grouping, custom, model, inside, units)
        adjusted = model.adjusted(labels[seen], count, points[seen])
        held_out = model.held_out(labels[seen])
    rates = Rates.of(labels[in_table], custom.amounts[in_table], bases[in_table], count)
    kind = "" if not reach else "surface" if places is None else "sites"
    found = estimates, rates, adjusted, summary, held_out
    return Market(grouping, customers, custom, value, inside, site_xy, kind, *found)


def _locate_sites(grouping: Grouping, sites: Areas, points: Array) -> tuple[Array, Array]:
    """Find the sites in the areas' CRS, and their distinct places in the space of `points`."""
    if not len(sites):
        raise InputError("There are no sites, or none is selected.")
    grouping.check_crs(sites)
    rows, own_xy = grouping.plane.points(shapes_of(sites))
    to_lonlat = grouping.shapes.to_lonlat
    xy = on_globe(to_lonlat(own_xy)) if to_lonlat and len(own_xy) else own_xy
    placed, points = np.isfinite(xy).all(axis=1), points[~np.isnan(points[:, 0])]
    if not (placed.any() and len(points)):
        raise InputError("No site has a place. Check that both layers have their true CRS.")
    lost = len(sites) - len(np.unique(rows[placed]))
    grouping.note("sites_unplaced", "Left out, for having no place: {}.", lost, "site", True)
    places = np.unique(as_points(xy[placed], bool(to_lonlat)), axis=0)
    across = np.linalg.norm(np.ptp(points, axis=0))
    if np.linalg.norm(places - points.mean(axis=0), axis=1).min() > FAR * across > 0:
        raise InputError(
            "All the sites lie far from the trade area. Check that both layers have their true "
            "CRS, and that x and y are not swapped."
        )
    return own_xy[placed], places


def _note_doubts(grouping: Grouping, custom: CustomerTotals) -> None:
    """Warn of a missing base, and of customers who count in no group's rate."""
    if grouping.population_field is None:
        text = (
            "All areas count alike, so large ones look like good ones. Choose their population "
            "or their households as the possible customers."
        )
        grouping.observed.note([Note("no_base", text, True)])
    known, is_empty = grouping.labels >= 0, grouping.population == 0
    text = "In areas that have no cluster, and so left out of the clusters' figures: {}."
    grouping.note("customers_no_cluster", text, custom.counts[~known].sum(), custom.noun, True)
    text = "In areas whose possible customers are 0 or NULL, where none are expected: {}."
    grouping.note(
        "customers_no_base", text, custom.counts[known & is_empty].sum(), custom.noun, True
    )
    if grouping.observed.unplaced.all():
        text = (
            "The areas have no geometry, so reach is not allowed for, and all of them are taken "
            "for the trade area."
        )
        grouping.observed.note([Note("no_reach", text, True)])
