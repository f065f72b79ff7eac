"""The equations of the possibilistic methods. u = F(D);  t = 1 / (1 + (D / g)^(1/(p-1)))."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..checks import Array
from ..engine.equations import Equations, fuzzy, typical
from ..engine.rows import FLOOR, Rows
from ..engine.typicality import TypicalityEquations, ZhangFPCMEquations


def bounds(first: Array, second: Array) -> list[Array]:
    """The lesser and the greater of two arrays, entry by entry."""
    return [np.minimum(first, second), np.maximum(first, second)]


@dataclass(frozen=True)
class PCMEquations(TypicalityEquations):
    """PCM:  V = mean(t^p)."""

    def partition(self, D: Array) -> Array:
        return typical(D, self.g, self.p)[None]

    def centre_weights(self, P: Array, D: Array) -> tuple[Array, Array]:
        Q = P[0] ** self.p
        return Q, Q * D + self.penalty(P[0])


@dataclass(frozen=True)
class PFCMEquations(TypicalityEquations):
    """PFCM:  t from b D;  V = mean(a u^m + b t^p)."""

    a: float = 1
    b: float = 1

    def partition(self, D: Array) -> Array:
        return np.stack([fuzzy(D, self.m), typical(self.b * D, self.g, self.p)])

    def centre_weights(self, P: Array, D: Array) -> tuple[Array, Array]:
        Q = self.a * P[0] ** self.m + self.b * P[1] ** self.p
        return Q, Q * D + self.penalty(P[1])


@dataclass(frozen=True, kw_only=True)
class GrFPCMEquations(ZhangFPCMEquations):
    """GrFPCM: Zhang's, with D measured to the nearest point of each granule's box."""

    low: Array  # (d, granules)
    high: Array

    can_subsample: ClassVar[bool] = False

    def dissimilarity(self, rows: Rows, V: Array, block: slice) -> Array:
        D = 0.0
        for j in range(V.shape[-1]):
            v = V[..., j, None]
            D += (np.minimum(np.maximum(v, self.low[j, block]), self.high[j, block]) - v) ** 2
        return np.maximum(D, FLOOR * rows.radius**2)


@dataclass(frozen=True)
class FPCMEquations(TypicalityEquations):
    """FPCM:  s = D^(-1/(p-1)), scaled to sum to 1 over the rows;  V = mean(u^m + s^p)."""

    # For each exponent p, the dissimilarity at which s is 1.
    units: Sequence[Array] = ()

    @property
    def exponents(self) -> tuple[float, ...]:
        return (self.p,)

    def refit_scales(self, rows: Rows, V: Array) -> "FPCMEquations":
        def log_sums(block: slice) -> Array:
            """log sum w D^-q, taken from the least D so that nothing overflows."""
            D = np.where(rows.weights[block] > 0, rows.squared_distances(V, block), 1e300)
            least = D.min(axis=-1)
            ratios = least[..., None] / D
            sums = [rows.weighted_total(ratios**q, block) + 1e-300 for q in powers]
            return np.stack(
                [np.log(s) - q * np.log(least) for s, q in zip(sums, powers, strict=True)]
            )

        powers = [1 / (p - 1) for p in self.exponents]
        logs = np.stack(rows.each_block(log_sums, V))
        top = logs.max(axis=0)
        totals = top + np.log(np.exp(logs - top).sum(axis=0))
        return replace(
            self, units=[np.exp(-t / q)[..., None] for t, q in zip(totals, powers, strict=True)]
        )

    def relative_typicalities(self, D: Array) -> list[Array]:
        """The typicalities s, for each of the `exponents`."""
        # s is at most 1 / weight, so the cap is for rows with next to no weight.
        return [
            np.minimum(unit / D, 1e3 ** min(p - 1, 3)) ** (1 / (p - 1))
            for unit, p in zip(self.units, self.exponents, strict=True)
        ]

    def partition(self, D: Array) -> Array:
        return np.stack([fuzzy(D, self.m), *self.relative_typicalities(D)])

    def centre_weights(self, P: Array, D: Array) -> tuple[Array, Array]:
        Q = P[0] ** self.m + P[1] ** self.p
        return Q, Q * D


@dataclass(frozen=True)
class IT2FPCMEquations(FPCMEquations):
    """IT2FPCM:  V = (mean(uL^m + sL^p) + mean(uH^m + sH^p)) / 2, with J on the midpoints."""

    m_range: tuple[float, ...] = ()
    p_range: tuple[float, ...] = ()

    @property
    def exponents(self) -> tuple[float, ...]:
        return self.p_range

    def partition(self, D: Array) -> Array:
        u = bounds(*(fuzzy(D, m) for m in self.m_range))
        return np.stack([*u, *bounds(*self.relative_typicalities(D))])

    def centre_weights(self, P: Array, D: Array) -> tuple[Array, Array]:
        u, s = P[:2], P[2:]
        costs = (u.mean(axis=0) ** self.m + s.mean(axis=0) ** self.p) * D
        return self.taking_part(u**self.m + s**self.p, D), costs

    def update(self, V: Array, sums: Array, masses: Array) -> Array:
        return super().update(V, sums, masses).mean(axis=0)

    def outputs(self, P: Array) -> dict[str, Array]:
        return {"typicalities": P[2:].mean(axis=0)}


@dataclass(frozen=True)
class OutputEquations(Equations):
    """What every possibilistic method reports from its centres: u(m), any bounds, and t(2)."""

    m_range: tuple[float, ...] = ()
    g: Array | float = 1.0

    fitted: ClassVar[tuple[str, ...]] = ("g",)

    def partition(self, D: Array) -> Array:
        u = fuzzy(D, self.m)
        interval = bounds(*(fuzzy(D, m) for m in self.m_range)) if self.m_range else []
        return np.stack([u, *interval, typical(D, self.g, 2)])

    def outputs(self, P: Array) -> dict[str, Array]:
        interval = {"lower": P[1], "upper": P[2]} if self.m_range else {}
        return {"memberships": P[0], "typicalities": P[-1], **interval}
