"""Where edges that are not identical run side by side, cross or touch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.threads import blocks
from .edges import Edges
from .surfaces import Plane

TOLERANCE = 0.01  # the widest gap that is a sliver, as a share of the narrower ring's width
BOW_TOLERANCE = 0.1  # the same, where reprojecting a long edge explains the gap
ROUNDING = 1e-8  # of that width; a smaller gap is no gap
SHORTEST = 1e-7  # of that width; a shorter run is a point
STEEPEST = np.tan(np.radians(30))  # between edges that run side by side
EDGES_PER_BLOCK = 16384


@dataclass(frozen=True)
class Contacts:
    """Places along an edge are shares of its length."""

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


def find_contacts(edges: Edges, surface: Plane) -> Contacts:
    nothing = np.empty(0, dtype=np.int64)
    found = [_compare(edges, nothing, nothing, surface)]
    for first, second in _close_pairs(edges, surface):
        edge, other = np.append(first, second), np.append(second, first)
        found.append(_compare(edges, edge, other, surface))
    columns = []
    for parts in zip(*found, strict=True):
        progress.report()
        columns.append(np.concatenate(parts))
    return Contacts(*columns)


def _tolerance(width: Array, length: Array, surface: Plane) -> Array:
    # Lines drawn in fine detail leave fine slivers. This also bounds the pairs to compare.
    sliver = np.minimum(TOLERANCE * width, length)
    return np.maximum(sliver, np.minimum(BOW_TOLERANCE * width, surface.bow(length)))


def _close_pairs(edges: Edges, surface: Plane) -> Iterator[tuple[Array, Array]]:
    """Blocks of pairs of edges that may be in contact, not both closed nor both of one area.

    Edges of like size share a tree, so that long ones do not widen the search among short ones.
    """
    middle = edges.start + edges.step / 2
    margin = surface.span(_tolerance(edges.width, edges.length, surface), middle)
    radius = np.abs(edges.step) / 2 + margin
    half_x, half_y = np.abs(edges.step.real) / 2 + margin, np.abs(edges.step.imag) / 2 + margin
    owner = edges.sole_owner()
    size_class = np.frexp(radius)[1]
    searched = []
    done = 0
    for size in np.unique(size_class):
        members = np.flatnonzero(size_class == size)
        tree, reach = surface.tree(middle[members]), radius[members].max()
        searched.append((members, tree, reach))
        for block in blocks(len(members), EDGES_PER_BLOCK):
            asking = members[tree.indices[block]]  # in the tree's order, a block is compact
            asking_tree = surface.tree(middle[asking])
            pairs = []
            for others, other_tree, other_reach in searched:
                progress.report(done / len(radius))
                near = asking_tree.sparse_distance_matrix(
                    other_tree, reach + other_reach, output_type="ndarray"
                )
                a, b = asking[near["i"]], others[near["j"]]
                wanted = (owner[a] != owner[b]) | (owner[a] < 0)
                wanted &= edges.is_open[a] | edges.is_open[b]
                if others is members:
                    wanted &= a < b
                a, b = a[wanted], b[wanted]
                apart = surface.step(middle[a], middle[b])
                boxes_meet = np.abs(apart.real) <= half_x[a] + half_x[b]
                boxes_meet &= np.abs(apart.imag) <= half_y[a] + half_y[b]
                pairs.append((a[boxes_meet], b[boxes_meet]))
            first, second = np.hstack(pairs)
            for part in blocks(len(first), 4 * EDGES_PER_BLOCK):
                progress.report()
                yield first[part], second[part]
            done += len(asking)


def _compare(edges: Edges, edge: Array, other: Array, surface: Plane) -> tuple[Array, ...]:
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
