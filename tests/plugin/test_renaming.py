"""The panel on three levels: what it shows, and all that a new name or colour reaches."""

import shutil
from pathlib import Path

import pytest
from geodemo.processing_provider.styling import views
from geodemo.processing_provider.styling.description import PROPERTY, Description
from helpers import ON_GEORGIA, column, run
from made_results import AWKWARD, drawn_colours, legend
from panel import (  # noqa: F401
    choose_view,
    click_cluster,
    offered,
    open_panel,
    rename,
    rows,
    select_row,
    settle,
    shown,
)
from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtGui import QColor
from real_layers import LEICESTER, LEICESTER_VARIABLES

LEVELS = [("cluster", "cl_name"), ("level2", "l2_name"), ("level3", "l3_name")]
NESTED = ON_GEORGIA | {"CLUSTERS": 3, "SUBGROUPS": "2;2", "METHOD": 0, "REPORT": None}


def nested(target="TEMPORARY_OUTPUT", **changes):
    return run("classify", NESTED, OUTPUT=str(target), **changes).layer


def in_fields(layer, levels=LEVELS):
    pairs = (zip(column(layer, code), column(layer, name), strict=True) for code, name in levels)
    return {(str(code), name) for level in pairs for code, name in level}


def in_classification(layer):
    return {(str(g.code), g.name) for g in Description.from_layer(layer).scheme.groups()}


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "csv", "xlsx", "fgb", None])
def test_a_rename_reaches_all_features_of_a_filtered_layer(suffix, explorer, tmp_path):
    target = tmp_path / f"result.{suffix}" if suffix else "TEMPORARY_OUTPUT"
    layer = shown(explorer, nested(target))
    assert layer.setSubsetString("\"name\" LIKE 'B%'")
    layer.selectAll()
    count, names = layer.featureCount(), {"1": "Städte 東京", "1a": AWKWARD, "1a1": "x" * 120}
    for place, name in enumerate(names.values()):
        explorer.levels.setCurrentIndex(place)
        rename(explorer, 0, name)
    settle(explorer)
    assert not explorer.warnings and not explorer.notice.isVisible()
    assert (
        len(column(layer, "name")) == layer.selectedFeatureCount() == count < 159
        and not layer.isEditable()
    )
    layer.setSubsetString("")
    for seen in (layer, QgsVectorLayer(str(target)) if suffix else layer):
        assert len(column(seen, "name")) == 159
        assert in_fields(seen) == in_classification(seen) >= set(names.items())


def test_a_rename_in_postgis(explorer, postgis):
    run("classify", NESTED, OUTPUT=postgis.output("result"))
    layer = shown(explorer, postgis.layer("result"))
    layer.setSubsetString("\"name\" LIKE 'B%'")
    rename(explorer, 0, AWKWARD)
    seen = postgis.layer("result")
    assert in_fields(seen) == in_classification(seen) > {("1", AWKWARD)}


def test_all_that_is_made_from_the_layer_has_the_new_names(explorer, tmp_path):
    path, report = tmp_path / "result.gpkg", tmp_path / "profile.html"
    layer, names = shown(explorer, nested(path, SUBGROUPS="2")), {("2", "Towns"), ("2a", "Ports")}
    rename(explorer, 1, "Towns")
    explorer.levels.setCurrentIndex(1)
    rename(explorer, 2, "Ports")
    explorer.editor.description.setPlainText("By the sea.\nBusy.")
    explorer.levels.setCurrentIndex(0)  # leaving it saves it
    for given in (layer, str(path)):
        applied = run("applymodel", {"INPUT": ON_GEORGIA["INPUT"], "MODEL_LAYER": given}).layer
        divided = run("subdivide", {"INPUT": given, "CLUSTERS": 2}).layer
        for made in (applied, divided):
            assert names <= in_fields(made, LEVELS[:2]) & in_classification(made)
            group = Description.from_layer(made).at(2).clusters[2]
            assert group.description == "By the sea.\nBusy."
        run("profile", {"INPUT": given, "FIELDS": ["PctPov"], "REPORT": str(report)})
        assert "Ports" in report.read_text()
    shown(explorer, divided)
    for place in range(3):
        explorer.levels.setCurrentIndex(place)
        rename(explorer, 0, f"Level {place}")
    assert in_fields(divided) == in_classification(divided) > {("1a1", "Level 2")}


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_in_edit_mode_a_rename_is_one_undoable_edit(suffix, explorer, tmp_path):
    path = str(tmp_path / f"result.{suffix}")
    layer = shown(explorer, nested(path))
    drafts = in_classification(layer)
    layer.setSubsetString("\"name\" LIKE 'B%'")
    layer.startEditing()
    rename(explorer, 0, "Towns")
    assert layer.undoStack().count() == 1 and ("1", "Towns") in in_fields(layer)
    assert in_classification(QgsVectorLayer(path)) == drafts
    layer.undoStack().undo()
    settle(explorer)
    assert in_fields(layer) <= in_classification(layer) == drafts
    assert ("1", explorer.editor.name.text()) in drafts
    layer.undoStack().redo()
    layer.rollBack()
    assert in_classification(layer) == in_classification(QgsVectorLayer(path)) == drafts
    layer.startEditing()
    rename(explorer, 0, "Cities")
    explorer.hide()
    assert layer.commitChanges()
    saved = QgsVectorLayer(path)
    assert in_fields(saved) == in_classification(saved) > {("1", "Cities")}


def test_a_name_that_cannot_be_stored_changes_nothing(explorer, tmp_path):
    layer = shown(explorer, nested(tmp_path / "result.shp"))
    drafts, first = in_classification(layer), explorer.editor.name.text()
    for name in (" ", "x" * 121, "東" * 100):  # a Shapefile holds 254 bytes
        rename(explorer, 0, name)
    layer.setReadOnly(True)
    rename(explorer, 0, "Towns")
    causes = "from 1 to 120", "from 1 to 120", "keep the name whole", "read-only"
    assert all(cause in text for cause, text in zip(causes, explorer.warnings, strict=True))
    assert in_fields(layer) == in_classification(layer) == drafts
    assert explorer.editor.name.text() == first


def test_a_geopackage_can_still_be_read_after_its_style_is_saved(explorer, tmp_path):
    layer = shown(explorer, nested(tmp_path / "result.gpkg"))
    explorer.editor.colour.setColor(QColor("#884400"))
    assert len(column(layer, "cluster")) == 159


def test_a_name_is_no_formula_in_a_csv_file(explorer, tmp_path):
    layer = shown(explorer, nested(tmp_path / "result.csv"))
    rename(explorer, 0, "=1+1")
    settle(explorer)
    assert ("1", "'=1+1") in in_fields(layer) and not explorer.notice.isVisible()


def test_fields_that_disagree_are_noticed_and_mended(explorer):
    layer = nested()
    index = layer.fields().indexOf("l2_name")
    layer.dataProvider().changeAttributeValues({1: {index: "Other"}, 2: {index: None}})
    shown(explorer, layer)
    assert explorer.notice.isVisible() and "2 areas" in explorer.notice.text.text()
    explorer.notice.keep.click()
    settle(explorer)
    assert in_fields(layer) == in_classification(layer) and not explorer.notice.isVisible()


@pytest.mark.parametrize("name", ["result_v1", "nested_v1"])
def test_a_version_1_layer_is_renamed(name, explorer, tmp_path):
    for file in Path(__file__).with_name("fixtures").glob(f"{name}.*"):
        shutil.copy(file, tmp_path)
    path = str(tmp_path / f"{name}.geojson")
    shown(explorer, QgsVectorLayer(path, name))
    rename(explorer, 1, "Towns")
    assert ": Towns (" in legend(QgsVectorLayer(path))[1] and not explorer.warnings
    assert Description.from_layer(QgsVectorLayer(path)).clusters[1].name == "Towns"


def test_the_list_and_the_map_follow_the_level(explorer):
    layer, levels = shown(explorer, nested()), explorer.levels
    assert [levels.tabText(k) for k in range(3)] == ["3 clusters", "6 groups", "11 subgroups"]
    explorer.editor.colour.setColor(QColor("#884400"))
    choose_view(explorer, views.RUNNER_UP)
    levels.setCurrentIndex(1)
    codes = column(layer, "level2")
    red, green, blue = bytes.fromhex(drawn_colours(layer)[codes.index("1b")][1:])
    assert red > green > blue  # a brown
    click_cluster(explorer, 3)
    settle(explorer)
    assert [f["level2"] for f in layer.selectedFeatures()] == ["2b"] * codes.count("2b")
    explorer.editor.colour.setColor(QColor("#123456"))
    assert drawn_colours(layer)[codes.index("2b")] == "#123456"
    levels.setCurrentIndex(0)
    assert layer.styleManager().currentStyle() == views.RUNNER_UP
    layer.styleManager().setCurrentStyle(views.LEVEL.format(3))
    settle(explorer)
    assert levels.currentIndex() == 2 and len(rows(explorer.clusters)) == 11


def test_a_project_holds_the_classification_once(explorer, tmp_path):
    shown(explorer, nested(tmp_path / "result.gpkg"))
    for key in offered(explorer):
        choose_view(explorer, key)
    QgsProject.instance().write(str(tmp_path / "project.qgs"))
    assert (tmp_path / "project.qgs").read_text().count(PROPERTY) == 1


@pytest.mark.parametrize("is_prepared", [False, True])
def test_rates_are_shown_in_real_units_under_their_labels(is_prepared, explorer, tmp_path):
    given = {"INPUT": shutil.copy(LEICESTER, tmp_path), "VARIABLES": str(LEICESTER_VARIABLES)}
    options = {"CLUSTERS": 3, "REPORT": None, "OUTPUT": str(tmp_path / "cut.shp")}
    if is_prepared:
        prepared = run("preparevariables", given, PRESET=1).layer
        fields = prepared.fields().names()[-60:]
        layer = run("fgwc", options, INPUT=prepared, FIELDS=fields).layer
    else:
        layer = run("classify", given | options, PRESET=1, METHOD=0).layer
    shown(explorer, layer)
    source = QgsVectorLayer(given["INPUT"])
    flats, homes = column(source, "u089"), column(source, "household_spaces")
    codes = column(layer, "cluster")
    own = [k for k, code in enumerate(codes) if code == codes[0]]
    select_row(explorer, layer, 0)
    found = {row[0]: row[1:] for row in rows(explorer.details.differences)}
    rate = sum(flats[k] for k in own) / sum(homes[k] for k in own)
    assert found["Flats"] == [f"{flats[0] / homes[0]:.1%}", f"{rate:.1%}"]
    assert explorer.details.title.text() == column(source, "id")[0]


def test_a_rename_reaches_all_that_is_published(explorer, tmp_path):
    layer = shown(explorer, nested())
    rename(explorer, 0, "Coastal towns")
    settle(explorer)
    published = run("publish", {"INPUT": layer, "MODEL": str(tmp_path / "model.json")})
    applied = run("applymodel", {"INPUT": ON_GEORGIA["INPUT"], "MODEL": published["MODEL"]})
    assert ("1", "Coastal towns") in in_fields(published.layer) == in_fields(applied.layer)
    assert "1: <bdi>Coastal towns" in Path(published["REPORT"]).read_text("utf-8")
    sheet = QgsVectorLayer(f"{published['WORKBOOK']}|layername=Clusters")
    assert "Coastal towns" in column(sheet, sheet.fields()[1].name())
    (layout,) = QgsProject.instance().layoutManager().printLayouts()
    assert "1: Coastal towns" in [item.text() for item in layout.items() if hasattr(item, "text")]
    QgsProject.instance().layoutManager().clear()
