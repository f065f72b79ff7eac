"""Crossing the 180° meridian, on a map whose x repeats with a `period`, the world's width."""

from dataclasses import replace

import numpy as np

from ..checks import Array
from .rings import Rings, following

SHORT_EDGE = 10.001 / 360  # of the world's width


def whole_turns(east: Array, period: float) -> Array:
    """How many turns round the world to take off each step in x, so that it goes the short way."""
    return np.rint(east / period)


def short_way(east: Array, period: float = 360) -> Array:
    """Steps in x, each taken the short way round the world."""
    return east - period * whole_turns(east, period)


def equivalent_shifts(period: float) -> tuple[float, ...]:
    """The shifts in x that lead to the same place. A map that does not repeat has period 0."""
    return (0, -period, period) if period else (0,)


def without_jumps(x: Array, jumps: Array, starts: Array, period: float) -> Array:
    """The x of some paths, made continuous. `jumps` are the `whole_turns` after each vertex."""
    so_far = np.cumsum(jumps) - jumps
    return x - period * (so_far - so_far[starts[:-1]].repeat(np.diff(starts)))


def unwrapped(rings: Rings, period: float, is_line: Array | bool = False) -> tuple[Rings, Array]:
    """Join up the rings that cross the edge of the world. Also returns the shapes that have one.

    An edge from 170° to -170° may run either way round. It runs as it is drawn, unless its ring
    crosses and comes back, and both the crossings and the ring's mean edge are then short.
    `is_line` marks the paths that are not closed, and so need not come back.
    """
    if not (len(rings.xy) and period and np.ptp(rings.xy[:, 0]) > period / 2):
        return rings, np.empty(0, np.intp)
    starts, counts = rings.starts[:-1], np.diff(rings.starts)
    east, north = (rings.xy[following(rings.starts, is_line)] - rings.xy).T
    jumps, gaps = whole_turns(east, period), abs(short_way(east, period))
    widest_gaps = np.maximum.reduceat(gaps * abs(jumps), starts) / period
    crosses = (
        ((np.add.reduceat(jumps, starts) == 0) | is_line)
        & (widest_gaps > 3e-6)  # an edge from -180° to 180° runs the whole way round
        & (widest_gaps <= SHORT_EDGE)
        & (np.add.reduceat(np.hypot(gaps, north), starts) / period <= SHORT_EDGE * counts)
    )
    x = without_jumps(rings.xy[:, 0], jumps * crosses.repeat(counts), rings.starts, period)
    # Each hole goes to the side of the world where its outline now lies.
    outlines = np.flatnonzero(~rings.is_hole)[np.cumsum(~rings.is_hole) - 1]
    middles = (np.minimum.reduceat(x, starts) + np.maximum.reduceat(x, starts)) / 2
    turns = whole_turns(middles[outlines] - middles, period) * crosses[outlines]
    xy = np.column_stack([x + period * turns.repeat(counts), rings.xy[:, 1]])
    return replace(rings, xy=xy), rings.area_of_ring[crosses]
