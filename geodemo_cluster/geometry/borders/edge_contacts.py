"""Where edges that are not identical run side by side, cross or touch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import KDTree
from ...compute.sorting import along_a_curve
from ...compute.threads import blocks
from .edges import Edges, sole_owners
from .surfaces import FlatSurface

TOLERANCE = 0.01  # the widest gap that is a sliver, as a share of the narrower ring's width
BOW_TOLERANCE = 0.1  # the same, where reprojecting a long edge explains the gap
ROUNDING = 1e-8  # of that width; a smaller gap is no gap
SHORTEST = 1e-7  # of that width; a shorter run is a point
STEEPEST = np.tan(np.radians(30))  # between edges that run side by side
EDGES_PER_BLOCK = 65536
PAIRS_PER_BLOCK = 32768


@dataclass(frozen=True)
class Contacts:
    """All that some edges meet. Places along an edge are shares of its length."""

    edges: Array  # those that were examined, in rising order

    # Stretches of an open edge that have another beside them:
    edge: Array
    beside: Array
    low: Array
    high: Array
    low_gap: Array  # signed
    high_gap: Array
    is_exact: Array
    # Places where an edge is crossed:
    crossed: Array
    crossed_by: Array
    crossed_at: Array
    # Vertices that lie on an edge, or within a sliver of it:
    vertex: Array
    vertex_on: Array
    vertex_is_exact: Array


def find_contacts(edges: Edges, surface: FlatSurface) -> Iterator[Contacts]:
    """Yield the contacts of one compact block of edges after another, to bound the memory."""
    if not len(edges.start):
        return
    order = np.argsort(along_a_curve(np.array([edges.start.real, edges.start.imag])))
    search, nothing = _EdgeSearch(edges, surface, order), np.empty(0, dtype=np.int64)
    for block in blocks(len(order), EDGES_PER_BLOCK):
        progress.report(block.start / len(order))
        examined = np.sort(order[block])
        found = [_compare(edges, nothing, nothing, surface)]
        found += [_compare(edges, *pairs, surface) for pairs in search.close_pairs(examined)]
        yield Contacts(examined, *map(np.concatenate, zip(*found, strict=True)))


def _tolerance(width: Array, length: Array, surface: FlatSurface) -> Array:
    """The widest gap beside each edge that counts as a sliver."""
    # Lines drawn in fine detail leave fine slivers. This also bounds the pairs to compare.
    sliver = np.minimum(TOLERANCE * width, length)
    return np.maximum(sliver, np.minimum(BOW_TOLERANCE * width, surface.bow(length)))


class _EdgeSearch:
    """A search for edges that lie close together.

    Edges of like size share a tree, so that long ones do not widen the search among short.
    """

    def __init__(self, edges: Edges, surface: FlatSurface, order: Array) -> None:
        self._edges, self._surface, self._owner = edges, surface, sole_owners(edges.owners)
        tolerance = _tolerance(edges.width, edges.length, surface)
        self._margin = surface.span(tolerance, self._middle(slice(None)))
        self._classes = list(self._by_size(order))  # a tree of points in order builds faster

    def _middle(self, chosen: Array | slice) -> Array:
        return self._edges.start[chosen] + self._edges.step[chosen] / 2

    def _by_size(self, chosen: Array) -> Iterator[tuple[Array, KDTree, float]]:
        """The members of each class of size, the tree of their middles, and their reach."""
        radius = np.abs(self._edges.step[chosen]) / 2 + self._margin[chosen]
        size_class = np.frexp(radius)[1]
        for size in np.unique(size_class):
            progress.report()
            members = chosen[size_class == size]
            tree = self._surface.tree(self._middle(members))
            yield members, tree, radius[size_class == size].max()

    def close_pairs(self, chosen: Array) -> Iterator[tuple[Array, Array]]:
        """Blocks of a chosen edge and one that it may meet, not both closed nor of one area."""
        edges, owner = self._edges, self._owner
        pairs = []
        for asking, tree, reach in self._by_size(chosen):
            for others, other_tree, other_reach in self._classes:
                progress.report()
                near = tree.sparse_distance_matrix(
                    other_tree, reach + other_reach, output_type="ndarray"
                )
                a, b = asking[near["i"]], others[near["j"]]
                wanted = (owner[a] != owner[b]) | ((owner[a] < 0) & (a != b))
                a, b = a[wanted], b[wanted]
                wanted = (edges.is_open[a] | edges.is_open[b]) & self._boxes_meet(a, b)
                pairs.append((a[wanted], b[wanted]))
        first, second = np.hstack(pairs)
        for part in blocks(len(first), PAIRS_PER_BLOCK):
            progress.report()
            yield first[part], second[part]

    def _boxes_meet(self, a: Array, b: Array) -> Array:
        start, margin = self._edges.start, self._margin[a] + self._margin[b]
        one, other = self._edges.step[a] / 2, self._edges.step[b] / 2
        apart = self._surface.step(start[a] + one, start[b] + other)
        meet = np.abs(apart.real) <= np.abs(one.real) + np.abs(other.real) + margin
        return meet & (np.abs(apart.imag) <= np.abs(one.imag) + np.abs(other.imag) + margin)


def _compare(edges: Edges, edge: Array, other: Array, surface: FlatSurface) -> tuple[Array, ...]:
    """The fields of `Contacts` for each `other` as seen from its `edge`."""
    start, step = edges.start[edge], edges.step[edge]
    middle = start + step / 2
    direction = surface.measured(step, middle)
    length = np.abs(direction)
    # Turn the plane so that the edge runs along the real axis from 0 to `length`.
    turn = direction.conj() / length
    other_step = edges.step[other]
    to_other = surface.step(middle, edges.start[other] + other_step / 2) + (step - other_step) / 2
    tail = surface.measured(to_other, middle) * turn
    run = surface.measured(other_step, middle) * turn
    head = tail + run
    width = np.minimum(edges.width[edge], edges.width[other])
    tolerance = _tolerance(width, np.maximum(edges.length[edge], edges.length[other]), surface)
    rounding = ROUNDING * width
    both_open = edges.is_open[edge] & edges.is_open[other]

    is_parallel = np.abs(run.imag) < STEEPEST * np.abs(run.real)
    slope = run.imag / np.where(is_parallel, run.real, np.inf)
    low = np.minimum(tail.real, head.real).clip(0, length)
    high = np.maximum(tail.real, head.real).clip(0, length)
    low_gap, high_gap = (tail.imag + slope * (end - tail.real) for end in (low, high))
    gap = (np.abs(low_gap) + np.abs(high_gap)) / 2
    beside = both_open & is_parallel & (high - low > SHORTEST * width) & (gap <= tolerance)

    straddles = np.minimum(tail.imag, head.imag) < -rounding
    straddles &= np.maximum(tail.imag, head.imag) > rounding
    crossing = tail.real - tail.imag * run.real / np.where(straddles, run.imag, np.inf)
    crosses = straddles & (crossing > 0) & (crossing < length)

    vertex = np.array([edges.tail[other], edges.head[other]])
    ends = np.array([tail, head])
    distance = np.abs(ends - ends.real.clip(0, length))
    is_on = distance <= np.where(both_open, tolerance, rounding)
    return (
        edge[beside],
        other[beside],
        (low / length)[beside],
        (high / length)[beside],
        low_gap[beside],
        high_gap[beside],
        (gap <= rounding)[beside],
        edge[crosses],
        other[crosses],
        (crossing / length)[crosses],
        vertex[is_on],
        np.array([edge, edge])[is_on],
        (distance <= rounding)[is_on],
    )
