"""Turning projected polygons, lines and points into pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.sorting import ranges
from ..geometry.rings import following
from ..geometry.wkb import LINE, SHELL, Paths

WIDTH, HEIGHT = 1600, 1300  # pixels: twice the size on screen, which smooths the edges
MARGIN = 20  # pixels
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
    def around(cls, blocks: Sequence[Paths]) -> "PixelFrame":
        """Fit the largest picture round some paths, which have at least one vertex."""
        corners = np.array([[(a.min(), a.max()) for a in p.xy.T] for p in blocks if len(p.xy)])
        low, high = corners[..., 0].min(axis=0), corners[..., 1].max(axis=0)
        pixel = max((high - low) / (WIDTH - 2 * MARGIN, HEIGHT - 2 * MARGIN)) or 1
        sides = np.ceil((high - low) / pixel).astype(int) + 2 * MARGIN
        return cls((low + high) / 2, pixel, *np.maximum(sides, (400, 100)).tolist())

    def locate(self, xy: Array) -> Array:
        """Convert vertices to their distances from the left and from the top, in pixels."""
        centre = self.width / 2, self.height / 2
        return ((xy - self.middle) / (self.pixel, -self.pixel) + centre).T

    def pixels_at(self, x: Array, y: Array) -> Array:
        """Number the pixels that hold some located vertices, line by line."""
        return y.astype(int) * self.width + x.astype(int)

    def middles(self, paths: Paths) -> dict[int, tuple[float, float]]:
        """Find the middle of each row's longest path, as shares of the width and the height."""
        places = self.locate(paths.xy).T / (self.width, self.height)
        ends, found = np.cumsum(paths.counts), {}
        for k in np.argsort(paths.counts, kind="stable"):
            if len(own := places[ends[k] - paths.counts[k] : ends[k]]):
                x, y = ((own.min(axis=0) + own.max(axis=0)) / 2).tolist()
                found[int(paths.rows[k])] = x, y
        return found


def paint_areas(
    blocks: Sequence[Paths], frame: PixelFrame, on_top: Array | None = None
) -> tuple[Array, Array]:
    """Find the area at each pixel, or -1, and how many pixels each drawn area's polygons cover.

    The paths' rows are their areas. Those with a higher number in `on_top` are painted later.
    """
    owners = np.full(frame.height * frame.width, -1, np.int32)
    room, traced, dots = MAX_OVERLAP * len(owners), 0, []
    for paths in blocks:
        progress.report()
        x, y = frame.locate(paths.xy)
        areas, starts, lengths = _polygon_spans(paths, x, y, frame.width, frame.height)
        if (room := room - lengths.sum()) >= 0:
            span, pixels = ranges(starts, starts + lengths)
            owners[pixels] = areas[span]
        if (paths.kinds == LINE).any() and traced < MAX_TRACED:
            dots.append(trace_paths(paths, frame))
            traced += len(dots[-1][0])
        else:
            dots.append((np.repeat(paths.rows, paths.counts), frame.pixels_at(x, y)))
    areas, spots = map(np.concatenate, zip(*dots, strict=True))
    covered = np.bincount(owners + 1, minlength=areas.max() + 2)[1:]
    priority = np.zeros(len(covered), int) if on_top is None else on_top[: len(covered)]
    # Points, lines and the smallest polygons. Shuffled, so that no cluster is always on top.
    is_unseen = covered < np.where(priority > 0, MIN_PIXELS_ON_TOP, 1)
    unseen = np.random.default_rng(0).permutation(np.flatnonzero(is_unseen[areas]))
    unseen = unseen[np.argsort(priority[areas[unseen]], kind="stable")]
    largest = MAX_LINE_RADIUS if traced else MAX_DOT_RADIUS
    radius = 0 if covered.any() else int(np.clip(WIDTH / 4 / np.sqrt(len(unseen)), 1, largest))
    dy, dx = np.nonzero(np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]) <= radius)
    owners[spots[unseen, None] + (dy - radius) * frame.width + dx - radius] = areas[unseen, None]
    is_drawn = np.bincount(areas, minlength=len(covered)) > 0
    return owners.reshape(frame.height, frame.width), covered[is_drawn]


def trace_paths(paths: Paths, frame: PixelFrame) -> tuple[Array, Array]:
    """List the pixels along some paths: the row of each, and its number."""
    x, y = frame.locate(paths.xy)
    after = np.arange(1, len(x) + 1)
    after[np.cumsum(paths.counts[paths.counts > 0]) - 1] -= 1  # a path's last vertex leads nowhere
    dx, dy = x[after] - x, y[after] - y
    steps = np.maximum(abs(dx), abs(dy)).astype(int) + 1
    vertex, step = ranges(np.zeros_like(steps), steps)
    part = step / steps[vertex]
    pixels = frame.pixels_at(x[vertex] + part * dx[vertex], y[vertex] + part * dy[vertex])
    return np.repeat(paths.rows, paths.counts)[vertex], pixels


def _polygon_spans(
    paths: Paths, x: Array, y: Array, width: int, height: int
) -> tuple[Array, Array, Array]:
    """Find the runs of pixels whose centres lie in a polygon: their areas, starts and lengths."""
    counts = paths.counts
    after = following(np.append(0, np.cumsum(counts[counts > 0])))
    line = np.ceil(y - 0.5).astype(int)
    crossings = abs(line[after] - line) * np.repeat(paths.kinds >= SHELL, counts)
    first = np.minimum(line, line[after])
    a, lines = ranges(first, first + crossings)
    b = after[a]
    columns = np.ceil(x[a] + (lines + 0.5 - y[a]) * (x[b] - x[a]) / (y[b] - y[a]) - 0.5)
    # Sorted, the crossings of each polygon on each line pair up as entries and exits.
    is_shell = paths.kinds == SHELL
    polygons = np.repeat(np.cumsum(is_shell) - 1, counts)[a]
    keys = np.sort((polygons * height + lines) * width + columns.astype(int))
    polygons, starts = np.divmod(keys[::2], width * height)
    return paths.rows[is_shell][polygons], starts, keys[1::2] - keys[::2]
