"""Putting fields on one scale, and choosing the fuzzifier that suits the scaled rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Array, check_choice, check_number
from ..compute.choice import NUMPY
from ..compute.libraries import linalg
from ..compute.threads import blocks, in_parallel
from ..errors import InputError
from .passes import Summary, over_rows, row_blocks, squared_lengths, standardised, summarise, varies

SCALINGS = ("zscore", "range", "robust", None)
MAX_FIELDS_IN_TILES = 128  # BLAS's own threads are faster beyond, though they linger
MAD_TO_SD = 1.4826
Scaling = str | Sequence[float] | None  # one of those, or what to divide each field by


def check_scaling(scaling: Scaling) -> None:
    """Refuse a scaling that is neither a known name nor a positive number for each field."""
    if isinstance(scaling, tuple | list):
        for spread in scaling:
            check_number(spread, "A field's scale", 0, above=True)
    else:
        check_choice(scaling, "scaling", SCALINGS)


@dataclass(frozen=True)
class Scaler:
    """Converts between the fields' own units and scaled ones.

    Rows are always centred on their mean. That moves no cluster, and keeps distances precise.
    """

    used: Array  # positions of the fields that take part
    means: Array  # of every field; NaN for one with no values
    spreads: Array  # of the used fields

    def scale(self, values: Array, rows: Array | None = None) -> Array:
        """The used fields of some rows, or of all, in scaled units."""
        rows = np.arange(len(values)) if rows is None else rows
        scaled, means = np.empty((len(rows), len(self.used))), self.means[self.used]

        def fill(part: slice) -> None:
            chosen = values[rows[part]]
            chosen = chosen if len(self.used) == len(self.means) else chosen[:, self.used]
            standardised(chosen, means, self.spreads, scaled[part])

        in_parallel(fill, row_blocks(scaled))
        return scaled

    def narrowed(self, kept: Array) -> "Scaler":
        """A copy that uses only some of the used fields, given by their positions among those."""
        return Scaler(self.used[kept], self.means, self.spreads[kept])

    def unscale(self, V: Array) -> Array:
        """Centres in the fields' own units. An unused field gets its mean."""
        centres = np.tile(self.means, (len(V), 1))
        centres[:, self.used] += V * self.spreads
        return centres


def fit_scaler(
    values: Array, weights: Array, candidates: Array, scaling: Scaling, known: Summary | None = None
) -> Scaler:
    """Scale the `candidates` that vary among the rows with weight, by the values they have."""
    found = known or summarise(values, weights)
    used = np.flatnonzero(candidates & varies(found.low, found.high))
    means = found.low.copy()
    means[used] = found.mean[used]
    if isinstance(scaling, tuple | list):
        if len(scaling) != len(means):
            raise InputError(f"scaling has {len(scaling)} numbers for {len(means)} fields.")
        return Scaler(used, means, np.array(scaling, float)[used])
    spreads = np.ones(len(used)) if scaling is None else (found.high - found.low)[used]
    if scaling in ("zscore", "robust"):
        spreads = found.deviation[used]
    if scaling == "robust":
        rows = np.flatnonzero(weights > 0)
        mads = np.array(in_parallel(lambda j: _mad(values[rows, j], weights[rows]), list(used)))
        spreads = np.where(mads > 0, MAD_TO_SD * mads, spreads)
    return Scaler(used, means, spreads)


def _mad(values: Array, weights: Array) -> float:
    """The weighted median absolute deviation."""
    return weighted_median(abs(values - weighted_median(values, weights)), weights)


def weighted_median(values: Array, weights: Array) -> float:
    return weighted_quantile(values, weights, 0.5)


def weighted_quantile(values: Array, weights: Array, share: float) -> float:
    """The quantile that rows repeated by whole weights would have. Missing values are left out."""
    if (missing := np.isnan(values)).any():
        values, weights = values[~missing], weights[~missing]
    if share == 0.5 and (weights == weights[0]).all():
        return float(np.median(values))
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    middle = np.searchsorted(reached, reached[-1] * share * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(values[order[middle]].mean())


def _moments(X: Array, factors: Array) -> Array:
    """The matrix Yᵀ Y, where Y holds the rows of X times their factors."""
    if X.shape[1] > MAX_FIELDS_IN_TILES:
        parts = (X[part] * factors[part, None] for part in blocks(len(X), 8192))
        return sum((Y.T @ Y for Y in parts), np.zeros(X.shape[1]))

    def work(part: Array, block: Array) -> Array:
        return NUMPY.weighted_sums(block.T * factors[part] ** 2, block)

    return np.sum(over_rows(work, X, np.arange(len(X))), axis=0)


def automatic_fuzzifier(
    X: Array, weights: Array, present: Array | None = None, lengths: Array | None = None
) -> float:
    """Choose a fuzzifier that is low enough to keep the centres apart.

    It is 1 + the largest eigenvalue of the mean of y yᵀ, y being a centred row of length 1.

    The grand mean attracts fuzzy c-means once m passes 1 / (1 - 2 * that eigenvalue). Missing
    values, which are 0 in X and false in `present`, would weaken the correlations and so lower m.
    `lengths` are the rows' |x|², if they are at hand.
    """
    lengths = squared_lengths(X) if lengths is None else lengths
    shares = np.where(lengths > 1e-20 * np.average(lengths, weights=weights), weights, 0)
    factors = np.sqrt(shares / shares.sum() / np.where(shares > 0, lengths, 1))
    if len(X) < X.shape[1] and present is None:
        Y = X * factors[:, None]
        moments = Y @ Y.T
    else:
        moments = _moments(X, factors)
    if present is not None:
        parts = blocks(len(X), 8192)
        overlaps = sum((present[part].T * shares[part]) @ present[part] for part in parts)
        pairs = np.add(overlaps, 1e-100)
        moments *= np.minimum(np.sqrt(np.outer(pairs.diagonal(), pairs.diagonal())) / pairs, 2)
    largest = linalg.lapack.dsyev(moments, compute_v=False)[0][-1]  # `eigh` wakes BLAS's threads
    return 1 + min(float(largest), 1)
