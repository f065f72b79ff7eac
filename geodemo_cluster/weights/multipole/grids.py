"""Polynomial interpolation on the boxes of a tree."""

from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from ...checks import Array
from ...compute.cells import CELL
from ...compute.threads import blocks, in_parallel
from .tree import Tree

ORDERS = (6, 5)  # Chebyshev points along a box's longer and shorter side
USED = ORDERS[0] * ORDERS[1]  # the cell's other points lie idle


@cache
def _lagrange_matrix(order: int) -> Array:
    return np.linalg.inv(chebvander(chebpts1(order), order - 1))


def cell_points(tree: Tree, xy: Array) -> Array:
    """(nodes, 2, CELL): an inner node's grid, or a leaf's places."""
    grid = np.zeros((2, CELL))
    grid[:, :USED] = np.reshape(np.meshgrid(*map(chebpts1, ORDERS), indexing="ij"), (2, USED))
    centre, half, upright = _frames(tree, tree.inner)
    points = np.empty((tree.size, 2, CELL))
    points[tree.inner] = centre + half * np.where(upright, grid[::-1], grid)
    points[tree.leaves] = xy[:, tree.members].transpose(1, 0, 2)
    return points


def parent_basis(tree: Tree, points: Array, dtype: type) -> Array:
    """(nodes, CELL, CELL): [i, p, g] is the weight of grid point g of i's parent at i's point p."""
    basis: Array = np.zeros((len(points), CELL, CELL), dtype)

    def fill(nodes: slice) -> None:
        parents = tree.inner[(np.arange(nodes.start, nodes.stop) - 1) // 2]
        centre, half, upright = _frames(tree, parents)
        local = ((points[nodes] - centre) / np.where(half > 0, half, 1)).clip(-1, 1)
        local = np.where(upright, local[:, ::-1], local)
        along, across = (
            chebvander(local[:, axis], order - 1) @ _lagrange_matrix(order)
            for axis, order in enumerate(ORDERS)
        )
        product = along[..., :, None] * across[..., None, :]
        basis[nodes, :, :USED] = product.reshape(len(local), CELL, USED)

    in_parallel(fill, blocks(len(points), 256, start=1))
    return basis


def _frames(tree: Tree, nodes: Array) -> tuple[Array, Array, Array]:
    """Centres and half sides as (nodes, 2, 1), and whether each box is taller than wide."""
    low, high = tree.low.T[nodes, :, None], tree.high.T[nodes, :, None]
    half = (high - low) / 2
    return low + half, half, half[:, 1:] > half[:, :1]
