"""Weights held as a dense or a sparse matrix."""

import numpy as np

from ..checks import Array
from ..compute import Backend, LinearMap
from ..compute.libraries import Sparse, sparse
from ..notes import counted
from .base import Weights, normalise_rows


def dense_averager(matrix: Array, backend: Backend) -> LinearMap:
    """The function from M to (matrix @ M.T).T on a back end."""
    transposed = backend.asarray(matrix).T
    return lambda M: M @ transposed


class DenseWeights(Weights):
    """Weights held as a full matrix."""

    def __init__(self, raw: Array) -> None:
        """Takes over `raw`, whose rows may have any scale."""
        super().__init__(len(raw))
        self.matrix = normalise_rows(raw, np.arange(len(raw)))

    def rows(self, areas: Array) -> Array:
        return self.matrix[areas]

    def boosted(self, boost: Sparse) -> Weights:
        return DenseWeights(self.matrix * (1 + boost.toarray()))

    def outline(self, count: int) -> Sparse:
        return sparse.csr_matrix(self.matrix)

    def _build_averager(self, backend: Backend) -> LinearMap:
        return dense_averager(self.matrix, backend)

    def _restrict(self, areas: Array, influence: Array) -> Weights:
        kept = self.matrix[np.ix_(areas, areas)]
        kept *= influence
        return DenseWeights(kept)


class SparseWeights(Weights):
    """Weights held as a sparse matrix, from links whose rows may have any scale."""

    def __init__(self, raw: Sparse) -> None:
        super().__init__(raw.shape[0])
        links = sparse.csr_matrix(raw, dtype=float)
        links = links - sparse.diags(links.diagonal())
        totals = np.asarray(links.sum(axis=1)).ravel()
        links.data /= np.repeat(totals, np.diff(links.indptr))
        self.matrix = (links + sparse.diags((totals == 0).astype(float))).tocsr()

    def _describe(self) -> str:
        islands = int(np.count_nonzero(self.matrix.diagonal()))
        return f"{counted(self.matrix.nnz - islands, 'link')}, {counted(islands, 'island')}"

    def rows(self, areas: Array) -> Array:
        return self.matrix[areas].toarray()

    def average_at(self, areas: Array, M: Array, backend: Backend) -> Array:
        return self.matrix[areas] @ M

    def boosted(self, boost: Sparse) -> Weights:
        return SparseWeights(self.matrix + self.matrix.multiply(boost))

    def outline(self, count: int) -> Sparse:
        return self.matrix

    def _build_averager(self, backend: Backend) -> LinearMap:
        return backend.sparse_map(self.matrix)

    def _restrict(self, areas: Array, influence: Array) -> Weights:
        return SparseWeights(self.matrix[areas][:, areas] @ sparse.diags(influence))
