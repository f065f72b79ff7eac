"""The share of the variance that labels explain."""

import numpy as np

from ..checks import Array
from ..compute.libraries import Sparse, sparse_from_entries


def members(labels: Array, count: int) -> Sparse:
    """(clusters, rows)."""
    return sparse_from_entries(
        np.ones(len(labels)), labels, np.arange(len(labels)), (count, len(labels))
    )


def share_explained(X: Array, labels: Array) -> float:
    counts = np.bincount(labels)
    sums = members(labels, len(counts)) @ X
    of_mean = (sums.sum(axis=0) ** 2).sum() / len(X)
    between = ((sums**2).sum(axis=1) / np.maximum(counts, 1)).sum() - of_mean
    return float(between / (np.einsum("ij,ij->", X, X) - of_mean))
