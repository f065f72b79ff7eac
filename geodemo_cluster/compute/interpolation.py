"""The grid that stands in for a box's places, and interpolation from it."""

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from ..checks import Array
from .cells import CELL
from .threads import blocks, in_parallel

ORDERS = (6, 5)  # Chebyshev points along a box's longer and shorter side
USED = ORDERS[0] * ORDERS[1]  # the cell's other points lie idle
GRID = np.zeros((2, CELL))  # in a box from -1 to 1
GRID[:, :USED] = np.reshape(np.meshgrid(*map(chebpts1, ORDERS), indexing="ij"), (2, USED))


def grid_weights(offsets: Array) -> Array:
    """The interpolation weights (cells, CELL, CELL) of a grid at some points.

    Entry [i, p, g] is the weight of grid point g at offsets[i, :, p].
    """
    weights = np.zeros((len(offsets), CELL, CELL), offsets.dtype)
    lagrange = [np.linalg.inv(chebvander(chebpts1(order), order - 1)) for order in ORDERS]

    def fill(cells: slice) -> None:
        along, across = (
            chebvander(offsets[cells, axis], order - 1) @ lagrange[axis]
            for axis, order in enumerate(ORDERS)
        )
        weights[cells, :, :USED] = (along[..., :, None] * across[..., None, :]).reshape(
            -1, CELL, USED
        )

    in_parallel(fill, blocks(len(offsets), 256))
    return weights


def grid_factors() -> Array:
    """The factors (CELL, 10) from which a kernel computes the weights of `grid_weights`.

    Grid point g's is (x - f[0]) ... (x - f[4]) (y - f[5]) ... (y - f[8]) f[9], for its row f.
    """
    factors = np.zeros((CELL, sum(ORDERS) - 1))
    for row, point in zip(factors, GRID.T[:USED], strict=False):
        others = [np.setdiff1d(chebpts1(n), own) for n, own in zip(ORDERS, point, strict=True)]
        row[:-1] = np.concatenate(others)
        row[-1] = 1 / np.prod(np.repeat(point, np.subtract(ORDERS, 1)) - row[:-1])
    return factors
