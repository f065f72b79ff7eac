"""The report on regions: their totals against the limits, and how each differs."""

import numpy as np

from ..uses.regions.from_table import TableRegions
from ..uses.regions.limits import format_amount
from .map_classes import region_colours
from .map_figures import regions_map
from .pages import ReportExtras, render

MAX_LISTED = 100  # regions
MAX_TABLE_COLUMNS = 16  # variables across a table


def regions_report(found: TableRegions, extras: ReportExtras) -> str:
    """Make the HTML report on some regions."""
    regions, options, deviations = found.regions, found.options, found.deviations
    worst_first = np.lexsort([-abs(deviations), ~regions.outside])
    limit = options.balance or 0
    colours = region_colours(regions)
    return render(
        "regions",
        extras=extras,
        has_charts=True,  # it has none to lack
        found=found,
        regions=regions,
        options=options,
        profiles=found.profiles,
        colours=colours,
        head_map=regions_map(found, colours),
        amount=format_amount,
        unit=options.balanced or ("Population" if options.population else "Areas"),
        limits=_describe_limits(found),
        shown=np.sort(worst_first[:MAX_LISTED]).tolist(),
        deviations=deviations,
        farthest=abs(deviations).max(),
        reach=max(abs(deviations).max(), limit, 1e-9),
        outside=regions.outside,
        widest=MAX_TABLE_COLUMNS,
    )


def _describe_limits(found: TableRegions) -> str:
    """Say what each region should hold. The text is empty without limits."""
    options, mean, asked = found.options, found.regions.totals.mean(), []
    if options.balance is not None:
        leeway, people = mean * options.balance / 100, "people" if options.population else "areas"
        unit = f"of '{options.balanced}'" if options.balanced else people
        asked.append(
            f"{format_amount(max(mean - leeway, 0))} to {format_amount(mean + leeway)} {unit}, "
            f"which is within {options.balance:g}% of the mean"
        )
    if options.least:
        asked.append(f"at least {format_amount(options.least)} people")
    return ", and ".join(asked)
