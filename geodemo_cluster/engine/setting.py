"""The scaled areas on a back end, with their geography: what a method builds its problem on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..checks import Array, Table, as_amounts, as_table
from ..compute import Backend, LinearMap
from ..errors import InputError
from ..weights import Weights
from .rows import Rows
from .screening import Screened


@dataclass(frozen=True)
class Inputs:
    """What the caller passed, checked, with a row for every area."""

    table: Table
    weights: Weights | None
    row_weights: Array
    context: Array

    @classmethod
    def of(cls, X: Any, weights: Any, sample_weight: Any, context: Any) -> "Inputs":
        table = as_table(X)
        n_areas, ones = len(table.values), np.ones(len(table.values))
        if weights is not None and not isinstance(weights, Weights):
            raise InputError(
                f"weights must come from geodemo_cluster.weights, not be {type(weights).__name__}."
            )
        if weights is not None and weights.n_areas != n_areas:
            raise InputError(f"The weights join {weights.n_areas:,} areas, but X has {n_areas:,}.")
        if sample_weight is not None:
            sample_weight = as_amounts(sample_weight, n_areas, "sample_weight", table.describe_row)
        if context is not None:
            context = as_amounts(context, n_areas, "The context", table.describe_row, most=1)
        return cls(
            table,
            weights,
            ones if sample_weight is None else sample_weight,
            ones if context is None else context,
        )

    @property
    def relevant(self) -> Array:
        """The areas within the context, in the order that suits the weights."""
        areas = np.flatnonzero(self.context > 0)
        return areas if self.weights is None else self.weights.arranged(areas)


@dataclass(frozen=True)
class Setting:
    """Holds the areas that can be classified. Incomplete ones weigh and influence nothing."""

    inputs: Inputs
    screened: Screened
    rows: Rows
    row_weights: Array  # on the host, and without the context
    for_output: bool = False
    _kept: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, inputs: Inputs, screened: Screened, backend: Backend, radius: float | None = None
    ) -> "Setting":
        row_weights = inputs.row_weights[screened.areas] * screened.complete
        rows = Rows.of(backend, screened.X, row_weights, radius or 1.0)
        if radius is None:
            variance = np.average(backend.to_host(rows.lengths), weights=row_weights)
            rows = replace(rows, radius=float(np.sqrt(variance)))
        return cls(inputs, screened, rows, row_weights)

    @property
    def context(self) -> Array:
        return self.inputs.context[self.screened.areas]

    @property
    def geography(self) -> Weights:
        """With a context f, W M is W(f M) / (W f)."""
        weights = self.inputs.weights
        if weights is None:
            raise InputError(
                "This method needs spatial weights: call fit(X, weights=weights.gravity(...))."
            )
        influence = self.context * self.screened.complete
        return self.once("geography", lambda: weights.restricted(self.screened.areas, influence))

    @property
    def average(self) -> LinearMap:
        """It builds nothing until it is used, since an uncoupled loop never does."""
        weights = self.geography
        return lambda M: weights.averager(self.rows.backend, rough=not self.for_output)(M)

    def once(self, key: str, build: Callable[[], Any]) -> Any:
        """Something costly that every problem of this fit shares."""
        if key not in self._kept:
            self._kept[key] = build()
        return self._kept[key]

    def at(self, m: float, for_output: bool = False) -> "Setting":
        """Memberships are multiplied by the context f, so rows pull with f^m.

        For the output, incomplete areas are measured by the values that they have.
        """
        weights = self.rows.backend.asarray(self.row_weights * self.context**m)
        gaps = self.screened.gaps if for_output else None
        return replace(
            self, rows=replace(self.rows, weights=weights, gaps=gaps), for_output=for_output
        )
