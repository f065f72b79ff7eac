"""Where areas lie, as distinct places on a plane.

The globe needs no geometry of its own. Under a stereographic projection the chord between two
points is their planar distance times a factor for each end, and a gravity sum absorbs both.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..checks import Array, as_floats
from ..compute.cells import EXTENT
from ..compute.choice import NUMPY
from ..compute.libraries import spatial
from ..compute.sorting import along_a_curve, sorted_order
from ..compute.threads import blocks
from ..errors import InputError
from .globe import EARTH_RADIUS_KM, MAX_LATITUDE, unit_vectors

RESOLUTION = 2.0**-44  # of the extent; closer points differ by rounding alone


def as_points(coords: Any, lonlat: bool) -> Array:
    """Points whose straight distances are the ones to use: (n, 2), or (n, 3) in kilometres.

    An area with no location is NaN.
    """
    xy = as_floats(coords, "coords")
    if xy.ndim != 2 or xy.shape[1] != 2 or not len(xy):
        raise InputError(f"coords needs a row of two numbers for each area, not shape {xy.shape}.")
    if np.isinf(xy).any():
        raise InputError(f"coords is infinite in row {np.argwhere(np.isinf(xy))[0, 0]}.")
    if not lonlat:
        return xy
    beyond = np.flatnonzero(np.abs(xy[:, 1]) > MAX_LATITUDE)
    if beyond.size:
        raise InputError(
            f"Row {beyond[0]} has latitude {xy[beyond[0], 1]:g}. With lonlat=True, coords must "
            "hold longitude and then latitude, in degrees."
        )
    return EARTH_RADIUS_KM * unit_vectors(xy)


@dataclass(frozen=True)
class Places:
    """The distinct locations of some areas, in an order that ignores the order of the areas."""

    points: Array  # (places, 2 or 3)
    of_area: Array  # -1 for an area with no location
    inner_distance: Array  # between areas that share a place: half that to the nearest other
    extent: float

    @classmethod
    def from_points(cls, points: Array) -> "Places":
        located = np.flatnonzero(~np.isnan(np.einsum("ij->i", points)))
        of_area = np.full(len(points), -1)
        if not located.size:
            return cls(np.zeros((1, points.shape[1])), of_area, np.ones(1), 1.0)
        axes = np.ascontiguousarray(points.take(located, axis=0).T)
        extent = EARTH_RADIUS_KM if len(axes) == 3 else np.ptp(axes, axis=1).max() or 1.0
        keys = np.rint(axes / (extent * RESOLUTION))
        order = sorted_order(along_a_curve(keys), lambda tied: keys[:, tied])
        is_new = np.append(True, np.diff(keys.take(order, axis=1), axis=1).any(axis=0))
        of_area[located[order]] = np.cumsum(is_new) - 1
        distinct = points.take(located[order[is_new]], axis=0)
        inner_distance = np.full(len(distinct), extent)
        shared = np.bincount(of_area[located]) > 1
        if shared.any() and len(distinct) > 1:
            tree = spatial.KDTree(distinct, balanced_tree=False)
            inner_distance[shared] = tree.query(distinct[shared], k=[2])[0][:, 0] / 2
        return cls(distinct, of_area, inner_distance, extent)

    def subset(self, areas: Array) -> "Places":
        return replace(self, of_area=self.of_area[areas])

    def distances(self, first: Array, second: Array) -> Array:
        """Distances between pairs of different areas; NaN where either has no location."""
        a, b = self.of_area[first], self.of_area[second]
        apart = np.sqrt(sum((axis[a] - axis[b]) ** 2 for axis in self.points.T))
        return self._corrected(apart, a, b)

    def distances_from(self, areas: Array) -> Array:
        """The `distances` from each of `areas` to all, as (areas, all), several times faster."""
        apart = spatial.distance.cdist(self._by_area[areas], self._by_area)
        return self._corrected(apart, self.of_area[areas, None], self.of_area)

    @cached_property
    def _by_area(self) -> Array:
        return self.points[self.of_area]

    def _corrected(self, apart: Array, a: Array, b: Array) -> Array:
        """Correct the distances between places for areas that share a place or have none."""
        apart = np.asarray(apart)
        np.copyto(apart, self.inner_distance[a], where=a == b)
        for place in (a, b):
            np.copyto(apart, np.nan, where=place < 0)
        return apart


def flatten(points: Array) -> tuple[Array, Array]:
    """Planar points (2, n) within EXTENT, and factors s with distance = planar * s_i * s_j."""
    if points.shape[1] == 2:
        xy, stretch = points.T, np.ones(len(points))
    else:
        pole = _emptiest_direction(points)
        east = np.cross(pole, np.eye(3)[np.abs(pole).argmin()])
        east /= np.linalg.norm(east)
        from_pole = points - EARTH_RADIUS_KM * pole
        # Inversion in the pole, which maps the sphere to a plane.
        stretch = np.sqrt(np.einsum("ij,ij->i", from_pole, from_pole))
        xy = NUMPY.dot_products(np.array([east, np.cross(pole, east)]), from_pole) / stretch**2
    low, high = xy.min(axis=1, keepdims=True), xy.max(axis=1, keepdims=True)
    unit = (high - low).max() / EXTENT or 1.0
    return np.ascontiguousarray((xy - (low + high) / 2) / unit), stretch * np.sqrt(unit)


def _emptiest_direction(points: Array) -> Array:
    """A direction far from every point. The candidates spiral over the globe."""
    steps = np.arange(64) + 0.5
    latitudes = np.degrees(np.arcsin(2 * steps / len(steps) - 1))
    candidates = unit_vectors(np.column_stack([steps * 137.50776, latitudes]))
    nearness = [(candidates @ points[part].T).max(axis=1) for part in blocks(len(points), 1024)]
    return candidates[np.max(nearness, axis=0).argmin()]
