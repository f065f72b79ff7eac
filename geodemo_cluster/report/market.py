"""The report on a market. It holds totals, and nothing of any one customer."""

from dataclasses import replace

import numpy as np

from ..uses import Market
from . import use_charts
from .map_figures import Legend, market_maps
from .pages import ReportExtras
from .use_page import area_names, highest, render_use

MIN_CUSTOMERS_SHOWN = 5  # in a place whose total is printed
MAX_LISTED_SHORT = 50
REACHES = {"sites": "the distance to the sites", "surface": "a smooth surface of reach"}


def describe_gain(found: Market) -> str:
    """Say how well the model foretells customers, beside the labels alone."""
    if (held := found.held_out) is None:
        return "There are too few areas or customers to test the estimates on areas left out."
    model, labels = (f"{max(share, 0):.0%}" for share in (held.by_model, held.by_labels))
    reach = f", with {REACHES[found.reach]}," if found.reach else ""
    return (
        f"In areas left out of the fit, the model{reach} explains {model} of the differences in "
        f"rate (as deviance), and the labels alone {labels}."
    )


def market_report(found: Market, extras: ReportExtras | None = None, legend: Legend = ()) -> str:
    """Make the HTML report on the result of `uses.market`."""
    extras = extras or ReportExtras("Market", found.grouping.observed.notes)
    extras = replace(extras, notes=[n for n in extras.notes if not n.code.startswith("private_")])
    table = {column.name: column.values for column in found.table_columns()}
    ordered = [found.grouping.groups[k] for k in found.best_first]
    (head_map, unit_map), areas = market_maps(found), found.estimates
    short_areas = highest(areas.gaps, areas.short, MAX_LISTED_SHORT)
    names = area_names(found.grouping, short_areas) if short_areas.size else []
    short_units, richest_units = [], []
    if found.by_unit:
        units, sums = found.by_unit.units, found.by_unit.estimates
        short_units = [
            (k, units.names[k]) for k in highest(sums.gaps, sums.short, MAX_LISTED_SHORT)
        ]
        richest_units = [(k, units.names[k]) for k in highest(sums.demand_indices, units.judged)]
    return render_use(
        "market",
        *(found, extras, legend, head_map),
        table=table,
        ordered=ordered,
        strong=int(np.sum(table["adj_lo"] > 100)),
        most=np.nanmax(table["adjusted"]),
        gains=use_charts.gains(table["cum_base"], table["cum_actual"], [g.colour for g in ordered]),
        verdict=describe_gain(found),
        unit_map=unit_map,
        short_areas=list(zip(short_areas, names, strict=True)),
        short_units=short_units,
        richest_units=richest_units,
        least=MIN_CUSTOMERS_SHOWN,
    )
