"""The runs of the loop that one fit of the mixture takes."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.choice import NUMPY
from ...engine.loop import Problem, Run, assign, iterate
from ...engine.solver import Solver
from ...notes import Note
from ...selection.correlation import unit_ranks
from ...selection.noise import shows_structure
from ..kmeans import KMeansEquations
from .equations import MixtureEquations
from .learning import LIKE_CLASSES, SHARPNESS_IF_IN_DOUBT, Learner, LearningSample
from .starts import centres_of, first_labels, smoothed_rows, swaps

FAINT_STRENGTH = 1.0  # a strength of geography that says little about the classes
MAX_SKEW = 0.4  # of a field within clusters, from its quantiles; a log-normal one has about 0.6
MAX_SWAPS, STEPS_OF_A_TRIAL = 3, 12
MIN_GAIN_OF_A_SWAP = 0.02  # in the mean log likelihood


@dataclass
class MixtureFit:
    """One fit of the mixture, which runs the loop from a start and tries to improve on it."""

    problem: Problem
    solver: Solver
    sample: LearningSample
    fixed_strength: float | None

    def __post_init__(self) -> None:
        self.backend, self.n_clusters = self.problem.rows.backend, self.solver.n_clusters
        self.steady = smoothed_rows(self.sample, self.n_clusters)

    def solve(self) -> Run:
        """The best run, with its sharpness lowered if its classes are in doubt."""
        run = self._best_run()
        fit = _equations(run.problem)
        if (
            fit.sharpness < LIKE_CLASSES
            or fit.strength > FAINT_STRENGTH
            or self._fits_its_classes(run)
        ):
            return run
        softer = replace(fit, sharpness=SHARPNESS_IF_IN_DOUBT)
        return replace(run, problem=replace(run.problem, equations=softer))

    def _fits_its_classes(self, run: Run) -> bool:
        """Whether the areas show some structure, and lie evenly around their centres.

        Without neighbours to bear them out, slices of noise or of a long tail look as sharp.
        """
        rows, U = self.sample.rows, _learner(run).memberships
        residuals = np.where(rows.present(), rows.X - U.T @ _host_centres(run)[0], np.nan)
        low, middle, high = np.nanquantile(residuals, [0.05, 0.5, 0.95], axis=0)
        if (abs(low + high - 2 * middle) > MAX_SKEW * (high - low)).any():
            return False
        return shows_structure(rows.X, rows.weights, unit_ranks(rows.X, rows.weights))

    def _best_run(self) -> Run:
        """Run from the start, and keep any merge and split that is likelier."""
        if self.solver.has_start:
            return self._run(self.backend.to_host(self.solver.start(self.problem)[0]))
        with progress.stage(0, 0.2):
            labels, history = first_labels(self.steady, self.solver)
        V = centres_of(labels, self.sample.rows, self.n_clusters)
        with progress.stage(0.2, 0.9):
            run = self._run(V)
        with progress.stage(1, 1):
            if self.solver.tol and self.n_clusters > 2:
                run = self._merge_and_split(run)
            if self.solver.tol and self._has_empty_cluster(run):
                run = self._with_held_centres()
        return replace(run, search_history=history)

    def _run(self, V: Array, steps: int | None = None) -> Run:
        """Run the loop from the host centres V, with a new learner."""
        learner = Learner(self.sample, self.backend, self.fixed_strength)
        equations = replace(_equations(self.problem), learner=learner)
        problem, limit = replace(self.problem, equations=equations), self.solver.max_iter
        return iterate(
            problem, self.backend.asarray(V), min(steps or limit, limit), self.solver.tol
        )

    def _trial(self, V: Array) -> Run:
        """Run a few steps. A large layer takes them on its sample, and so without geography."""
        if not self.sample.is_thinned:
            return self._run(V, STEPS_OF_A_TRIAL)
        learner = Learner(replace(self.sample, near=None), NUMPY, 0.0)
        equations = MixtureEquations(1, self.sample.population, learner)
        return iterate(Problem(self.sample.rows, equations), V, STEPS_OF_A_TRIAL, 0)

    def _merge_and_split(self, run: Run) -> Run:
        """Merge two clusters and split another while that is clearly likelier.

        In a continuum the likelihood is a poor guide, and following it makes fits unstable.
        """
        if _equations(run.problem).sharpness < LIKE_CLASSES:
            return run
        rows, is_large = self.sample.rows, self.sample.is_thinned
        first = best = self._trial(_host_centres(run)) if is_large else run
        worth = max(MIN_GAIN_OF_A_SWAP, rows.X.shape[1] / len(rows))
        for _ in range(MAX_SWAPS):
            starts = swaps(self.steady, _learner(best).memberships)
            trials = (self._trial(centres_of(labels, rows, self.n_clusters)) for labels in starts)
            rival = max(trials, key=_score, default=best)
            if _score(rival) < _score(best) + worth:
                break
            best = rival if is_large else self._run(_host_centres(rival))
        if _score(best) <= _score(first):
            return run
        return self._run(_host_centres(best)) if is_large else best

    def _has_empty_cluster(self, run: Run) -> bool:
        learner = _equations(run.problem).learner
        if self.sample.is_thinned and learner is not None:
            U = learner.memberships
        else:
            U = self.backend.to_host(assign(run.problem, run.V)[0]["memberships"])[0]
        return len(np.unique(U.argmax(axis=0))) < self.n_clusters

    def _with_held_centres(self) -> Run:
        """Fall back on k-means' centres, with as much geography as empties no cluster."""
        V = self.backend.asarray(self.solver.solve(Problem(self.sample.rows, KMeansEquations(1))).V)
        learner = Learner(self.sample, self.backend, self.fixed_strength)
        held = replace(learner.begin(_equations(self.problem), V), sharpness=0.5)
        for strength in (held.strength, held.strength / 3, 0.0):
            problem = replace(self.problem, equations=replace(held, strength=strength))
            run = replace(iterate(problem, V, 1, 0), V=V, converged=True)
            if not self._has_empty_cluster(run):
                break
        text = (
            f"The mixture left one of the {self.n_clusters} clusters empty, so the centres are "
            "those of k-means. Fewer clusters may suit these areas better."
        )
        return replace(run, notes=[Note("held_centres", text)])


def _equations(problem: Problem) -> MixtureEquations:
    return cast(MixtureEquations, problem.equations)


def _learner(run: Run) -> Learner:
    return cast(Learner, _equations(run.problem).learner)


def _score(run: Run) -> float:
    return _learner(run).score


def _host_centres(run: Run) -> Array:
    return run.problem.rows.backend.to_host(run.V)
