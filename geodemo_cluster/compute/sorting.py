"""Sorting by several keys, of which the first nearly always decides."""

from collections.abc import Callable

import numpy as np

from ..checks import Array


def sorted_order(first: Array, tie_breaks: Callable[[Array], Array]) -> Array:
    """As `np.lexsort`, several times faster.

    `tie_breaks` gives more keys (keys, items) for some items. The earlier ones count more.
    """
    order = np.argsort(first)
    is_repeat = first[order[1:]] == first[order[:-1]]
    is_tied = np.append(is_repeat, False) | np.append(False, is_repeat)
    if (tied := np.sort(order[is_tied])).size:
        order[is_tied] = tied[np.lexsort([*tie_breaks(tied)[::-1], first[tied]])]
    return order
