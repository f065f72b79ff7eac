"""Weights from distances or links that the user supplies."""

from collections.abc import Hashable, Sequence, Sized
from typing import Any, Protocol, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_floats
from ..compute.libraries import Sparse, sparse, sparse_from_entries
from ..compute.threads import blocks, in_parallel
from ..docstrings import documented
from ..errors import InputError
from ..geometry.ids import AreaIds
from .base import Weights, check_dense_size
from .decay import as_masses, attraction, check_decay
from .matrices import DenseWeights, SparseWeights
from .neighbourhood import Neighbourhood
from .shared_docs import PARAMETERS


class PysalGraph(Protocol):
    """What is used of a libpysal Graph or W."""

    @property
    def sparse(self) -> Sparse: ...


MatrixLike: TypeAlias = ArrayLike | Sparse
WeightsLike: TypeAlias = Weights | PysalGraph


@documented(PARAMETERS)
def from_distances(
    D: MatrixLike,
    population: ArrayLike | None = None,
    distance_decay: float = 3,
    population_power: float = 1,
) -> Weights:
    """Gravity weights from distances or travel times.

    Parameters
    ----------
    D : array or sparse matrix of shape (n_areas, n_areas)
        D[i, j] leads from area i to area j. An array may have up to 20,000 areas, and a sparse
        matrix lists the linked pairs. NaN and infinity mean no link. A zero between two areas
        counts as half the row's least positive distance.
    population : array, optional
        The people in each area.

    Returns
    -------
    Weights

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> minutes = [[0, 10, 30], [10, 0, 20], [30, 20, 0]]
    >>> weights.from_distances(minutes, distance_decay=1).toarray()[0].round(2).tolist()
    [0.0, 0.75, 0.25]
    """
    decay = check_decay(distance_decay)
    recipe = Neighbourhood.from_builder("table", population, decay, population_power)
    if sparse.issparse(D):
        listed = sparse.csr_matrix(D)
        _check_square(listed.shape, "D")
        masses = as_masses(population, listed.shape[0], population_power)
        return _from_sparse_distances(listed, masses, decay).identified(None, recipe)
    check_dense_size(len(D) if isinstance(D, Sized) else 0, "A distance matrix")
    distances = as_floats(D, "D")
    _check_square(distances.shape, "D")
    masses, raw = as_masses(population, len(distances), population_power), np.empty(distances.shape)

    def fill(part: slice) -> None:
        rows = distances[part].copy()
        np.fill_diagonal(rows[:, part], np.nan)
        least = np.where(rows > 0, rows, np.inf).min(axis=1, keepdims=True)
        raw[part] = attraction(masses, _relative(rows, least), decay)

    in_parallel(fill, blocks(len(raw), 2**16 // len(raw)))
    return DenseWeights(raw).identified(None, recipe)


@documented(PARAMETERS)
def from_sparse(A: MatrixLike | PysalGraph) -> Weights:
    """Weights from a matrix of links, in the order of X.

    To match a libpysal graph to a data frame by id, pass the graph itself to `fit`.

    Parameters
    ----------
    A : sparse matrix, array or libpysal graph
        A[i, j] is the pull of area j on area i. The diagonal is ignored, and rows are scaled.

    Returns
    -------
    Weights

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> weights.from_sparse([[0, 2], [1, 0]]).with_ids(["north", "south"])
    <Weights: 2 areas, 2 links, 0 islands, ids 'north' and 'south'>
    """
    ids = _graph_ids(A)
    loose = None if ids is None else AreaIds(ids, binding=False, may_be_row_numbers=True)
    return SparseWeights(as_links(A, "A")).identified(loose)


def is_graph(value: object) -> TypeGuard[PysalGraph]:
    """Whether this is a libpysal Graph or W."""
    return hasattr(value, "neighbors") and hasattr(value, "sparse")


def _graph_ids(graph: object) -> list[Hashable] | None:
    """A libpysal graph's ids, in the order of its sparse matrix."""
    ids = getattr(graph, "unique_ids" if hasattr(graph, "unique_ids") else "id_order", None)
    return None if ids is None else list(ids)


def as_weights(weights: WeightsLike, ids: Sequence[Hashable] | None = None) -> Weights:
    """Our weights or a libpysal graph, in the order of `ids` where both sides have ids."""
    if is_graph(weights):
        weights = from_sparse(weights).with_ids(_graph_ids(weights))
    if not isinstance(weights, Weights):
        raise InputError(
            "weights must be a libpysal graph or come from geodemo_cluster.weights, not be "
            f"{type(weights).__name__}."
        )
    own = weights.area_ids
    rows = None if own is None else own.positions_of(ids, "the weights", "the data")
    return weights if rows is None else weights.restricted(rows, np.ones(len(rows)))


def as_links(A: MatrixLike | PysalGraph, name: str, n_areas: int | None = None) -> Sparse:
    """A square CSR matrix of positive entries off the diagonal."""
    held: Any = getattr(A, "sparse", A)  # a graph's matrix
    matrix = held if sparse.issparse(held) else as_floats(A, name)
    _check_square(matrix.shape, name)
    if n_areas not in (None, matrix.shape[0]):
        raise InputError(f"{name} joins {matrix.shape[0]:,} areas, but there are {n_areas:,}.")
    links = sparse.csr_matrix(matrix, dtype=float)
    if not (np.isfinite(links.data) & (links.data >= 0)).all():
        raise InputError(f"The entries of {name} must be finite and not negative.")
    return (links - sparse.diags(links.diagonal())).tocsr()


def _from_sparse_distances(listed: Sparse, masses: Array, decay: float) -> Weights:
    """Gravity weights between the pairs that a sparse matrix lists."""
    pairs = listed.tocoo()
    distances = np.where(pairs.row == pairs.col, np.nan, pairs.data)
    least = np.full(len(masses), np.inf)
    np.minimum.at(least, pairs.row, np.where(distances > 0, distances, np.inf))
    raw = attraction(masses[pairs.col], _relative(distances, least[pairs.row]), decay)
    return SparseWeights(sparse_from_entries(raw, pairs.row, pairs.col, pairs.shape))


def _relative(distances: Array, nearest: Array) -> Array:
    """Distances in units of their row's least positive one."""
    if (distances < 0).any():
        raise InputError(f"A distance is {np.nanmin(distances):g}. None may be negative.")
    return np.where(distances == 0, 0.5, distances / np.where(np.isinf(nearest), 1, nearest))


def _check_square(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        raise InputError(f"{name} needs a row and a column for each area, not shape {shape}.")
