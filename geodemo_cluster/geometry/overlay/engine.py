"""The little that overlays ask of geometry libraries. QGIS answers with a subclass."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np

from ...checks import Array
from ..geoseries import GeoShapes, crs_transform, degrees_per_unit


class GeometryEngine:
    """Transforms and repairs by pyproj and shapely, which every GeoDataFrame brings along."""

    def is_same_crs(self, a: GeoShapes, b: GeoShapes) -> bool:
        """Whether two layers share a CRS. A layer without one is taken to have the other's."""
        return a.crs is None or b.crs is None or a.crs == b.crs

    def transformed(self, xy: Array, source: GeoShapes, target: GeoShapes) -> Array:
        """Points in the target's CRS. They are not finite where it has no place for them."""
        return crs_transform(source.crs, target.crs)(xy)

    def from_lonlat(self, lonlat: Array, target: GeoShapes) -> Array:
        """Points in the target's CRS, from degrees. It undoes `target.to_lonlat`."""
        globe = target.crs.geodetic_crs
        return crs_transform(globe, target.crs)(lonlat / degrees_per_unit(globe))

    def repaired(self, shapes: Sequence[bytes | None]) -> list[bytes | None]:
        """Valid WKB, in which parts that overlapped are joined."""
        shapely, found = import_module("shapely"), list(shapes)
        geometries = shapely.from_wkb(np.array(found, object))
        for row in np.flatnonzero(~shapely.is_valid(geometries) & shapely.is_geometry(geometries)):
            found[row] = shapely.union_all(
                shapely.make_valid(shapely.get_parts(geometries[row]))
            ).wkb
        return found
