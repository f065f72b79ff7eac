"""Which points and boxes meet which boxes. A box is a row of left, bottom, right and top."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.sorting import KEY_BITS, ranges, z_order

BITS = KEY_BITS // 2  # of a cell's number along one axis
BATCH = 2**17


def batches(costs: Array, max_cost: int = BATCH) -> list[slice]:
    """Cut a list into slices whose costs each add up to about `max_cost`."""
    cuts = np.flatnonzero(np.diff(np.cumsum(costs) // max_cost)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(costs)])]


def meet(a: Array, b: Array) -> Array:
    """Whether each box of `a` touches or overlaps its box of `b`."""
    return (a[:, 0] <= b[:, 2]) & (b[:, 0] <= a[:, 2]) & (a[:, 1] <= b[:, 3]) & (b[:, 1] <= a[:, 3])


def widened(boxes: Array, by: Array | float) -> Array:
    """The boxes with a margin added on every side."""
    return boxes + np.multiply.outer(by, [-1, -1, 1, 1])


def points_in_boxes(xy: Array, boxes: Array) -> Iterator[tuple[Array, Array]]:
    """Batches of pairs of a point and a box that holds it.

    Along a Z-order curve, each of the few square cells that cover a box is one run of points.
    """
    if not len(boxes):
        return
    near = (xy >= boxes[:, :2].min(axis=0)) & (xy <= boxes[:, 2:].max(axis=0))
    points = np.flatnonzero(near[:, 0] & near[:, 1])
    if not points.size:
        return
    low, high = xy[points].min(axis=0), xy[points].max(axis=0)
    kept = np.flatnonzero(meet(boxes, np.append(low, high)[None]))

    def cells(places: Array) -> Array:
        unit = (places.clip(low, high) - low) / ((high - low).max() or 1)
        return (unit * (2**BITS - 1)).astype(np.int64)

    keys = z_order(cells(xy[points]).T)
    order = np.argsort(keys)
    keys, points = keys[order], points[order]
    x, y = xy[points].T.copy()
    first, last = cells(boxes[kept, :2]), cells(boxes[kept, 2:])
    shift = np.frexp((last - first).max(axis=1) // 2)[1].astype(np.int64)[:, None]
    corners = (first >> shift)[:, None] + np.mgrid[:3, :3].reshape(2, -1).T
    owner, corner = np.nonzero((corners <= (last >> shift)[:, None]).all(axis=2))
    cell, size = z_order(corners[owner, corner].T), 2 * shift[owner, 0]
    rising = np.argsort(cell << size)  # so that the searches stay within the cache
    owner, cell, size = owner[rising], cell[rising], size[rising]
    starts, stops = (np.searchsorted(keys, each << size) for each in (cell, cell + 1))
    left, bottom, right, top = boxes.T.copy()
    for batch in batches(stops - starts):
        progress.report(batch.start / max(len(starts), 1))
        run, at = ranges(starts[batch], stops[batch])
        box, px, py = kept[owner[batch]][run], x[at], y[at]
        inside = (left[box] <= px) & (px <= right[box]) & (bottom[box] <= py) & (py <= top[box])
        yield points[at[inside]], box[inside]


def meeting_boxes(a: Array, b: Array) -> tuple[Array, Array]:
    """The pairs of a box of `a` and a box of `b` that meet.

    They are found by the smaller box's centre, which then lies in or near the larger.
    """
    boxes, found = (a, b), [np.empty((2, 0), np.intp)]
    sides = [(each[:, 2:] - each[:, :2]).max(axis=1) for each in boxes]
    for small, large, is_smaller in ((0, 1, np.less_equal), (1, 0, np.less)):
        centres = (boxes[small][:, :2] + boxes[small][:, 2:]) / 2
        reach = 0.501 * np.minimum(sides[large], sides[small].max(initial=0))
        for i, j in points_in_boxes(centres, widened(boxes[large], reach)):
            kept = is_smaller(sides[small][i], sides[large][j])
            kept &= meet(boxes[small][i], boxes[large][j])
            found.append(np.array([j, i] if small else [i, j])[:, kept])
    first, second = np.concatenate(found, axis=1)
    return first, second
