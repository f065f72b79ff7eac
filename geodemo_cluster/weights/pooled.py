"""Sparse weights that stay small however many areas share a place."""

import numpy as np

from ..checks import Array
from ..compute import Backend, LinearMap
from ..compute.libraries import Sparse, sparse, sparse_from_entries
from ..compute.sorting import rank_within
from .base import Weights, normalise_rows


class PooledWeights(Weights):
    """Weights from each area to the places around it, whose areas are pooled.

    The raw weight of j on i is `reach[i, place[j]] * masses[j] + extra[i, j]`.
    """

    def __init__(
        self, reach: Sparse, place: Array, masses: Array, extra: Sparse | None = None
    ) -> None:
        super().__init__(len(place))
        self.reach, self.place, self.masses = reach, place, masses
        self.extra = sparse.csr_matrix(self.shape) if extra is None else extra

    def _describe(self) -> str:
        return f"linked through {self.reach.shape[1]:,} places"

    def _pool(self, masses: Array) -> Sparse:
        return sparse_from_entries(
            masses, self.place, np.arange(self.n_areas), self.reach.shape[::-1]
        )

    def _pooled_between(self, targets: Array, sources: Array) -> Array:
        if not len(targets):
            return np.zeros(0)
        return np.asarray(self.reach[targets, self.place[sources]]).ravel() * self.masses[sources]

    def _own_and_scale(self) -> tuple[Array, Array]:
        """What each area draws from itself through its pool, and 1 / its total from the others."""
        everyone = np.arange(self.n_areas)
        own = self._pooled_between(everyone, everyone)
        totals = (
            self.reach @ self._pool(self.masses).sum(axis=1).A1 - own + self.extra.sum(axis=1).A1
        )
        return own, np.divide(1, totals, out=np.zeros_like(totals), where=totals > 1e-12 * own)

    def rows(self, areas: Array) -> Array:
        raw = self.reach[areas] @ self._pool(self.masses) + self.extra[areas]
        return normalise_rows(raw.toarray(), areas)

    def boosted(self, boost: Sparse) -> Weights:
        pairs = boost.tocoo()
        gains = pairs.data * self._pooled_between(pairs.row, pairs.col)
        extra = (
            self.extra
            + self.extra.multiply(boost)
            + sparse_from_entries(gains, pairs.row, pairs.col, self.shape)
        )
        return PooledWeights(self.reach, self.place, self.masses, extra.tocsr())

    def outline(self, count: int) -> Sparse:
        heaviest = self.masses * (rank_within(self.place, self.masses) <= count)
        pairs = (self.reach @ self._pool(heaviest) + self.extra).tocoo()
        rows, columns = pairs.row[pairs.row != pairs.col], pairs.col[pairs.row != pairs.col]
        raw = (
            sparse_from_entries(self._pooled_between(rows, columns), rows, columns, self.shape)
            + self.extra
        )
        return sparse.diags(self._own_and_scale()[1]) @ raw

    def _build_averager(self, backend: Backend) -> LinearMap:
        own, scale = self._own_and_scale()
        direct = sparse.diags(scale) @ self.extra + sparse.diags((scale == 0) - own * scale)
        pooled, shared, added = (
            backend.sparse_map(matrix.tocsr())
            for matrix in (self._pool(self.masses), sparse.diags(scale) @ self.reach, direct)
        )
        return lambda M: shared(pooled(M)) + added(M)

    def _restrict(self, areas: Array, influence: Array) -> Weights:
        extra = self.extra[areas][:, areas] @ sparse.diags(influence)
        return PooledWeights(
            self.reach[areas], self.place[areas], self.masses[areas] * influence, extra.tocsr()
        )
