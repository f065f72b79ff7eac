"""FCM with a mean-field Potts prior, which sharpens memberships where averaging blurs them.

U <- rows of F(D) exp(strength W U), scaled to sum to 1;   V = mean(U^m)
"""

from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar

from ..checks import Array, check_number
from ..compute.fusing import elementwise
from ..docstrings import documented
from ..engine.dataset import ScaledData
from ..engine.equations import Equations, SpatialSmoother, normalised
from ..engine.estimator import Estimator
from ..engine.loop import Problem
from ..weights.neighbourhood import Neighbourhood


@dataclass(frozen=True)
class Prior(SpatialSmoother):
    """Smoothing that favours the clusters that an area's neighbours are in."""

    strength: float

    needs_previous: ClassVar[bool] = True
    # Its centres can come back to a place while the memberships move on.
    may_circle: ClassVar[bool] = False
    kept: ClassVar[float] = 0.5  # of the step before; undamped, it oscillates

    def lag(self, P: Array, before: Array) -> Array:
        return self.W(before)

    def blend(self, P: Array, lag: Array, before: Array) -> Array:
        blended = self.belief(P, lag, 1 - self.kept)
        blended += self.kept * before
        return blended

    def belief(self, P: Array, lag: Array, total: float = 1) -> Array:
        """The memberships after the prior, scaled to sum to `total`."""
        belief = _favoured(P, lag, self.strength)
        return normalised(belief, belief.sum(axis=-2, keepdims=True), total)


@elementwise
def _favoured(xp: ModuleType, P: Array, lag: Array, strength: float) -> Array:
    """Multiply the memberships by the prior, exp(strength lag)."""
    belief = strength * lag
    xp.exp(belief, out=belief)
    belief *= P
    return belief


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class NeighborPriorFCM(Estimator):
    """FCM with the neighbours' memberships as each area's prior. Meant for `weights.nearest`.

    Parameters
    ----------
    strength : float
        How strongly the neighbours' clusters are favoured, from 0 (plain FCM) to 100.

    Examples
    --------
    >>> import numpy as np
    >>> from geodemo_cluster import NeighborPriorFCM, weights
    >>> coords = np.mgrid[:10, :10].reshape(2, -1).T
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[60:] += 8
    >>> model = NeighborPriorFCM(n_clusters=2).fit(X, weights=weights.nearest(coords))
    >>> np.bincount(model.labels_).tolist()
    [60, 40]
    """

    strength: float = 3
    max_iter: int = 1000

    strengths = "strength", (0, 1.5, 3, 5)
    own_neighbourhood = Neighbourhood("nearest")

    @property
    def uses_geography(self) -> bool:
        return self.strength > 0

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number(self.strength, "The strength of the prior", 0, 100)

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        prior = Prior(data.average, self.strength) if self.strength else None
        return Problem(data.rows, Equations(m), prior)
