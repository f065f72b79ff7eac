"""An output spares the data that lies under its input, or beside it in its file."""

import sqlite3
from contextlib import closing

import pytest
from every_algorithm import SETTINGS, At, banded, bytes_in, contents, registered, run_on
from geodemo.processing_provider.parameters.input_kinds import Folder
from geodemo.processing_provider.parameters.kinds import Parameter
from geodemo.processing_provider.styling.description import Description
from helpers import Log, column, make_layer, save
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProject, QgsVectorLayer


@pytest.fixture(autouse=True)
def project():
    yield QgsProject.instance()
    QgsProject.instance().clear()


def areas(seed=0):
    return make_layer(*banded(seed=seed))


def execute(path, *statements):
    with gdal.OpenEx(path, gdal.OF_UPDATE) as dataset:
        for statement in statements:
            dataset.ExecuteSQL(statement)


def refused(source, message, **outputs):
    log = Log()
    with pytest.raises(QgsProcessingException, match=message):
        run_on("fgwc", source, log, **outputs)
    assert log.progress() == 0


VIEWS = (
    'CREATE VIEW inner_view AS SELECT * FROM "All ""areas""" WHERE band < 3',
    "CREATE VIEW outer_view AS SELECT * FROM inner_view",
)


@pytest.mark.parametrize("ending", ["gpkg", "sqlite"])
@pytest.mark.parametrize(
    "shown", ["layername=inner_view", "layername=outer_view", "subset=SELECT * FROM outer_view"]
)
def test_the_table_under_a_view_is_refused(shown, ending, tmp_path):
    path, table = save(areas(), tmp_path / f"all.{ending}", "areas"), 'All "areas"'
    execute(path, 'CREATE TABLE "All ""areas""" AS SELECT id, a, b, c, d, people, band FROM areas')
    execute(path, *VIEWS)
    source = QgsVectorLayer(f"{path}|{shown}")
    for name in (table, "inner_view"):
        refused(source, "would overwrite an input", OUTPUT=f"{path}|layername={name}")
    assert len(contents(f"{path}|layername={table}")) == 37
    source = f"{path}|layername=outer_view"
    assert run_on("preparevariables", source, OUTPUT=f"{path}|layername=new").column("id")


def test_the_postgis_table_under_a_view_is_refused(postgis):
    postgis.load(areas(), "All areas")
    postgis.sql("; ".join(VIEWS).replace('""', ""))
    for source in (
        postgis.layer("inner_view", key="key='id'"),
        postgis.layer("outer_view", key="key='id'"),
        postgis.layer("(SELECT * FROM outer_view)", schema="", key="key='id'"),
    ):
        refused(source, "would overwrite an input", OUTPUT=postgis.output("All areas"))
    run_on("fgwc", source, OUTPUT=postgis.output("result"))


@pytest.mark.parametrize("ending", ["gpkg", "sqlite"])
@pytest.mark.parametrize("other", [lambda: areas(1), lambda: make_layer({"a": [1, 2]})])
def test_a_plain_path_keeps_the_files_other_tables(other, ending, project, tmp_path):
    path = save(other(), tmp_path / f"all.{ending}", "roads")
    opened = map(QgsVectorLayer, (path, f"{path}|layername=roads"))
    shown = project.addMapLayers([layer for layer in opened if layer.isValid()])
    before = contents(shown[0])
    for count in (2, 3):
        outcome = run_on("fgwc", areas(), OUTPUT=path, CLUSTERS=count)
        assert outcome["OUTPUT"] == f"{path}|layername=all" and "table 'all'" in outcome.log.text
        assert len(Description.from_layer(outcome.layer).clusters) == count
        assert all(contents(each) == before for each in (f"{path}|layername=roads", *shown))


@pytest.mark.parametrize("ending", ["gpkg", "sqlite"])
def test_a_plain_path_spares_the_users_table_of_its_name(ending, tmp_path):
    path = tmp_path / f"Leeds.{ending}"
    for table in ("leeds", "shops"):
        save(areas(seed=1), path, table)
    own = f"{path}|layername=leeds"
    before = contents(own)
    refused(areas(), r"table 'Leeds', which this plugin did not .*\|layername=", OUTPUT=str(path))
    assert contents(own) == before
    assert len(run_on("fgwc", areas(), OUTPUT=own).column("cluster")) == 36  # once it is named
    # The user's data takes the table back, and the result's style stays behind in the file.
    save(areas(seed=1), path, "leeds")
    refused(areas(), "did not write", OUTPUT=str(path))


@pytest.mark.parametrize("ending", ["gpkg", "sqlite"])
def test_a_plain_path_replaces_our_own_table_even_without_a_style(ending, tmp_path):
    path = tmp_path / f"our centres.{ending}"
    run_on("fgwc", areas(), CENTERS=str(path))
    save(areas(), path, "shops")
    for count in (2, 4):  # over a table that was written as a file, then one that was copied in
        outcome = run_on("fgwc", areas(), CENTERS=str(path), CLUSTERS=count)
        assert len(contents(outcome["CENTERS"])) == 1 + count
    assert len(contents(f"{path}|layername=shops")) == 37


def test_a_plain_path_replaces_a_result_that_only_its_style_marks(tmp_path):
    path = run_on("fgwc", areas(), OUTPUT=str(tmp_path / "all.gpkg"))["OUTPUT"]
    execute(path, "DROP TRIGGER geodemo_output_all")
    save(areas(), tmp_path / "all.gpkg", "shops")
    assert set(run_on("fgwc", areas(), OUTPUT=path, CLUSTERS=2).column("cluster")) == {1, 2}


def test_a_layer_opened_by_its_path_still_shows_the_result(project, tmp_path):
    path = run_on("fgwc", areas(), OUTPUT=str(tmp_path / "out.gpkg"), CLUSTERS=2)["OUTPUT"]
    shown = project.addMapLayer(QgsVectorLayer(path))
    save(areas(1), tmp_path / "out.gpkg", "added")
    run_on("fgwc", areas(), OUTPUT=path)
    assert max(column(shown, "cluster")) == 3 and contents(f"{path}|layername=added")


def test_a_plain_path_keeps_a_raster_and_a_saved_project(tmp_path):
    path = str(tmp_path / "all.gpkg")
    with gdal.GetDriverByName("GPKG").Create(path, 4, 4, 1, options=["RASTER_TABLE=dem"]) as made:
        made.SetGeoTransform([0, 1, 0, 4, 0, -1])
    run_on("fgwc", areas(), OUTPUT=path)
    assert gdal.Open(path).RasterXSize == 4

    path = run_on("fgwc", areas(), OUTPUT=str(tmp_path / "out.gpkg"))["OUTPUT"]
    assert QgsProject().write(stored := f"geopackage:{path}?projectName=mine")
    run_on("fgwc", areas(), OUTPUT=path)
    assert QgsProject().read(stored)


@pytest.mark.parametrize("driver", ["GPKG", "SQLite"])
def test_an_empty_database_or_an_earlier_result_is_replaced_whole(driver, tmp_path):
    path = str(tmp_path / f"out.{driver.lower()}")
    gdal.GetDriverByName(driver).Create(path, 0, 0, 0, 0).Close()
    assert [run_on("fgwc", areas(), OUTPUT=path)["OUTPUT"] for _ in range(2)] == [path] * 2


def test_a_plain_path_to_an_empty_spatialite_file(tmp_path):
    path = str(tmp_path / "out.sqlite")
    gdal.GetDriverByName("SQLite").Create(path, 0, 0, 0, 0, ["SPATIALITE=YES"]).Close()
    for count in (2, 3):
        assert max(run_on("fgwc", areas(), OUTPUT=path, CLUSTERS=count).column("cluster")) == count


def test_a_table_that_arrives_during_the_run_is_kept(tmp_path):
    log = At(50, lambda: save(areas(1), tmp_path / "out.gpkg", "late"))
    with pytest.raises(QgsProcessingException, match=r"(?s)other tables.*geodemo_finished"):
        run_on("fgwc", areas(), log, OUTPUT=str(tmp_path / "out.gpkg"))
    assert contents(f"{tmp_path}/out.gpkg|layername=late")


@pytest.mark.parametrize("ending", ["xlsx", "ods"])
def test_a_workbook_of_several_sheets_is_refused(ending, tmp_path):
    for _ in range(2):
        run_on("profile", areas(), OUTPUT=str(path := tmp_path / f"book.{ending}"))
    save(make_layer({"a": [1]}), path, "mine")
    before = bytes_in(tmp_path)
    refused(areas(), "other sheets", CENTERS=str(path))
    assert bytes_in(tmp_path) == before


@pytest.mark.parametrize("name", ["all.gpkg|layername=Layer_Styles", "layer_styles.gpkg"])
def test_the_table_of_styles_is_refused(name, postgis, tmp_path):
    for target in (str(tmp_path / name), postgis.output("layer_styles")):
        refused(areas(), "name is reserved", OUTPUT=target)


@pytest.mark.parametrize(
    ("lock", "table"), [("EXCLUSIVE", ""), ("EXCLUSIVE", "|layername=t"), ("IMMEDIATE", "")]
)
def test_a_geopackage_that_another_program_has_locked(lock, table, tmp_path):
    path = save(areas(1), tmp_path / "all.gpkg", "roads")
    before = contents(path)
    with (
        closing(sqlite3.connect(path)) as other,
        gdal.config_option("SQLITE_BUSY_TIMEOUT", "10"),
        pytest.raises(QgsProcessingException, match="has locked the file") as error,
    ):
        other.execute(f"BEGIN {lock}")
        run_on("fgwc", areas(), OUTPUT=path + table)
    assert "sqlite3_" not in str(error.value) and contents(path) == before


@pytest.mark.parametrize("algorithm", SETTINGS)
def test_every_parameter_that_can_name_data_guards_it(algorithm):
    plain = {"number", "enum", "boolean", "string", "expression", "field"}
    for parameter in registered(algorithm).declared:
        definition = parameter.definition()
        is_written = definition.isDestination() or isinstance(parameter, Folder)
        if not (is_written or definition.type() in plain):
            assert type(parameter).guard_inputs is not Parameter.guard_inputs, parameter.name


def test_a_model_is_not_overwritten(tmp_path):
    files = {"OUTPUT": str(tmp_path / "result.gpkg"), "MODEL": str(tmp_path / "model.json")}
    layer = run_on("fgwc", areas(), **files).layer
    for model, output in [
        ({"MODEL": files["MODEL"]}, {"OUTPUT_MODEL": files["MODEL"]}),
        ({"MODEL": files["OUTPUT"]}, {"OUTPUT": files["OUTPUT"]}),
        ({"MODEL_LAYER": layer}, {"OUTPUT": files["OUTPUT"]}),
    ]:
        with pytest.raises(QgsProcessingException, match="would overwrite an input"):
            run_on("subdivide", areas(), **model, **output)
