"""Weights that follow shared borders and flows: contiguity, NE and SIM2 (Son 2015)."""

from dataclasses import replace

import numpy as np

from ..checks import check_choice, check_number
from ..compute.libraries import Sparse, sparse, sparse_from_entries
from ..docstrings import documented
from ..errors import InputError
from ..geometry.borders import shared_borders
from ..geometry.borders.matching import Borders
from ..geometry.geoseries import GeoFrame, has_geometry
from ..geometry.ids import AreaIds
from ..geometry.locations import Coords, Locations, Population, population_of
from .all_pairs import gravity
from .base import Weights
from .decay import MAX_POWER, as_masses, attraction, check_decay
from .matrices import SparseWeights
from .neighbourhood import GIVEN, Neighbourhood
from .shared_docs import PARAMETERS
from .tables import MatrixLike, as_links


@documented(PARAMETERS)
def contiguity(
    borders: GeoFrame | Borders,
    kind: str = "queen",
    coords: Coords | None = None,
    population: Population = None,
    distance_decay: float = 0,
    population_power: float = 1,
    border_power: float = 1,
    lonlat: bool | None = None,
) -> Weights:
    """Weights between areas that touch.

    Parameters
    ----------
    borders : GeoSeries, GeoDataFrame or Borders
        Polygons, or what `shared_borders` found in them.
    kind : {"queen", "rook", "length"}
        Neighbours share a point, share an edge, or count by its length p. With a decay, "length"
        gives NE's weights, p^c / d^a.
    coords : GeoSeries, GeoDataFrame or array of shape (n_areas, 2), optional
        Where the areas lie. A decay needs it, unless `borders` holds the polygons.

    Returns
    -------
    Weights

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> from shapely import box
    >>> shapes = [box(0, 0, 1, 1), box(1, 0, 2, 1), box(2, 1, 3, 2)]
    >>> weights.contiguity(weights.shared_borders(shapes), "rook")
    <Weights: 3 areas, 2 links, 1 island>
    """
    check_choice(kind, "kind", ("queen", "rook", "length"))
    areas = borders if has_geometry(borders) else coords
    if has_geometry(borders):
        coords, ids = borders if coords is None else coords, AreaIds(list(borders.index))
        borders = replace(shared_borders(borders, lonlat), ids=ids)
    if not isinstance(borders, Borders):
        raise InputError("borders must be a GeoSeries, a GeoDataFrame or from shared_borders.")
    population = population_of(population, areas, borders.ids)
    pairs = (borders.touching if kind == "queen" else borders.lengths).tocoo()
    pulls = as_masses(population, pairs.shape[0], population_power)[pairs.col]
    if kind == "length" and pairs.nnz:
        pulls = pulls * (pairs.data / pairs.data.mean()) ** _check_power(border_power, "border")
    if check_decay(distance_decay):
        located = None if coords is None else Locations.from_coords(coords, lonlat)
        if located is None or located.xy.shape[:1] != pairs.shape[:1]:
            raise InputError("A distance decay needs coords, with a row for each area.")
        places = located.matched_to(
            borders.ids.values if borders.ids else None, "the borders"
        ).places()
        distances = places.distances(pairs.row, pairs.col) / places.extent
        pulls = attraction(pulls, distances, distance_decay)
    power = border_power if kind == "length" else None
    recipe = Neighbourhood.from_builder(
        kind, population, distance_decay, population_power, border_power=power
    )
    built = SparseWeights(sparse_from_entries(pulls, pairs.row, pairs.col, pairs.shape))
    return built.identified(borders.ids, recipe)


@documented(PARAMETERS)
def sim2(
    coords: Coords,
    population: Population = None,
    borders: Borders | MatrixLike | None = None,
    migration: MatrixLike | None = None,
    distance_decay: float = 3,
    population_power: float = 1,
    border_power: float = 1,
    migration_power: float = 1,
    lonlat: bool | None = None,
) -> Weights:
    """Gravity over all pairs, times (1 + p / mean p)^c (1 + IM / mean IM)^e.

    Returns
    -------
    Weights

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> coords = [[0, 0], [1, 0], [3, 0]]
    >>> flows = [[0, 0, 5], [0, 0, 0], [0, 0, 0]]
    >>> weights.sim2(coords, migration=flows, distance_decay=1).toarray()[0].round(2).tolist()
    [0.0, 0.6, 0.4]
    """
    base = gravity(coords, population, distance_decay, population_power, lonlat)
    return with_interaction(base, borders, migration, border_power, migration_power)


@documented(PARAMETERS)
def with_interaction(
    base: Weights,
    borders: Borders | MatrixLike | None = None,
    migration: MatrixLike | None = None,
    border_power: float = 1,
    migration_power: float = 1,
) -> Weights:
    """Any weights, times SIM2's factors for borders and migration.

    Parameters
    ----------
    base : Weights
        The weights to multiply.

    Returns
    -------
    Weights

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> coords = [[0, 0], [1, 0], [3, 0]]
    >>> flows = [[0, 0, 5], [0, 0, 0], [0, 0, 0]]
    >>> w = weights.with_interaction(weights.nearest(coords, 2), migration=flows)
    >>> w.toarray()[0].round(2).tolist()
    [0.0, 0.33, 0.67]
    """
    ids, recipe = base.area_ids, base.recipe
    if borders is not None:
        lengths = as_links(
            borders.lengths if isinstance(borders, Borders) else borders, "borders", base.n_areas
        )
        if ids and (own := getattr(borders, "ids", None)):
            rows = replace(own, binding=ids.binding).positions_of(
                ids.values, "the borders", "the weights"
            )
            lengths = lengths if rows is None else lengths[rows][:, rows]
        base = base.boosted(_interaction_boost(lengths, _check_power(border_power, "border")))
        is_repeatable = isinstance(borders, Borders) and not recipe.powers[2]
        recipe = (
            replace(recipe, border_power=border_power) if is_repeatable else Neighbourhood(GIVEN)
        )
    if migration is not None:
        flows = as_links(migration, "migration", base.n_areas)
        base = base.boosted(
            _interaction_boost(flows + flows.T, _check_power(migration_power, "migration"))
        )
        recipe = (
            Neighbourhood(GIVEN)
            if recipe.has_flows
            else replace(recipe, has_flows=True, flow_power=migration_power)
        )
    return base.identified(ids, recipe)


def _check_power(power: float, what: str) -> float:
    return check_number(power, f"The {what} power", 0, MAX_POWER)


def _interaction_boost(amounts: Sparse, power: float) -> Sparse:
    """The factor (1 + amount / mean)^power of each pair, less 1."""
    boost = sparse.csr_matrix(amounts, copy=True)
    boost.eliminate_zeros()
    if boost.nnz:
        boost.data = np.expm1(power * np.log1p(boost.data / boost.data.mean()))
    return boost
