"""Variable tables as spreadsheets save them, and prepared fields that have lost their recipe."""

import pytest
from geodemo.ui.variables.table import read_rows
from helpers import GEORGIA, column, make_layer, run, save
from qgis.core import QgsProcessingException, QgsVectorLayer

FIELDS = ["PctPov", "PctBach"]
ALL_TEXT = {
    "Name": ["poor", None, "graduates"],
    "Label": ["Poverty", None, "Diplômés"],
    "Numerator": ["PctPov", None, "PctBach"],
}


def names_from(table):
    outcome = run("classify", {"INPUT": GEORGIA, "VARIABLES": table, "CLUSTERS": 3, "REPORT": None})
    return column(outcome.layer, "cl_name")


@pytest.mark.parametrize("ending", ["xlsx", "ods"])
def test_a_sheet_that_is_all_text_has_its_headings(ending, tmp_path):
    sheet = save(make_layer(ALL_TEXT), tmp_path / f"variables.{ending}")
    assert list(names_from(sheet)) == list(names_from(make_layer(ALL_TEXT)))
    assert read_rows(QgsVectorLayer(sheet))[0] == {
        "name": "poor",
        "label": "Poverty",
        "numerator": "PctPov",
    }


def test_garbled_letters_do_not_reach_the_names(tmp_path):
    path = tmp_path / "variables.csv"
    path.write_bytes("name,label\nPctPov,Poverty\nPctBach,Diplômés\n".encode("cp1252"))
    with pytest.raises(QgsProcessingException, match="CSV UTF-8"):
        names_from(str(path))


def test_scaled_fields_with_no_counts_and_no_recipe_get_a_warning(tmp_path):
    model, prepared = str(tmp_path / "model.json"), str(tmp_path / "prepared.gpkg")
    run("preparevariables", {"INPUT": GEORGIA, "FIELDS": FIELDS, "PRESET": 1}, OUTPUT=prepared)
    scaled = [f"p_{field}" for field in FIELDS]
    run("possibilistic", {"INPUT": prepared, "FIELDS": scaled, "METHOD": 0}, MODEL=model)
    bare = make_layer({field: column(QgsVectorLayer(prepared), field) for field in scaled})
    for areas, is_warned in ((GEORGIA, False), (prepared, False), (bare, True)):
        warnings = run("applymodel", {"INPUT": areas, "MODEL": model}).log.warnings
        assert any("on the model's scale" in text for text in warnings) == is_warned
