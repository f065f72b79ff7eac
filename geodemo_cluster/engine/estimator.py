"""What all estimators share: validating, scaling, starting, guarding and publishing a fit."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, RandomGenerator, as_seed
from ..compute import Backend, progress, run_on_backend
from ..compute.choice import NUMPY
from ..data.reading import Reading
from ..data.table import TableLike
from ..docstrings import documented
from ..notes import GeoDemoWarning, Note, listed
from ..weights import Weights
from ..weights.islands import island_notes
from ..weights.neighbourhood import Neighbourhood
from ..weights.tables import WeightsLike, is_graph
from .classification import Classification
from .dataset import ARGUMENT_DOCS, Dataset, ScaledData
from .fitted import Fitted, map_arrays
from .guard import Guard
from .loop import Problem, Run
from .predictor import Predictor
from .rows import Rows
from .scaling import Scaler, automatic_fuzzifier
from .screening import check_distinct, choose_scaler, missing_notes
from .searches import SEARCHES
from .solver import Solver, Starts
from .starts import content_order, given_centres, given_memberships

Self = TypeVar("Self", bound="Estimator")


@dataclass(eq=False, repr=False)
class Estimator(Predictor):
    """The base of every method. Each adds its parameters as fields, and `_build_problem`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_areas,)
        Each area's cluster, from 0 for the largest, or -1 for none.
    memberships_ : ndarray of shape (n_areas, n_clusters)
        How far each area belongs to each cluster. NaN for an area with no cluster.
    centers_ : ndarray of shape (n_clusters, n_fields)
        The centres, in the units of X.
    result_ : Classification
        All results for the areas, with their `runners_up`, `entropy` and `status`.
    fitted_ : Fitted
        The scaling, scaled centres and scales that `classify` uses.
    fuzzifier_ : float
        The fuzzifier that was used, or 1 for a method that has none.
    objective_ : float
        The method's objective J, in scaled units.
    history_ : ndarray
        J before each step of the loop.
    search_history_ : ndarray
        The best J after each round of the search.
    n_iter_ : int
        The steps that the loop took.
    converged_ : bool
        Whether the centres settled within `max_iter` steps.
    backend_ : str
        The back end that ran the fit.
    notes_ : list of Note
        What to know about the result. `fit` raises the serious ones as `GeoDemoWarning`.
    feature_names_in_ : list of str
        The fields' names, which are x0, x1 and so on for an array.
    reading_ : Reading
        The no-data codes and decimal marks of X, by which `classify` reads other areas.
    neighbourhood_ : Neighbourhood
        How the weights were built, which a saved model records.
    had_context_ : bool
        Whether a context left any area less than fully relevant.
    n_features_in_ : int
        The number of fields.

    Examples
    --------
    >>> import numpy as np
    >>> from geodemo_cluster import Estimator
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[60:] += 8
    >>> model = Estimator(n_clusters=2).fit(X)
    >>> np.bincount(model.labels_).tolist()
    [60, 40]
    >>> model.predict([[8, 8, 8]]).tolist()
    [1]
    """

    # The parameter that sets the strength of geography, and values to sweep from none upwards.
    strengths: ClassVar[tuple[str, tuple[float, ...]] | None] = None
    own_neighbourhood: ClassVar[Neighbourhood] = Neighbourhood()

    @documented(ARGUMENT_DOCS)
    def fit(
        self: Self,
        X: TableLike,
        y: object = None,
        *,
        weights: WeightsLike | None = None,
        sample_weight: ArrayLike | None = None,
        context: ArrayLike | None = None,
        population: ArrayLike | None = None,
    ) -> Self:
        """Cluster the rows of X, and return the estimator."""
        weights = y if isinstance(y, Weights) or is_graph(y) else weights
        self.fit_quietly(
            X, weights=weights, sample_weight=sample_weight, context=context, population=population
        )
        for note in self.notes_:
            if note.warning:
                warnings.warn(note.text, GeoDemoWarning, stacklevel=2)
        return self

    def fit_predict(self, X: TableLike, y: object = None, **fit_params: Any) -> Array:
        """Fit, and return `labels_`. The arguments are those of `fit`."""
        return self.fit(X, y, **fit_params).labels_

    @documented(ARGUMENT_DOCS)
    def fit_quietly(
        self: Self,
        X: TableLike,
        *,
        weights: WeightsLike | None = None,
        sample_weight: ArrayLike | None = None,
        context: ArrayLike | None = None,
        population: ArrayLike | None = None,
    ) -> Self:
        """Fit as `fit` does, but leave warnings in `notes_` and raise none."""
        self.fit_dataset(Dataset.from_arguments(X, weights, sample_weight, context, population))
        return self

    def fit_dataset(self, inputs: Dataset) -> ScaledData:
        """Fit quietly to checked data, and return the scaled rows for use after the fit."""
        self.check_parameters()
        self._seed = as_seed(self.random_state)
        scaler, notes = self._choose_scaler(inputs)
        data = inputs.scaled(scaler)
        notes += missing_notes(inputs.table, scaler, data.status)
        if self.uses_geography and inputs.weights and inputs.table.reading:  # a caller's own
            notes += island_notes(inputs.weights, inputs.weights.recipe, inputs.table.describe_row)
        check_distinct(data.X, data.row_weights, self.n_clusters)

        def fit_on(backend: Backend) -> list[Note]:
            return self._fit(data.on(backend), scaler)

        fit_notes, backend_notes = run_on_backend(self.backend, len(data.areas), fit_on)
        self.notes_ = notes + backend_notes + fit_notes
        self.reading_ = inputs.table.reading or Reading()
        progress.report(1)
        return data

    def with_strength(self: Self, strength: float | None) -> Self:
        """An unfitted copy with another value of the parameter in `strengths`."""
        return self.clone(**({self.strengths[0]: strength} if self.strengths else {}))

    def without_geography(self: Self) -> Self:
        """An unfitted copy that needs no weights."""
        return self.with_strength(self.strengths[1][0] if self.strengths else None)

    def with_plain_seed(self: Self) -> Self:
        """An unfitted copy that has a number in place of a generator, to store or to share.

        The number is the one that the last fit drew, if there was one.
        """
        if not isinstance(self.random_state, RandomGenerator):
            return self.clone()
        seed = self._seed if hasattr(self, "_seed") else as_seed(self.random_state)
        return self.clone(random_state=seed)

    def sharing_starts(self: Self, starts: Starts) -> Self:
        """An unfitted copy that repeats no search that is in `starts`, and adds its own."""
        model = self.clone()
        vars(model)["_starts"] = starts  # for its next fit alone
        return model

    def _choose_scaler(self, inputs: Dataset) -> tuple[Scaler, list[Note]]:
        """Choose the fields that take part, and their scaling."""
        return choose_scaler(inputs.table, inputs.row_weights * (inputs.context > 0), self.scaling)

    def _solve(self, problem: Problem, solver: Solver, data: ScaledData) -> Run:
        """Find a start, and run the loop from it."""
        return solver.solve(problem)

    def _expects_merging(self) -> bool:
        """Whether merged centres are a known trait of the method, and so earn only a warning."""
        return False

    def _set_attributes(self, run: Run, data: ScaledData, order: Array) -> None:
        """Set the attributes that are this method's own. `order` renumbers the run's clusters."""

    def _fit(self, data: ScaledData, scaler: Scaler) -> list[Note]:
        """Fit on one back end, set the attributes, and return the notes."""
        backend, solver = data.rows.backend, self._solver(data, scaler)
        guard = Guard(
            problem_at=lambda m: self._problem_at(data, m),
            solve=lambda problem: self._solve(problem, solver, data),
            automatic_m=lambda: automatic_fuzzifier(
                data.X,
                data.row_weights,
                data.rows.gaps and data.rows.present(),
                backend.to_host(data.rows.lengths),
            ),
            fixed_m=self._fixed_fuzzifier(),
            may_fall_back=self.tol > 0,
            merging_is_expected=self._expects_merging(),
        )
        with progress.stage(0.05, 0.98):
            run = guard.fit()
        equations, V = run.problem.equations, backend.to_host(run.V)[0]
        scales = map_arrays(equations.scales(), backend.to_host)
        fitted = Fitted(scaler, data.rows.radius, equations.m, V, scales)
        result = self._classify(fitted, data)

        order = np.arange(self.n_clusters)
        if not solver.has_start:
            order = content_order(Rows.from_host(NUMPY, V, order, fitted.radius))
            sizes = result.sizes(data.inputs.row_weights)
            order = order[np.argsort(-sizes[order], kind="stable")]
        self.fitted_, self.result_ = fitted.reordered(order), result.reordered(order)
        self.labels_, self.memberships_ = self.result_.labels, self.result_.memberships
        self.centers_ = scaler.unscale(self.fitted_.V)
        self.fuzzifier_, self.objective_ = equations.m, result.objective
        self.history_, self.search_history_ = np.array(run.history), np.array(run.search_history)
        self.n_iter_, self.converged_, self.backend_ = len(run.history), run.converged, backend.name
        self.feature_names_in_, self._ids = data.inputs.table.names, data.inputs.table.ids
        self.n_features_in_ = len(self.feature_names_in_)
        self.neighbourhood_ = (data.inputs.weights or Weights).recipe
        self.had_context_ = bool((data.inputs.context < 1).any())
        self._set_attributes(run, data, order)
        notes = guard.notes + list(run.notes) + guard.merge_notes(run, order)
        return notes + _empty_notes(self.result_)

    def _solver(self, data: ScaledData, scaler: Scaler) -> Solver:
        """The solver for this estimator's search, limits and any given start."""
        names, c = data.inputs.table.names, self.n_clusters
        return Solver(
            self.n_clusters,
            self.max_iter,
            self.tol,
            self._seed,
            SEARCHES[self.search],
            self.search_objective,
            builds_on_device=self.cuda_strategy == 2,
            centres=given_centres(self.init, c, names, scaler),
            memberships=given_memberships(self.init_memberships, c, data),
            found=vars(self).pop("_starts", {}),
        )


def _empty_notes(result: Classification) -> list[Note]:
    """A warning if some cluster labels no area."""
    empty = np.flatnonzero(result.sizes() == 0) + 1
    text = f"No area has its highest membership in cluster {listed(empty)} (counting from 1)."
    return [Note("empty_cluster", f"{text} Ask for fewer clusters.", True)] if empty.size else []
