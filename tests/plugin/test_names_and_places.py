"""Poor fits, sensitive topics, places and published centres, through Processing."""

from pathlib import Path

import numpy as np
import pytest
from geodemo.processing_provider.styling.description import Description
from helpers import grid, make_layer, run
from qgis.core import QgsProcessingException

pd = pytest.importorskip("pandas")
SHAPES, KIND = grid(9)[1], np.arange(81) // 27
X = 20 + 12 * (KIND[:, None] == np.arange(3)) + np.random.default_rng(0).normal(size=(81, 3))
X[7] = 32, 32, 20
TOWNS = np.array(["Ashby", "Elmley", "Oakham"])[KIND].tolist()
COLUMNS = dict(zip("abc", X.T, strict=True)) | {"town": TOWNS}
SETTINGS = {"FIELDS": ["a", "b", "c"], "CLUSTERS": 3}


@pytest.fixture(scope="module")
def built():
    layer = make_layer(COLUMNS, SHAPES)
    layer.setFieldAlias(layer.fields().indexOf("c"), "Born abroad")
    return run("classify", {"INPUT": layer, "PLACE_FIELD": "town"} | SETTINGS)


def test_a_poor_fit_says_so_in_the_layer_the_log_and_the_report(built):
    again = run("applymodel", {"INPUT": make_layer(COLUMNS, SHAPES), "MODEL_LAYER": built.layer})
    for outcome in (built, again):
        assert outcome.column("status") == ["ok"] * 7 + ["poor fit"] + ["ok"] * 73
        assert "1 area of 81" in outcome.log.text
        assert sum(group.size for group in Description.from_layer(outcome.layer).clusters) == 81
    assert "It is a poor fit for 1 area." in Path(built["REPORT"]).read_text("utf-8")


def test_a_source_column_keeps_its_variable_out_of_names(built):
    layer = make_layer(COLUMNS, SHAPES)
    layer.setFieldAlias(layer.fields().indexOf("c"), "Religion: Other")
    table = make_layer({"name": ["a", "b", "z"], "numerator": ["a", "b", "c"]})
    names = run("classify", {"INPUT": layer, "VARIABLES": table, "CLUSTERS": 3}).column("cl_name")
    assert "z" not in " ".join(names) and "abroad" not in " ".join(built.column("cl_name"))


def test_publishing_remembers_the_place_field(built, tmp_path):
    paths = {"REPORT": str(tmp_path / "r.html"), "WORKBOOK": str(tmp_path / "w.xlsx")}
    run("publish", {"INPUT": built.layer} | paths)
    page = Path(paths["REPORT"]).read_text("utf-8")
    assert "All of its areas are in Oakham." in page and "</b> <bdi>part of Oakham</bdi>." in page
    assert page.count("1 area of 81") == 1
    book = pd.read_excel(paths["WORKBOOK"], None)
    assert list(book["Areas"].town) == TOWNS
    assert book["Clusters"].Description.str.contains("Oakham").sum() == 1


def test_published_centres_are_checked():
    X = np.transpose([COLUMNS[name] for name in "abc"]) * [1, 2, 3]
    parameters = {"INPUT": make_layer(dict(zip("abc", X.T, strict=True)), SHAPES)} | SETTINGS
    a, b, c = np.transpose([X[k == KIND].mean(axis=0) for k in range(3)])
    found = run("classify", parameters, GIVEN_CENTERS=make_layer({"a": a, "b": b, "c": c, "d": a}))
    assert "went unused" in found.log.text and "do not fit" not in found.log.text
    with pytest.raises(QgsProcessingException, match=r"other variables.*'b' from 'c'"):
        run("classify", parameters, GIVEN_CENTERS=make_layer({"a": a, "b": c, "c": b}))
