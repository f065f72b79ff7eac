"""Shared borders between polygons."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from ...docstrings import documented
from ..geoseries import GeoFrame, has_geometry, read_geoseries
from ..globe import on_globe
from ..ids import AreaIds
from ..rings import read_rings
from ..wkb import Shape
from .matching import Borders, find_borders


@documented()
def shared_borders(shapes: GeoFrame | Iterable[Shape], lonlat: bool | None = None) -> Borders:
    """Which polygons touch, and along what length, even across slivers.

    Parameters
    ----------
    shapes : GeoSeries, GeoDataFrame or iterable
        For each area WKB, an object with `.wkb` such as shapely's, or None.
    lonlat : bool, optional
        Whether lengths are kilometres on the globe. Plain shapes then hold degrees. By default a
        GeoSeries follows its CRS, and plain shapes are planar.

    Returns
    -------
    Borders
        With the sparse matrices `lengths` and `touching`.

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> from shapely import box
    >>> shapes = [box(0, 0, 1, 1), box(1, 0, 2, 1), box(2, 1, 3, 2)]
    >>> weights.shared_borders(shapes).lengths.toarray()[1].tolist()
    [1.0, 0.0, 0.0]
    """
    if not has_geometry(shapes):
        return find_borders(read_rings(list(cast(Iterable[Shape], shapes))), bool(lonlat))
    found = read_geoseries(shapes, lonlat)
    rings = read_rings(found.shapes)
    if found.to_lonlat is not None:
        rings = replace(rings, xy=on_globe(found.to_lonlat(rings.xy)))
    borders = find_borders(rings, found.to_lonlat is not None)
    return replace(borders, ids=AreaIds(list(found.ids), binding=False))
