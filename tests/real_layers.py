"""The real layers and reference results that may lie beside the checkout, in ../shared."""

from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
LEICESTER = ROOT / "resources" / "sample" / "leicester_oa_2011.gpkg"
LEICESTER_VARIABLES = LEICESTER.with_name("leicester_variables.csv")
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")


@dataclass(frozen=True)
class RealLayer:
    name: str
    count: int
    prefixes: tuple[str, ...] = ("pct_",)
    population: str | None = "population"
    xy: tuple[str, str] | None = None

    @property
    def source(self):
        if self.xy is None:
            return str(SHARED / "data" / f"{self.name}.gpkg")
        options = f"option:X_POSSIBLE_NAMES={self.xy[0]}|option:Y_POSSIBLE_NAMES={self.xy[1]}"
        return f"/vsigzip/{SHARED / 'data' / self.name}.csv.gz|{options}"

    def fields(self, names):
        return [name for name in names if name.startswith(self.prefixes)]


REAL_LAYERS = {
    layer.name: layer
    for layer in [
        RealLayer("indonesia_provinces", 33, ("x",)),
        RealLayer("leeds_msoa", 107),
        RealLayer("georgia_counties_1990", 159, ("Pct",), "TotPop90"),
        RealLayer("world_countries", 242, ("pct_", "fertility", "life_exp", "gdp")),
        RealLayer("lyon_iris", 506, ("Lden", "NO2", "PM25", "Veg", "Pct", "Tx", "Niv"), None),
        RealLayer("us_counties", 3142, ("pct_", "income")),
        RealLayer(
            "california_blockgroups_1990_points",
            20640,
            ("median_", "housing_", "total_bedrooms"),
            xy=("longitude", "latitude"),
        ),
        RealLayer("ew_lsoa", 34753),
        RealLayer("us_tracts_2000", 65322),
        RealLayer("us_blockgroups_2000_centroids", 186536, xy=("lon", "lat")),
    ]
}
