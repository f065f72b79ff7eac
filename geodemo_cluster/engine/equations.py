"""What a method tells the loop: its equations for one area, and how geography joins areas.

Centres V are (batch, c, d), so that a search can step many solutions at once. A dissimilarity is
(batch, c, areas). A partition is (terms, batch, c, areas), whose first term is the membership.
"""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, ClassVar, TypeVar

from ..checks import Array
from ..compute import LinearMap
from ..compute.fusing import elementwise
from .rows import Rows

AnyEquations = TypeVar("AnyEquations", bound="Equations")


def fuzzy(D: Array, m: float) -> Array:
    """The memberships F(D), which fall with a positive dissimilarity and sum to 1."""
    U = _ratios(D, D.min(axis=-2, keepdims=True), 1 / (m - 1))
    return normalised(U, U.sum(axis=-2, keepdims=True), 1.0)


@elementwise
def _ratios(_: ModuleType, D: Array, min_D: Array, power: float) -> Array:
    """The ratios (min D / D)^power, which are at most 1 and so cannot overflow."""
    ratios = min_D / D
    ratios **= power
    return ratios


@elementwise
def normalised(_: ModuleType, shares: Array, sums: Array, total: float) -> Array:
    """Scale `shares` in place, so that their `sums` become `total`."""
    shares *= total / sums
    return shares


def typical(D: Array, g: Array | float, p: float) -> Array:
    """Typicalities, which are 1 at a centre and 1/2 at the dissimilarity g."""
    return _typical(D, g, 1 / (p - 1), 1e100 ** min(p - 1, 1))  # capped short of overflow


@elementwise
def _typical(xp: ModuleType, D: Array, g: Array | float, power: float, max_ratio: float) -> Array:
    T = xp.minimum(D / g, max_ratio)
    T **= power
    T += 1
    return xp.reciprocal(T, out=T)


@elementwise
def _pulls_and_costs(_: ModuleType, U: Array, D: Array, m: float) -> tuple[Array, Array]:
    """FCM's weights for the centres, U^m, and its terms of the objective."""
    Q = U**m
    return Q, Q * D


@elementwise
def _means(xp: ModuleType, V: Array, sums: Array, masses: Array) -> Array:
    """Divide the sums by their masses, and keep V where there is no mass."""
    return xp.where(masses > 0, sums / xp.where(masses > 0, masses, 1.0), V)


@dataclass(frozen=True)
class Equations:
    """The equations of fuzzy c-means. Other methods override what differs."""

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
        """D: how unlike each centre the areas of a block are."""
        return rows.squared_distances(V, block)

    def partition(self, D: Array) -> Array:
        """P: the memberships, and any other terms, that a dissimilarity gives."""
        return fuzzy(D, self.m)[None]

    def centre_weights(self, P: Array, D: Array) -> tuple[Array, Array]:
        """The weights Q in V = mean(Q), and each area's share of the objective J."""
        return _pulls_and_costs(P[0], D, self.m)

    def update(self, V: Array, sums: Array, masses: Array) -> Array:
        """The new centres, from Q @ X and the sums of Q. One with no weight stays where it is."""
        return _means(V, sums, masses[..., None])

    def outputs(self, P: Array) -> dict[str, Array]:
        """The results that a settled partition holds."""
        return {"memberships": P[0]}

    def scales(self) -> dict[str, Any]:
        """The values of the `fitted` fields, by name."""
        return {name: getattr(self, name) for name in self.fitted}

    def with_scales(self: AnyEquations, scales: dict[str, Any]) -> AnyEquations:
        """A copy with other values of the `fitted` fields."""
        return replace(self, **scales)


@dataclass(frozen=True)
class SpatialSmoother:
    """Blends each area's partition with its neighbours'."""

    average: LinearMap

    needs_previous: ClassVar[bool] = False  # whether a step needs the result of the one before
    may_circle: ClassVar[bool] = True
    max_steps: ClassVar[int] = 2000  # to settle the output, if it needs the previous step

    @property
    def terms(self) -> int:
        """How many leading terms of a partition it acts on."""
        return 1

    def tuned(self, equations: Equations) -> "SpatialSmoother":
        """A copy with any strength that the equations have learnt."""
        return self

    def lag(self, P: Array, before: Array) -> Array:
        """Average over each area's neighbours, which needs all areas at once."""
        return self.W(P)

    def blend(self, P: Array, lag: Array, before: Array) -> Array:
        """Mix a block of areas' own partition with their `lag`."""
        raise NotImplementedError

    def final(self, P: Array, smoothed: Array) -> Array:
        """The output, from the settled partition."""
        return smoothed

    def W(self, M: Array) -> Array:
        """Multiply by the spatial weights, in one product for every term, solution and cluster."""
        return self.average(M.reshape(-1, M.shape[-1])).reshape(M.shape)
