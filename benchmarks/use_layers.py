"""Real layers for the tools that use a classification, each with outcomes that no fit sees."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import geopandas
import pandas

from geodemo_cluster import AreaClassifier, uses

from .data import SHARED

CENSUS = SHARED.parent / "census" / "england_wales_2021"
TUNED_ON = ("Leeds", "Cornwall", "North East", "US counties", "Georgia")
KEPT_BACK = ("Sheffield", "Liverpool", "South West", "Ohio tracts", "Lyon")
FILES = {  # the file, the start of its variables' names and of its outcomes', and its population
    "US counties": ("us_counties", "pct_", ("income", "svi_rank"), "population"),
    "Georgia": ("georgia_counties_1990", "Pct", ("PctPov",), "TotPop90"),
    "Ohio tracts": ("us_tracts_2000", "pct_", ("pct_vacant", "pct_single"), "population"),
    "Lyon": ("lyon_iris", ("Lden", "NO2", "PM25", "Veg", "Pct"), ("Tx", "Niv"), None),
}


@dataclass(frozen=True)
class RealLayer:
    areas: Any  # points in a plane, with `id` and `people`
    variables: Any
    outcomes: Any

    @property
    def has_counts(self) -> bool:
        return not isinstance(self.variables, list)

    def fitted(self, areas: Any = None, **settings: Any) -> uses.Classified:
        areas, settings = self.areas if areas is None else areas, {"n_clusters": 6} | settings
        with warnings.catch_warnings(action="ignore"):
            fit = AreaClassifier(self.variables, population="people", **settings).fit(areas)
        return uses.Classified(areas.join(fit.result_), fit)


def real_layers() -> Iterator[tuple[str, RealLayer]]:
    """Each layer with its title. A star marks those that took no part in designing the tools."""
    for name in TUNED_ON + KEPT_BACK:
        yield name + " *" * (name in KEPT_BACK), real_layer(name)


@cache
def real_layer(name: str) -> RealLayer:
    if name not in FILES:
        return _from_census(name)
    file, starts, hidden, people = FILES[name]
    where = {
        "US counties": "id NOT LIKE '02%' AND id NOT LIKE '15%'",
        "Ohio tracts": "id LIKE '39%'",
    }
    areas = geopandas.read_file(SHARED / f"{file}.gpkg", where=where.get(name))
    outcomes = [field for field in areas if field.startswith(hidden)]
    fields = [field for field in areas if field.startswith(starts) and field not in outcomes]
    areas = areas[areas.is_valid & ~areas.is_empty].dropna(subset=fields + outcomes)
    areas = areas.to_crs(5070 if areas.crs.is_geographic else areas.crs).reset_index(drop=True)
    areas = areas.set_geometry(areas.centroid).assign(people=areas[people] if people else 1)
    return RealLayer(areas[["id", "people", *fields, "geometry"]], fields, areas[outcomes])


def _from_census(name: str) -> RealLayer:
    """A district's output areas or a region's LSOAs, with each table's commoner categories."""
    places = pandas.read_parquet(CENSUS / "areas.parquet").set_index("id")
    is_region = (places.region == name).any()
    places = places[(places.region if is_region else places.district) == name]
    counts = _national_counts().reindex(places.index).dropna()
    places = places.loc[counts.index]
    units = places.lsoa if is_region else places.index
    counts = counts.groupby(units).sum()
    places = places.groupby(units).agg({"x": "mean", "y": "mean", "lsoa": "first"})
    fields, totals, rows = {column: f"n{j}" for j, column in enumerate(counts)}, {}, []
    for column, field in fields.items():
        total = totals.setdefault(column.split("|")[0], column)
        is_top = column.split(";")[0].count(":") == 1
        if column != total and is_top and counts[column].sum() > 0.005 * counts[total].sum():
            rows.append((field, column.split(": ")[1].split(";")[0], field, fields[total]))
    variables = pandas.DataFrame(rows, columns=["name", "label", "numerator", "denominator"])
    areas = counts.rename(columns=fields)[
        [*dict.fromkeys([*variables.denominator, *variables.name])]
    ]
    areas = areas.copy().assign(people=counts.iloc[:, 0]).reset_index(names="id")
    points = geopandas.points_from_xy(places.x, places.y, crs=27700)
    outcomes = pandas.read_csv(CENSUS / "outcomes.csv.gz", index_col="lsoa").reindex(places.lsoa)
    areas = geopandas.GeoDataFrame(areas, geometry=points)
    return RealLayer(areas, variables, outcomes.reset_index(drop=True))


@cache
def _national_counts() -> Any:
    return pandas.read_parquet(CENSUS / "counts.parquet").set_index("id")
