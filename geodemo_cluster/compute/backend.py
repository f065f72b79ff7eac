"""The NumPy back end. Its array code also runs on CuPy, and defines what every twin must equal.

Everything that has a value per area keeps the areas on its last axis.
"""

import threading
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, cast

import numpy as np

from ..checks import Array
from .cells import CELL, CellPairs, by_tile
from .fusing import elementwise
from .interpolation import grid_weights
from .libraries import Sparse
from .stored_sums import StoredSums
from .threads import Item, Result, blocks, in_parallel

# Maps (k, n) to (k, m), each of the k rows alike.
LinearMap = Callable[[Array], Array]
# Several such maps of separate arrays, which may share some work.
JointMap = Callable[[Sequence[Array]], list[Array]]
TreePass = Callable[[Array, slice], None]
MIN_TILE = 16  # rows


class Scratch(threading.local):
    """A thread's reusable array, for a result that is spent before the thread asks again.

    It saves allocating new pages, which is slow.
    """

    array: Array | None = None

    def __call__(self, shape: tuple[int, ...], dtype: type) -> Array:
        if self.array is None or self.array.shape != shape:
            self.array = np.empty(shape, dtype)
        return self.array


class Backend:
    """The array operations that the methods need, in NumPy. Accelerators override the hot ones."""

    name = "numpy"
    xp: Any = np
    block_values = 2**16  # size of the arrays that one task works on
    # BLAS libraries start their own threads for larger products, and those fight with ours.
    serial_product = 2**18
    failures: tuple[type[Exception], ...] = ()  # that another back end might not meet

    def asarray(self, values: Array) -> Array:
        """Move values to where this back end computes."""
        return self.xp.asarray(values)

    def to_host(self, values: Array) -> Array:
        """Bring values back as a NumPy array."""
        return values

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Run `work` on every item, in parallel where that helps."""
        return in_parallel(work, items)

    def release(self) -> None:
        """Give back the memory that is kept for reuse, once a run has ended."""

    def blocks(self, stop: int, width: int, start: int = 0) -> list[slice]:
        """Cut a range whose items have `width` values each into tasks."""
        return blocks(stop, self.block_values // width, start)

    def squared_distances(self, V: Array, X: Array, lengths: Array, floor: float) -> Array:
        """The squared distances (k, n) from the rows of V to those of X, each at least `floor`.

        `lengths` holds |x|² for the rows of X.
        """
        products, squares = self.dot_products(-2 * V, X), (V * V).sum(axis=1)[:, None]
        return _completed_squares(products, lengths, squares, floor)

    def dot_products(self, V: Array, X: Array) -> Array:
        """The product V @ X.T, in tiles that BLAS keeps on one thread."""
        products = np.empty((len(V), len(X)))
        for rows, count in self._tiles(len(X), V.size):
            tiles = X[rows].reshape(count, -1, X.shape[1]).transpose(0, 2, 1)
            np.matmul(V, tiles, out=by_tile(products[:, rows], count))
        return products

    def weighted_sums(self, Q: Array, X: Array) -> Array:
        """The product Q @ X, for Q (k, n) and X (n, d)."""
        parts = (
            (by_tile(Q[:, rows], count) @ X[rows].reshape(count, -1, X.shape[1])).sum(axis=0)
            for rows, count in self._tiles(len(X), len(Q) * X.shape[1])
        )
        return cast(Array, sum(parts))

    def blends(self, U: Array, V: Array) -> Array:
        """The product U.T @ V, for U (k, n) and V (k, d)."""
        blends = np.empty((U.shape[1], V.shape[1]))
        for rows, count in self._tiles(len(blends), V.size):
            tiles = by_tile(U[:, rows], count).transpose(0, 2, 1)
            np.matmul(tiles, V, out=blends[rows].reshape(count, -1, V.shape[1]))
        return blends

    def _tiles(self, count: int, cost: int) -> list[tuple[slice, int]]:
        """Runs of rows, each with the number of equal tiles to cut it into.

        Rows too costly to share a tile are left whole, to BLAS's own threads.
        """
        tile = self.serial_product // cost
        tile = tile if tile >= MIN_TILE else count + 1
        whole = count // tile
        runs = [(slice(0, whole * tile), whole), (slice(whole * tile, count), 1)]
        return [(rows, tiles) for rows, tiles in runs if rows.stop > rows.start]

    def sparse_map(
        self, matrix: Sparse, dtype: type = np.float64, reuse: bool = False
    ) -> LinearMap:
        """A function from M to (matrix @ M.T).T, for a SciPy CSR matrix.

        With `reuse`, its results share memory.
        """
        empty = Scratch() if reuse else np.empty

        def apply(M: Array) -> Array:
            out = empty((len(M), matrix.shape[0]), dtype)

            def fill(rows: slice) -> None:
                out[rows] = (matrix @ M[rows].T).T

            self.map(fill, self.blocks(len(M), M.shape[1]))
            return out

        return apply

    def tree_passes(self, offsets: Array, parents: Array) -> tuple[TreePass, TreePass]:
        """Two passes over a run of families, in place. Family j is parents[j], 2j + 1 and 2j + 2.

        The first gives the parents' grids the charges that stand in for their children's. The
        second interpolates the sums on the parents' grids and adds them to their children's.
        `offsets` (cells, 2, CELL) are the children's points in their parents' boxes.
        """
        families = self.asarray(grid_weights(offsets[1:])).reshape(-1, 2 * CELL, CELL)
        parents = self.asarray(parents)

        def raise_charges(charges: Array, run: slice) -> None:
            below = by_tile(charges[:, _children(run)], run.stop - run.start)
            charges[:, parents[run]] = (below @ families[run]).transpose(1, 0, 2)

        def lower_sums(sums: Array, run: slice) -> None:
            above = sums.take(parents[run], axis=1).transpose(1, 0, 2)
            lowered = (above @ families[run].transpose(0, 2, 1)).transpose(1, 0, 2)
            sums[:, _children(run)] += lowered.reshape(len(sums), -1, CELL)

        return raise_charges, lower_sums

    def pair_sums(self, pairs: CellPairs, memory_budget: float) -> JointMap:
        """A function from charges (k, cells, CELL) to the kernel sums at the same points.

        A result is valid until the next. Kernel blocks are stored while they fit the budget in
        bytes, and recomputed beyond it.
        """
        return StoredSums(self, pairs, memory_budget)


@elementwise
def _completed_squares(
    xp: ModuleType, D: Array, lengths: Array, squares: Array, floor: float
) -> Array:
    D += lengths
    D += squares
    return xp.maximum(D, floor, out=D)


def _children(families: slice) -> slice:
    return slice(2 * families.start + 1, 2 * families.stop + 1)
