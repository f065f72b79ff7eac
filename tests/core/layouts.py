"""Points that are hard for a hierarchical product, and the exact product to hold it against."""

import numpy as np
from scipy.spatial.distance import cdist


def _crowds(rng, n, tightest):
    town = rng.integers(0, 40, n)
    sizes = 10 ** rng.uniform(tightest, -1, 40)
    return rng.random((40, 2))[town] + rng.normal(size=(n, 2)) * sizes[town, None], town


def _globe(rng, n):
    return np.column_stack(
        [rng.uniform(-180, 180, n), np.degrees(np.arcsin(rng.uniform(-1, 1, n)))]
    )


def layout(name, n, seed=0):
    """Coordinates, populations, and whether the coordinates are degrees."""
    rng = np.random.default_rng(seed)
    xy, people = rng.random((n, 2)), rng.lognormal(0, 1.5, n)
    match name:
        case "crowded":
            xy = _crowds(rng, n, -8)[0]
        case "empty towns":
            xy, town = _crowds(rng, n, -3)
            people *= town % 2
        case "few giants":
            people = rng.lognormal(0, 5, n)
        case "nearly unpeopled":
            people = 1.0 * (rng.random(n) < 0.003)
        case "far outliers":
            xy = rng.standard_cauchy((n, 2))
        case "level line":
            xy[:, 1] = 3
        case "slanted line":
            xy = np.outer(xy[:, 0], [4e5, 3e5]) + 5e6
        case "lattice":
            xy = np.column_stack(np.divmod(np.arange(n), int(n**0.5))) * 1.0
        case "repeated":
            xy = xy[rng.integers(0, n // 2, n)]
            xy[: n // 10] = xy[0]
        case "worldwide":
            xy = _globe(rng, n)
        case "poles and 180":
            xy = np.column_stack([rng.normal(180, 1, n), rng.uniform(-90, 90, n)])
            xy[: n // 2] = _globe(rng, n // 2) * [1, 0.01] + [0, 89.1]
            xy[:, 0] = (xy[:, 0] + 180) % 360 - 180
        case "equator":
            xy = _globe(rng, n) * [1, 0]
        case "crowded globe":
            xy = (_crowds(rng, n, -6)[0].clip(0, 1) - 0.5) * [360, 170]
    return xy, people, name in ON_GLOBE


ON_GLOBE = ("worldwide", "poles and 180", "equator", "crowded globe")
LAYOUTS = (
    *("uniform", "crowded", "empty towns", "few giants", "nearly unpeopled", "far outliers"),
    *("level line", "slanted line", "lattice", "repeated", *ON_GLOBE),
)


def exact_rows(xy, people, decay, lonlat=False, rows=None, power=1):
    """Rows of W, straight from the definition."""
    rows = np.arange(len(xy)) if rows is None else rows
    if lonlat:
        lon, lat = np.radians(xy).T
        xy = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    d = cdist(xy[rows], xy)
    d = np.where(d == 0, np.where(d > 0, d, np.inf).min(axis=1, keepdims=True) / 2, d)
    w = people**power * d**-decay
    w[np.arange(len(rows)), rows] = 0
    w[np.arange(len(rows)), rows] = w.sum(axis=1) == 0
    return w / w.sum(axis=1, keepdims=True)


def hard_columns(xy, people, rng):
    x, y = (np.argsort(np.argsort(axis)) / len(xy) for axis in xy.T)
    giants = people >= np.quantile(people, 0.99)
    bands = [x > 0.5, np.sin(30 * y) > 0, np.sin(200 * x) > 0, rng.random(len(xy)) < 0.5, giants]
    return np.column_stack([rng.random(len(xy)), *bands])
