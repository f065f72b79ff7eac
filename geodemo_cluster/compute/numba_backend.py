"""The numba back end: NumPy's, with the hot primitives compiled."""

import numpy as np

from ..checks import Array
from . import numba_kernels as kernels
from .backend import Backend, JointMap, LinearMap, Scratch, TreePass
from .cells import CellPairs
from .interpolation import grid_factors
from .libraries import Sparse
from .threads import blocks


class NumbaBackend(Backend):
    name = "numba"

    def squared_distances(self, V: Array, X: Array, lengths: Array, floor: float) -> Array:
        D = np.empty((len(V), len(X)))
        kernels.squared_distances(D, np.ascontiguousarray(V), X, lengths, floor)
        return D

    def weighted_sums(self, Q: Array, X: Array) -> Array:
        if X.shape[1] < kernels.DOUBLES:
            return super().weighted_sums(Q, X)
        sums = np.empty((len(Q), X.shape[1]))
        kernels.weighted_sums(sums, np.ascontiguousarray(Q), np.ascontiguousarray(X))
        return sums

    def sparse_map(
        self, matrix: Sparse, dtype: type = np.float64, reuse: bool = False
    ) -> LinearMap:
        empty = Scratch() if reuse else np.empty
        # Unsigned indices spare numba its check for negative ones.
        entries = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data

        def apply(M: Array) -> Array:
            M, out = np.ascontiguousarray(M), empty((len(M), matrix.shape[0]), dtype)
            self.map(lambda k: kernels.sparse_product(out[k], M[k], *entries), blocks(len(M), 4))
            return out

        return apply

    def tree_passes(self, offsets: Array, parents: Array) -> tuple[TreePass, TreePass]:
        if offsets.dtype != np.float32:
            return super().tree_passes(offsets, parents)
        factors = grid_factors().astype(np.float32)
        up, down = (offsets, factors.T[None].copy(), parents), (offsets, factors, parents)
        return (
            lambda charges, run: kernels.raise_charges(charges, *up, run.start, run.stop),
            lambda sums, run: kernels.lower_sums(sums, *down, run.start, run.stop),
        )

    def pair_sums(self, pairs: CellPairs, memory_budget: float) -> JointMap:
        if pairs.points.dtype != np.float32:
            return super().pair_sums(pairs, memory_budget)
        plan, scratch = (pairs.points, pairs.starts, pairs.sources, pairs.decay), Scratch()

        def apply(charges: Array, sums: Array) -> Array:
            self.map(
                lambda cells: kernels.pair_sums(sums, charges, *plan, cells.start, cells.stop),
                blocks(len(pairs.points), 256),
            )
            return sums

        return lambda sets: [
            apply(charges, (np.empty if index else scratch)(charges.shape, np.float32))
            for index, charges in enumerate(sets)
        ]


def create() -> Backend:
    return NumbaBackend()
