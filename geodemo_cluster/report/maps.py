"""Maps as PNG pictures. The areas are drawn once, and each map only colours their pixels."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ..checks import Array
from ..classification.colours import to_rgb
from ..compute.libraries import ndimage
from ..data.observations import Observations
from ..geometry.geoseries import GeoShapes
from ..geometry.wkb import POINT, Paths, map_paths
from .projection import Projection
from .raster import WIDTH, PixelFrame, paint_areas, trace_paths

OUTLINED_FROM = 150  # pixels that the median area must cover
INK = "#1a1a1a"
HATCH_SPACING = 12  # pixels
MARK_RADIUS, MIN_MARK_RADIUS = 10, 3  # pixels, for a few places and for very many


@dataclass(frozen=True)
class AreaMap:
    """Some areas as pixels, which can be coloured in many ways."""

    owners: Array  # (height, width): the area at each pixel, or -1
    is_outlined: bool
    km_across: float | None  # None if no one scale holds
    ink: Array | None = None  # (height, width): dark pixels that lie over the colours
    outline_middles: dict[int, tuple[float, float]] = field(default_factory=dict)  # by row

    @classmethod
    def from_points(cls, coords: Array, lonlat: bool) -> "AreaMap | None":
        """Draw a dot for each area, or give None if no area has a place."""
        count, projection = len(coords), Projection.for_points(coords, lonlat)
        paths = Paths(coords, np.ones(count, int), np.arange(count), np.full(count, POINT))
        return cls._from_paths([_simplified(paths, projection)], projection)

    @classmethod
    def from_observations(
        cls, observed: Observations, on_top: Array | None = None
    ) -> "AreaMap | None":
        """Draw the areas of a table, or give None if it has no shapes."""
        if (shapes := observed.areas.shapes) is None:
            return None
        return cls.from_shapes(shapes, observed.stand_ins, observed.coords, on_top=on_top)

    @classmethod
    def from_shapes(
        cls,
        shapes: GeoShapes,
        area_of_row: Array,
        coords: Array,
        outlines: Sequence[Paths] = (),
        on_top: Array | None = None,
        marks: Array | None = None,
    ) -> "AreaMap | None":
        """Draw the rows whose area is not -1. `coords` are the centroids of what is drawn.

        `outlines`, in the shapes' CRS, are traced in ink, and `marks` are points that get a
        square of it. Where areas are too small to show them all, those with a higher number in
        `on_top` win.
        """
        projection = Projection.for_shapes(shapes, coords)
        simplify = partial(_simplified, projection=projection)
        blocks = map_paths(
            lambda paths: simplify(replace(paths, rows=area_of_row[paths.rows])), shapes.shapes
        )
        marks = projection.project(marks) if marks is not None and len(marks) else None
        return cls._from_paths(blocks, projection, [*map(simplify, outlines)], on_top, marks)

    @classmethod
    def _from_paths(
        cls,
        blocks: Sequence[Paths],
        projection: Projection,
        outlines: Sequence[Paths] = (),
        on_top: Array | None = None,
        marks: Array | None = None,
    ) -> "AreaMap | None":
        if not (blocks := [paths for paths in blocks if len(paths.xy)]):
            return None
        frame = PixelFrame.around([*blocks, *outlines])
        owners, covered = paint_areas(blocks, frame, on_top)
        is_outlined = bool(covered.any() and np.median(covered) >= OUTLINED_FROM)
        km_across = projection.km_across(frame.middle, frame.width * frame.pixel)
        if not outlines:
            return cls(
                owners, is_outlined, km_across, None if marks is None else _squares(marks, frame)
            )
        ink = np.zeros(owners.size, bool)
        middles: dict[int, tuple[float, float]] = {}
        for paths in outlines:
            ink[trace_paths(paths, frame)[1]] = True
            middles |= frame.middles(paths)
        return cls(owners, is_outlined, km_across, _thickened(ink.reshape(owners.shape)), middles)

    def with_borders(self, hatched: Array) -> "AreaMap":
        """Ink the borders of the areas, if they are large enough, and hatch the marked ones."""
        height, width = self.owners.shape
        rows, columns = np.arange(height)[:, None], np.arange(width)
        ink = np.append(hatched, False)[self.owners] & ((rows + columns) % HATCH_SPACING < 2)
        if self.is_outlined:
            is_roomy = np.count_nonzero(self._edges) < 0.03 * np.count_nonzero(self.owners >= 0)
            ink |= _thickened(self._edges) if is_roomy else self._edges
        return replace(self, ink=ink)

    def middles(self) -> dict[int, tuple[float, float]]:
        """Find a place well inside each area that shows, as shares of the width and the height."""
        height, width = self.owners.shape
        rows, columns = np.nonzero(self.owners >= 0)
        areas = self.owners[rows, columns]
        sizes = np.bincount(areas).clip(1)
        offsets = (axis - (np.bincount(areas, axis) / sizes)[areas] for axis in (rows, columns))
        # The deepest pixel wins, and among dots of one size, the one nearest to their centre.
        scores = ndimage.distance_transform_cdt(~self._edges)[rows, columns]
        scores = scores - 0.1 * np.hypot(*offsets)
        best = np.full(len(sizes), -np.inf)
        np.maximum.at(best, areas, scores)
        chosen = np.flatnonzero(scores == best[areas])
        return {int(areas[k]): (columns[k] / width, rows[k] / height) for k in chosen}

    def scale_bar(self) -> tuple[str, float] | None:
        """Choose a round distance, and give its share of the map's width."""
        if self.km_across is None:
            return None
        power = 10.0 ** np.floor(np.log10(self.km_across / 4))
        km = max(step * power for step in (1, 2, 5) if step * power <= self.km_across / 3.99)
        return f"{km:,g} km" if km >= 1 else f"{1000 * km:g} m", km / self.km_across

    def png(self, labels: Array, colours: Sequence[str], halved: bool = False) -> bytes:
        """Give area i `colours[labels[i]]`. In a halved picture, higher labels lie on top."""
        palette = np.array([to_rgb(colour) for colour in ("#ffffff", *colours)])
        codes = np.append(labels + 1, 0).astype(np.uint8 if len(palette) < 128 else np.int32)
        pixels: Array = codes[self.owners]
        if halved:
            pixels = np.maximum(pixels[:-1:2], pixels[1::2])
            pixels = np.maximum(pixels[:, :-1:2], pixels[:, 1::2])
        elif self.is_outlined:
            pixels[self._edges] += len(palette)
            palette = np.concatenate([palette, (1 + palette) / 2])
        if self.ink is not None and not halved:
            pixels[self.ink] = len(palette)
            palette = np.vstack([palette, to_rgb(INK)])
        return _png(pixels, np.rint(255 * palette).astype(np.uint8))

    @cached_property
    def _edges(self) -> Array:
        """The pixels whose area differs from the one above or to the left."""
        owners = self.owners
        return (owners != np.roll(owners, 1, axis=0)) | (owners != np.roll(owners, 1, axis=1))


def _squares(xy: Array, frame: PixelFrame) -> Array:
    """Ink a square at each point that lies in the frame."""
    ink = np.zeros((frame.height, frame.width), bool)
    x, y = frame.locate(xy)
    shows = (x >= 0) & (x < frame.width) & (y >= 0) & (y < frame.height)
    ink[y[shows].astype(int), x[shows].astype(int)] = True
    radius = np.clip(5 * MARK_RADIUS / np.sqrt(len(xy)), MIN_MARK_RADIUS, MARK_RADIUS)
    return ndimage.maximum_filter(ink, 2 * int(radius) + 1)


def _thickened(ink: Array) -> Array:
    """Widen lines from one pixel to two."""
    ink = ink | np.roll(ink, -1, axis=0)
    return ink | np.roll(ink, -1, axis=1)


def _simplified(paths: Paths, projection: Projection) -> Paths:
    """Project paths, and drop those of row -1 and the vertices that the picture could not show."""
    path_of = np.repeat(np.arange(len(paths.rows)), paths.counts)
    xy, path_of = _finite(paths.xy, path_of, (paths.rows >= 0)[path_of])
    if len(xy):
        xy, path_of = _finite(projection.project(xy), path_of)
    if len(xy):
        x, y = xy.T
        cell = max(np.ptp(x), np.ptp(y)) / (2 * WIDTH) or 1
        kept = np.ones(len(x), bool)
        kept[1:] = (np.diff(path_of) != 0) | (np.diff(np.floor(x / cell)) != 0)
        kept[1:] |= np.diff(np.floor(y / cell)) != 0
        xy, path_of = np.column_stack([x[kept], y[kept]]), path_of[kept]
    return replace(paths, xy=xy, counts=np.bincount(path_of, minlength=len(paths.rows)))


def _finite(xy: Array, path_of: Array, wanted: Array | bool = True) -> tuple[Array, Array]:
    """Keep the wanted vertices that have a place, each with its path."""
    kept = np.isfinite(xy[:, 0] + xy[:, 1]) & wanted
    return (xy, path_of) if kept.all() else (xy[kept], path_of[kept])


def _png(pixels: Array, palette: Array) -> bytes:
    """Encode a PNG. Pillow and matplotlib are both optional, and it is only four chunks."""
    (height, width), is_indexed = pixels.shape, len(palette) <= 256
    lines = (pixels if is_indexed else palette[pixels]).astype(np.uint8).reshape(height, -1)
    chunks = [
        b"IHDR" + struct.pack(">IIBBxxx", width, height, 8, 3 if is_indexed else 2),
        *[b"PLTE" + palette.tobytes()] * is_indexed,
        b"IDAT" + zlib.compress(np.pad(lines, ((0, 0), (1, 0))).tobytes(), 5),
        b"IEND",
    ]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
