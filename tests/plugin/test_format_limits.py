"""Names and values that a format cannot hold as they are."""

import sys

import openpyxl
import pytest
from every_algorithm import banded, bytes_in, room_for, run_on
from geodemo.processing_provider.layers import arrow
from helpers import column, make_layer, run, save
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProcessingOutputLayerDefinition

LONG_NAME = "郊外の若い家族" * 14  # 294 bytes in UTF-8


def with_columns(**more):
    columns, shapes = banded()
    return make_layer(columns | {name: [value] * 36 for name, value in more.items()}, shapes)


def stored(path, field):
    """As other programs read it. Broken text comes as bytes, or with escapes."""
    with gdal.OpenEx(path) as dataset:
        return [feature.GetField(field) for feature in dataset.GetLayer(0)]


def test_a_long_name_published_to_a_shapefile(tmp_path):
    names = make_layer({"cluster": [1], "name": [LONG_NAME]})
    files = {name: str(tmp_path / f"{name}.shp") for name in ("OUTPUT", "DISSOLVED")}
    parameters = {"INPUT": run_on("fgwc", with_columns()).layer, "NAMES": names} | files
    outcome = run("publish", parameters, REPORT=None, WORKBOOK=None, PDF=None, WEB_MAP=None)
    assert LONG_NAME[:84] in stored(files["OUTPUT"], "cl_name")
    assert LONG_NAME[:84] in stored(files["DISSOLVED"], "name")
    first, second = (text for text in outcome.log.warnings if "cut" in text)
    assert "12 values of 'cl_name'" in first and "1 value of 'name'" in second


@pytest.mark.parametrize(
    ("ending", "encoding", "text", "kept"),
    [
        ("shp", "UTF-8", "x" * 254, 254),
        ("shp", "UTF-8", "x" * 255, 254),
        ("shp", "UTF-8", "🏠" * 70, 63),
        ("shp", "Shift_JIS", LONG_NAME, 98),
        ("shp", "Shift_JIS", "x" + LONG_NAME * 2, 127),
        ("tab", "UTF-8", LONG_NAME, 84),
        ("gpkg", "UTF-8", LONG_NAME, 98),
    ],
    ids=lambda value: str(value)[:3],
)
def test_an_inputs_text_is_cut_only_with_a_warning(ending, encoding, text, kept, tmp_path):
    target = QgsProcessingOutputLayerDefinition(str(tmp_path / f"out.{ending}"))
    target.createOptions = {"fileEncoding": encoding}
    outcome = run_on("preparevariables", with_columns(note=text), OUTPUT=target)
    (found,) = set(stored(outcome["OUTPUT"], "note"))  # GDAL may not know the encoding
    assert text[:kept] in (
        found,
        found.encode(errors="surrogateescape").decode(encoding, "replace"),
    )
    assert any("'note'" in line for line in outcome.log.warnings) == (kept < len(text))


def test_field_names_in_a_shapefile_are_cut_on_a_character(tmp_path):
    source = with_columns(世帯数合計=1, 世帯数平均=2)
    outcome = run_on("fgwc", source, OUTPUT=str(tmp_path / "out.shp"))
    assert [stored(outcome["OUTPUT"], name)[0] for name in ("世帯数", "世帯_2")] == [1, 2]


@pytest.mark.parametrize("rows", [1, 10**9], ids=["by columns", "by features"])
@pytest.mark.parametrize("name", ["out.gpkg", "out.sqlite", "all.gpkg|layername=result"])
def test_fields_with_the_names_of_the_shapes_column(name, rows, monkeypatch, tmp_path):
    monkeypatch.setattr(arrow, "MIN_ROWS", rows)
    save(with_columns(), tmp_path / "all.gpkg", "other")
    source = with_columns(Geom="mine", geometry="also mine")
    layer = run_on("fgwc", source, OUTPUT=str(tmp_path / name)).layer
    assert {*column(layer, "Geom"), *column(layer, "geometry")} == {"mine", "also mine"}
    assert layer.extent() == source.extent()
    name = name.replace(".sqlite", ".sqlite|layername=table")
    table = make_layer(banded()[0] | {"geom": ["mine"] * 36})
    assert (
        run_on("preparevariables", table, OUTPUT=str(tmp_path / name)).column("geom")[0] == "mine"
    )


def test_a_field_named_geom_on_a_server(postgis):
    outcome = run_on("fgwc", with_columns(geom="mine"), OUTPUT=postgis.output("result"))
    assert postgis.sql("SELECT max(geom), count(geom_2) FROM result") == [["mine", 36]]
    assert "(geom_2)" in outcome["OUTPUT"]


@pytest.mark.parametrize(
    ("name", "sheet"),
    [
        ("centres [2021]", "centres _2021_"),
        ("'The centres of the clusters of the county'", "The centres of the clusters of"),
        ("History", "History_"),
    ],
)
def test_a_sheet_gets_a_name_that_excel_allows(name, sheet, tmp_path):
    path = run_on("fgwc", with_columns(), CENTERS=str(tmp_path / f"{name}.xlsx"))["CENTERS"]
    assert openpyxl.load_workbook(path).sheetnames == [sheet]


def test_the_workbook_needs_no_lxml_and_names_a_full_disk(monkeypatch, tmp_path):
    for name in [*sys.modules, "lxml"]:
        if name.startswith(("openpyxl", "lxml")):
            monkeypatch.setitem(sys.modules, name, None)
    parameters = {"INPUT": run_on("fgwc", with_columns()).layer, "REPORT": None, "PDF": None}
    run("publish", parameters, WORKBOOK=str(path := tmp_path / "book.xlsx"))
    before, message = bytes_in(tmp_path), r"Could not write .*book.xlsx, so nothing was replaced"
    for size in (path.stat().st_size / 2, path.stat().st_size - 20):
        with room_for(size), pytest.raises(QgsProcessingException, match=message):
            run("publish", parameters, WORKBOOK=str(path), WEB_MAP=None)
        assert bytes_in(tmp_path) == before
