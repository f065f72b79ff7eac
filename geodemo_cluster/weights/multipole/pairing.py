"""Which cells of a tree act on which, so that every pair of places is counted once.

A grid may stand in for its places when the error that this adds is a small share of the least
total weight that any target receives. So weak pairs are joined high in the tree, and a city that
dominates its surroundings is resolved finely.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ...checks import Array
from ...compute.cells import kernel_blocks, split_points
from ...compute.interpolation import ORDERS
from ...compute.threads import blocks, in_parallel
from .tree import Tree

# What one pair's estimated error may be. With it, the true error of all pairs together stays
# near half of 1e-4 on the hardest layouts in tests/core/layouts.py.
PAIR_ERROR = 5e-5
# Enough for moving centres, which are means over many areas. It needs about half the pairs.
ROUGH_PAIR_ERROR = 1e-2
# Splitting a source shares out a target's error without lessening it, so targets go first.
TARGET_FIRST = 1.2

# Pairs of nodes are (2, pairs) arrays: targets, then sources.
PairTest = Callable[[Array], Array]


def cell_pairer(tree: Tree, points: Array, masses: Array, decay: float) -> Callable[[float], Array]:
    """From the error allowed to a pair, to the pairs. `masses` is shaped like `tree.members`."""
    node_mass = tree.fold_up(masses.sum(axis=1), np.add)
    # Errors at different sources partly cancel, unless a few of them hold the mass.
    uneven_mass = 0.15 * node_mass + np.sqrt(tree.fold_up((masses**2).sum(axis=1), np.add))
    least = tree.fold_up(_least_totals(tree, points, masses, node_mass, decay), np.minimum)
    sides = tree.high - tree.low
    sides[:, tree.leaves] = 0  # leaves are exact

    def accurate(allowance: Array, pairs: Array) -> Array:
        targets, sources = pairs
        gaps = _gaps(tree, pairs)
        gap = np.hypot(*gaps)
        with np.errstate(all="ignore"):
            at_target = _relative_error(sides.take(targets, axis=1), gaps, decay)
            at_source = _relative_error(sides.take(sources, axis=1), gaps, decay)
            error = at_target * node_mass[sources] + at_source * uneven_mass[sources]
            return (gap > 0) & (error <= allowance[targets] * gap**decay)

    return lambda error: _traverse(tree, node_mass, partial(accurate, error * least))


def _relative_error(sides: Array, gaps: Array, decay: float) -> Array:
    """Estimated error of interpolating 1 / d^decay over boxes, relative to its value at the gap.

    Along each side it is the first Chebyshev coefficient left out, which falls geometrically with
    the size of the largest ellipse around that side that avoids the other box.
    """
    across = gaps[::-1] ** 2
    to_ends = np.where(
        gaps > 0,
        np.sqrt(gaps**2 + across) + np.sqrt((gaps + sides) ** 2 + across),
        np.sqrt(sides**2 + 4 * across),
    )
    ellipse = to_ends / sides
    rates = ellipse + np.sqrt(np.maximum(ellipse**2 - 1, 0))
    rates = np.where(sides[0] >= sides[1], rates, rates[::-1])
    along, across = (
        math.sqrt(math.prod((decay + j) / (j + 1) for j in range(order))) * rate**-order
        for rate, order in zip(rates, ORDERS, strict=True)
    )
    return along + across


def _least_totals(
    tree: Tree, points: Array, masses: Array, node_mass: Array, decay: float
) -> Array:
    """For each leaf, a lower bound on the total weight that any of its places receives."""
    longest = (tree.high - tree.low).max(axis=0)

    def apart(pairs: Array) -> Array:
        return longest[pairs].max(axis=0) < 2 * np.hypot(*_gaps(tree, pairs))

    pairs = _traverse(tree, node_mass, apart)
    targets, sources = pairs[:, pairs[0] != pairs[1]]
    spans = np.maximum(
        tree.high[:, targets] - tree.low[:, sources], tree.high[:, sources] - tree.low[:, targets]
    )
    least = node_mass[sources] / np.hypot(*spans) ** decay
    leaves = split_points(points[tree.leaves], np.float64)

    def from_own_leaf(part: slice) -> Array:
        kernel = kernel_blocks(leaves[part], leaves[part], decay)
        return (masses[part, None, :] @ kernel).min(axis=(1, 2))

    own = np.concatenate(in_parallel(from_own_leaf, blocks(len(leaves), 64)))
    return own + tree.fold_down(np.bincount(targets, least, len(node_mass)))


def _gaps(tree: Tree, pairs: Array) -> Array:
    """(2, pairs): the space between two boxes along each axis."""
    targets, sources = pairs
    before = tree.low.take(targets, axis=1) - tree.high.take(sources, axis=1)
    after = tree.low.take(sources, axis=1) - tree.high.take(targets, axis=1)
    return np.maximum(np.maximum(before, after), 0)


def _traverse(tree: Tree, node_mass: Array, accept: PairTest) -> Array:
    """From (root, root), split the larger box of each pair until it is accepted or two leaves."""
    longest = (tree.high - tree.low).max(axis=0)
    first_children = tree.first_children()

    def split(pairs: Array) -> tuple[Array, Array]:
        pairs = pairs[:, node_mass[pairs[1]] > 0]
        is_leaf = first_children[pairs] == 0
        settled = is_leaf.all(axis=0) | accept(pairs)
        rest, is_leaf = pairs[:, ~settled], is_leaf[:, ~settled]
        larger = TARGET_FIRST * longest[rest[0]] > longest[rest[1]]
        of_target = (larger | is_leaf[1]) & ~is_leaf[0]
        first = first_children[rest]
        halves = [np.where([of_target, ~of_target], child, rest) for child in (first, first + 1)]
        return pairs[:, settled], np.hstack(halves)

    found: list[Array] = []
    pending = np.zeros((2, 1), np.intp)
    while pending.size:
        parts = [pending[:, part] for part in blocks(pending.shape[1], 2**14)]
        settled, halves = zip(*in_parallel(split, parts), strict=True)
        found += settled
        pending = np.hstack(halves)
    return np.hstack(found)
