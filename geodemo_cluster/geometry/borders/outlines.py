"""Rings made ready for geometry: how wide they are, and which way they turn."""

from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import Sparse, sparse_from_entries
from ..rings import Rings, following
from .surfaces import FlatSurface

MIN_WIDTH = 1 / 400  # of the perimeter; the two halves of a bow-tie cancel each other's area


def incidence(rows: Array, columns: Array, shape: tuple[int, int]) -> Sparse:
    """A sparse table that is True at the given places."""
    return sparse_from_entries(np.ones(len(rows), dtype=bool), rows, columns, shape)


@dataclass(frozen=True)
class Outlines:
    """The rings of a layer on a surface, with points as complex numbers."""

    surface: FlatSurface
    n_areas: int
    # For each vertex:
    points: Array
    following: Array
    ring: Array
    # For each ring:
    starts: Array  # and the end of the last
    area: Array
    is_hole: Array
    width: Array  # 4 x area / perimeter: the side of a square, the diameter of a circle
    turn: Array  # 1 where the area lies to the left, -1 to the right

    @classmethod
    def from_rings(cls, rings: Rings, surface: FlatSurface) -> "Outlines":
        """Measure the rings, without vertices that are not finite and rings that have no others."""
        points = np.ascontiguousarray(rings.xy, dtype=float).view(complex).ravel()
        finite = np.isfinite(points)
        counts = np.diff(np.append(0, np.cumsum(finite))[rings.starts])
        kept = counts > 0
        points = surface.normalised(points[finite])
        starts = np.append(0, np.cumsum(counts[kept]))
        ring = np.repeat(np.arange(kept.sum()), counts[kept])
        after = following(starts)
        progress.report()

        step = surface.step(points, points[after])
        step = surface.measured(step, points + step / 2)
        rise = points.imag - points.imag[starts[:-1]][ring]
        height = surface.measured(1j * rise, points).imag + step.imag / 2
        signed_area = -np.bincount(ring, height * step.real)
        perimeter = np.bincount(ring, np.abs(step))
        width = 4 * np.abs(signed_area) / np.where(perimeter > 0, perimeter, 1)
        is_hole = rings.is_hole[kept]
        return cls(
            surface,
            rings.n_areas,
            points,
            after,
            ring,
            starts,
            rings.area_of_ring[kept],
            is_hole,
            np.maximum(width, MIN_WIDTH * perimeter),
            np.where((signed_area < 0) == is_hole, 1, -1),
        )
