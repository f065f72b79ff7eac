"""Choosing a projection for a report's map, and measuring its scale."""

from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...geometry.centroids import ToLonLat
from ...geometry.geoseries import GeoShapes
from ...geometry.globe import EARTH_RADIUS_KM, lonlat_of, unit_vectors
from ...geometry.overlay.engine import GeometryEngine
from ...geometry.overlay.plane import Plane

MAX_SCALED_KM = 12_000  # across a map that one scale bar can serve
MAX_MERCATOR_STRETCH = 1.1  # between a map's ends; beyond it, equal areas are worth their cost


@dataclass(frozen=True)
class Projection:
    """Either the shapes' own coordinates, or a projection with equal areas."""

    to_lonlat: ToLonLat | None  # None if the shapes are not on a globe
    is_equal_area: bool
    centre: tuple[float, float] | None = None  # None for a map of the world

    @classmethod
    def for_points(cls, coords: Array, lonlat: bool) -> "Projection":
        """Project degrees, and leave other coordinates as they are."""
        return cls(np.asarray, True, map_centre(coords)) if lonlat else cls(None, False)

    @classmethod
    def for_shapes(cls, shapes: GeoShapes, coords: Array) -> "Projection":
        """Project degrees, and Mercator where it distorts. `coords` are the centroids."""
        if shapes.to_lonlat is None:
            return cls(None, False)
        if shapes.in_degrees:
            return cls.for_points(coords, lonlat=True)
        if Plane(shapes, GeometryEngine()).period and _mercator_distorts(coords):
            return cls(shapes.to_lonlat, True, map_centre(coords))
        return cls(shapes.to_lonlat, False)

    @property
    def is_of_the_world(self) -> bool:
        return self.is_equal_area and self.centre is None

    def centred_on(self, xy: Array) -> "Projection":
        """Choose a projection that keeps north up at some of the shapes' points."""
        if self.to_lonlat is None:
            return self
        lonlat = self.to_lonlat(xy)
        if np.isnan(lonlat).any():
            return self
        return Projection(self.to_lonlat, True, map_centre(lonlat))

    def project(self, xy: Array) -> Array:
        """Convert the shapes' coordinates to the map's."""
        if not self.is_equal_area or self.to_lonlat is None:
            return xy
        with np.errstate(invalid="ignore"):  # a vertex may lie off the globe
            return _equal_area(self.to_lonlat(xy), self.centre)

    def km_across(self, middle: Array, width: float) -> float | None:
        """Measure a map's width on the ground, or give None if no one scale holds."""
        if self.to_lonlat is None or self.is_of_the_world:
            return None
        radii = width
        if not self.is_equal_area:
            ends = self.to_lonlat(middle + np.array([[-0.05, 0], [0.05, 0]]) * width)
            radii = 10 * float(np.linalg.norm(np.subtract(*unit_vectors(ends))))
        km = radii * EARTH_RADIUS_KM
        return km if 0 < km < MAX_SCALED_KM else None


def map_centre(lonlat: Array) -> tuple[float, float] | None:
    """Find the middle of some points, or None if they spread over much of the globe."""
    points = unit_vectors(lonlat[~np.isnan(lonlat).any(axis=1)])
    middle = points.sum(axis=0)
    if not len(points) or (points @ middle).min() <= 0.2 * np.linalg.norm(middle):
        return None
    lon, lat = lonlat_of(middle).tolist()
    return lon, lat


def _mercator_distorts(lonlat: Array) -> bool:
    """Tell whether some points differ much in Mercator's scale, or lie across 180°."""
    lon, lat = lonlat[~np.isnan(lonlat).any(axis=1)].T
    if not len(lon):
        return False
    cosines = np.cos(np.radians(lat))
    return bool(cosines.max() > MAX_MERCATOR_STRETCH * cosines.min() or np.ptp(lon) > 180)


def _equal_area(lonlat: Array, centre: tuple[float, float] | None) -> Array:
    """Project to Earth radii: by Lambert's azimuthal about a centre, or else by Wagner VII."""
    east, north = np.radians(lonlat - ((centre or (0,))[0], 0)).T
    sine, tilt = np.sin(north), np.radians(centre[1]) if centre else 0
    if centre is None:
        sine, east = 0.90631 * sine, east / 3
    cosine = np.sqrt(1 - sine * sine)
    towards = cosine * np.cos(east)
    scale = np.sqrt(2 / (1 + np.sin(tilt) * sine + np.cos(tilt) * towards).clip(1e-6))
    xy = np.column_stack([cosine * np.sin(east), np.cos(tilt) * sine - np.sin(tilt) * towards])
    return xy * scale[:, None] * ((1, 1) if centre else (2.66723, 1.24104))
