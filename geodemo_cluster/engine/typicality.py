"""The equations of typicality that both methods and the choice of variables use.

t = 1 / (1 + (D / g)^(1/(p-1)))
"""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from .equations import Equations, fuzzy, typical
from .loop import Problem, Stepper
from .rows import FLOOR, Rows


def fcm_scales(rows: Rows, V: Array, m: float) -> Array:
    """Each cluster's mean squared distance under FCM, shaped (batch, c, 1).

    It is g / K = sum u^m D / sum u^m.
    """
    stepper = Stepper(Problem(rows, Equations(m)), V)
    stepper.step()
    scales = stepper.costs / np.maximum(stepper.masses, 1e-300)
    return np.maximum(scales, FLOOR * rows.radius**2)[..., None]


@dataclass(frozen=True)
class TypicalityEquations(Equations):
    """The base of the equations that have a typicality t, with the exponent p.

    g is fixed at the start. Rows whose every t is below `sit_out` do not move the centres.
    """

    p: float
    g: Array | float = 1.0
    sit_out: float = 0

    def taking_part(self, Q: Array, D: Array) -> Array:
        """The weights Q, with 0 for the rows that sit out."""
        if not self.sit_out:
            return Q
        return Q * (typical((D / self.g).min(axis=-2, keepdims=True), 1, self.p) >= self.sit_out)

    def penalty(self, t: Array) -> Array:
        """The term of J that keeps typicalities from falling to 0."""
        return self.g * (1 - t) ** self.p

    def outputs(self, P: Array) -> dict[str, Array]:
        return {"typicalities": P[-1]}


@dataclass(frozen=True)
class ZhangFPCMEquations(TypicalityEquations):
    """Zhang and Leung's fuzzy possibilistic c-means.

    z = F(t^(p-1) D);  V = mean(z^m t^p);  J = sum z^m (t^p D + g (1 - t)^p).
    """

    def partition(self, D: Array) -> Array:
        t = typical(D, self.g, self.p)
        return np.stack([fuzzy(t ** (self.p - 1) * D, self.m), t])

    def centre_weights(self, P: Array, D: Array) -> tuple[Array, Array]:
        z, t = P[0] ** self.m, P[1]
        Q = z * t**self.p
        return self.taking_part(Q, D), Q * D + z * self.penalty(t)
