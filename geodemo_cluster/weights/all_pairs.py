"""Gravity weights over all pairs of areas."""

import numpy as np

from ..checks import Array, check_number
from ..compute import Backend, LinearMap, choose_backend
from ..compute.libraries import Sparse, sparse, sparse_from_entries
from ..compute.threads import blocks, in_parallel
from ..docstrings import documented
from ..geometry.locations import Coords, Locations, Population, population_of
from ..geometry.places import Places
from .base import Weights, normalise_rows
from .decay import as_masses, attraction, check_decay
from .gravity_sums import GravitySums
from .matrices import dense_averager
from .neighbourhood import Neighbourhood
from .shared_docs import PARAMETERS
from .strongest import strongest_sources

DENSE_UP_TO = 4000
ROUGH_FROM = 30_000  # areas, over which a centre's mean cancels the errors of rough sums
MEMORY_BUDGET = 2e9


@documented(PARAMETERS)
def gravity(
    coords: Coords,
    population: Population = None,
    distance_decay: float = 3,
    population_power: float = 1,
    lonlat: bool | None = None,
    memory_budget: float = MEMORY_BUDGET,
) -> "GravityWeights":
    """Gravity weights between all areas, pop_j^b / d_ij^a, in linear time and memory.

    Parameters
    ----------
    memory_budget : float
        The most bytes that the NumPy back end stores to speed up products.

    Returns
    -------
    Weights

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> coords = [[0, 0], [1, 0], [3, 0]]
    >>> weights.gravity(coords, distance_decay=1).toarray()[0].round(2).tolist()
    [0.0, 0.75, 0.25]
    """
    locations = Locations.from_coords(coords, lonlat)
    places, population = locations.places(), population_of(population, coords, locations.ids)
    masses = as_masses(population, len(places.of_area), population_power)
    budget = check_number(memory_budget, "memory_budget", 0)
    built = GravityWeights(places, masses, check_decay(distance_decay), budget)
    recipe = Neighbourhood.from_builder("all", population, distance_decay, population_power)
    return built.identified(locations.ids, recipe)


class GravityWeights(Weights):
    """Gravity between all pairs of areas, held as places and masses.

    `boost` is sparse, and multiplies the weight of each pair by 1 + its entry.
    """

    def __init__(
        self,
        places: Places,
        masses: Array,
        decay: float,
        memory_budget: float,
        boost: Sparse | None = None,
    ) -> None:
        super().__init__(len(masses))
        self.places, self.decay, self.memory_budget = places, decay, memory_budget
        self.masses = np.where(places.of_area >= 0, masses, 0)
        self.boost = sparse.csr_matrix(self.shape) if boost is None else boost

    def _describe(self) -> str:
        return f"all pairs by gravity with decay {self.decay:g}"

    def between(self, targets: Array, sources: Array) -> Array:
        """Gravity between different areas, before the boost and the scaling of rows."""
        return self._pull(self.masses[sources], self.places.distances(targets, sources))

    def _pull(self, masses: Array, distances: Array) -> Array:
        return attraction(masses, distances / self.places.extent, self.decay)

    def rows(self, areas: Array) -> Array:
        out = np.empty((len(areas), self.n_areas))

        def fill(part: slice) -> None:
            raw = self._pull(self.masses, self.places.distances_from(areas[part]))
            if self.boost.nnz:
                raw *= 1 + self.boost[areas[part]].toarray()
            out[part] = normalise_rows(raw, areas[part])

        in_parallel(fill, blocks(len(areas), 2**16 // self.n_areas))
        return out

    def arranged(self, areas: Array) -> Array:
        """Sort many areas by place, so that moving their values to the tree stays in the cache."""
        if len(areas) < ROUGH_FROM:
            return areas
        return areas[np.argsort(self.places.of_area[areas] * len(areas) + np.arange(len(areas)))]

    def boosted(self, boost: Sparse) -> Weights:
        both = (self.boost + boost + self.boost.multiply(boost)).tocsr()
        return GravityWeights(self.places, self.masses, self.decay, self.memory_budget, both)

    def outline(self, count: int) -> Sparse:
        found = strongest_sources(self.places, self.masses, self.between, self.decay, count)
        pairs = (found + self.boost).tocoo()
        raw = sparse_from_entries(
            self.between(pairs.row, pairs.col), pairs.row, pairs.col, self.shape
        )
        raw += raw.multiply(self.boost)
        if not raw.nnz:
            return raw
        backend = choose_backend("cpu", self.n_areas)[0]
        return sparse.diags(self._sums(backend).inverse_totals()) @ raw

    def _restrict(self, areas: Array, influence: Array) -> Weights:
        return GravityWeights(
            self.places.subset(areas),
            self.masses[areas] * influence,
            self.decay,
            self.memory_budget,
            self.boost[areas][:, areas] if self.boost.nnz else None,
        )

    def _build_averager(self, backend: Backend) -> LinearMap:
        if not self.masses.any():
            return lambda M: M.copy()
        if self.n_areas <= DENSE_UP_TO:
            return dense_averager(self.toarray(), backend)
        return self._sums(backend).averager(rough=False)

    def _build_rough_averager(self, backend: Backend) -> LinearMap:
        if self.n_areas < ROUGH_FROM or not self.masses.any():
            return self.averager(backend)
        return self._sums(backend).averager(rough=True)

    def _sums(self, backend: Backend) -> GravitySums:
        def build() -> GravitySums:
            pairs = self.boost.tocoo()
            boosts = pairs.data * self.between(pairs.row, pairs.col)
            extra = sparse_from_entries(boosts, pairs.row, pairs.col, self.shape)
            return GravitySums(
                self.places, self.masses, self.decay, extra, backend, self.memory_budget
            )

        return self._cached("sums", backend, build)
