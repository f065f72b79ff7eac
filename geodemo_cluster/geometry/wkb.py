"""Shapes as flat arrays of coordinates, read from well-known binary (WKB)."""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar, runtime_checkable

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.threads import blocks
from ..errors import InputError

POINT, LINE, SHELL, HOLE = range(1, 5)  # the kinds of path; the first three are WKB's codes too
POLYGONS = {3, 17}  # polygon, triangle
COLLECTIONS = {4, 5, 6, 7, 15, 16}
CURVES = range(8, 15)
EWKB_Z, EWKB_M, EWKB_SRID = 1 << 31, 1 << 30, 1 << 29
EXTRA_ISO_AXES = (0, 1, 1, 2)  # by the thousands of the type code: none, Z, M, ZM
READ_INTEGER = (struct.Struct(">I").unpack_from, struct.Struct("<I").unpack_from)
ONE_RING = struct.pack("<BII", 1, 3, 1)
# What precedes the vertices of most real shapes, which are found without a loop, 5 times faster.
COMMON_HEADERS = (
    (struct.pack("<BI", 1, POINT), POINT),
    (ONE_RING, SHELL),
    (struct.pack("<BII", 1, 6, 1) + ONE_RING, SHELL),
)
SHAPES_PER_BLOCK = 2048


class HasWkb(Protocol):
    @property
    def wkb(self) -> bytes: ...


@runtime_checkable
class PackedShapes(Protocol):
    """Shapes that lie end to end in one buffer, as in an Arrow column."""

    def packed(self, rows: slice) -> tuple[bytes, Array]:
        """The bytes and offsets of a run of rows. Shape i is data[offsets[i] : offsets[i + 1]]."""


Shape = bytes | bytearray | memoryview | HasWkb | None
Result = TypeVar("Result")


@dataclass(frozen=True)
class Paths:
    """Points, lines and rings, in the order of their shapes. None of them is empty."""

    xy: Array  # (vertices, 2)
    counts: Array  # of each path's vertices
    rows: Array  # of each path's shape
    kinds: Array


def map_paths(work: Callable[[Paths], Result], shapes: Sequence[Shape]) -> list[Result]:
    """Run `work` on the paths of each block of shapes, of which there is at least one."""
    results = []
    for block in blocks(len(shapes), SHAPES_PER_BLOCK) or [slice(0, 0)]:
        progress.report(block.start / max(len(shapes), 1))
        results.append(work(_read_block(*_packed(shapes, block), block.start)))
    return results


def _packed(shapes: Sequence[Shape], block: slice) -> tuple[bytes, Array]:
    if isinstance(shapes, PackedShapes):
        return shapes.packed(block)
    numbered = enumerate(shapes[block], block.start)
    wkbs = [shape if type(shape) is bytes else _as_bytes(shape, row) for row, shape in numbered]
    return b"".join(wkbs), np.cumsum([0, *map(len, wkbs)], dtype=np.int64)


def _read_block(packed: bytes, bounds: Array, first_row: int) -> Paths:
    """The paths of shapes that lie end to end in `packed`."""
    offsets, sizes, data = bounds[:-1], np.diff(bounds), packed + bytes(32)

    def at_any_byte(dtype: str) -> Array:
        return np.ndarray(len(data) - np.dtype(dtype).itemsize + 1, dtype, data, strides=(1,))

    # A path is its row, kind, first byte, count of vertices, bytes per vertex and byte order.
    found, unusual = [], sizes > 0
    for header, kind in COMMON_HEADERS:
        start = len(header) + 4 * (kind != POINT)
        count = at_any_byte("<u4")[offsets + len(header)].astype(np.int64) if start > 5 else 1
        fits = sizes == start + 16 * count
        if fits.any():
            fits &= at_any_byte(f"V{len(header)}")[offsets] == np.void(header)
            rows = np.flatnonzero(fits)
            found.append(np.tile(np.array([0, kind, start, 0, 16, 1], np.int64), (len(rows), 1)))
            found[-1][:, 0], found[-1][:, 3] = rows, (sizes[rows] - start) // 16
            unusual &= ~fits
    walked = []
    for row in np.flatnonzero(unusual).tolist():
        wkb = packed[bounds[row] : bounds[row + 1]]
        try:
            walked += [(row, *path) for path in _walk_paths(wkb, first_row + row)]
        except (struct.error, IndexError):
            raise _damage_error(first_row + row) from None
    table = np.concatenate([*found, np.array(walked, np.int64).reshape(-1, 6)])
    table = table[table[:, 3] > 0]
    rows, kinds, starts, counts, strides, is_little = table[
        np.argsort(table[:, 0], kind="stable")
    ].T
    origins = offsets[rows] + starts - strides * (np.cumsum(counts) - counts)
    positions = np.repeat(origins, counts) + np.repeat(strides, counts) * np.arange(counts.sum())
    xy = at_any_byte("V16")[positions].view("<f8").reshape(-1, 2)
    if not is_little.all():
        swapped = np.repeat(is_little == 0, counts)
        xy[swapped] = xy[swapped].byteswap()
    return Paths(xy, counts, rows + first_row, kinds)


def _damage_error(row: int) -> InputError:
    return InputError(f"The shape in row {row} is not WKB, or is damaged.")


def _as_bytes(shape: Shape, row: int) -> bytes:
    wkb = getattr(shape, "wkb", shape)
    if not isinstance(wkb, bytes | bytearray | memoryview | np.ndarray | None):
        raise _damage_error(row)
    return b"" if wkb is None else bytes(wkb)


def _walk_paths(wkb: bytes, row: int) -> Iterator[tuple[int, int, int, int, int]]:
    """Yield each path of one shape, as a row of the table in `_read_block`."""
    # The members of a collection follow its header, so nesting needs only a count.
    position, unread = 0, 1
    while unread:
        unread -= 1
        is_little = wkb[position]
        read_integer = READ_INTEGER[is_little]
        (code,) = read_integer(wkb, position + 1)
        position += 9 if code & EWKB_SRID else 5
        thousands, kind = divmod(code % EWKB_SRID, 1000)
        stride = 16 + 8 * (EXTRA_ISO_AXES[thousands] or bool(code & EWKB_Z) + bool(code & EWKB_M))
        if kind == POINT:
            yield POINT, position, 1, stride, is_little
            position += stride
            continue
        (count,) = read_integer(wkb, position)
        position += 4
        if kind in COLLECTIONS:
            unread += count
        elif kind in POLYGONS:
            for ring in range(count):
                (vertices,) = read_integer(wkb, position)
                yield HOLE if ring else SHELL, position + 4, vertices, stride, is_little
                position += 4 + stride * vertices
        elif kind == LINE:
            yield LINE, position, count, stride, is_little
            position += stride * count
        elif kind in CURVES:
            raise InputError(f"The shape in row {row} has curves. Convert them to straight lines.")
        else:
            raise _damage_error(row)
    if position > len(wkb):
        raise _damage_error(row)
