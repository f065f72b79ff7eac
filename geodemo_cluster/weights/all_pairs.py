"""Gravity weights over all pairs of areas."""

from typing import Any

import numpy as np

from ..checks import Array, check_number
from ..compute import Backend, LinearMap, choose_backend
from ..compute.threads import blocks, in_parallel
from ..libraries import sparse
from .base import Weights, normalise_rows
from .decay import as_masses, attraction, check_decay
from .hierarchy.multipole import Multipole
from .matrices import dense_averager, entries
from .places import Places, as_points, flatten
from .strongest import strongest_sources

DENSE_UP_TO = 4000
MEMORY_BUDGET = 2e9


def gravity(
    coords: Any,
    population: Any = None,
    distance_decay: float = 3,
    population_power: float = 1,
    lonlat: bool = False,
    memory_budget: float = MEMORY_BUDGET,
) -> "GravityWeights":
    """w_ij = pop_j^b / d_ij^a between all areas, in time and memory linear in their number.

    `coords` is n x 2, with NaN for an area that has no location. With `lonlat` it holds degrees,
    and distances are chords through the globe. `memory_budget` caps, in bytes, what the NumPy
    back end stores to speed up products.
    """
    places = Places.of(as_points(coords, lonlat))
    masses = as_masses(population, len(places.of_area), population_power)
    budget = check_number(memory_budget, "memory_budget", 0)
    return GravityWeights(places, masses, check_decay(distance_decay), budget)


class GravityWeights(Weights):
    """`boost` is sparse, and multiplies the weight of each pair by 1 + its entry."""

    def __init__(
        self, places: Places, masses: Array, decay: float, memory_budget: float, boost: Any = None
    ) -> None:
        super().__init__(len(masses))
        self.places, self.decay, self.memory_budget = places, decay, memory_budget
        self.masses = np.where(places.of_area >= 0, masses, 0)
        self.boost = sparse.csr_matrix(self.shape) if boost is None else boost

    def between(self, targets: Array, sources: Array) -> Array:
        """Gravity between different areas, before the boost and the scaling of rows."""
        distances = self.places.distances(targets, sources) / self.places.extent
        return attraction(self.masses[sources], distances, self.decay)

    def rows(self, areas: Array) -> Array:
        out, everyone = np.empty((len(areas), self.n_areas)), np.arange(self.n_areas)

        def fill(part: slice) -> None:
            raw = self.between(areas[part, None], everyone)
            if self.boost.nnz:
                raw *= 1 + self.boost[areas[part]].toarray()
            out[part] = normalise_rows(raw, areas[part])

        in_parallel(fill, blocks(len(areas), 2**16 // self.n_areas))
        return out

    def boosted(self, boost: Any) -> Weights:
        both = (self.boost + boost + self.boost.multiply(boost)).tocsr()
        return GravityWeights(self.places, self.masses, self.decay, self.memory_budget, both)

    def outline(self, count: int) -> Any:
        found = strongest_sources(self.places, self.masses, self.between, self.decay, count)
        pairs = (found + self.boost).tocoo()
        raw = entries(self.between(pairs.row, pairs.col), pairs.row, pairs.col, self.shape)
        raw += raw.multiply(self.boost)
        if not raw.nnz:
            return raw
        return sparse.diags(self._raw_parts(choose_backend("cpu", self.n_areas)[0])[0]) @ raw

    def _restrict(self, areas: Array, influence: Array) -> Weights:
        return GravityWeights(
            self.places.subset(areas),
            self.masses[areas] * influence,
            self.decay,
            self.memory_budget,
            self.boost[areas][:, areas],
        )

    def _build_averager(self, backend: Backend) -> LinearMap:
        if not self.masses.any():
            return lambda M: M.copy()
        if self.n_areas <= DENSE_UP_TO:
            return dense_averager(self.toarray(), backend)
        inverse_totals, far, collect, pool, share, direct = self._raw_parts(backend)
        scale = sparse.diags(inverse_totals)
        direct = scale @ direct + sparse.diags(1.0 * (inverse_totals == 0))
        collected, pooled, shared, added = (
            backend.sparse_map(matrix.tocsr())
            for matrix in (scale @ collect, pool, scale @ share, direct)
        )

        def average(M: Array) -> Array:
            mean = collected(far(M))
            if pool.nnz:
                mean += shared(pooled(M))
            if direct.nnz:
                mean += added(M)
            return mean

        return average

    def _raw_parts(self, backend: Backend) -> tuple[Array, LinearMap, Any, Any, Any, Any]:
        """1 / row totals, then the parts of the raw sums: collect @ far + share @ pool + direct."""
        far, collect = self._between_places(backend)
        pool, share, direct = self._within_places()
        pairs = self.boost.tocoo()
        boosts = pairs.data * self.between(pairs.row, pairs.col)
        direct += entries(boosts, pairs.row, pairs.col, self.shape)
        # Dividing by the same approximate sums keeps the rows at 1 and cancels much of the error.
        ones = np.ones(self.n_areas)
        far_totals = backend.to_host(far(backend.asarray(ones[None])))[0]
        totals = collect @ far_totals + share @ (pool @ ones) + direct @ ones
        has_mass = self.masses > 0
        influenced = (totals > 0) & (has_mass.sum() > has_mass)
        inverse = np.divide(1, totals, out=np.zeros_like(totals), where=influenced)
        return inverse, far, collect, pool, share, direct

    def _between_places(self, backend: Backend) -> tuple[LinearMap, Any]:
        """Sums over the areas at other places, and the matrix that reads each area's from them."""
        areas = np.flatnonzero(self.places.of_area >= 0)
        occupied, place = np.unique(self.places.of_area[areas], return_inverse=True)
        xy, stretch = flatten(self.places.points[occupied])
        factor = (stretch[place] / np.sqrt(self.places.extent)) ** -self.decay
        charges = self.masses[areas] * factor
        largest = charges.max()
        plan = Multipole(xy, np.bincount(place, charges / largest), self.decay)
        slots, shape = plan.slots[place], (plan.slot_count, self.n_areas)
        place_charges = backend.sparse_map(
            entries(charges / largest, slots, areas, shape), plan.dtype
        )
        sums = plan.sums(backend, self.memory_budget)
        return lambda M: sums(place_charges(M)), entries(factor * largest, slots, areas, shape).T

    def _within_places(self) -> tuple[Any, Any, Any]:
        """Matrices for areas that share a place: their sums are `share @ pool + direct`."""
        of_area = self.places.of_area
        areas = np.flatnonzero((of_area >= 0) & (np.bincount(of_area + 1)[of_area + 1] > 1))
        occupied, place = np.unique(of_area[areas], return_inverse=True)
        closeness = (self.places.inner_distance[occupied] / self.places.extent) ** -self.decay
        shape = len(occupied), self.n_areas
        return (
            entries(self.masses[areas], place, areas, shape),
            entries(closeness[place], place, areas, shape).T,
            entries(-closeness[place] * self.masses[areas], areas, areas, self.shape),
        )
