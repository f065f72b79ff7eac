"""What all estimators share: validating, scaling, starting, guarding and publishing a fit."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..checks import Array, as_amounts, as_floats, as_table, check_choice, check_number, check_whole
from ..compute import choose_backend, progress
from ..compute.choice import NUMPY
from ..errors import InputError
from ..notes import GeoDemoWarning, Note, listed
from ..weights import Weights
from .classification import Classification, for_all_areas
from .guard import Guard
from .loop import Problem, Run, assign
from .parameters import Parameterised
from .rows import Rows
from .scaling import SCALINGS, Scaler, automatic_fuzzifier
from .screening import check_distinct, choose_scaler, missing_notes, screen
from .searches import SEARCHES
from .setting import Setting, check_weights
from .solver import Solver
from .starts import content_order

MOST_CLUSTERS = 100
HIGHEST_FUZZIFIER = 100  # beyond this, u^m underflows

Self = TypeVar("Self", bound="Estimator")


@dataclass(frozen=True)
class Fitted:
    """All that classifying needs, besides the estimator's parameters."""

    scaler: Scaler
    radius: float
    m: float
    V: Array  # scaled, (c, used fields)
    scales: dict[str, Any]  # the rule's; those that differ by cluster are (1, c, 1)

    def reordered(self, order: Array) -> "Fitted":
        scales = {
            name: scale[:, order] if np.shape(scale) == (1, len(order), 1) else scale
            for name, scale in self.scales.items()
        }
        return replace(self, V=self.V[order], scales=scales)


@dataclass(eq=False, repr=False)
class Estimator(Parameterised):
    """Subclasses add their parameters as fields, and pose their problem in `_pose`."""

    n_clusters: int = 6
    _: KW_ONLY
    fuzzifier: float | str = "auto"
    scaling: str | None = "zscore"
    init: Any = None
    search: str = "restarts"
    max_iter: int = 300
    tol: float = 1e-5
    random_state: int = 0
    backend: str = "auto"

    def fit(
        self: Self,
        X: Any,
        y: Any = None,
        *,
        weights: Weights | None = None,
        sample_weight: Any = None,
    ) -> Self:
        """Cluster the rows of X, an array or a data frame with NaN for missing values."""
        if isinstance(y, Weights):
            weights = y
        self.fit_quietly(X, weights=weights, sample_weight=sample_weight)
        for note in self.notes_:
            if note.warning:
                warnings.warn(note.text, GeoDemoWarning, stacklevel=2)
        return self

    def fit_predict(self, X: Any, y: Any = None, **fit_params: Any) -> Array:
        return self.fit(X, y, **fit_params).labels_

    def fit_quietly(
        self: Self, X: Any, *, weights: Weights | None = None, sample_weight: Any = None
    ) -> Self:
        """`fit`, with warnings left in `notes_` alone."""
        self.check_parameters()
        table = as_table(X)
        n_areas = len(table.values)
        check_weights(weights, n_areas)
        row_weights = np.ones(n_areas)
        if sample_weight is not None:
            row_weights = as_amounts(sample_weight, n_areas, "sample_weight")

        scaler, notes = choose_scaler(table, row_weights, self.scaling)
        screened = screen(table.values, scaler, np.ones(n_areas, bool))
        backend, backend_notes = choose_backend(self.backend, len(screened.areas))
        notes += missing_notes(table, scaler, screened.status) + backend_notes
        setting = Setting.of(screened, backend, row_weights, weights)
        fit_weights = backend.to_host(setting.rows.weights)
        check_distinct(screened.X, fit_weights, self.n_clusters)

        solver = Solver(
            self.n_clusters,
            self._scaled_init(scaler),
            SEARCHES[self.search],
            self.max_iter,
            self.tol,
            self.random_state,
        )
        guard = Guard(
            pose=lambda m: self._pose(setting, m),
            solve=lambda problem: self._solve(problem, solver),
            automatic_m=lambda: automatic_fuzzifier(screened.X, fit_weights),
            fixed_m=None if isinstance(self.fuzzifier, str) else float(self.fuzzifier),
            may_fall_back=self.tol > 0,
        )
        with progress.stage(0.05, 0.98):
            run = guard.fit()
        rule = run.problem.rule
        scales = {name: _moved(scale, backend.to_host) for name, scale in rule.scales().items()}
        fitted = Fitted(scaler, setting.rows.radius, rule.m, backend.to_host(run.V)[0], scales)
        result = self._classify(fitted, setting)

        order = np.arange(self.n_clusters)
        if self.init is None:
            order = content_order(Rows.of(NUMPY, fitted.V, order, fitted.radius))
            order = order[np.argsort(-result.sizes(row_weights)[order], kind="stable")]
        self.fitted_, result = fitted.reordered(order), result.reordered(order)
        self.notes_ = notes + guard.notes + guard.merge_notes(run, order) + _empty_notes(result)
        self.feature_names_in_, self.n_features_in_ = table.names, len(table.names)
        self.backend_ = backend.name
        self._publish(result, run)
        progress.report(1)
        return self

    def check_parameters(self) -> None:
        """Raise `InputError` for a parameter that no data could make right."""
        check_whole(self.n_clusters, "The number of clusters", 2, MOST_CLUSTERS)
        if not (isinstance(self.fuzzifier, str) and self.fuzzifier == "auto"):
            check_number(self.fuzzifier, "The fuzzifier (m)", 1, HIGHEST_FUZZIFIER, above=True)
        check_choice(self.scaling, "scaling", SCALINGS)
        check_choice(self.search, "search", SEARCHES)
        check_whole(self.max_iter, "The iteration limit", 1)
        check_number(self.tol, "The tolerance", 0)
        check_whole(self.random_state, "The seed", 0)

    def _pose(self, setting: Setting, m: float) -> Problem:
        raise NotImplementedError

    def _solve(self, problem: Problem, solver: Solver) -> Run:
        return solver.solve(problem)

    def _scaled_init(self, scaler: Scaler) -> Array | None:
        if self.init is None:
            return None
        centres, shape = as_floats(self.init, "init"), (self.n_clusters, len(scaler.means))
        if centres.shape != shape or not np.isfinite(centres[:, scaler.used]).all():
            raise InputError(f"init must hold finite centres of shape {shape}.")
        return scaler.scale(centres)

    def _classify(self, fitted: Fitted, setting: Setting) -> Classification:
        backend, screened = setting.rows.backend, setting.screened
        problem = self._pose(setting.with_gaps(), fitted.m)
        scales = {name: _moved(scale, backend.asarray) for name, scale in fitted.scales.items()}
        problem = replace(problem, rule=problem.rule.with_scales(scales))
        named, objective = assign(problem, backend.asarray(fitted.V[None]))
        by_cluster = {
            name: for_all_areas(backend.to_host(values)[0], screened.areas, len(screened.status))
            for name, values in named.items()
        }
        return Classification(screened.status, by_cluster, objective)

    def _publish(self, result: Classification, run: Run) -> None:
        self.result_ = result
        self.labels_, self.memberships_ = result.labels, result.memberships
        self.centers_ = self.fitted_.scaler.unscale(self.fitted_.V)
        self.fuzzifier_, self.objective_ = self.fitted_.m, result.objective
        self.history_, self.n_iter_ = np.array(run.history), len(run.history)
        self.converged_ = run.converged


def _moved(scale: Any, move: Any) -> Any:
    return move(scale) if np.ndim(scale) else scale


def _empty_notes(result: Classification) -> list[Note]:
    empty = np.flatnonzero(result.sizes() == 0) + 1
    text = f"No area has its highest membership in cluster {listed(empty)} (counting from 1)."
    return [Note("empty_cluster", f"{text} Ask for fewer clusters.", True)] if empty.size else []
