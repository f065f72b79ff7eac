"""What a fit leaves behind, and a saved model holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..checks import Array
from ..errors import InputError
from .scaling import Scaler, automatic_fuzzifier
from .screening import count_distinct


@dataclass(frozen=True)
class Fitted:
    """The fitted scaling, centres and scales: all that classifying needs besides parameters."""

    scaler: Scaler
    radius: float
    m: float
    V: Array  # scaled, (c, used fields)
    scales: dict[str, Any]  # the equations'; an array with three axes is (1, c, 1)
    # Whether incomplete areas influence their neighbours. In a model of version 1 they do not.
    incomplete_influence: bool = True

    @classmethod
    def from_centres(cls, centres: Array, scaler: Scaler | None, m: float | None) -> "Fitted":
        """Build the state from unscaled centres. By default nothing is scaled, and m suits them."""
        c, d = centres.shape
        scaler = scaler or Scaler(np.arange(d), centres.mean(axis=0), np.ones(d))
        if len(scaler.means) != d:
            raise InputError(f"The scaling has {len(scaler.means)} fields, not {d}.")
        V = scaler.scale(centres)
        if not np.isfinite(V).all():
            raise InputError("Every centre needs a value in every field.")
        if count_distinct(V, c) < c:
            raise InputError("Two of the centres are the same. Remove one.")
        m = m or automatic_fuzzifier(V - V.mean(axis=0), np.ones(c))
        return cls(scaler, float(np.sqrt((V**2).sum(axis=1).mean())), m, V, {})

    def reordered(self, order: Array) -> "Fitted":
        """The state with its clusters in another order."""
        scales = map_arrays(
            self.scales, lambda scale: scale[:, order] if scale.ndim == 3 else scale
        )
        return replace(self, V=self.V[order], scales=scales)


def map_arrays(scales: dict[str, Any], change: Callable[[Array], Array]) -> dict[str, Any]:
    """Apply `change` to the scales that are arrays, and keep the plain numbers."""
    return {name: change(v) if getattr(v, "ndim", 0) else v for name, v in scales.items()}
