"""The spatial mixture, which learns from the data how much geography counts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..checks import Array, check_number
from ..compute import progress
from ..docstrings import documented
from ..engine.dataset import ScaledData
from ..engine.estimator import Estimator, Fitted
from ..engine.fitted import for_arrays
from ..engine.loop import Problem, Run, assign, iterate
from ..engine.rows import ALL
from ..engine.solver import Solver
from ..errors import InputError
from ..notes import Note
from ..weights.neighbourhood import Neighbourhood
from .kmeans import KMeansEquations
from .mixture_equations import LearntPrior, MixtureEquations, softmax
from .mixture_learning import FIRST_STRENGTH, Learner, Sample, on_sample
from .mixture_starts import centres_of, draw_sample, first_labels, steadied, swaps

LIKE_CLASSES = 0.75  # the least sharpness at which the model describes the areas well
MOST_SWAPS, STEPS_OF_A_SWAP, WORTH_A_SWAP = 3, 12, 0.02


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class SpatialMixture(Estimator):
    """A mixture of Student's t that learns how much the neighbours' clusters say about an area.

    It also learns each cluster's share and spread, which fields vary together, and how far to
    trust the rates of a small `population`. It suits `weights.nearest`, and takes any weights.

    Parameters
    ----------
    strength : float or "auto"
        How strongly the neighbours' clusters are favoured, from 0 (not at all) to 100.
    fuzzifier : "auto"
        A mixture has none, so `fuzzifier_` is 1. A number is left unused, with a warning.

    Attributes
    ----------
    strength_ : float
        The strength that was used. It is 0 if neighbours are no more alike than by chance.
    sharpness_ : float
        Near 1 where the areas fall into classes. In a continuum it is lower, and the memberships
        are softened by that power. From 0.75 up, `gives_probabilities` is true.

    Examples
    --------
    >>> import numpy as np
    >>> from geodemo_cluster import SpatialMixture, weights
    >>> coords = np.mgrid[:10, :10].reshape(2, -1).T
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[60:] += 3
    >>> model = SpatialMixture(n_clusters=2).fit(X, weights=weights.nearest(coords, 8))
    >>> np.bincount(model.labels_).tolist(), model.gives_probabilities
    ([60, 40], True)
    """

    strength: float | str = "auto"
    max_iter: int = 1000
    tol: float = 5e-4

    strengths = "strength", (0, 2, 4, 6)
    has_fuzzifier = False
    own_neighbourhood = Neighbourhood("nearest", 8)

    @property
    def uses_geography(self) -> bool:
        return self.strength != 0

    @property
    def gives_probabilities(self) -> bool:
        is_learnt = self.strength in ("auto", 0) and self.context_constraint == "sum"
        return is_learnt and hasattr(self, "fitted_") and self.sharpness_ >= LIKE_CLASSES

    @property
    def strength_(self) -> float:
        return self.fitted_.scales["strength"]

    @property
    def sharpness_(self) -> float:
        return self.fitted_.scales["sharpness"]

    def check_parameters(self) -> None:
        super().check_parameters()
        if not (isinstance(self.strength, str) and self.strength == "auto"):
            check_number(self.strength, "The strength of the prior", 0, 100)

    def _check_scales(self, fitted: Fitted) -> None:
        scales, (c, d) = fitted.scales, fitted.V.shape
        if set(scales) != set(MixtureEquations.fitted):
            raise InputError("its fitted scales are not its method's")
        limits = {"tails": (1, 1e6), "noise": (0, 0.99), "typical_population": (1e-300, 1e300)}
        limits |= {"strength": (0, 100), "trust": (1e-6, 1), "sharpness": (0.01, 1)}
        for name, (least, most) in limits.items():
            check_number(scales[name], f"Its {name.replace('_', ' ')}", least, most)
        G = np.zeros((1, d)) if scales["factors"] is None else scales["factors"]
        by_cluster = (np.shape(scales[name]) == (1, c, 1) for name in ("shares", "spreads"))
        if not (all(by_cluster) and np.shape(G)[1:] == (d,) and np.linalg.norm(G, 2) < 1):
            raise InputError("some of its numbers are missing or impossible")

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        asarray, population = data.rows.backend.asarray, data.population
        equations = MixtureEquations(m, None if population is None else asarray(population))
        if not self.uses_geography:
            return Problem(data.rows, equations)
        joined = self._joined(data)
        prior = LearntPrior(data.average, 0, None if joined.all() else asarray(1.0 * joined))
        return Problem(data.rows, equations, prior)

    def _joined(self, data: ScaledData) -> Array:
        return data.once("joined", lambda: ~data.geography.islands(data.rows.backend))

    def _solve(self, problem: Problem, solver: Solver, data: ScaledData) -> Run:
        joined = self._joined(data) if self.uses_geography else None
        fixed = None if isinstance(self.strength, str) else float(self.strength)
        sample, is_large = draw_sample(data, self.n_clusters, joined)
        if sample.near is None and not fixed:
            problem, fixed = replace(problem, smoother=None), 0.0
        typical = _typical_population(sample)
        problem = replace(problem, equations=replace(problem.equations, typical_population=typical))
        fit = MixtureFit(problem, solver, sample, is_large, fixed)
        return fit.from_given_start() if solver.has_start else fit.from_search()

    def _notes_on_applying(self, data: ScaledData) -> list[Note]:
        if data.population is not None or not self.fitted_.scales["noise"]:
            return []
        text = (
            "The model trusts the values of small populations less, but these areas have no "
            "population. Each was taken to have a typical one, so some clusters may differ."
        )
        return [Note("no_population", text, True)]


def _typical_population(sample: Sample) -> float:
    """The geometric mean of the populations above 0."""
    if sample.population is None or not (known := sample.population > 0).any():
        return 1.0
    logs = np.log(sample.population[known])
    return float(np.exp(np.average(logs, weights=sample.rows.weights[known])))


@dataclass
class MixtureFit:
    """The runs of the loop that one fit takes."""

    problem: Problem
    solver: Solver
    sample: Sample
    is_large: bool
    fixed_strength: float | None

    def __post_init__(self) -> None:
        self.backend, self.n_clusters = self.problem.rows.backend, self.solver.n_clusters
        self.steady = steadied(self.sample, self.n_clusters)

    def from_given_start(self) -> Run:
        return self._run(self.backend.to_host(self.solver.start(self.problem)[0]))

    def from_search(self) -> Run:
        with progress.stage(0, 0.2):
            labels, history = first_labels(self.steady, self.solver)
        with progress.stage(0.2, 0.7):
            run = self._run(centres_of(labels, self.sample.rows, self.n_clusters))
        for swap in range(MOST_SWAPS if self.n_clusters > 2 and self.solver.tol else 0):
            with progress.stage(0.7 + swap / 10, 0.8 + swap / 10):
                if (better := self._swapped(run)) is None:
                    break
                run = better
        if self.solver.tol and self._has_empty_cluster(run):
            run = self._with_held_centres()
        return replace(run, search_history=history)

    def _run(self, V: Array, steps: int | None = None) -> Run:
        learner = Learner(self.sample, self.backend, self.fixed_strength)
        problem = replace(self.problem, equations=replace(self.problem.equations, learner=learner))
        V, solver = self.backend.asarray(V), self.solver
        return iterate(problem, V, min(steps or solver.max_iter, solver.max_iter), solver.tol)

    def _trial(self, V: Array) -> Run:
        """A few steps. A large layer takes them on its sample, and so without geography."""
        with progress.stage(0, 0):
            if not self.is_large:
                return self._run(V, STEPS_OF_A_SWAP)
            equations = on_sample(_equations(self.problem), self.sample)
            return iterate(Problem(self.sample.rows, equations), V, STEPS_OF_A_SWAP, 0)

    def _swapped(self, run: Run) -> Run | None:
        """A run that merges two clusters and splits another, if that is clearly more likely.

        In a continuum the likelihood is a poor guide, and following it makes fits unstable.
        """
        fit, rows = _equations(run.problem), self.sample.rows
        if fit.sharpness < LIKE_CLASSES:
            return None
        V, scales = self.backend.to_host(run.V), for_arrays(fit.scales(), self.backend.to_host)
        on_host = replace(fit, population=self.sample.population, **scales)
        U = softmax(-on_host.dissimilarity(rows, V, ALL)[0, 0])
        trials = [self._trial(centres_of(s, rows, len(U))) for s in swaps(self.steady, U)]
        if not trials:
            return None
        best, base = max(trials, key=_score), self._trial(V) if self.is_large else run
        if _score(best) < _score(base) + max(WORTH_A_SWAP, V.shape[-1] / len(rows)):
            return None
        swapped = self._run(best.problem.rows.backend.to_host(best.V))
        return swapped if _score(swapped) > _score(run) else None

    def _has_empty_cluster(self, run: Run) -> bool:
        if self.is_large:
            return not _learner(run).sizes.all()
        U = self.backend.to_host(assign(run.problem, run.V)[0]["memberships"])[0]
        return len(np.unique(U.argmax(axis=0))) < self.n_clusters

    def _with_held_centres(self) -> Run:
        """k-means' centres with equal shares and spreads, and as much geography as empties none."""
        with progress.stage(1, 1):
            crisp = Problem(self.sample.rows, KMeansEquations(1))
            V = self.backend.asarray(self.solver.solve(crisp).V)
        text = (
            f"The mixture needs fewer than {self.n_clusters} clusters, so the centres are those "
            "of k-means. Fewer clusters may suit these areas better."
        )
        learner = Learner(self.sample, self.backend, self.fixed_strength)
        equations = replace(learner.begin(_equations(self.problem), V), sharpness=0.5)
        first = FIRST_STRENGTH if self.fixed_strength is None else self.fixed_strength
        for strength in (first, first / 3, 0.0):
            problem = replace(self.problem, equations=replace(equations, strength=strength))
            run = replace(iterate(problem, V, 0, 0), converged=True)
            self.is_large = False
            if not self._has_empty_cluster(run):
                break
        return replace(run, notes=[Note("held_centres", text)])


def _equations(problem: Problem) -> Any:
    return problem.equations


def _learner(run: Run) -> Learner:
    return _equations(run.problem).learner


def _score(run: Run) -> float:
    return _learner(run).score
