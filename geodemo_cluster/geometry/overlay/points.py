"""Which polygons hold which points."""

import numpy as np

from ...checks import Array
from ..boxes import points_in_boxes, widened
from ..meridian import equivalent_shifts
from ..polygons import Polygons
from .plane import Plane

ON_BORDER = 0.01  # metres; a change of CRS can move a point by that much


def points_in(plane: Plane, polygons: Polygons, xy: Array, each: bool = False) -> Array:
    """Pairs of a point and the owner of a polygon that holds it, as two rows.

    A point on a shared border is in just one polygon, and one on the outer border is inside.
    With `each`, a point is in every polygon that it touches.
    """
    found, reach = [np.empty((2, 0), np.intp)], ON_BORDER * plane.metre
    reach *= 1 if plane.shapes.to_lonlat else 1e-7  # the unit may be anything
    boxes, left = widened(polygons.boxes, reach), np.ones(len(xy), bool)
    for is_second_look in (False, True):
        chosen = np.flatnonzero(left | each)
        for shift in equivalent_shifts(plane.period):
            places = xy[chosen] + np.array([shift, 0])
            for point, polygon in points_in_boxes(places, boxes):
                if is_second_look:
                    hit = polygons.touch(polygon, places[point], reach)
                else:
                    hit = polygons.contain(polygon, places[point])
                found.append(np.array([chosen[point[hit]], polygons.owners[polygon[hit]]]))
                left[found[-1][0]] = False
    return np.concatenate(found, axis=1)


def holder_of(plane: Plane, polygons: Polygons, xy: Array) -> Array:
    """For each point, the first owner that holds it, or -1."""
    point, owner = points_in(plane, polygons, xy)
    first = np.full(len(xy), np.iinfo(np.intp).max)
    np.minimum.at(first, point, owner)
    return np.where(first == np.iinfo(np.intp).max, -1, first)
