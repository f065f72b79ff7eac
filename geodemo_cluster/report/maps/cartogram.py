"""A cartogram of square tiles, each of which stands for the same number of people.

Each area gets dots in proportion to its people. The sea gets dots too, at the land's mean
density. All repel each other as electric charges do, which moves them with the velocity

    v = -grad(phi),  where  -laplacian(phi) = density - 1,

so that the density round each dot follows d(density)/dt = density (1 - density) to 1, while
neighbours stay neighbours. Then each dot of people takes one tile, which makes the shares exact.
"""

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import ndimage
from ...compute.sorting import along_a_curve, ranges, rank_within
from .raster import HEIGHT, MARGIN, WIDTH

TILES = 2**16
TILES_IN_A_CELL, MAX_CELLS_ACROSS = 8, 192  # of the grid that holds the density
DURATION, MAX_STEPS = 6.0, 80  # of the flow; land with e^-6 of the mean density has time to shrink
MIN_LAND = 1 / 12  # of a square round the picture; less swells, or its tiles could not be seen
MIN_PIXELS_TO_SPREAD = 4  # a smaller area's dots start at its middle
PLASTIC = 1.324717957  # multiples of its inverse powers cover a square evenly


def people_map(
    owners: Array, is_land: Array, spots: Array, people: Array, strata: Array | None = None
) -> Array:
    """Redraw a picture of areas so that each has pixels in proportion to its people.

    `spots` are the areas' middles in pixels, shaped (2, areas). An area may have less than a
    tile's people, but each run of `strata` is within one tile of its share.
    """
    areas, dots = _scatter(owners, spots, _share_tiles(spots, people, strata))
    tiles = _settle(_spread_evenly(dots, is_land))
    tiles -= tiles.min(axis=1, keepdims=True)
    width, height = tiles.max(axis=1) + 1
    found = np.full((height, width), -1, np.int32)
    found[tiles[1], tiles[0]] = areas
    side = 2 * max(round(min(WIDTH / width, HEIGHT / height) / 2), 1)  # even, for halved pictures
    return np.pad(found.repeat(side, axis=1).repeat(side, axis=0), MARGIN, constant_values=-1)


def _share_tiles(spots: Array, people: Array, strata: Array | None) -> Array:
    """Count each area's tiles. What rounding takes from one goes to a neighbour of its stratum."""
    order = np.argsort(along_a_curve(spots))
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    totals, counts = np.cumsum(people[order]), np.empty(len(people), int)
    counts[order] = np.diff(np.rint(totals / totals[-1] * TILES), prepend=0)
    return counts


def _scatter(owners: Array, spots: Array, counts: Array) -> tuple[Array, Array]:
    """Spread each area's dots over its pixels. Returns each dot's area, and its place as x + iy."""
    areas, ranks = ranges(np.zeros_like(counts), counts)
    pixels = np.flatnonzero(np.append(counts > 1, False)[owners])
    pixels = pixels[np.argsort(owners.ravel()[pixels], kind="stable")]
    sizes = np.bincount(owners.ravel()[pixels], minlength=len(counts))
    x, y = _even_offsets()
    dots = spots[0, areas] + 1j * spots[1, areas] + (x + 1j * y - 0.5 - 0.5j) / 4
    spread = np.flatnonzero(sizes[areas] >= MIN_PIXELS_TO_SPREAD)
    own = areas[spread]
    # Steps of equal length would fall in stripes.
    steps = (ranks[spread] + spread * PLASTIC**3 % 1) / counts[own] * sizes[own]
    chosen = pixels[(np.cumsum(sizes) - sizes)[own] + steps.astype(int)]
    rows, columns = np.divmod(chosen, owners.shape[1])
    dots[spread] = columns + x[spread] + 1j * (rows + y[spread])
    return areas, dots


def _even_offsets() -> Array:
    """Make a point in the unit square for each tile. Any run of them covers it evenly."""
    return np.arange(TILES) / np.array([[PLASTIC], [PLASTIC**2]]) % 1


def _spread_evenly(dots: Array, is_land: Array) -> Array:
    """Let dots flow until they cover as much as the land did. The result is in tiles' sides."""
    land = max(float(np.count_nonzero(is_land)), MIN_LAND * max(is_land.shape) ** 2)
    cell = max(np.sqrt(land / TILES * TILES_IN_A_CELL), max(is_land.shape) / MAX_CELLS_ACROSS)
    shore = np.sqrt(land) / cell / 2  # the grid wraps round, so the land needs room to swell
    shape = [32 * int(np.ceil((side / cell + 2 * shore) / 32)) for side in is_land.shape]
    rows, columns = np.indices(shape).reshape(2, -1)
    under = (np.array([rows, columns]) - shore) * cell
    is_sea = ndimage.map_coordinates(is_land.view(np.uint8), under, order=0) == 0
    places = np.append(dots / cell + shore * (1 + 1j), (columns + 1j * rows)[is_sea])
    weight = land / cell**2 / TILES
    weights = np.append(np.full(TILES, weight), np.ones(np.count_nonzero(is_sea)))
    places = _repel(places.astype(np.complex64), weights.astype(np.float32), *shape)
    return places[:TILES] / np.sqrt(weight)


def _repel(places: Array, weights: Array, height: int, width: int) -> Array:
    """Move charges on a grid that wraps round, until their density is even."""
    waves = 2 * np.pi * (np.fft.fftfreq(width) + 1j * np.fft.fftfreq(height)[:, None])
    squares = abs(waves) ** 2
    # Solves for the velocity, with a slight blur.
    to_velocity = (-1j * waves * np.exp(-squares / 4) / squares.clip(1e-9)).astype(np.complex64)
    time, stride = 0.0, width + 1
    for _ in range(MAX_STEPS):
        progress.report()
        left, top = np.floor(places.real), np.floor(places.imag)
        x, y = places.real - left, places.imag - top
        cells = (top.astype(np.int32) % height * stride + left.astype(np.int32) % width).astype(int)
        shares = (1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y
        corners = list(zip((0, 1, stride, stride + 1), shares, strict=True))
        sums = np.zeros((height + 1) * stride)
        for offset, share in corners:
            sums[offset:] += np.bincount(cells, weights * share, len(sums) - offset)
        density = sums.reshape(-1, stride).astype(np.float32)
        density[0] += density[-1]
        density[:, 0] += density[:, -1]
        step = 0.9 / max(float(density.max()), 1.5)  # so that no dot overtakes another
        velocity = np.fft.ifft2(np.fft.fft2(density[:-1, :-1]) * to_velocity)
        moves = np.pad((step * velocity).astype(np.complex64), (0, 1), "wrap").ravel()
        for offset, share in corners:
            places += moves[offset:].take(cells) * share
        if (time := time + step) >= DURATION:
            break
    return places


def _settle(dots: Array) -> Array:
    """Give each dot a tile of its own, near it and on its own island. Returns (2, dots)."""
    xy = np.array([dots.real, dots.imag], float)
    sides = np.ptp(xy, axis=1)
    margin = max(4, (np.sqrt(TILES) - sides.min()) / 2)  # so that there are always tiles enough
    xy += margin - xy.min(axis=1, keepdims=True)
    width, height = (sides + 2 * margin + 1).astype(int)
    cells = xy[1].astype(int) * width + xy[0].astype(int)
    counts = np.bincount(cells, minlength=height * width).reshape(height, width)
    density = ndimage.gaussian_filter(counts.astype(np.float32), 1.2)
    is_sea = density < min(0.4, density.max())
    distances, nearest = ndimage.distance_transform_edt(is_sea, return_indices=True)
    islands = (ndimage.label(~is_sea)[0][tuple(nearest)] - 1).ravel()
    needed = np.bincount(islands[cells], minlength=islands.max() + 1)
    free = np.flatnonzero(distances < margin)
    if (needed > np.bincount(islands[free])).any():  # many dots began at one point
        islands, needed, free = np.zeros_like(islands), np.array([TILES]), np.arange(len(islands))
    scores = (density - distances / 100).ravel()[free]
    chosen = free[rank_within(islands[free], scores) < needed[islands[free]]]
    tiles = np.array(np.divmod(chosen, width)[::-1])
    return tiles[:, _pair_up(xy, islands[cells], tiles + 0.5, islands[chosen])]


def _pair_up(dots: Array, dot_islands: Array, tiles: Array, tile_islands: Array) -> Array:
    """Find each dot's tile, by halving both sets alike across their longer side, until done."""
    orders = [np.argsort(islands, kind="stable") for islands in (dot_islands, tile_islands)]
    starts = np.flatnonzero(np.diff(dot_islands[orders[0]], prepend=-1))
    tiles = tiles + _even_offsets() / 2  # so that a cut takes tiles from all along a line
    span = 2 * max(dots.max(), tiles.max())
    while len(starts) < TILES:
        sizes = np.diff(starts, append=TILES)
        x, y = (
            np.maximum.reduceat(axis, starts) - np.minimum.reduceat(axis, starts)
            for axis in tiles.take(orders[1], axis=1)
        )
        is_tall, blocks = np.repeat(y > x, sizes), np.repeat(np.arange(len(starts)) * span, sizes)
        for k, points in enumerate((dots, tiles)):
            along = points.ravel().take(orders[k] + TILES * is_tall)
            orders[k] = orders[k][np.argsort(blocks + along)]
        is_start = np.zeros(TILES, bool)
        is_start[starts] = is_start[starts + sizes // 2] = True
        starts = np.flatnonzero(is_start)
    found = np.empty(TILES, int)
    found[orders[0]] = orders[1]
    return found
