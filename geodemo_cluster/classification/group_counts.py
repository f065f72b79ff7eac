"""How many groups each level has, and how they are shared among the parents."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from ..checks import Array, check_whole
from ..compute.threads import in_parallel
from ..data.table import Table
from ..engine.dataset import Dataset
from ..engine.explained import explained_variance
from ..engine.scaling import Scaling
from ..engine.screening import choose_scaler, count_distinct
from ..errors import InputError
from ..selection.sample import complete_sample, quick_labels
from .scheme import MAX_LEVELS, Scheme
from .subdivision import MAX_SUBGROUPS

GROWTH = 2.5  # of the groups from one level to the next, as in the UK's 8, 21 and 52
SAMPLE_SIZE = 1000  # of a parent's areas, on which its divisions are tried


@dataclass(frozen=True)
class Total:
    """The number of groups in a whole level. None is `GROWTH` times those of the level above."""

    groups: int | None = None

    def below(self, parents: int) -> int:
        return self.groups or int(GROWTH * parents + 0.5)


Counts = int | Sequence[int] | Total  # in all parents alike, in each, or in the level


def plan_levels(n_clusters: Any, subgroups: object, levels: int) -> tuple[int | str, list[Counts]]:
    """Find what the settings ask for: the number of clusters, and an entry for each lower level."""
    check_whole(levels, "The number of levels", 1, MAX_LEVELS)
    lower = parse_subgroups(subgroups)
    if np.iterable(n_clusters) and not isinstance(n_clusters, str):
        totals = [check_whole(total, "A level's number of groups", 2) for total in n_clusters]
        if lower:
            raise InputError("Give subgroups, or a list as n_clusters, but not both.")
        grow = all(above < below <= MAX_SUBGROUPS * above for above, below in pairwise(totals))
        if not (grow and 0 < len(totals) <= MAX_LEVELS):
            raise InputError(
                f"n_clusters lists the groups of up to {MAX_LEVELS} levels, such as [8, 21, 52]. "
                f"Each needs more than the one above, and at most {MAX_SUBGROUPS} times as many."
            )
        n_clusters, lower = totals[0], list(map(Total, totals[1:]))
    if n_clusters == "auto" and lower and isinstance(lower[0], list):
        n_clusters = len(lower[0])
    return n_clusters, lower + [Total()] * (levels - 1 - len(lower))


def planned_as(scheme: Scheme) -> dict[str, Any]:
    """Find the `n_clusters` and `subgroups` that would give a classification's levels again."""
    top, *lower = scheme.levels
    if any(level.total for level in lower):
        totals = [len(top.groups), *(level.total or len(level.groups) for level in lower)]
        if all(above < below for above, below in pairwise(totals)):
            return {"n_clusters": totals}
    subgroups = [level.method.n_clusters for level in lower if level.method]
    return {"n_clusters": len(top.groups), "subgroups": subgroups or None}


def parse_subgroups(subgroups: object) -> list[Counts]:
    """Read a number, a list or text such as "3,2,4;2" as an entry for each lower level."""
    if isinstance(subgroups, str):
        try:
            parts = [
                [int(n) for n in part.split(",")] for part in subgroups.split(";") if part.strip()
            ]
        except ValueError:
            raise InputError(
                f"Cannot read the subgroups '{subgroups}'. 3 gives three in each cluster, 3;2 adds "
                "a third level, and 3,2,4 gives a number for each cluster."
            ) from None
        subgroups = [part if len(part) > 1 else part[0] for part in parts]
    levels = [] if subgroups is None else subgroups if np.iterable(subgroups) else [subgroups]

    def checked(count: object) -> int:
        return check_whole(count, "A number of subgroups", 1, MAX_SUBGROUPS)

    found: list[Counts] = [
        [checked(count) for count in entry] if np.iterable(entry) else checked(entry)
        for entry in levels
    ]
    if len(found) >= MAX_LEVELS:
        raise InputError(
            f"A classification has at most {MAX_LEVELS} levels, so subgroups takes two entries. "
            "To give each cluster its own number, put them in one entry: [[3, 2, 4]] or 3,2,4."
        )
    return found


class Allotment:
    """Shares a level's groups among the parents, by the sum of squares that they would explain.

    Divisions are only tried, quickly and on a sample, so the method has no say.
    """

    def __init__(
        self, table: Table, scaling: Scaling, of_area: Array, parents: int, least_size: int
    ) -> None:
        self.samples = in_parallel(
            lambda parent: _sample(table, scaling, of_area == parent), range(parents)
        )
        self.sizes = np.bincount(of_area[of_area >= 0], minlength=parents)
        self.least_size = least_size
        self.limits = np.minimum(self.sizes // least_size, MAX_SUBGROUPS)  # of each one's groups
        self._explained = cache(self._try)

    def share(self, total: int) -> list[int]:
        """Give each parent one group, and each further one to the parent where it explains most."""
        counts, parents = [1] * len(self.sizes), range(len(self.sizes))
        for _ in range(total - len(counts)):
            gains = in_parallel(lambda parent: self._gain(parent, counts[parent]), parents)
            if max(gains) == -np.inf:
                break
            counts[int(np.argmax(gains))] += 1
        return counts

    def _gain(self, parent: int, count: int) -> float:
        if count >= self.limits[parent]:
            return -np.inf
        return self._explained(parent, count + 1) - self._explained(parent, count)

    def _try(self, parent: int, count: int) -> float:
        """Find the sum of squares between a parent's groups, or -inf if it cannot have so many."""
        X, size = self.samples[parent], self.sizes[parent]
        if count == 1 or count_distinct(X, count) < count:
            return 0 if count == 1 else -np.inf
        labels = quick_labels(X, np.ones(len(X)), count, starts=3)
        if np.bincount(labels, minlength=count).min() * size < self.least_size * len(X):
            return -np.inf
        return explained_variance(X, labels) * X.var(axis=0).sum() * size


def _sample(table: Table, scaling: Scaling, inside: Array) -> Array:
    """Scaled rows of some of a parent's areas. There are none if those do not differ."""
    try:
        own = Table(table.values[inside], table.names)
        scaler = choose_scaler(own, np.ones(len(own.values)), scaling)[0]
    except InputError:
        return np.empty((0, 0))
    return complete_sample(Dataset.from_arguments(own).scaled(scaler), scaler, SAMPLE_SIZE)[0]
