"""Sorting by several keys or by place, and other arithmetic on indices."""

from collections.abc import Callable
from itertools import product

import numpy as np

from ..checks import Array

KEY_BITS = 60


def sorted_order(first: Array, tie_breaks: Callable[[Array], Array]) -> Array:
    """The order that sorts by `first` and then by more keys, several times faster than lexsort.

    `tie_breaks` gives more keys (keys, items) for some items. The earlier ones count more.
    """
    order = np.argsort(first)
    is_repeat = first[order[1:]] == first[order[:-1]]
    is_tied = np.append(is_repeat, False) | np.append(False, is_repeat)
    if (tied := np.sort(order[is_tied])).size:
        order[is_tied] = tied[np.lexsort([*tie_breaks(tied)[::-1], first[tied]])]
    return order


def z_order(cells: Array) -> Array:
    """Positions on a Z-shaped curve, for (axes, points) whole numbers that share `KEY_BITS`."""
    axes, digits = len(cells), np.arange(1024, dtype=np.int64)
    spread = np.sum([((digits >> bit) & 1) << (axes * bit) for bit in range(10)], axis=0)
    keys = np.zeros(cells.shape[1], np.int64)
    for shift, axis in product(range(0, KEY_BITS // axes, 10), range(axes)):
        keys |= (spread << (shift * axes + axis))[(cells[axis] >> shift) & 1023]
    return keys


def along_a_curve(points: Array) -> Array:
    """The `z_order` of (axes, points) coordinates. It keeps near points near in memory too."""
    shifted = points - points.min(axis=1, keepdims=True)
    shifted *= (2 ** (KEY_BITS // len(points)) - 1) / (shifted.max() or 1)
    return z_order(shifted.astype(np.int64))


def rank_within(groups: Array, values: Array) -> Array:
    """Each value's rank in its group, from 0 for the largest."""
    order, ranks = np.lexsort([-values, groups]), np.empty(len(groups), np.intp)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Expand ranges into all their numbers. Returns the range of each number, then the numbers."""
    counts = stops - starts
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (stops - np.cumsum(counts))[which]
