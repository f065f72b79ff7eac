"""Rebuild, which opens a result's own settings again, and the dialogs' choice of a result."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from geodemo.processing_provider.styling.description import PROPERTY, Description
from geodemo.ui.rebuild import rebuild_dialog
from helpers import ON_GEORGIA, RATES, column, grid, make_layer, on_grid, run, save
from panel import open_panel, rename, settle, shown  # noqa: F401
from processing.tools.general import createAlgorithmDialog
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer


@pytest.fixture(autouse=True)
def profile(monkeypatch, tmp_path):
    monkeypatch.setattr(QgsApplication, "qgisSettingsDirPath", lambda: str(tmp_path))
    monkeypatch.setattr("processing.gui.ParametersPanel.iface", None)  # the stand-in has no browser
    yield
    QgsProject.instance().clear()


def in_dialog(algorithm, parameters):
    dialog = createAlgorithmDialog(algorithm, parameters)
    given = dialog.createProcessingParameters()
    dialog.close()
    return given


def rebuilt(layer, warnings=None, **changes):
    """Run what the dialog holds once Rebuild has filled it in."""
    QgsProject.instance().addMapLayer(layer)
    warn = pytest.fail if warnings is None else warnings.append
    algorithm, given = rebuild_dialog(layer, Description.from_layer(layer), warn)
    outputs = {"OUTPUT": "TEMPORARY_OUTPUT", "REPORT": None}
    return run(algorithm, in_dialog(algorithm, given) | outputs | changes)


def by_share(**changes):
    table = make_layer(
        {"name": ["share", "c"], "numerator": ["a + b", "c"], "denominator": ["people", None]}
    )
    given = {"INPUT": make_layer(*grid()), "VARIABLES": table, "FIELDS": ["d"], "REPORT": None}
    settings = {
        "CLUSTERS": 3,
        "SUBGROUPS": "2",
        "METHOD": 0,
        "PRESET": 1,
        "SEED": 7,
        "FUZZIFIER": 1.4,
    }
    return run("classify", given | settings | {"POPULATION": "people"} | changes)


@pytest.mark.parametrize(
    "build", [by_share, lambda: run("kfgc", on_grid(make_layer(*grid())), ALPHA=0.6)]
)
def test_rebuilding_unchanged_gives_the_same_result_without_its_input(build):
    first = build().layer
    again = rebuilt(first).layer
    assert again.fields().names() == first.fields().names()
    assert all(column(again, name) == column(first, name) for name in first.fields().names())
    assert (
        Description.from_layer(again).run.values.items()
        >= Description.from_layer(first).run.values.items()
    )


def test_a_preset_can_be_taken_off_again():
    scheme = Description.from_layer(rebuilt(by_share().layer, PRESET=0).layer).scheme
    assert [variable.transform for variable in scheme.variables] == [None] * 3


def test_names_and_colours_carry_over_to_every_output(explorer, tmp_path):
    layer = shown(
        explorer, run("classify", on_grid(make_layer(*grid())), METHOD=0, REPORT=None).layer
    )
    for index, name in enumerate(["West", "Middle", "East"]):
        rename(explorer, index, name)
    settle(explorer)
    outcome = rebuilt(layer, CLUSTERS=4, MODEL=str(tmp_path / "model.json"))
    pairs = list(zip(column(layer, "cl_name"), outcome.column("cluster"), strict=True))
    colours = {group.name: group.colour for group in Description.from_layer(layer).clusters}
    groups, kept = Description.from_layer(outcome.layer).clusters, 0
    for group, (name, colour) in ((g, each) for g in groups for each in colours.items()):
        sizes = column(layer, "cl_name").count(name), group.size
        matches = 2 * pairs.count((name, group.code)) > max(sizes)
        assert (group.name == name) == (group.colour == colour) == matches
        assert not matches or name in Path(outcome["MODEL"]).read_text("utf-8")
        kept += matches
    assert kept >= 2 and set(outcome.column("cl_name")) == {group.name for group in groups}


def test_a_published_shapefile_is_rebuilt(tmp_path):
    columns, shapes = grid()
    source = make_layer({"unemployment": columns.pop("a"), **columns}, shapes)
    first = run("fgwc", on_grid(source), FIELDS=["unemployment", "b", "c"]).layer
    only = dict.fromkeys(["REPORT", "WORKBOOK", "PDF", "WEB_MAP"])
    copy = run("publish", only, INPUT=first, OUTPUT=str(tmp_path / "copy.shp")).layer
    assert rebuilt(copy).column("cluster") == column(first, "cluster")


def test_other_tables_are_kept_by_name_alone(postgis, tmp_path):
    centres = run("classify", ON_GEORGIA, METHOD=19, REPORT=None, CENTERS=postgis.output("centres"))
    given = ON_GEORGIA | {"INPUT": save(QgsVectorLayer(ON_GEORGIA["INPUT"]), tmp_path / "in.gpkg")}
    layer = run("classify", given, GIVEN_CENTERS=centres["CENTERS"], REPORT=None).layer
    stored = layer.customProperty(PROPERTY)
    assert not any(secret in stored for secret in ("password", "dbname", "host", str(tmp_path)))
    rebuilt(layer, warnings := [])
    assert warnings == ["The run also had the table 'centres'. Load it, and press Rebuild again."]
    table = run("classify", ON_GEORGIA, METHOD=19, REPORT=None, CENTERS="TEMPORARY_OUTPUT")
    QgsProject.instance().addMapLayer(table["CENTERS"]).setName("centres")
    assert rebuilt(layer).column("cluster") == column(layer, "cluster")


@pytest.mark.parametrize("version", [1, 2])
def test_a_result_without_a_record_is_rebuilt_from_its_classification(version, tmp_path):
    for file in Path(__file__).with_name("fixtures").glob(f"result_v{version}.*"):
        shutil.copy(file, tmp_path)
    layer = QgsVectorLayer(str(tmp_path / f"result_v{version}.geojson"))
    old, new = (Description.from_layer(each) for each in (layer, rebuilt(layer).layer))
    assert (old.variables, len(old.clusters)) == (new.variables, len(new.clusters))


@pytest.mark.parametrize("algorithm", ["market", "catchments", "publish"])
def test_a_dialog_starts_with_a_result_and_not_the_active_customers(algorithm, monkeypatch):
    project = QgsProject.instance()
    result = project.addMapLayer(run("fgwc", on_grid(make_layer(*grid()))).layer)
    customers = project.addMapLayer(make_layer({"n": [1]}, ["POINT(1 1)"], kind="Point"))
    customers.setName("A list of customers")
    monkeypatch.setattr("qgis.utils.iface.activeLayer", lambda: customers)
    dialog = createAlgorithmDialog(f"geodemo:{algorithm}")
    assert dialog.mainWidget().wrappers["INPUT"].parameterValue() == result.id()
    dialog.close()


def test_a_result_from_elsewhere_chooses_no_file_and_runs_no_code():
    layer, warnings = by_share(CONTEXT='"a" > 9').layer, []
    own = Description.from_layer(layer)
    assert rebuild_dialog(layer, own, pytest.fail)[1]["CONTEXT"] == '"a" > 9'
    values = {"CONTEXT": "env('HOME')", "MODEL": "a.json", "GIVEN_CENTERS": "b.csv"}
    foreign = replace(own, run=replace(own.run, values=values))
    assert not rebuild_dialog(layer, foreign, warnings.append)[1].keys() & values.keys()
    assert "env('HOME')" in warnings[0]


def test_levels_and_outcomes_come_back():
    first = run(
        "classify", ON_GEORGIA, FIELDS=RATES[:4], LEVELS=2, OUTCOMES=["PctPov"], REPORT=None
    )
    assert rebuilt(first.layer).column("level2") == first.column("level2")
