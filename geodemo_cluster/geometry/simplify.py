"""Simplifying outlines by Douglas and Peucker's rule, so that neighbours still meet.

Rings are cut where their neighbours change. A stretch between two such junctions is measured in
whole numbers, so it loses the same vertices in each ring that has it, whichever way that runs.
"""

from dataclasses import replace

import numpy as np

from ..checks import Array
from ..compute.sorting import ranges
from ..compute.threads import blocks, in_parallel
from .rings import Rings, following

GRID_BITS = 30  # so that a cross product fits in 64
MIN_WORTH = 1 / 1000  # of a ring's width. A vertex that strays less from a line is never kept.
RINGS_PER_BLOCK = 512


def simplified(rings: Rings, max_vertices: int) -> Rings:
    """Drop the vertices that matter least, until at most `max_vertices` or only junctions remain.

    A border is held to the scale of the smaller area beside it, so towns keep their detail. No
    ring may repeat its first vertex.
    """
    if len(rings.xy) <= max_vertices:
        return rings
    low = rings.xy.min(axis=0)
    cell = (rings.xy.max(axis=0) - low).max() / (2**GRID_BITS - 1) or 1
    x, y = (((rings.xy[:, axis] - low[axis]) / cell).astype(np.int64) for axis in (0, 1))
    widths = np.sqrt(abs(ring_areas(rings))).clip(cell) / cell
    is_fixed, scales = _junctions_and_scales(x << GRID_BITS | y, rings.starts, widths)

    def measure(block: slice) -> Array:
        starts = rings.starts[block.start : block.stop + 1]
        own = slice(starts[0], starts[-1])
        return _worth(x[own], y[own], starts - starts[0], is_fixed[own], scales[own])

    worth = np.concatenate(in_parallel(measure, blocks(len(widths), RINGS_PER_BLOCK)))
    kept = is_fixed | (worth > np.partition(worth, -max_vertices - 1)[-max_vertices - 1])
    starts = np.append(0, np.cumsum(kept))[rings.starts]
    return replace(rings, xy=rings.xy[kept], starts=starts)


def ring_areas(rings: Rings) -> Array:
    """Measure each ring's area, which is negative if it runs clockwise."""
    x, y = rings.xy.T
    after = following(rings.starts)
    return np.add.reduceat((x - x[after]) * (y + y[after] - 2 * y[0]), rings.starts[:-1]) / 2


def _junctions_and_scales(keys: Array, starts: Array, widths: Array) -> tuple[Array, Array]:
    """Mark the vertices that must stay, and give each the least width of the rings that share it.

    A ring with fewer than two junctions, such as an island, keeps its two ends from west to east.
    """
    counts, order = np.diff(starts), np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    repeats = np.diff(firsts, append=len(keys))

    def among_equals(reduce: np.ufunc, values: Array) -> Array:
        found = np.empty_like(values)
        found[order] = reduce.reduceat(values[order], firsts).repeat(repeats)
        return found

    after = following(starts)
    beside = keys[after]
    beside[after] += keys  # the sum of both neighbours, which is the same in either direction
    is_fixed = among_equals(np.logical_or, beside != among_equals(np.minimum, beside))
    is_loose = (np.add.reduceat(is_fixed, starts[:-1]) < 2).repeat(counts)
    for extreme in (np.minimum, np.maximum):
        is_fixed |= is_loose & (keys == extreme.reduceat(keys, starts[:-1]).repeat(counts))
    scales = among_equals(np.minimum, widths.astype(np.float32).repeat(counts))
    # A vertex of one ring alone may lie on the edge of a small neighbour that lacks it.
    alone = order[firsts[repeats == 1]]
    scales[alone] = scales[alone].clip(max=np.median(widths))
    return among_equals(np.logical_or, is_fixed), scales


def _worth(x: Array, y: Array, starts: Array, is_fixed: Array, scales: Array) -> Array:
    """Find the largest tolerance, as a share of its scale, at which each vertex is kept."""
    counts, fixed = np.diff(starts), np.flatnonzero(is_fixed)
    # Each ring is turned to start at a fixed vertex, and is closed.
    turns = fixed[np.searchsorted(fixed, starts[:-1])] - starts[:-1]
    ring, steps = ranges(turns, turns + counts + 1)
    walk = starts[ring] + steps % counts[ring]
    x, y, scales = x[walk], y[walk], scales[walk]
    worth = np.where(is_fixed[walk], np.inf, 0)
    undecided = np.flatnonzero(worth == 0)
    while len(undecided):
        firsts = np.flatnonzero(np.diff(undecided, prepend=-2) > 1)
        sizes = np.diff(firsts, append=len(undecided))
        a, b = undecided[firsts] - 1, undecided[firsts] + sizes
        east, north = x[b] - x[a], y[b] - y[a]
        dx, dy = x[undecided] - x[a].repeat(sizes), y[undecided] - y[a].repeat(sizes)
        strays = abs(dx * north.repeat(sizes) - dy * east.repeat(sizes))
        lengths = np.hypot(east, north)
        strays = np.where((lengths == 0).repeat(sizes), abs(dx) + abs(dy), strays)  # a loop
        farthest = np.maximum.reduceat(strays, firsts)
        found = np.minimum(farthest / lengths.clip(1) / scales[a + 1], worth[[a, b]].min(axis=0))
        is_open = (found > MIN_WORTH).repeat(sizes)
        is_chosen = is_open & (strays == farthest.repeat(sizes))
        worth[undecided[is_chosen]] = found.repeat(sizes)[is_chosen]
        undecided = undecided[is_open & ~is_chosen]
    by_vertex = np.empty(len(is_fixed), np.float32)
    by_vertex[walk] = worth
    return by_vertex
