"""What a set of weights looks like: its strongest links, its islands and its reach."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Array, check_whole, index_of
from ..compute.threads import in_parallel
from ..docstrings import documented
from ..libraries import csgraph
from .geoseries import has_geometry
from .locations import Locations
from .matrices import rank_within
from .shared_docs import PARAMETERS
from .tables import as_weights

SAMPLED_AREAS = 300


@dataclass(frozen=True)
class Survey:
    # One entry for each link, along which `sources` influence `targets`.
    targets: Array
    sources: Array
    shares: Array
    ranks: Array  # from 0 for a target's strongest
    distances: Array
    islands: Array  # areas that nothing influences
    components: Array  # a number for each area
    half_distances: Array  # within which half of the influence lies, for an even sample of areas


@documented(PARAMETERS)
def survey(w: Any, coords: Any, links: int = 3, lonlat: bool | None = None) -> Survey:
    """The strongest links, the islands and the components of some weights.

    Parameters
    ----------
    w : Weights or libpysal graph
        The weights to survey.
    links : int
        How many of each area's strongest links to list.

    Returns
    -------
    Survey
        Areas are rows of `coords`. Distances are kilometres on the globe, or else in its units.

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> coords = [[0, 0], [1, 0], [3, 0]]
    >>> weights.survey(weights.within(coords, 1.5), coords).islands.tolist()
    [2]
    """
    w, places = (
        as_weights(w, index_of(coords) if has_geometry(coords) else None),
        Locations.from_coords(coords, lonlat).places(),
    )
    outline = w.outline(check_whole(links, "The number of links", 1, 100)).tocsr()
    outline.eliminate_zeros()
    pairs = outline.tocoo()
    targets, sources, shares = (
        v[pairs.row != pairs.col] for v in (pairs.row, pairs.col, pairs.data)
    )
    is_island = np.bincount(targets, minlength=w.n_areas) == 0
    ranks = rank_within(targets, shares)
    kept = np.flatnonzero(ranks < links)
    kept = kept[np.argsort(targets[kept].astype(np.int64) * links + ranks[kept], kind="stable")]

    candidates = np.flatnonzero((places.of_area >= 0) & ~is_island)
    candidates = candidates[np.argsort(places.of_area[candidates], kind="stable")]
    sampled = candidates[:: max(len(candidates) // SAMPLED_AREAS, 1), None]
    halves = in_parallel(
        lambda area: _half_distance(w.rows(area)[0], places.distances_from(area)[0]), list(sampled)
    )
    return Survey(
        targets[kept],
        sources[kept],
        shares[kept],
        ranks[kept],
        places.distances(targets[kept], sources[kept]),
        np.flatnonzero(is_island),
        csgraph.connected_components(outline, directed=False)[1],
        np.array(halves),
    )


def _half_distance(shares: Array, distances: Array) -> float:
    """Only the nearest areas are sorted, if they hold half of the influence."""
    for reach in np.sort(distances[::256])[[0, len(distances) // 4096]]:
        near = np.flatnonzero(distances <= reach)
        if shares[near].sum() >= 0.5:
            break
    else:
        near = np.flatnonzero(shares)
    near = near[np.argsort(distances[near])]
    return float(distances[near[np.searchsorted(np.cumsum(shares[near]), 0.5 - 1e-12)]])
