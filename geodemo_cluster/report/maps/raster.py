"""Turning projected polygons, lines and points into pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.sorting import ranges
from ...geometry.rings import following
from ...geometry.wkb import LINE, SHELL, Paths

WIDTH, HEIGHT = 1600, 1300  # pixels: twice the size on screen, which smooths the edges
MARGIN = 20  # pixels
MIN_BOX, MAX_BOX = 100, 340  # pixels across a far part
MAX_OVERLAP = 20  # polygons that would paint the picture more often than this become dots
MAX_TRACED = 4_000_000  # pixels along lines; further lines are drawn as their vertices
MAX_DOT_RADIUS, MAX_LINE_RADIUS = 12, 2
MIN_PIXELS_ON_TOP = 4  # a smaller area that must show is drawn again, over the others


@dataclass(frozen=True)
class PixelFrame:
    """Where a picture lies in the map's coordinates."""

    middle: Array
    pixel: float  # its side
    width: int
    height: int

    @classmethod
    def around(cls, blocks: Sequence[Paths], scale: float | None = None) -> "PixelFrame":
        """Fit the largest picture round some paths, which have at least one vertex.

        With a `scale`, it is a small box whose pixel is as near to that as can be.
        """
        corners = np.array([[(a.min(), a.max()) for a in p.xy.T] for p in blocks if len(p.xy)])
        low, high = corners[..., 0].min(axis=0), corners[..., 1].max(axis=0)
        pixel = max((high - low) / (WIDTH - 2 * MARGIN, HEIGHT - 2 * MARGIN)) or 1
        least = 400, 100
        if scale is not None:
            side, least = max(high - low), (MIN_BOX + 2 * MARGIN, MIN_BOX)
            pixel = np.clip(scale, side / MAX_BOX, side / MIN_BOX) or 1
        sides = np.rint((high - low) / pixel).astype(int) + 2 * MARGIN
        return cls((low + high) / 2, pixel, *np.maximum(sides, least).tolist())

    def locate(self, xy: Array) -> Array:
        """Convert vertices to their distances from the left and from the top, in pixels."""
        centre = self.width / 2, self.height / 2
        return ((xy - self.middle) / (self.pixel, -self.pixel) + centre).T

    def pixels_at(self, rows: Array, x: Array, y: Array) -> tuple[Array, Array]:
        """Keep the located vertices that show: the row of each, and its pixel, line by line."""
        shows = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
        return rows[shows], y[shows].astype(int) * self.width + x[shows].astype(int)

    def middles(self, paths: Paths) -> dict[int, tuple[float, float]]:
        """Find the middle of each row's longest path, as shares of the width and the height."""
        places = self.locate(paths.xy).T / (self.width, self.height)
        ends, found = np.cumsum(paths.counts), dict[int, tuple[float, float]]()
        for k in np.argsort(paths.counts, kind="stable"):
            if len(own := places[ends[k] - paths.counts[k] : ends[k]]):
                x, y = ((own.min(axis=0) + own.max(axis=0)) / 2).tolist()
                found |= {int(paths.rows[k]): (x, y)} if 0 < x < 1 and 0 < y < 1 else {}
        return found


def paint_areas(
    blocks: Sequence[Paths], frame: PixelFrame, on_top: Array | None = None
) -> tuple[Array, bool]:
    """Find the area at each pixel, or -1, and tell whether any polygon covers a pixel.

    The paths' rows are their areas. Those with a higher number in `on_top` are painted later.
    """
    shape = frame.height, frame.width
    owners = np.full(frame.height * frame.width, -1, np.int32)
    room, traced, dots = MAX_OVERLAP * len(owners), 0, [(np.empty(0, int), np.empty(0, int))]
    for paths in blocks:
        progress.report()
        x, y = frame.locate(paths.xy)
        areas, starts, lengths = _polygon_spans(paths, x, y, frame.width + 1, frame.height)
        if (room := room - lengths.sum()) >= 0:
            starts -= starts // (frame.width + 1)
            owners[ranges(starts, starts + lengths)[1]] = np.repeat(areas, lengths)
        if (paths.kinds == LINE).any() and traced < MAX_TRACED:
            dots.append(trace_paths(paths, frame))
            traced += len(dots[-1][0])
        else:
            dots.append(frame.pixels_at(np.repeat(paths.rows, paths.counts), x, y))
    areas, spots = map(np.concatenate, zip(*dots, strict=True))
    _close_slivers(owners.reshape(shape))
    count = max(areas.max(initial=-1), owners.max()) + 1
    covered = np.bincount(owners + 1, minlength=count + 1)[1:]
    priority = np.zeros(count, int) if on_top is None else on_top[:count]
    # Points, lines and the smallest polygons. Shuffled, so that no cluster is always on top.
    is_unseen = covered < np.where(priority > 0, MIN_PIXELS_ON_TOP, 1)
    unseen = np.random.default_rng(0).permutation(np.flatnonzero(is_unseen[areas]))
    unseen = unseen[np.argsort(priority[areas[unseen]], kind="stable")]
    roomy = np.ceil(max(shape) / 4 / np.sqrt(len(unseen) or 1))
    largest = MAX_LINE_RADIUS if traced else MAX_DOT_RADIUS
    radius = 0 if covered.any() else int(np.clip(roomy, 1, largest))
    dy, dx = np.nonzero(np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]) <= radius)
    rows, columns = np.divmod(spots[unseen, None], frame.width)
    pixels = np.ravel_multi_index((rows + dy - radius, columns + dx - radius), shape, "clip")
    owners[pixels] = areas[unseen, None]
    return owners.reshape(shape), bool(covered.any())


def _close_slivers(owners: Array) -> None:
    """Fill the empty pixels that have land on three sides, as where borders do not quite meet."""
    land = (owners >= 0).view(np.uint8)
    sides = land[:-2, 1:-1] + land[2:, 1:-1] + land[1:-1, :-2] + land[1:-1, 2:]
    rows, columns = np.nonzero((sides >= 3) & (land[1:-1, 1:-1] == 0))
    owners[rows + 1, columns + 1] = np.maximum(owners[rows, columns + 1], owners[rows + 1, columns])


def trace_paths(paths: Paths, frame: PixelFrame) -> tuple[Array, Array]:
    """List the pixels along some paths: the row of each, and its number."""
    x, y = frame.locate(paths.xy)
    after = np.arange(1, len(x) + 1)
    after[np.cumsum(paths.counts[paths.counts > 0]) - 1] -= 1  # a path's last vertex leads nowhere
    dx, dy = x[after] - x, y[after] - y
    steps = np.maximum(abs(dx), abs(dy)).astype(int) + 1
    vertex, step = ranges(np.zeros_like(steps), steps)
    part = step / steps[vertex]
    rows = np.repeat(paths.rows, paths.counts)[vertex]
    return frame.pixels_at(rows, x[vertex] + part * dx[vertex], y[vertex] + part * dy[vertex])


def _polygon_spans(
    paths: Paths, x: Array, y: Array, width: int, height: int
) -> tuple[Array, Array, Array]:
    """Find the runs of pixels whose centres lie in a polygon: their areas, starts and lengths.

    No run reaches the last column.
    """
    counts = paths.counts
    after = following(np.append(0, np.cumsum(counts[counts > 0])))
    line = np.ceil(y - 0.5).clip(0, height).astype(int)
    crossings = abs(line[after] - line) * np.repeat(paths.kinds >= SHELL, counts)
    first = np.minimum(line, line[after])
    a, lines = ranges(first, first + crossings)
    b = after[a]
    columns = np.ceil(x[a] + (lines + 0.5 - y[a]) * (x[b] - x[a]) / (y[b] - y[a]) - 0.5)
    # Sorted, the crossings of each polygon on each line pair up as entries and exits.
    is_shell = paths.kinds == SHELL
    polygons = np.repeat(np.cumsum(is_shell, dtype=np.int64) - 1, counts)[a]
    keys = np.sort((polygons * height + lines) * width + columns.clip(0, width - 1).astype(int))
    polygons, starts = np.divmod(keys[::2], width * height)
    return paths.rows[is_shell][polygons], starts, keys[1::2] - keys[::2]
