"""The report on regions: their totals against the limits, and how each differs."""

from collections.abc import Sequence

import numpy as np

from ..uses.regions.from_table import Zoning
from ..uses.regions.limits import figure
from .pages import ReportExtras, render

MAX_LISTED = 100  # regions
MAX_TABLE_COLUMNS = 16  # variables across a table


def regions_report(found: Zoning, colours: Sequence[str], extras: ReportExtras) -> str:
    """Make the HTML report on some regions."""
    regions, wishes, deviations = found.regions, found.wishes, found.deviations
    worst_first = np.lexsort([-abs(deviations), ~regions.outside])
    limit = wishes.balance or 0
    return render(
        "regions",
        extras=extras,
        found=found,
        regions=regions,
        wishes=wishes,
        profiles=found.profiles,
        colours=colours,
        amount=figure,
        unit=wishes.balanced or ("Population" if wishes.population else "Areas"),
        limits=_describe_limits(found),
        shown=np.sort(worst_first[:MAX_LISTED]).tolist(),
        deviations=deviations,
        farthest=abs(deviations).max(),
        reach=max(abs(deviations).max(), limit, 1e-9),
        outside=regions.outside,
        widest=MAX_TABLE_COLUMNS,
    )


def _describe_limits(found: Zoning) -> str:
    """Say what each region should hold. The text is empty without limits."""
    wishes, mean, asked = found.wishes, found.regions.totals.mean(), []
    if wishes.balance is not None:
        leeway, people = mean * wishes.balance / 100, "people" if wishes.population else "areas"
        unit = f"of '{wishes.balanced}'" if wishes.balanced else people
        asked.append(
            f"{figure(max(mean - leeway, 0))} to {figure(mean + leeway)} {unit}, which is within "
            f"{wishes.balance:g}% of the mean"
        )
    if wishes.least:
        asked.append(f"at least {figure(wishes.least)} people")
    return ", and ".join(asked)
