"""The report on a market. It holds totals, and nothing of any one customer."""

from dataclasses import replace

import numpy as np

from ..uses import Market
from ..uses.tables import ratio
from .disclosure import MIN_CUSTOMERS_SHOWN, PrintedTotals
from .map_figures import market_maps
from .maps import Legend
from .pages import ReportExtras
from .use_page import area_names, highest, render_use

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
        f"rate, and the labels alone {labels}."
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
    listed = [np.empty(0, int)] * 3  # the units that are short, richest, and richest beyond
    if found.by_unit:
        sums, judged = found.by_unit.estimates, found.by_unit.units.judged
        listed = [
            highest(sums.gaps, sums.short, MAX_LISTED_SHORT),
            highest(sums.demand_indices, judged),
            highest(sums.demand_indices, ~judged & (sums.demand > 0)),
        ]
    printed = PrintedTotals.of(found, np.concatenate(listed), short_areas)
    unit_names = found.by_unit.units.names if found.by_unit else []
    actual = dict(zip(np.concatenate(listed), printed.units, strict=True))
    short_units, richest, beyond = ([(k, unit_names[k], actual[k]) for k in ks] for ks in listed)
    for name in ("adjusted", "adj_lo", "adj_hi"):
        table[name] = np.where(printed.is_thin[found.best_first], np.nan, table[name])
    totals = printed.groups[found.best_first]
    shares = 100 * ratio(totals, np.array(printed.trade_area))
    is_withheld = bool(np.isnan(shares).any())
    won = 100 * table["customers"] / table["customers"].sum() if is_withheld else shares
    return render_use(
        "market",
        *(found, extras, legend, head_map),
        table=table,
        ordered=ordered,
        printed=printed,
        totals=totals,
        shares=shares,
        indices=100 * ratio(shares, table["pct_base"]),
        is_withheld=is_withheld,
        is_capped=not np.array_equal(found.custom.amounts, found.custom.capped),
        strong=int(np.sum(table["adj_lo"] > 100)),
        best=int(np.nan_to_num(table["adjusted"]).argmax()),
        gains=np.nan_to_num([[0, 0], *zip(table["cum_base"], np.cumsum(won), strict=True)]),
        verdict=describe_gain(found),
        unit_map=unit_map,
        short_areas=list(zip(short_areas, names, printed.areas, strict=True)),
        short_units=short_units,
        richest_units=richest,
        units_beyond=beyond,
        least=MIN_CUSTOMERS_SHOWN,
    )
