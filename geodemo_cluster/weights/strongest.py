"""Finding each area's strongest gravity links without looking at all pairs."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..checks import Array
from ..compute.libraries import KDTree, Sparse, sparse_from_entries, spatial
from ..compute.threads import blocks, in_parallel
from ..geometry.places import Places

MAX_SEARCHED = 256  # nearest areas of one mass class; only a decay near 0 would need more


def strongest_sources(
    places: Places,
    masses: Array,
    between: Callable[[Array, Array], Array],
    decay: float,
    count: int,
) -> Sparse:
    """A sparse matrix that marks each area's `count` strongest sources, and the heaviest area.

    Sources are searched class by class of mass, until no farther one of the class could compete.
    """
    n, sources = len(masses), np.flatnonzero(masses > 0)
    targets = np.flatnonzero(places.of_area >= 0)
    points = places.points[places.of_area]
    best, strengths = np.zeros((n, count), np.intp), np.zeros((n, count))
    # Searches for neighbouring targets find their data in the cache.
    targets = targets[np.argsort(places.of_area[targets], kind="stable")]
    classes = np.floor(np.log2(np.where(masses > 0, masses, np.nan)) / 2)

    def improve(tree: KDTree, members: Array, searched: int, rows: Array) -> Array:
        """Try the nearest of a class. Returns the mass that a farther one needs to compete."""
        distances, nearest = tree.query(points.take(rows, axis=0), np.arange(searched) + 1)
        found, known = members[nearest], best.take(rows, axis=0)
        # Those of this class that a narrower search found are among these again.
        kept = strengths.take(rows, axis=0) * (classes[known] != classes[members[0]])
        pulls = np.hstack([kept, between(rows[:, None], found) * (found != rows[:, None])])
        top = np.argsort(-pulls, axis=1)[:, :count] + pulls.shape[1] * np.arange(len(rows))[:, None]
        best[rows], strengths[rows] = np.hstack([known, found]).take(top), pulls.take(top)
        return strengths[rows, -1] * (distances[:, -1] / places.extent) ** decay

    for level in np.unique(classes[sources])[::-1]:
        members = targets[classes[targets] == level]
        tree = spatial.KDTree(points[members], balanced_tree=False)
        heaviest = masses[members].max()
        pending, searched = targets, 0
        while pending.size and searched < min(len(members), MAX_SEARCHED):
            searched = min(max(4 * searched, count + 1), len(members))
            parts = [pending[part] for part in blocks(len(pending), 2**16 // searched)]
            needed = in_parallel(partial(improve, tree, members, searched), parts)
            pending = pending[heaviest > np.concatenate(needed)]
    rows = np.nonzero(strengths)[0]
    others = targets[targets != masses.argmax()]
    rows = np.append(rows, others)
    columns = np.append(best[strengths > 0], np.full(len(others), masses.argmax()))
    return sparse_from_entries(np.ones(len(rows)), rows, columns, (n, n))
