"""Drawing a sample of rows without gaps, and clustering it quickly, to test the data's shape."""

from functools import partial

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.choice import NUMPY
from ..engine.dataset import ScaledData
from ..engine.equations import Equations
from ..engine.loop import Problem
from ..engine.rows import Rows
from ..engine.scaling import Scaler
from ..engine.searches import restarts
from ..engine.solver import Solver
from ..engine.starts import content_order


def complete_sample(data: ScaledData, scaler: Scaler, size: int) -> tuple[Array, Array]:
    """Scaled rows and their weights, evenly spaced in an order that depends on their values."""
    order, weights = content_order(data.rows), data.inputs.row_weights[data.areas]
    order = order[weights[order] > 0]
    if (is_complete := data.complete[order]).mean() > 0.9:
        order = order[is_complete]
    order = order[np.linspace(0, len(order) - 1, min(len(order), size)).astype(int)]
    return _filled(scaler.scale(data.inputs.table.values, data.areas[order])), weights[order]


def quick_labels(X: Array, weights: Array, count: int, starts: int = 8) -> Array:
    """Cluster the rows quickly, by fuzzy c-means that is nearly as crisp as k-means."""
    rows = Rows.from_host(NUMPY, X, weights, float(np.sqrt(X.var(axis=0).sum())) or 1)
    solver = Solver(count, 40, 2e-3, 0, partial(restarts, count=starts, steps=15))
    with progress.stage(0, 0):
        run = solver.solve(Problem(rows, Equations(1.05)))
    return rows.squared_distances(run.V[0]).argmin(axis=0)


def _filled(X: Array) -> Array:
    """Fill each gap from the most alike row that has a value, since a mean would make a group."""
    present, values = ~np.isnan(X), np.nan_to_num(X)
    takers = np.flatnonzero(~present.all(axis=1))
    has, rough = present.astype(np.float32), (values / abs(values).max()).astype(np.float32)
    squares = rough**2
    D = squares[takers] @ has.T + has[takers] @ squares.T - 2 * rough[takers] @ rough.T
    D = (D + 2 * squares.mean()) / (has[takers] @ has.T + 0.5)  # sharing little is not being alike
    for j in np.flatnonzero(present.any(axis=0) & ~present.all(axis=0)):
        lacking, donors = ~present[takers, j], np.flatnonzero(present[:, j])
        values[takers[lacking], j] = X[donors[D[lacking][:, donors].argmin(axis=1)], j]
    return values
