"""How a classification sits on the map. Memberships U are (n, c), with no NaN."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, index_of
from ..compute.libraries import spatial, special
from ..compute.sorting import rank_within
from ..compute.threads import blocks, in_parallel
from ..docstrings import documented
from ..weights import Weights
from ..weights.matrices import SparseWeights
from ..weights.tables import WeightsLike, as_weights
from .shared_docs import PARAMETERS

MAX_NEIGHBOURS = 50  # that ELSA looks at, by their weight


def _with_weights(values: ArrayLike, w: WeightsLike) -> tuple[Array, Weights]:
    """The values as an array, and the weights in the order of their index."""
    return np.asarray(values), as_weights(w, index_of(values))


@documented(PARAMETERS)
def coherence(labels: Array, w: WeightsLike) -> float:
    """How far neighbours share a cluster.

    Returns
    -------
    float
        0 for a random map, and 1 for solid regions.

    Examples
    --------
    >>> from geodemo_cluster import evaluation, weights
    >>> w = weights.nearest([[0, 0], [1, 0], [5, 0], [6, 0]], k=1)
    >>> evaluation.coherence([0, 0, 1, 1], w)
    1.0
    """
    labels, w = _with_weights(labels, w)
    if isinstance(w, SparseWeights):  # a level may have thousands of groups
        links = w.matrix.tocoo()
        alike = links.data[labels[links.row] == labels[links.col]].sum() / len(labels)
    else:
        alike = (w @ np.eye(labels.max() + 1)[labels])[np.arange(len(labels)), labels].mean()
    by_chance = ((np.bincount(labels) / len(labels)) ** 2).sum()
    return float((alike - by_chance) / (1 - by_chance)) if by_chance < 1 else float("nan")


@documented(PARAMETERS)
def morans_i(U: Array, w: WeightsLike) -> Array:
    """Moran's I of each cluster's memberships.

    Returns
    -------
    ndarray of shape (n_clusters,)

    Examples
    --------
    >>> from geodemo_cluster import evaluation, weights
    >>> w = weights.nearest([[0, 0], [1, 0], [5, 0], [6, 0]], k=1)
    >>> U = [[1, 0], [1, 0], [0, 1], [0, 1]]
    >>> evaluation.morans_i(U, w).tolist()
    [1.0, 1.0]
    """
    U, w = _with_weights(U, w)
    centred = U - U.mean(axis=0)
    with np.errstate(invalid="ignore"):
        return (centred * (w @ centred)).sum(axis=0) / (centred**2).sum(axis=0)


@documented(PARAMETERS)
def inconsistency(U: Array, w: WeightsLike) -> float:
    """How far neighbours' memberships differ: sum w_ij |u_i - u_j|², over its mean by chance.

    Returns
    -------
    float
        1 for a random map, and 0 for a smooth one.

    Examples
    --------
    >>> from geodemo_cluster import evaluation, weights
    >>> w = weights.nearest([[0, 0], [1, 0], [5, 0], [6, 0]], k=1)
    >>> U = [[1, 0], [1, 0], [0, 1], [0, 1]]
    >>> evaluation.inconsistency(U, w)
    0.0
    """
    U, w = _with_weights(U, w)
    centred = U - U.mean(axis=0)
    squares = (centred**2).sum(axis=1)
    found = squares.sum() + (w @ squares).sum() - 2 * (centred * (w @ centred)).sum()
    return float(found / (2 * len(U) * squares.sum() / (len(U) - 1) or np.nan))


@documented(PARAMETERS)
def elsa(U: Array, V: Array, w: WeightsLike) -> Array:
    """Fuzzy ELSA: high where an area differs from neighbours that also differ among themselves.

    An island gets 0, and an area with one neighbour is scaled as if it had two.

    Returns
    -------
    ndarray of shape (n_areas,)

    Examples
    --------
    >>> from geodemo_cluster import evaluation, weights
    >>> w = weights.nearest([[0, 0], [1, 0], [5, 0], [6, 0]], k=1)
    >>> U = [[1, 0], [1, 0], [0, 1], [0, 1]]
    >>> evaluation.elsa(U, [[0], [1]], w).tolist()
    [0.0, 0.0, 0.0, 0.0]
    """
    U, w = _with_weights(U, w)
    (n, c), links = U.shape, w.outline(MAX_NEIGHBOURS).tocoo()
    kept = (links.row != links.col) & (links.data > 0)
    if np.bincount(links.row[kept], minlength=1).max() > MAX_NEIGHBOURS:
        kept &= rank_within(links.row, links.data * kept) < MAX_NEIGHBOURS
    links.data = 1.0 * kept
    targets, sources, apart = links.row[kept], links.col[kept], spatial.distance.cdist(V, V)

    def contrast(part: slice) -> Array:
        gaps = abs(U[targets[part]] - U[sources[part]])
        return np.einsum("ij,ij->i", gaps @ apart, gaps)

    contrasts = np.concatenate([[], *in_parallel(contrast, blocks(len(targets), 2**18 // c**2))])
    counts = np.bincount(targets, minlength=n)
    unlike = np.bincount(targets, contrasts, n) / np.maximum(counts, 1) / (2 * apart.max())
    mixed = special.entr((U + links @ U) / (counts + 1)[:, None]).sum(axis=1)
    return unlike * mixed / np.log(counts.clip(2, c))
