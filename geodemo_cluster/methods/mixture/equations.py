"""A mixture of Student's t, with the neighbours' memberships as each area's prior.

D = |x - v|² - |G (x - v)|²                 G holds the `factors`
s = spread (1 - noise + noise / size)       size is the population over the typical one
f = s^(-d/2) (1 + D / (tails s))^(-(tails + d)/2)
U <- rows of share f^trust exp(strength W U), scaled to sum to 1
V = mean(U^(3-2h) / (tails s + D)^h)         h is the sharpness
"""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Protocol

import numpy as np

from ...checks import Array
from ...engine.equations import Equations
from ...engine.rows import FLOOR, Rows
from ..neighbor_prior import Prior

MIN_SIZE = 0.01  # of the typical population


class Learning(Protocol):
    """What estimates a mixture's other parameters while the loop moves its centres."""

    memberships: Array  # of its sample, at the last step

    @property
    def is_learning(self) -> bool: ...

    def begin(self, equations: "MixtureEquations", V: Array) -> "MixtureEquations": ...

    def advance(
        self, equations: "MixtureEquations", V: Array, lag: Array | None
    ) -> "MixtureEquations": ...


def softmax(logs: Array) -> Array:
    """Turn logarithms into shares that sum to 1 over the clusters."""
    shares = logs - logs.max(axis=-2, keepdims=True)
    np.exp(shares, out=shares)
    shares *= 1 / shares.sum(axis=-2, keepdims=True)
    return shares


@dataclass(frozen=True)
class MixtureEquations(Equations):
    """The mixture's equations, and the parameters that it has learnt so far.

    The dissimilarity is a pair: -log(share f), and the log of how hard an area pulls a centre.

    Where the areas are more a continuum than classes, `sharpness` is below 1. The centres then
    move more as FCM's do, which is steadier, and the output is softened by that power.
    """

    population: Array | None = None  # of the rows; NaN where unknown
    learner: Learning | None = None  # in a fit

    shares: Array = field(default_factory=lambda: np.ones(1))
    spreads: Array = field(default_factory=lambda: np.ones(1))  # variances
    factors: Array | None = None  # (r, d)
    tails: float = 20.0  # degrees of freedom
    noise: float = 0.0  # the share of a typical area's variance that falls with its population
    typical_population: float = 1.0
    strength: float = 0.0
    trust: float = 1.0  # the power of f
    sharpness: float = 1.0

    fitted: ClassVar[tuple[str, ...]] = (
        *("shares", "spreads", "factors", "tails", "noise", "typical_population"),
        *("strength", "trust", "sharpness"),
    )
    can_subsample: ClassVar[bool] = False
    can_merge: ClassVar[bool] = False

    @property
    def has_memory(self) -> bool:
        return True

    @property
    def is_learning(self) -> bool:
        return self.learner is not None and self.learner.is_learning

    def start(self, rows: Rows, V: Array) -> "MixtureEquations":
        return self if self.learner is None else self.learner.begin(self, V)

    def learn(self, V: Array, lag: Array | None) -> "MixtureEquations":
        return self if self.learner is None else self.learner.advance(self, V, lag)

    def distances(self, rows: Rows, V: Array, block: slice) -> tuple[Array, Array | float]:
        """The distances D over the fields that each area has, and the number of those fields."""
        backend, d, floor = rows.backend, V.shape[-1], FLOOR * rows.radius**2
        flat, G, lengths = V.reshape(-1, d), self.factors, rows.lengths[block]
        # One pass over the rows serves both, since G x follows from the distances to G.
        both = flat if G is None else np.concatenate([flat, G * rows.radius])
        found = backend.squared_distances(both, rows.X[block], lengths, 0.0)
        D, gaps = found[: len(flat)], rows.gaps_in(block)
        counts: Array | float = d
        if gaps:
            counts = each = backend.xp.full(D.shape[-1], float(d))
            each[gaps[0]] -= gaps[1].sum(axis=1)
            D[:, gaps[0]] -= backend.dot_products(flat**2, gaps[1])
        if G is not None:
            own = lengths - found[len(flat) :]
            own += (both[len(flat) :] ** 2).sum(axis=1)[:, None]
            own *= 0.5 / rows.radius
            centres = flat @ G.T
            along = (-2 * centres) @ own
            along += np.einsum("ji,ji->i", own, own)
            along += (centres * centres).sum(axis=1)[:, None]
            if gaps:  # a missing value is taken to lie at the centre
                lacking = backend.dot_products((flat[:, None] * G).reshape(-1, d), gaps[1])
                offsets = lacking.reshape(len(flat), len(G), -1) - centres[..., None]
                along[:, gaps[0]] = ((offsets + own[:, gaps[0]]) ** 2).sum(axis=1)
            D -= along
        return np.maximum(D, floor, out=D).reshape(*V.shape[:-1], -1), counts

    def inflation(self, block: slice) -> Array | float:
        """The factor by which each area's population changes its variance."""
        if not self.noise or self.population is None:
            return 1.0
        size = self.population[block] / self.typical_population
        return 1 - self.noise + self.noise / np.where(np.isnan(size), 1, np.maximum(size, MIN_SIZE))

    def dissimilarity(self, rows: Rows, V: Array, block: slice) -> Array:
        return self.from_distances(*self.distances(rows, V, block), self.inflation(block))

    def from_distances(self, D: Array, counts: Array | float, inflation: Array | float) -> Array:
        """The pair of dissimilarities, from D, the counts of fields and the `inflation`."""
        pair = np.empty_like(D, shape=(2, *D.shape))
        costs, logs = pair[0], pair[1]
        np.multiply(self.tails * self.spreads, inflation, out=logs)
        logs += D
        np.log(logs, out=logs)
        np.multiply(logs, self.trust * (self.tails + counts) / 2, out=costs)
        costs -= self.trust * self.tails / 2 * np.log(self.spreads) + np.log(self.shares)
        logs *= -self.sharpness
        return pair

    def partition(self, D: Array) -> Array:
        return softmax(-D[0])[None]

    def centre_weights(self, P: Array, D: Array) -> tuple[Array, Array]:
        Q = np.log(P[0] + 1e-300)  # a power costs more than a logarithm and its inverse
        Q *= 3 - 2 * self.sharpness
        Q += D[1]
        return np.exp(Q, out=Q), P[0] * D[0]

    def outputs(self, P: Array) -> dict[str, Array]:
        U = P[0] ** self.sharpness
        return {"memberships": U / U.sum(axis=-2, keepdims=True)}


@dataclass(frozen=True)
class LearntPrior(Prior):
    """The neighbours' prior, at the strength that the mixture has learnt.

    An area that nothing influences is its own neighbour in W, which must not count.
    """

    joined: Array | None = None  # 0 for such an area and 1 for the others, if there are any

    kept: ClassVar[float] = 0.2
    max_steps: ClassVar[int] = 20

    def tuned(self, equations: Equations) -> "LearntPrior":
        return replace(self, strength=equations.scales()["strength"])

    def lag(self, P: Array, before: Array) -> Array:
        lag = self.W(before)
        return lag if self.joined is None else lag * self.joined

    def final(self, P: Array, smoothed: Array) -> Array:
        """Take one undamped step, since softening would magnify what damping leaves behind."""
        return self.belief(P, self.lag(P, smoothed))
