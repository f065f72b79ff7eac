"""Finding each area's strongest gravity links without looking at all pairs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.threads import blocks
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
    classes = np.floor(np.log2(masses[sources]) / 2)
    for level in np.unique(classes)[::-1]:
        members = sources[classes == level]
        tree, heaviest = spatial.KDTree(points[members]), masses[members].max()
        pending, searched = targets, 0
        while pending.size and searched < min(len(members), WIDEST_SEARCH):
            searched, again = min(max(4 * searched, count + 1), len(members)), []
            for part in blocks(len(pending), 2**18 // searched):
                progress.report()
                rows = pending[part]
                distances, nearest = tree.query(points[rows], np.arange(searched) + 1, workers=-1)
                found = members[nearest]
                known = (found[..., None] == best[rows, None]) & (strengths[rows, None] > 0)
                is_new = (found != rows[:, None]) & ~known.any(axis=2)
                pulls = np.hstack([strengths[rows], between(rows[:, None], found) * is_new])
                top = np.argsort(-pulls, axis=1)[:, :count]
                best[rows] = np.take_along_axis(np.hstack([best[rows], found]), top, axis=1)
                strengths[rows] = np.take_along_axis(pulls, top, axis=1)
                reach = (distances[:, -1] / places.extent) ** decay
                again.append(rows[heaviest > strengths[rows, -1] * reach])
            pending = np.concatenate(again)
    rows = np.nonzero(strengths)[0]
    others = targets[targets != masses.argmax()]
    rows = np.append(rows, others)
    columns = np.append(best[strengths > 0], np.full(len(others), masses.argmax()))
    return entries(np.ones(len(rows)), rows, columns, (n, n))
