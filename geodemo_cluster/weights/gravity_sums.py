"""The gravity mean of many areas: a multipole sum between places, and sparse sums within them."""

from typing import Any

import numpy as np

from ..checks import Array
from ..compute import Backend, LinearMap
from ..libraries import sparse
from .matrices import entries
from .multipole.sums import Multipole
from .places import Places, flatten


class GravitySums:
    """The raw sums are `collect @ multipole + share @ pool + direct`. `extra` adds to the last."""

    def __init__(
        self,
        places: Places,
        masses: Array,
        decay: float,
        extra: Any,
        backend: Backend,
        memory_budget: float,
    ) -> None:
        self._backend, self._has_mass = backend, masses > 0
        areas = np.flatnonzero(places.of_area >= 0)
        occupied, place = np.unique(places.of_area[areas], return_inverse=True)
        xy, stretch = flatten(places.points[occupied])
        factor = (stretch[place] / np.sqrt(places.extent)) ** -decay
        largest = (masses[areas] * factor).max()
        charges = masses[areas] * factor / largest
        self._plan = plan = Multipole(
            xy, np.bincount(place, charges), decay, backend, memory_budget
        )
        slots, shape = plan.slots[place], (plan.slot_count, len(masses))
        self._charges = backend.sparse_map(
            entries(charges, slots, areas, shape), plan.dtype, reuse=True
        )
        self._collect = entries(factor * largest, areas, slots, shape[::-1])
        self._pool, self._share, own = _within_places(places, masses, decay)
        self._direct = extra - own

    def scaled(self, rough: bool) -> tuple[LinearMap, Array]:
        """The averager, and 1 / each row's total weight, which is 0 for an island."""
        backend, sums, ones = self._backend, self._plan.sums(rough), np.ones(len(self._has_mass))
        # Dividing by the same approximate sums keeps the rows at 1 and cancels much of the error.
        far = backend.to_host(sums(self._charges(backend.asarray(ones[None]))))[0]
        totals = self._collect @ far + self._share @ (self._pool @ ones) + self._direct @ ones
        influenced = (totals > 0) & (self._has_mass.sum() > self._has_mass)
        inverse = np.divide(1, totals, out=np.zeros_like(totals), where=influenced)
        scale = sparse.diags(inverse)
        direct = scale @ self._direct + sparse.diags(1.0 * ~influenced)
        collected, pooled, shared, added = (
            backend.sparse_map(matrix.tocsr())
            for matrix in (scale @ self._collect, self._pool, scale @ self._share, direct)
        )

        def average(M: Array) -> Array:
            mean = collected(sums(self._charges(M)))
            if self._pool.nnz:
                mean += shared(pooled(M))
            if direct.nnz:
                mean += added(M)
            return mean

        return average, inverse


def _within_places(places: Places, masses: Array, decay: float) -> tuple[Any, Any, Any]:
    """For areas that share a place: pooling them, sharing the pools, and each one's own part."""
    of_area, n = places.of_area, len(masses)
    areas = np.flatnonzero((of_area >= 0) & (np.bincount(of_area + 1)[of_area + 1] > 1))
    occupied, place = np.unique(of_area[areas], return_inverse=True)
    closeness = ((places.inner_distance[occupied] / places.extent) ** -decay)[place]
    return (
        entries(masses[areas], place, areas, (len(occupied), n)),
        entries(closeness, areas, place, (n, len(occupied))),
        entries(closeness * masses[areas], areas, areas, (n, n)),
    )
