"""The data of one fit: as the caller gave them, and then scaled for a method to work on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amounts
from ..compute import Backend, LinearMap
from ..compute.choice import NUMPY
from ..compute.threads import Result
from ..data.read_table import read_column, read_table
from ..data.table import Table, TableLike
from ..errors import InputError
from ..weights import Weights
from ..weights.tables import WeightsLike, as_weights
from .passes import squared_lengths
from .rows import Rows
from .scaling import Scaler
from .screening import Status


@dataclass(frozen=True)
class Dataset:
    """The checked arguments of a fit, with a row for every area."""

    table: Table
    weights: Weights | None
    row_weights: Array
    context: Array

    @classmethod
    def from_arguments(
        cls,
        X: TableLike,
        weights: WeightsLike | None = None,
        sample_weight: ArrayLike | None = None,
        context: ArrayLike | None = None,
        population: ArrayLike | None = None,
    ) -> "Dataset":
        """Read and check the arguments of `Estimator.fit`."""
        table = read_table(X)
        n_areas, ones = len(table.values), np.ones(len(table.values))
        weights = None if weights is None else as_weights(weights, table.ids)
        if weights is not None and weights.n_areas != n_areas:
            raise InputError(f"The weights join {weights.n_areas:,} areas, but X has {n_areas:,}.")
        if sample_weight is not None:
            sample_weight = as_amounts(sample_weight, n_areas, "sample_weight", table.describe_row)
        if context is not None:
            context = as_amounts(context, n_areas, "The context", table.describe_row, maximum=1)
        if population is not None:
            population, notes = read_column(population, "The population", table.describe_row)
            as_amounts(population, n_areas, "The population", table.describe_row)
            table = replace(table, population=population, notes=(*table.notes, *notes))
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

    def scaled(self, scaler: Scaler, radius: float | None = None) -> "ScaledData":
        """Scale the relevant areas that have at least half of the used fields, on NumPy.

        `radius` is a fitted model's. Without one it is measured here.
        """
        areas = self.relevant
        X = scaler.scale(self.table.values, areas)
        lengths = squared_lengths(X)
        incomplete = np.flatnonzero(np.isnan(lengths))
        present = ~np.isnan(X[incomplete])
        X[incomplete] = np.where(present, X[incomplete], 0)
        lengths[incomplete] = squared_lengths(X[incomplete])
        enough = present.mean(axis=1) >= 0.5
        status = np.full(len(self.context), Status.OUTSIDE_CONTEXT, np.int8)
        status[areas] = Status.COMPLETE
        status[areas[incomplete]] = np.where(enough, Status.PARTIAL, Status.TOO_FEW_VALUES)
        if not enough.all():
            kept = status[areas] <= Status.PARTIAL
            areas, X, lengths = areas[kept], X[kept], lengths[kept]
        partial = np.flatnonzero(status[areas] == Status.PARTIAL)
        gaps = (partial, present[enough]) if partial.size else None
        row_weights = self.row_weights[areas]
        rows = Rows(NUMPY, X, lengths, row_weights, radius or 1.0, gaps)
        if radius is None:
            lengths = lengths.copy()
            lengths[partial] /= present[enough].mean(axis=1)
            variance = np.average(lengths, weights=row_weights)
            rows = replace(rows, radius=float(np.sqrt(variance)))
        return ScaledData(self, status, areas, X, row_weights, rows)


@dataclass(frozen=True)
class ScaledData:
    """The scaled values of the areas that can be classified.

    Incomplete areas take part with the values that they have.
    """

    inputs: Dataset
    status: Array  # of every area in `inputs`
    areas: Array  # the positions there of those held here
    X: Array  # on the host; 0 where missing
    row_weights: Array  # on the host, and without the context
    rows: Rows  # on the back end
    for_output: bool = False
    incomplete_influence: bool = True  # as in Fitted
    _kept: dict[str, Any] = field(default_factory=dict)

    def on(self, backend: Backend) -> "ScaledData":
        """The same data on another back end."""
        return replace(self, rows=self.rows.on(backend), _kept={})

    @property
    def complete(self) -> Array:
        """Whether each area has all its values."""
        return self.status[self.areas] == Status.COMPLETE

    @property
    def context(self) -> Array:
        return self.inputs.context[self.areas]

    @property
    def population(self) -> Array | None:
        population = self.inputs.table.population
        return None if population is None else population[self.areas]

    @property
    def geography(self) -> Weights:
        """The spatial weights among these areas. With a context f, W M is W(f M) / (W f)."""
        weights = self.inputs.weights
        if weights is None:
            raise InputError(
                "This method needs spatial weights: pass weights=weights.gravity(...)."
            )
        influence = self.context * (self.complete | self.incomplete_influence)
        return self.once("geography", lambda: weights.restricted(self.areas, influence))

    @property
    def average(self) -> LinearMap:
        """The function that averages values over each area's neighbours.

        It builds nothing until it is used, since an uncoupled loop never does.
        """
        weights = self.geography
        return lambda M: weights.averager(self.rows.backend, rough=not self.for_output)(M)

    def once(self, key: str, build: Callable[[], Result]) -> Result:
        """Build something costly once, for every problem of this fit to share."""
        if key not in self._kept:
            self._kept[key] = build()
        return self._kept[key]

    def at_fuzzifier(self, m: float, for_output: bool = False) -> "ScaledData":
        """The data with their rows weighted for the fuzzifier m.

        Memberships are multiplied by the context f, so rows pull with f^m.
        """
        weights = self.rows.backend.asarray(self.row_weights * self.context**m)
        return replace(self, rows=replace(self.rows, weights=weights), for_output=for_output)


# The arguments that several of an estimator's methods take, for their docstrings.
ARGUMENT_DOCS = """
X : array or data frame of shape (n_areas, n_fields)
    The attributes, with NaN for missing values. Text and no-data codes are read by `read_table`.
y : None
    Ignored, as by scikit-learn's clusterers.
weights : Weights or libpysal graph, optional
    Who influences whom among these areas, for a method that uses geography. Their ids are
    matched to a data frame's index. If either has none, rows are paired in order.
sample_weight : array of shape (n_areas,), optional
    How many times each row of X counts.
context : array of shape (n_areas,), optional
    The relevance of each row of X, from 0 to 1. Areas at 0 get no cluster.
population : array of shape (n_areas,), optional
    The people in each row of X, or NaN. `SpatialMixture` trusts the values of small ones less.
"""
