"""Measuring on a plane or on the globe. Points are complex numbers, x + iy."""

import numpy as np

from ...checks import Array
from ...compute.libraries import KDTree, spatial
from ...errors import InputError
from ..globe import EARTH_RADIUS_KM, KM_PER_DEGREE, MAX_LATITUDE
from ..meridian import short_way

MIN_COSINE = 0.02  # keeps distances in longitude finite at the poles


class FlatSurface:
    """A plane, on which lengths are in the units of the coordinates."""

    period = 0.0  # of x, where it has one

    def normalised(self, points: Array) -> Array:
        """The points, with one set of coordinates for each place."""
        return points + 0.0  # -0.0 becomes 0.0

    def step(self, start: Array, end: Array) -> Array:
        """The change in coordinates from `start` to `end`."""
        return end - start

    def measured(self, step: Array, near: Array) -> Array:
        """A short `step` in units of length, east and north, around the points `near`."""
        return step

    def span(self, distance: Array, near: Array) -> Array:
        """The greatest change in coordinates that a short `distance` can make."""
        return distance

    def length(self, start: Array, step: Array) -> Array:
        return np.abs(step)

    def bow(self, length: Array) -> Array:
        """How far a line that was straight on another map may stray from the straight one."""
        return np.zeros_like(length)

    def _search_coordinates(self, points: Array) -> Array:
        return np.column_stack([points.real, points.imag])

    def tree(self, points: Array) -> KDTree:
        """A search tree of points, which wraps round where x has a period."""
        return spatial.cKDTree(
            self._search_coordinates(points),
            balanced_tree=False,
            compact_nodes=False,
            boxsize=[self.period, 0] if self.period else None,
        )


class Globe(FlatSurface):
    """Longitude and latitude in degrees, lengths in kilometres. Edges take the short way round."""

    period = 360.0

    def normalised(self, points: Array) -> Array:
        if (np.abs(points.imag) > MAX_LATITUDE).any():
            raise InputError(
                f"A vertex has latitude {points.imag[np.abs(points.imag).argmax()]:g}. With "
                "lonlat=True, shapes must hold longitude and then latitude, in degrees."
            )
        return points - 360 * np.floor((points.real + 180) / 360) + 0.0

    def step(self, start: Array, end: Array) -> Array:
        step = end - start
        step.real = short_way(step.real)
        return step

    def measured(self, step: Array, near: Array) -> Array:
        scaled = step * KM_PER_DEGREE
        scaled.real *= _cosine(near)
        return scaled

    def span(self, distance: Array, near: Array) -> Array:
        return distance / (KM_PER_DEGREE * _cosine(near))

    def length(self, start: Array, step: Array) -> Array:
        latitude, east, north = np.radians(start.imag), np.radians(step.real), np.radians(step.imag)
        shrink = np.cos(latitude) * np.cos(latitude + north)
        haversine = np.sin(north / 2) ** 2 + shrink * np.sin(east / 2) ** 2
        return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine.clip(0, 1)))

    def bow(self, length: Array) -> Array:
        return length**2 / (4 * EARTH_RADIUS_KM)

    def _search_coordinates(self, points: Array) -> Array:
        # The first remainder of a tiny negative number rounds to 360.
        return np.column_stack([points.real % 360 % 360, points.imag])


def _cosine(points: Array) -> Array:
    return np.maximum(np.cos(np.radians(points.imag)), MIN_COSINE)
