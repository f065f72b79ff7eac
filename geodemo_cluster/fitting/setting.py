"""The scaled areas on a back end, with their geography: what a method builds its problem on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..checks import Array
from ..compute import Backend, LinearMap
from ..errors import InputError
from ..weights import Weights
from .rows import Rows
from .screening import Screened


@dataclass(frozen=True)
class Setting:
    screened: Screened
    rows: Rows  # incomplete areas have weight 0
    weights: Weights | None  # among these areas; incomplete ones influence nobody

    @classmethod
    def of(
        cls,
        screened: Screened,
        backend: Backend,
        row_weights: Array,
        weights: Weights | None,
        radius: float | None = None,
    ) -> "Setting":
        X, complete = screened.X, screened.complete
        row_weights = row_weights[screened.areas] * complete
        rows = Rows.of(backend, X, row_weights, radius or 1.0)
        if radius is None:
            variance = np.average(backend.to_host(rows.lengths), weights=row_weights)
            rows = replace(rows, radius=float(np.sqrt(variance)))
        if weights is not None:
            weights = weights.restricted(screened.areas, 1.0 * complete)
        return cls(screened, rows, weights)

    @property
    def average(self) -> LinearMap:
        return self.geography.averager(self.rows.backend)

    @property
    def geography(self) -> Weights:
        if self.weights is None:
            raise InputError(
                "This method needs spatial weights: call fit(X, weights=weights.gravity(...))."
            )
        return self.weights

    def with_gaps(self) -> "Setting":
        """For the output, where incomplete areas are measured by the values that they have."""
        return replace(self, rows=replace(self.rows, gaps=self.screened.gaps))


def check_weights(weights: Any, n_areas: int) -> None:
    if weights is None:
        return
    if not isinstance(weights, Weights):
        raise InputError(
            f"weights must come from geodemo_cluster.weights, not be a {type(weights).__name__}."
        )
    if weights.n_areas != n_areas:
        raise InputError(f"The weights join {weights.n_areas:,} areas, but X has {n_areas:,}.")
