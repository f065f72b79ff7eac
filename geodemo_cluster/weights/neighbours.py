"""Local neighbourhoods. Neighbours count equally unless a decay or a population is given."""

import math
from functools import partial

import numpy as np

from ..checks import Array, check_number, check_whole
from ..compute import progress
from ..compute.libraries import Sparse, sparse, sparse_from_entries, spatial
from ..compute.threads import blocks, in_parallel
from ..docstrings import documented
from ..errors import InputError
from ..geometry.globe import EARTH_RADIUS_KM
from ..geometry.locations import Coords, Locations, Population, population_of
from ..geometry.places import Places
from .base import Weights
from .decay import as_masses, attraction, check_decay
from .matrices import SparseWeights
from .neighbourhood import Neighbourhood
from .pooled import PooledWeights
from .shared_docs import PARAMETERS

MAX_LINKS = 50_000_000
TIE = 1e-9  # relative difference within which two distances are the same
Links = tuple[Array, Array, Array, Array]  # target places, source places, shares and distances


@documented(PARAMETERS)
def nearest(
    coords: Coords,
    k: int = 6,
    population: Population = None,
    distance_decay: float = 0,
    population_power: float = 1,
    lonlat: bool | None = None,
) -> Weights:
    """Each area's k nearest. Those that tie for the last place share it, so order never matters.

    Parameters
    ----------
    k : int
        The number of neighbours.

    Returns
    -------
    Weights

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> coords = [[0, 0], [1, 0], [3, 0]]
    >>> (weights.nearest(coords, k=1) @ [10, 20, 30]).round().tolist()
    [20.0, 10.0, 20.0]
    """
    locations = Locations.from_coords(coords, lonlat)
    places, population = locations.places(), population_of(population, coords, locations.ids)
    check_whole(k, "The number of neighbours (k)", 1)
    _check_link_count(k * len(places.points))
    counts = np.bincount(places.of_area + 1, minlength=len(places.points) + 1)[1:]
    tree = spatial.KDTree(places.points, leafsize=16, balanced_tree=False)
    links: list[Links] = []

    def search(width: int, rows: Array) -> tuple[Links, Array]:
        """The links of the places that are settled, and the others."""
        distances, found = tree.query(places.points[rows], np.arange(width) + 1)
        shares, may_go_on = _shares(distances, counts[found] - (found == rows[:, None]), k)
        may_go_on &= width < len(counts)
        at = np.nonzero(shares * ~may_go_on[:, None])
        return (rows[at[0]], found[at], shares[at], distances[at]), rows[may_go_on]

    pending, width = np.arange(len(counts)), k + 2
    while pending.size:
        width = min(width, len(counts))
        parts = [pending[part] for part in blocks(len(pending), 2**16 // width)]
        settled, unsure = zip(*in_parallel(partial(search, width), parts), strict=True)
        links += settled
        pending, width = np.concatenate(unsure), 4 * width
        del settled
    pulls = population, distance_decay, population_power
    built = _weights_from_links(places, links, *pulls)
    return built.identified(
        locations.ids, Neighbourhood.from_builder("nearest", *pulls, neighbours=k)
    )


def _shares(distances: Array, counts: Array, k: int) -> tuple[Array, Array]:
    """The share of each found place's areas that counts, and whether ties may lie further on."""
    last = np.minimum((np.cumsum(counts, axis=1) < k).sum(axis=1), counts.shape[1] - 1)
    cutoff = np.take_along_axis(distances, last[:, None], axis=1)
    nearer = distances < cutoff * (1 - TIE)
    tied = ~nearer & (distances <= cutoff * (1 + TIE))
    left = (k - (counts * nearer).sum(axis=1)) / np.maximum((counts * tied).sum(axis=1), 1)
    return (nearer + tied * np.minimum(left, 1)[:, None]) * (counts > 0), tied[:, -1]


@documented(PARAMETERS)
def within(
    coords: Coords,
    radius: float,
    population: Population = None,
    distance_decay: float = 0,
    population_power: float = 1,
    lonlat: bool | None = None,
) -> Weights:
    """All areas within a radius.

    Parameters
    ----------
    radius : float
        In kilometres on the globe, and else in the units of `coords`.

    Returns
    -------
    Weights

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> coords = [[0, 0], [1, 0], [3, 0]]
    >>> weights.within(coords, radius=1.5)
    <Weights: 3 areas, 2 links, 1 island>
    """
    locations = Locations.from_coords(coords, lonlat)
    places, population = locations.places(), population_of(population, coords, locations.ids)
    reach = check_number(radius, "The radius", 0, above=True) * (1 + TIE)
    if locations.lonlat:
        reach = 2 * EARTH_RADIUS_KM * math.sin(min(reach / EARTH_RADIUS_KM, math.pi) / 2)
    tree, found = spatial.KDTree(places.points, balanced_tree=False), []
    probes = places.points[:: max(len(places.points) // 500, 1)]
    _check_link_count(tree.query_ball_point(probes, reach, return_length=True).mean() * tree.n)
    for part in blocks(tree.n, 4096):
        progress.report()
        rows = tree.indices[part]
        pairs = spatial.KDTree(tree.data[rows]).sparse_distance_matrix(
            tree, reach, output_type="ndarray"
        )
        found.append((rows[pairs["i"]], pairs["j"], np.ones(len(pairs)), pairs["v"]))
    pulls = population, distance_decay, population_power
    built = _weights_from_links(places, found, *pulls)
    return built.identified(
        locations.ids, Neighbourhood.from_builder("radius", *pulls, radius=radius)
    )


def _check_link_count(links: float) -> None:
    if links > MAX_LINKS:
        raise InputError(
            f"This neighbourhood has about {links:,.0f} links, and the limit is {MAX_LINKS:,}. "
            "Make it smaller, or use all pairs, which has no limit."
        )


def _pull_matrix(places: Places, links: list[Links], decay: float, rows: Array) -> Sparse:
    """The links as a matrix, with each place at its entry in `rows`.

    It empties `links`, so that they are not held twice.
    """
    parts, rows = [], rows.astype(np.int32)
    while links:
        targets, sources, shares, distances = links.pop(0)
        if decay:
            distances = np.where(targets == sources, places.inner_distance[targets], distances)
            shares = attraction(shares, distances / places.extent, decay)
        parts.append((shares, rows[targets], rows[sources]))
    pulls, targets, sources = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()
    return sparse_from_entries(pulls, targets, sources, (len(places.of_area),) * 2)


def _weights_from_links(
    places: Places,
    links: list[Links],
    population: Population,
    decay: float,
    population_power: float,
) -> Weights:
    """Weights between areas, from links between their places."""
    located, place = places.of_area >= 0, places.of_area.clip(0)
    masses = as_masses(population, len(located), population_power) * located
    rows, decay = np.arange(len(places.points)), check_decay(decay)
    if located.sum() > len(rows):
        reach = _pull_matrix(places, links, decay, rows)[:, : len(rows)][place]
        return PooledWeights((sparse.diags(1.0 * located) @ reach).tocsr(), place, masses)
    rows[place[located]] = np.flatnonzero(located)
    reach = _pull_matrix(places, links, decay, rows)
    reach.data *= masses[reach.indices]
    return SparseWeights(reach)
