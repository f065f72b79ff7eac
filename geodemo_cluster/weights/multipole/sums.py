"""Sums of charge / distance^decay over all pairs of places, in linear time.

This is a kernel-independent fast multipole method (an H²-matrix) on the plane.
"""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from ...checks import Array
from ...compute.backend import Backend, JointMap
from ...compute.cells import CELL, CellPairs, split_points
from .pairing import PAIR_ERROR, ROUGH_PAIR_ERROR, cell_pairer
from .tree import build_tree, cell_points, offsets_in_parents

MAX_FLOAT32_DECAY = 4
# What a large layer stores for each place. That holds nearly half of a typical map's rough blocks.
STORED_BYTES = 1300
ROUGH_SHARE, FINE_SHARE = 0.4, 0.5  # of the memory budget, in a smaller layer


class Multipole:
    """The tree for summing over distinct places (2, n), accurate for charges up to `masses`."""

    def __init__(
        self, xy: Array, masses: Array, decay: float, backend: Backend, memory_budget: float
    ) -> None:
        self.dtype = np.float32 if decay <= MAX_FLOAT32_DECAY else np.float64
        self._backend, self._decay, self._memory_budget = backend, decay, memory_budget
        tree = build_tree(xy)
        points = cell_points(tree, xy)
        leaf_slots = np.empty(len(masses), np.intp)
        leaf_slots[tree.members.ravel()] = np.arange(tree.members.size)
        leaf_masses = np.bincount(leaf_slots, masses, tree.members.size).reshape(-1, CELL)
        # Where each place's charge and sum lie.
        self.slots = tree.leaves[leaf_slots // CELL] * CELL + leaf_slots % CELL
        self.slot_count = len(points) * CELL
        self._pair_up = cell_pairer(tree, points, leaf_masses, decay)
        self._points = split_points(points, self.dtype)
        self._passes = backend.tree_passes(offsets_in_parents(tree, points, self.dtype), tree.inner)
        self._levels = [backend.blocks(level.stop, 8 * CELL, level.start) for level in tree.levels]

    def sums(self, rough: bool) -> JointMap:
        """A function from charges (k, slots), which it overwrites, to the sums at those slots."""
        backend, levels, (raise_charges, lower_sums) = self._backend, self._levels, self._passes
        targets, sources = self._pair_up(ROUGH_PAIR_ERROR if rough else PAIR_ERROR)
        order = np.argsort(targets * len(self._points) + sources)
        starts = np.searchsorted(targets[order], np.arange(len(self._points) + 1))
        pairs = CellPairs(self._points, starts, sources[order], self._decay, rough)
        between_cells = backend.pair_sums(pairs, self._budget(rough))

        def apply(flats: Sequence[Array]) -> list[Array]:
            sets = [flat.reshape(len(flat), -1, CELL) for flat in flats]
            for charges, parts in product(sets, reversed(levels)):
                backend.map(partial(raise_charges, charges), parts)
            results = between_cells(sets)
            for sums, parts in product(results, levels):
                backend.map(partial(lower_sums, sums), parts)
            return [sums.reshape(len(sums), -1) for sums in results]

        return apply

    def _budget(self, rough: bool) -> float:
        """The bytes for stored blocks. In a large layer only the loop's rough form has any."""
        whole, by_size = self._memory_budget, STORED_BYTES * len(self.slots)
        if by_size > ROUGH_SHARE * whole:
            return min(by_size, whole) if rough else 0
        return whole * (ROUGH_SHARE if rough else FINE_SHARE)
