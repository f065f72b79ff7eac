"""Telling whether a map hides where people live, and finding its largest cities."""

from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...compute.libraries import ndimage
from .area_map import AreaMap

SWATCH = 24  # pixels across a legend's swatch: the colour of a smaller area is hard to read
CROWDED = 4  # times the mean density
MIN_HIDDEN = 0.25  # of the people
MAX_CITIES = 6
MIN_AREAS_IN_A_RADIUS = 4
MIN_AREAS, MIN_SHARE = 20, 0.02  # an inset needs one or the other, the second of the people
MIN_RADIUS, MAX_RADIUS = 4, 90  # pixels
SURROUNDINGS = 1.25  # an inset's half side, over its city's radius


@dataclass(frozen=True)
class City:
    """A square of the map, with the areas that lie in it and those at its heart."""

    middle: Array  # in pixels, from the left and from the top
    reach: float  # half of its side
    areas: Array
    heart: Array


def land_under(drawn: AreaMap) -> Array:
    """Mark the pixels that are land. Among dots and lines, those are the pixels near one."""
    is_drawn = drawn.owners >= 0
    return is_drawn if drawn.may_outline else ndimage.maximum_filter(is_drawn, SWATCH)


def hides_people(land: AreaMap, spots: Array, people: Array) -> bool:
    """Tell whether many people live in small areas that have far less than their share of ink."""
    ink = land_under(land)
    for axis, side in enumerate(ink.shape):
        ink = np.add.reduceat(ink, np.arange(0, side, SWATCH), axis, np.int32)
    cells = np.ravel_multi_index(tuple((spots[::-1] // SWATCH).astype(int)), ink.shape, "clip")
    is_crowded = np.bincount(cells, people)[cells] > _crowding(land, people) * ink.ravel()[cells]
    least = SWATCH**2 if land.may_outline else land.sizes.max(initial=0) / 2  # half of a dot
    is_small = np.pad(land.sizes, (0, len(people)))[: len(people)] < least
    return bool(people[is_crowded & is_small].sum() > MIN_HIDDEN * people.sum())


def _crowding(land: AreaMap, people: Array) -> float:
    """Give the people in a pixel from which it is crowded."""
    return float(CROWDED * people.sum() / max(np.count_nonzero(land_under(land)), 1))


def find_cities(land: AreaMap, spots: Array, people: Array, among: Array) -> list[City]:
    """Find the places with the most people for their width. None shows another's heart."""
    areas = np.flatnonzero(among & (people > 0))
    if not len(areas):
        return []
    xy, own = spots.take(areas, axis=1), people[areas]
    columns, rows = (xy // MIN_RADIUS).astype(int)
    shape = rows.max() + 1, columns.max() + 1
    sums = np.bincount(rows * shape[1] + columns, own, np.prod(shape)).reshape(shape)
    density = ndimage.gaussian_filter(sums, 2, mode="constant") / MIN_RADIUS**2
    crowding = _crowding(land, people)
    is_peak = (density == ndimage.maximum_filter(density, 7)) & (density > crowding)
    peaks = np.argwhere(is_peak)[np.argsort(-density[is_peak], kind="stable")[: 4 * MAX_CITIES]]
    found = [_city_at((peak[::-1] + 0.5) * MIN_RADIUS, xy, own, areas, crowding) for peak in peaks]
    chosen: list[City] = []
    for city in sorted(filter(None, found), key=lambda c: -people[c.areas].sum() / c.reach):
        if len(city.areas) < MIN_AREAS and people[city.areas].sum() < MIN_SHARE * people.sum():
            continue
        if all(abs(city.middle - c.middle).max() > max(city.reach, c.reach) for c in chosen):
            chosen.append(city)
    return chosen[:MAX_CITIES]


def _city_at(peak: Array, xy: Array, people: Array, areas: Array, crowding: float) -> City | None:
    """Bound a city where the people within a radius stop growing as fast as the radius does.

    It must be crowded as a whole.
    """
    near = np.flatnonzero(np.maximum(*abs(xy - peak[:, None])) < 2 * MAX_RADIUS)
    xy, people, areas = xy.take(near, axis=1), people[near], areas[near]
    distances, radii = np.linalg.norm(xy - peak[:, None], axis=0), np.arange(1, MAX_RADIUS + 1)
    counts, within = (
        np.bincount(distances.astype(int), weights, MAX_RADIUS)[:MAX_RADIUS].cumsum()
        for weights in (None, people)
    )
    scores = within / radii * ((counts >= MIN_AREAS_IN_A_RADIUS) & (radii >= MIN_RADIUS))
    scores[within < crowding * np.pi * radii**2] = 0
    # Past a dip, any further rise is that of other towns.
    scores[np.maximum.accumulate(scores < 0.9 * np.maximum.accumulate(scores))] = 0
    if not scores.any():
        return None
    radius = radii[scores.argmax()]
    middle = np.average(xy[:, distances < radius], 1, people[distances < radius])
    is_shown = np.maximum(*abs(xy - middle[:, None])) < SURROUNDINGS * radius
    distances = np.linalg.norm(xy - middle[:, None], axis=0)
    is_heart = distances <= max(radius / 3, distances.min())
    return City(middle, SURROUNDINGS * radius, areas[is_shown], areas[is_heart])
