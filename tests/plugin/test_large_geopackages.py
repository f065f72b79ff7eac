"""The shortcuts for large GeoPackages give what going feature by feature gives."""

import shutil
import sqlite3
import struct
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from every_algorithm import (
    At,
    banded,
    bytes_in,
    contents,
    every_algorithm,
    open_files,
    room_for,
    run_on,
)
from geodemo.processing_provider.layers import arrow, filling, private_copy, shape_store
from helpers import Log, grid, make_layer, on_grid, run, save, snapshot
from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsField,
    QgsGeometry,
    QgsProcessingException,
    QgsRectangle,
    QgsVectorLayer,
    edit,
)
from qgis.PyQt.QtCore import QMetaType


@pytest.fixture(autouse=True)
def ways(monkeypatch, tmp_path):
    """Every layer is large. Gives the shortcuts that wrote, and ends with no copy left."""
    (temporary := tmp_path / "temporary é's").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    monkeypatch.setattr(arrow, "FEWEST_ROWS", 1)
    monkeypatch.setattr(arrow, "BATCH", 32)
    monkeypatch.setattr(filling, "MOST_VALUES", 300)
    monkeypatch.setattr(shape_store, "MOST_IN_MEMORY", 1000)
    used, insert, write = [], filling._insert, arrow.write
    monkeypatch.setattr(filling, "_insert", lambda *a: used.append("copy") or insert(*a))
    monkeypatch.setattr(arrow, "write", lambda *a: used.append("arrow") or write(*a))
    yield used
    assert not list(temporary.iterdir())


def execute(path, *statements):
    with gdal.OpenEx(path, gdal.OF_UPDATE) as dataset:
        for statement in statements:
            dataset.ExecuteSQL(statement)


def described(source):
    """All that QGIS and SQLite tell of a result."""
    layer = QgsVectorLayer(source)
    fields = [(f.typeName(), f.length(), f.alias()) for f in layer.fields()]
    found = [contents(layer), fields, layer.crs(), layer.wkbType(), layer.featureCount()]
    with closing(sqlite3.connect(source.split("|")[0])) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for query in (
            "SELECT type, name FROM sqlite_master ORDER BY name",
            "SELECT * FROM sqlite_sequence ORDER BY name",
            "SELECT * FROM gpkg_ogr_contents ORDER BY table_name",
            "SELECT min_x, min_y, max_x, max_y, srs_id FROM gpkg_contents ORDER BY table_name",
        ):
            found.append(database.execute(query).fetchall())
    window = QgsRectangle(1500, 1500, 3500, 4500)
    return [*found, sorted(f.id() for f in layer.getFeatures(window))]


def check_against_features(source, folder, algorithm="fgwc", name="out.gpkg", **changes):
    target = str(folder / name)
    found = described(run_on(algorithm, source, OUTPUT=target, **changes)["OUTPUT"])
    with patch.object(arrow, "FEWEST_ROWS", 10**9):
        assert found == described(run_on(algorithm, source, OUTPUT=target, **changes)["OUTPUT"])
    return found


@pytest.fixture
def source(tmp_path):
    return save(make_layer(*banded(9)), tmp_path / "in.gpkg")


@pytest.mark.parametrize("way", ["copy", "arrow"])
@pytest.mark.parametrize("seed", range(3))
def test_odd_cells_names_and_shapes(seed, way, ways, tmp_path):
    rng, (columns, shapes) = np.random.default_rng(seed), grid(9, seed)
    columns |= {"big": [2**60 + i for i in range(81)], "small": list(range(81))}
    columns |= {'é "x"': ["é€" * (i % 3) for i in range(81)], "empty": [None] * 81}
    columns |= {"long": ["é" * (i % 20 == 0) * 120 for i in range(81)], "none": ["x", *[None] * 80]}
    columns |= {"column2": list(range(81)), "?); --": ["'"] * 81}
    for values in (*columns.values(), shapes):
        for row in rng.integers(1, 81, 3):
            values[row] = None
    shapes[4] = "MULTIPOLYGON EMPTY"
    kinds = {"big": QMetaType.Type.LongLong}
    made = make_layer(columns, shapes if seed else None, "EPSG:27700", types=kinds)
    made.setFieldAlias(1, "First")
    path = save(made, tmp_path / "in.gpkg", "old's")
    execute(path, """DELETE FROM "old's" WHERE fid IN (7, 8)""")
    if way == "arrow":
        save(made, Path(path), "second")
    found = check_against_features(f"{path}|layername=old's", tmp_path, name="a ? b's.gpkg")
    assert len(found[0]) == 80 and ways == [way]


@every_algorithm
def test_every_algorithm(algorithm, source, ways, tmp_path):
    with patch.object(private_copy, "_save_as", wraps=private_copy._save_as) as copying:
        check_against_features(source, tmp_path, algorithm)
    assert copying.call_count == ways.count("copy")  # it is made only to be used


def test_a_table_in_an_existing_file(source, ways, tmp_path):
    save(make_layer(*grid()), tmp_path / "all.gpkg")
    check_against_features(source, tmp_path, name="all.gpkg|layername=result")
    assert ways == ["copy"]


def test_fields_and_shapes_that_a_run_changes(source, ways, tmp_path):
    result = run("fgwc", on_grid(source), OUTPUT=str(tmp_path / "result.gpkg"))["OUTPUT"]
    (names := tmp_path / "names.csv").write_text("cluster,name\n1,Renamed\n")
    only_layer = {"CLUSTER_FIELD": None, "FIELDS": None, "NAMES": str(names)}
    header, *rows = check_against_features(result, tmp_path, "publish", **only_layer)[0]
    assert "Renamed" in {row[header.index("cl_name")] for row in rows} and ways == ["copy"] * 2


@pytest.mark.parametrize(
    ("options", "change", "way"),
    [
        ("-lco FID=OBJECTID -lco GEOMETRY_NAME=Shape", "", "copy"),
        ("-lco FID=OBJECTID", "DELETE FROM areas WHERE OBJECTID = 3", "arrow"),
        ("", "UPDATE areas SET fid = -5 WHERE fid = 3", "arrow"),
        ("", "DELETE FROM areas WHERE fid > 60", "copy"),  # which leaves its extent too wide
        ("", "UPDATE gpkg_contents SET min_x = NULL, max_y = 0", "copy"),
        ("", "DELETE FROM rtree_areas_geom WHERE id = 21", "arrow"),
        ("", "DROP TRIGGER rtree_areas_geom_insert; DROP TRIGGER rtree_areas_geom_delete", "arrow"),
        ("-lco SPATIAL_INDEX=NO", "", "arrow"),
        ("-dim XYZ", "", "copy"),
        ("-nlt GEOMETRY", "", "arrow"),
        ("-nlt MULTISURFACE", "", "arrow"),
        ("-a_srs '+proj=tmerc +lon_0=3 +ellps=GRS80'", "", "copy"),
        ("-nlt NONE", "", "copy"),
    ],
)
def test_files_from_other_tools(options, change, way, source, ways, tmp_path):
    path = str(tmp_path / "other.gpkg")
    gdal.VectorTranslate(path, source, options=f"-nln areas -unsetFid {options}".replace("'", '"'))
    execute(path, *filter(None, change.split(";")))
    check_against_features(path, tmp_path)
    assert ways == [way]


def test_nothing_of_deleted_rows_reaches_the_output(ways, tmp_path):
    columns, _ = grid(30)
    places = np.random.default_rng(0).integers(10**5, 10**6, (900, 2)) + 0.5
    made = make_layer(columns, [f"POINT({x} {y})" for x, y in places], kind="Point")
    source = save(made, tmp_path / "in.gpkg")
    execute(source, 'DELETE FROM "in" WHERE fid % 5 = 0')
    traces = [
        struct.pack(">2f", x, x)
        for x in set(places[4::5, 0]) - set(np.delete(places, np.s_[4::5], 0).flat)
    ]
    check_against_features(source, tmp_path)
    output = run("fgwc", on_grid(source), OUTPUT=str(tmp_path / "out.gpkg"))["OUTPUT"]
    found = [any(t in Path(path).read_bytes() for t in traces) for path in (source, output)]
    assert found == [True, False] and ways == ["copy"] * 2


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs setconfig")
def test_an_sqlite_that_guards_its_indexes(source, ways, monkeypatch, tmp_path):
    def guarded(*arguments, connect=sqlite3.connect, **options):
        database = connect(*arguments, **options)
        database.setconfig(sqlite3.SQLITE_DBCONFIG_DEFENSIVE)
        return database

    monkeypatch.setattr(sqlite3, "connect", guarded)
    check_against_features(source, tmp_path)
    assert ways == ["arrow"]


def test_a_crs_that_the_user_assigned(source, ways, tmp_path):
    layer = QgsVectorLayer(source)
    layer.setCrs(crs := QgsCoordinateReferenceSystem("EPSG:27700"))
    assert crs in check_against_features(layer, tmp_path) and ways == ["arrow"]


def test_saved_edits_that_are_still_in_the_log(source, ways, tmp_path):
    with gdal.OpenEx(source, gdal.OF_UPDATE) as other:
        other.ReleaseResultSet(other.ExecuteSQL("PRAGMA journal_mode = WAL"))
        other.ExecuteSQL("""UPDATE "in" SET id = 'edited' WHERE fid = 1""")
        assert Path(f"{source}-wal").stat().st_size
        assert "edited" in check_against_features(source, tmp_path)[0][1] and ways == ["copy"]


def test_no_need_of_pyarrow(source, ways, monkeypatch, tmp_path):
    monkeypatch.setattr(arrow, "_pyarrow", lambda: None)
    check_against_features(source, tmp_path)
    execute(source, "SELECT DisableSpatialIndex('in', 'geom')")
    check_against_features(source, tmp_path)
    assert ways == ["copy"]


def test_an_output_keeps_its_index_and_count_when_edited(source, ways, tmp_path):
    path = run("fgwc", on_grid(source), OUTPUT=str(tmp_path / "out.gpkg"))["OUTPUT"]
    layer, far = QgsVectorLayer(path), QgsRectangle(9e5, 9e5, 9.1e5, 9.1e5)
    with edit(layer):
        layer.changeGeometry(5, QgsGeometry.fromRect(far))
        layer.deleteFeature(6)
    layer = QgsVectorLayer(path)
    assert [f.id() for f in layer.getFeatures(far)] == [5] and layer.featureCount() == 80
    assert ways == ["copy"]


@pytest.mark.parametrize("fate", ["edited", "overwritten", "deleted"])
def test_the_input_changes_once_it_is_read(fate, source, ways, tmp_path):
    expected = contents(run("fgwc", on_grid(source), OUTPUT=str(tmp_path / "1.gpkg")).layer)
    other = save(make_layer(*banded(9, 1)), tmp_path / "other.gpkg", "in")
    actions = {
        "edited": lambda: execute(source, 'UPDATE "in" SET a = 0, geom = NULL'),
        "overwritten": lambda: shutil.copyfile(other, source),
        "deleted": Path(source).unlink,
    }
    log = At(10, actions[fate])
    assert (
        contents(run("fgwc", on_grid(source), log, OUTPUT=str(tmp_path / "2.gpkg")).layer)
        == expected
    )
    assert log.happened and ways == ["copy"] * 2


@pytest.mark.parametrize("percent", [0, 3, 40, 75])
def test_a_cancel_leaves_the_earlier_output_and_no_copy(percent, source, monkeypatch, tmp_path):
    parameters = on_grid(source) | {"OUTPUT": str(tmp_path / "out.gpkg")}
    run("fgwc", parameters)
    before, log = bytes_in(tmp_path), At(percent) if percent else Log()
    if not percent:  # during the copy
        save_as = private_copy._save_as
        monkeypatch.setattr(private_copy, "_save_as", lambda *a: log.cancel() or save_as(*a))
    with pytest.raises(QgsProcessingException, match="Cancelled") as error:
        run("fgwc", parameters, log)
    assert error.traceback and not list(Path(tempfile.gettempdir()).iterdir())
    assert bytes_in(tmp_path) == before and not open_files(tempfile.gettempdir())


def test_a_disk_that_fills_during_the_copy_or_the_output(ways, tmp_path):
    source = save(make_layer(*grid(72)), tmp_path / "in.gpkg")
    parameters = on_grid(source) | {"OUTPUT": str(tmp_path / "out.gpkg")}
    run("fgwc", parameters)
    before = bytes_in(tmp_path)
    for share, way in ((0.3, "arrow"), (0.9, "copy")):
        size = share * len(before["out.gpkg"])
        with (
            patch.object(shape_store, "MOST_IN_MEMORY", 10**9),
            room_for(size),
            pytest.raises(QgsProcessingException, match="nothing was replaced") as error,
        ):
            run("fgwc", parameters)
        assert "sqlite3_" not in str(error.value) and "disk full?" in str(error.value)
        assert bytes_in(tmp_path) == before and ways[-1] == way


def test_no_copy_is_made_without_room_or_use(source, ways, monkeypatch, tmp_path):
    monkeypatch.setattr(private_copy, "PrivateCopy", None)
    assert run("fgwc", on_grid(source), OUTPUT="memory:").layer.featureCount() == 81
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**5))
    check_against_features(source, tmp_path)
    assert ways == ["arrow"]


def test_a_large_geopackage_keeps_its_virtual_fields_filter_and_edits(tmp_path):
    layer = QgsVectorLayer(save(make_layer(*grid()), tmp_path / "in.gpkg"))
    layer.setSubsetString("fid > 4")
    assert len(snapshot(layer)) == 60
    layer.setSubsetString("")
    layer.startEditing()
    layer.deleteFeature(1)
    assert len(snapshot(layer)) == 63
    layer.rollBack()
    layer.addExpressionField("fid * 2", QgsField("twice", QMetaType.Type.Int))
    assert snapshot(layer).stored("twice")[:2] == [2, 4]
