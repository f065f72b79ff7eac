"""Gravitational granules: heavy, crowded granules absorb their nearest, round after round."""

import math
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute.choice import NUMPY
from ..compute.libraries import sparse_from_entries
from ..compute.threads import blocks, in_parallel
from ..engine.rows import FLOOR, Rows
from ..engine.starts import content_order, sample_rows

BLOCK_SIZE = 512
CHOICES = 4  # nearest granules that one may pair with
MERGED_IN_FULL_UP_TO = 20_000  # rows; of more, a sample is merged and the rest join their nearest


@dataclass(frozen=True)
class Granules:
    """Groups of alike rows, each with its mean and its total weight."""

    means: Array
    masses: Array
    of_row: Array  # -1 for a row with no weight

    @classmethod
    def from_keys(cls, X: Array, weights: Array, keys: Array) -> "Granules":
        """One granule for each key among the rows with weight, in the order of the keys."""
        rows, of_row = np.flatnonzero(weights > 0), np.full(len(X), -1)
        of_row[rows] = np.unique(keys[rows], return_inverse=True)[1]
        masses = np.bincount(of_row[rows], weights[rows])
        shares = weights[rows] / masses[of_row[rows]]
        means = sparse_from_entries(shares, of_row[rows], rows, (len(masses), len(X))) @ X
        return cls(means, masses, of_row)

    def regrouped(self, keys: Array) -> "Granules":
        """Merge the granules that have equal keys."""
        coarse = Granules.from_keys(self.means, self.masses, keys)
        return Granules(coarse.means, coarse.masses, np.append(coarse.of_row, -1)[self.of_row])

    def by_content(self, radius: float) -> "Granules":
        """The granules in an order that depends only on their means."""
        return self.regrouped(
            content_order(Rows.from_host(NUMPY, self.means, self.masses, radius)).argsort()
        )


def gravitational_granules(rows: Rows, n_clusters: int, count: int | None = None) -> Granules:
    """Merge host rows into `count` granules: by default one for ten rows, up to 4,000."""
    if count is None:
        count = max(20 * n_clusters, min(math.ceil(rows.weights.sum() / 10), 4000))
    if np.count_nonzero(rows.weights) <= max(MERGED_IN_FULL_UP_TO, 2 * count):
        return merge_down(_distinct_rows(rows), count, rows.radius)
    sample, _ = sample_rows(rows, n_clusters, size=int(1.5 * count))
    seeds = merge_down(_distinct_rows(sample), count, rows.radius)
    return Granules.from_keys(rows.X, rows.weights, _nearest_seeds(rows, seeds.means))


def _distinct_rows(rows: Rows) -> Granules:
    """One granule for each distinct row."""
    order, keys = content_order(rows), np.empty(len(rows), np.intp)
    keys[order] = np.cumsum(np.append(True, (rows.X[order[1:]] != rows.X[order[:-1]]).any(axis=1)))
    return Granules.from_keys(rows.X, rows.weights, keys)


def merge_down(granules: Granules, count: int, radius: float) -> Granules:
    """Merge pairs of granules, round after round, until `count` are left."""
    while len(granules.masses) > count:
        X, masses = granules.means, granules.masses
        forces, nearest = np.empty(len(X)), np.empty((len(X), CHOICES), np.intp)
        parts = _split_into_blocks(X, np.arange(len(X)))
        found = in_parallel(lambda part: _attraction(X[part], masses[part], radius), parts)  # noqa: B023
        for part, (force, choices) in zip(parts, found, strict=True):
            forces[part], nearest[part] = force, part[choices]
        granules = granules.regrouped(_pair(forces, nearest, len(X) - count))
    return granules


def _split_into_blocks(X: Array, members: Array, size: int = BLOCK_SIZE) -> list[Array]:
    """Halve the members along their first principal component, until the blocks are small."""
    if len(members) <= size:
        return [members]
    centred = X[members] - X[members].mean(axis=0)
    scores = centred @ centred[np.einsum("ij,ij->i", centred, centred).round(9).argmax()]
    for _ in range(8):  # power iteration, which needs no d x d matrix
        scores = centred @ (scores / abs(scores).max() @ centred)
    scores /= scores[abs(scores).argmax()]
    lower, upper = np.array_split(members[np.argsort(scores.round(9), kind="stable")], 2)
    return _split_into_blocks(X, np.sort(lower), size) + _split_into_blocks(X, np.sort(upper), size)


def _attraction(X: Array, masses: Array, radius: float) -> tuple[Array, Array]:
    """Each granule's force F_a = M_a sum M_b / D_ab, and its nearest others.

    The last of those is repeated where there are too few.
    """
    D = NUMPY.squared_distances(X, X, np.einsum("ij,ij->i", X, X), FLOOR * radius**2)
    np.fill_diagonal(D, np.inf)
    forces, nearest = masses * ((1 / D) @ masses), []
    D = D.astype(np.float32)  # so that distances that tie do so whatever the rounding
    for _ in range(min(CHOICES, len(X) - 1)):
        nearest.append(D.argmin(axis=1))
        D[np.arange(len(X)), nearest[-1]] = np.inf
    return forces, np.transpose(nearest + nearest[-1:] * (CHOICES - len(nearest)))


def _pair(forces: Array, nearest: Array, max_pairs: int) -> Array:
    """Keys that join up to `max_pairs` pairs, the strongest force choosing first."""
    keys, free, choices = list(range(len(forces))), [True] * len(forces), nearest.tolist()
    for granule in np.argsort(-np.log(forces).round(7), kind="stable").tolist():
        if max_pairs and free[granule]:
            for partner in choices[granule]:
                if free[partner]:
                    keys[partner], max_pairs = granule, max_pairs - 1
                    free[granule] = free[partner] = False
                    break
    return np.array(keys)


def _nearest_seeds(rows: Rows, seeds: Array) -> Array:
    """A near seed for each row: the nearest among those in the group whose mean is nearest."""
    groups = _split_into_blocks(seeds, np.arange(len(seeds)), BLOCK_SIZE // 4)
    means = np.array([seeds[group].mean(axis=0) for group in groups])
    group_of = np.concatenate(
        rows.each_block(lambda block: rows.squared_distances(means, block).argmin(axis=0), means)
    )
    order, keys = np.argsort(group_of.astype(np.int16), kind="stable"), np.empty(len(rows), np.intp)
    members = np.split(order, np.searchsorted(group_of[order], np.arange(1, len(groups))))

    def join(index: int) -> None:
        for part in blocks(len(members[index]), 2048):
            chosen, group = members[index][part], groups[index]
            D = NUMPY.squared_distances(seeds[group], rows.X[chosen], rows.lengths[chosen], 0)
            keys[chosen] = group[D.argmin(axis=0)]

    in_parallel(join, range(len(groups)))
    return keys
