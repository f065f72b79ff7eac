"""The spatial interaction-modification model, SIM2 (Son 2015).

An area keeps the share alpha of its own values M. It takes beta from the others' smoothed values
Y, and gamma from their own.
"""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from ..checks import Array, check_number
from ..compute import LinearMap, progress
from ..compute.libraries import linalg
from ..engine.dataset import ScaledData
from ..engine.equations import SpatialSmoother
from ..errors import InputError
from .fgwc import check_own_share

Shares = tuple[float, float, float]


def resolve_shares(alpha: float, beta: float | None = None, gamma: float | None = None) -> Shares:
    """Complete and check (alpha, beta, gamma). They sum to 1, and beta defaults to twice gamma."""
    rest = 1 - check_own_share(alpha)
    for share, name in ((beta, "The share beta"), (gamma, "The share gamma")):
        if share is not None:
            check_number(share, name, 0, 1)
    beta = beta if beta is not None else 2 * rest / 3 if gamma is None else max(rest - gamma, 0)
    gamma = max(rest - beta, 0) if gamma is None else gamma
    if abs(beta + gamma - rest) > 1e-6:
        raise InputError(f"alpha, beta and gamma must sum to 1, not {alpha + beta + gamma:g}.")
    if beta == 1:
        raise InputError("With beta = 1 the areas' own values count for nothing. Lower it.")
    return alpha, beta, max(rest - beta, 0)


@dataclass(frozen=True)
class Simultaneous(SpatialSmoother):
    """SIM2 for all areas at once: Y <- alpha M + W (beta Y + gamma M).

    Each share is (terms, 1, 1, 1).
    """

    alpha: Array
    beta: Array
    gamma: Array

    needs_previous: ClassVar[bool] = True

    @property
    def terms(self) -> int:
        return len(self.alpha)

    def lag(self, P: Array, before: Array) -> Array:
        return self.W(self.beta * before + self.gamma * P)

    def blend(self, P: Array, lag: Array, before: Array) -> Array:
        return np.clip(self.alpha * P + lag, 0, 1)


@dataclass(frozen=True)
class Sequential(SpatialSmoother):
    """SIM2 as published, which sweeps the areas in a given order."""

    sweeps: list[LinearMap]  # one for each term

    @property
    def terms(self) -> int:
        return len(self.sweeps)

    def lag(self, P: Array, before: Array) -> Array:
        swept = [sweep(M.reshape(-1, M.shape[-1])) for sweep, M in zip(self.sweeps, P, strict=True)]
        return np.concatenate(swept).reshape(P.shape)

    def blend(self, P: Array, lag: Array, before: Array) -> Array:
        return np.clip(lag, 0, 1)


def _sweep(data: ScaledData, keys: Array, shares: Shares) -> LinearMap:
    """Build the sweep over the areas in the order of `keys`, as a triangular system.

    It solves (I - beta Q L) Y = alpha M + gamma Q H M, where Q = (1 - alpha) / (beta l + gamma r).

    L and H are the strict triangles of W, sorted by the order, and l and r are their row sums.
    """
    (alpha, beta, gamma), w, backend = shares, data.geography, data.rows.backend
    order = np.argsort(keys)
    both, own = w.rows(order), np.ones(w.n_areas)  # -beta Q L below, and gamma Q H above
    for i, row in enumerate(both):
        progress.report()
        row[:] = row[order]
        denominator = beta * row[:i].sum() + gamma * row[i + 1 :].sum()
        own[i], q = (alpha, (1 - alpha) / denominator) if denominator else (1, 0)
        row[:i] *= -beta * q
        row[i:] *= gamma * q

    def sweep(rows: Array) -> Array:
        M = backend.to_host(rows)[:, order].T
        # The product takes the diagonal for ones, and so adds M.
        right = (own[:, None] - 1) * M + linalg.blas.dtrmm(1, both.T, M, lower=1, trans_a=1, diag=1)
        Y = linalg.solve_triangular(both, right, lower=True, unit_diagonal=True, check_finite=False)
        return backend.asarray(np.ascontiguousarray(Y[np.argsort(order)].T))

    return sweep


def sim2(data: ScaledData, shares: list[Shares]) -> SpatialSmoother | None:
    """The smoother for the leading terms of a partition, with shares for each."""
    if all(alpha == 1 for alpha, _, _ in shares):
        return None
    if (keys := data.geography.order) is None:
        columns = data.rows.backend.asarray(np.array(shares).T[..., None, None, None])
        return Simultaneous(data.average, *columns)
    sweeps = [data.once(f"sweep {s}", partial(_sweep, data, keys, s)) for s in shares]
    return Sequential(data.average, sweeps)
