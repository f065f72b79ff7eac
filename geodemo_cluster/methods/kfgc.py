"""IPFGWC, MIPFGWC and KFGC (Son 2015): membership u, typicality t and hesitation h.

delta = D and K = 1,  or with the kernel  K = exp(-D / sigma²) and delta = 1 - K
u = F(delta) with m;   h = F(delta) with tau;   t = 1 / (1 + (delta / g)^(1/(eta-1)))
V = mean((a1 u'^m + a2 t'^eta + a3 h'^tau) K)
"""

from dataclasses import dataclass, replace
from itertools import compress
from typing import ClassVar

import numpy as np

from ..checks import Array, as_amounts, check_exponent, check_number
from ..compute.choice import NUMPY
from ..compute.threads import in_parallel
from ..docstrings import documented
from ..engine.dataset import ScaledData
from ..engine.equations import Equations, SpatialSmoother, fuzzy, typical
from ..engine.loop import Problem, Run
from ..engine.rows import FLOOR, Rows
from ..engine.scaling import weighted_median, weighted_quantile
from ..engine.screening import count_distinct
from ..engine.solver import Solver
from ..engine.starts import sample_rows
from ..errors import InputError
from ..weights.neighbourhood import Neighbourhood
from .fgwc import FGWC, spatial_interaction
from .sim2 import Shares, resolve_shares, sim2

REACH = 1.5  # of sigma; areas farther from the median area are outliers, unless they form a group
MIN_GROUP = 0.2  # of an even share of the areas


@dataclass(frozen=True)
class IntuitionisticEquations(Equations):
    """The equations of IPFGWC, MIPFGWC and, with a `sigma`, KFGC.

    The partition is (u, t, h), or just (u, t) where h would equal u.
    """

    tau: float | None  # None where h is u
    eta: float
    mix: tuple[float, ...]
    sigma: float | None = None
    g: float = 1.0

    fitted: ClassVar[tuple[str, ...]] = ("sigma", "g")

    def start(self, rows: Rows, V: Array) -> "IntuitionisticEquations":
        """Fix g at the median positive delta to the nearest centre."""
        parts = rows.each_block(lambda block: rows.squared_distances(V, block).min(axis=-2)[0], V)
        nearest, weights = map(rows.backend.to_host, (np.concatenate(parts), rows.weights))
        counted = (weights > 0) & (nearest > 100 * FLOOR * rows.radius**2)
        if not counted.any():
            nearest, counted = nearest + rows.radius**2, weights > 0
        return replace(self, g=weighted_median(self._delta(nearest[counted]), weights[counted]))

    def _delta(self, D: Array) -> Array:
        """The dissimilarity: D itself, or 1 less its kernel."""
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


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class IPFGWC(FGWC):
    """Intuitionistic possibilistic FGWC, which adds typicality and hesitation to membership.

    Parameters
    ----------
    eta : float
        The exponent of typicality, above 1.
    tau : float, optional
        The exponent of hesitation, above 1. By default it is the fuzzifier.
    mix : tuple of 3 floats
        The weights (a1, a2, a3) of membership, typicality and hesitation in the centres.

    Attributes
    ----------
    typicalities_ : ndarray of shape (n_areas, n_clusters)
        From 1 at a centre towards 0 far from it, whatever the other centres are.
    hesitations_ : ndarray of shape (n_areas, n_clusters)
        Like the memberships, with the exponent `tau`.
    """

    eta: float = 2
    tau: float | None = None
    mix: tuple[float, float, float] = (1, 0.1, 1)

    def check_parameters(self) -> None:
        super().check_parameters()
        check_exponent(self.eta, "The typicality exponent (eta)")
        if self.tau is not None:
            check_exponent(self.tau, "The hesitation exponent (tau)")
        if not as_amounts(self.mix, 3, "The mix (a1, a2, a3)", maximum=1e6).any():
            raise InputError("At least one of a1, a2 and a3 must be above 0.")

    def _smoother(self, data: ScaledData, terms: int) -> SpatialSmoother | None:
        """The smoother for a partition with so many terms."""
        return spatial_interaction(data, self.alpha)

    def _hesitation_is_membership(self) -> bool:
        """Whether h would equal u, and so need not be computed."""
        return False

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        tau = None if self._hesitation_is_membership() else self.tau or m
        equations = IntuitionisticEquations(m, tau, self.eta, tuple(map(float, self.mix)))
        return Problem(data.rows, equations, self._smoother(data, 3 - (tau is None)), self.coupled)

    def _solve(self, problem: Problem, solver: Solver, data: ScaledData) -> Run:
        return solver.solve(problem, self._search_problem(problem, data))

    def _search_problem(self, problem: Problem, data: ScaledData) -> Problem:
        """The problem that ranks starts. It has memberships only, since g depends on the start."""
        return replace(
            problem, equations=Equations(problem.equations.m), smoother=self._smoother(data, 1)
        )

    def _set_attributes(self, run: Run, data: ScaledData, order: Array) -> None:
        self.typicalities_ = self.result_.by_cluster["typicalities"]
        self.hesitations_ = self.result_.by_cluster["hesitations"]


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class MIPFGWC(IPFGWC):
    """IPFGWC with the spatial interaction-modification model, SIM2, on the memberships.

    Weights from `w.in_order(keys)` give the sequential form.

    Parameters
    ----------
    beta : float, optional
        The share that comes from the other areas' smoothed memberships.
    gamma : float, optional
        The share that comes from their unsmoothed ones. `alpha`, `beta` and `gamma` sum to 1, and
        by default `beta` is twice `gamma`.
    """

    beta: float | None = None
    gamma: float | None = None

    own_neighbourhood = Neighbourhood(border_power=1)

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
        """The shares (alpha, beta, gamma) for each term that is smoothed."""
        return [resolve_shares(self.alpha, self.beta, self.gamma)]

    def _smoother(self, data: ScaledData, terms: int) -> SpatialSmoother | None:
        return sim2(data, self._shares()[:terms])


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class KFGC(MIPFGWC):
    """Kernel fuzzy geographically clustering (Son 2015), whose centres outliers do not pull.

    Parameters
    ----------
    sigma : float, optional
        The kernel's width, in scaled units. By default it is twice the median distance from the
        median area, or the upper quartile of that distance if that is more.
    typicality_shares : tuple of 3 floats, optional
        (alpha, beta, gamma) for smoothing typicalities. By default they are the memberships'.
    hesitation_shares : tuple of 3 floats, optional
        The same for hesitations.

    Examples
    --------
    >>> import numpy as np
    >>> from geodemo_cluster import KFGC, weights
    >>> coords = np.mgrid[:10, :10].reshape(2, -1).T
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[50:] += 8
    >>> X[-1] = 1000
    >>> model = KFGC(n_clusters=2).fit(X, weights=weights.gravity(coords))
    >>> sorted(model.centers_.mean(axis=1).round().astype(int).tolist())
    [0, 8]
    """

    sigma: float | None = None
    typicality_shares: Shares | None = None
    hesitation_shares: Shares | None = None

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
        X, weights, rows = data.X, data.row_weights, problem.rows
        on_host = replace(rows.on(NUMPY), weights=weights)
        from_median, width = data.once("spread", lambda: _robust_spread(on_host))
        sigma = self.sigma or width
        problem = replace(problem, equations=problem.equations.with_scales({"sigma": sigma}))
        # The start sets aside far areas, or it would give them centres of their own.
        kept = from_median <= REACH * sigma
        kept |= _in_groups(on_host, ~kept, REACH * sigma, MIN_GROUP / self.n_clusters)
        if count_distinct(compress(X, kept & (weights > 0)), self.n_clusters) >= self.n_clusters:
            rows = replace(rows, weights=rows.weights * rows.backend.asarray(kept))
        return solver.solve(problem, replace(self._search_problem(problem, data), rows=rows))


def _robust_spread(rows: Rows) -> tuple[Array, float]:
    """Each row's distance from the median of every field, and the kernel width that suits them."""
    counted, present = np.flatnonzero(rows.weights), rows.present()
    weights = rows.weights[counted]

    def median_of(j: int) -> float:
        known = present[counted, j]
        return weighted_median(rows.X[counted[known], j], weights[known]) if known.any() else 0

    median = np.array(in_parallel(median_of, range(rows.X.shape[1])))
    squares = rows.squared_distances(median[None])[0]
    mean = np.average(squares, weights=rows.weights)
    middle, upper = (weighted_quantile(squares[counted], weights, share) for share in (0.5, 0.75))
    return np.sqrt(squares), float(
        max(4 * (middle if middle > 1e-13 * mean else mean), upper) ** 0.5
    )


def _in_groups(rows: Rows, far: Array, reach: float, min_share: float) -> Array:
    """The `far` rows that have a share of all weight within reach, in other far rows."""
    index, found = np.flatnonzero(far), np.zeros(len(rows), bool)
    least = min_share * rows.weights.sum()
    if rows.weights[index].sum() < least:
        return found
    distant = rows.take(index, rows.weights[index])
    others, _ = sample_rows(distant, 1, 200)

    def work(block: slice) -> Array:
        near = distant.squared_distances(others.X, block) <= reach**2
        return (others.weights @ near >= least) & (near.sum(axis=0) > 2)

    found[index] = np.concatenate(distant.each_block(work, others.X))
    return found
