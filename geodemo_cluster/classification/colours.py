"""Cluster colours that stay apart for readers with a red-green deficiency."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from ..checks import Array
from ..compute.libraries import spatial

# Okabe and Ito's colours with Tol's indigo. Those that look like another one faded come last.
BASE_COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#332288",
    "#f0e442",
    "#d55e00",
    "#56b4e9",
)
GREY = "#c8c8c8"  # for areas with no cluster
OTHER_AREAS_GREY = "#e6e8eb"  # on the map of one cluster, for the areas of the others

MAX_SEARCHED = 300  # groups in a level; beyond it, only siblings are kept apart
ROUNDS = 4

# Linear RGB as seen with normal vision, protanopia and deuteranopia (Machado et al. 2009).
_VISIONS = np.array([
    np.eye(3),
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
])  # fmt: skip
# Linear RGB to Oklab (Ottosson 2020), with a cube root between the two.
_TO_CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.63]])
_TO_LAB = np.array([[0.2105, 0.7936, -0.0041], [1.978, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])


def to_rgb(colour: str) -> Array:
    """Convert #rrggbb to red, green and blue from 0 to 1."""
    return np.array(list(bytes.fromhex(colour[1:7]))) / 255


def to_hex(rgb: Array) -> str:
    """Convert red, green and blue from 0 to 1 to #rrggbb."""
    return "#" + bytes(np.rint(rgb * 255).astype(np.uint8)).hex()


def paled(colour: str, strength: float) -> str:
    """Mix a colour with white: a `strength` of 0 is white, and 1 the colour itself."""
    return to_hex(1 - strength * (1 - to_rgb(colour)))


def appearance(rgb: Array) -> Array:
    """Place colours in Oklab, where distance follows perceived difference.

    The result has the shape (visions, colours, 3).
    """
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    seen = (linear @ _VISIONS.transpose(0, 2, 1)).clip(0, 1)
    return np.cbrt(seen @ _TO_CONES.T) @ _TO_LAB.T


@cache
def palette(count: int) -> tuple[str, ...]:
    """Choose `count` colours that are easy to tell apart.

    Each further colour is the one least like all before it, under the least kind vision.
    """
    colours = list(BASE_COLOURS[:count])
    candidates, looks = _colour_grid(0.06, 0.94, 12)
    lightness, chroma = looks[0, :, 0], np.hypot(looks[0, :, 1], looks[0, :, 2])
    # Pale and grey colours would pass for faded or unclassified areas.
    room = np.where((lightness > 0.3) & (lightness < 0.86) & (chroma > 0.06), np.inf, 0)
    taken, demands = [*colours, GREY], np.array([[0.5], [1], [1]])  # more of normal vision
    while len(colours) < count:
        apart = looks[:, :, None] - appearance(np.array([to_rgb(c) for c in taken]))[:, None]
        room = np.minimum(room, (np.linalg.norm(apart, axis=-1).min(axis=2) * demands).min(axis=0))
        taken = [to_hex(candidates[room.argmax()])]
        colours += taken
    return tuple(colours)


def family_colours(
    parents: Sequence[str], families: Sequence[Sequence[str]], reach: float
) -> list[list[str]]:
    """Fill in the empty colours of one level, whose groups are listed under their parents'.

    Each lies within `reach` of its parent, in Oklab. Any two groups may be neighbours on the map,
    so each in turn moves as far as it can from all the others, and twice as far from its siblings.
    """
    if sum(map(len, families)) > MAX_SEARCHED and len(families) > 1:
        return [
            list(_colour_one_family(p, tuple(f), reach))
            for p, f in zip(parents, families, strict=True)
        ]
    family_of = np.repeat([*range(len(families)), -1], [*map(len, families), 2])
    pairs = zip(parents, families, strict=True)
    colours = [colour or parent * (len(own) == 1) for parent, own in pairs for colour in own]
    free, colours = [k for k, c in enumerate(colours) if not c], [*colours, GREY, OTHER_AREAS_GREY]
    looks = appearance(np.array([to_rgb(colour or GREY) for colour in colours]))
    options = {k: _shades_of(parents[k], reach, len(families[k])) for k in set(family_of[free])}
    for k in free * ROUNDS:
        rgb, seen = options[family_of[k]]
        others = [j for j, colour in enumerate(colours) if colour and j != k]
        gaps = np.min(list(map(spatial.distance.cdist, seen, looks[:, others])), axis=0)
        gaps[:, family_of[others] == family_of[k]] /= 2
        best = ((gaps + 1e-6) ** -6).sum(axis=1).argmin()  # the nearest count most
        colours[k], looks[:, k] = to_hex(rgb[best]), seen[:, best]
    darkest_first = sorted(free, key=lambda k: (family_of[k], looks[0, k, 0]))
    moves = dict(zip(free, darkest_first, strict=True))
    each = (colours[moves.get(k, k)] for k in range(len(colours)))
    return [[next(each) for _ in family] for family in families]


@lru_cache(1024)
def _colour_one_family(parent: str, family: tuple[str, ...], reach: float) -> tuple[str, ...]:
    """Colour one family without regard to the others."""
    return tuple(family_colours([parent], [family], reach)[0])


def _shades_of(parent: str, reach: float, count: int) -> tuple[Array, Array]:
    """List the colours that could pass for shades of a parent, with their appearance."""
    rgb, looks = _colour_grid(0, 1, 18)
    offsets = looks[0] - (own := appearance(to_rgb(parent)[None])[0, 0])
    hue = own[1:] / (np.hypot(*own[1:]) or 1)
    sideways = offsets[:, 1:] - np.outer(offsets[:, 1:] @ hue, hue)
    # Another lightness keeps the kinship best, and another hue least.
    distance = np.hypot(np.linalg.norm(offsets * (1, 1.5, 1.5), axis=1), 4 * np.hypot(*sideways.T))
    is_coloured = looks[0, :, 1:] @ hue >= min(0.05, 0.6 * np.hypot(*own[1:]))
    distance[~is_coloured | (looks[0, :, 0] < 0.25) | (looks[0, :, 0] > 0.9)] = np.inf
    nearest = np.argsort(distance, kind="stable")[: max((distance <= reach).sum(), 8 * count)]
    return rgb[nearest], looks[:, nearest]


@cache
def _colour_grid(low: float, high: float, count: int) -> tuple[Array, Array]:
    """List a grid of RGB colours, with their appearance."""
    steps = np.linspace(low, high, count)
    rgb = np.reshape(np.meshgrid(steps, steps, steps), (3, -1)).T
    return rgb, appearance(rgb)
