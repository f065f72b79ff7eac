"""Finding the far parts of a country that would shrink its map, and room for them beside it."""

import numpy as np

from ...checks import Array
from ...compute.libraries import ndimage
from .raster import HEIGHT, WIDTH

MIN_MAINLAND = 0.7  # of the weight; with less, the map is of scattered places, and none is far
MAX_SHRINKING = 1.2  # that the mainland bears for the sake of parts near it
MIN_GAIN = 1.3  # in the mainland's scale, for boxes to be worth their confusion
MAX_FAR_PARTS = 8
SPECK = 0.01  # of the side of a map
CELLS_IN_A_RADIUS = 8  # of the mainland; a gap of two cells always separates parts
GAP = 10  # pixels round a box, and the step between the places that are tried for it


def nearest_core(points: Array, weights: Array) -> tuple[Array, Array, float]:
    """Find the median of (axes, points), the points that could be a mainland, and their radius."""
    middle = np.median(points, axis=1)
    distances = np.linalg.norm(points - middle[:, None], axis=0)
    order = np.argsort(distances)
    radius = distances[order[np.argmax(np.cumsum(weights[order]) >= MIN_MAINLAND * weights.sum())]]
    return middle, distances <= radius, float(radius)


def find_far_parts(boxes: Array, weights: Array) -> Array:
    """Number the part that each of some boxes (4, n) lies in. The mainland is 0.

    A far speck with no weight, as a reef of an area that is shown elsewhere, gets -1.
    """
    middle, is_core, radius = nearest_core((boxes[:2] + boxes[2:]) / 2, weights)
    radius = max(radius, float(_side(_union(boxes[:, is_core & (weights > 0)]))) / 4)
    if not radius:
        return np.zeros(len(weights), int)
    # Cells widen with distance, which bounds the grid and keeps a far archipelago in one part.
    places = 2 * np.arcsinh((boxes - np.tile(middle, 2)[:, None]) / (2 * radius)).clip(-20, 20)
    cells = float(CELLS_IN_A_RADIUS)
    while (parts := _far_islands(_islands(places * cells), boxes, weights)).max() > MAX_FAR_PARTS:
        cells /= 1.5
    if not parts.any():
        return parts
    sides, mainland = _side(boxes), _side(_union(boxes[:, parts == 0]))
    for part in range(1, parts.max() + 1):
        inside = parts == part
        whole = _side(_union(boxes[:, inside])) if weights[inside].any() else mainland
        parts[inside & (weights == 0) & (0 < sides) & (sides < SPECK * whole)] = -1
    return np.where(parts > 0, np.cumsum(np.bincount(parts.clip(0)) > 0)[parts] - 1, parts)


def _islands(boxes: Array) -> Array:
    """Number boxes from 0, alike where a chain of boxes in neighbouring cells joins them."""
    left, bottom, right, top = (boxes - np.tile(boxes[:2].min(axis=1), 2)[:, None]).astype(int)
    height, width = top.max() + 2, right.max() + 2
    steps = sum(
        across * up * np.bincount(y * width + x, minlength=height * width)
        for x, across in ((left, 1), (right + 1, -1))
        for y, up in ((bottom, 1), (top + 1, -1))
    )
    is_land = np.reshape(steps, (height, width)).cumsum(axis=0).cumsum(axis=1) > 0
    return ndimage.label(is_land, np.ones((3, 3)))[0][bottom, left] - 1


def _far_islands(islands: Array, boxes: Array, weights: Array) -> Array:
    """Number the islands that the mainland's map has no room for from 1, the heaviest first."""
    totals, order = np.bincount(islands, weights), np.argsort(islands, kind="stable")
    starts = np.searchsorted(islands[order], np.arange(len(totals)))
    lows, highs = np.split(boxes[:, order], 2)
    own = np.vstack([np.minimum.reduceat(lows, starts, 1), np.maximum.reduceat(highs, starts, 1)])
    is_near = totals >= min(totals.max(), (1 - MIN_MAINLAND) / 2 * totals.sum())
    frame = _union(own[:, is_near])
    most = MAX_SHRINKING * _side(frame)
    is_worthwhile = _side(_union(own)) > MIN_GAIN * _side(frame) > 0
    sides = _side(np.vstack([np.minimum(own.T, frame).T[:2], np.maximum(own.T, frame).T[2:]]))
    for k in np.argsort(sides, kind="stable")[: np.count_nonzero(sides <= most)]:
        if _side(wider := _union(np.column_stack([frame, own[:, k]]))) <= most:
            frame, is_near[k] = wider, True
    parts, far = np.zeros(len(totals), int), np.flatnonzero(~is_near)
    if is_worthwhile and totals[is_near].sum() >= MIN_MAINLAND * totals.sum():
        parts[far[np.argsort(-totals[far], kind="stable")]] = 1 + np.arange(len(far))
    return parts[islands]


def _union(boxes: Array) -> Array:
    return np.append(boxes[:2].min(axis=1), boxes[2:].max(axis=1))


def _side(box: Array) -> Array:
    """Measure the height of the picture that a box would fill."""
    return np.maximum((box[2] - box[0]) * HEIGHT / WIDTH, box[3] - box[1])


def find_room(is_taken: Array, shapes: list[tuple[int, ...]]) -> list[tuple[int, int]]:
    """Place boxes in a picture's empty corners, or else just left of it or below it.

    Each place is the row and the column of the box's first pixel. A column may be negative.
    """
    height, width = (-(-side // GAP) for side in is_taken.shape)
    sizes = [(-(-rows // GAP) + 2, -(-columns // GAP) + 2) for rows, columns in shapes]
    places = [(0, 0)] * len(sizes)
    below, beside = np.sum(sizes, axis=0)
    taken = np.zeros((height + below, width + 2 * beside), bool)
    land = ndimage.maximum_filter(is_taken, 3 * GAP)[::GAP, ::GAP]
    taken[:height, beside : beside + width] = land
    rows, columns = np.indices(taken.shape)
    left, right, bottom = beside, beside + width, height
    for k in np.argsort(-np.prod(sizes, axis=1), kind="stable"):
        tall, wide = sizes[k]
        origin = -(tall // 2), -(wide // 2)
        is_blocked = ndimage.maximum_filter(
            taken, (tall, wide), mode="constant", cval=1, origin=origin
        )
        across = np.maximum(right, columns + wide) - np.minimum(left, columns)
        down = np.maximum(bottom, rows + tall)
        shrinking = np.maximum(across / WIDTH, down / HEIGHT)
        growth = across - (right - left) + down - bottom
        cost = np.hypot(columns - left, rows + tall - bottom) + 2 * growth
        cost[is_blocked | (shrinking > max(shrinking[~is_blocked].min(), 1 / GAP))] = np.inf
        row, column = divmod(int(cost.argmin()), taken.shape[1])
        taken[row : row + tall, column : column + wide] = True
        left, right = min(left, column), max(right, column + wide)
        bottom = max(bottom, row + tall)
        places[k] = (row + 1) * GAP, int(column + 1 - beside) * GAP
    return places
