"""Seeded starting centres that do not depend on the order of rows or fields, or on units."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, Frame, as_floats
from ..compute.sorting import sorted_order
from ..errors import InputError
from .dataset import ScaledData
from .rows import Rows
from .scaling import Scaler
from .screening import count_distinct

SAMPLE_SIZE = 5000


def given_centres(
    init: ArrayLike | Frame | None, n_clusters: int, names: list[str], scaler: Scaler
) -> Array | None:
    """Check and scale the user's starting centres. A data frame's columns are matched by name."""
    if init is None:
        return None
    centres, columns = as_floats(init, "init"), list(map(str, getattr(init, "columns", ())))
    if sorted(columns) == sorted(names):
        centres = centres[:, list(map(columns.index, names))]
    shape = n_clusters, len(names)
    if centres.shape != shape or not np.isfinite(centres[:, scaler.used]).all():
        raise InputError(f"init must hold finite centres of shape {shape}.")
    return scaler.scale(centres)


def given_memberships(
    init: ArrayLike | Frame | None, n_clusters: int, data: ScaledData
) -> Array | None:
    """Check the user's starting memberships, and return them as (c, classified areas)."""
    if init is None:
        return None
    U, shape = (
        np.nan_to_num(as_floats(init, "init_memberships")),
        (len(data.status), n_clusters),
    )
    if U.shape != shape or U.min() < 0 or U.max() > 1:
        raise InputError(f"init_memberships must hold shares in the shape {shape}.")
    return np.ascontiguousarray(U[data.areas].T)


def content_order(rows: Rows) -> Array:
    """Order the rows by what they hold. Only the last tie-break knows the order of the fields."""
    asarray, to_host = rows.backend.asarray, rows.backend.to_host
    ramp = np.sqrt(np.arange(2.0, rows.X.shape[1] + 2))

    def tie_breaks(tied: Array) -> Array:
        sums = rows.backend.dot_products(asarray(np.array([ramp**0, ramp])), rows.X[asarray(tied)])
        return (to_host(sums) / rows.radius).round(9)

    return sorted_order(to_host(rows.lengths / rows.radius / rows.radius).round(9), tie_breaks)


def sample_rows(rows: Rows, n_clusters: int, size: int = SAMPLE_SIZE) -> tuple[Rows, bool]:
    """The rows that have weight, in content order, and whether they were thinned for being many."""
    positions, weights, is_large = sample_positions(rows, n_clusters, size)
    return rows.take(positions, weights), is_large


def sample_positions(
    rows: Rows, n_clusters: int, size: int = SAMPLE_SIZE
) -> tuple[Array, Array, bool]:
    """The positions and weights of `sample_rows`, on the host."""
    order, weights = content_order(rows), rows.backend.to_host(rows.weights)
    order = order[weights[order] > 0]
    size = max(size, 100 * n_clusters)
    if len(order) > size:
        reached = np.cumsum(weights[order])
        step = reached[-1] / size
        drawn = np.searchsorted(reached, (np.arange(size) + 0.5 + 1e-4) * step)
        positions, counts = np.unique(drawn, return_counts=True)
        X = rows.X[rows.backend.asarray(order[positions])]
        if count_distinct(rows.backend.to_host(X), n_clusters) >= n_clusters:
            return order[positions], counts * step, True
    return order, weights[order], len(order) > size


def draw_centres(sample: Rows, count: int, n_clusters: int, rng: np.random.Generator) -> Array:
    """Draw `count` sets of centres by greedy k-means++."""
    V = sample.backend.xp.zeros((count, n_clusters, sample.X.shape[1]))
    return redraw(sample, V, np.ones((count, n_clusters), bool), rng)


def redraw(sample: Rows, V: Array, vacant: Array, rng: np.random.Generator) -> Array:
    """Move the `vacant` centres of V to rows drawn in proportion to their squared distance.

    Of a few draws for each, the one that brings the rows closest to a centre is kept.
    """
    asarray, xp = sample.backend.asarray, sample.backend.xp
    V, vacant, draws = V.copy(), vacant.copy(), 2 + int(math.log(V.shape[1]))
    distant = 4 * float(sample.lengths.max())  # no two rows lie farther apart
    nearest = xp.full((len(V), len(sample)), distant)
    if not vacant.all():
        D = sample.squared_distances(V)
        nearest = xp.where(asarray(vacant)[..., None], distant, D).min(axis=1)
    while vacant.any():
        solutions = np.flatnonzero(vacant.any(axis=1))
        slots = vacant[solutions].argmax(axis=1)
        # A first centre has one draw: the best of several would always lie near the middle.
        tries = 1 if vacant.all() else draws
        vacant[solutions, slots] = False
        solutions, each = asarray(solutions), xp.arange(len(solutions))
        reached = xp.cumsum(nearest[solutions] * sample.weights, axis=1)
        marks = asarray(rng.random((len(slots), tries))) * reached[:, -1:]
        candidates = sample.X[(reached[:, None] < marks[..., None]).sum(axis=2)]
        closer = xp.minimum(sample.squared_distances(candidates), nearest[solutions][:, None])
        # Rounded, so that candidates that tie do so whatever the order of rows and fields.
        best = (closer @ sample.weights / reached[:, -1:]).round(10).argmin(axis=1)
        V[solutions, asarray(slots)], nearest[solutions] = (
            candidates[each, best],
            closer[each, best],
        )
    return V
