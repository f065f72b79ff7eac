"""The result for every area."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..checks import Array
from ..compute.libraries import special
from ..notes import Note
from .screening import Status


@dataclass(frozen=True)
class Classification:
    """An estimator's result for some areas: their memberships, and what follows from those.

    Arrays have a row for each area, and NaN or -1 where it has no cluster.
    """

    status: Array
    by_cluster: dict[str, Array]  # (n, c): "memberships", and whatever else the method gives
    objective: float
    by_area: dict[str, Array] = field(default_factory=dict)  # (n,), with NaN for no value
    notes: list[Note] = field(default_factory=list)  # from classifying with a fitted model

    @property
    def memberships(self) -> Array:
        return self.by_cluster["memberships"]

    @property
    def classified(self) -> Array:
        """Whether each area has a cluster."""
        return self.status <= Status.PARTIAL

    @cached_property
    def labels(self) -> Array:
        """Each area's cluster, from 0, or -1 for none."""
        return np.where(self.classified, self.memberships.argmax(axis=1), -1)

    @property
    def certainty(self) -> Array:
        """Each area's highest membership."""
        return np.take_along_axis(self.memberships, self.labels[:, None], axis=1)[:, 0]

    @property
    def runners_up(self) -> Array:
        """The cluster with the second highest membership or, if crisp, the second nearest."""
        distances = self.by_cluster.get("distances")
        others = self.memberships.copy() if distances is None else -distances
        others[np.arange(len(others)), self.labels] = -np.inf
        return np.where(self.classified, others.argmax(axis=1), -1)

    @property
    def shares(self) -> Array:
        """Memberships that sum to 1, also with a context or a noise cluster."""
        return _normalised(self.memberships + 1e-300)

    @property
    def entropy(self) -> Array:
        """How mixed each area is: 0 if it is in one cluster, and 1 if it is equally in all."""
        terms = special.entr(_normalised(self.memberships))
        return (np.einsum("ij->i", terms) / np.log(terms.shape[1])).clip(0, 1)

    def sizes(self, weights: Array | None = None) -> Array:
        """The number of areas in each cluster, or the sum of their `weights`."""
        return np.bincount(self.labels + 1, weights, self.memberships.shape[1] + 1)[1:]

    def take(self, areas: Array) -> "Classification":
        """The result for some of the areas, given by their positions."""
        by_cluster, by_area = (
            {name: values[areas] for name, values in part.items()}
            for part in (self.by_cluster, self.by_area)
        )
        return replace(self, status=self.status[areas], by_cluster=by_cluster, by_area=by_area)

    def reordered(self, order: Array) -> "Classification":
        """The result with its clusters in another order."""
        by_cluster = {name: values.take(order, axis=1) for name, values in self.by_cluster.items()}
        return replace(self, by_cluster=by_cluster)


def _normalised(U: Array) -> Array:
    """Scale each row to sum to 1."""
    return U / np.einsum("ij->i", U)[:, None]  # `sum` is slow along short rows


def for_all_areas(values: Array, areas: Array, n_areas: int) -> Array:
    """Spread (c, classified areas) values into an (n, c) array, with NaN for the other areas."""
    full = np.full((n_areas, len(values)), np.nan)
    full[areas] = values.T
    return full
