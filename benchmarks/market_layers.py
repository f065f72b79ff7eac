"""Real layers with wards and a classification, and made-up customers whose truth is known."""

import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import geopandas
import numpy as np
import pandas
import shapely
from scipy.spatial.distance import cdist

from geodemo_cluster import AreaClassifier, uses
from geodemo_cluster.checks import Array
from geodemo_cluster.geometry.blocks import compact_blocks

from .data import SHARED

CENSUS = SHARED.parent / "census" / "england_wales_2021"
WARDS = 20
# The file, and the districts or the start of the ids. Without a file, 2021's output areas.
TUNED_ON = {
    "Leeds MSOAs": ("leeds_msoa", ""),
    "Sheffield output areas": ("", "Sheffield"),
    "Birmingham LSOAs": ("ew_lsoa", "Birmingham"),
    "Illinois tracts": ("us_tracts_2000", "17"),
}
KEPT_BACK = {
    "Liverpool output areas": ("", "Liverpool"),
    "Cornwall output areas": ("", "Cornwall"),
    "Bristol LSOAs": ("ew_lsoa", "Bristol"),
    "Arizona tracts": ("us_tracts_2000", "04"),
    "US counties": ("us_counties", ""),
}


@dataclass(frozen=True)
class Ground:
    """Classified areas, with their places in metres."""

    result: uses.Classified
    xy: Array
    bases: Array
    labels: Array
    hidden: Array  # a real variable that the classification did not see, as z-scores

    @property
    def areas(self) -> Any:
        return self.result.areas

    def shops(self, rng: np.random.Generator, count: int = 3) -> tuple[Any, Array]:
        """Put shops where people live. Returns them, and each area's reach."""
        places = self.xy[rng.choice(len(self.xy), count, False, self.bases / self.bases.sum())]
        distances = cdist(self.xy, places)
        scale = np.median(distances.min(axis=1)) * rng.uniform(0.5, 1)
        pulls = rng.lognormal(0, 0.3, count)
        if rng.random() < 0.5:
            reach = np.exp(-distances / scale) @ pulls
        else:
            reach = (1 + distances / scale) ** -2.5 @ pulls
        sites = geopandas.GeoDataFrame(geometry=shapely.points(places), crs=self.areas.crs)
        return sites, reach

    def draw(self, rates: Array | float, total: int, rng: np.random.Generator) -> Array:
        """Draw each area's count of customers."""
        due = self.bases * rates
        return rng.poisson(due * total / due.sum())

    def market(self, counts: Array, spend: Array | None = None, **options: Any) -> uses.Market:
        customers = {"row": np.repeat(np.arange(len(counts)), counts)}
        if spend is not None:
            customers["spend"], options["value"] = spend, "spend"
        return uses.market(self.result, customers, customer_area="row", id_field="row", **options)


@cache
def ground(name: str) -> Ground:
    """Read and classify one of the layers, or "England and Wales"."""
    file, part = (TUNED_ON | KEPT_BACK).get(name, ("", ""))
    areas = _polygons(file, part) if file else _output_areas(part)
    *fields, hidden = (field for field in areas if field.startswith("pct_"))
    areas = areas[areas.population > 0].dropna(subset=[*fields, hidden]).reset_index(drop=True)
    xy = shapely.get_coordinates(areas.centroid)
    areas = areas.assign(row=np.arange(len(areas)), ward=compact_blocks(xy, WARDS))
    with warnings.catch_warnings(action="ignore"):
        fit = AreaClassifier(fields, population="population", n_clusters=6).fit(areas)
    areas, values = areas.join(fit.result_), areas[hidden].to_numpy(float)
    bases, labels = areas.population.to_numpy(float), areas.cluster.to_numpy(int) - 1
    scores = ((values - values.mean()) / values.std()).clip(-3, 3)
    return Ground(uses.Classified(areas, fit), xy, bases, labels, scores)


def _polygons(file: str, part: str) -> Any:
    column = "district" if file == "ew_lsoa" else "id"
    areas = geopandas.read_file(SHARED / f"{file}.gpkg", where=f"{column} LIKE '{part}%'")
    areas = areas if areas.crs.is_projected else areas.to_crs(5070)
    return areas[areas.area > 0]


def _output_areas(district: str) -> Any:
    """Output areas as points, with each table's larger categories as per cents."""
    places = pandas.read_parquet(CENSUS / "areas.parquet").set_index("id")
    places = places[places.district == district] if district else places
    counts = pandas.read_parquet(CENSUS / "counts.parquet").set_index("id")
    counts, columns = counts[counts.index.isin(places.index)].astype(float), {}
    for _, names in counts.columns.to_series().groupby(lambda name: name.split("|")[0]):
        total, *parts = names
        for name in parts:
            if name.count(":") <= 2 and counts[name].sum() > 0.02 * counts[total].sum():
                columns[f"pct_{len(columns)}"] = 100 * counts[name] / counts[total]
    areas = places.join(pandas.DataFrame(columns | {"population": counts.iloc[:, 0]}), how="inner")
    points = geopandas.points_from_xy(areas.x, areas.y, crs=27700)
    return geopandas.GeoDataFrame(areas.reset_index(), geometry=points)
