"""The real layers of the scoreboard, with complete areas only."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geodemo_cluster.checks import Array

from .data import SHARED, numbers

RATES = ("pct_",)
GEORGIA = ("PctRural", "PctBach", "PctEld", "PctFB", "PctPov", "PctBlack")
LYON = ("Lden", "NO2", "PM25", "VegHautPrt", "Pct", "TxChom1564", "NivVieMed")


@dataclass(frozen=True)
class Layer:
    X: Array
    xy: Array
    population: Array | None
    lonlat: bool = False

    def take(self, rows: Array) -> "Layer":
        population = None if self.population is None else self.population[rows]
        return Layer(self.X[rows], self.xy[rows], population, self.lonlat)


def read(
    name: str, prefixes: tuple[str, ...], people: str = "population", where: str = ""
) -> Layer:
    from osgeo import ogr

    ogr.UseExceptions()
    source = ogr.Open(str(SHARED / f"{name}.gpkg"))
    layer = source.GetLayer()
    layer.SetAttributeFilter(where)
    rows: list[dict[str, Any]] = []
    for feature in layer:
        if (shape := feature.GetGeometryRef()) and not shape.IsEmpty():
            rows.append(feature.items() | {"": shape.Centroid().GetPoint_2D()})
    X = numbers([row[key] for row in rows] for key in rows[0] if key.startswith(prefixes))
    population = np.array([row[people] for row in rows], float) if people else None
    xy, lonlat = np.array([row[""] for row in rows]), bool(layer.GetSpatialRef().IsGeographic())
    return Layer(X, xy, population, lonlat).take(~np.isnan(X).any(axis=1))


def tracts(state: str) -> Layer:
    return read("us_tracts_2000", RATES, where=f"id LIKE '{state}%'")


def real_layers() -> dict[str, dict[str, Layer]]:
    """Those that the mixture's constants were chosen on, and some that played no part in that."""
    lsoas = read("ew_lsoa", RATES)
    southwards = np.argsort(-lsoas.xy[:, 1])
    return {
        "used in tuning": {
            "Georgia": read("georgia_counties_1990", GEORGIA, "TotPop90"),
            "Lyon": read("lyon_iris", LYON, ""),
            "Leeds": read("leeds_msoa", RATES),
            "Illinois": tracts("17"),
            "US counties": read("us_counties", (*RATES, "income_per_capita")),
            "Northern LSOAs": lsoas.take(southwards[:4151]),
        },
        "kept back": {
            "Michigan": tracts("26"),
            "Arizona": tracts("04"),
            "Kentucky": tracts("21"),
            "Massachusetts": tracts("25"),
            "Midland LSOAs": lsoas.take(southwards[12_000:14_500]),
            "Southern LSOAs": lsoas.take(southwards[-2500:]),
        },
    }
