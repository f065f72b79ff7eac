"""The gravity mean of many areas: a multipole sum between places, and sparse sums within them."""

import threading
from collections.abc import Callable

import numpy as np

from ..checks import Array
from ..compute import Backend, LinearMap
from ..compute.libraries import Sparse, sparse, sparse_from_entries
from ..geometry.places import Places, flatten
from .multipole.sums import Multipole

Finisher = Callable[[Array, Array], Array]  # from values and their multipole sums, to their means


class GravitySums:
    """The sums behind gravity weights, without a matrix of all pairs.

    The raw sums are `collect @ multipole + share @ pool + direct`. `extra` adds to the last.
    """

    def __init__(
        self,
        places: Places,
        masses: Array,
        decay: float,
        extra: Sparse,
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
            sparse_from_entries(charges, slots, areas, shape), plan.dtype, reuse=True
        )
        self._collect = sparse_from_entries(factor * largest, areas, slots, shape[::-1])
        self._pool, self._share, own = _within_places(places, masses, decay)
        self._direct = extra - own

    def inverse_totals(self) -> Array:
        """The reciprocal of each row's total weight, or 0 for an island."""
        return self._inverse(self._plan.sums(rough=False)([self._unit_charges()])[0])

    def averager(self, rough: bool) -> LinearMap:
        """The function from values to their weighted means.

        Its first use finds the rows' totals too, which saves evaluating the kernel again.
        """
        sums, lock = self._plan.sums(rough), threading.Lock()
        finishers: list[Finisher] = []

        def average(M: Array) -> Array:
            with lock:
                if not finishers:
                    unit_charges = self._unit_charges()
                    far, far_totals = sums([self._charges(M), unit_charges])
                    finishers.append(self._finisher(self._inverse(far_totals), reuse=rough))
                    return finishers[0](M, far)
            return finishers[0](M, sums([self._charges(M)])[0])

        return average

    def _unit_charges(self) -> Array:
        return self._charges(self._backend.asarray(np.ones((1, len(self._has_mass))))).copy()

    def _inverse(self, far_totals: Array) -> Array:
        # Dividing by the same approximate sums keeps the rows at 1 and cancels much of the error.
        far, ones = self._backend.to_host(far_totals)[0], np.ones(len(self._has_mass))
        totals = self._collect @ far + self._share @ (self._pool @ ones) + self._direct @ ones
        influenced = (totals > 0) & (self._has_mass.sum() > self._has_mass)
        return np.divide(1, totals, out=np.zeros_like(totals), where=influenced)

    def _finisher(self, inverse: Array, reuse: bool) -> Finisher:
        """The last step of a mean: add the sums within places, and scale the rows."""
        scale = sparse.diags(inverse)
        direct = scale @ self._direct + sparse.diags(1.0 * (inverse == 0))
        collect = self._collect.copy()
        collect.data *= inverse.repeat(np.diff(collect.indptr))
        collected = self._backend.sparse_map(collect, reuse=reuse)
        pooled, shared, added = (
            self._backend.sparse_map(matrix.tocsr())
            for matrix in (self._pool, scale @ self._share, direct)
        )
        has_pools, has_direct = self._pool.nnz, direct.nnz

        def finish(M: Array, far: Array) -> Array:
            mean = collected(far)
            if has_pools:
                mean += shared(pooled(M))
            if has_direct:
                mean += added(M)
            return mean

        return finish


def _within_places(places: Places, masses: Array, decay: float) -> tuple[Sparse, Sparse, Sparse]:
    """Matrices for the areas that share a place: to pool them, to share out, and their own part."""
    of_area, n = places.of_area, len(masses)
    areas = np.flatnonzero((of_area >= 0) & (np.bincount(of_area + 1)[of_area + 1] > 1))
    occupied, place = np.unique(of_area[areas], return_inverse=True)
    closeness = ((places.inner_distance[occupied] / places.extent) ** -decay)[place]
    return (
        sparse_from_entries(masses[areas], place, areas, (len(occupied), n)),
        sparse_from_entries(closeness, areas, place, (n, len(occupied))),
        sparse_from_entries(closeness * masses[areas], areas, areas, (n, n)),
    )
