"""Cutting each variable into c intervals, by one-dimensional FCM and then Zhang's FPCM."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute.choice import NUMPY
from ..compute.threads import Result, blocks, in_parallel
from ..engine.equations import Equations, typical
from ..engine.loop import Problem, Stepper
from ..engine.rows import ALL, FLOOR, Rows
from ..engine.typicality import ZhangFPCMEquations, fcm_scales

BINS = 1024
TOLERANCE, MAX_STEPS = 1e-4, 200


class _Columns(Rows):
    """A batch of variables that are each clustered alone.

    X is (batch, values), and the weights are (batch, 1, values).
    """

    def squared_distances(self, V: Array, block: slice = ALL) -> Array:
        return np.maximum((self.X[:, None] - V) ** 2, FLOOR)

    def weighted_sums(self, Q: Array, block: slice = ALL) -> Array:
        return Q @ self.X[..., None]

    def weighted_total(self, values: Array, block: slice = ALL) -> Array:
        return (values @ self.weights.transpose(0, 2, 1))[..., 0]

    def each_block(self, work: Callable[[slice], Result], V: Array) -> list[Result]:
        return [work(ALL)]


@dataclass(frozen=True)
class Intervals:
    """The interval of each variable that each row falls in."""

    labels: Array  # (variables, rows), numbered upwards
    typical: Array  # (rows,): whether no variable's best typicality is below the threshold


def cut_into_intervals(X: Array, weights: Array, count: int, threshold: float = 0) -> Intervals:
    """Cut each column of z-scores into `count` intervals.

    Rows with no weight are labelled, but move no cut.
    """

    def cut(variables: slice) -> tuple[Array, Array]:
        columns = np.ascontiguousarray(X[:, variables].T)
        centres, scales = _fit([_summarise(column, weights, count) for column in columns], count)
        labels, passes = np.empty(columns.shape, np.uint8), np.ones(len(X), bool)
        for j, (column, v, g) in enumerate(zip(columns, centres, scales, strict=True)):
            cuts = (v[1:] + v[:-1]) / 2 + 1e-9  # a value halfway goes down, whatever the rounding
            labels[j] = sum(column > at for at in cuts)
            if threshold:
                passes &= typical((column - v[:, None]) ** 2, g, 2).max(axis=0) >= threshold
        return labels, passes

    per_task = 2**15 // (count * min(len(X), BINS))
    labels, passes = zip(*in_parallel(cut, blocks(X.shape[1], per_task)), strict=True)
    return Intervals(np.concatenate(labels), np.all(passes, axis=0))


def _summarise(column: Array, weights: Array, count: int) -> tuple[Array, Array, Array]:
    """Reduce a column to at most `BINS` values, with their weights and starting centres."""
    column, weights = column[weights > 0], weights[weights > 0]
    values = np.unique(column)
    start = np.quantile(values, (np.arange(count) + 0.5) / count)
    if len(values) <= BINS:
        return values, np.bincount(np.searchsorted(values, column), weights), start
    bins = np.minimum(((column - values[0]) * (BINS / np.ptp(values))).astype(np.intp), BINS - 1)
    masses = np.bincount(bins, weights)
    return (
        np.bincount(bins, weights * column)[masses > 0] / masses[masses > 0],
        masses[masses > 0],
        start,
    )


def _fit(summaries: list[tuple[Array, Array, Array]], count: int) -> tuple[Array, Array]:
    """Fit each variable's ascending centres (batch, c), and their scales (batch, c, 1)."""
    X, weights = np.zeros((2, len(summaries), max(len(values) for values, _, _ in summaries)))
    for j, (values, masses, _) in enumerate(summaries):
        X[j, : len(values)], weights[j, : len(values)] = values, masses
    rows = _Columns(NUMPY, X, X**2, weights[:, None], 1.0)
    V = _converge(
        Problem(rows, Equations(2)), np.array([start for _, _, start in summaries])[..., None]
    )
    g = fcm_scales(rows, V, 2)
    V = _converge(Problem(rows, ZhangFPCMEquations(2, 2, g)), V)[..., 0]
    for j, (values, _, _) in enumerate(summaries):
        if len(values) <= count:  # each value is an interval
            V[j], g[j] = np.append(values, np.full(count - len(values), 1e100)), 1
    order = V.argsort(axis=1)
    return np.take_along_axis(V, order, axis=1), np.take_along_axis(g, order[..., None], axis=1)


def _converge(problem: Problem, V: Array) -> Array:
    """Step until the centres settle. Each variable stops alone, whatever else is in the batch."""
    stepper, moving = Stepper(problem, V), np.ones((len(V), 1, 1), bool)
    for _ in range(MAX_STEPS):
        stepper.step()
        stepper.V, before = np.where(moving, stepper.V, V), V
        V = stepper.V
        moving = abs(V - before).max(axis=1, keepdims=True) > TOLERANCE
        if not moving.any():
            break
    return V
