"""An input is read once, whatever its source, and whatever happens to it afterwards."""

import sqlite3
import time
from contextlib import closing

import geopandas
import numpy as np
import pytest
from every_algorithm import (
    At,
    banded,
    contents,
    each_kind_of_output,
    every_algorithm,
    parameters_of,
    registered,
    run_on,
)
from geodemo.geodemo_cluster import InputError
from geodemo.geodemo_cluster.compute import progress
from geodemo.processing_provider.layers import arrow, shape_store
from geodemo.processing_provider.layers.feature_table import read_features
from helpers import Log, column, grid, make_layer, on_grid, run, save, snapshot
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsField,
    QgsGeometry,
    QgsMemoryProviderUtils,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QByteArray, QCoreApplication, QDate, QMetaType, QThread

AFTER_READING = 10  # per cent


@pytest.fixture(autouse=True)
def project():
    yield QgsProject.instance()
    QgsProject.instance().clear()


@every_algorithm
def test_removing_the_input_once_a_run_has_started(algorithm, project, tmp_path):
    path = save(make_layer(*banded()), tmp_path / "in.gpkg")
    expected, layer = contents(run_on(algorithm, path).layer), QgsVectorLayer(path)
    parameters = parameters_of(algorithm, project.addMapLayer(layer).id()) | {"OUTPUT": "memory:"}
    running, context, log = registered(algorithm).create(), QgsProcessingContext(), Log()
    context.setProject(project)
    assert running.prepare(parameters, context, log)
    project.removeMapLayer(layer)
    results = running.runPrepared(parameters, context, log)
    running.postProcess(context, log)
    assert contents(context.getMapLayer(results["OUTPUT"])) == expected


def test_removing_the_input_during_a_background_run(project, tmp_path):
    layer = project.addMapLayer(QgsVectorLayer(save(make_layer(*grid(60)), tmp_path / "in.gpkg")))
    parameters = on_grid(layer.id()) | {"OUTPUT": str(tmp_path / "out.gpkg")}
    context, log, finished = QgsProcessingContext(), Log(), []
    context.setProject(project)
    task = QgsProcessingAlgRunnerTask(registered("fgwc"), parameters, context, log)
    task.executed.connect(lambda ok, _: finished.append(ok))
    QgsApplication.taskManager().addTask(task)
    deadline = time.monotonic() + 120
    while not finished and time.monotonic() < deadline:
        QCoreApplication.processEvents()
        if log.progress() > 0:
            project.removeAllMapLayers()
        time.sleep(0.001)
    assert finished == [True] and not project.mapLayers()
    assert QgsVectorLayer(parameters["OUTPUT"]).featureCount() == 3600


@each_kind_of_output
def test_adding_a_virtual_field_during_a_run(algorithm):
    layer = make_layer(*banded())
    expected = contents(run_on(algorithm, layer).layer)
    log = At(1, lambda: layer.addExpressionField("7", QgsField("late", QMetaType.Type.Int)))
    assert contents(run_on(algorithm, layer, log).layer) == expected and log.happened


@each_kind_of_output
def test_sorting_a_csv_during_a_run(algorithm, tmp_path):
    columns, shapes = banded()
    cells = zip(*columns.values(), shapes, strict=True)
    lines = [";".join(map(str, row)) + "\n" for row in [(*columns, "WKT"), *cells]]
    (path := tmp_path / "in.csv").write_text("".join(lines))
    expected = contents(run_on(algorithm, str(path)).layer)
    log = At(AFTER_READING, lambda: path.write_text("".join([lines[0], *lines[:0:-1]])))
    assert contents(run_on(algorithm, str(path), log).layer) == expected and log.happened


@each_kind_of_output
def test_updating_a_row_under_a_query_keyed_by_row_number(algorithm, postgis):
    postgis.load(make_layer(*banded()), "areas")
    query = "(SELECT row_number() OVER () AS n, * FROM areas)"
    layer = postgis.layer(query, schema="", key="key='n'")
    expected = contents(run_on(algorithm, layer).layer)
    log = At(AFTER_READING, lambda: postgis.sql("UPDATE areas SET a = a WHERE id = '00003'"))
    assert contents(run_on(algorithm, layer, log).layer) == expected
    assert column(layer, "id")[-1] == "00003"


def test_a_read_that_breaks_off_is_an_error(postgis):
    layer = postgis.load(make_layer(*grid(70)), "areas")
    end = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE query LIKE 'FETCH%'"
    ended = []

    def end_once(fraction):
        if fraction and not ended:
            ended.extend(postgis.sql(end))

    with progress.listening(end_once), pytest.raises(InputError, match="Only a part of 'areas'"):
        snapshot(layer)


@pytest.mark.parametrize(
    ("selected", "expression", "limit", "expected"),
    [
        (True, "", -1, [3, 5, 30]),
        (False, "band = 2", 2, [13, 14]),
        (True, "band = 1", -1, [3, 5]),
        (False, "x_min($geometry) > 4500 AND y_min($geometry) = 0", -1, [31]),
    ],
)
def test_subsets_of_a_layer(selected, expression, limit, expected):
    layer = make_layer(*banded())
    layer.selectByIds([3, 5, 30])
    subset = QgsProcessingFeatureSourceDefinition("", selected, limit, filterExpression=expression)
    assert sorted(snapshot(layer, subset).ids) == expected


def test_cells_of_every_type_are_read_raw_and_written_back(tmp_path):
    columns, shapes = grid(3)
    odd = {
        "big": (2**53 + 1, QMetaType.Type.LongLong),
        "flag": (True, QMetaType.Type.Bool),
        "day": (QDate(2021, 3, 21), QMetaType.Type.QDate),
        "blob": (QByteArray(b"\0\1"), QMetaType.Type.QByteArray),
        "text": (" 1,5 é", QMetaType.Type.QString),
    }
    layer = make_layer(columns, shapes)
    layer.dataProvider().addAttributes([QgsField(name, kind) for name, (_, kind) in odd.items()])
    layer.updateFields()
    values = {layer.fields().indexOf(name): value for name, (value, _) in odd.items()}
    layer.dataProvider().changeAttributeValues({1: values})
    source = snapshot(layer)
    raw = source.columns(["big", "FLAG", "day", "text"])
    np.testing.assert_array_equal([raw["big"][:2], raw["FLAG"][:2]], [[2**53, np.nan], [1, np.nan]])
    assert [*raw["day"][:2], *raw["text"][:2]] == ["2021-03-21", None, " 1,5 é", None]
    assert source.stored("big")[:2] == [2**53 + 1, None]
    for target in ("memory:", str(tmp_path / "out.gpkg")):
        written = run("fgwc", on_grid(layer), OUTPUT=target).layer
        assert all(column(written, name) == column(layer, name) for name in odd)


def test_shapes_in_a_file_read_like_a_list(monkeypatch):
    monkeypatch.setattr(shape_store, "MAX_IN_MEMORY", 100)
    columns, shapes = grid(30)
    shapes[::7] = [None] * len(shapes[::7])
    layer = make_layer(columns, shapes)
    found = snapshot(layer).shapes()
    expected = [feature.geometry().asWkb().data() or None for feature in layer.getFeatures()]
    assert list(found) == expected
    for rows in (
        0,
        -1,
        np.int64(8),
        slice(500, 600),
        slice(890, 999),
        slice(9, 2),
        slice(9, 2, -3),
    ):
        assert found[rows] == expected[rows]


def test_a_source_with_more_rows_than_it_counted():
    layer = make_layer({"whole": [None, *range(1200)], "text": ["a"] * 1201})
    for expected in (-1, 600):
        cells, _, _ = read_features(layer.getFeatures(), layer.fields(), False, expected)
        assert [each.tolist() for each in cells] == [[None, *range(1200)], ["a"] * 1201]


def test_unsaved_rows_of_a_geopackage_keep_their_place(tmp_path):
    layer = QgsVectorLayer(save(make_layer(*grid()), tmp_path / "in.gpkg"))
    layer.startEditing()
    added = layer.getFeature(1)
    added["fid"], added["id"] = "Autogenerate", "new"
    layer.addFeature(added)
    outcome = run("fgwc", on_grid(layer), OUTPUT=str(tmp_path / "out.gpkg"))
    assert dict(zip(outcome.column("id"), outcome.column("fid"), strict=True))["new"] is None
    assert outcome.layer.featureCount() == 65
    layer.rollBack()


@pytest.mark.parametrize("kind", ["MultiSurface", "MultiPolygonZ"])
def test_curved_types_have_borders(kind):
    columns, shapes = grid()
    plain, layer = make_layer(columns, shapes), make_layer(columns, [None] * 64, kind=kind)
    curved = {i: QgsGeometry.fromWkt(shape) for i, shape in enumerate(shapes, 1)}
    layer.dataProvider().changeGeometryValues(
        {i: shape.coerceToType(layer.wkbType())[0] for i, shape in curved.items()}
    )
    found, expected = (run("kfgc", on_grid(each)) for each in (layer, plain))
    np.testing.assert_allclose(found.memberships(3), expected.memberships(3), atol=1e-9)
    assert [row[-1] for row in contents(found.layer)[1:]] == [
        row[-1] for row in contents(layer)[1:]
    ]


@pytest.mark.parametrize("algorithm", ["fgwc", "stability"])
def test_geometry_collections_get_a_report(algorithm, tmp_path):
    columns, shapes = banded()
    mixed = [f"GEOMETRYCOLLECTION({shape},POINT(0 0))" for shape in shapes]
    layer = make_layer(columns, mixed, kind="GeometryCollection")
    outputs = {"REPORT": str(tmp_path / "report.html"), "OUTPUT": str(tmp_path / "out.gpkg")}
    expected = run_on(algorithm, make_layer(columns, shapes)).column("cluster")
    assert run_on(algorithm, layer, **outputs).column("cluster") == expected
    assert "</html>" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("way", ["small", "large", "filtered", "sqlite"])
def test_text_in_a_numeric_field_is_read_as_it_is_written(way, monkeypatch, tmp_path):
    monkeypatch.setattr(arrow, "MIN_ROWS", 1 if way == "large" else 10**9)
    columns, shapes = grid()
    columns |= {"count": list(range(100, 164))}
    typed = {"a": {3: "n/a", 4: "", 5: "1,001.5"}, "count": {6: "x", 7: 120.7, 8: 5_000_000_000}}
    meant = {"a": {3: None, 4: None, 5: 1001.5}, "count": {6: None, 7: 120.7, 8: 5e9}}
    path = save(
        make_layer(columns, shapes), tmp_path / f"in.{'sqlite' if way == 'sqlite' else 'gpkg'}"
    )
    with gdal.OpenEx(path, gdal.OF_UPDATE) as dataset:
        for field, cells in typed.items():
            for row, cell in cells.items():
                dataset.ExecuteSQL(f'UPDATE "in" SET {field} = {cell!r} WHERE rowid = {row + 1}')
    for field, cells in meant.items():
        columns[field] = [cells.get(row, float(value)) for row, value in enumerate(columns[field])]
    layer, fields = QgsVectorLayer(path), {"FIELDS": ["a", "b", "count"]}
    layer.setSubsetString("b IS NOT NULL" if way == "filtered" else "")
    found = run("fgwc", on_grid(layer) | fields, OUTPUT=str(tmp_path / "out.gpkg"))
    expected = run("fgwc", on_grid(make_layer(columns, shapes)) | fields)
    np.testing.assert_allclose(found.memberships(3), expected.memberships(3), atol=1e-9)
    assert found.column("status") == expected.column("status")
    with closing(sqlite3.connect(found["OUTPUT"])) as output:
        (cell,) = output.execute("SELECT a FROM out LIMIT 1 OFFSET 3").fetchone()
    assert cell is None


def test_words_in_a_numeric_field_are_refused_until_they_are_edited(tmp_path):
    path = save(make_layer(*grid()), tmp_path / "in.gpkg")
    with gdal.OpenEx(path, gdal.OF_UPDATE) as dataset:
        dataset.ExecuteSQL("""UPDATE "in" SET a = 'ask Jo' WHERE fid = 9""")
    layer = QgsVectorLayer(path)
    with pytest.raises(QgsProcessingException, match="'a' holds 'ask Jo' in feature 9"):
        run("fgwc", on_grid(layer))
    layer.startEditing()
    layer.changeAttributeValue(9, layer.fields().indexOf("a"), 2.0)
    outcome = run("fgwc", on_grid(layer))
    assert dict(zip(outcome.column("fid"), outcome.column("a"), strict=True))[9] == 2
    layer.rollBack()


def test_an_outputs_crs_outlives_the_worker_that_made_it(tmp_path):
    areas = geopandas.GeoDataFrame(geometry=geopandas.points_from_xy([0], [0]), crs=2193)
    areas.to_file(tmp_path / "areas.gpkg")  # in a CRS that no other test has looked up
    read, made = snapshot(QgsVectorLayer(str(tmp_path / "areas.gpkg"))), []

    class Worker(QThread):
        def run(self):
            create = QgsMemoryProviderUtils.createMemoryLayer
            made.append(create("", read.fields, read.wkb_type, read.crs).crs())

    (worker := Worker()).start()
    worker.wait()
    QThread.msleep(100)  # its clean-up comes after it has finished
    assert "NZGD2000" in made[0].toWkt()
