"""Sums of charge / distance^decay over all pairs of places, in linear time.

This is a kernel-independent fast multipole method (an H²-matrix) on the plane.
"""

from functools import partial

import numpy as np

from ...checks import Array
from ...compute.backend import Backend, LinearMap
from ...compute.cells import CELL, CellPairs, split_points
from .grids import cell_points, parent_basis
from .pairing import pair_cells
from .tree import build_tree

STEEPEST_IN_FLOAT32 = 4


class Multipole:
    """The plan for distinct places shaped (2, n), accurate for charges up to their `masses`."""

    def __init__(self, xy: Array, masses: Array, decay: float) -> None:
        self.dtype = np.float32 if decay <= STEEPEST_IN_FLOAT32 else np.float64
        tree = build_tree(xy)
        points = cell_points(tree, xy)
        leaf_slots = np.empty(len(masses), np.intp)
        leaf_slots[tree.members.ravel()] = np.arange(tree.members.size)
        leaf_masses = np.bincount(leaf_slots, masses, tree.members.size).reshape(-1, CELL)
        targets, sources = pair_cells(tree, points, leaf_masses, decay)
        order = np.argsort(targets * len(points) + sources)
        starts = np.searchsorted(targets[order], np.arange(len(points) + 1))

        # Where each place's charge and sum lie.
        self.slots = tree.leaves[leaf_slots // CELL] * CELL + leaf_slots % CELL
        self.slot_count = len(points) * CELL
        self.pairs = CellPairs(split_points(points, self.dtype), starts, sources[order], decay)
        self._basis = parent_basis(tree, points, self.dtype)
        self._inner, self._levels = tree.inner, tree.levels

    def sums(self, backend: Backend, memory_budget: float) -> LinearMap:
        """Charges (k, slots), which it overwrites, -> the sums at the same slots."""
        raise_charges, lower_sums = backend.tree_passes(self._basis, self._inner)
        between_cells = backend.pair_sums(self.pairs, memory_budget)
        levels = [backend.blocks(level.stop, 8 * CELL, level.start) for level in self._levels]

        def apply(flat: Array) -> Array:
            charges = flat.reshape(len(flat), -1, CELL)
            for parts in reversed(levels):
                backend.map(partial(raise_charges, charges), parts)
            sums = between_cells(charges)
            for parts in levels:
                backend.map(partial(lower_sums, sums), parts)
            return sums.reshape(flat.shape)

        return apply
