"""Compiled twins of the hot primitives in `backend.py`."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from ..checks import Array
from .cells import CELL, SAME_POINT
from .numba_lanes import (
    DOUBLES,
    EXPONENT_BIAS,
    exponent,
    inverse_root,
    load,
    mantissa,
    prefetch,
    shift_into_exponent,
    store,
    where_above,
)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile without the GIL and never with `parallel`, which aborts when two runs overlap."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        # The plugin and the pip package import this file under two names: keep their caches apart.
        function.__qualname__ = f"{__name__}.{function.__name__}"
        jit = {"nogil": True, "error_model": "numpy", **options}
        try:
            return numba.njit(cache=True, **jit)(function)
        except RuntimeError:  # no writable cache folder
            return numba.njit(**jit)(function)

    return compile_lazily


inlined = kernel(inline="always")
ROWS_IN_CACHE = 32


def _polynomial(function: Callable[[Array], Array], degree: int) -> tuple[float, ...]:
    """Coefficients of a near-best fit on [-1/2, 1/2]."""
    fit = Chebyshev.interpolate(function, degree, domain=[-0.5, 0.5])
    return tuple(fit.convert(kind=Polynomial).coef)


LOG2 = _polynomial(lambda x: np.log2(x + 1.5), 6)
EXP2 = _polynomial(np.exp2, 4)
ROUNDER = 1.5 * 2**23 + EXPONENT_BIAS  # adding it leaves a float32 no bits for fractions


@inlined
def _power(x: Any, p: float) -> Any:
    """Raise x to the power p, to about 1e-5."""
    f, c = mantissa(x) - 1.5, LOG2
    log = c[0] + f * (c[1] + f * (c[2] + f * (c[3] + f * (c[4] + f * (c[5] + f * c[6])))))
    y = p * (exponent(x) + log)
    rounded = y + ROUNDER
    f, e = y - (rounded - ROUNDER), EXP2
    return shift_into_exponent(rounded) * (e[0] + f * (e[1] + f * (e[2] + f * (e[3] + f * e[4]))))


@inlined
def _new_block() -> Array:
    """Memory for one block of the kernel."""
    spare = np.empty(CELL * CELL + 16, np.float32)
    skip = -np.intp(spare.ctypes.data) % 64 // 4  # start on a cache line
    return spare[skip : skip + CELL * CELL].reshape(1, CELL, CELL)


@inlined
def _fill_block(block: Array, points: Array, target: int, source: int, decay: float) -> None:
    """Fill a block with 1 / distance^decay between the points of two cells."""
    x, y = load(points, target, 0), load(points, target, 1)
    x_rest, y_rest = load(points, target, 2), load(points, target, 3)
    for s in range(CELL):
        dx = (x - points[source, 0, s]) + (x_rest - points[source, 2, s])
        dy = (y - points[source, 1, s]) + (y_rest - points[source, 3, s])
        squared = dx * dx + dy * dy
        if decay == 3:
            root = inverse_root(squared)
            value = root * root * root
        elif decay == 2:
            root = inverse_root(squared)
            value = root * root
        elif decay == 1:
            value = inverse_root(squared)
        else:
            value = _power(squared, -decay / 2)
        store(block, 0, s, where_above(squared, SAME_POINT, value, 0))


@inlined
def _add_product(out: Array, target: int, values: Array, source: int, block: Array) -> None:
    """Add values[:, source] @ block[0] to out[:, target], four rows at a time."""
    last = len(out) - 1
    for k0 in range(0, len(out), 4):
        k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
        a, b = load(out, k0, target), load(out, k1, target)
        c, d = load(out, k2, target), load(out, k3, target)
        for s in range(CELL):
            row = load(block, 0, s)
            a, b = a + row * values[k0, source, s], b + row * values[k1, source, s]
            c, d = c + row * values[k2, source, s], d + row * values[k3, source, s]
        store(out, k0, target, a)
        store(out, k1, target, b)
        store(out, k2, target, c)
        store(out, k3, target, d)


@kernel()
def pair_sums(
    sums: Array,
    charges: Array,
    points: Array,
    starts: Array,
    sources: Array,
    decay: float,
    first: int,
    stop: int,
) -> None:
    """Sum the charges that act on the cells from `first` up to `stop`."""
    block = _new_block()
    for target in range(first, stop):
        sums[:, target] = 0
        for pair in range(starts[target], starts[target + 1]):
            for k in range(len(charges)):
                prefetch(charges, k, sources[pair])
            for axis in range(4):
                prefetch(points, sources[min(pair + 1, len(sources) - 1)], axis)
            _fill_block(block, points, target, sources[pair], decay)
            _add_product(sums, target, charges, sources[pair], block)


@inlined
def _grid_weight(x: Any, y: Any, f: Any) -> Any:
    """A grid point's weight, from `grid_factors`. Computing it is faster than fetching it."""
    along = ((x - f[0]) * (x - f[1])) * ((x - f[2]) * (x - f[3])) * ((x - f[4]) * f[9])
    return along * (((y - f[5]) * (y - f[6])) * ((y - f[7]) * (y - f[8])))


@kernel()
def raise_charges(
    charges: Array, offsets: Array, factors: Array, parents: Array, first: int, stop: int
) -> None:
    """Pass the charges of some families up to their parents. `factors` is (1, 10, CELL)."""
    block, f = _new_block(), factors
    lanes = (
        *(load(f, 0, 0), load(f, 0, 1), load(f, 0, 2), load(f, 0, 3), load(f, 0, 4)),
        *(load(f, 0, 5), load(f, 0, 6), load(f, 0, 7), load(f, 0, 8), load(f, 0, 9)),
    )
    for child in range(2 * first + 1, 2 * stop + 1):
        for k in range(len(charges)):
            prefetch(charges, k, child + 1)
            prefetch(charges, k, parents[child // 2 % len(parents)])
        for p in range(CELL):
            store(block, 0, p, _grid_weight(offsets[child, 0, p], offsets[child, 1, p], lanes))
        _add_product(charges, parents[(child - 1) // 2], charges, child, block)


@kernel()
def lower_sums(
    sums: Array, offsets: Array, factors: Array, parents: Array, first: int, stop: int
) -> None:
    """Pass the sums of some parents down to their children. `factors` is (CELL, 10)."""
    block = _new_block()
    for child in range(2 * first + 1, 2 * stop + 1):
        for k in range(len(sums)):
            prefetch(sums, k, child + 1)
            prefetch(sums, k, parents[child // 2 % len(parents)])
        x, y = load(offsets, child, 0), load(offsets, child, 1)
        for g in range(CELL):
            store(block, 0, g, _grid_weight(x, y, factors[g]))
        _add_product(sums, child, sums, parents[(child - 1) // 2], block)


@kernel()
def sparse_product(out: Array, M: Array, starts: Array, columns: Array, values: Array) -> None:
    """Multiply up to four rows of M by a CSR matrix."""
    k1, k2, k3 = min(1, len(M) - 1), min(2, len(M) - 1), len(M) - 1
    for i in range(out.shape[1]):
        a = b = c = d = 0.0
        for entry in range(starts[i], starts[i + 1]):
            j, value = columns[entry], values[entry]
            a, b = a + value * M[0, j], b + value * M[k1, j]
            c, d = c + value * M[k2, j], d + value * M[k3, j]
        out[0, i], out[k1, i], out[k2, i], out[k3, i] = a, b, c, d


@kernel()
def squared_distances(D: Array, V: Array, X: Array, lengths: Array, floor: float) -> None:
    """Fill D with the squared distances, four rows of X at a time, with a centre in each lane."""
    width, last = -(-len(V) // DOUBLES) * DOUBLES, len(X) - 1
    factors, squares = np.zeros((V.shape[1], width)), np.zeros((1, width))
    found = np.empty((ROWS_IN_CACHE, width))
    for k in range(len(V)):
        for j in range(V.shape[1]):
            factors[j, k] = -2 * V[k, j]
            squares[0, k] += V[k, j] ** 2
    for first in range(0, len(X), ROWS_IN_CACHE):
        count = min(ROWS_IN_CACHE, len(X) - first)
        for i in range(0, count, 4):
            i0 = first + i
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            for j in range(0, 4 * X.shape[1], DOUBLES):
                prefetch(X, i0 + 8, j)
            for k in range(0, width, DOUBLES):
                a = b = c = d = load(squares, 0, k)
                for j in range(X.shape[1]):
                    v = load(factors, j, k)
                    a, b = a + v * X[i0, j], b + v * X[i1, j]
                    c, d = c + v * X[i2, j], d + v * X[i3, j]
                store(found, i, k, a)
                store(found, i + 1, k, b)
                store(found, i + 2, k, c)
                store(found, i + 3, k, d)
        for k in range(len(V)):
            out, own = D[k, first:], lengths[first:]
            for i in range(count):
                out[i] = max(found[i, k] + own[i], floor)


@kernel()
def weighted_sums(sums: Array, Q: Array, X: Array) -> None:
    """Fill `sums` with Q @ X, four centres at a time. It needs a field of X for every lane."""
    fields, last = X.shape[1], len(Q) - 1
    found = np.zeros((len(Q), -(-fields // DOUBLES) * DOUBLES))
    for first in range(0, len(X), ROWS_IN_CACHE):
        rows = X[first : first + ROWS_IN_CACHE]
        for k0 in range(0, len(Q), 4):
            k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
            p, q, r, s = Q[k0, first:], Q[k1, first:], Q[k2, first:], Q[k3, first:]
            for j in range(0, fields, DOUBLES):
                start = min(j, fields - DOUBLES)  # the last lanes overlap those before
                a, b = load(found, k0, j), load(found, k1, j)
                c, d = load(found, k2, j), load(found, k3, j)
                for i in range(len(rows)):
                    prefetch(rows, i + ROWS_IN_CACHE, start)
                    x = load(rows, i, start)
                    a, b, c, d = a + x * p[i], b + x * q[i], c + x * r[i], d + x * s[i]
                store(found, k0, j, a)
                store(found, k1, j, b)
                store(found, k2, j, c)
                store(found, k3, j, d)
    for k in range(len(Q)):
        for j in range(fields):
            sums[k, j] = found[k, j if j < fields - DOUBLES else j - fields + found.shape[1]]
