"""Putting fields on one scale, and choosing the fuzzifier that suits the scaled rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Array, check_choice, check_number
from ..compute.choice import NUMPY
from ..compute.threads import Result, blocks, in_parallel
from ..errors import InputError
from ..libraries import linalg

SCALINGS = ("zscore", "range", "robust", None)
ABREAST = 32
MOST_FIELDS_IN_TILES = 128  # BLAS's own threads are faster beyond, though they linger
MAD_TO_SD = 1.4826
Scaling = str | Sequence[float] | None  # one of those, or what to divide each field by


def check_scaling(scaling: Scaling) -> None:
    if isinstance(scaling, tuple | list):
        for spread in scaling:
            check_number(spread, "A field's scale", 0, above=True)
    else:
        check_choice(scaling, "scaling", SCALINGS)


@dataclass(frozen=True)
class Scaler:
    """Rows are always centred on their mean. That moves no cluster, and keeps distances precise."""

    used: Array  # positions of the fields that take part
    means: Array  # of every field; NaN for one with no values
    spreads: Array  # of the used fields

    def scale(self, values: Array, rows: Array | None = None) -> Array:
        rows = np.arange(len(values)) if rows is None else rows
        scaled, means = np.empty((len(rows), len(self.used))), self.means[self.used]

        def fill(part: slice) -> None:
            chosen = values[rows[part]]
            chosen = chosen if len(self.used) == len(self.means) else chosen[:, self.used]
            standardised(chosen, means, self.spreads, scaled[part])

        in_parallel(fill, _row_blocks(scaled))
        return scaled

    def narrowed(self, kept: Array) -> "Scaler":
        """With only some of the used fields, given by their positions among those."""
        return Scaler(self.used[kept], self.means, self.spreads[kept])

    def unscale(self, V: Array) -> Array:
        centres = np.tile(self.means, (len(V), 1))
        centres[:, self.used] += V * self.spreads
        return centres


def _row_blocks(values: Array) -> list[slice]:
    return blocks(len(values), max(2**17 // values.shape[1] // ABREAST, 1) * ABREAST)


def over_rows(work: Callable[[Array, Array], Result], values: Array, rows: Array) -> list[Result]:
    """`work` on blocks of the rising `rows` and their values, which it must not change."""
    is_whole = len(rows) == len(values)
    return in_parallel(
        lambda part: work(rows[part], values[part if is_whole else rows[part]]),
        _row_blocks(values[: len(rows)]),
    )


def _abreast(block: Array) -> Array:
    """With several rows in each, since NumPy is slow along short ones."""
    return block.reshape(-1, math.gcd(len(block), ABREAST) * block.shape[1])


def standardised(block: Array, origins: Array, units: Array, out: Array | None = None) -> Array:
    wide, out = _abreast(block), np.empty(block.shape) if out is None else out
    origins, units = (np.tile(each, wide.shape[1] // len(each)) for each in (origins, units))
    offsets = np.subtract(wide, origins, out=out.reshape(wide.shape))
    offsets /= units
    return out


def extremes(values: Array, rows: Array) -> tuple[Array, Array]:
    """Each field's least and greatest value among the rising `rows`, ignoring NaN."""

    def work(_: Array, block: Array) -> list[Array]:
        wide, fields = _abreast(block), block.shape[1]
        return [f.reduce(f.reduce(wide).reshape(-1, fields)) for f in (np.fmin, np.fmax)]

    lows, highs = zip(*over_rows(work, values, rows), strict=True)
    return np.fmin.reduce(lows), np.fmax.reduce(highs)


def varies(low: Array, high: Array) -> Array:
    """Whether a field's values differ by more than rounding."""
    return high - low > 1e-14 * np.maximum(abs(low), abs(high))


def fit_scaler(values: Array, weights: Array, candidates: Array, scaling: Scaling) -> Scaler:
    """Scale the `candidates` that vary among the rows with weight, by the values they have."""
    rows = np.flatnonzero(weights > 0)
    shares, (low, high) = weights / weights.sum(), extremes(values, rows)
    used = np.flatnonzero(candidates & varies(low, high))
    width = np.where(high > low, high - low, 1)

    def mean_of(power: int, about: Array) -> Array:
        def work(part: Array, block: Array) -> Array:
            terms = standardised(block, about, width)
            terms **= power
            sums = np.einsum("i,ij->j", shares[part], terms)
            if not np.isnan(sums).any():
                return np.array([sums, 0 * sums])
            missing = np.isnan(terms)
            return np.einsum("i,kij->kj", shares[part], [np.where(missing, 0, terms), missing])

        sums, missing = np.sum(over_rows(work, values, rows), axis=0)
        return sums / np.maximum(1 - missing, 1e-300)

    means = low.copy()
    means[used] += (width * mean_of(1, low))[used]
    if isinstance(scaling, tuple | list):
        if len(scaling) != len(means):
            raise InputError(f"scaling has {len(scaling)} numbers for {len(means)} fields.")
        return Scaler(used, means, np.array(scaling, float)[used])
    spreads = np.ones(len(used)) if scaling is None else width[used]
    if scaling in ("zscore", "robust"):
        spreads = spreads * np.sqrt(mean_of(2, means))[used]
    if scaling == "robust":
        mads = np.array(in_parallel(lambda j: _mad(values[rows, j], weights[rows]), list(used)))
        spreads = np.where(mads > 0, MAD_TO_SD * mads, spreads)
    return Scaler(used, means, spreads)


def _mad(values: Array, weights: Array) -> float:
    return weighted_median(abs(values - weighted_median(values, weights)), weights)


def weighted_median(values: Array, weights: Array) -> float:
    return weighted_quantile(values, weights, 0.5)


def weighted_quantile(values: Array, weights: Array, share: float) -> float:
    """Equal to that of rows repeated by whole weights. Missing values are left out."""
    if (missing := np.isnan(values)).any():
        values, weights = values[~missing], weights[~missing]
    if share == 0.5 and (weights == weights[0]).all():
        return float(np.median(values))
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    middle = np.searchsorted(reached, reached[-1] * share * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(values[order[middle]].mean())


def _moments(X: Array, factors: Array) -> Array:
    """Yᵀ Y, for the rows of X times their factors."""
    if X.shape[1] > MOST_FIELDS_IN_TILES:
        parts = (X[part] * factors[part, None] for part in blocks(len(X), 8192))
        return sum((Y.T @ Y for Y in parts), np.zeros(X.shape[1]))

    def work(part: Array, block: Array) -> Array:
        return NUMPY.weighted_sums(block.T * factors[part] ** 2, block)

    return np.sum(over_rows(work, X, np.arange(len(X))), axis=0)


def automatic_fuzzifier(X: Array, weights: Array, present: Array | None = None) -> float:
    """1 + the largest eigenvalue of the mean of y yᵀ, y being a centred row of length 1.

    The grand mean attracts fuzzy c-means once m passes 1 / (1 - 2 * that eigenvalue). Missing
    values, which are 0 in X and false in `present`, would weaken the correlations and so lower m.
    """
    lengths = np.einsum("ij,ij->i", X, X)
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
    last = len(moments) - 1
    largest = linalg.eigh(moments, eigvals_only=True, subset_by_index=[last, last])[0]
    return 1 + min(float(largest), 1)
