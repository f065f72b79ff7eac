"""Sums of charge / distance^decay over all pairs of places, in linear time.

This is a kernel-independent fast multipole method (an H²-matrix) on the plane.
"""

from functools import partial

import numpy as np

from ...checks import Array
from ...compute.backend import Backend, LinearMap
from ...compute.cells import CELL, CellPairs, split_points
from .grids import cell_points, offsets_in_parents
from .pairing import PAIR_ERROR, ROUGH_PAIR_ERROR, cell_pairer
from .tree import build_tree

STEEPEST_IN_FLOAT32 = 4
ROUGH_PAIRS_PER_CELL = 11  # on a typical map
MOST_BYTES_PER_PLACE = 950  # in a large layer; about two thirds of the rounded blocks


class Multipole:
    """The plan for distinct places shaped (2, n), accurate for charges up to their `masses`."""

    def __init__(
        self, xy: Array, masses: Array, decay: float, backend: Backend, memory_budget: float
    ) -> None:
        self.dtype = np.float32 if decay <= STEEPEST_IN_FLOAT32 else np.float64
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
        rough_bytes = ROUGH_PAIRS_PER_CELL * len(points) * CELL**2 * self._points.itemsize
        self._is_large = rough_bytes > memory_budget / 2
        self._passes = backend.tree_passes(offsets_in_parents(tree, points, self.dtype), tree.inner)
        self._levels = [backend.blocks(level.stop, 8 * CELL, level.start) for level in tree.levels]

    def sums(self, rough: bool) -> LinearMap:
        """Charges (k, slots), which it overwrites, -> the sums at the same slots.

        The rough and the fine form each get half of the memory budget. Where that is too little
        for the rough one, which every step uses, it alone stores its blocks, rounded.
        """
        backend, levels, (raise_charges, lower_sums) = self._backend, self._levels, self._passes
        targets, sources = self._pair_up(ROUGH_PAIR_ERROR if rough else PAIR_ERROR)
        order = np.argsort(targets * len(self._points) + sources)
        starts = np.searchsorted(targets[order], np.arange(len(self._points) + 1))
        pairs = CellPairs(
            self._points, starts, sources[order], self._decay, rough, rough and self._is_large
        )
        budget = self._memory_budget / 2
        if self._is_large:
            budget = rough * min(self._memory_budget, MOST_BYTES_PER_PLACE * len(self.slots))
        between_cells = backend.pair_sums(pairs, budget)

        def apply(flat: Array) -> Array:
            charges = flat.reshape(len(flat), -1, CELL)
            for parts in reversed(levels):
                backend.map(partial(raise_charges, charges), parts)
            sums = between_cells(charges)
            for parts in levels:
                backend.map(partial(lower_sums, sums), parts)
            return sums.reshape(flat.shape)

        return apply
