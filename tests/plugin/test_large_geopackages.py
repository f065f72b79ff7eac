"""Reading and writing large files by columns gives what going feature by feature gives."""

import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from every_algorithm import (
    At,
    banded,
    bytes_in,
    contents,
    each_kind_of_output,
    run_on,
)
from geodemo.geodemo_cluster import InputError
from geodemo.processing_provider.layers import arrow, outputs, shape_store
from geodemo.processing_provider.layers.feature_table import as_list
from geodemo.processing_provider.layers.places import is_scratch
from geodemo.ui.result import usable_description
from helpers import grid, make_layer, on_grid, run, save, snapshot
from osgeo import gdal, ogr
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsField,
    QgsGeometry,
    QgsProcessingException,
    QgsRectangle,
    QgsVectorLayer,
    QgsWkbTypes,
    edit,
)
from qgis.PyQt.QtCore import QMetaType

BOTH = ["read", "write"] if arrow._pyarrow() else ["read"]  # as far as the libraries allow


@pytest.fixture(autouse=True)
def ways(monkeypatch):
    """Every layer is large. Gives each 'read' and 'write' that went by columns."""
    monkeypatch.setattr(arrow, "MIN_ROWS", 1)
    monkeypatch.setattr(arrow, "BATCH", 32)
    monkeypatch.setattr(shape_store, "MAX_IN_MEMORY", 1000)
    used, read, write = [], arrow.Stream.read, arrow.write

    def recorded_read(*arguments):
        found = read(*arguments)
        used.extend(["read"] if found else [])
        return found

    monkeypatch.setattr(arrow.Stream, "read", recorded_read)
    monkeypatch.setattr(arrow, "write", lambda *a: used.append("write") or write(*a))
    return used


def check_reading(layer):
    """Its snapshot is the one that QGIS's features give. Returns its rows."""
    found = snapshot(layer).rows
    with patch.object(arrow, "MIN_ROWS", 10**9):
        expected = snapshot(layer).rows
    assert list(map(as_list, found.cells)) == list(map(as_list, expected.cells))
    assert found.ids.tolist() == expected.ids.tolist() and list(found.wkbs) == list(expected.wkbs)
    return found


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
    with patch.object(arrow, "MIN_ROWS", 10**9):
        assert found == described(run_on(algorithm, source, OUTPUT=target, **changes)["OUTPUT"])
    return found


@pytest.fixture
def source(tmp_path):
    return save(make_layer(*banded(9)), tmp_path / "in.gpkg")


def odd_layer(seed, with_shapes=True):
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
    return make_layer(columns, shapes if with_shapes else None, "EPSG:27700", types=kinds)


@pytest.mark.parametrize("seed", range(3))
def test_odd_cells_names_and_shapes(seed, ways, tmp_path):
    made = odd_layer(seed, with_shapes=seed > 0)
    made.setFieldAlias(1, "First")
    path = save(made, tmp_path / "in.gpkg", "old's")
    execute(path, """DELETE FROM "old's" WHERE fid IN (7, 8)""")
    found = check_against_features(f"{path}|layername=old's", tmp_path, name="a ? b's.gpkg")
    assert len(found[0]) == 80 and ways == BOTH


@pytest.mark.parametrize("ending", ["shp", "dbf", "sqlite", "fgb", "gdb", "csv", "tab"])
def test_other_formats_are_read_by_columns(ending, ways, tmp_path):
    source = save(odd_layer(1, with_shapes=ending != "dbf"), tmp_path / "in.gpkg")
    if ending == "tab":  # which holds neither an empty shape nor such names
        source = save(make_layer(*grid(9)), tmp_path / "plain.gpkg")
    options = {"fgb": "-lco SPATIAL_INDEX=NO", "shp": "-lco ENCODING=UTF-8"}.get(ending, "")
    gdal.VectorTranslate(path := str(tmp_path / f"in.{ending}"), source, options=options)
    assert len(check_reading(QgsVectorLayer(path))) == 81 and ways == ["read"]


@pytest.mark.parametrize(
    "shapes",
    [
        ["POINT(1 2)", "POINT(3 4)"],
        ["POINT ZM(1 2 3 4)", None],
        ["MULTIPOINT(1 2,3 4)", "MULTIPOINT(5 6)"],
        ["LINESTRING(0 0,1 1)", "MULTILINESTRING((0 0,1 1),(2 2,3 3))"],
        ["POLYGON Z((0 0 1,0 9 2,9 9 3,0 0 1))", None],
        [
            "POLYGON((0 0,0 9,9 9,9 0,0 0),(1 1,2 1,2 2,1 1))",
            "MULTIPOLYGON(((0 0,0 1,1 1,0 0)),((5 5,5 6,6 6,5 5)))",
        ],
    ],
)
def test_each_kind_of_shapefile(shapes, ways, tmp_path):
    kind = QgsWkbTypes.displayString(QgsGeometry.fromWkt(shapes[1] or shapes[0]).wkbType())
    path = save(make_layer({"a": [1, 2]}, shapes, kind=kind), tmp_path / "in.shp")
    assert check_reading(QgsVectorLayer(path)).wkbs[0] and ways == ["read"]


@pytest.mark.parametrize("stored", ["UTF-8", "ISO-8859-1", "CP1250"])
@pytest.mark.parametrize("chosen", [None, "UTF-8", "ISO-8859-1", "Shift_JIS"])
def test_a_shapefile_in_the_encoding_that_the_layer_has(stored, chosen, ways, tmp_path):
    source = save(make_layer({"name": ["Zürich", " é ", None]}), tmp_path / "in.gpkg")
    gdal.VectorTranslate(
        path := str(tmp_path / "in.dbf"), source, options=f"-lco ENCODING={stored}"
    )
    layer = QgsVectorLayer(path)
    if chosen:
        layer.setProviderEncoding(chosen)
    check_reading(layer)
    assert ways or chosen or stored == "CP1250"


def test_what_a_stream_would_change_is_left_to_qgis(ways, tmp_path):
    numbered = save(make_layer({"OGC_FID": [7, 9]}, grid(2)[1]), tmp_path / "numbered.shp")
    narrow = save(make_layer({"a": [1, 2]}), tmp_path / "narrow.gpkg")
    execute(narrow, "ALTER TABLE narrow ADD f FLOAT", "UPDATE narrow SET f = 0.1")
    deleted = save(make_layer(*grid()), tmp_path / "deleted.shp")
    with gdal.OpenEx(deleted, gdal.OF_UPDATE, open_options=["AUTO_REPACK=NO"]) as dataset:
        dataset.GetLayer(0).DeleteFeature(3)
    for path in (numbered, narrow, deleted):
        check_reading(QgsVectorLayer(path))
    assert not ways


@pytest.mark.parametrize(("version", "is_plain"), [("3100300", True), ("3110400", False)])
def test_an_older_gdal_never_streams_on_threads(version, is_plain, source, monkeypatch, tmp_path):
    """They can give wrong values or crash, where a table's ids have a gap."""
    seen = {}

    def watch(owner, name):
        call = getattr(owner, name)

        def watched(*arguments, **options):
            seen[name] = gdal.GetConfigOption("OGR_GPKG_STREAM_BASE_IMPL") == "YES"
            return call(*arguments, **options)

        monkeypatch.setattr(owner, name, watched)

    watch(ogr.Layer, "GetArrowStreamAsNumPy")
    watch(gdal, "VectorTranslate")
    monkeypatch.setattr(gdal, "VersionInfo", lambda *_: version)
    execute(source, 'DELETE FROM "in" WHERE fid = 5')
    check_against_features(source, tmp_path, name="in.gpkg|layername=result")
    assert list(seen.values()) == [is_plain] * 2
    assert gdal.GetConfigOption("OGR_GPKG_STREAM_BASE_IMPL") is None


@each_kind_of_output
def test_each_kind_of_output(algorithm, source, ways, tmp_path):
    check_against_features(source, tmp_path, algorithm)
    assert "read" in ways


def test_a_table_in_an_existing_file(source, ways, tmp_path):
    save(make_layer(*grid()), tmp_path / "all.gpkg")
    check_against_features(source, tmp_path, name="all.gpkg|layername=result")
    assert ways == BOTH


def test_fields_and_shapes_that_a_run_changes(source, ways, tmp_path):
    result = run("fgwc", on_grid(source), OUTPUT=str(tmp_path / "result.gpkg"))["OUTPUT"]
    (names := tmp_path / "names.csv").write_text("cluster,name\n1,Renamed\n")
    only_layer = {"CLUSTER_FIELD": None, "FIELDS": None, "NAMES": str(names)}
    header, *rows = check_against_features(result, tmp_path, "publish", **only_layer)[0]
    assert "Renamed" in {row[header.index("cl_name")] for row in rows} and ways == [
        *BOTH,
        "read",
        *BOTH,
    ]


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ("-lco FID=OBJECTID -lco GEOMETRY_NAME=Shape", ""),
        ("-lco FID=OBJECTID", "DELETE FROM areas WHERE OBJECTID = 3"),
        ("", "UPDATE areas SET fid = -5 WHERE fid = 3"),
        ("", "DELETE FROM areas WHERE fid > 60"),  # which leaves its extent too wide
        ("", "UPDATE gpkg_contents SET min_x = NULL, max_y = 0"),
        ("-lco SPATIAL_INDEX=NO", ""),
        ("-dim XYZ", ""),
        ("-nlt GEOMETRY", ""),
        ("-nlt MULTISURFACE", ""),
        ("-a_srs '+proj=tmerc +lon_0=3 +ellps=GRS80'", ""),
        ("-nlt NONE", ""),
    ],
)
def test_files_from_other_tools(options, change, source, ways, tmp_path):
    path = str(tmp_path / "other.gpkg")
    gdal.VectorTranslate(path, source, options=f"-nln areas -unsetFid {options}".replace("'", '"'))
    execute(path, *filter(None, change.split(";")))
    check_against_features(path, tmp_path)
    assert ways == BOTH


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
    assert found == [True, False] and ways == BOTH * 2


def test_a_crs_that_the_user_assigned(source, ways, tmp_path):
    layer = QgsVectorLayer(source)
    layer.setCrs(crs := QgsCoordinateReferenceSystem("EPSG:27700"))
    assert crs in check_against_features(layer, tmp_path) and ways == BOTH


def test_saved_edits_that_are_still_in_the_log(source, ways, tmp_path):
    with gdal.OpenEx(source, gdal.OF_UPDATE) as other:
        other.ReleaseResultSet(other.ExecuteSQL("PRAGMA journal_mode = WAL"))
        other.ExecuteSQL("""UPDATE "in" SET id = 'edited' WHERE fid = 1""")
        assert Path(f"{source}-wal").stat().st_size
        assert "edited" in check_against_features(source, tmp_path)[0][1] and ways == BOTH


def test_no_need_of_pyarrow(source, ways, monkeypatch, tmp_path):
    monkeypatch.setattr(arrow, "_pyarrow", lambda: None)
    check_against_features(source, tmp_path)
    assert ways == ["read"]


def test_an_output_keeps_its_index_and_count_when_edited(source, ways, tmp_path):
    path = run("fgwc", on_grid(source), OUTPUT=str(tmp_path / "out.gpkg"))["OUTPUT"]
    layer, far = QgsVectorLayer(path), QgsRectangle(9e5, 9e5, 9.1e5, 9.1e5)
    with edit(layer):
        layer.changeGeometry(5, QgsGeometry.fromRect(far))
        layer.deleteFeature(6)
    layer = QgsVectorLayer(path)
    assert [f.id() for f in layer.getFeatures(far)] == [5] and layer.featureCount() == 80
    assert ways == BOTH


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
    assert log.happened and ways == BOTH * 2


@pytest.mark.parametrize("percent", [3, 40, 75])
def test_a_cancel_leaves_the_earlier_output(percent, source, tmp_path):
    parameters = on_grid(source) | {"OUTPUT": str(tmp_path / "out.gpkg")}
    run("fgwc", parameters)
    before = bytes_in(tmp_path)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("fgwc", parameters, At(percent))
    assert bytes_in(tmp_path) == before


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


@pytest.mark.skipif("write" not in BOTH, reason="needs pyarrow")
def test_a_large_temporary_output_is_a_file_that_acts_as_one_in_memory(source, monkeypatch):
    small = run_on("fgwc", source).layer
    monkeypatch.setattr(outputs, "MAX_CELLS_IN_MEMORY", 100)
    large = run_on("fgwc", source)["OUTPUT"]
    assert (small.providerType(), large.providerType()) == ("memory", "ogr") and is_scratch(large)
    assert contents(large) == contents(small) and large.name() == small.name()
    assert usable_description(large).fields == usable_description(small).fields
    assert run_on("fgwc", source, OUTPUT="memory:").layer.providerType() == "memory"
    large.setDataSource(large.source().replace("temporary.", "gone."), large.name(), "ogr")
    with pytest.raises(InputError, match="was a temporary layer"):
        usable_description(large)
