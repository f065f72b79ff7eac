"""The two factors of a gravity weight, pop_j^b / d_ij^a, with their checks."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amounts, check_number
from ..data.read_table import read_aloud

MAX_POWER = 16  # beyond this, weights leave the range of float64


def check_decay(distance_decay: float) -> float:
    return check_number(distance_decay, "The distance decay (a)", 0, MAX_POWER)


def as_masses(population: ArrayLike | None, n_areas: int, population_power: float) -> Array:
    """The masses pop^b, scaled to at most 1. An area with no people has none, whatever b is."""
    power = check_number(population_power, "The population power (b)", 0, MAX_POWER)
    if population is None:
        return np.ones(n_areas)
    people = as_amounts(read_aloud(population, "The population"), n_areas, "The population")
    return np.where(people > 0, (people / (people.max() or 1)) ** power, 0)


def attraction(masses: Array, distances: Array, decay: float) -> Array:
    """The pull mass / distance^decay, and 0 where the distance is NaN or infinite."""
    return np.where(np.isfinite(distances), masses * distances**-decay, 0)
