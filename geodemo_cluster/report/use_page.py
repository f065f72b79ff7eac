"""What the reports of the Use tools share."""

import numpy as np

from ..checks import Array
from ..uses import Catchments, Change, Lookalikes, Market
from ..uses.classified import Grouping
from .map_figures import names_of
from .maps import Legend, MapFigure
from .pages import ReportExtras, render
from .publication import LEVEL_NOUNS

MAX_LISTED = 15  # areas, variables or moves
MAX_TABLE_COLUMNS = 16  # clusters across a table


def render_use(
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
        "has_charts": True,  # the templates draw their own
    }
    more["head_map"], legend = head_map, legend or (head_map.legend if head_map else ())
    return render(name, extras=extras, legend=legend, noun=LEVEL_NOUNS[grouping.level], **more)


def area_names(grouping: Grouping, areas: Array) -> list[str]:
    """Name some areas for a reader."""
    observed = grouping.observed
    return names_of(observed, grouping.scheme).spelled(observed.rows[areas].tolist())


def highest(scores: Array, among: Array, count: int = MAX_LISTED) -> Array:
    """Pick the positions with the highest scores, among those that are marked."""
    chosen = np.flatnonzero(among)
    return chosen[np.argsort(-scores[chosen], kind="stable")[:count]]
