"""What a set of weights looks like: its strongest links, its islands and its reach."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from ..checks import Array, check_whole, index_of
from ..compute.libraries import csgraph
from ..compute.sorting import rank_within
from ..compute.threads import in_parallel
from ..docstrings import documented
from ..geometry.geoseries import has_geometry
from ..geometry.locations import Coords, Locations
from ..geometry.places import Places
from .base import Weights
from .shared_docs import PARAMETERS
from .tables import WeightsLike, as_weights

SAMPLED_AREAS = 300


@dataclass(frozen=True)
class Survey:
    """The strongest links, islands and components of some weights, as `survey` finds them."""

    # One entry for each link, along which `sources` influence `targets`.
    targets: Array
    sources: Array
    shares: Array
    ranks: Array  # from 0 for a target's strongest
    distances: Array
    islands: Array  # areas that nothing influences
    components: Array  # a number for each area
    _find_halves: Callable[[], list[float]] = field(repr=False)

    @cached_property
    def half_distances(self) -> Array:
        """The distance within which half of an area's influence lies, for an even sample."""
        return np.array(self._find_halves())


@documented(PARAMETERS)
def survey(w: WeightsLike, coords: Coords, links: int = 3, lonlat: bool | None = None) -> Survey:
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
    weights, places = (
        as_weights(w, index_of(coords) if has_geometry(coords) else None),
        Locations.from_coords(coords, lonlat).places(),
    )
    outline = weights.outline(check_whole(links, "The number of links", 1, 100)).tocsr()
    outline.eliminate_zeros()
    pairs = outline.tocoo()
    targets, sources, shares = (
        v[pairs.row != pairs.col] for v in (pairs.row, pairs.col, pairs.data)
    )
    is_island = np.bincount(targets, minlength=weights.n_areas) == 0
    ranks = rank_within(targets, shares)
    kept = np.flatnonzero(ranks < links)
    kept = kept[np.argsort(targets[kept].astype(np.int64) * links + ranks[kept], kind="stable")]

    candidates = np.flatnonzero((places.of_area >= 0) & ~is_island)
    candidates = candidates[np.argsort(places.of_area[candidates], kind="stable")]
    sampled = candidates[:: max(len(candidates) // SAMPLED_AREAS, 1), None]
    return Survey(
        targets[kept],
        sources[kept],
        shares[kept],
        ranks[kept],
        places.distances(targets[kept], sources[kept]),
        np.flatnonzero(is_island),
        csgraph.connected_components(outline, directed=False)[1],
        partial(in_parallel, partial(_half_distance, weights, places), list(sampled)),
    )


def _half_distance(weights: Weights, places: Places, area: Array) -> float:
    """The distance within which half of one area's influence lies.

    Only the nearest areas are sorted, if they hold that half.
    """
    shares, distances = weights.rows(area)[0], places.distances_from(area)[0]
    for reach in np.sort(distances[::256])[[0, len(distances) // 4096]]:
        near = np.flatnonzero(distances <= reach)
        if shares[near].sum() >= 0.5:
            break
    else:
        near = np.flatnonzero(shares)
    near = near[np.argsort(distances[near])]
    return float(distances[near[np.searchsorted(np.cumsum(shares[near]), 0.5 - 1e-12)]])
