"""After a cancel, a failure, a full disk or a kill, every earlier output is as it was."""

import gc
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
from every_algorithm import (
    At,
    banded,
    bytes_in,
    contents,
    each_kind_of_output,
    every_algorithm,
    files_for,
    open_files,
    parameters_of,
    room_for,
    run_on,
)
from geodemo.processing_provider.layers import delivery, outputs
from geodemo.processing_provider.layers.snapshot import Snapshot
from helpers import Log, column, grid, make_layer, on_grid, run, save
from qgis.core import QgsProcessingException, QgsProject, QgsVectorLayer
from real_layers import ROOT


@pytest.fixture(autouse=True)
def project():
    yield QgsProject.instance()
    QgsProject.instance().clear()


def areas(seed=0):
    return make_layer(*banded(seed=seed))


def earlier_files(algorithm, folder):
    files = files_for(algorithm, folder)
    for path in files.values():
        Path(path).write_text("an earlier result")
    return files, bytes_in(folder)


@every_algorithm
def test_earlier_files_last_until_the_end_and_no_handle_does(algorithm, tmp_path):
    """What a kill would leave, at every moment that the run reports."""
    (files, before), log, seen = earlier_files(algorithm, tmp_path), Log(), []
    log.progressChanged.connect(lambda at: at < 100 and seen.append(bytes_in(tmp_path)))
    run_on(algorithm, areas(), log, **files)
    assert all(before.items() <= moment.items() for moment in seen)
    assert all(name.startswith("geodemo_unfinished_") for name in seen[-1].keys() - before.keys())
    after = bytes_in(tmp_path)
    assert after.keys() == before.keys() and not after.items() & before.items()
    assert not open_files(tmp_path)


@every_algorithm
def test_a_run_lets_go_of_its_input_at_once(algorithm, monkeypatch):
    """Its shapes may fill a temporary file, and Python seldom looks for cycles."""
    source, take, taken = areas(), Snapshot.take, []
    monkeypatch.setattr(
        Snapshot, "take", lambda self: taken.append(weakref.ref(self)) or take(self)
    )
    gc.disable()
    try:
        run_on(algorithm, source)
        assert taken and not any(each() is not None for each in taken)
    finally:
        gc.enable()


@pytest.mark.parametrize("name", ["out.gpkg", "out.shp", "out.fgb", "out.gpkg|layername=t"])
def test_no_file_is_open_when_it_moves(name, monkeypatch, tmp_path):
    """Windows would refuse. Drawing a report's map opens more handles."""
    files, move, held = files_for("fgwc", tmp_path, skip=()), os.replace, []
    monkeypatch.setattr(
        delivery.os, "replace", lambda *paths: held.append(open_files(tmp_path)) or move(*paths)
    )
    run_on("fgwc", areas(), **files | {"OUTPUT": str(tmp_path / name)})
    assert held and not any(held) and not open_files(tmp_path)


@each_kind_of_output
@pytest.mark.parametrize("percent", [66, 95, 99])
def test_cancelling(algorithm, percent, tmp_path):
    files, before = earlier_files(algorithm, tmp_path)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run_on(algorithm, areas(), At(percent), **files)
    assert bytes_in(tmp_path) == before and not open_files(tmp_path)


@each_kind_of_output
def test_cancelling_spares_tables(algorithm, postgis, tmp_path):
    path = save(areas(1), tmp_path / "all.gpkg", "result")
    expected, before = contents(postgis.load(areas(1), "result")), bytes_in(tmp_path)
    for target in (f"{path}|layername=result", postgis.output("result")):
        with pytest.raises(QgsProcessingException, match="Cancelled"):
            run_on(algorithm, areas(), At(99), OUTPUT=target)
    assert bytes_in(tmp_path) == before
    assert postgis.tables() == {"result"} and contents(postgis.layer("result")) == expected


def test_cancelling_half_way_through_a_postgis_table(postgis):
    log, staged = Log(), []

    def cancel_once_rows_arrive(_):
        for table in postgis.tables():
            if not staged and (count := postgis.sql(f"SELECT count(*) FROM {table}")[0][0]):
                staged.append(count)
                log.cancel()

    log.progressChanged.connect(cancel_once_rows_arrive)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("preparevariables", on_grid(make_layer(*grid(45))), log, OUTPUT=postgis.output("new"))
    assert 0 < staged[0] < 45**2 and not postgis.tables()


def test_failing_in_the_last_output(monkeypatch, tmp_path):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    files, before = earlier_files("fgwc", tmp_path)
    monkeypatch.setattr(outputs.Path, "write_text", fail)
    with pytest.raises(QgsProcessingException, match=r"MODEL.json, so nothing .* No space left"):
        run_on("fgwc", areas(), **files)
    assert bytes_in(tmp_path) == before


KILLED = """
import json, os, signal, sys
from benchmarks.qgis_session import started
from qgis.core import QgsProcessingContext, QgsProcessingFeedback
algorithm = started()[0].processingRegistry().algorithmById("geodemo:fgwc")
feedback = QgsProcessingFeedback()
feedback.progressChanged.connect(lambda at: at >= 98 and os.kill(os.getpid(), signal.SIGKILL))
algorithm.run(json.loads(sys.argv[1]), QgsProcessingContext(), feedback)
"""


def test_killing(postgis, tmp_path):
    source = save(areas(), tmp_path / "in.gpkg")
    (folder := tmp_path / "out").mkdir()
    targets = files_for("fgwc", folder) | {"CENTERS": postgis.output("centres", geometry="")}
    run_on("fgwc", source, **targets, CLUSTERS=2)
    before, parameters = bytes_in(folder), parameters_of("fgwc", source) | targets
    done = subprocess.run([sys.executable, "-c", KILLED, json.dumps(parameters)], cwd=ROOT)
    assert done.returncode == -signal.SIGKILL and before.items() < bytes_in(folder).items()
    assert postgis.sql("SELECT count(*) FROM centres") == [[2]]
    left = (bytes_in(folder).keys() - before.keys()) | (postgis.tables() - {"centres"})
    assert all(name.startswith("geodemo_unfinished_") for name in left)


@pytest.mark.parametrize(
    "ending", ["gpkg", "shp", "geojson", "geojsonl", "csv", "fgb", "sqlite", "gml", "tab", "xlsx"]
)
def test_full_disk(ending, tmp_path):
    parameters = on_grid(make_layer(*grid(25))) | {"OUTPUT": str(tmp_path / f"out.{ending}")}
    run("preparevariables", parameters)
    before = bytes_in(tmp_path)
    needed = max(map(len, before.values()))
    for size in (needed / 2, needed - 20):
        with room_for(size), pytest.raises(QgsProcessingException, match="nothing was replaced"):
            run("preparevariables", parameters)
        assert bytes_in(tmp_path) == before


@each_kind_of_output
def test_full_disk_in_flatgeobuf(algorithm, tmp_path):
    source, target = areas(), tmp_path / "out.fgb"
    run_on(algorithm, source, OUTPUT=str(target))
    before, size = bytes_in(tmp_path), target.stat().st_size - 50
    with room_for(size), pytest.raises(QgsProcessingException, match="nothing was replaced"):
        run_on(algorithm, source, OUTPUT=str(target))
    assert bytes_in(tmp_path) == before


def test_full_disk_while_writing_by_columns(tmp_path):
    parameters = on_grid(make_layer(*grid(72))) | {"OUTPUT": str(tmp_path / "out.gpkg")}
    run("preparevariables", parameters)
    before = bytes_in(tmp_path)
    for share in (0.5, 0.97):  # the spatial index comes last
        size = share * len(before["out.gpkg"])
        with room_for(size), pytest.raises(QgsProcessingException) as error:
            run("preparevariables", parameters)
        assert re.search(r"nothing was replaced.*disk full\?", str(error.value))
        assert "sqlite3_" not in str(error.value) and bytes_in(tmp_path) == before


def kept_files(error):
    return [Path(name) for name in re.findall(r"/\S+geodemo_finished_[^\s,]+", str(error.value))]


@pytest.mark.parametrize("name", ["all.gpkg", "all.sqlite"])
def test_disk_that_fills_while_a_table_is_copied(name, tmp_path):
    path = save(make_layer(*grid(50)), tmp_path / name, "other")
    target = f"{path}|layername=result"
    expected = contents(run_on("fgwc", areas(), OUTPUT=target).layer)
    with room_for(os.path.getsize(path)), pytest.raises(QgsProcessingException) as error:
        run("fgwc", on_grid(make_layer(*grid(20))), OUTPUT=target)
    assert contents(target) == expected
    assert len(contents(str(kept_files(error)[0]))) == 401


@each_kind_of_output
def test_a_file_locked_at_the_end_undoes_all_and_keeps_the_result(algorithm, monkeypatch, tmp_path):
    (files, before), replace = earlier_files(algorithm, tmp_path), os.replace

    def locked(source, target):
        if str(source) == list(files.values())[-1]:
            raise PermissionError(13, "The file is being used by another process")
        replace(source, target)

    monkeypatch.setattr(delivery.os, "replace", locked)
    with pytest.raises(QgsProcessingException, match="another process") as error:
        run_on(algorithm, areas(), **files)
    assert before.items() < bytes_in(tmp_path).items()
    assert [path.name for path in kept_files(error) if path.stat().st_size] == list(
        map(os.path.basename, files.values())
    )
    assert contents(str(kept_files(error)[0]))


def test_a_table_that_a_view_needs_undoes_all_and_keeps_the_result(postgis, tmp_path):
    targets = {"OUTPUT": postgis.output("result"), "MODEL": str(tmp_path / "model.json")}
    targets["CENTERS"] = f"{tmp_path}/all.gpkg|layername=centres"
    run_on("fgwc", areas(), **targets, CLUSTERS=2)
    postgis.sql("CREATE VIEW mine AS SELECT id, cluster FROM result")
    before = bytes_in(tmp_path)
    with pytest.raises(QgsProcessingException, match="view mine depends") as error:
        run_on("fgwc", areas(), **targets)
    assert before.items() < bytes_in(tmp_path).items() and postgis.password not in str(error.value)
    (kept,) = postgis.tables() - {"result"}
    assert kept in str(error.value) and max(column(postgis.layer(kept), "cluster")) == 3
    assert postgis.sql("SELECT max(cluster) FROM mine") == [[2]]


@each_kind_of_output
def test_running_onto_a_loaded_copy_of_a_result(algorithm, project, tmp_path):
    (tmp_path / "first").mkdir()
    first = run_on(algorithm, areas(1), OUTPUT=str(tmp_path / "first" / "out.gpkg"))["OUTPUT"]
    copy = str(shutil.copy(first, tmp_path))
    shown = [QgsVectorLayer(source) for source in (copy, f"{copy}|layername=out")]
    before = [contents(layer) for layer in project.addMapLayers(shown)]
    expected = contents(run_on(algorithm, areas(), OUTPUT=str(tmp_path / "new.gpkg")).layer)
    run_on(algorithm, areas(), OUTPUT=copy)
    assert expected not in before and all(contents(each) == expected for each in (copy, *shown))
    project.clear()
    assert contents(copy) == expected


def test_a_replaced_file_keeps_its_links_and_permissions_and_no_stale_part(tmp_path):
    (tmp_path / "link.gpkg").symlink_to("real.gpkg")
    (tmp_path / "real.gpkg").touch(0o600)
    assert contents(run_on("fgwc", areas(), OUTPUT=str(tmp_path / "link.gpkg")).layer)
    assert (tmp_path / "link.gpkg").is_symlink()
    assert (tmp_path / "real.gpkg").stat().st_mode & 0o777 == 0o600
    run_on("fgwc", areas(), OUTPUT=str(tmp_path / "out.shp"))
    (tmp_path / "out.qix").touch()
    unplaced = make_layer(*banded(), crs="")
    layer = run_on("preparevariables", unplaced, OUTPUT=str(tmp_path / "out.shp")).layer
    assert {path.suffix for path in tmp_path.glob("out.*")} == {
        ".shp",
        ".shx",
        ".dbf",
        ".cpg",
        ".qml",
    }
    assert layer.featureCount() == 36
