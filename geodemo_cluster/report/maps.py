"""Maps as PNG pictures. The areas are drawn once, and each map only colours their pixels."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..checks import Array
from ..classification.colours import to_rgb
from ..compute.sorting import ranges
from ..geometry.geoseries import GeoShapes
from ..geometry.globe import EARTH_RADIUS_KM, lonlat_of, unit_vectors
from ..geometry.rings import following
from ..geometry.wkb import POINT, SHELL, Paths, map_paths

WIDTH, HEIGHT = 1600, 1300  # pixels: twice the size on screen, which smooths the edges
OUTLINED_FROM = 150  # pixels that the median area must cover
MAX_OVERLAP = 20  # shapes that would paint the picture more often than this become dots


@dataclass(frozen=True)
class AreaMap:
    owners: Array  # (height, width): the area at each pixel, or -1
    is_outlined: bool
    km_across: float | None  # None if no one scale holds

    @classmethod
    def from_points(cls, coords: Array, lonlat: bool) -> "AreaMap | None":
        """None if no area has a place."""
        count = len(coords)
        paths = Paths(coords, np.ones(count, int), np.arange(count), np.full(count, POINT))
        centre = map_centre(coords) if lonlat else None
        drawn = _draw([_prepared(paths, np.arange(count), lonlat, centre)])
        return drawn and cls(*drawn[:2], drawn[2].width * EARTH_RADIUS_KM if centre else None)

    @classmethod
    def from_shapes(cls, shapes: GeoShapes, area_of_row: Array, coords: Array) -> "AreaMap | None":
        """Rows whose area is -1 are left out. `coords` are the areas' centroids."""
        lonlat = shapes.in_degrees and shapes.to_lonlat is not None
        centre = map_centre(coords) if lonlat else None
        prepare = partial(_prepared, area_of_row=area_of_row, lonlat=lonlat, centre=centre)
        if (drawn := _draw(map_paths(prepare, shapes.shapes))) is None:
            return None
        owners, is_outlined, frame = drawn
        km = frame.width * EARTH_RADIUS_KM if centre else None
        if shapes.to_lonlat is not None and not lonlat:
            ends = shapes.to_lonlat(frame.middle + np.array([[-0.05, 0], [0.05, 0]]) * frame.width)
            km = 10 * EARTH_RADIUS_KM * float(np.linalg.norm(np.subtract(*unit_vectors(ends))))
        return cls(owners, is_outlined, km if km and km < 12_000 else None)

    def scale_bar(self) -> tuple[str, float] | None:
        """A round distance, and its share of the map's width."""
        if self.km_across is None:
            return None
        power = 10.0 ** np.floor(np.log10(self.km_across / 4))
        km = max(step * power for step in (1, 2, 5) if step * power <= self.km_across / 3.99)
        return f"{km:,g} km" if km >= 1 else f"{1000 * km:g} m", km / self.km_across

    def png(self, labels: Array, colours: Sequence[str], halved: bool = False) -> bytes:
        """Area i gets `colours[labels[i]]`. In a halved picture, higher labels lie on top."""
        palette = np.array([to_rgb(colour) for colour in ("#ffffff", *colours)])
        codes = np.append(labels + 1, 0).astype(np.uint8 if len(palette) <= 128 else np.int32)
        pixels: Array = codes[self.owners]
        if halved:
            pixels = np.maximum(pixels[:-1:2], pixels[1::2])
            pixels = np.maximum(pixels[:, :-1:2], pixels[:, 1::2])
        elif self.is_outlined:
            pixels[self._edges] += len(palette)
            palette = np.concatenate([palette, (1 + palette) / 2])
        return _png(pixels, np.rint(255 * palette).astype(np.uint8))

    @cached_property
    def _edges(self) -> Array:
        owners = self.owners
        return (owners != np.roll(owners, 1, axis=0)) | (owners != np.roll(owners, 1, axis=1))


@dataclass(frozen=True)
class _Frame:
    middle: Array
    width: float


def map_centre(lonlat: Array) -> tuple[float, float] | None:
    """The middle of some points, or None if they spread over much of the globe."""
    points = unit_vectors(lonlat[~np.isnan(lonlat).any(axis=1)])
    middle = points.sum(axis=0)
    if not len(points) or (points @ middle).min() <= 0.2 * np.linalg.norm(middle):
        return None
    lon, lat = lonlat_of(middle).tolist()
    return lon, lat


def _projected(lonlat: Array, centre: tuple[float, float] | None) -> Array:
    """With equal areas, in Earth radii: Lambert's azimuthal about a centre, or else Wagner VII."""
    east, north = np.radians(lonlat - ((centre or (0,))[0], 0)).T
    sine, tilt = np.sin(north), np.radians(centre[1]) if centre else 0
    if centre is None:
        sine, east = 0.90631 * sine, east / 3
    cosine = np.sqrt(1 - sine * sine)
    towards = cosine * np.cos(east)
    scale = np.sqrt(2 / (1 + np.sin(tilt) * sine + np.cos(tilt) * towards).clip(1e-6))
    xy = np.column_stack([cosine * np.sin(east), np.cos(tilt) * sine - np.sin(tilt) * towards])
    return xy * scale[:, None] * ((1, 1) if centre else (2.66723, 1.24104))


def _prepared(
    paths: Paths, area_of_row: Array, lonlat: bool, centre: tuple[float, float] | None
) -> Paths:
    """Projected, with areas for rows, and without vertices that the picture could not show."""
    areas = area_of_row[paths.rows]
    path_of = np.repeat(np.arange(len(areas)), paths.counts)
    kept = np.isfinite(paths.xy[:, 0] + paths.xy[:, 1]) & (areas >= 0)[path_of]
    xy, path_of = (paths.xy, path_of) if kept.all() else (paths.xy[kept], path_of[kept])
    if len(xy):
        x, y = (_projected(xy, centre) if lonlat else xy).T
        cell = max(np.ptp(x), np.ptp(y)) / (2 * WIDTH) or 1
        kept = np.ones(len(x), bool)
        kept[1:] = (np.diff(path_of) != 0) | (np.diff(np.floor(x / cell)) != 0)
        kept[1:] |= np.diff(np.floor(y / cell)) != 0
        xy, path_of = np.column_stack([x[kept], y[kept]]), path_of[kept]
    return replace(paths, xy=xy, counts=np.bincount(path_of, minlength=len(areas)), rows=areas)


def _draw(blocks: list[Paths]) -> tuple[Array, bool, _Frame] | None:
    """The area at each pixel, whether the areas are large enough to outline, and the frame."""
    if not (blocks := [paths for paths in blocks if len(paths.xy)]):
        return None
    corners = np.array([[(axis.min(), axis.max()) for axis in paths.xy.T] for paths in blocks])
    low, high = corners[..., 0].min(axis=0), corners[..., 1].max(axis=0)
    pixel = max((high - low) / (WIDTH - 40, HEIGHT - 40)) or 1
    width, height = np.maximum(np.ceil((high - low) / pixel).astype(int) + 40, (400, 100))
    frame, owners = _Frame((low + high) / 2, width * pixel), np.full(height * width, -1, np.int32)
    room, dots = MAX_OVERLAP * len(owners), []
    for paths in blocks:
        x, y = ((paths.xy - frame.middle) / (pixel, -pixel) + (width / 2, height / 2)).T
        areas, starts, lengths = _spans(paths, x, y, width, height)
        if (room := room - lengths.sum()) >= 0:
            span, pixels = ranges(starts, starts + lengths)
            owners[pixels] = areas[span]
        dots.append((np.repeat(paths.rows, paths.counts), y.astype(int) * width + x.astype(int)))
    areas, spots = map(np.concatenate, zip(*dots, strict=True))
    covered = np.bincount(owners + 1, minlength=areas.max() + 2)[1:]
    # Points, lines and the smallest polygons. Shuffled, so that no cluster is always on top.
    unseen = np.random.default_rng(0).permutation(np.flatnonzero(covered[areas] == 0))
    reach = 0 if covered.any() else int(np.clip(WIDTH / 4 / np.sqrt(len(unseen)), 1, 12))
    dy, dx = np.nonzero(np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= reach)
    owners[spots[unseen, None] + (dy - reach) * width + dx - reach] = areas[unseen, None]
    return owners.reshape(height, width), bool(np.median(covered) >= OUTLINED_FROM), frame


def _spans(paths: Paths, x: Array, y: Array, width: int, height: int) -> tuple[Array, Array, Array]:
    """Runs of pixels whose centres lie inside a polygon: their areas, starts and lengths."""
    counts = paths.counts
    after = following(np.append(0, np.cumsum(counts[counts > 0])))
    line = np.ceil(y - 0.5).astype(int)
    crossings = abs(line[after] - line) * np.repeat(paths.kinds >= SHELL, counts)
    first = np.minimum(line, line[after])
    a, lines = ranges(first, first + crossings)
    b = after[a]
    columns = np.ceil(x[a] + (lines + 0.5 - y[a]) * (x[b] - x[a]) / (y[b] - y[a]) - 0.5)
    # Sorted, the crossings of each polygon on each line pair up as entries and exits.
    is_shell = paths.kinds == SHELL
    polygons = np.repeat(np.cumsum(is_shell) - 1, counts)[a]
    keys = np.sort((polygons * height + lines) * width + columns.astype(int))
    polygons, starts = np.divmod(keys[::2], width * height)
    return paths.rows[is_shell][polygons], starts, keys[1::2] - keys[::2]


def _png(pixels: Array, palette: Array) -> bytes:
    """Pillow and matplotlib are both optional, and the format is only these four chunks."""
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
