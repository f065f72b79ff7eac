"""Compiled twins of the hot primitives in `backend.py`."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from ..checks import Array
from .cells import CELL, SAME_POINT
from .numba_lanes import (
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
summing = kernel(fastmath={"reassoc", "contract", "nsz"})


def _polynomial(function: Callable[[Array], Array], degree: int) -> tuple[float, ...]:
    """Coefficients of a near-best fit on [-1/2, 1/2]."""
    fit = Chebyshev.interpolate(function, degree, domain=[-0.5, 0.5])
    return tuple(fit.convert(kind=Polynomial).coef)


LOG2 = _polynomial(lambda x: np.log2(x + 1.5), 6)
EXP2 = _polynomial(np.exp2, 4)
ROUNDER = 1.5 * 2**23 + EXPONENT_BIAS  # adding it leaves a float32 no bits for fractions


@inlined
def _power(x: Any, p: float) -> Any:
    """x^p to about 1e-5."""
    f, c = mantissa(x) - 1.5, LOG2
    log = c[0] + f * (c[1] + f * (c[2] + f * (c[3] + f * (c[4] + f * (c[5] + f * c[6])))))
    y = p * (exponent(x) + log)
    rounded = y + ROUNDER
    f, e = y - (rounded - ROUNDER), EXP2
    return shift_into_exponent(rounded) * (e[0] + f * (e[1] + f * (e[2] + f * (e[3] + f * e[4]))))


@inlined
def _new_block() -> Array:
    spare = np.empty(CELL * CELL + 16, np.float32)
    skip = -np.intp(spare.ctypes.data) % 64 // 4  # start on a cache line
    return spare[skip : skip + CELL * CELL].reshape(1, CELL, CELL)


@inlined
def _fill_block(block: Array, points: Array, target: int, source: int, decay: float) -> None:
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
def _add_product(
    out: Array, target: int, values: Array, source: int, blocks: Array, block: int
) -> None:
    """out[:, target] += values[:, source] @ blocks[block], four rows at a time."""
    last = len(out) - 1
    for k0 in range(0, len(out), 4):
        k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
        a, b = load(out, k0, target), load(out, k1, target)
        c, d = load(out, k2, target), load(out, k3, target)
        for s in range(CELL):
            row = load(blocks, block, s)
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
    block = _new_block()
    for target in range(first, stop):
        sums[:, target] = 0
        for pair in range(starts[target], starts[target + 1]):
            for k in range(len(charges)):
                prefetch(charges, k, sources[pair])
            _fill_block(block, points, target, sources[pair], decay)
            _add_product(sums, target, charges, sources[pair], block, 0)


@kernel()
def raise_charges(charges: Array, basis: Array, parents: Array, first: int, stop: int) -> None:
    for child in range(2 * first + 1, 2 * stop + 1):
        _add_product(charges, parents[(child - 1) // 2], charges, child, basis, child)


@kernel()
def lower_sums(sums: Array, spread: Array, parents: Array, first: int, stop: int) -> None:
    for child in range(2 * first + 1, 2 * stop + 1):
        _add_product(sums, child, sums, parents[(child - 1) // 2], spread, child)


@kernel()
def sparse_product(out: Array, M: Array, starts: Array, columns: Array, values: Array) -> None:
    """For up to four rows of M."""
    k1, k2, k3 = min(1, len(M) - 1), min(2, len(M) - 1), len(M) - 1
    for i in range(out.shape[1]):
        a = b = c = d = 0.0
        for entry in range(starts[i], starts[i + 1]):
            j, value = columns[entry], values[entry]
            a, b = a + value * M[0, j], b + value * M[k1, j]
            c, d = c + value * M[k2, j], d + value * M[k3, j]
        out[0, i], out[k1, i], out[k2, i], out[k3, i] = a, b, c, d


@summing
def squared_distances(D: Array, V: Array, X: Array, lengths: Array, floor: float) -> None:
    last, squares = len(V) - 1, np.zeros(len(V))
    for k in range(len(V)):
        for j in range(V.shape[1]):
            squares[k] += V[k, j] ** 2
    for i in range(len(X)):
        for k0 in range(0, len(V), 4):
            k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
            a = b = c = d = 0.0
            for j in range(X.shape[1]):
                x = X[i, j]
                a, b, c, d = a + x * V[k0, j], b + x * V[k1, j], c + x * V[k2, j], d + x * V[k3, j]
            for k, product in ((k0, a), (k1, b), (k2, c), (k3, d)):
                D[k, i] = max(lengths[i] + squares[k] - 2 * product, floor)


@summing
def add_weighted_sums(sums: Array, Q: Array, X: Array) -> None:
    whole = len(X) // 4 * 4
    for i in range(0, whole, 4):
        for k in range(len(Q)):
            a, b, c, d = Q[k, i], Q[k, i + 1], Q[k, i + 2], Q[k, i + 3]
            for j in range(X.shape[1]):
                sums[k, j] += a * X[i, j] + b * X[i + 1, j] + c * X[i + 2, j] + d * X[i + 3, j]
    for i in range(whole, len(X)):
        for k in range(len(Q)):
            for j in range(X.shape[1]):
                sums[k, j] += Q[k, i] * X[i, j]
