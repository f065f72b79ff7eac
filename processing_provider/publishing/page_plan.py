"""Which pages the PDF has. The classification alone settles that, before any area is read."""

import math
from collections import Counter

from ...geodemo_cluster import InputError
from ...geodemo_cluster.classification import Scheme
from ...geodemo_cluster.notes import counted
from ..resources import tr

MAX_PAGES = 200
OPENING_PAGES = 2  # at most: the maps of the whole, and of the largest cities
COLUMNS = 3  # on a page of groups
UNDER_A_GROUP, IN_A_COLUMN = 3, 6  # subgroups that fit below their group, and in a further column


def subgroups_by_column(count: int) -> list[slice]:
    """Share a group's subgroups between its own column and any further ones, which fill first."""
    further = math.ceil((count - UNDER_A_GROUP) / IN_A_COLUMN)
    under = max(count - further * IN_A_COLUMN, 0)
    starts = range(under, count, IN_A_COLUMN)
    return [slice(under), *(slice(start, start + IN_A_COLUMN) for start in starts)]


def page_count(scheme: Scheme, depth: int) -> int:
    """Count the most pages that the first `depth` levels can take."""
    clusters, groups, subgroups = (
        scheme.levels[k].groups if k < min(depth, len(scheme.levels)) else () for k in range(3)
    )
    sizes, columns = Counter(subgroup.parent for subgroup in subgroups), Counter[str]()
    for group in groups:
        columns[group.parent] += len(subgroups_by_column(sizes[str(group.code)]))
    return OPENING_PAGES + len(clusters) + sum(math.ceil(n / COLUMNS) for n in columns.values())


def choose_depth(scheme: Scheme, wanted: int | None) -> tuple[int, str]:
    """Return how many levels the PDF shows, and a warning if it cannot show them all.

    It refuses levels that were `wanted` and do not fit.
    """
    most = min(wanted or len(scheme.levels), len(scheme.levels))
    fitting = [d for d in range(1, most + 1) if page_count(scheme, d) <= MAX_PAGES]
    if most in fitting:
        return most, ""
    text = tr("With {}, the PDF would have {:,} pages, and its limit is {}.")
    text = text.format(counted(most, "level"), page_count(scheme, most), MAX_PAGES)
    if not fitting:
        raise InputError(text + tr(" Merge some clusters or, in a script, give None for PDF."))
    if wanted:
        remedy = tr(" Set 'Levels in the PDF' (PDF_LEVELS) to {}, or leave it empty.")
        raise InputError(text + remedy.format(fitting[-1]))
    kept = tr(" So it shows only {}. The other outputs have them all.")
    return fitting[-1], text + kept.format(counted(fitting[-1], "level"))
