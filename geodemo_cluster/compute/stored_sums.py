"""The sums between cells as matrix products, with blocks of the kernel stored for reuse."""

import itertools
import threading
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array
from .cells import CELL, CellPairs, by_tile, kernel_blocks
from .threads import blocks

if TYPE_CHECKING:
    from .backend import Backend

LEAST_NORMAL = 0x800000  # as bits; processors are slow with smaller float32
LARGEST_CELLS = 1 / 32  # of all; they are never rounded, since many places would share one error


class StoredSums:
    """`Backend.pair_sums`. It stores rough blocks at once, and fine ones at their second use."""

    def __init__(self, backend: "Backend", pairs: CellPairs, memory_budget: float) -> None:
        self._backend, self._pairs, self._points = backend, pairs, backend.asarray(pairs.points)
        batches = _equal_batches(pairs, 8 * backend.block_values // CELL**2)
        self._batches = [tuple(map(backend.asarray, batch)) for batch in batches]
        self._halves = pairs.is_rough and pairs.points.dtype == np.float32
        sizes = [sources.size * CELL**2 for _, sources in batches]
        if self._halves:
            are_small = (targets[0] >= LARGEST_CELLS * len(pairs.points) for targets, _ in batches)
            sizes = [size // 2 for size in itertools.compress(sizes, are_small)]
        ends = np.cumsum([0, *sizes])
        self._ends = ends[ends * pairs.points.itemsize <= memory_budget].tolist()
        self._stored: list[Array] = []
        self._uses, self._lock = itertools.count(), threading.Lock()

    def __call__(self, sets: Sequence[Array]) -> list[Array]:
        with self._lock:
            if not self._stored and (self._pairs.is_rough or next(self._uses)):
                self._stored = self._store()
        results = [self._backend.xp.zeros_like(charges) for charges in sets]
        self._backend.map(partial(self._fill, sets, results), range(len(self._batches)))
        return results

    def _block(self, batch: int) -> Array:
        (targets, sources), points, pairs = self._batches[batch], self._points, self._pairs
        gathered = points[sources].transpose(0, 2, 1, 3).reshape(len(targets), 4, -1)
        return kernel_blocks(points[targets], gathered, pairs.decay, pairs.is_rough)

    def _store(self) -> list[Array]:
        """In one allocation, which the system takes back whole when it is freed."""
        ends, memory = self._ends, self._backend.xp.empty(self._ends[-1], self._points.dtype)

        def fill(batch: int) -> Array:
            block = self._block(batch)
            part = memory[ends[batch] : ends[batch + 1]].reshape(len(block), -1, CELL)
            part[:] = _halved(block) if self._halves else block
            return part

        return self._backend.map(fill, range(len(ends) - 1))

    def _fill(self, sets: Sequence[Array], results: list[Array], batch: int) -> None:
        (targets, sources), is_stored = self._batches[batch], batch < len(self._stored)
        block = self._stored[batch] if is_stored else self._block(batch)
        later = _later_half(block) if is_stored and self._halves else None
        height = max(self._backend.serial_product // block[0].size, 8)
        for charges, sums in zip(sets, results, strict=True):
            for rows in blocks(len(charges), height):
                gathered = by_tile(charges[rows].take(sources, axis=1), len(targets))
                found = gathered[..., : block.shape[1]] @ block
                if later is not None:
                    found += gathered[..., block.shape[1] :] @ later
                sums[rows, targets] = found.transpose(1, 0, 2)


def _equal_batches(pairs: CellPairs, size: int) -> list[tuple[Array, Array]]:
    """Targets with equally many sources, and those sources, in batches of about `size` pairs.

    The smallest cells come first.
    """
    counts = np.diff(pairs.starts)
    batches = []
    for count in np.unique(counts[counts > 0]):
        targets = np.flatnonzero(counts == count)
        sources = pairs.sources[pairs.starts[targets, None] + np.arange(count)]
        batches += [(targets[part], sources[part]) for part in blocks(len(targets), size // count)]
    return sorted(batches, key=lambda batch: -batch[0][0])


def _halved(kernel: Array) -> Array:
    """Float32 blocks in half their size, to 0.4%: within a rough sum's error.

    The upper 16 bits of the later sources' values go below those of the earlier, which are rounded
    with that in mind and so need no unpacking. NumPy's own float16 lacks the range.
    """
    bits, half = kernel.view(np.int32), kernel.shape[1] // 2
    later = bits[:, half:] + 0x8000
    later >>= 16
    earlier = bits[:, :half] - later
    earlier += 0x8000
    earlier &= -0x10000
    earlier |= later
    return np.maximum(earlier, later | LEAST_NORMAL, out=earlier).view(np.float32)


def _later_half(packed: Array) -> Array:
    return (packed.view(np.int32) << 16).view(np.float32)
