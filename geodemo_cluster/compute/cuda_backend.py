"""The CuPy back end: NumPy's array code on the GPU, with kernels for the hot primitives."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from ..checks import Array
from . import progress
from .backend import Backend, JointMap, LinearMap, TreePass
from .cells import CELL, SAME_POINT, CellPairs
from .interpolation import grid_weights
from .libraries import Sparse
from .threads import Item, Result

SOURCE = Path(__file__).with_name("kernels.cu")
THREADS = 128  # in a block
GROUP = 8  # as in kernels.cu
C_TYPES = {"float32": "float", "float64": "double"}


class CudaBackend(Backend):
    name = "cuda"
    xp = cupy
    block_values = 2**25
    serial_product = 2**62
    failures = (
        MemoryError,
        cupy.cuda.runtime.CUDARuntimeError,
        cupy.cuda.driver.CUDADriverError,
        cupy.cuda.compiler.CompileException,
        cupy.cuda.cublas.CUBLASError,
        cupy.cuda.nvrtc.NVRTCError,
    )

    def __init__(self) -> None:
        self._module = cupy.RawModule(code=SOURCE.read_text(encoding="utf-8"))

    def asarray(self, values: Array) -> Array:
        return cupy.asarray(values, order="C")

    def to_host(self, values: Array) -> Array:
        return cupy.asnumpy(values)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        progress.report()
        return [work(item) for item in items]

    def release(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()

    # Products in tiles have three dimensions, for which CuPy copies all of X.
    def dot_products(self, V: Array, X: Array) -> Array:
        return V @ X.T

    def weighted_sums(self, Q: Array, X: Array) -> Array:
        return Q @ X

    def _launch(self, name: str, threads: int, *arguments: Any) -> None:
        """Run a kernel of kernels.cu.

        Python's integers go as long long, and its floats as float.
        """
        scalars = {int: np.int64, float: np.float32}
        typed = tuple(scalars[type(a)](a) if type(a) in scalars else a for a in arguments)
        if threads:
            self._module.get_function(name)((-(-threads // THREADS),), (THREADS,), typed)

    def _indices(self, values: Array) -> Array:
        return self.asarray(values.astype(np.int64))

    def sparse_map(
        self, matrix: Sparse, dtype: type = np.float64, reuse: bool = False
    ) -> LinearMap:
        values = self.asarray(matrix.data.astype(float))
        entries = self._indices(matrix.indptr), self._indices(matrix.indices), values
        height, width = map(int, matrix.shape)

        def apply(M: Array) -> Array:
            M, out = cupy.ascontiguousarray(M), cupy.empty((len(M), height), dtype)
            name = f"sparse_product_{C_TYPES[out.dtype.name]}_{C_TYPES[M.dtype.name]}"
            self._launch(name, out.size, out, M, *entries, len(M), height, width)
            return out

        return apply

    def tree_passes(self, offsets: Array, parents: Array) -> tuple[TreePass, TreePass]:
        if offsets.dtype != np.float32:
            return super().tree_passes(offsets, parents)
        basis, parents = grid_weights(offsets), self._indices(parents)

        def tree_pass(name: str, matrices: Array, cells_per_family: int) -> TreePass:
            def run(values: Array, families: slice) -> None:
                count = families.stop - families.start
                threads = count * cells_per_family * CELL * len(values)
                sizes = families.start, count, *values.shape[:2]
                self._launch(name, threads, values, matrices, parents, *sizes)

            return run

        return (
            tree_pass("raise_charges", self.asarray(basis), 1),
            tree_pass("lower_sums", self.asarray(basis.transpose(0, 2, 1)), 2),
        )

    def pair_sums(self, pairs: CellPairs, memory_budget: float) -> JointMap:
        if pairs.points.dtype != np.float32:
            return super().pair_sums(pairs, memory_budget)
        plan = self.asarray(pairs.points), self._indices(pairs.starts), self._indices(pairs.sources)

        def apply(charges: Array) -> Array:
            sums, (rows, cells, _) = cupy.empty_like(charges), charges.shape
            threads = -(-rows // GROUP) * cells * CELL
            numbers = float(pairs.decay), SAME_POINT, rows, cells
            self._launch("pair_sums", threads, sums, charges, *plan, *numbers)
            return sums

        return lambda sets: [apply(charges) for charges in sets]


def create() -> Backend:
    return CudaBackend()
