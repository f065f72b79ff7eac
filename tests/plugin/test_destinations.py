"""What is refused before a run, and what each kind of destination gets."""

import csv
import os
import zipfile

import pytest
from every_algorithm import (
    At,
    banded,
    bytes_in,
    contents,
    each_kind_of_output,
    every_algorithm,
    open_files,
    parameters_of,
    registered,
    run_on,
)
from geodemo.processing_provider.layers.columns import Column
from geodemo.processing_provider.styling import views
from geodemo.processing_provider.styling.description import Description
from helpers import Log, column, make_layer, run, save
from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProject,
    QgsRectangle,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType


@pytest.fixture(autouse=True)
def project():
    yield QgsProject.instance()
    QgsProject.instance().clear()


def areas():
    return make_layer(*banded())


def refused(algorithm, source, message, **outputs):
    """Before any work. Returns the whole message."""
    log = Log()
    with pytest.raises(QgsProcessingException, match=message) as error:
        run_on(algorithm, source, log, **outputs)
    assert log.progress() == 0
    return str(error.value)


def spatialite(path, table):
    return f"dbname='{path}' table=\"{table}\" (geom)"


def save_spatialite(layer, path, table):
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerName = "SpatiaLite", table
    options.layerOptions = ["GEOMETRY_NAME=geom", "LAUNDER=NO"]
    context = QgsProject.instance().transformContext()
    QgsVectorFileWriter.writeAsVectorFormatV3(layer, f"{path}.sqlite", context, options)
    os.rename(f"{path}.sqlite", path)
    return QgsVectorLayer(spatialite(path, table), table, "spatialite")


@each_kind_of_output
def test_the_inputs_own_postgis_table(algorithm, postgis):
    layer = postgis.load(areas(), "areas")
    query = postgis.layer("(SELECT * FROM areas WHERE a > 0)", schema="", key="key='id'")
    for source, target in [
        (layer, postgis.output("areas")),
        (layer, postgis.output("areas", host="localhost", schema="")),
        (layer, f"postgis:{postgis.uri('areas')}"),
        (postgis.output("areas"), postgis.output("areas")),
        (query, postgis.output("areas")),
    ]:
        message = refused(algorithm, source, "would overwrite an input", OUTPUT=target)
        assert postgis.password not in message
    assert postgis.sql("SELECT count(*) FROM areas") == [[36]]


@each_kind_of_output
def test_the_inputs_own_spatialite_table(algorithm, tmp_path):
    path = tmp_path / "in.sqlite"
    layer, uri = save_spatialite(areas(), path, "areas"), spatialite(path, "AREAS")
    before = path.read_bytes()
    for target in (f"spatialite://{uri}", f"spatialite:{uri}", f"ogr:{uri}", str(path)):
        refused(algorithm, layer, "would overwrite an input", OUTPUT=target)
    assert path.read_bytes() == before


@each_kind_of_output
def test_a_layer_with_unsaved_edits(algorithm, project, tmp_path):
    path = save(areas(), tmp_path / "out.gpkg")
    edited = project.addMapLayer(QgsVectorLayer(path, "mine"))
    edited.startEditing()
    edited.deleteFeature(1)
    for target in (path, f"{path}|layername=out"):
        refused(algorithm, areas(), "'mine' is being edited", OUTPUT=target)
    assert edited.commitChanges() and QgsVectorLayer(path).featureCount() == 35


def test_edits_that_begin_during_the_run(project, tmp_path):
    path = save(areas(), tmp_path / "out.gpkg")
    edited = project.addMapLayer(QgsVectorLayer(path, "mine"))
    log = At(50, lambda: edited.startEditing() and edited.deleteFeature(1))
    with pytest.raises(QgsProcessingException, match=r"(?s)being edited.*geodemo_finished"):
        run_on("fgwc", areas(), log, OUTPUT=path)
    assert edited.commitChanges() and QgsVectorLayer(path).featureCount() == 35


@each_kind_of_output
def test_a_file_that_windows_has_locked(algorithm, monkeypatch, tmp_path):
    def rename(source, target):
        if str(source).endswith(".dbf"):
            raise PermissionError(13, "The file is being used by another process")

    target = save(areas(), tmp_path / "out.shp")
    monkeypatch.setattr(os, "rename", rename)
    refused(algorithm, areas(), "it is in use", OUTPUT=target)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("{}/out.shp|layername=res", "only a GeoPackage or SQLite file takes a table"),
        ("{}/out.gpkg|subset=1", "only a GeoPackage or SQLite file takes a table"),
        ("{}/out.dxf", "cannot hold the result's fields"),
        ("{}/absent/out.gpkg", "writable folder"),
        ("virtual://?query=select 1", "choose a file, or a table in"),
    ],
)
def test_destinations_that_cannot_work(target, message, tmp_path):
    refused("fgwc", areas(), message, OUTPUT=target.format(tmp_path))
    assert not bytes_in(tmp_path)


def test_a_server_that_cannot_be_written_to(postgis):
    absent = postgis.output("result", schema='"absent".')
    closed = postgis.output("result").replace("dbname='postgres'", "dbname='absent'")
    for target, message in ((absent, "cannot create tables in schema"), (closed, "no connection")):
        assert postgis.password not in refused("fgwc", areas(), message, OUTPUT=target)


def test_no_password_reaches_a_refusal(postgis, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    absent = postgis.output("absent")
    address = f"postgresql://tester:{postgis.password}@127.0.0.1:{postgis.port}/postgres"
    for message in (
        refused("fgwc", areas(), "Could not load", INPUT=absent),
        refused("fgwc", areas(), "Could not load", INPUT=f"{address}_none"),
        refused("applymodel", areas(), "Could not read the model", MODEL=absent),
        refused("fgwc", areas(), "give a PostGIS table as", OUTPUT=f"PG:{postgis.uri()}"),
        refused("fgwc", areas(), "give a PostGIS table as", OUTPUT=address),
    ):
        assert postgis.password not in message
    assert not bytes_in(tmp_path)


def test_drives_that_give_every_file_inode_zero(monkeypatch, project, tmp_path):
    source, stat = save(areas(), tmp_path / "in.gpkg"), os.stat
    other = project.addMapLayer(QgsVectorLayer(save(areas(), tmp_path / "other.gpkg")))
    target, reloaded = save(areas(), tmp_path / "out.gpkg"), []
    other.dataSourceChanged.connect(lambda: reloaded.append(other))

    def without_inode(*arguments, **options):
        status = stat(*arguments, **options)
        return os.stat_result((status[0], 0, *status[2:]))

    monkeypatch.setattr(os, "stat", without_inode)
    assert run_on("fgwc", source, OUTPUT=target).layer.featureCount() == 36 and not reloaded
    refused("fgwc", source, "would overwrite an input", OUTPUT=source)


@each_kind_of_output
def test_tables_get_what_files_get(algorithm, postgis, tmp_path):
    expected = run_on(algorithm, areas(), OUTPUT=str(tmp_path / "file.gpkg")).layer
    (names, *rows), path = contents(expected), save(areas(), tmp_path / "all.gpkg", "other")
    shape = "(geom)" if expected.isSpatial() else ""
    run_on(algorithm, areas(), OUTPUT=postgis.output("Res ult", geometry=shape))
    in_file = run_on(algorithm, areas(), OUTPUT=f"{path}|layername=Res ult").layer
    for layer in (in_file, postgis.layer("Res ult", geometry=shape)):
        assert contents(layer)[0][1:] == names[1:] and contents(layer)[1:] == rows
        assert Description.from_layer(layer) == Description.from_layer(expected)
        assert type(layer.renderer()) is type(expected.renderer())
    assert len(contents(f"{path}|layername=other")) == 37


def targets(kind, folder, postgis):
    if kind == "postgis":
        return postgis.output("Result")
    if kind == "spatialite":
        save_spatialite(areas(), folder / "all.db", "Result")
        return f"spatialite://{spatialite(folder / 'all.db', 'Result')}"
    return str(folder / f"out.{kind}")


KINDS = ["gpkg|layername=res", "gdb", "gml", "tab", "sqlite", "fgb", "shp", "postgis", "spatialite"]


@pytest.mark.parametrize("kind", KINDS)
def test_subdivide_reads_a_result_in_any_format(kind, postgis, tmp_path):
    columns, shapes = banded()
    columns["A long-ish name, in 2021"] = columns.pop("a")
    source, fields = make_layer(columns, shapes), {"FIELDS": [*"bcd", "A long-ish name, in 2021"]}
    found, expected = (
        run(
            "subdivide",
            {"INPUT": run_on("fgwc", source, OUTPUT=to, **fields)["OUTPUT"], "LEAST_SIZE": 1},
        )
        for to in (targets(kind, tmp_path, postgis), "memory:")
    )
    found, expected = (
        dict(zip(each.column("id"), each.column("cluster_b"), strict=True))
        for each in (found, expected)
    )
    assert found == expected and len(set(found.values())) > 6


@pytest.mark.parametrize("kind", [*KINDS, "gpkg", "memory"])
def test_a_layer_loaded_on_completion_has_its_data_and_views(kind, postgis, project, tmp_path):
    target = "TEMPORARY_OUTPUT" if kind == "memory" else targets(kind, tmp_path, postgis)
    for count in (3,) if kind == "gdb" else (2, 3):
        context = QgsProcessingContext()
        loading = {"OUTPUT": QgsProcessingOutputLayerDefinition(target, project), "CLUSTERS": count}
        parameters = parameters_of("fgwc", areas()) | loading
        registered("fgwc").run(parameters, context, Log(), {}, False)
    ((name, details),) = context.layersToLoadOnCompletion().items()
    layer = QgsProcessingUtils.mapLayerFromString(name, context, typeHint=details.layerTypeHint)
    assert details.name == "Clusters" and "unfinished" not in layer.source()
    assert context.temporaryLayerStore().mapLayer(layer.id()) is layer
    assert set(column(layer, "cluster")) == {1, 2, 3} and len(layer.renderer().categories()) == 3
    assert views.MEMBERSHIP.format(3) in layer.styleManager().styles()
    assert (
        layer.crs().authid() == "EPSG:3857" and "Cluster" in layer.fields().field("cluster").alias()
    )
    assert len(list(layer.getFeatures(QgsRectangle(10, 10, 1010, 20)))) == 2  # by its index


def test_no_password_reaches_a_report(postgis, tmp_path):
    source = run_on("preparevariables", areas(), OUTPUT=postgis.output("census"))["OUTPUT"]
    named_after_it = postgis.layer("census")
    named_after_it.setName(named_after_it.source())
    for given in (named_after_it, f"postgres://{named_after_it.source()}", source):
        outcome = run_on("fgwc", given, REPORT=str(tmp_path / "report.html"))
        page = (tmp_path / "report.html").read_text("utf-8")
        assert ">census<" in page and "password=" not in page + outcome.log.text
        assert postgis.password not in page + outcome.log.text


def test_a_description_of_half_a_megabyte_is_saved(monkeypatch, postgis, tmp_path):
    text = Description.stored_text.func
    monkeypatch.setattr(
        Description, "stored_text", property(lambda self: text(self) + " " * 500_000)
    )
    run_on("fgwc", areas(), OUTPUT=postgis.output("result"))
    files = [run_on("fgwc", areas(), OUTPUT=str(tmp_path / n)).layer for n in ("a.gpkg", "b.shp")]
    for layer in (*files, postgis.layer("result")):
        assert len(Description.from_layer(layer).clusters) == 3


def test_two_tables_go_to_one_new_geopackage(tmp_path):
    tables = {name: f"{tmp_path}/all.gpkg|layername={name}" for name in ("OUTPUT", "CENTERS")}
    for count in (2, 3):
        run_on("fgwc", areas(), **tables, CLUSTERS=count)
        assert not open_files(tmp_path) and list(bytes_in(tmp_path)) == ["all.gpkg"]
    assert [len(contents(table)) for table in tables.values()] == [37, 4]


@pytest.mark.parametrize("shape", [None, "MULTIPOLYGON EMPTY"])
def test_flatgeobuf_takes_areas_without_a_shape_and_tables(shape, tmp_path):
    columns, shapes = banded()
    shapes[5] = shape
    files = {"OUTPUT": str(tmp_path / "out.fgb"), "CENTERS": str(tmp_path / "c.fgb")}
    outcome = run_on("fgwc", make_layer(columns, shapes), **files)
    assert outcome.column("id") == columns["id"]
    assert outcome.column("cluster", "CENTERS") == [1, 2, 3]


FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)"]


def with_formulas():
    columns, shapes = banded()
    renamed = {formula: columns.pop(name) for formula, name in zip(FORMULAS, "abcd", strict=True)}
    return make_layer(columns | renamed, shapes)


@every_algorithm
def test_no_name_or_label_in_a_csv_is_a_formula(algorithm, tmp_path):
    model = run_on("fgwc", with_formulas(), FIELDS=FORMULAS, MODEL=str(tmp_path / "m.json"))
    settings = {"MODEL": model["MODEL"]} if algorithm == "applymodel" else {}
    settings |= {name: str(tmp_path / f"{name}.csv") for name in ("OUTPUT", "CENTERS", "JACCARD")}
    run_on(algorithm, with_formulas(), FIELDS=FORMULAS, **settings)
    cells = {
        cell
        for path in tmp_path.glob("*.csv")
        for row in csv.reader(path.read_text().splitlines())
        for cell in row
    }
    assert cells and not [cell for cell in cells if cell.startswith(tuple(FORMULAS))]
    assert "'=1+1" in cells or algorithm in ("weights", "chooseclusters", "comparemethods")


@pytest.mark.parametrize("ending", ["xlsx", "ods"])
def test_no_cell_of_a_workbook_is_a_formula(ending, tmp_path):
    columns, shapes = banded()
    columns |= {"=1+1": columns["a"], "of:=1+1": columns["b"]}
    target = tmp_path / f"out.{ending}"
    run_on("profile", make_layer(columns, shapes), FIELDS=["=1+1", "of:=1+1"], OUTPUT=str(target))
    with zipfile.ZipFile(target) as archive:
        text = b"".join(map(archive.read, archive.namelist())).decode()
    assert "=1+1" in text and "<f>" not in text and "table:formula" not in text


def test_whole_numbers_past_32_bits_get_a_longer_field():
    columns = [Column("count", int, [None, value]) for value in (2**31 - 1, -(2**40))]
    kinds = [column.field("count", column.cells(False)).type() for column in columns]
    assert kinds == [QMetaType.Type.Int, QMetaType.Type.LongLong]


def test_text_columns_keep_signed_numbers_and_leave_room():
    labels = Column("name", str, ["-5", "+1.5", "-5+A1", " =1", "é", None], min_width=80)
    cells = labels.cells(escape_formulas=True)
    assert list(cells) == ["-5", "+1.5", "'-5+A1", "' =1", "é", None]
    assert labels.field("name", cells).length() == 80
