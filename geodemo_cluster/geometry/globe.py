"""The Earth: its size, and points on it in degrees or as vectors."""

from collections.abc import Callable

import numpy as np

from ..checks import Array

EARTH_RADIUS_KM = 6371.0088  # the mean
KM_PER_DEGREE = EARTH_RADIUS_KM * np.pi / 180
EQUATOR_KM, ECCENTRICITY_SQUARED = 6378.137, 0.00669437999  # the WGS 84 ellipsoid
MAX_LATITUDE = 90 + 1e-6  # with room for rounding

ToLonLat = Callable[[Array], Array]  # from (points, 2) in a CRS to degrees


def on_globe(lonlat: Array) -> Array:
    """The same points, with NaN for those whose longitude or latitude is impossible."""
    return np.where((np.abs(lonlat) <= (540, MAX_LATITUDE)).all(axis=1)[:, None], lonlat, np.nan)


def unit_vectors(lonlat: Array) -> Array:
    """Points on a sphere of radius 1, shaped (points, 3), from degrees."""
    lon, lat = np.radians(lonlat).T
    across = np.cos(lat)
    return np.column_stack([across * np.cos(lon), across * np.sin(lon), np.sin(lat)])


def lonlat_of(vectors: Array) -> Array:
    """The degrees at which one or more vectors of any length point. It undoes `unit_vectors`."""
    x, y, z = vectors.T
    return np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).T


def area_scales(to_lonlat: ToLonLat, xy: Array, side: float) -> Array:
    """The area on the unit sphere of a small square of a CRS, at each of some points."""
    here, east, north = (
        unit_vectors(on_globe(to_lonlat(xy + step))) for step in [(0, 0), (side, 0), (0, side)]
    )
    return np.linalg.norm(np.cross(east - here, north - here), axis=1)
