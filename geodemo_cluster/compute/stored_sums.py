"""The sums between cells as matrix products, with blocks of the kernel stored for reuse."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..checks import Array
from .cells import CELL, CellPairs, by_tile, kernel_blocks
from .threads import blocks


class Batch(NamedTuple):
    """Target cells that each have equally many source cells."""

    targets: Array
    sources: list[Array]  # each (targets, few enough to keep a product on one thread)


class ArrayBackend(Protocol):
    """What the sums use of a `Backend`."""

    xp: Any
    block_values: int
    serial_product: int

    def asarray(self, values: Array) -> Array: ...

    def map(self, work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]: ...


class StoredSums:
    """The NumPy form of `Backend.pair_sums`.

    It stores rough blocks at once, and fine ones at their second use.
    """

    def __init__(self, backend: ArrayBackend, pairs: CellPairs, memory_budget: float) -> None:
        self._backend, self._pairs, self._dtype = backend, pairs, pairs.points.dtype
        split = pairs.points.transpose(1, 0, 2)
        self._xy = backend.asarray(np.add(split[:2], split[2:], dtype=float, order="C"))
        self._batches = _equal_batches(pairs, backend)
        sizes = [sum(part.size for part in batch.sources) * CELL**2 for batch in self._batches]
        ends = np.cumsum([0, *sizes])
        self._ends = ends[ends * pairs.points.itemsize <= memory_budget].tolist()
        self._stored: list[list[Array]] = []
        self._uses, self._lock = itertools.count(), threading.Lock()

    def __call__(self, sets: Sequence[Array]) -> list[Array]:
        with self._lock:
            if not self._stored and (self._pairs.is_rough or next(self._uses)):
                self._stored = self._store()
        results = [self._backend.xp.zeros_like(charges) for charges in sets]
        self._backend.map(partial(self._fill, sets, results), range(len(self._batches)))
        return results

    def _blocks(self, batch: Batch) -> Iterator[Array]:
        targets, pairs = self._xy.take(batch.targets, axis=1), self._pairs
        for part in batch.sources:
            sources = self._xy.take(part, axis=1).reshape(2, len(part), -1)
            yield kernel_blocks(targets, sources, pairs.decay, self._dtype, pairs.is_rough)

    def _store(self) -> list[list[Array]]:
        """Compute the blocks that fit the budget, into one allocation that is later freed whole."""
        memory = self._backend.xp.empty(self._ends[-1], self._dtype)

        def fill(index: int) -> list[Array]:
            batch, start, parts = self._batches[index], self._ends[index], []
            for block in self._blocks(batch):
                parts.append(memory[start : start + block.size].reshape(block.shape))
                parts[-1][:], start = block, start + block.size
            return parts

        return self._backend.map(fill, range(len(self._ends) - 1))

    def _fill(self, sets: Sequence[Array], results: list[Array], index: int) -> None:
        """Add up the sums at one batch's targets, for each set of charges."""
        batch, is_stored = self._batches[index], index < len(self._stored)
        kernels = self._stored[index] if is_stored else self._blocks(batch)
        for order, (sources, block) in enumerate(zip(batch.sources, kernels, strict=True)):
            height = max(self._backend.serial_product // block[0].size, 8)
            for charges, sums in zip(sets, results, strict=True):
                for rows in blocks(len(charges), height):
                    gathered = by_tile(charges[rows].take(sources, axis=1), len(sources))
                    found = gathered @ block
                    if order:
                        found += sums[rows, batch.targets].transpose(1, 0, 2)
                    sums[rows, batch.targets] = found.transpose(1, 0, 2)


def _equal_batches(pairs: CellPairs, backend: ArrayBackend) -> list[Batch]:
    """Group the targets that have equally many sources into batches of one size."""
    counts, size = np.diff(pairs.starts), 8 * backend.block_values // CELL**2
    max_sources, groups = backend.serial_product // (8 * CELL**2), []
    for count in np.unique(counts[counts > 0]):
        targets = np.flatnonzero(counts == count)
        groups += [targets[part] for part in blocks(len(targets), size // min(count, max_sources))]

    def batch(targets: Array) -> Batch:
        sources = pairs.sources[pairs.starts[targets, None] + np.arange(counts[targets[0]])]
        return Batch(
            backend.asarray(targets),
            [backend.asarray(sources[:, part]) for part in blocks(sources.shape[1], max_sources)],
        )

    return [batch(targets) for targets in groups]
