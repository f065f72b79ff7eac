"""Weights from distances or links that the user supplies."""

from typing import Any

import numpy as np

from ..checks import Array, as_floats
from ..compute.threads import blocks, in_parallel
from ..errors import InputError
from ..libraries import sparse
from .base import Weights, check_dense_size
from .decay import as_masses, attraction, check_decay
from .matrices import DenseWeights, SparseWeights


def from_distances(
    D: Any, population: Any = None, distance_decay: float = 3, population_power: float = 1
) -> Weights:
    """Gravity weights from distances or travel times: D[i, j] leads from area i to area j.

    D is a square array, or a SciPy sparse matrix that lists the linked pairs. NaN and infinity
    mean no link. A zero between two areas counts as half the row's least positive distance.
    """
    decay = check_decay(distance_decay)
    if sparse.issparse(D):
        _check_square(D.shape, "D")
        return _from_listed(D.tocsr(), as_masses(population, D.shape[0], population_power), decay)
    check_dense_size(len(D) if hasattr(D, "__len__") else 0, "A distance matrix")
    distances = as_floats(D, "D")
    _check_square(distances.shape, "D")
    masses, raw = as_masses(population, len(distances), population_power), np.empty(distances.shape)

    def fill(part: slice) -> None:
        rows = distances[part].copy()
        np.fill_diagonal(rows[:, part], np.nan)
        least = np.where(rows > 0, rows, np.inf).min(axis=1, keepdims=True)
        raw[part] = attraction(masses, _relative(rows, least), decay)

    in_parallel(fill, blocks(len(raw), 2**16 // len(raw)))
    return DenseWeights(raw)


def from_sparse(A: Any) -> Weights:
    """Weights from a SciPy sparse matrix, a dense one, or a libpysal graph in the order of X.

    A[i, j] is the pull of area j on area i. The diagonal is ignored, and rows are scaled.
    """
    return SparseWeights(as_links(A, "A"))


def as_links(A: Any, name: str, n_areas: int | None = None) -> Any:
    """A square CSR matrix of positive entries off the diagonal."""
    if not sparse.issparse(A):
        A = A.sparse if sparse.issparse(getattr(A, "sparse", None)) else as_floats(A, name)
    _check_square(A.shape, name)
    if n_areas not in (None, A.shape[0]):
        raise InputError(f"{name} joins {A.shape[0]:,} areas, but there are {n_areas:,}.")
    links = sparse.csr_matrix(A, dtype=float)
    if not (np.isfinite(links.data) & (links.data >= 0)).all():
        raise InputError(f"The entries of {name} must be finite and not negative.")
    return (links - sparse.diags(links.diagonal())).tocsr()


def _from_listed(listed: Any, masses: Array, decay: float) -> Weights:
    pairs = listed.tocoo()
    distances = np.where(pairs.row == pairs.col, np.nan, pairs.data)
    least = np.full(len(masses), np.inf)
    np.minimum.at(least, pairs.row, np.where(distances > 0, distances, np.inf))
    raw = attraction(masses[pairs.col], _relative(distances, least[pairs.row]), decay)
    return SparseWeights(sparse.csr_matrix((raw, (pairs.row, pairs.col)), pairs.shape))


def _relative(distances: Array, least: Array) -> Array:
    """Distances in units of their row's least positive one."""
    if (distances < 0).any():
        raise InputError(f"A distance is {np.nanmin(distances):g}. None may be negative.")
    return np.where(distances == 0, 0.5, distances / np.where(np.isinf(least), 1, least))


def _check_square(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        raise InputError(f"{name} needs a row and a column for each area, not shape {shape}.")
