"""What a method tells the loop: its equations for one area, and how geography joins areas.

Centres V are (batch, c, d), so that a search can step many solutions at once. A dissimilarity is
(batch, c, areas). A partition is (terms, batch, c, areas), whose first term is the membership.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from ..checks import Array
from ..compute import LinearMap
from .rows import Rows

AnyEquations = TypeVar("AnyEquations", bound="Equations")


def fuzzy(D: Array, m: float) -> Array:
    """F(D): memberships that fall with a positive dissimilarity and sum to 1 over the clusters."""
    U = D.min(axis=-2, keepdims=True) / D
    U **= 1 / (m - 1)
    U *= 1 / U.sum(axis=-2, keepdims=True)
    return U


def typical(D: Array, g: Array | float, p: float) -> Array:
    """Typicalities, which are 1 at a centre and 1/2 at the dissimilarity g."""
    T = np.minimum(D / g, 1e100 ** min(p - 1, 1))  # capped short of overflow
    T **= 1 / (p - 1)
    T += 1
    return np.reciprocal(T, out=T)


@dataclass(frozen=True)
class Equations:
    """Fuzzy c-means. Other methods override what differs."""

    m: float

    # Fields that `start` and `refit_scales` fit to the data. A saved model keeps them.
    fitted: ClassVar[tuple[str, ...]] = ()
    # Whether they need only the rows that they are given, so that they may be sampled or rotated.
    can_subsample: ClassVar[bool] = True
    # Whether each area is in one cluster. The centres' path then has jumps.
    is_crisp: ClassVar[bool] = False
    # Whether clusters with one centre are one cluster, which the guard then tries to part.
    can_merge: ClassVar[bool] = True

    @property
    def has_memory(self) -> bool:
        """Whether `learn` or `refit_scales` carries anything from one step to the next."""
        return False

    @property
    def is_learning(self) -> bool:
        """Whether `learn` needs more steps, even if the centres stand still."""
        return False

    def start(self: AnyEquations, rows: Rows, V: Array) -> AnyEquations:
        """A copy with the scales that are fixed at the start."""
        return self

    def refit_scales(self: AnyEquations, rows: Rows, V: Array) -> AnyEquations:
        """A copy with the scales that are renewed at every step."""
        return self

    def learn(self: AnyEquations, V: Array, lag: Array | None) -> AnyEquations:
        """A copy with what a step taught, from its new centres and the smoother's `lag`."""
        return self

    def dissimilarity(self, rows: Rows, V: Array, block: slice) -> Array:
        return rows.squared_distances(V, block)

    def partition(self, D: Array) -> Array:
        return fuzzy(D, self.m)[None]

    def centre_weights(self, P: Array, D: Array) -> tuple[Array, Array]:
        """Q, in V = mean(Q), and each area's share of the objective J."""
        Q = P[0] ** self.m
        return Q, Q * D

    def update(self, V: Array, sums: Array, masses: Array) -> Array:
        """mean(Q), from Q @ X and the sums of Q. A centre with no weight stays where it is."""
        has_mass = masses[..., None] > 0
        return np.where(has_mass, sums / np.where(has_mass, masses[..., None], 1), V)

    def outputs(self, P: Array) -> dict[str, Array]:
        """The results that a settled partition holds."""
        return {"memberships": P[0]}

    def scales(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.fitted}

    def with_scales(self: AnyEquations, scales: dict[str, Any]) -> AnyEquations:
        return replace(self, **scales)


@dataclass(frozen=True)
class SpatialSmoother:
    """Blends each area's partition with its neighbours'."""

    average: LinearMap

    needs_previous: ClassVar[bool] = False  # whether a step needs the result of the one before
    may_circle: ClassVar[bool] = True
    most_steps: ClassVar[int] = 2000  # to settle the output, if it needs the previous step

    @property
    def terms(self) -> int:
        """How many leading terms of a partition it acts on."""
        return 1

    def tuned(self, equations: Equations) -> "SpatialSmoother":
        """With any strength that the equations have learnt."""
        return self

    def lag(self, P: Array, before: Array) -> Array:
        """The part that needs all areas at once."""
        return self.W(P)

    def blend(self, P: Array, lag: Array, before: Array) -> Array:
        """The part that works on any block of areas."""
        raise NotImplementedError

    def final(self, P: Array, smoothed: Array) -> Array:
        """The output, from the settled partition."""
        return smoothed

    def W(self, M: Array) -> Array:
        """One product for every term, solution and cluster."""
        return self.average(M.reshape(-1, M.shape[-1])).reshape(M.shape)
