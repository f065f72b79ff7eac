"""Where the mixture starts, and the other starts that it tries when it has settled."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...checks import Array
from ...compute.choice import NUMPY
from ...engine.dataset import ScaledData
from ...engine.equations import Equations
from ...engine.loop import Problem
from ...engine.rows import Rows
from ...engine.scaling import automatic_fuzzifier
from ...engine.screening import count_distinct
from ...engine.searches import POPULATION, restarts
from ...engine.solver import Solver
from ...engine.starts import SAMPLE_SIZE, sample_positions
from .learning import LearningSample

AREAS_PER_CLUSTER = 800  # in the sample, so that few clusters cost little
CLIP = 3  # standard deviations, so that the start spends no cluster on a wild value
BEYOND_CHANCE = 3  # standard errors of Moran's I


def draw_sample(data: ScaledData, n_clusters: int, joined: Array | None) -> LearningSample:
    """Draw the areas to learn from, with their neighbours' mean values.

    `joined` says which areas have neighbours, and is None to leave out geography.

    Geography is also left out if neighbours are no more alike than chance would make them.
    """
    backend, size = data.rows.backend, min(AREAS_PER_CLUSTER * n_clusters, SAMPLE_SIZE)
    positions, weights, is_large = sample_positions(data.rows, n_clusters, size)
    rows = data.rows.take(positions, weights / weights.mean()).on(NUMPY)
    population = None if data.population is None else data.population[positions]
    near, has_near = None, np.ones(len(rows), bool) if joined is None else joined[positions]
    if joined is not None and has_near.any():
        near = data.geography.average_at(positions, data.X, backend) * has_near[:, None]
        own, around = (_clipped(values, rows)[has_near] for values in (rows.X, near))
        own, around = own - own.mean(axis=0), around - around.mean(axis=0)
        # Each link tends to count twice, once from either end.
        moments = NUMPY.weighted_sums(own.T, own) * NUMPY.weighted_sums(around.T, around)
        error = np.sqrt(2 * moments.sum() / len(own))
        near = near if (own * around).sum() > BEYOND_CHANCE * error else None
    return LearningSample(rows, backend.asarray(positions), population, near, has_near, is_large)


def _spreads(X: Array, weights: Array) -> Array:
    """Each field's weighted standard deviation."""
    offsets = X - np.average(X, axis=0, weights=weights)
    return np.sqrt(np.average(offsets**2, axis=0, weights=weights))


def _clipped(values: Array, rows: Rows) -> Array:
    """The values, held within `CLIP` standard deviations of the rows' mean."""
    limit = CLIP * _spreads(rows.X, rows.weights)
    return values.clip(-limit, limit)


def smoothed_rows(sample: LearningSample, n_clusters: int) -> Rows:
    """The sample with wild values clipped, and averaged with its neighbours.

    Each field keeps its spread, or the smooth ones would gain on the others.
    """
    rows = sample.rows
    X = _clipped(rows.X, rows)
    if sample.near is not None:
        blend = X + np.where(sample.joined[:, None], _clipped(sample.near, rows), X)
        blend *= rows.present()
        own, both = _spreads(X, rows.weights), _spreads(blend, rows.weights)
        X = blend * (own / np.where(both > 0, both, 1))
    if count_distinct(X, n_clusters) < n_clusters:
        return rows
    return replace(Rows.from_host(NUMPY, X, rows.weights, rows.radius), gaps=rows.gaps)


def first_labels(steady: Rows, solver: Solver) -> tuple[Array, list[float]]:
    """The labels to start from, and the history of their search.

    They come from FCM, which has fewer local optima than k-means, and hardly any with few clusters.
    """
    if solver.search is restarts:
        count = min(solver.n_clusters + 1, POPULATION)
        solver = replace(solver, search=partial(restarts, count=count, steps=10))
    m = automatic_fuzzifier(steady.X, steady.weights)
    run = replace(solver, max_iter=100, tol=1e-3).solve(Problem(steady, Equations(m)))
    return steady.squared_distances(run.V[0]).argmin(axis=0), list(run.search_history)


def centres_of(labels: Array, rows: Rows, n_clusters: int) -> Array:
    """The mean of the rows with each label, as (1, c, d)."""
    return rows.means(np.eye(n_clusters)[:, labels][None])


def swaps(steady: Rows, U: Array) -> Iterator[Array]:
    """Labels that merge the two most confused clusters, and split one of the two most stretched."""
    overlaps = (U * steady.weights) @ U.T + 1e-300
    lengths = np.sqrt(np.diagonal(overlaps))
    confusion = np.triu(overlaps / np.outer(lengths, lengths), 1)
    kept, freed = np.unravel_index(confusion.argmax(), confusion.shape)
    labels, splits = U.argmax(axis=0), []
    if (sizes := np.bincount(labels, minlength=len(U))).min() == 0:
        kept = freed = sizes.argmin()
    labels[labels == freed] = kept
    for cluster in np.flatnonzero(np.bincount(labels) > 3):
        members = np.flatnonzero(labels == cluster)
        offsets = steady.X[members] - steady.X[members].mean(axis=0)
        values, vectors = np.linalg.eigh(offsets.T @ offsets / len(members))
        if values[-1] > 1e-12 * steady.radius**2:
            chance = (1 + np.sqrt(len(values) / len(members))) ** 2
            splits.append((values[-1] / chance, members[offsets @ vectors[:, -1] > 0]))
    for _, half in sorted(splits, key=lambda split: -split[0])[:2]:
        swapped = labels.copy()
        swapped[half] = freed
        yield swapped
