"""Made-up censuses with a fresh seed for each run, and the real layers if they are at hand."""

import csv
import gzip
import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from geodemo_cluster import weights
from geodemo_cluster.checks import Array

SEED = int(os.environ.setdefault("SEED", str(secrets.randbelow(10**6))))
SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Census:
    X: Array
    lonlat: Array
    population: Array

    def gravity(self, distance_decay: float = 3, lonlat: bool = True) -> weights.Weights:
        return weights.gravity(self.lonlat, self.population, distance_decay, lonlat=lonlat)

    def nearest(self, count: int = 6) -> weights.Weights:
        return weights.nearest(self.lonlat, count, lonlat=True)


def census(n: int, fields: int = 60) -> Census:
    """Towns of uneven size across a continent, whose areas mix 12 overlapping types."""
    rng, towns = np.random.default_rng(SEED), 300
    town = rng.choice(towns, n, p=rng.dirichlet(np.ones(towns)))
    widths = rng.lognormal(-1, 1, towns).clip(0, 3)
    lonlat = rng.uniform((-125, 25), (-67, 49), (towns, 2))[town]
    lonlat += rng.normal(size=(n, 2)) * widths[town, None]
    kind = np.where(rng.random(n) < 0.7, rng.integers(0, 12, towns)[town], rng.integers(0, 12, n))
    X, types = rng.normal(size=(n, fields)), rng.normal(size=(12, fields))
    for index, profile in enumerate(types):
        X[kind == index] += profile
    return Census(X, lonlat, rng.lognormal(7, 0.6, n).round())


def read_csv(name: str) -> dict[str, tuple[str, ...]]:
    opener: Any = gzip.open if name.endswith(".gz") else open
    with opener(SHARED / name, "rt") as file:
        return {column[0]: column[1:] for column in zip(*csv.reader(file), strict=True)}


def numbers(columns: Any) -> Array:
    return np.array(
        [[np.nan if v in ("", None) else v for v in column] for column in columns], float
    ).T


def block_groups() -> Census:
    table = read_csv("us_blockgroups_2000_centroids.csv.gz")
    rates = numbers(column for name, column in table.items() if name.startswith("pct_"))
    return Census(
        rates, numbers([table["lon"], table["lat"]]), numbers([table["population"]])[:, 0]
    )


def layer(name: str, prefixes: tuple[str, ...]) -> Census:
    """A GeoPackage in longitude and latitude."""
    from osgeo import ogr

    ogr.UseExceptions()
    rows, points, source = [], [], ogr.Open(str(SHARED / f"{name}.gpkg"))
    for feature in source.GetLayer():
        shape = feature.GetGeometryRef()
        rows.append(feature.items())
        points.append(
            shape.Centroid().GetPoint_2D() if shape and not shape.IsEmpty() else (np.nan,) * 2
        )
    X = numbers([row[key] for row in rows] for key in rows[0] if key.startswith(prefixes))
    return Census(X, np.array(points), np.array([row["population"] for row in rows], float))
