"""A kd-tree whose every node is a cell of CELL points.

A leaf's points are places. An inner node's points are a grid that stands in for its places. Nodes
are numbered level by level, so the j-th inner node has the children 2j + 1 and 2j + 2.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.cells import CELL
from ...compute.interpolation import GRID
from ...compute.threads import in_parallel

MIN_SHARE = 0.05  # of a node's places that either child gets, which bounds the depth
RUN_SIZE = 2**15  # places, beyond which nodes are shared between threads


@dataclass(frozen=True)
class Tree:
    """The nodes of the tree, and the places in its leaves."""

    inner: Array  # nodes with children
    levels: list[slice]  # of `inner`, from the root
    leaves: Array  # nodes without
    members: Array  # (leaves, CELL) places; the first place is repeated to fill the leaves
    low: Array  # (2, nodes) corners of tight boxes
    high: Array

    @property
    def size(self) -> int:
        return self.low.shape[1]

    def first_children(self) -> Array:
        """The first child of every node, or 0 for a leaf."""
        first = np.zeros(self.size, np.intp)
        first[self.inner] = 2 * np.arange(len(self.inner)) + 1
        return first

    def fold_up(self, leaf_values: Array, combine: np.ufunc) -> Array:
        """A value for every node, from the leaves'."""
        values = np.empty(self.size)
        values[self.leaves] = leaf_values
        for level in reversed(self.levels):
            values[self.inner[level]] = combine.reduce(values[1:].reshape(-1, 2)[level], axis=1)
        return values

    def fold_down(self, node_values: Array) -> Array:
        """For every leaf, the sum of its own value and its ancestors'."""
        sums = node_values.astype(float)
        for level in self.levels:
            sums[1:].reshape(-1, 2)[level] += sums[self.inner[level], None]
        return sums[self.leaves]


class Nodes(NamedTuple):
    """Neighbouring nodes of one level."""

    places: Array
    points: Array
    sizes: Array  # of the nodes


def build_tree(xy: Array) -> Tree:
    """Cut the places, shaped (2, n), near the middle of their longer side, into full cells.

    Cutting at the median instead leaves long boxes that reach from towns into empty country.
    """
    places = np.arange(-(-xy.shape[1] // CELL) * CELL)
    places[xy.shape[1] :] = 0
    points, sizes = xy.take(places, axis=1), np.array([len(places)])
    generations, runs = [], [Nodes(places, points, sizes)]
    while runs:
        progress.report()
        found, below = zip(*in_parallel(_cut_nodes, runs), strict=True)
        generations.append([np.hstack(each) for each in zip(*found, strict=True)])
        runs = [part for run in below for part in _split_run(run)]
    lows, highs, is_inner, members = zip(*generations, strict=True)
    ends = np.cumsum([0] + [splits.sum() for splits in is_inner[:-1]])
    return Tree(
        np.flatnonzero(np.hstack(is_inner)),
        [slice(int(start), int(stop)) for start, stop in pairwise(ends)],
        np.flatnonzero(~np.hstack(is_inner)),
        np.hstack(members).reshape(-1, CELL),
        np.hstack(lows),
        np.hstack(highs),
    )


def _cut_nodes(run: Nodes) -> tuple[tuple[Array, ...], Nodes]:
    """Cut a run of nodes in two.

    Returns their corners, which were cut and the places of the others; then the run of children.
    """
    places, points, sizes = run
    starts = np.cumsum(sizes) - sizes
    low, high = np.minimum.reduceat(points, starts, 1), np.maximum.reduceat(points, starts, 1)
    splits = sizes > CELL

    axis, nodes = (high - low).argmax(axis=0), np.arange(len(sizes))
    side = np.maximum((high - low)[axis, nodes], np.finfo(float).tiny)
    along = np.where(axis.repeat(sizes), points[1], points[0]) - low[axis, nodes].repeat(sizes)
    along /= side.repeat(sizes)
    before_middle = np.add.reduceat(along < 0.5, starts, dtype=np.intp)
    least = np.ceil(MIN_SHARE * sizes / CELL)
    cuts = CELL * np.rint(before_middle / CELL).clip(least, sizes // CELL - least).astype(int)

    continuing = splits.repeat(sizes)
    order = np.argsort(2 * nodes.repeat(sizes) + along)[continuing]
    sizes = np.column_stack([cuts, sizes - cuts])[splits].ravel()
    below = Nodes(places.take(order), points.take(order, axis=1), sizes)
    return (low, high, splits, places[~continuing]), below


def _split_run(run: Nodes) -> list[Nodes]:
    """Share a long run of nodes between two threads. An empty run gives no part."""
    places, points, sizes = run
    if len(places) <= RUN_SIZE:
        return [run] if len(places) else []
    ends = np.cumsum(sizes[:-1])
    count = int(abs(ends - len(places) / 2).argmin()) + 1
    cut = ends[count - 1]
    return [
        Nodes(places[:cut], points[:, :cut], sizes[:count]),
        Nodes(places[cut:], points[:, cut:], sizes[count:]),
    ]


def cell_points(tree: Tree, xy: Array) -> Array:
    """(nodes, 2, CELL): an inner node's grid, or a leaf's places."""
    centre, half, upright = _box_frames(tree, tree.inner)
    points = np.empty((tree.size, 2, CELL))
    points[tree.inner] = centre + half * np.where(upright, GRID[::-1], GRID)
    points[tree.leaves] = xy[:, tree.members].transpose(1, 0, 2)
    return points


def offsets_in_parents(tree: Tree, points: Array, dtype: type) -> Array:
    """The same points along and across their parent's box, from -1 to 1. The root's are 0."""
    centre, half, upright = _box_frames(tree, tree.inner.repeat(2))
    offsets: Array = np.zeros(points.shape, dtype)
    offsets[1:] = ((points[1:] - centre) / np.where(half > 0, half, 1)).clip(-1, 1)
    turned = 1 + np.flatnonzero(upright)
    offsets[turned] = offsets[turned, ::-1]
    return offsets


def _box_frames(tree: Tree, nodes: Array) -> tuple[Array, Array, Array]:
    """Centres and half sides as (nodes, 2, 1), and whether each box is taller than wide."""
    low, high = tree.low.T[nodes, :, None], tree.high.T[nodes, :, None]
    half = (high - low) / 2
    return low + half, half, half[:, 1:] > half[:, :1]
