"""Real downloads, through Assemble and Build with nothing else given."""

import shutil
from pathlib import Path

import pytest
from helpers import run
from real_layers import SHARED, needs_shared

CENSUS = SHARED / "census"
SETS = {
    "ew2021_manchester_mixed": ("ew2021_manchester_centroids.gpkg", 1702, 2_867_871),
    "us_acs2024_counties": ("../data/us_counties.gpkg", 3133, 331_288_503),
    "us_acs2018_profiles": ("../data/us_counties.gpkg", 644, 56_804_246),
    "au2016_nsw_poa": ("au2016_nsw_poa.gpkg", 621, 7_465_275),
}


@needs_shared
@pytest.mark.parametrize("name", SETS)
def test_downloads_become_a_classification(name, tmp_path):
    boundaries, matched, people = SETS[name]
    given = {"INPUT": str(shutil.copyfile(CENSUS / boundaries, tmp_path / "areas.gpkg"))}
    made = run("assemble", given, TABLES=str(CENSUS / f"{name}.zip"))
    assert made["MATCHED"] == matched
    assert sum(filter(None, made.column(made["POPULATION_FIELD"]))) == people
    assert f"{people:,}" in Path(made["REPORT"]).read_text("utf-8")
    built = run("classify", {"INPUT": made.layer}, REPORT=None)
    assert f"with {people:,} people" in built.log.text
    assert 0.95 * matched < sum(map(bool, built.column("cl_name"))) <= matched
