"""Passes over a table's rows, in blocks that stay in the cache, for figures on each field."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute.threads import Result, blocks, in_parallel

ROWS_SIDE_BY_SIDE = 32


def row_blocks(values: Array) -> list[slice]:
    """Divide a table's rows into blocks that fit in the cache."""
    return blocks(
        len(values), max(2**17 // values.shape[1] // ROWS_SIDE_BY_SIDE, 1) * ROWS_SIDE_BY_SIDE
    )


def over_rows(work: Callable[[Array, Array], Result], values: Array, rows: Array) -> list[Result]:
    """Call `work` in parallel on blocks of the ascending `rows`, and on their values.

    It must not change the values.
    """
    is_whole = len(rows) == len(values)
    return in_parallel(
        lambda part: work(rows[part], values[part if is_whole else rows[part]]),
        row_blocks(values[: len(rows)]),
    )


def _widen_rows(block: Array) -> Array:
    """Reshape a block to hold several rows in each, since NumPy is slow along short ones."""
    return block.reshape(-1, math.gcd(len(block), ROWS_SIDE_BY_SIDE) * block.shape[1])


def standardised(block: Array, origins: Array, units: Array, out: Array | None = None) -> Array:
    """Subtract each field's origin from a block, and divide by its unit."""
    wide, out = _widen_rows(block), np.empty(block.shape) if out is None else out
    origins, units = (np.tile(each, wide.shape[1] // len(each)) for each in (origins, units))
    offsets = np.subtract(wide, origins, out=out.reshape(wide.shape))
    offsets /= units
    return out


def _block_extremes(block: Array) -> list[Array]:
    """Each field's least and greatest value in one block, ignoring NaN."""
    wide, fields = _widen_rows(block), block.shape[1]
    return [f.reduce(f.reduce(wide).reshape(-1, fields)) for f in (np.fmin, np.fmax)]


def extremes(values: Array, rows: Array) -> tuple[Array, Array]:
    """Each field's least and greatest value among the rising `rows`, ignoring NaN."""
    found = over_rows(lambda _, block: _block_extremes(block), values, rows)
    lows, highs = zip(*found, strict=True)
    return np.fmin.reduce(lows), np.fmax.reduce(highs)


def squared_lengths(X: Array) -> Array:
    """The sum of squares of each row."""
    parts = in_parallel(lambda part: np.einsum("ij,ij->i", X[part], X[part]), row_blocks(X))
    return np.concatenate([[], *parts])


def varies(low: Array, high: Array) -> Array:
    """Whether a field's values differ by more than rounding."""
    return high - low > 1e-14 * np.maximum(abs(low), abs(high))


@dataclass(frozen=True)
class Summary:
    """Each field's range, mean and standard deviation, or NaN for one with no values."""

    low: Array
    high: Array
    mean: Array
    deviation: Array
    has_gaps: bool


def summarise(values: Array, weights: Array) -> Summary:
    """Summarise the fields over the rows with weight, in one pass.

    Terms are scaled to lie within -1 and 1, so that none overflows.
    """
    shares = weights / weights.sum()

    def work(part: Array, block: Array) -> tuple[Array, bool]:
        low, high = _block_extremes(block)
        terms = standardised(block, low, np.where(high > low, high - low, 1))
        own, missing = shares[part], None
        sums, mass = np.einsum("i,ij->j", own, terms), np.full(len(low), own.sum())
        if np.isnan(sums).any():
            terms[missing := np.isnan(terms)] = 0
            sums, mass = np.einsum("i,kij->kj", own, [terms, ~missing])
        mean, wide = sums / np.maximum(mass, 1e-300), _widen_rows(terms)
        wide -= np.tile(mean, wide.shape[1] // len(mean))
        wide *= wide
        if missing is not None:
            terms[missing] = 0
        squares = np.einsum("i,ij->j", own, terms)
        return np.array([low, high, mass, mean, squares]), missing is not None

    parts, gaps = zip(*over_rows(work, values, np.flatnonzero(weights > 0)), strict=True)
    lows, highs, masses, means, squares = np.stack(parts, axis=1)
    low, high = np.fmin.reduce(lows), np.fmax.reduce(highs)
    width, mass = np.where(high > low, high - low, 1), np.maximum(masses.sum(axis=0), 1e-300)
    starts, spans = np.nan_to_num([(lows - low) / width, (highs - lows) / width])
    means = starts + spans * means
    mean = (masses * means).sum(axis=0) / mass
    variance = (squares * spans**2 + masses * (means - mean) ** 2).sum(axis=0) / mass
    return Summary(low, high, low + width * mean, (high - low) * np.sqrt(variance), any(gaps))
