"""Where the points of a tree's cells lie."""

import numpy as np

from ...checks import Array
from ...compute.cells import CELL
from ...compute.interpolation import GRID
from .tree import Tree


def cell_points(tree: Tree, xy: Array) -> Array:
    """(nodes, 2, CELL): an inner node's grid, or a leaf's places."""
    centre, half, upright = _frames(tree, tree.inner)
    points = np.empty((tree.size, 2, CELL))
    points[tree.inner] = centre + half * np.where(upright, GRID[::-1], GRID)
    points[tree.leaves] = xy[:, tree.members].transpose(1, 0, 2)
    return points


def offsets_in_parents(tree: Tree, points: Array, dtype: type) -> Array:
    """The same points along and across their parent's box, from -1 to 1. The root's are 0."""
    centre, half, upright = _frames(tree, tree.inner.repeat(2))
    offsets: Array = np.zeros(points.shape, dtype)
    offsets[1:] = ((points[1:] - centre) / np.where(half > 0, half, 1)).clip(-1, 1)
    turned = 1 + np.flatnonzero(upright)
    offsets[turned] = offsets[turned, ::-1]
    return offsets


def _frames(tree: Tree, nodes: Array) -> tuple[Array, Array, Array]:
    """Centres and half sides as (nodes, 2, 1), and whether each box is taller than wide."""
    low, high = tree.low.T[nodes, :, None], tree.high.T[nodes, :, None]
    half = (high - low) / 2
    return low + half, half, half[:, 1:] > half[:, :1]
