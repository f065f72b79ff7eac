"""Shapes and their CRS from geopandas, which is imported only by those who pass its objects."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, Protocol, TypeGuard

import numpy as np

from ..checks import Array
from .centroids import centroids
from .globe import ToLonLat


@dataclass(frozen=True)
class GeoShapes:
    """A layer's shapes, with their ids and what is needed of their CRS."""

    shapes: Sequence[bytes | None]  # WKB
    ids: Sequence[Hashable] | Array  # the index
    to_lonlat: ToLonLat | None  # None where there is no CRS, or one that is not on a globe
    in_degrees: bool  # whether the shapes' own coordinates are angles
    crs_name: str
    noun: str = "area"  # for a row, in messages
    crs: Any = None  # pyproj's or QGIS's

    def centroids(self) -> Array:
        """Each shape's centroid in longitude and latitude, or in x and y without `to_lonlat`."""
        return centroids(
            self.shapes,
            self.to_lonlat,
            self.in_degrees,
            lambda row: f"{self.noun} {self.ids[row]}",
            self.crs_name,
        )


class GeoFrame(Protocol):
    """What is used of a GeoSeries or a GeoDataFrame."""

    geometry: Any
    index: Any


def has_geometry(areas: object) -> TypeGuard[GeoFrame]:
    """Whether this is a GeoSeries, or a GeoDataFrame with a geometry column."""
    return hasattr(areas, "to_wkb") and hasattr(areas, "geometry")


def read_geoseries(areas: GeoFrame, lonlat: bool | None = None) -> GeoShapes:
    """Read the shapes, index and CRS of a GeoSeries or a GeoDataFrame.

    Degrees are those of the CRS's own geographic system, which needs no datum grid.

    `lonlat=False` ignores the CRS, and True takes shapes that have none to be in degrees.
    """
    series = areas.geometry
    shapes = [shape if isinstance(shape, bytes) else None for shape in series.to_wkb()]
    crs = None if lonlat is not None and not lonlat else series.crs
    if crs is None or crs.geodetic_crs is None or not crs.geodetic_crs.is_geographic:
        return GeoShapes(shapes, series.index, np.asarray if lonlat else None, bool(lonlat), "")
    to_lonlat = crs_transform(crs, crs.geodetic_crs, degrees_per_unit(crs.geodetic_crs))
    return GeoShapes(shapes, series.index, to_lonlat, crs.is_geographic, crs.name, crs=crs)


def crs_transform(source: Any, target: Any, scale: float = 1) -> Callable[[Array], Array]:
    """A function that takes (points, 2) from one of pyproj's systems to another, times `scale`."""
    transformer = import_module("pyproj").Transformer.from_crs(source, target, always_xy=True)
    return partial(_transform_points, transformer, scale)  # a closure would not pickle


def _transform_points(transformer: Any, scale: float, xy: Array) -> Array:
    columns = xy.T.tolist() if len(xy) == 1 else xy.T  # it takes arrays of one value for scalars
    return np.column_stack(transformer.transform(*columns)) * scale


def degrees_per_unit(geographic_crs: Any) -> float:
    """The size of a geographic system's unit. Some French systems use grads."""
    return math.degrees(geographic_crs.axis_info[0].unit_conversion_factor)
