"""The report on a market."""

import numpy as np

from ..uses import Market
from . import use_charts
from .map_classes import gap_classes
from .map_figures import Legend, classes_map
from .pages import ReportExtras
from .use_page import area_names, highest, render_use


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
    best = highest(found.gaps, found.gaps > 0)
    return render_use(
        "market",
        *(found, extras, legend, classes_map(found, gap_classes(found))),
        table=table,
        ordered=ordered,
        strong=int(np.sum(table["index"] > 100)),
        most=np.nanmax(table["index"]),
        gains=use_charts.gains(table["cum_base"], table["cum_actual"], [g.colour for g in ordered]),
        best=list(zip(best, area_names(found.grouping, best), strict=True)),
        verdict=describe_gain(found),
    )
