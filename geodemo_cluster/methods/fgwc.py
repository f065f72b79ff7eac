"""Fuzzy geographically weighted clustering (Mason and Jacobson 2007).

U = F(D)                            Equations.partition
U' = alpha U + (1 - alpha) W U      SpatialInteraction
V = mean(U'^m),  J = sum U'^m D     Equations.centre_weights
"""

from dataclasses import dataclass
from types import ModuleType

from ..checks import Array, check_number
from ..compute.fusing import elementwise
from ..docstrings import documented
from ..engine.dataset import ScaledData
from ..engine.equations import Equations, SpatialSmoother
from ..engine.estimator import Estimator
from ..engine.loop import Problem
from ..weights.neighbourhood import Neighbourhood


@dataclass(frozen=True)
class SpatialInteraction(SpatialSmoother):
    """FGWC's smoothing: an area keeps the share alpha, and takes the rest from its neighbours."""

    alpha: float
    count: int = 1

    @property
    def terms(self) -> int:
        return self.count

    def blend(self, P: Array, lag: Array, before: Array) -> Array:
        return _blended(P, lag, self.alpha, 1 - self.alpha)


@elementwise
def _blended(xp: ModuleType, P: Array, lag: Array, alpha: float, beta: float) -> Array:
    blended = alpha * P
    blended += beta * lag
    return xp.clip(blended, 0.0, 1.0, out=blended)  # a hierarchical W can overshoot by 1e-5


def spatial_interaction(data: ScaledData, alpha: float, terms: int = 1) -> SpatialSmoother | None:
    """FGWC's smoother, or None if areas keep all of their own memberships."""
    return None if alpha == 1 else SpatialInteraction(data.average, alpha, terms)


def check_own_share(alpha: float) -> float:
    """Return alpha, or refuse it unless it is from 0 to 1."""
    return check_number(alpha, "The area's own share (alpha)", 0, 1)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class FGWC(Estimator):
    """Fuzzy geographically weighted clustering (Mason and Jacobson 2007).

    Fuzzy c-means in which each area's memberships are blended with those of the areas around it.

    Parameters
    ----------
    alpha : float
        The share of its memberships that an area keeps, from 0 to 1. With 1, geography is ignored.
    coupled : bool
        Whether the smoothed memberships move the centres. If not, only the output is smoothed.

    Examples
    --------
    >>> import numpy as np
    >>> from geodemo_cluster import FGWC, weights
    >>> coords = np.mgrid[:10, :10].reshape(2, -1).T
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[60:] += 8
    >>> model = FGWC(n_clusters=2).fit(X, weights=weights.gravity(coords))
    >>> np.bincount(model.labels_).tolist()
    [60, 40]
    """

    alpha: float = 0.7
    coupled: bool = True

    strengths = "alpha", (1, 0.85, 0.7, 0.5)

    @property
    def uses_geography(self) -> bool:
        return self.alpha < 1

    def check_parameters(self) -> None:
        super().check_parameters()
        check_own_share(self.alpha)

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        return Problem(data.rows, Equations(m), spatial_interaction(data, self.alpha), self.coupled)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class NE(FGWC):
    """Neighbourhood effects (Feng and Flowerdew 1998): FCM, smoothed once after it has converged.

    Its own weights are `weights.contiguity(borders, "length", coords, distance_decay=3)`.
    """

    coupled: bool = False

    own_neighbourhood = Neighbourhood("length", distance_decay=3)
