"""Validity indices, in their textbook forms, on scaled and complete rows."""

import numpy as np

from ..checks import Array
from ..compute.choice import NUMPY
from ..compute.libraries import spatial, special
from ..docstrings import documented
from ..engine.explained import indicator_matrix
from ..engine.rows import Rows
from ..engine.starts import content_order
from .shared_docs import PARAMETERS

SILHOUETTE_SAMPLE = 1500


@documented(PARAMETERS)
def validity_indices(X: Array, U: Array, V: Array, m: float) -> dict[str, float]:
    """How compact and how separate the clusters of a fuzzy partition are.

    Parameters
    ----------
    X : ndarray of shape (n_areas, n_fields)
        Scaled attributes, with no NaN.
    m : float
        The fuzzifier.

    Returns
    -------
    dict
        The indices, by name.

    Examples
    --------
    >>> from geodemo_cluster import evaluation
    >>> import numpy as np
    >>> X = np.array([[0.0], [2], [8], [10]])
    >>> U, V = np.eye(2)[[0, 0, 1, 1]], np.array([[1.0], [9]])
    >>> evaluation.validity_indices(X, U, V, m=2)["XB_2"]
    0.015625
    """
    (n, c), mean = U.shape, X.mean(axis=0)
    rows = Rows.from_host(NUMPY, X, np.ones(n), 1e-100)
    sizes = U.sum(axis=0)
    means = rows.weighted_sums(U.T) / np.maximum(sizes, 1e-300)[:, None]

    def sums(block: slice) -> tuple[Array, ...]:
        u, D = np.ascontiguousarray(U[block].T), rows.squared_distances(V, block)
        Q, squares = u**m, u * u
        terms = (
            *(squares, special.entr(u), np.log2(np.maximum(u, 1e-12)), Q),
            *(D, squares * D, Q * D, u * rows.squared_distances(means, block)),
        )
        return tuple(term.sum(axis=1) for term in terms)

    squares, entropy, logs, masses, plain, crisp_costs, costs, within = rows.total(sums, V)
    apart, others = spatial.distance.cdist(V, V, "sqeuclidean"), ~np.eye(c, dtype=bool)
    outwards, total = ((V - mean) ** 2).sum(axis=1), rows.lengths.sum() - n * mean @ mean
    with np.errstate(all="ignore"):  # coinciding centres make an index infinite
        scatter = np.sqrt(within / sizes)
        overlaps = (scatter[:, None] + scatter) / spatial.distance.cdist(means, means)
        between = sizes @ ((means - mean) ** 2).sum(axis=1)
        found = {
            "PC": squares.sum() / n,
            "PE": np.round(entropy.sum() / n, 12),  # crisp memberships leave a trace above 0
            "XB_2": crisp_costs.sum() / (n * apart[others].min()),
            "Kwon_2": (crisp_costs.sum() + outwards.mean()) / apart[others].min(),
            "SC": (costs / (sizes * apart.sum(axis=1))).sum(),
            "FS": costs.sum() - masses @ outwards,
            "IFV": np.mean(squares / n * (np.log2(c) - logs / n) ** 2)
            * apart.max()
            / plain.mean()
            * n,
            "explained_inertia": 1 - within.sum() / total,
            "CH": between / (c - 1) / (within.sum() / (n - c)),
            "DB": np.where(others, overlaps, 0).max(axis=1).mean(),
            "silhouette_euclidean": _fuzzy_silhouette(rows, U, np.sqrt(total / n)),
        }
    return {name: float(value) for name, value in found.items()}


def _fuzzy_silhouette(rows: Rows, U: Array, radius: float) -> float:
    """The mean silhouette width, weighted by the lead of each area's highest membership."""
    X = rows.X
    if len(X) > SILHOUETTE_SAMPLE:
        order = content_order(Rows(NUMPY, X, rows.lengths, rows.weights, radius))
        sample = order[np.linspace(0, len(X) - 1, 2 * SILHOUETTE_SAMPLE + 1)[1::2].astype(int)]
        X, U = X[sample], U[sample]
    labels, each = U.argmax(axis=1), np.arange(len(X))
    counts = np.bincount(labels, minlength=U.shape[1])
    distances = spatial.distance.squareform(spatial.distance.pdist(X))
    totals = indicator_matrix(labels, U.shape[1]) @ distances
    own = totals[labels, each] / (counts[labels] - 1)
    to_others = np.where(counts[:, None] > 0, totals / counts[:, None], np.inf)
    to_others[labels, each] = np.inf
    nearest = to_others.min(axis=0)
    second, first = np.sort(U, axis=1)[:, -2:].T
    widths = np.nan_to_num((nearest - own) / np.maximum(nearest, own))
    return widths @ (first - second) / (first - second).sum()


def cross_table(a: Array, b: Array, shape: tuple[int, int] | None = None) -> Array:
    """How many areas have each pair of labels, among those that have both."""
    height, width = shape or (int(a.max()) + 1, int(b.max()) + 1)
    both = (a >= 0) & (b >= 0)
    cells = a[both].astype(np.intp) * width + b[both]
    return np.bincount(cells, minlength=height * width).reshape(height, width)


@documented(PARAMETERS)
def adjusted_rand(a: Array, b: Array) -> float:
    """Agreement of two labellings: 1 if they are the same, and about 0 by chance.

    Parameters
    ----------
    a : array of shape (n_areas,)
        Labels from 0. Areas with -1 in either are left out.
    b : array of shape (n_areas,)
        Other labels for the same areas.

    Returns
    -------
    float

    Examples
    --------
    >>> from geodemo_cluster import evaluation
    >>> evaluation.adjusted_rand([0, 0, 1], [1, 1, 0])
    1.0
    """
    table = cross_table(np.asarray(a), np.asarray(b)).astype(float)
    both, rows, columns, every = (
        (x * (x - 1)).sum() for x in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    chance = rows * columns / every
    room = (rows + columns) / 2 - chance
    return float((both - chance) / room) if room else 1.0
