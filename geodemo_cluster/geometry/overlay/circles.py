"""Circles of a true radius on the Earth, as polygons in a layer's CRS."""

import struct

import numpy as np

from ...checks import Array
from ...errors import InputError
from ..globe import ECCENTRICITY_SQUARED, EQUATOR_KM, KM_PER_DEGREE, on_globe
from ..meridian import whole_turns
from .plane import Plane

CORNERS = 128
MAX_RADIUS_KM = 1000


def circles(plane: Plane, radius: float) -> list[bytes | None]:
    """For each row of a layer of points, a multipolygon's WKB. `radius` is in kilometres."""
    sites = plane.shapes
    if sites.to_lonlat is None:
        raise InputError("A radius in kilometres needs a CRS. Assign the sites their true CRS.")
    rows, xy = plane.points(sites)
    found: list[list[bytes]] = [[] for _ in range(len(sites.shapes))]
    lonlat = on_globe(sites.to_lonlat(xy)) if len(xy) else xy
    if (lost := np.flatnonzero(~(abs(lonlat[:, 1]) + radius / KM_PER_DEGREE < 90))).size:
        raise InputError(
            f"The circle round {sites.noun} {sites.ids[rows[lost[0]]]} is off the globe or covers "
            "a pole. Check that the sites have their true CRS."
        )
    rings = plane.engine.from_lonlat(_circle_vertices(lonlat, radius).reshape(-1, 2), sites)
    rings = rings.reshape(len(rows), CORNERS, 2)
    if plane.period:
        rings[..., 0] -= plane.period * whole_turns(rings[..., 0] - xy[:, :1], plane.period)
    header = struct.pack("<BIII", 1, 3, 1, CORNERS + 1)
    for row, ring in zip(rows.tolist(), rings, strict=True):
        if np.isfinite(ring).all():
            found[row].append(header + np.vstack([ring, ring[:1]]).astype("<f8").tobytes())
    return [struct.pack("<BII", 1, 6, len(p)) + b"".join(p) if p else None for p in found]


def _circle_vertices(lonlat: Array, radius: float) -> Array:
    """The vertices of a circle round each point, in degrees.

    They are drawn on the sphere that fits the ellipsoid east to west, then stretched north to
    south.
    """
    step, lat = 2 * np.pi / CORNERS, np.radians(lonlat[:, 1:])
    bearing, flattening = -step * np.arange(CORNERS), 1 - ECCENTRICITY_SQUARED * np.sin(lat) ** 2
    arc = radius * np.sqrt(step / np.sin(step) * flattening) / EQUATOR_KM  # keeps the circle's area
    sine = np.sin(lat) * np.cos(arc) + np.cos(lat) * np.sin(arc) * np.cos(bearing)
    east = np.arctan2(np.sin(bearing) * np.sin(arc) * np.cos(lat), np.cos(arc) - np.sin(lat) * sine)
    north = (np.arcsin(sine) - lat) * flattening / (1 - ECCENTRICITY_SQUARED)
    return lonlat[:, None] + np.degrees(np.stack([east, north], axis=-1))
