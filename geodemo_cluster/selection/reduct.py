"""The fewest variables whose labels tell rows apart as well as all of them do.

Q(B) is the sum of the squared sizes of the groups of rows with equal labels on the variables B.
A row's labels are summed into one random 64-bit key, so grouping by any B is one sort.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute.threads import blocks, in_parallel


@dataclass(frozen=True)
class Reduct:
    """The chosen variables, and how much each variable matters."""

    chosen: list[int]  # in the order of choice
    core: Array  # whether each variable alone tells some rows apart
    significance: Array  # what Q / n² rises by without each variable, from all of them
    gains: dict[int, float]  # what Q / n² fell by when each was chosen


class RowKeys:
    """Random numbers for the labels, whose sums tell rows with different labels apart."""

    def __init__(self, labels: Array) -> None:
        self.labels = labels
        shape = len(labels), int(labels.max(initial=0)) + 1
        self._table = np.random.default_rng(0).integers(0, 2**64, shape, np.uint64)

    def each(self, variables: Array, rows: Array | slice = slice(None)) -> Array:
        """The rows' keys on each of the variables, as (variables, rows)."""
        return np.array([self._table[j].take(self.labels[j][rows]) for j in variables])

    def joint(self, variables: Array) -> Array:
        """The rows' keys on all the variables together."""
        total = np.zeros(self.labels.shape[1], np.uint64)
        for j in variables:
            total += self._table[j].take(self.labels[j])
        return total


def squared_sizes(keys: Array, weights: Array) -> Array:
    """Q, the sum of the squared sizes of groups with equal keys, for each row of `keys`."""
    if not keys.size:
        return np.zeros(len(keys))
    uniform = (weights == weights[0]).all()
    order = None if uniform else keys.argsort(axis=1)
    keys = np.sort(keys, axis=1)
    is_first = np.ones(keys.shape, bool)
    np.not_equal(keys[:, 1:], keys[:, :-1], out=is_first[:, 1:])
    starts = np.flatnonzero(is_first)
    if uniform:
        sizes = np.diff(starts, append=keys.size) * weights[0]
    else:
        sizes = np.add.reduceat(weights[order].ravel(), starts)
    return np.add.reduceat(sizes**2, np.searchsorted(starts, np.arange(len(keys)) * keys.shape[1]))


def find_reduct(labels: Array, weights: Array, tolerance: float = 0) -> Reduct:
    """Choose variables greedily until they tell the rows apart as well as all of them do.

    `labels` is (variables, rows). With a tolerance, it starts empty and stops that close to Q(A).
    """
    keys, variables, squared_total = (
        RowKeys(labels),
        np.arange(len(labels)),
        weights.sum() ** 2 or 1,
    )

    def for_each(among: Array, build: Callable[[Array], Array], weights: Array) -> Array:
        parts = [among[part] for part in blocks(len(among), 2**16 // max(len(weights), 1))]
        return np.concatenate(in_parallel(lambda part: squared_sizes(build(part), weights), parts))

    def q_of(joint: Array) -> float:
        return float(squared_sizes(joint[None], weights)[0])

    everything = keys.joint(variables)
    least = q_of(everything)
    exact = least * (1 + 1e-13)
    goal = exact + tolerance * squared_total
    without = for_each(variables, lambda part: everything - keys.each(part), weights)
    core = without > exact
    chosen: list[int] = [] if tolerance else np.flatnonzero(core).tolist()
    first_added, joint, gains = len(chosen), keys.joint(np.array(chosen, int)), {}

    now = q_of(joint)
    while now > goal and len(chosen) < len(labels):
        # A row that is alone in its group stays alone, and so cannot sway the choice.
        _, group, sizes = np.unique(joint, return_inverse=True, return_counts=True)
        rows, left = np.flatnonzero(sizes[group] > 1), np.setdiff1d(variables, chosen)
        crowded = joint[rows]
        scores = for_each(left, lambda part: crowded + keys.each(part, rows), weights[rows])  # noqa: B023
        best = int(left[scores.argmin()])
        chosen.append(best)
        joint += keys.joint(np.array([best]))
        before, now = now, q_of(joint)
        gains[best] = (before - now) / squared_total
    for variable in chosen[first_added:][::-1]:
        reduced = joint - keys.joint(np.array([variable]))
        if q_of(reduced) <= goal:
            joint = reduced
            chosen.remove(variable)
    return Reduct(chosen, core, (without - least).clip(0) / squared_total, gains)
