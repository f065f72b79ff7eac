"""What a set of weights looks like: its strongest links, its islands and its reach."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Array, check_whole, index_of
from ..compute import progress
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
    islands = np.setdiff1d(np.arange(w.n_areas), targets)
    ranks = rank_within(targets, shares)
    kept = np.flatnonzero(ranks < links)
    kept = kept[np.lexsort([ranks[kept], targets[kept]])]

    candidates = np.setdiff1d(np.flatnonzero(places.of_area >= 0), islands)
    candidates = candidates[np.argsort(places.of_area[candidates], kind="stable")]
    halves = []
    for area in candidates[:: max(len(candidates) // SAMPLED_AREAS, 1)]:
        progress.report()
        row = w.rows(np.array([area]))[0]
        linked = np.flatnonzero(row)
        distances = places.distances(area, linked)
        order = np.argsort(distances)
        halves.append(distances[order[np.searchsorted(np.cumsum(row[linked[order]]), 0.5 - 1e-12)]])
    return Survey(
        targets[kept],
        sources[kept],
        shares[kept],
        ranks[kept],
        places.distances(targets[kept], sources[kept]),
        islands,
        csgraph.connected_components(outline, directed=False)[1],
        np.array(halves),
    )
