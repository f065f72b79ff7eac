"""The half of an estimator that needs no fit: restoring a model, and classifying with it."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, check_exponent
from ..compute import run_on_backend
from ..data.read_table import read_as_fitted
from ..data.reading import Reading
from ..data.table import Table, TableLike, as_table
from ..docstrings import documented
from ..errors import InputError, NotFittedError
from ..geometry.ids import AreaIds
from ..notes import Note
from ..weights import Weights, from_sparse
from ..weights.tables import WeightsLike
from .classification import Classification, for_all_areas
from .dataset import ARGUMENT_DOCS, Dataset, ScaledData
from .fitted import Fitted, map_arrays
from .loop import Problem, assign
from .parameters import SharedParameters
from .scaling import Scaler
from .screening import missing_notes

Self = TypeVar("Self", bound="Predictor")


class Predictor(SharedParameters):
    """The part of an estimator that classifies. `Estimator` documents the attributes."""

    fitted_: Fitted
    result_: Classification
    feature_names_in_: list[str]
    labels_: Array
    memberships_: Array
    centers_: Array
    notes_: list[Note]
    _ids: Sequence[Hashable] | None

    @documented(ARGUMENT_DOCS)
    def classify(
        self,
        X: TableLike,
        *,
        weights: WeightsLike | None = None,
        context: ArrayLike | None = None,
        population: ArrayLike | None = None,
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

    @documented(ARGUMENT_DOCS)
    def applied_to(
        self: Self,
        X: TableLike,
        *,
        weights: WeightsLike | None = None,
        context: ArrayLike | None = None,
        population: ArrayLike | None = None,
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

    def read(self, X: TableLike) -> Table:
        """Read other areas as numbers, by the no-data codes and decimal marks of the fit."""
        return read_as_fitted(X, self.reading_, self.feature_names_in_)

    def check_fitted(self) -> None:
        """Raise `NotFittedError` unless the model was fitted or loaded."""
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
        self: Self,
        centres: TableLike,
        fields: list[str] | None = None,
        scaler: Scaler | None = None,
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

    def predict(self, X: TableLike, **classify_params: Any) -> Array:
        """Each area's cluster, from 0, or -1 for none. The arguments are `classify`'s."""
        return self.classify(X, **classify_params).labels

    def predict_proba(self, X: TableLike, **classify_params: Any) -> Array:
        """Each area's memberships, scaled to sum to 1, or NaN. The arguments are `classify`'s."""
        return self.classify(X, **classify_params).shares

    @property
    def uses_geography(self) -> bool:
        """Whether the method needs spatial weights with these parameters."""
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
        """What this method has to say about classifying other areas."""
        return []

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        """This method's equations and smoothing for the data, at the fuzzifier m."""
        raise NotImplementedError

    def _fixed_fuzzifier(self) -> float | None:
        """The fuzzifier that must be used, or None if it is automatic."""
        return None if isinstance(self.fuzzifier, str) else float(self.fuzzifier)

    def _problem_at(self, data: ScaledData, m: float, for_output: bool = False) -> Problem:
        """The method's problem, with the context's weights and constraint."""
        problem = self._build_problem(data.at_fuzzifier(m, for_output), m)
        return replace(problem, max_constraint=self.context_constraint == "max")

    def _classify(self, fitted: Fitted, data: ScaledData) -> Classification:
        """Solve the memberships of scaled areas from fitted centres."""
        backend = data.rows.backend
        data = replace(data, incomplete_influence=fitted.incomplete_influence)
        problem = self._problem_at(data, fitted.m, for_output=True)
        equations = problem.equations.with_scales(map_arrays(fitted.scales, backend.asarray))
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
