"""LEVELS and OUTCOMES, and what the other tools make of such results."""

from pathlib import Path

import geopandas
import pytest
from geodemo.geodemo_cluster import AreaClassifier
from helpers import GEORGIA, RATES, run

pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
OTHERS = [name for name in RATES if name != "PctPov"]


@pytest.fixture(scope="module")
def counties():
    return geopandas.read_file(GEORGIA)


@pytest.fixture(scope="module")
def aimed(counties, tmp_path_factory):
    folder = tmp_path_factory.mktemp("aimed")
    poor = (counties.PctPov * counties.TotPop90 / 100).round().mask(counties.index % 4 == 0)
    counties.drop(columns="PctPov").assign(poor=poor).to_file(folder / "areas.gpkg")
    return run(
        "classify",
        {"INPUT": str(folder / "areas.gpkg"), "FIELDS": OTHERS, "POPULATION": "TotPop90"},
        CLUSTERS=4,
        LEVELS=2,
        OUTCOMES=["poor"],
        OUTPUT=str(folder / "aimed.gpkg"),
        REPORT=str(folder / "report.html"),
    )


def test_an_aimed_result_equals_pythons_and_reports_its_gain(aimed):
    areas = geopandas.read_file(aimed["OUTPUT"], layer="aimed")
    own = AreaClassifier(OTHERS, population="TotPop90", n_clusters=[4, 10], outcomes=["poor"])
    assert list(own.fit(areas[[*OTHERS, "TotPop90", "poor", "geometry"]]).result_.level2) == list(
        areas.level2
    )
    page = Path(aimed["REPORT"]).read_text("utf-8")
    assert "was known in 119 areas. On held-out blocks" in page and "Score for poor" in page
    assert "taken as a count per 1,000 of 'TotPop90'" in aimed.log.text


def test_it_applies_and_publishes_without_the_outcome(aimed, tmp_path):
    applied = run("applymodel", {"INPUT": GEORGIA, "MODEL_LAYER": aimed["OUTPUT"]})
    assert applied.column("level2") == aimed.column("level2")
    published = run("publish", {"INPUT": aimed["OUTPUT"]}, REPORT=str(tmp_path / "client.html"))
    assert "On held-out blocks" in Path(published["REPORT"]).read_text("utf-8")


def test_stability_reports_every_level(aimed, tmp_path):
    given = {"INPUT": aimed["OUTPUT"], "RUNS": 3, "JACCARD": "memory:"}
    found = run("stability", given, REPORT=str(tmp_path / "stability.html"))
    assert found.column("level2_b") == aimed.column("level2")
    assert 0 < sum(found.column("stable2")) < sum(found.column("stable"))
    assert found.column("level", "JACCARD") == [1] * 4 + [2] * 10
    codes = found.column("code", "JACCARD")
    assert found.column("cluster", "JACCARD") == [int(code[0]) for code in codes]
    assert "<h2>Groups</h2>" in Path(found["REPORT"]).read_text("utf-8")
    assert "differ from the saved ones" not in found.log.text


def test_stability_checks_a_level_of_other_fields_and_another_method(tmp_path):
    top = run("fgwc", {"INPUT": GEORGIA, "FIELDS": RATES[:3], "CLUSTERS": 3})
    divided = run("subdivide", {"INPUT": top.layer, "FIELDS": RATES[3:], "METHOD": 19})
    found = run("stability", {"INPUT": divided.layer, "RUNS": 1})
    assert found.column("level2_c") == divided.column("level2")
