"""Where the areas lie: a point in each for shape, and perhaps outlines for measuring gaps."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...checks import Array
from ...geometry.geoseries import GeoShapes, has_geometry, read_geoseries
from ...geometry.globe import ToLonLat, on_globe
from ...geometry.ids import AreaIds
from ...geometry.locations import Coords
from ...geometry.places import as_points
from ...geometry.rings import Rings, read_rings
from ...geometry.wkb import Shape


@dataclass(frozen=True)
class Sites:
    """The points and outlines of the areas."""

    points: Array  # as `as_points` gives them
    lonlat: bool
    shapes: Sequence[Shape] | None
    to_lonlat: ToLonLat | None = None  # for shapes that are not in the units of the points

    @classmethod
    def from_coords(
        cls,
        n: int,
        coords: Coords | None,
        lonlat: bool | None,
        shapes: Sequence[Shape] | GeoShapes | None,
        ids: Sequence[Hashable] | None,
    ) -> "Sites":
        """Read the caller's coordinates and shapes.

        A GeoSeries gives both, in the order of `ids`.
        """
        if not has_geometry(coords):
            points = as_points(np.full((n, 2), np.nan) if coords is None else coords, bool(lonlat))
            if isinstance(shapes, GeoShapes):
                return cls(points, bool(lonlat), shapes.shapes, shapes.to_lonlat)
            return cls(points, bool(lonlat), shapes)
        found = read_geoseries(coords, lonlat)
        rows = AreaIds(list(found.ids)).positions_of(ids, "the shapes", "the data")
        rows = np.arange(len(found.shapes)) if rows is None else rows
        lonlat = found.to_lonlat is not None
        points = as_points(found.centroids(), lonlat)[rows]
        return cls(points, lonlat, [found.shapes[row] for row in map(int, rows)], found.to_lonlat)

    @cached_property
    def rings(self) -> Rings:
        return read_rings([] if self.shapes is None else list(self.shapes))

    def gap_points(self) -> tuple[Array, Array]:
        """The points between which gaps are measured, and the area of each."""
        points, owners, rings = self.points, np.arange(len(self.points)), self.rings
        if len(rings.xy):
            xy = rings.xy if self.to_lonlat is None else on_globe(self.to_lonlat(rings.xy))
            bare = np.setdiff1d(owners, rings.area_of_ring)
            points = np.vstack([as_points(xy, self.lonlat), points[bare]])
            owners = np.append(np.repeat(rings.area_of_ring, np.diff(rings.starts)), bare)
        located = ~np.isnan(points).any(axis=1)
        return points[located], owners[located]
