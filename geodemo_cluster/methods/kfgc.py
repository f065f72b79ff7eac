"""IPFGWC, MIPFGWC and KFGC (Son 2015): membership u, typicality t and hesitation h.

delta = D and K = 1,  or with the kernel  K = exp(-D / sigma²) and delta = 1 - K
u = F(delta) with m;   h = F(delta) with tau;   t = 1 / (1 + (delta / g)^(1/(eta-1)))
V = mean((a1 u'^m + a2 t'^eta + a3 h'^tau) K)
"""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from ..checks import Array, as_amounts, check_exponent, check_number
from ..compute.threads import in_parallel
from ..engine.dataset import ScaledData
from ..engine.equations import Equations, SpatialSmoother, fuzzy, typical
from ..engine.loop import Problem, Run
from ..engine.rows import FLOOR, Rows
from ..engine.scaling import weighted_median
from ..engine.screening import count_distinct
from ..engine.solver import Solver
from ..errors import InputError
from .fgwc import FGWC, spatial_interaction
from .sim2 import Shares, resolve_shares, sim2


@dataclass(frozen=True)
class IntuitionisticEquations(Equations):
    """The partition is (u, t, h), or just (u, t) where h would equal u."""

    tau: float | None  # None where h is u
    eta: float
    mix: tuple[float, ...]
    sigma: float | None = None
    g: float = 1.0

    fitted: ClassVar[tuple[str, ...]] = ("sigma", "g")

    def start(self, rows: Rows, V: Array) -> "IntuitionisticEquations":
        """g is the median positive delta to the nearest centre."""
        parts = rows.each_block(lambda block: rows.squared_distances(V, block).min(axis=-2)[0], V)
        nearest, weights = map(rows.backend.to_host, (np.concatenate(parts), rows.weights))
        counted = (weights > 0) & (nearest > 100 * FLOOR * rows.radius**2)
        if not counted.any():
            nearest, counted = nearest + rows.radius**2, weights > 0
        return replace(self, g=weighted_median(self._delta(nearest[counted]), weights[counted]))

    def _delta(self, D: Array) -> Array:
        return D if self.sigma is None else -np.expm1(D * (-1 / self.sigma**2))

    def dissimilarity(self, rows: Rows, V: Array, block: slice) -> Array:
        return self._delta(rows.squared_distances(V, block))

    def partition(self, delta: Array) -> Array:
        u, t = fuzzy(delta, self.m), typical(delta, self.g, self.eta)
        return np.stack([u, t] if self.tau is None else [u, t, fuzzy(delta, self.tau)])

    def centre_weights(self, P: Array, delta: Array) -> tuple[Array, Array]:
        (a1, a2, a3), u, t = self.mix, P[0] ** self.m, P[1]
        Q = a1 * u + a2 * t**self.eta + a3 * (u if self.tau is None else P[2] ** self.tau)
        costs = Q * delta + (a2 * self.g) * (1 - t) ** self.eta
        return Q if self.sigma is None else Q * (1 - delta), costs

    def outputs(self, P: Array) -> dict[str, Array]:
        hesitations = P[0 if self.tau is None else 2]
        return {"memberships": P[0], "typicalities": P[1], "hesitations": hesitations}


@dataclass(eq=False, repr=False, kw_only=True)
class IPFGWC(FGWC):
    """Intuitionistic possibilistic FGWC. `mix` is (a1, a2, a3), and `tau` defaults to m."""

    eta: float = 2
    tau: float | None = None
    mix: tuple[float, float, float] = (1, 0.1, 1)

    def check_parameters(self) -> None:
        super().check_parameters()
        check_exponent(self.eta, "The typicality exponent (eta)")
        if self.tau is not None:
            check_exponent(self.tau, "The hesitation exponent (tau)")
        if not as_amounts(self.mix, 3, "The mix (a1, a2, a3)").any():
            raise InputError("At least one of a1, a2 and a3 must be above 0.")

    def _smoother(self, data: ScaledData, terms: int) -> SpatialSmoother | None:
        """For a partition with so many terms."""
        return spatial_interaction(data, self.alpha)

    def _hesitation_is_membership(self) -> bool:
        return False

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        tau = None if self._hesitation_is_membership() else self.tau or m
        equations = IntuitionisticEquations(m, tau, self.eta, tuple(map(float, self.mix)))
        return Problem(data.rows, equations, self._smoother(data, 3 - (tau is None)), self.coupled)

    def _solve(self, problem: Problem, solver: Solver, data: ScaledData) -> Run:
        return solver.solve(problem, self._on_memberships(problem, data))

    def _on_memberships(self, problem: Problem, data: ScaledData) -> Problem:
        """The search ranks starts by their memberships, since g depends on the start."""
        return replace(
            problem, equations=Equations(problem.equations.m), smoother=self._smoother(data, 1)
        )

    def _set_attributes(self, run: Run, data: ScaledData, order: Array) -> None:
        self.typicalities_ = self.result_.by_cluster["typicalities"]
        self.hesitations_ = self.result_.by_cluster["hesitations"]


@dataclass(eq=False, repr=False, kw_only=True)
class MIPFGWC(IPFGWC):
    """IPFGWC with SIM2 on the memberships. `beta` and `gamma` share 1 - alpha, by default 2:1.

    Weights from `w.in_order(keys)` give the sequential form.
    """

    beta: float | None = None
    gamma: float | None = None

    @property
    def uses_geography(self) -> bool:
        return any(alpha < 1 for alpha, _, _ in self._shares())

    def check_parameters(self) -> None:
        super().check_parameters()
        self._shares()

    def with_strength(self, strength: float | None) -> "MIPFGWC":
        return (
            super().with_strength(strength)
            if strength == self.alpha
            else self.clone(alpha=strength, beta=None, gamma=None)
        )

    def _shares(self) -> list[Shares]:
        return [resolve_shares(self.alpha, self.beta, self.gamma)]

    def _smoother(self, data: ScaledData, terms: int) -> SpatialSmoother | None:
        return sim2(data, self._shares()[:terms])


@dataclass(eq=False, repr=False, kw_only=True)
class KFGC(MIPFGWC):
    """Kernel fuzzy geographically clustering, which outliers do not pull.

    `sigma` is in scaled units. The typicality and hesitation shares are (alpha, beta, gamma), and
    default to the membership's.
    """

    sigma: float | None = None
    typicality_shares: Any = None
    hesitation_shares: Any = None

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.sigma is not None:
            check_number(self.sigma, "The kernel width (sigma)", 1e-100, 1e100)

    def _shares(self) -> list[Shares]:
        (own,) = super()._shares()
        others = self.typicality_shares, self.hesitation_shares
        if any(given is not None and np.shape(given) != (3,) for given in others):
            raise InputError("Typicality and hesitation shares are (alpha, beta, gamma).")
        return [own, *(own if given is None else resolve_shares(*given) for given in others)]

    def _hesitation_is_membership(self) -> bool:
        return self.tau is None and self.hesitation_shares is None

    def _solve(self, problem: Problem, solver: Solver, data: ScaledData) -> Run:
        X, weights = data.X, data.row_weights
        from_median, rho = data.once("spread", lambda: _robust_spread(X, weights))
        sigma = self.sigma or 2 * rho
        problem = replace(problem, equations=problem.equations.with_scales({"sigma": sigma}))
        # The start sets aside far areas, or it would give them centres of their own.
        near, rows = (from_median <= 1.5 * sigma) & (weights > 0), problem.rows
        if count_distinct(compress(X, near), self.n_clusters) >= self.n_clusters:
            rows = replace(rows, weights=rows.weights * rows.backend.asarray(near))
        return solver.solve(problem, replace(self._on_memberships(problem, data), rows=rows))


def _robust_spread(X: Array, weights: Array) -> tuple[Array, float]:
    """Each row's distance from the median of every field, and rho, the typical such distance."""
    rows = np.flatnonzero(weights)
    fields = range(X.shape[1])
    median = np.array(in_parallel(lambda j: weighted_median(X[rows, j], weights[rows]), fields))
    squares = np.einsum("ij,ij->i", X, X) - 2 * X @ median + median @ median
    mean = np.average(squares, weights=weights)
    middle = weighted_median(squares[rows], weights[rows])
    return np.sqrt(squares.clip(0)), float(np.sqrt(middle if middle > 1e-13 * mean else mean))
