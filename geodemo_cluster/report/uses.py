"""Reports on catchments, on look-alikes and on change."""

import numpy as np

from ..checks import Array
from ..classification.area_names import AreaNames
from ..uses import Catchments, Change, Lookalikes
from ..uses.tables import ratio
from . import use_charts
from .map_classes import likeness_classes, move_classes
from .map_figures import catchments_map, classes_map
from .maps import Legend
from .market import market_report as market_report  # the manual shows it here
from .pages import ReportExtras
from .use_page import area_names, highest, render_use

MAX_LISTED_CATCHMENTS = 60
MAX_VARIABLE_COLUMNS = 8


def catchments_report(
    found: Catchments, extras: ReportExtras | None = None, legend: Legend = ()
) -> str:
    """Make the HTML report on the result of `uses.catchments`."""
    people, sites = found.populations, AreaNames.from_areas(found.sites)
    is_whole = (people > 0) & ~found.is_partial
    whole = highest(people, is_whole, MAX_LISTED_CATCHMENTS)
    partial = highest(found.covered, found.is_partial, MAX_LISTED_CATCHMENTS)
    if len(found.radii) > 1:  # a site's circles stay together
        whole, partial = np.sort(whole), np.sort(partial)
    known = people if found.is_uncovered.all() else people[~found.is_uncovered]
    compared = people[is_whole] if is_whole.any() else known
    leads = ratio(found.values - found.overall_values, found.deviations)
    shown_leads = np.nan_to_num(abs(leads[np.append(whole, partial)])).sum(axis=0)
    return render_use(
        "catchments",
        *(found, extras, legend, catchments_map(found, _site_labels(found, sites))),
        whole=_named(found, whole),
        partial=_named(found, partial),
        uncovered=found.names(np.flatnonzero(found.is_uncovered)[:MAX_LISTED_CATCHMENTS]),
        whole_count=int(is_whole.sum()),
        people=people,
        extremes=np.quantile(compared, [1, 0.5, 0]),
        shares=found.shares,
        indices=found.indices,
        leanings=np.log2(found.indices.clip(1) / 100),
        strongest=np.nan_to_num(np.where(found.shares >= 5, found.indices, found.shares)).argmax(
            axis=1
        ),
        leads=leads,
        telling=highest(shown_leads, np.isfinite(found.overall_values), MAX_VARIABLE_COLUMNS),
    )


def _named(found: Catchments, rows: Array) -> list[tuple[int, str]]:
    """Pair some catchments with their names."""
    return list(zip(rows.tolist(), found.names(rows), strict=True))


def _site_labels(found: Catchments, sites: AreaNames) -> list[str]:
    """List a label for each site's last catchment, unless they have no names or are too many."""
    field = sites.name_field or sites.id_field
    if not field or len(sites.areas) > MAX_LISTED_CATCHMENTS:
        return []
    names = ["" if cell is None else str(cell) for cell in sites.areas.labels(field)]
    return [label for name in names for label in (*[""] * (len(found.radii) - 1), name)]


def lookalikes_report(
    found: Lookalikes, extras: ReportExtras | None = None, legend: Legend = ()
) -> str:
    """Make the HTML report on the result of `uses.lookalikes`."""
    is_ranked = ~np.isnan(found.similar)
    best = highest(found.similar, is_ranked & ~found.is_target)
    targets = np.flatnonzero(found.is_target)

    def mean(values: Array) -> Array:
        return ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))

    means = [mean(found.values[areas]) for areas in (targets, best, is_ranked)]
    spreads = np.nanstd(found.values, axis=0)
    leads, gaps = ratio(means[0] - means[2], spreads), ratio(means[1] - means[0], spreads)
    return render_use(
        "lookalikes",
        *(found, extras, legend, classes_map(found, likeness_classes(found))),
        best=list(zip(best, area_names(found.grouping, best), strict=True)),
        targets=area_names(found.grouping, targets[:8]),
        differs=found.differs(),
        means=means,
        median=np.nanmedian(found.similar),
        contrasts=[(z, highest(abs(z), np.isfinite(z), 8)) for z in (leads, gaps)],
        counts=np.histogram(found.similar[is_ranked], 40, (0, 100))[0].tolist(),
        cut=found.similar[best].min(initial=100),
    )


def change_report(found: Change, extras: ReportExtras | None = None, legend: Legend = ()) -> str:
    """Make the HTML report on the result of `uses.change`."""
    order = found.later_order
    people, is_move = found.people, (~found.stays & (found.areas > 0)).ravel()
    moves = zip(*np.divmod(highest(people.ravel(), is_move), people.shape[1]), strict=True)
    before, after = found.grouping.labels, found.after
    return render_use(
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
