"""Reading the paths that a picture needs, so that large shapes are never all in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from ...checks import Array
from ...compute import progress
from ...geometry.wkb import HOLE, Paths
from .projection import Projection

MAX_KEPT_VERTICES = 4_000_000  # more are read again for each view
PathReader = Callable[[Callable[[Paths], Any]], list[Any]]  # runs a function on each block


@dataclass(frozen=True)
class Cutting:
    """The paths of one picture, with its projection and the smallest step that it can show."""

    chosen: Array  # by path
    projection: Projection
    step: float


class PathSource:
    """The paths of some shapes, each with its area and its box.

    Rows whose area is -1 are not drawn. Without `area_of_row`, each row is an area.
    """

    def __init__(self, read: PathReader, area_of_row: Array | None = None) -> None:
        kept: list[Paths] = []

        def measure(paths: Paths) -> tuple[Array, Array]:
            if sum(len(each.xy) for each in kept) < MAX_KEPT_VERTICES:
                kept.append(paths)
            return paths.rows, _corners(paths)

        found = read(measure)
        self._read = read if len(kept) < len(found) else lambda work: [*map(work, kept)]
        self._starts = np.cumsum([0, *(len(rows) for rows, _ in found)])
        rows = np.concatenate([np.empty(0, int), *(rows for rows, _ in found)])
        self._corners = np.hstack([np.empty((4, 0)), *(corners for _, corners in found)])
        self.areas = rows if area_of_row is None else area_of_row[rows]

    def boxes(self, projection: Projection) -> Array:
        """Project the paths' boxes: left, bottom, right and top, shaped (4, paths)."""
        corners = self._corners
        if not (projection.is_equal_area and corners.size):
            return corners
        xy = np.column_stack([corners[[0, 0, 2, 2]].ravel(), corners[[1, 3, 1, 3]].ravel()])
        is_placed = np.isfinite(xy[:, 0] + xy[:, 1])
        xy[is_placed] = projection.project(xy[is_placed])
        xy = xy.T.reshape(2, 4, -1)
        return np.vstack([np.fmin.reduce(xy, axis=1), np.fmax.reduce(xy, axis=1)])

    def corners(self) -> Array:
        """Give one corner of each path's box, in the shapes' own coordinates."""
        return self._corners[:2].T

    def cut(self, cuttings: Sequence[Cutting]) -> list[list[Paths]]:
        """Read the shapes once, and give each cutting its blocks of paths, whose rows are areas."""
        numbers, found = count(), [list[Paths]() for _ in cuttings]

        def share_out(paths: Paths) -> None:
            progress.report()
            block = slice(*self._starts[next(numbers) :][:2])
            paths = replace(paths, rows=self.areas[block])
            for cutting, blocks in zip(cuttings, found, strict=True):
                if (chosen := cutting.chosen[block]).any():
                    own = _simplified(_subset(paths, chosen), cutting)
                    blocks += [own] * bool(len(own.xy))

        if cuttings:
            self._read(share_out)
        return found


def _corners(paths: Paths) -> Array:
    """Find each path's box. A hole has that of its polygon, so that the two stay together."""
    if not len(paths.rows):
        return np.empty((4, 0))
    xy, starts = np.where(np.isfinite(paths.xy), paths.xy, np.nan), np.cumsum(paths.counts)
    ends = [f.reduceat(axis, starts - paths.counts) for f in (np.fmin, np.fmax) for axis in xy.T]
    shells = np.maximum.accumulate(np.arange(len(starts)) * (paths.kinds != HOLE))
    return np.array(ends)[:, shells]


def _subset(paths: Paths, chosen: Array) -> Paths:
    if chosen.all():
        return paths
    xy = paths.xy.compress(np.repeat(chosen, paths.counts), axis=0)
    return Paths(xy, paths.counts[chosen], paths.rows[chosen], paths.kinds[chosen])


def _simplified(paths: Paths, cutting: Cutting) -> Paths:
    """Project paths, and drop the vertices that the picture could not show.

    The others move to a grid, so that no gap opens between neighbours.
    """
    xy, path_of = _finite(paths.xy, np.repeat(np.arange(len(paths.rows)), paths.counts))
    if len(xy):
        xy, path_of = _finite(cutting.projection.project(xy), path_of)
    kept, cells = np.ones(len(xy), bool), np.rint(xy / cutting.step)
    kept[1:] = (np.diff(path_of) != 0) | (np.diff(cells[:, 0]) != 0) | (np.diff(cells[:, 1]) != 0)
    counts = np.bincount(path_of[kept], minlength=len(paths.rows))
    return replace(paths, xy=cells.compress(kept, axis=0) * cutting.step, counts=counts)


def _finite(xy: Array, path_of: Array) -> tuple[Array, Array]:
    """Keep the vertices that have a place, each with its path."""
    kept = np.isfinite(xy[:, 0] + xy[:, 1])
    return (xy, path_of) if kept.all() else (xy[kept], path_of[kept])
