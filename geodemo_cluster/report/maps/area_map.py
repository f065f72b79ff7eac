"""One picture of some areas. They are drawn once, and each map only colours their pixels."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...checks import Array
from ...classification.colours import to_rgb
from ...compute.libraries import ndimage
from ...geometry.wkb import Paths
from .pictures import Label, MapPicture
from .raster import PixelFrame, paint_areas, trace_paths

OUTLINED_FROM = 100  # pixels that the areas on both sides of a border must cover
INK, RULE = "#1a1a1a", "#aab2bd"
HATCH_SPACING = 12  # pixels
MARK_RADIUS, MIN_MARK_RADIUS = 10, 3  # pixels, for a few places and for very many
Box = tuple[int, ...]  # in pixels: the top, the left, the height and the width


@dataclass(frozen=True)
class AreaMap:
    """Some areas as pixels, which can be coloured in many ways."""

    owners: Array  # (height, width): the area at each pixel, or -1
    may_outline: bool  # not so for dots, lines and tiles
    km_across: float | None = None  # None if no one scale holds
    ink: Array | None = None  # (height, width): dark pixels that lie over the colours
    outline_middles: dict[int, tuple[float, float]] = field(default_factory=dict)  # by row
    caption: str = ""
    far_boxes: Sequence[Box] = ()
    far_names: Sequence[Label] = ()
    city_boxes: Sequence[Box] = ()
    city_names: Sequence[Label] = ()

    @classmethod
    def paint(
        cls,
        frame: PixelFrame,
        areas: Sequence[Paths],
        outlines: Sequence[Paths],
        on_top: Array | None,
        marks: Array,
    ) -> "AreaMap":
        """Fill the areas, trace the outlines in ink, and put a square of it on each mark."""
        owners, has_polygons = paint_areas(areas, frame, on_top)
        if not outlines:
            return cls(owners, has_polygons, ink=_squares(marks, frame) if len(marks) else None)
        ink = np.zeros(owners.size, bool)
        middles: dict[int, tuple[float, float]] = {}
        for paths in outlines:
            ink[trace_paths(paths, frame)[1]] = True
            middles |= frame.middles(paths)
        return cls(owners, has_polygons, None, _thickened(ink.reshape(owners.shape)), middles)

    def merged(self, unit_of_area: Array) -> "AreaMap":
        """Draw the larger units that the areas lie in. An area in unit -1 is left out."""
        return replace(self, owners=np.append(unit_of_area, -1)[self.owners], may_outline=True)

    def with_borders(self, hatched: Array) -> "AreaMap":
        """Ink the borders of the areas that are large enough, and hatch the marked ones."""
        height, width = self.owners.shape
        rows, columns = np.arange(height)[:, None], np.arange(width)
        ink = np.append(hatched, False)[self.owners] & ((rows + columns) % HATCH_SPACING < 2)
        borders = np.zeros_like(ink)
        borders.flat[self._borders] = True
        is_roomy = len(self._borders) < 0.03 * np.count_nonzero(self.owners >= 0)
        return replace(self, ink=ink | (_thickened(borders) if is_roomy else borders))

    def middles(self) -> dict[int, tuple[float, float]]:
        """Find a place well inside each area that shows, as shares of the width and the height."""
        owners = np.ascontiguousarray(self.owners[::2, ::2])  # as on the screen
        (height, width), (rows, columns) = owners.shape, np.nonzero(owners >= 0)
        areas = owners[rows, columns]
        sizes = np.bincount(areas).clip(1)
        offsets = (axis - (np.bincount(areas, axis) / sizes)[areas] for axis in (rows, columns))
        # The deepest pixel wins, and among dots of one size, the one nearest to their centre.
        scores = ndimage.distance_transform_cdt(np.pad(~_edges(owners), 1))[rows + 1, columns + 1]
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

    def picture(self, labels: Array, colours: Sequence[str], halved: bool = False) -> MapPicture:
        """Give area i `colours[labels[i]]`. In a halved picture, higher labels lie on top."""
        palette = np.array([to_rgb(colour) for colour in ("#ffffff", *colours)])
        codes = np.append(labels + 1, 0).astype(np.uint8 if len(palette) < 127 else np.int32)
        pixels: Array = codes.take(self.owners)
        if halved:
            pixels = np.maximum(pixels[:-1:2], pixels[1::2])
            pixels = np.maximum(pixels[:, :-1:2], pixels[:, 1::2])
        elif self.is_outlined:
            pixels.flat[self._borders] += len(palette)
            palette = np.concatenate([palette, (1 + palette) / 2])
        frames = [(box, 2, 0) for box in self.far_boxes] + [(box, 3, 1) for box in self.city_boxes]
        for box, thickness, shade in frames:
            top, left, height, width, line = (each // (1 + halved) for each in (*box, thickness))
            inside, code = pixels[top : top + height, left : left + width], len(palette) + shade
            inside[:line] = inside[-line:] = inside[:, :line] = inside[:, -line:] = code
        if self.ink is not None and not halved:
            pixels[self.ink] = len(palette) + 1
        palette = np.vstack([palette, to_rgb(RULE), to_rgb(INK)])
        png = _png(pixels, np.rint(255 * palette).astype(np.uint8))
        names = [*self.city_names, *self.far_names]
        height, width = pixels.shape
        return MapPicture(png, width, height, self.caption, self.scale_bar(), names)

    @cached_property
    def sizes(self) -> Array:
        """Each area's pixels, as far as the last area that has any."""
        return np.bincount(self.owners[self.owners >= 0])

    @cached_property
    def is_outlined(self) -> bool:
        """Whether most areas are large enough for outlines. A few would look like scratches."""
        sizes = self.sizes[self.sizes > 0]
        return bool(self.may_outline and len(sizes) and np.median(sizes) >= OUTLINED_FROM)

    @cached_property
    def _borders(self) -> Array:
        """The numbers of the edges' pixels, but for those that would wash out a small area."""
        if not self.is_outlined:
            return np.empty(0, int)
        is_large = np.append(self.sizes >= OUTLINED_FROM, True).take(self.owners)
        is_large &= np.roll(is_large, 1, axis=0) & np.roll(is_large, 1, axis=1)
        is_large[0] = is_large[:, 0] = False
        return np.flatnonzero(_edges(self.owners) & is_large)


def _edges(owners: Array) -> Array:
    """Mark the pixels whose area differs from the one above or to the left."""
    return (owners != np.roll(owners, 1, axis=0)) | (owners != np.roll(owners, 1, axis=1))


def _squares(xy: Array, frame: PixelFrame) -> Array:
    """Ink a square at each point that lies in the frame."""
    ink = np.zeros((frame.height, frame.width), bool)
    ink.flat[frame.pixels_at(xy, *frame.locate(xy))[1]] = True
    radius = np.clip(5 * MARK_RADIUS / np.sqrt(len(xy)), MIN_MARK_RADIUS, MARK_RADIUS)
    return ndimage.maximum_filter(ink, 2 * int(radius) + 1)


def _thickened(ink: Array) -> Array:
    """Widen lines from one pixel to two."""
    ink = ink | np.roll(ink, -1, axis=0)
    return ink | np.roll(ink, -1, axis=1)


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
