"""Polygons as flat arrays of coordinates, read from well-known binary (WKB)."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...checks import Array
from ...compute import progress
from ...errors import InputError

POINT, LINE = 1, 2
POLYGONS = {3, 17}  # polygon, triangle
COLLECTIONS = {4, 5, 6, 7, 15, 16}
CURVES = range(8, 15)
EWKB_Z, EWKB_M, EWKB_SRID = 1 << 31, 1 << 30, 1 << 29
EXTRA_ISO_AXES = (0, 1, 1, 2)  # by the thousands of the type code: none, Z, M, ZM
READ_INTEGER = (struct.Struct(">I").unpack_from, struct.Struct("<I").unpack_from)
SHAPES_PER_REPORT = 4096


@dataclass(frozen=True)
class Rings:
    """The outlines and holes of some areas. A ring need not repeat its first vertex."""

    xy: Array  # (vertices, 2)
    starts: Array  # ring r is xy[starts[r] : starts[r + 1]]
    area_of_ring: Array
    is_hole: Array
    n_areas: int


def read_rings(shapes: Sequence[Any]) -> Rings:
    """The rings of one shape per area: WKB, an object with `.wkb`, or None.

    Points and lines have no rings.
    """
    coordinates, area_of_ring, is_hole = [], [], []
    for area, shape in enumerate(shapes):
        if area % SHAPES_PER_REPORT == 0:
            progress.report(area / len(shapes))
        if shape is None:
            continue
        try:
            for ring, hole in _rings_in(memoryview(getattr(shape, "wkb", shape)).cast("B"), area):
                coordinates.append(ring)
                area_of_ring.append(area)
                is_hole.append(hole)
        except (struct.error, IndexError, TypeError):
            raise InputError(f"The shape in row {area} is not WKB, or is damaged.") from None
    return Rings(
        xy=np.frombuffer(bytearray().join(coordinates), "<f8").reshape(-1, 2),
        starts=np.cumsum([0, *map(len, coordinates)], dtype=np.int64) // 16,
        area_of_ring=np.array(area_of_ring, dtype=np.int64),
        is_hole=np.array(is_hole, dtype=bool),
        n_areas=len(shapes),
    )


def _rings_in(wkb: memoryview, row: int) -> Iterator[tuple[bytes, bool]]:
    """Each ring as little-endian x and y, and whether it is a hole."""
    # The members of a collection follow its header, so nesting needs only a count.
    position, unread = 0, 1 if wkb else 0
    while unread:
        unread -= 1
        little_endian = wkb[position]
        read_integer = READ_INTEGER[little_endian]
        (code,) = read_integer(wkb, position + 1)
        position += 9 if code & EWKB_SRID else 5
        thousands, kind = divmod(code % EWKB_SRID, 1000)
        axes = 2 + (EXTRA_ISO_AXES[thousands] or bool(code & EWKB_Z) + bool(code & EWKB_M))
        if kind == POINT:
            position += 8 * axes
            continue
        (count,) = read_integer(wkb, position)
        position += 4
        if kind in COLLECTIONS:
            unread += count
        elif kind in POLYGONS:
            for ring in range(count):
                start = position + 4
                position = start + 8 * axes * read_integer(wkb, position)[0]
                if position > len(wkb):
                    raise IndexError
                values = wkb[start:position].tobytes()
                if axes > 2 or not little_endian:
                    vertices = np.frombuffer(values, "<f8" if little_endian else ">f8")
                    values = vertices.reshape(-1, axes)[:, :2].astype("<f8").tobytes()
                if values:
                    yield values, ring > 0
        elif kind == LINE:
            position += 8 * axes * count
        elif kind in CURVES:
            raise InputError(f"The shape in row {row} has curves. Convert them to straight lines.")
        else:
            raise TypeError
    if position > len(wkb):
        raise IndexError
