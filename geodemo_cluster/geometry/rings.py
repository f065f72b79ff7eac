"""The rings of polygons, as flat arrays of coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from .wkb import HOLE, SHELL, Paths, Shape, map_paths


@dataclass(frozen=True)
class Rings:
    """The outlines and holes of some areas. A ring need not repeat its first vertex."""

    xy: Array  # (vertices, 2)
    starts: Array  # ring r is xy[starts[r] : starts[r + 1]]
    area_of_ring: Array
    is_hole: Array
    n_areas: int

    def regrouped(self, groups: Array, count: int) -> "Rings":
        """Give each area's rings to its group, or drop them where that is -1."""
        owners, sizes = groups[self.area_of_ring], np.diff(self.starts)
        kept = owners >= 0
        starts = np.append(0, np.cumsum(sizes[kept]))
        xy = self.xy[np.repeat(kept, sizes)]
        return Rings(xy, starts, owners[kept], self.is_hole[kept], count)


def read_rings(shapes: Sequence[Shape]) -> Rings:
    """The rings of one shape per area: WKB, an object with `.wkb`, or None.

    Points and lines have no rings.
    """
    xy, counts, rows, kinds = map(np.concatenate, zip(*map_paths(_rings, shapes), strict=True))
    return Rings(xy, np.append(0, np.cumsum(counts)), rows, kinds == HOLE, len(shapes))


def _rings(paths: Paths) -> tuple[Array, Array, Array, Array]:
    kept = paths.kinds >= SHELL
    xy = paths.xy if kept.all() else paths.xy[np.repeat(kept, paths.counts)]
    return xy, paths.counts[kept], paths.rows[kept], paths.kinds[kept]


def following(starts: Array, is_line: Array | bool = False) -> Array:
    """The next vertex after each, from `Rings.starts`. The end of a line is followed by itself."""
    after, lasts = np.arange(1, starts[-1] + 1), starts[1:] - 1
    after[lasts] = np.where(is_line, lasts, starts[:-1])
    return after


def ring_moments(xy: Array, after: Array, firsts: Array) -> tuple[Array, Array]:
    """The shoelace formula: each ring's area, and that times its centroid, shaped (2, rings).

    Edges run from `xy` to `after`, both (2, vertices). The area of a clockwise ring is negative.
    """
    cross = xy[0] * after[1] - xy[1] * after[0]
    return np.add.reduceat(cross, firsts) / 2, np.add.reduceat((xy + after) * cross, firsts, 1) / 6
