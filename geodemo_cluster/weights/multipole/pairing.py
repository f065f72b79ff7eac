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
from ...compute.cells import kernel_blocks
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
    """A function from the error allowed to each pair, to the pairs of cells.

    `masses` is shaped like `tree.members`.
    """
    node_mass = tree.fold_up(masses.sum(axis=1), np.add)
    # Errors at different sources partly cancel, unless a few of them hold the mass.
    uneven_mass = 0.15 * node_mass + np.sqrt(tree.fold_up((masses**2).sum(axis=1), np.add))
    least = tree.fold_up(_min_totals(tree, points, masses, node_mass, decay), np.minimum)
    sides = tree.high - tree.low
    is_upright, is_inner = sides[1] > sides[0], tree.first_children() > 0
    sides = np.where(is_upright, sides[::-1], sides)

    def accurate(allowance: Array, pairs: Array) -> Array:
        gaps, errors = _gaps(tree, pairs), np.zeros(pairs.shape)
        squared = gaps[0] ** 2 + gaps[1] ** 2
        with np.errstate(all="ignore"):
            for nodes, error in zip(pairs, errors, strict=True):
                grids = np.flatnonzero(is_inner[nodes] & (squared > 0))  # leaves are exact
                own, nodes = gaps.take(grids, axis=1), nodes[grids]
                own = np.where(is_upright[nodes], own[::-1], own)
                error[grids] = _relative_error(sides.take(nodes, axis=1), own, decay)
            error = errors[0] * node_mass[pairs[1]] + errors[1] * uneven_mass[pairs[1]]
            return (squared > 0) & (error <= allowance[pairs[0]] * squared ** (decay / 2))

    return lambda error: _traverse(tree, node_mass, partial(accurate, error * least))


def _relative_error(sides: Array, gaps: Array, decay: float) -> Array:
    """Estimated error of interpolating 1 / d^decay over boxes, relative to its value at the gap.

    Along each side it is the first Chebyshev coefficient left out, which falls geometrically with
    the size of the largest ellipse around that side that avoids the other box. The longer
    sides come first.
    """
    across = gaps[::-1] ** 2
    to_ends = np.where(
        gaps > 0,
        np.sqrt(across[0] + across[1]) + np.sqrt((gaps + sides) ** 2 + across),
        np.sqrt(sides**2 + 4 * across),
    )
    ellipse = to_ends / sides
    rates = ellipse + np.sqrt(np.maximum(ellipse**2 - 1, 0))
    along, across = (
        math.sqrt(math.prod((decay + j) / (j + 1) for j in range(order))) * rate**-order
        for rate, order in zip(rates, ORDERS, strict=True)
    )
    return along + across


def _min_totals(tree: Tree, points: Array, masses: Array, node_mass: Array, decay: float) -> Array:
    """For each leaf, a lower bound on the total weight that any of its places receives."""
    longest = (tree.high - tree.low).max(axis=0)

    def apart(pairs: Array) -> Array:
        return np.maximum(*longest[pairs]) < 2 * _lengths(_gaps(tree, pairs))

    pairs = _traverse(tree, node_mass, apart)
    targets, sources = pairs.compress(pairs[0] != pairs[1], axis=1)
    spans = -np.minimum(*_separations(tree, targets, sources))
    least = node_mass[sources] / _lengths(spans) ** decay
    leaves = points[tree.leaves].transpose(1, 0, 2)

    def from_own_leaf(part: slice) -> Array:
        kernel = kernel_blocks(leaves[:, part], leaves[:, part], decay, float, rough=True)
        return (masses[part, None, :] @ kernel).min(axis=(1, 2))

    own = np.concatenate(in_parallel(from_own_leaf, blocks(len(masses), 128)))
    return own + tree.fold_down(np.bincount(targets, least, len(node_mass)))


def _separations(tree: Tree, targets: Array, sources: Array) -> tuple[Array, Array]:
    """How far the target's box lies past the source's, and the reverse, each (2, pairs)."""
    before = tree.low.take(targets, axis=1) - tree.high.take(sources, axis=1)
    return before, tree.low.take(sources, axis=1) - tree.high.take(targets, axis=1)


def _gaps(tree: Tree, pairs: Array) -> Array:
    return np.maximum(np.maximum(*_separations(tree, *pairs)), 0)


def _lengths(offsets: Array) -> Array:
    return np.sqrt(offsets[0] ** 2 + offsets[1] ** 2)  # several times faster than np.hypot


def _traverse(tree: Tree, node_mass: Array, accept: PairTest) -> Array:
    """From (root, root), split the larger box of each pair until it is accepted or two leaves."""
    longest = (tree.high - tree.low).max(axis=0)
    first_children = tree.first_children()

    def split(pairs: Array) -> tuple[Array, Array]:
        pairs = pairs.compress(node_mass[pairs[1]] > 0, axis=1)
        settled = ~first_children[pairs].any(axis=0)
        undecided = np.flatnonzero(~settled)
        settled[undecided] = accept(pairs.take(undecided, axis=1))
        rest = pairs.compress(~settled, axis=1)
        first = first_children[rest]
        larger = TARGET_FIRST * longest[rest[0]] > longest[rest[1]]
        of_target = (larger | (first[1] == 0)) & (first[0] > 0)
        is_split = np.array([of_target, ~of_target])
        half = rest + is_split * (first - rest)
        return pairs.compress(settled, axis=1), np.hstack([half, half + is_split])

    found: list[Array] = []
    pending = np.zeros((2, 1), np.intp)
    while pending.size:
        parts = [pending[:, part] for part in blocks(pending.shape[1], 2**14)]
        settled, halves = zip(*in_parallel(split, parts), strict=True)
        found += settled
        pending = np.hstack(halves)
    return np.hstack(found)
