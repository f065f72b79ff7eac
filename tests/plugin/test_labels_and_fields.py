"""The variable tables of Publish, which corrects labels, and of Apply, which names other fields."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from geodemo.processing_provider.styling.description import Description
from geodemo.processing_provider.styling.provenance import Provenance
from geodemo.ui import profiles
from helpers import grid, make_layer, run
from qgis.core import QgsProcessingException

COLUMNS, SHAPES = grid(6)
TABLE = {
    "name": ["x", "y", "c"],
    "label": ["X_001", "X_002", "X_003"],
    "numerator": ["a", "people", ""],
    "denominator": ["people", "b", ""],
    "unit": ["", "per km²", ""],
    "per": [1000, 1, 100],
}
NOTHING_ELSE = dict.fromkeys(["REPORT", "WORKBOOK", "PDF", "WEB_MAP", "MODEL"])


@pytest.fixture(scope="module")
def fitted():
    settings = {"VARIABLES": make_layer(TABLE), "POPULATION": "people", "CLUSTERS": 3}
    return run("classify", {"INPUT": make_layer(COLUMNS, SHAPES)} | settings)


def test_the_workbooks_sheet_of_variables_corrects_labels(fitted, tmp_path):
    book, model = str(tmp_path / "book.xlsx"), tmp_path / "model.json"
    names = make_layer({"cluster": [1], "name": ["High X_001"]})
    first = run("publish", NOTHING_ELSE, INPUT=fitted.layer, NAMES=names, WORKBOOK=book)
    sheets = pd.read_excel(book, None)
    assert list(sheets["Index of clusters"].Unit.fillna("")) == ["per 1,000", "per km²", ""]
    edited = sheets["Variables"].assign(Label=["Thefts", "Density", "Rent"], Per=1, Weight="junk")
    edited.assign(Unit=[None, None, "'=£"]).to_excel(table := tmp_path / "v.xlsx", index=False)

    second = run("publish", NOTHING_ELSE, INPUT=first.layer, VARIABLES=str(table), MODEL=str(model))
    names = dict(zip(second.column("cluster"), second.column("cl_name"), strict=True))
    assert names.pop(1) == "High X_001" and not any("X_" in name for name in names.values())
    stored = json.loads(model.read_text("utf-8"))["variables"]
    assert [(v["label"], v["unit"], v["per"], v["weight"]) for v in stored] == [
        ("Thefts", "", 1000, 1),
        ("Density", "per km²", 1, 1),
        ("Rent", "=£", 100, 1),
    ]
    assert any("'per' cannot change" in text and "'x'" in text for text in second.log.warnings)


def test_other_fields_give_the_same_result_for_publish_and_the_explorer(fitted, tmp_path):
    other = make_layer({f"new_{name}": values for name, values in COLUMNS.items()}, SHAPES)
    rows = {
        "name": ["x", "y", "c"],
        "numerator": ["new_a", "new_people", "new_c"],
        "denominator": ["new_people", "new_b", ""],
    }
    apply = {"INPUT": other, "MODEL_LAYER": fitted.layer}
    with pytest.raises(QgsProcessingException, match=r"no field 'a'.*VARIABLES"):
        run("applymodel", apply)
    with pytest.raises(QgsProcessingException, match=r"no variable 'z'.*'x', 'y' and 'c'"):
        run("applymodel", apply, VARIABLES=make_layer(rows | {"name": ["x", "y", "z"]}))
    found = run("applymodel", apply, VARIABLES=make_layer(rows))
    same = run("applymodel", apply, INPUT=make_layer(COLUMNS, SHAPES))
    np.testing.assert_array_equal(found.memberships(3), same.memberships(3))
    assert "'new_people' stands for the model's 'people'" in found.log.text

    def explored(layer):
        own, area = Description.from_layer(layer), next(layer.getFeatures())
        values = profiles.variable_values(area, own, Provenance.from_layer(layer))
        return profiles.differences(own, values, own.clusters[0].centre)

    assert explored(found.layer) == explored(same.layer)
    assert explored(found.layer)[1].variable == "X_002 (per km²)"
    published = run("publish", NOTHING_ELSE, INPUT=found.layer, REPORT=str(tmp_path / "r.html"))
    assert "new_people / new_b" in Path(published["REPORT"]).read_text("utf-8")
    assert not published.log.warnings
