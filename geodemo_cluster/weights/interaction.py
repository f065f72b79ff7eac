"""Weights that follow shared borders and flows: contiguity, NE and SIM2 (Son 2015)."""

from typing import Any

import numpy as np

from ..checks import check_choice, check_number
from ..errors import InputError
from ..libraries import sparse
from .all_pairs import gravity
from .base import Weights
from .decay import STEEPEST, as_masses, attraction, check_decay
from .matrices import SparseWeights, entries
from .places import Places, as_points
from .tables import as_links


def contiguity(
    borders: Any,
    kind: str = "queen",
    coords: Any = None,
    population: Any = None,
    distance_decay: float = 0,
    population_power: float = 1,
    border_power: float = 1,
    lonlat: bool = False,
) -> Weights:
    """Areas that touch (queen), share an edge (rook), or count by its length to a power (length).

    `borders` comes from `shared_borders`. A decay needs `coords`; with `kind="length"` it gives
    NE's weights, p^c / d^a.
    """
    check_choice(kind, "kind", ("queen", "rook", "length"))
    pairs = (borders.touching if kind == "queen" else borders.lengths).tocoo()
    pulls = as_masses(population, pairs.shape[0], population_power)[pairs.col]
    if kind == "length" and pairs.nnz:
        pulls = pulls * (pairs.data / pairs.data.mean()) ** _check_power(border_power, "border")
    if check_decay(distance_decay):
        if coords is None or len(coords) != pairs.shape[0]:
            raise InputError("A distance decay needs coords, with a row for each area.")
        places = Places.from_points(as_points(coords, lonlat))
        distances = places.distances(pairs.row, pairs.col) / places.extent
        pulls = attraction(pulls, distances, distance_decay)
    return SparseWeights(entries(pulls, pairs.row, pairs.col, pairs.shape))


def sim2(
    coords: Any,
    population: Any = None,
    borders: Any = None,
    migration: Any = None,
    distance_decay: float = 3,
    population_power: float = 1,
    border_power: float = 1,
    migration_power: float = 1,
    lonlat: bool = False,
) -> Weights:
    """Gravity over all pairs, times (1 + p / mean p)^c (1 + IM / mean IM)^e.

    `borders` comes from `shared_borders`, or is a matrix of lengths. `migration[i, j]` is the
    flow from i to j, and IM sums both directions.
    """
    base = gravity(coords, population, distance_decay, population_power, lonlat)
    return with_interaction(base, borders, migration, border_power, migration_power)


def with_interaction(
    base: Weights,
    borders: Any = None,
    migration: Any = None,
    border_power: float = 1,
    migration_power: float = 1,
) -> Weights:
    """Any weights, times SIM2's factors for borders and migration."""
    if borders is not None:
        lengths = as_links(getattr(borders, "lengths", borders), "borders", base.n_areas)
        base = base.boosted(_boost(lengths, _check_power(border_power, "border")))
    if migration is not None:
        flows = as_links(migration, "migration", base.n_areas)
        base = base.boosted(_boost(flows + flows.T, _check_power(migration_power, "migration")))
    return base


def _check_power(power: float, what: str) -> float:
    return check_number(power, f"The {what} power", 0, STEEPEST)


def _boost(amounts: Any, power: float) -> Any:
    boost = sparse.csr_matrix(amounts, copy=True)
    boost.eliminate_zeros()
    if boost.nnz:
        boost.data = np.expm1(power * np.log1p(boost.data / boost.data.mean()))
    return boost
