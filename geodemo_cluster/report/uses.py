"""Reports on a market, on catchments, on look-alikes and on change."""

import numpy as np

from ..checks import Array
from ..uses import Catchments, Change, Lookalikes, Market
from ..uses.classified import Grouping
from ..uses.tables import ratio
from . import use_charts
from .area_names import AreaNames
from .map_classes import gap_classes, likeness_classes, move_classes
from .map_figures import Legend, MapFigure, catchments_map, classes_map
from .pages import ReportExtras, render
from .publication import LEVEL_NOUNS

MAX_LISTED = 15  # areas, variables or moves
MAX_LISTED_CATCHMENTS = 60
MAX_TABLE_COLUMNS = 16  # clusters across a table


def _render_use(
    name: str,
    found: Market | Catchments | Lookalikes | Change,
    extras: ReportExtras | None,
    legend: Legend,
    head_map: MapFigure | None,
    **more: object,
) -> str:
    """Fill the template `name` with what the four reports share, and `more`.

    A `legend` replaces that of the map.
    """
    grouping = found.grouping
    extras = extras or ReportExtras(name.capitalize(), grouping.observed.notes)
    more |= {
        "found": found,
        "grouping": grouping,
        "groups": grouping.groups,
        "widest": MAX_TABLE_COLUMNS,
    }
    more["head_map"], legend = head_map, legend or (head_map.legend if head_map else ())
    return render(name, extras=extras, legend=legend, noun=LEVEL_NOUNS[grouping.level], **more)


def _area_names(grouping: Grouping, areas: Array) -> list[str]:
    """Name some areas for a reader."""
    observed = grouping.observed
    names = AreaNames.from_areas(observed.areas, spared=observed.numbers)
    return names.spelled(observed.rows[areas].tolist())


def _highest(scores: Array, among: Array, count: int = MAX_LISTED) -> Array:
    """Pick the positions with the highest scores, among those that are marked."""
    chosen = np.flatnonzero(among)
    return chosen[np.argsort(-scores[chosen], kind="stable")[:count]]


def describe_gain(found: Market) -> str:
    """Say how much better memberships foretell customers than labels do."""
    held = found.held_out
    if held is None or np.isnan(held.by_labels):
        return "There are too few areas or customers to test the estimates on areas left out."
    text = (
        "In areas left out of the fit, the labels explain "
        f"{round(held.by_labels, 3) + 0:.1%} of the differences in rate (as deviance)"
    )
    if np.isnan(held.by_memberships):
        return f"{text}. The layer has no fuzzy memberships, so the estimates rest on its labels."
    judged = "better" if held.gain > 0 else "worse"
    return (
        f"{text}, and the memberships {round(held.by_memberships, 3) + 0:.1%}. The gain is "
        f"{100 * held.gain:.1f} ± {100 * held.margin:.1f} points, so here the memberships do "
        f"{judged if abs(held.gain) > held.margin else 'about as well'}."
    )


def market_report(found: Market, extras: ReportExtras | None = None, legend: Legend = ()) -> str:
    """Make the HTML report on the result of `uses.market`."""
    table = {column.name: column.values for column in found.table_columns()}
    ordered = [found.grouping.groups[k] for k in found.best_first]
    best = _highest(found.gaps, found.gaps > 0)
    return _render_use(
        "market",
        *(found, extras, legend, classes_map(found, gap_classes(found))),
        table=table,
        ordered=ordered,
        strong=int(np.sum(table["index"] > 100)),
        most=np.nanmax(table["index"]),
        gains=use_charts.gains(table["cum_base"], table["cum_actual"], [g.colour for g in ordered]),
        best=list(zip(best, _area_names(found.grouping, best), strict=True)),
        verdict=describe_gain(found),
    )


def catchments_report(
    found: Catchments, extras: ReportExtras | None = None, legend: Legend = ()
) -> str:
    """Make the HTML report on the result of `uses.catchments`."""
    people, sites = found.populations, AreaNames.from_areas(found.sites)
    shown = _highest(people, people > 0, MAX_LISTED_CATCHMENTS)
    return _render_use(
        "catchments",
        *(found, extras, legend, catchments_map(found, _site_labels(sites))),
        shown=list(zip(shown, sites.spelled(shown.tolist()), strict=True)),
        people=people,
        median=np.median(people),
        shares=found.shares,
        indices=found.indices,
        leanings=np.log2(found.indices.clip(1) / 100),
        strongest=np.nan_to_num(np.where(found.shares >= 5, found.indices, found.shares)).argmax(
            axis=1
        ),
    )


def _site_labels(sites: AreaNames) -> list[str]:
    """List the sites' names or ids for the map, unless they have none or are too many."""
    field = sites.name_field or sites.id_field
    if not field or len(sites.areas) > MAX_LISTED_CATCHMENTS:
        return []
    return ["" if cell is None else str(cell) for cell in sites.areas.labels(field)]


def lookalikes_report(
    found: Lookalikes, extras: ReportExtras | None = None, legend: Legend = ()
) -> str:
    """Make the HTML report on the result of `uses.lookalikes`."""
    is_ranked = ~np.isnan(found.similar)
    best = _highest(found.similar, is_ranked & ~found.is_target)
    targets = np.flatnonzero(found.is_target)

    def mean(values: Array) -> Array:
        return ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))

    means = [mean(found.values[areas]) for areas in (targets, best, is_ranked)]
    spreads = np.nanstd(found.values, axis=0)
    leads, gaps = ratio(means[0] - means[2], spreads), ratio(means[1] - means[0], spreads)
    return _render_use(
        "lookalikes",
        *(found, extras, legend, classes_map(found, likeness_classes(found))),
        best=list(zip(best, _area_names(found.grouping, best), strict=True)),
        targets=_area_names(found.grouping, targets[:8]),
        differs=found.differs(),
        means=means,
        contrasts=[(z, _highest(abs(z), np.isfinite(z), 8)) for z in (leads, gaps)],
        histogram=use_charts.likeness(found.similar, found.similar[best].min(initial=100)),
    )


def change_report(found: Change, extras: ReportExtras | None = None, legend: Legend = ()) -> str:
    """Make the HTML report on the result of `uses.change`."""
    order = found.later_order
    people, is_move = found.people, (~found.stays & (found.areas > 0)).ravel()
    moves = zip(*np.divmod(_highest(people.ravel(), is_move), people.shape[1]), strict=True)
    before, after = found.grouping.labels, found.after
    return _render_use(
        "change",
        *(found, extras, legend, classes_map(found, move_classes(found))),
        later=found.later_groups,
        order=order,
        flows=use_charts.flows(people, order),
        left=use_charts.LEFT,
        right=use_charts.RIGHT,
        moves=[(i, j, np.sum(found.decisive[(before == i) & (after == j)] == 1)) for i, j in moves],
        moved=int(np.nansum(found.moved)),
        moved_share=ratio(people[~found.stays].sum(), people.sum()),
        judged=[int(np.sum(found.decisive == kind)) for kind in (1, 0)],
    )
