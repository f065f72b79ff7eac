"""The shapes of a snapshot. Detailed outlines can outweigh all else, so many go to a file."""

import threading
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from tempfile import SpooledTemporaryFile, gettempdir
from typing import overload

import numpy as np

from ...geodemo_cluster import GeoDemoError
from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.compute import blocks
from ..resources import tr

MAX_IN_MEMORY = 32_000_000  # bytes
MAX_EMPTY_SIZE = 13  # bytes of WKB in a polygon with no points
# WKB's codes for points, lines and polygons, single or multiple, with any Z and M.
STRAIGHT = [1000 * axes + kind for axes in range(4) for kind in range(1, 7)]


class ShapeStore(Sequence[bytes | None]):
    """The WKB of each row, or None. Read it in slices, since each read may go to the file."""

    def __init__(self) -> None:
        self.is_straight = True  # whether none can hold a curve
        self._file = SpooledTemporaryFile(MAX_IN_MEMORY)  # noqa: SIM115
        self._offsets, self._lock = array("q", [0]), threading.Lock()
        self.close = weakref.finalize(self, self._file.close)

    def extend(self, wkbs: Iterable[bytes | None]) -> None:
        filled = [b"" if wkb is None else wkb for wkb in wkbs]
        data, sizes = b"".join(filled), np.fromiter(map(len, filled), np.int64, len(filled))
        offsets = np.append(0, np.cumsum(sizes))
        starts: Array = offsets[:-1][sizes > 0]
        codes = np.frombuffer(data, np.uint8)[starts[:, None] + [1, 2]] @ [1, 256]
        self.is_straight &= bool(np.isin(codes, STRAIGHT).all())
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            text = tr("Could not keep the shapes in the temporary folder {}: {}")
            raise GeoDemoError(text.format(gettempdir(), error.strerror)) from None
        self._offsets.frombytes((offsets[1:] + self._offsets[-1]).tobytes())

    def packed(self, rows: slice) -> tuple[bytes, Array]:
        """Return the rows' WKB from end to end, and the offsets between the shapes."""
        start, stop, _ = rows.indices(len(self))
        offsets = np.array(self._offsets[start : max(start, stop) + 1])
        with self._lock:
            self._file.seek(offsets[0])
            return self._file.read(offsets[-1] - offsets[0]), offsets - offsets[0]

    def are_empty(self) -> Array:
        """Return, for each row, whether its shape is missing or has no points."""
        return np.diff(self._offsets) <= MAX_EMPTY_SIZE

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @overload
    def __getitem__(self, rows: int) -> bytes | None: ...
    @overload
    def __getitem__(self, rows: slice) -> list[bytes | None]: ...
    def __getitem__(self, rows: int | slice) -> bytes | list[bytes | None] | None:
        wanted = range(len(self))[rows]
        if isinstance(wanted, int):
            return self[wanted : wanted + 1][0]
        if wanted.step != 1:
            return [self[row] for row in wanted]
        data, offsets = self.packed(slice(wanted.start, wanted.stop))
        return [data[start:end] or None for start, end in pairwise(offsets.tolist())]

    def __iter__(self) -> Iterator[bytes | None]:
        for block in blocks(len(self), 2048):
            yield from self[block]
