"""The share of the variance that lies between clusters."""

from collections.abc import Sequence

import numpy as np

from ..checks import Array
from ..compute.libraries import Sparse, sparse, sparse_from_entries
from ..docstrings import documented
from .passes import extremes, over_rows, standardised, varies


def indicator_matrix(labels: Array, count: int) -> Sparse:
    """A (clusters, rows) matrix that is 1 where the row is in the cluster."""
    return sparse_from_entries(
        np.ones(len(labels)), labels, np.arange(len(labels)), (count, len(labels))
    )


@documented()
def explained_variance(X: Array, labels: Array) -> float:
    """The share of the variance that lies between clusters, over all fields together.

    Parameters
    ----------
    X : ndarray of shape (n_areas, n_fields)
        Scaled attributes. NaN is left out.
    labels : array of shape (n_areas,)
        Each area's cluster, from 0. Areas with -1 are left out.

    Returns
    -------
    float
        1 less the sum of squares within clusters over the total, or NaN if no field varies.

    Examples
    --------
    >>> from geodemo_cluster import evaluation
    >>> import numpy as np
    >>> X = np.array([[0.0], [2], [8], [10]])
    >>> round(evaluation.explained_variance(X, np.array([0, 0, 1, 1])), 2)
    0.94
    """
    return overall_share(*explained_by_field(np.asarray(X, float), [np.asarray(labels)])[0])


def overall_share(shares: Array, spreads: Array) -> float:
    """The explained share of all fields together, from a result of `explained_by_field`."""
    if not (varying := spreads > 0).any():
        return np.nan
    weights = (spreads[varying] / spreads[varying].max()) ** 2
    return float(np.average(shares[varying], weights=weights))


def explained_by_field(X: Array, labellings: Sequence[Array]) -> list[tuple[Array, Array]]:
    """For each labelling, each field's explained share and the root of its total sum of squares.

    Both are NaN for a field that does not vary. NaN values and labels of -1 are left out.
    Labellings of the same rows, such as a classification's levels, share one pass.
    """
    rows = np.flatnonzero(labellings[0] >= 0)
    if not all(np.array_equal(labels >= 0, labellings[0] >= 0) for labels in labellings[1:]):
        return [explained_by_field(X, [labels])[0] for labels in labellings]
    if not (rows.size and X.size):
        return [(np.full(X.shape[1], np.nan), np.full(X.shape[1], np.nan))] * len(labellings)
    starts, (low, high) = np.cumsum([0, *(int(a.max()) + 1 for a in labellings)]), extremes(X, rows)
    width = np.where(varies(low, high), high - low, np.inf)
    stacked = np.column_stack(labellings) + starts[:-1]

    def block_sums(part: Array, block: Array) -> tuple[Array, Array, Array]:
        values = standardised(block, low, width)  # from 0 to 1, so that no square overflows
        own, missing = stacked[part].ravel(), np.isnan(values)
        entries = np.ones(len(own)), own, np.arange(0, len(own) + 1, len(labellings))
        clusters = sparse.csc_matrix(entries, (starts[-1], len(part)))
        sizes = np.bincount(own, minlength=starts[-1])[:, None]
        if missing.any():
            values[missing] = 0
            sizes = sizes - clusters @ missing
        return sizes, clusters @ values, np.einsum("ij,ij->j", values, values)

    *by_cluster, squares = map(sum, zip(*over_rows(block_sums, X, rows), strict=True))
    found = []
    for sizes, sums in zip(*(np.split(each, starts[1:-1]) for each in by_cluster), strict=True):
        of_mean = np.sum(sums, axis=0) ** 2 / np.sum(sizes, axis=0).clip(1)
        between = (sums**2 / np.maximum(sizes, 1)).sum(axis=0) - of_mean
        total = np.where(squares > of_mean, squares - of_mean, np.nan)
        found.append(((between / total).clip(0, 1), width * np.sqrt(total)))
    return found
