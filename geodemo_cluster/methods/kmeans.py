"""k-means (Lloyd): U = 1 for the nearest centre and 0 for the others;  V = mean(U)."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np

from ..checks import Array, check_whole
from ..compute import progress
from ..docstrings import documented
from ..engine.dataset import ScaledData
from ..engine.equations import Equations
from ..engine.estimator import Estimator
from ..engine.loop import Problem, Run
from ..engine.scaling import automatic_fuzzifier
from ..engine.searches import ant_colony, restarts
from ..engine.solver import Solver

MAX_RESTARTS, MAX_PATIENCE = 10_000, 10
SOFTNESS = 0.3  # of the search's fuzzifier, from 1 to the automatic one


@dataclass(frozen=True)
class KMeansEquations(Equations):
    """Lloyd's equations, which put each area in the cluster with the nearest centre.

    For the output, the partition is (U, D), since U cannot tell which cluster comes second.
    """

    for_output: bool = False

    is_crisp: ClassVar[bool] = True
    can_merge: ClassVar[bool] = False

    def partition(self, D: Array) -> Array:
        U = 1.0 * (D == D.min(axis=-2, keepdims=True))
        if U.sum() > U.size // U.shape[-2]:  # a tie goes to the first
            U *= np.cumsum(U, axis=-2) == 1
        return np.stack([U, D]) if self.for_output else U[None]

    def centre_weights(self, P: Array, D: Array) -> tuple[Array, Array]:
        return P[0].copy(), P[0] * D

    def outputs(self, P: Array) -> dict[str, Array]:
        return {"memberships": P[0], "distances": np.sqrt(P[1])}


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class KMeans(Estimator):
    """k-means, which official area classifications use. It ignores geography.

    An area's membership is 1 in the cluster with the nearest centre, and 0 in the others. Its
    runner-up is the cluster with the second nearest.

    Parameters
    ----------
    search : {"aco", "restarts", "pso"}
        The ant colony makes the result all but independent of the seed.
    max_iter : int
        The most steps that the best start may take.
    n_init : int
        How many k-means++ starts the ant colony begins with, or "restarts" tries.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_fields)
        `centers_`, under scikit-learn's name.
    inertia_ : float
        The sum of squared distances to the nearest centre, in scaled units.
    distances_ : ndarray of shape (n_areas, n_clusters)
        The distance of each area from each centre, in scaled units.
    """

    fuzzifier: float = field(default=1, init=False)
    search: str = "aco"
    max_iter: int = 1000
    n_init: int = 10

    has_fuzzifier = False

    @property
    def cluster_centers_(self) -> Array:
        self.check_fitted()
        return self.centers_

    def check_parameters(self) -> None:
        super().check_parameters()
        check_whole(self.n_init, "The number of starts (n_init)", 1, MAX_RESTARTS)

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        return Problem(data.rows, KMeansEquations(m, data.for_output))

    def _solve(self, problem: Problem, solver: Solver, data: ScaledData) -> Run:
        """Start from slightly fuzzy clusters, which have far fewer local optima to be caught in."""
        if solver.has_start:
            return solver.solve(problem)
        if solver.search is restarts:
            solver = replace(solver, search=partial(restarts, count=self.n_init))
        elif solver.search is ant_colony:  # more centres give it more to try
            patience = min(self.n_clusters, MAX_PATIENCE)
            solver = replace(
                solver, search=partial(ant_colony, count=self.n_init, patience=patience)
            )
        m = 1 + SOFTNESS * (automatic_fuzzifier(data.X, data.row_weights) - 1)
        with progress.stage(0, 0.7):
            soft = solver.solve(Problem(problem.rows, Equations(m)))
        with progress.stage(0.7, 1):
            return replace(solver.finish(problem, soft.V), search_history=soft.search_history)

    def _set_attributes(self, run: Run, data: ScaledData, order: Array) -> None:
        self.inertia_, self.distances_ = self.objective_, self.result_.by_cluster["distances"]
