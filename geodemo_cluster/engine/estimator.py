"""What all estimators share: validating, scaling, starting, guarding and publishing a fit."""

import copy
import warnings
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from ..checks import Array, Table, as_table, check_exponent
from ..compute import Backend, progress, run_on_backend
from ..compute.choice import NUMPY
from ..docstrings import documented
from ..errors import InputError, NotFittedError
from ..notes import GeoDemoWarning, Note, listed
from ..reading import Reading
from ..reading.tables import read_as_fitted
from ..weights import Weights, from_sparse
from ..weights.ids import AreaIds
from ..weights.islands import island_notes
from ..weights.neighbourhood import Neighbourhood
from ..weights.tables import is_graph
from .classification import Classification, for_all_areas
from .dataset import Dataset, ScaledData
from .fitted import Fitted, for_arrays
from .guard import Guard
from .loop import Problem, Run, assign
from .parameters import MOST_CLUSTERS, SharedParameters
from .rows import Rows
from .scaling import Scaler, automatic_fuzzifier
from .screening import check_distinct, choose_scaler, missing_notes
from .searches import SEARCHES
from .shared_docs import PARAMETERS
from .solver import Solver
from .starts import as_seed, content_order, given_centres, given_memberships

__all__ = ["MOST_CLUSTERS", "Estimator", "Fitted"]

Self = TypeVar("Self", bound="Estimator")


@dataclass(eq=False, repr=False)
class Estimator(SharedParameters):
    """Subclasses add their parameters as fields, and implement `_build_problem`.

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
        The fuzzifier that was used.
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
    has_fuzzifier: ClassVar[bool] = True

    @documented(PARAMETERS)
    def fit(
        self: Self,
        X: Any,
        y: Any = None,
        *,
        weights: Any = None,
        sample_weight: Any = None,
        context: Any = None,
        population: Any = None,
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

    def fit_predict(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        """The `labels_` after `fit`, which takes the same arguments."""
        return self.fit(X, y, **fit_params).labels_

    @documented(PARAMETERS)
    def fit_quietly(
        self: Self,
        X: Any,
        *,
        weights: Any = None,
        sample_weight: Any = None,
        context: Any = None,
        population: Any = None,
    ) -> Self:
        """`fit`, with warnings left in `notes_` alone."""
        self.check_parameters()
        inputs = Dataset.from_arguments(X, weights, sample_weight, context, population)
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
        return self

    @documented(PARAMETERS)
    def classify(
        self, X: Any, *, weights: Any = None, context: Any = None, population: Any = None
    ) -> Classification:
        """Memberships for other areas, from the fitted scaling and centres.

        A data frame's columns are matched by name. Spatial methods need the new areas' weights.

        Returns
        -------
        Classification
            With `labels`, `memberships`, `runners_up`, `entropy`, `status` and `notes`.
        """
        self.check_fitted()
        inputs = Dataset.from_arguments(self.read(X), weights, None, context, population)
        table = inputs.table.with_fields(self.feature_names_in_, self.fitted_.scaler.used)
        data = replace(inputs, table=table).scaled(self.fitted_.scaler, self.fitted_.radius)
        if not inputs.context.any():
            raise InputError("Every area is outside the model's context.")
        if not data.areas.size:
            raise InputError("No area has at least half of the model's fields.")
        result, notes = run_on_backend(
            self.backend,
            len(data.areas),
            lambda backend: self._classify(self.fitted_, data.on(backend)),
        )
        notes += [*table.notes, *missing_notes(table, self.fitted_.scaler, data.status)]
        return replace(result, notes=notes + self._notes_on_applying(data))

    @documented(PARAMETERS)
    def applied_to(
        self: Self, X: Any, *, weights: Any = None, context: Any = None, population: Any = None
    ) -> Self:
        """A copy whose `result_`, `labels_` and `memberships_` are those of the areas X.

        A spatial method needs their weights, unless they are the areas that it was fitted to.
        """
        self.check_fitted()
        table = self.read(X)
        if weights is None and self.uses_geography and hasattr(self, "result_"):
            ids = None if self._ids is None else AreaIds(list(self._ids), binding=False)
            result = self.result_
            if len(table.values) != len(result.status):
                raise InputError("These are not the areas of the fit, so their weights are needed.")
            if ids and (rows := ids.positions_of(table.ids, "the fit", "the data")) is not None:
                result = result.take(rows)
        else:
            result = self.classify(table, weights=weights, context=context, population=population)
        model = copy.copy(self)
        model.result_, model.labels_, model.memberships_ = result, result.labels, result.memberships
        model._ids = table.ids
        return model

    def read(self, X: Any) -> Table:
        """Other areas as numbers, by the no-data codes and decimal marks of the fit."""
        return read_as_fitted(X, self.reading_, self.feature_names_in_)

    def check_fitted(self) -> None:
        if not hasattr(self, "fitted_"):
            raise NotFittedError(f"This {type(self).__name__} has not been fitted yet. Call fit.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")

    def restore(self, fitted: Fitted, fields: list[str], verify: bool = True) -> None:
        """Take the state that a saved model holds, once it proves able to classify its centres."""
        if not fitted.m == self._fixed_fuzzifier() == 1:
            check_exponent(fitted.m, "Its fuzzifier")
        self._check_scales(fitted)
        self.fitted_, self.fuzzifier_ = fitted, fitted.m
        self.feature_names_in_, self.n_features_in_ = fields, len(fields)
        self.neighbourhood_, self.had_context_, self.reading_ = Weights.recipe, False, Reading()
        if not verify:
            return
        centres, alone = fitted.scaler.unscale(fitted.V), from_sparse(np.eye(len(fitted.V)))
        data = Dataset.from_arguments(as_table(centres), alone).scaled(fitted.scaler, fitted.radius)
        if set(fitted.scales) != set(self._problem_at(data, fitted.m).equations.fitted):
            raise InputError("its fitted scales are not its method's")
        if not np.isfinite(self._classify(fitted, data).memberships).all():
            raise InputError("it gives no memberships")

    def without_results(self: Self, backend: str | None = None) -> Self:
        """A fitted copy that holds nothing of any area, and may compute elsewhere."""
        model = self.clone(init=None, init_memberships=None, backend=backend or self.backend)
        model.restore(self.fitted_, self.feature_names_in_, verify=False)
        model.centers_, model.notes_, model.reading_ = self.centers_, self.notes_, self.reading_
        return model

    def with_centres(
        self: Self, centres: Any, fields: list[str] | None = None, scaler: Scaler | None = None
    ) -> Self:
        """A copy that classifies by given centres, such as published ones, with no fit.

        Parameters
        ----------
        centres : array or data frame of shape (n_clusters, n_fields)
            In the units of the areas to classify. Cluster k is row k.
        fields : list of str, optional
            The fields' names, if `centres` is not a data frame.
        scaler : Scaler, optional
            The scaling under which distances are measured. By default fields count as they are.

        Returns
        -------
        Estimator
            An automatic fuzzifier is the one that suits the centres. It changes no label.
        """
        table = as_table(centres)
        names = table.names if fields is None else list(fields)
        values = table.with_fields(names, np.arange(len(names))).values
        model = self.clone(n_clusters=len(values))
        model.check_parameters()
        fitted = Fitted.from_centres(values, scaler, model._fixed_fuzzifier())
        try:
            model.restore(fitted, names)
        except InputError:
            raise InputError(
                f"{type(self).__name__} needs more than centres. Use KMeans, FCM or FGWC."
            ) from None
        model.centers_, model.notes_ = values.copy(), []
        return model

    def with_strength(self: Self, strength: float | None) -> Self:
        """An unfitted copy with another value of the parameter in `strengths`."""
        return self.clone(**({self.strengths[0]: strength} if self.strengths else {}))

    def without_geography(self: Self) -> Self:
        """An unfitted copy that needs no weights."""
        return self.with_strength(self.strengths[1][0] if self.strengths else None)

    def predict(self, X: Any, **classify_params: Any) -> Array:
        """Each area's cluster, from 0, or -1 for none. The arguments are `classify`'s."""
        return self.classify(X, **classify_params).labels

    def predict_proba(self, X: Any, **classify_params: Any) -> Array:
        """Each area's memberships, scaled to sum to 1, or NaN. The arguments are `classify`'s."""
        return self.classify(X, **classify_params).shares

    @property
    def uses_geography(self) -> bool:
        return False

    @property
    def gives_probabilities(self) -> bool:
        """Whether this fit's memberships are calibrated, and so may be called probabilities."""
        return False

    def _check_scales(self, fitted: Fitted) -> None:
        """Raise `InputError` for stored scales that this method cannot have fitted."""
        for scale in fitted.scales.values():
            if np.ndim(scale) not in (0, 3) or (scale is not None and np.min(scale) <= 0):
                raise InputError("some of its numbers are missing or impossible")

    def _notes_on_applying(self, data: ScaledData) -> list[Note]:
        return []

    def _choose_scaler(self, inputs: Dataset) -> tuple[Scaler, list[Note]]:
        return choose_scaler(inputs.table, inputs.row_weights * (inputs.context > 0), self.scaling)

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        raise NotImplementedError

    def _solve(self, problem: Problem, solver: Solver, data: ScaledData) -> Run:
        return solver.solve(problem)

    def _fixed_fuzzifier(self) -> float | None:
        if not self.has_fuzzifier:
            return 1.0
        return None if isinstance(self.fuzzifier, str) else float(self.fuzzifier)

    def _expects_merging(self) -> bool:
        return False

    def _set_attributes(self, run: Run, data: ScaledData, order: Array) -> None:
        """Set the attributes that are this method's own. `order` renumbers the run's clusters."""

    def _problem_at(self, data: ScaledData, m: float, for_output: bool = False) -> Problem:
        problem = self._build_problem(data.at(m, for_output), m)
        return replace(problem, max_constraint=self.context_constraint == "max")

    def _fit(self, data: ScaledData, scaler: Scaler) -> list[Note]:
        backend, solver = data.rows.backend, self._solver(data, scaler)
        guard = Guard(
            problem_at=lambda m: self._problem_at(data, m),
            solve=lambda problem: self._solve(problem, solver, data),
            automatic_m=lambda: automatic_fuzzifier(
                data.X, data.row_weights, data.rows.gaps and data.rows.present()
            ),
            fixed_m=self._fixed_fuzzifier(),
            may_fall_back=self.tol > 0,
            merging_is_expected=self._expects_merging(),
        )
        with progress.stage(0.05, 0.98):
            run = guard.fit()
        equations, V = run.problem.equations, backend.to_host(run.V)[0]
        scales = for_arrays(equations.scales(), backend.to_host)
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
        if not self.has_fuzzifier and self.fuzzifier != "auto":
            text = f"{type(self).__name__} has no fuzzifier, so {self.fuzzifier} was not used."
            notes.append(Note("unused_fuzzifier", text, True))
        return notes + _empty_notes(self.result_)

    def _solver(self, data: ScaledData, scaler: Scaler) -> Solver:
        names, c = data.inputs.table.names, self.n_clusters
        return Solver(
            self.n_clusters,
            self.max_iter,
            self.tol,
            as_seed(self.random_state),
            SEARCHES[self.search],
            self.search_objective,
            builds_on_device=self.cuda_strategy == 2,
            centres=given_centres(self.init, c, names, scaler),
            memberships=given_memberships(self.init_memberships, c, data),
        )

    def _classify(self, fitted: Fitted, data: ScaledData) -> Classification:
        backend = data.rows.backend
        data = replace(data, incomplete_influence=fitted.incomplete_influence)
        problem = self._problem_at(data, fitted.m, for_output=True)
        equations = problem.equations.with_scales(for_arrays(fitted.scales, backend.asarray))
        outputs, objective = assign(
            replace(problem, equations=equations), backend.asarray(fitted.V[None])
        )
        by_cluster = {}
        for name, values in outputs.items():
            share = 1 if name in ("typicalities", "distances") else data.context
            values = backend.to_host(values)[0] * share
            by_cluster[name] = for_all_areas(values, data.areas, len(data.status))
        return self._area_outputs(Classification(data.status, by_cluster, objective))

    def _area_outputs(self, result: Classification) -> Classification:
        """The result with this method's values for each area."""
        return result


def _empty_notes(result: Classification) -> list[Note]:
    empty = np.flatnonzero(result.sizes() == 0) + 1
    text = f"No area has its highest membership in cluster {listed(empty)} (counting from 1)."
    return [Note("empty_cluster", f"{text} Ask for fewer clusters.", True)] if empty.size else []
