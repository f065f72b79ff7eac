"""Finding each area's strongest gravity links without looking at all pairs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..checks import Array
from ..compute.threads import blocks, in_parallel
from ..libraries import spatial
from .matrices import entries
from .places import Places

WIDEST_SEARCH = 256  # nearest areas of one mass class; only a decay near 0 would need more


def strongest_sources(
    places: Places,
    masses: Array,
    between: Callable[[Array, Array], Array],
    decay: float,
    count: int,
) -> Any:
    """A sparse matrix that marks each area's `count` strongest sources, and the heaviest area.

    Sources are searched class by class of mass, until no farther one of the class could compete.
    """
    n, sources = len(masses), np.flatnonzero(masses > 0)
    targets = np.flatnonzero(places.of_area >= 0)
    points = places.points[places.of_area]
    best, strengths = np.zeros((n, count), np.intp), np.zeros((n, count))
    # Searches for neighbouring targets find their data in the cache.
    targets = targets[spatial.cKDTree(points[targets], balanced_tree=False).indices]

    def improve(tree: Any, members: Array, searched: int, rows: Array) -> Array:
        """With the nearest of a class. Returns the mass that a farther one needs to compete."""
        distances, nearest = tree.query(points[rows], np.arange(searched) + 1)
        found = members[nearest]
        known = (found[..., None] == best[rows, None]) & (strengths[rows, None] > 0)
        is_new = (found != rows[:, None]) & ~known.any(axis=2)
        pulls = np.hstack([strengths[rows], between(rows[:, None], found) * is_new])
        top = np.argsort(-pulls, axis=1)[:, :count]
        best[rows] = np.take_along_axis(np.hstack([best[rows], found]), top, axis=1)
        strengths[rows] = np.take_along_axis(pulls, top, axis=1)
        return strengths[rows, -1] * (distances[:, -1] / places.extent) ** decay

    classes = np.floor(np.log2(masses[sources]) / 2)
    for level in np.unique(classes)[::-1]:
        members = sources[classes == level]
        tree, heaviest = spatial.KDTree(points[members]), masses[members].max()
        pending, searched = targets, 0
        while pending.size and searched < min(len(members), WIDEST_SEARCH):
            searched = min(max(4 * searched, count + 1), len(members))
            parts = [pending[part] for part in blocks(len(pending), 2**16 // searched)]
            needed = in_parallel(partial(improve, tree, members, searched), parts)
            pending = pending[heaviest > np.concatenate(needed)]
    rows = np.nonzero(strengths)[0]
    others = targets[targets != masses.argmax()]
    rows = np.append(rows, others)
    columns = np.append(best[strengths > 0], np.full(len(others), masses.argmax()))
    return entries(np.ones(len(rows)), rows, columns, (n, n))
