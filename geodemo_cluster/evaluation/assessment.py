"""Scoring classifications of one layer on common ground."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, is_frame, row_number
from ..data.observations import Observations
from ..data.table import Table, TableLike
from ..docstrings import documented
from ..engine.dataset import Dataset, ScaledData
from ..engine.estimator import Estimator
from ..engine.explained import explained_by_field, overall_share
from ..engine.scaling import Scaler, Scaling
from ..engine.screening import Status, choose_scaler, missing_notes
from ..errors import InputError
from ..geometry.locations import Coords, Locations
from ..notes import Note
from ..weights import Weights, nearest
from ..weights.tables import WeightsLike, as_weights
from .indices import validity_indices
from .shared_docs import PARAMETERS
from .spatial import coherence, elsa, inconsistency, morans_i

NEIGHBOURS = 6


@dataclass(frozen=True)
class Ground:
    """The common ground on which models are scored: complete areas, scaled, and their neighbours.

    If most areas have missing values, all are measured, with the values that they have.
    """

    inputs: Dataset
    classified: Array  # areas
    areas: Array  # those that are measured
    X: Array  # 0 where missing
    scaler: Scaler  # that made X
    placed: Array  # areas
    neighbours: Weights | None  # among the placed
    notes: list[Note]  # on the data
    present: Array | None = None  # which values X has, if any are missing

    @classmethod
    @documented(PARAMETERS)
    def of(
        cls,
        X: TableLike,
        coords: Coords | None = None,
        lonlat: bool | None = None,
        scaling: Scaling = "zscore",
        context: ArrayLike | None = None,
    ) -> "Ground":
        """The areas on which sweeps, bootstraps and comparisons fit and score their models.

        Parameters
        ----------
        scaling : {"zscore", "range", "robust"} or None
            The scaling under which explained variance is measured.

        Returns
        -------
        Ground

        Examples
        --------
        >>> from geodemo_cluster import evaluation
        >>> evaluation.Ground.of([[1, 2], [3, None], [5, 9]]).areas.tolist()
        [0, 2]
        """
        inputs = Dataset.from_arguments(X, context=context)
        scaler, notes = choose_scaler(inputs.table, 1.0 * (inputs.context > 0), scaling)
        return cls.from_scaled(inputs.scaled(scaler), scaler, coords, lonlat, notes)

    @classmethod
    def from_scaled(
        cls,
        data: ScaledData,
        scaler: Scaler,
        coords: Coords | None,
        lonlat: bool | None,
        notes: Sequence[Note] = (),
    ) -> "Ground":
        """Build the ground from a fit's scaled data, whose order the areas keep."""
        inputs = data.inputs
        placed, neighbours = data.areas[:0], None
        if coords is not None:
            locations = Locations.from_coords(coords, lonlat).matched_to(inputs.table.ids, "X")
            xy = locations.xy
            if xy.shape != (len(data.status), 2):
                raise InputError(f"coords needs two numbers for each area, not shape {xy.shape}.")
            placed = data.areas[~np.isnan(xy[:, 0] + xy[:, 1])[data.areas]]
            if len(placed) > 2:
                neighbours = nearest(xy[placed], NEIGHBOURS, lonlat=locations.lonlat)
        measured = _measured(data.status[data.areas])
        scaled = data.X if measured.all() else data.X[measured]
        return cls(
            inputs,
            data.areas,
            data.areas[measured],
            scaled,
            scaler,
            placed,
            neighbours,
            [*notes, *missing_notes(inputs.table, scaler, data.status)],
            None if data.complete[measured].all() else data.rows.present(),
        )

    @classmethod
    def from_observations(
        cls, observed: Observations, names: Sequence[str], scaling: Scaling, context: Array | None
    ) -> "Ground":
        """Build the ground from some of a classification's variables."""
        # A ground may be sent to Dask's workers, so it must not refer to a layer.
        table = replace(observed.table(names), describe_row=row_number)
        return cls.of(table, observed.coords, observed.lonlat, scaling, context)

    def score_labels(self, labels: Array) -> dict[str, float]:
        """The two measures by which methods, and strengths of geography, may be ranked."""
        return self.score_levels([labels])[0]

    def score_levels(self, labellings: Sequence[Array]) -> list[dict[str, float]]:
        """`score_labels` of several labellings, in one pass over the table."""
        X = self.X if self.present is None else np.where(self.present, self.X, np.nan)
        classes = [labels[self.areas] + 1 for labels in labellings]  # -1 is a class
        found = []
        for labels, by_field in zip(labellings, explained_by_field(X, classes), strict=True):
            placed, w = self._placed_among(labels)
            alike = coherence(labels[placed], w) if w else np.nan
            found.append({"explained_variance": overall_share(*by_field), "coherence": alike})
        return found

    def match(self, weights: WeightsLike | None) -> Weights | None:
        """Put our weights, or a libpysal graph, in the order of this ground's areas."""
        return None if weights is None else as_weights(weights, self.inputs.table.ids)

    def restrict(self, weights: Weights) -> Weights:
        """The weights that a fit to this ground uses."""
        areas = weights.arranged(self.classified)
        return weights.restricted(areas, self.inputs.context[areas])

    def _placed_among(self, labels: Array) -> tuple[Array, Weights | None]:
        """The areas that have both a location and a label, and the weights among them."""
        kept = np.flatnonzero(labels[self.placed] >= 0)
        return self.placed[kept], self.neighbours and self.neighbours.restricted(
            kept, np.ones(len(kept))
        )

    def score(self, model: Estimator) -> dict[str, float]:
        """Score a model's labels, and add the validity indices on its own scaled fields."""
        fitted, result = model.fitted_, model.result_
        areas = np.flatnonzero(_measured(result.status))
        table = self.inputs.table.with_fields(model.feature_names_in_, fitted.scaler.used)
        is_same = table is self.inputs.table and np.array_equal(areas, np.sort(self.areas))
        is_same = is_same and self.present is None and _scale_alike(fitted.scaler, self.scaler)
        areas = self.areas if is_same else areas
        X = self.X if is_same else fitted.scaler.scale(table.values, areas)
        if (result.status[areas] != Status.COMPLETE).any():
            X = np.where(np.isnan(X), result.shares[areas] @ fitted.V, X)
        indices = validity_indices(X, result.shares.take(areas, axis=0), fitted.V, fitted.m)
        return self.score_labels(model.labels_) | indices

    def spatial(self, model: Estimator) -> dict[str, Any]:
        """Moran's I for each cluster, the inconsistency, and ELSA for each area."""
        (placed, w), local = self._placed_among(model.labels_), np.full(len(model.labels_), np.nan)
        if w is None:
            return {
                "morans_i": np.full(model.n_clusters, np.nan),
                "inconsistency": np.nan,
                "elsa": local,
            }
        U = model.result_.shares[placed]
        local[placed] = elsa(U, model.fitted_.V, w)
        return {"morans_i": morans_i(U, w), "inconsistency": inconsistency(U, w), "elsa": local}


def _measured(status: Array) -> Array:
    """Which areas to measure: the complete ones, or all classified if those are under half."""
    complete, classified = status == Status.COMPLETE, status <= Status.PARTIAL
    return complete if 2 * complete.sum() >= classified.sum() else classified


def _scale_alike(a: Scaler, b: Scaler) -> bool:
    """Whether two scalers are the same but for rounding."""
    if not np.array_equal(a.used, b.used):
        return False
    gaps = (a.means - b.means)[a.used], a.spreads - b.spreads
    return bool((np.abs(gaps) <= 1e-13 * a.spreads).all())


@documented(PARAMETERS)
def assess(
    model: Estimator,
    X: TableLike,
    coords: Coords | None = None,
    lonlat: bool | None = None,
    context: ArrayLike | None = None,
    weights: WeightsLike | None = None,
) -> dict[str, Any]:
    """Every measure of a model on some areas. A data frame's columns are matched by name.

    Parameters
    ----------
    model : Estimator
        Fitted or loaded.
    weights : Weights or libpysal graph, optional
        A spatial method needs them if it was loaded, or if these are not the areas of its fit.

    Returns
    -------
    dict
        Validity indices, explained variance and the spatial measures, by name.

    Examples
    --------
    >>> from geodemo_cluster import FCM, evaluation
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(90, 3)) + 8 * np.eye(3).repeat(30, axis=0)
    >>> round(evaluation.assess(FCM(3).fit(X), X)["explained_variance"], 1)
    0.9
    """
    model.check_fitted()
    table = _model_fields(model, X)
    model = model.applied_to(table, weights=weights, context=context)
    ground = Ground.of(table, coords, lonlat, model.scaling, context)
    return ground.score(model) | ground.spatial(model)


def _model_fields(model: Estimator, X: TableLike) -> Table:
    """Those of the model's fields that X has, which must include all that it uses."""
    names = model.feature_names_in_
    if is_frame(X) and set(names) & set(map(str, X.columns)):
        X = X.iloc[:, [str(column) in names for column in X.columns]]
    table = model.read(X)
    present = np.flatnonzero(np.isin(names, table.names))
    return table.with_fields(names, np.union1d(model.fitted_.scaler.used, present))
