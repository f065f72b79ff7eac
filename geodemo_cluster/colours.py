"""Cluster colours that stay apart for readers with a red-green deficiency."""

from functools import cache

import numpy as np

from .checks import Array

# Okabe and Ito's colours with Tol's indigo. Those that look like another one faded come last.
FIRST = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#332288", "#f0e442", "#d55e00", "#56b4e9")
GREY = "#c8c8c8"  # for areas with no cluster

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
    return np.array(list(bytes.fromhex(colour[1:7]))) / 255


def to_hex(rgb: Array) -> str:
    return "#" + bytes(np.rint(rgb * 255).astype(np.uint8)).hex()


def appearance(rgb: Array) -> Array:
    """(visions, colours, 3) in Oklab, where distance follows perceived difference."""
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    seen = (linear @ _VISIONS.transpose(0, 2, 1)).clip(0, 1)
    return np.cbrt(seen @ _TO_CONES.T) @ _TO_LAB.T


def shades(colour: str, count: int, reach: float = 1) -> list[str]:
    """Versions of one colour, from dark to light."""
    rgb, steps = to_rgb(colour), reach * np.linspace(-0.4, 0.55, count) if count > 1 else [0]
    return [to_hex(rgb + step * (1 - rgb if step > 0 else rgb)) for step in steps]


@cache
def palette(count: int) -> tuple[str, ...]:
    """Each further colour is the one least like all before it, under the least kind vision."""
    colours = list(FIRST[:count])
    steps = np.linspace(0.06, 0.94, 12)
    candidates = np.reshape(np.meshgrid(steps, steps, steps), (3, -1)).T
    looks = appearance(candidates)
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
