"""A small run of every primitive, to prove an accelerator before trusting it with a fit."""

from collections.abc import Callable

import numpy as np

from ..checks import Array
from ..errors import BackendError
from .backend import Backend
from .cells import CELL, EXTENT, CellPairs, split_points
from .libraries import sparse


def _distances(backend: Backend, rng: np.random.Generator, k: int) -> Array:
    V, X = backend.asarray(rng.normal(size=(k, 7))), backend.asarray(rng.normal(size=(75, 7)))
    return backend.squared_distances(V, X, (X * X).sum(axis=1), 5.0)


def _weighted_sums(backend: Backend, rng: np.random.Generator, k: int) -> Array:
    Q, X = rng.random((k, 75)), rng.random((75, 11))
    return backend.weighted_sums(backend.asarray(Q), backend.asarray(X))


def _sparse(backend: Backend, rng: np.random.Generator, k: int) -> Array:
    matrix = sparse.csr_matrix(rng.random((9, 9)) * (rng.random((9, 9)) < 0.3))
    charges = backend.sparse_map(matrix, np.float32)(backend.asarray(rng.random((k, 9))))
    return backend.sparse_map(matrix)(charges)


def _tree_passes(backend: Backend, rng: np.random.Generator, k: int) -> Array:
    offsets = 2 * rng.random((7, 2, CELL), np.float32) - 1
    raise_charges, lower_sums = backend.tree_passes(offsets, np.arange(3))
    values = rng.random((k, 7, CELL), np.float32)
    values[:, :3] = 0
    values = backend.asarray(values)
    raise_charges(values, slice(1, 3))
    lower_sums(values, slice(1, 3))
    return values + 1  # some are near 0, and the comparison is relative


def _pair_sums(decay: float) -> Callable[[Backend, np.random.Generator, int], Array]:
    def run(backend: Backend, rng: np.random.Generator, k: int) -> Array:
        points = split_points(EXTENT / 3 + rng.random((3, 2, CELL)), np.float32)
        pairs = CellPairs(points, np.array([0, 3, 3, 5]), np.array([0, 1, 2, 0, 2]), decay)
        charges = rng.random((k, 3, CELL), np.float32)
        return backend.pair_sums(pairs, 1e6)([backend.asarray(charges)])[0]

    return run


# Each takes a back end, random numbers and a number of rows.
PRIMITIVES = {
    "squared_distances": _distances,
    "weighted_sums": _weighted_sums,
    "sparse_map": _sparse,
    "tree_passes": _tree_passes,
    **{f"pair_sums {decay}": _pair_sums(decay) for decay in (1.0, 2.0, 2.5, 3.0)},
}


def check_against(backend: Backend, reference: Backend) -> Backend:
    """Return the back end if all its primitives agree with the reference, or else raise."""
    for name, run in PRIMITIVES.items():
        found = backend.to_host(run(backend, np.random.default_rng(0), 5))
        if not np.allclose(found, run(reference, np.random.default_rng(0), 5), 1e-4, 0):
            raise BackendError(f"{name} gave a wrong result")
    return backend
