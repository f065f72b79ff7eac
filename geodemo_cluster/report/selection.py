"""The report on a selection of variables."""

from collections.abc import Sequence

import numpy as np

from ..checks import Array
from ..compute.libraries import hierarchy
from ..selection.selector import Selection
from . import charts
from .pages import ReportExtras, render

MAX_NAMED = 70  # variables in a matrix that can be read


def selection_report(selection: Selection, titles: Sequence[str], extras: ReportExtras) -> str:
    """Make the HTML report on a selection. `titles` are the variables' labels."""
    matrix, fields = selection.matrix, selection.in_matrix
    strongest = np.argsort(-abs(selection.correlations[fields]), kind="stable")
    named = np.sort(strongest[:MAX_NAMED])
    named = named[_order_by_likeness(matrix[np.ix_(named, named)])]
    overview = None
    if len(fields) > MAX_NAMED:
        order = _order_by_likeness(matrix)
        overview = charts.heat_map(matrix[np.ix_(order, order)])
    return render(
        "selection",
        extras=extras,
        selection=selection,
        titles=titles,
        named=fields[named].tolist(),
        matrix=matrix[np.ix_(named, named)].tolist(),
        overview=overview,
    )


def _order_by_likeness(matrix: Array) -> Array:
    """Order the variables of a correlation matrix so that like ones are neighbours."""
    if len(matrix) < 3:
        return np.arange(len(matrix))
    distances = (1 - abs(matrix[np.triu_indices(len(matrix), 1)])).clip(0)
    return hierarchy.leaves_list(hierarchy.linkage(distances, "average"))
