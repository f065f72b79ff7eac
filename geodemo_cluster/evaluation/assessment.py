"""Scoring classifications of one layer on common ground."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Array, as_floats
from ..engine.dataset import Dataset
from ..engine.estimator import Estimator
from ..engine.screening import Status, choose_scaler, missing_notes
from ..errors import InputError
from ..notes import Note
from ..weights import Weights, nearest
from .indices import explained_variance, validity_indices
from .spatial import coherence, elsa, inconsistency, morans_i

NEIGHBOURS = 6


@dataclass(frozen=True)
class Ground:
    """The complete areas, scaled, and the nearest neighbours of those that have a location."""

    inputs: Dataset
    classified: Array  # areas
    areas: Array  # the complete ones
    X: Array
    placed: Array  # areas
    neighbours: Weights | None  # among the placed
    notes: list[Note]  # on the data

    @classmethod
    def of(
        cls,
        X: Any,
        coords: Any = None,
        lonlat: bool = False,
        scaling: str | None = "zscore",
        context: Any = None,
    ) -> "Ground":
        inputs = Dataset.from_arguments(X, context=context)
        scaler, notes = choose_scaler(inputs.table, 1.0 * (inputs.context > 0), scaling)
        data = inputs.scaled(scaler)
        placed, neighbours = data.areas[:0], None
        if coords is not None:
            xy = as_floats(coords, "coords")
            if xy.shape != (len(data.status), 2):
                raise InputError(f"coords needs two numbers for each area, not shape {xy.shape}.")
            placed = data.areas[~np.isnan(xy[data.areas]).any(axis=1)]
            if len(placed) > 2:
                neighbours = nearest(xy[placed], NEIGHBOURS, lonlat=lonlat)
        complete = data.complete
        scaled = data.X if complete.all() else data.X[complete]
        return cls(
            inputs,
            data.areas,
            data.areas[complete],
            scaled,
            placed,
            neighbours,
            notes + missing_notes(inputs.table, scaler, data.status),
        )

    def score_labels(self, labels: Array) -> dict[str, float]:
        """The two measures by which methods, and strengths of geography, may be ranked."""
        placed, w = self._placed_among(labels)
        return {
            "explained_variance": explained_variance(self.X, labels[self.areas]),
            "coherence": coherence(labels[placed], w) if w else np.nan,
        }

    def restrict(self, weights: Weights) -> Weights:
        """The weights that a fit to this ground uses."""
        areas = weights.arranged(self.classified)
        return weights.restricted(areas, self.inputs.context[areas] * np.isin(areas, self.areas))

    def _placed_among(self, labels: Array) -> tuple[Array, Weights | None]:
        kept = np.flatnonzero(labels[self.placed] >= 0)
        return self.placed[kept], self.neighbours and self.neighbours.restricted(
            kept, np.ones(len(kept))
        )

    def score(self, model: Estimator) -> dict[str, float]:
        """The scores of its labels, and the validity indices on its own scaled fields."""
        fitted, result = model.fitted_, model.result_
        areas = np.flatnonzero(result.status == Status.COMPLETE)
        X = fitted.scaler.scale(self.inputs.table.values, areas)
        indices = validity_indices(X, self._shares(model, areas), fitted.V, fitted.m)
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
        U = self._shares(model, placed)
        local[placed] = elsa(U, model.fitted_.V, w)
        return {"morans_i": morans_i(U, w), "inconsistency": inconsistency(U, w), "elsa": local}

    @staticmethod
    def _shares(model: Estimator, areas: Array) -> Array:
        """Memberships that sum to 1, also with a context or a noise cluster."""
        U = model.memberships_[areas] + 1e-300
        return U / U.sum(axis=1, keepdims=True)


def assess(
    model: Estimator, X: Any, coords: Any = None, lonlat: bool = False, context: Any = None
) -> dict[str, Any]:
    """Every measure of a model, on the data that it was fitted to."""
    ground = Ground.of(X, coords, lonlat, model.scaling, context)
    return ground.score(model) | ground.spatial(model)
