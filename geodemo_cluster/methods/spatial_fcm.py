"""Spatial FCM (Cai, Chen and Zhang 2007; Zhao and others 2013), as in R's geocmeans.

L = W X;   E = |l - v|²
U = F(D - beta min D + lag_weight E);   V = mean(U^m) over Z = (X + lag_weight L) / (1 + lag_weight)
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..checks import Array, check_number
from ..docstrings import documented
from ..engine.classification import Classification
from ..engine.dataset import ScaledData
from ..engine.equations import Equations
from ..engine.estimator import Estimator
from ..engine.loop import Problem, Run
from ..engine.rows import Rows
from ..errors import InputError
from ..weights.neighbourhood import Neighbourhood


@dataclass(frozen=True)
class SFCMEquations(Equations):
    """Spatial FCM in its plain form.

    On the rows Z, one distance gives (D + lag_weight E) / (1 + lag_weight).
    """

    lag_weight: float

    def centre_weights(self, P: Array, D: Array) -> tuple[Array, Array]:
        Q = P[0] ** self.m
        return Q, Q * D * (1 + self.lag_weight)


@dataclass(frozen=True)
class SGFCMEquations(Equations):
    """Spatial FCM with beta, robust scales or a noise cluster, which adds a row to D and E."""

    lag_weight: float
    own: Rows
    lag: Rows
    beta: float
    robust: bool
    noise: bool
    delta: float | None
    own_scales: Array | float = 1.0
    lag_scales: Array | float = 1.0

    fitted: ClassVar[tuple[str, ...]] = ("delta", "own_scales", "lag_scales")
    can_subsample: ClassVar[bool] = False

    @property
    def has_memory(self) -> bool:
        return self.robust

    def start(self, rows: Rows, V: Array) -> "SGFCMEquations":
        if not self.noise or self.delta is not None:
            return self
        (sums,) = rows.total(
            lambda b: (rows.weighted_total(self.own.squared_distances(V, b), b),), V
        )
        return replace(self, delta=float(sums.mean() / rows.weights.sum()))

    def refit_scales(self, rows: Rows, V: Array) -> "SGFCMEquations":
        if not self.robust:
            return self

        def work(block: slice) -> tuple[Array, ...]:
            D, E = self.own.squared_distances(V, block), self.lag.squared_distances(V, block)
            Q = self.partition(self._combined(D, E))[0][..., : V.shape[-2], :] ** self.m + 1e-200
            return tuple(rows.weighted_total(values, block) for values in (Q, Q * D, Q * E))

        mass, own, lag = (sums[..., None] for sums in rows.total(work, V))
        return replace(self, own_scales=np.sqrt(own / mass), lag_scales=np.sqrt(lag / mass))

    def dissimilarity(self, rows: Rows, V: Array, block: slice) -> Array:
        return self._combined(*(part.squared_distances(V, block) for part in (self.own, self.lag)))

    def _combined(self, D: Array, E: Array) -> Array:
        """One dissimilarity from an area's own distances D and its neighbours' E."""
        D, E = D / self.own_scales, E / self.lag_scales
        if self.noise:
            D, E = (
                np.concatenate([M, np.full_like(M[..., :1, :], self.delta)], -2) for M in (D, E)
            )
        return D - self.beta * D.min(axis=-2, keepdims=True) + self.lag_weight * E

    def centre_weights(self, P: Array, D: Array) -> tuple[Array, Array]:
        Q, costs = super().centre_weights(P, D)
        return Q[..., :-1, :] if self.noise else Q, costs

    def outputs(self, P: Array) -> dict[str, Array]:
        if not self.noise:
            return super().outputs(P)
        return {"memberships": P[0][..., :-1, :], "noise": P[0][..., -1:, :]}


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class SpatialFCM(Estimator):
    """Fuzzy c-means on each area's attributes and the mean of its neighbours'.

    Parameters
    ----------
    lag_weight : float
        The weight of the neighbours' mean, where the area's own attributes have 1.
    beta : float
        From 0 to below 1. Above 0 it gives the crisper, generalised form.
    robust : bool
        Whether distances are divided by each cluster's spread.
    noise : bool
        Whether a noise cluster takes the areas that lie far from every centre.
    delta : float, optional
        The squared distance of the noise cluster from every area, in scaled units. By default it
        is the mean from the areas to the starting centres.

    Attributes
    ----------
    noise_membership_ : ndarray of shape (n_areas,) or None
        Each area's membership of the noise cluster.

    Examples
    --------
    >>> import numpy as np
    >>> from geodemo_cluster import SpatialFCM, weights
    >>> coords = np.mgrid[:10, :10].reshape(2, -1).T
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[60:] += 8
    >>> model = SpatialFCM(n_clusters=2).fit(X, weights=weights.nearest(coords))
    >>> np.bincount(model.labels_).tolist()
    [60, 40]
    """

    lag_weight: float = 0.7
    beta: float = 0
    robust: bool = False
    noise: bool = False
    delta: float | None = None

    strengths = "lag_weight", (0, 0.35, 0.7, 1.5)
    own_neighbourhood = Neighbourhood("nearest")

    @property
    def uses_geography(self) -> bool:
        return self.lag_weight > 0

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number(self.lag_weight, "The weight of the neighbours", 0, 1e6)
        if check_number(self.beta, "The crispness (beta)", 0, 1) == 1:
            raise InputError("The crispness (beta) must be below 1.")
        if self.delta is not None:
            check_number(self.delta, "The noise distance (delta)", 0, above=True)

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        own, weight = data.rows, self.lag_weight
        L = data.once("lag", lambda: _lagged(data)) if weight else own.X
        lag = replace(own, X=L, lengths=np.einsum("ij,ij->i", L, L))
        Z = data.once("blend", lambda: (own.X + weight * L) / (1 + weight))
        rows = replace(own, X=Z, lengths=(own.lengths + weight * lag.lengths) / (1 + weight))
        if not (self.beta or self.robust or self.noise):
            return Problem(rows, SFCMEquations(m, weight))
        options = self.beta, bool(self.robust), bool(self.noise), self.delta
        return Problem(rows, SGFCMEquations(m, weight, own, lag, *options))

    def _area_outputs(self, result: Classification) -> Classification:
        if not self.noise:
            return result
        by_cluster = dict(result.by_cluster)
        noise = by_cluster.pop("noise")[:, 0]
        outlier = np.where(result.classified, noise > result.certainty, np.nan)
        return replace(result, by_cluster=by_cluster, by_area={"noise": noise, "outlier": outlier})

    def _set_attributes(self, run: Run, data: ScaledData, order: Array) -> None:
        self.noise_membership_ = self.result_.by_area.get("noise")


def _lagged(data: ScaledData) -> Array:
    """The neighbours' mean W X, over those that have each field.

    An area's own missing fields are left out.
    """
    backend, X = data.rows.backend, data.rows.X

    def lag(values: Array) -> Array:
        columns = backend.xp.ascontiguousarray(values.T)
        return backend.xp.ascontiguousarray(data.geography.average_any(columns, backend).T)

    if data.rows.gaps is None:
        return lag(X)
    present = backend.asarray(1.0 * data.rows.present())
    known = lag(present)  # a hierarchical W is exact to 1e-4
    return np.where(known > 1e-3, lag(X) / np.maximum(known, 1e-3), X) * present
