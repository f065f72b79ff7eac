"""Merging, splitting and moving in the panel: what follows, what is undone, and what is refused."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from geodemo.geodemo_cluster import Cancelled
from geodemo.processing_provider.styling import views
from geodemo.processing_provider.styling.description import Description
from geodemo.ui import field_changes
from geodemo.ui.editing import catch_up
from helpers import column, grid, make_layer, on_grid, run
from made_results import all_styles, legend
from panel import click_cluster, open_panel, pick, rename, rows, settle, shown  # noqa: F401
from qgis.core import NULL, QgsProject, QgsVectorLayer

AREAS = grid()


def built(target="TEMPORARY_OUTPUT", **changes):
    given = on_grid(make_layer(*AREAS)) | {"CLUSTERS": 4, "SUBGROUPS": "2", "METHOD": 2}
    return run(
        "classify", given, OUTPUT=str(target), **{"REPORT": None, "LEAST_SIZE": 2} | changes
    ).layer


def table(layer):
    """Every cell, by field and by area. A format may reorder both, and round numbers."""

    def plain(value):
        return None if value == NULL else round(value, 9) if isinstance(value, float) else value

    features = sorted(layer.getFeatures(), key=lambda feature: str(feature["id"]))
    names = set(layer.fields().names()) - {"fid"}
    return {name: [plain(feature[name]) for feature in features] for name in names}


def numbers(cells, *fields):
    return np.array([cells[field] for field in fields], float).T


def state(layer):
    stored = json.loads(Description.from_layer(layer).text)
    del stored["layer"]["revision"]
    return table(layer), stored


def merge(explorer, index, code):
    explorer.clusters.set_current(index)
    pick(explorer.edits.merge, code)
    settle(explorer)


def press(explorer, button):
    button.click()
    settle(explorer)


def check_agrees(layer):
    """The layer's fields, its classification and its model all tell of the same groups."""
    cells, description = table(layer), Description.from_layer(layer)
    for level, (code, name) in enumerate([("cluster", "cl_name"), ("level2", "l2_name")], 1):
        for group in description.at(level).clusters:
            own = [k for k, value in enumerate(cells[code]) if str(value) == str(group.code)]
            assert len(own) == group.size and {cells[name][k] for k in own} == {group.name}
            a, people = numbers(cells, "a", "people")[own].T
            assert group.centre[0] == pytest.approx(np.average(a, weights=people))


def applied(model):
    given = {"MODEL" if isinstance(model, str) else "MODEL_LAYER": model}
    return table(run("applymodel", given, INPUT=make_layer(*AREAS)).layer)


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "csv", None])
def test_a_merge_and_a_split_reach_a_filtered_layer_and_undo_exactly(suffix, explorer, tmp_path):
    path = str(tmp_path / f"result.{suffix}")
    layer = shown(explorer, built(path if suffix else "TEMPORARY_OUTPUT"))

    def whole():
        if suffix:
            return state(QgsVectorLayer(layer.source().partition("|subset")[0]))
        layer.setSubsetString("")
        return state(layer)

    states = [whole()]
    layer.setSubsetString("\"id\" LIKE '0001%'")
    settle(explorer)
    merge(explorer, 0, 3)
    states.append(whole())
    old, new = states[0][0], states[1][0]
    codes = {1: 1, 2: 2, 3: 1, 4: 3}
    assert numbers(new, "cluster").ravel().tolist() == [codes[int(c)] for c in old["cluster"]]
    U = numbers(old, "u_1", "u_2", "u_3", "u_4")
    assert np.allclose(numbers(new, "u_1", "u_2", "u_3"), U @ np.eye(3)[[0, 1, 0, 2]])
    assert old.keys() - new.keys() == {"u_4", "t_4"} and len(rows(explorer.clusters)) == 3
    settle(explorer)
    press(explorer, explorer.edits.split)
    states.append(whole())
    assert len(set(states[2][0]["cluster"])) == 4 and "u_4" in states[2][0]
    for button, expected in zip("uurr", (1, 0, 1, 2), strict=True):
        press(explorer, explorer.edits.undo if button == "u" else explorer.edits.redo)
        assert whole() == states[expected]
    assert not explorer.warnings and not explorer.edits.redo.isEnabled()


def test_all_that_is_made_from_an_edited_layer_follows(explorer, tmp_path):
    layer = shown(explorer, built(path := tmp_path / "result.gpkg"))
    rename(explorer, 3, "Ports")
    merge(explorer, 1, 3)
    explorer.clusters.set_current(0)
    press(explorer, explorer.edits.split)
    explorer.levels.setCurrentIndex(1)
    merge(explorer, 1, "2b")
    check_agrees(saved := QgsVectorLayer(str(path)))
    cells = table(saved)
    assert [text.split(" (")[0] for text in legend(saved)[:-1]] == [
        g.title for g in Description.from_layer(layer).clusters
    ]
    assert {name for name in all_styles(layer) if "Membership" in name} == {
        views.MEMBERSHIP.format(k) for k in (1, 2, 3, 4)
    }
    assert layer.attributeAlias(layer.fields().indexOf("u_4")) == "Membership of 4 (u_4)"
    published = run("publish", {"INPUT": saved, "MODEL": str(tmp_path / "model.json"), "PDF": None})
    assert table(published.layer) == cells == applied(saved) == applied(published["MODEL"])
    page = Path(published["REPORT"]).read_text("utf-8")
    assert "3: <bdi>Ports" in page and "with 2 merges and 1 split" in page
    market = run("market", {"INPUT": saved, "CUSTOMERS": saved, "TABLE": "TEMPORARY_OUTPUT"})
    assert (3, "Ports") in zip(
        *(market.column(f, "TABLE") for f in ("cluster", "name")), strict=True
    )
    first = built()
    pairs = Counter(zip(column(first, "cluster"), column(saved, "cluster"), strict=True))
    stayed = sum(pairs[pair] for pair in [(1, 1), (2, 2), (4, 3)])  # though 4 has another code
    moved = run("change", {"INPUT": first, "LATER": saved, "REPORT": None})["MOVED"]
    assert moved == 64 - stayed


def test_selected_areas_move_with_their_lower_groups(explorer):
    layer = shown(explorer, built())
    before, chosen = state(layer), [f.id() for f in layer.getFeatures('"cluster" = 1')][:3]
    assert not explorer.edits.move_to.isEnabled()
    layer.selectByIds(chosen)
    pick(explorer.edits.move_to, 2)
    settle(explorer)
    moved = {
        (f["cluster"], f["level2"][0], f["u_2"], f["second"]) for f in layer.selectedFeatures()
    }
    assert moved == {(2, "2", 1, 1)} and layer.selectedFeatureCount() == 3
    check_agrees(layer)
    assert not explorer.notice.isVisible()
    explorer.hide()
    explorer.show()
    press(explorer, explorer.edits.undo)
    assert state(layer) == before


def type_code(layer, old, new, count=None):
    for feature in list(layer.getFeatures(f'"cluster" = {old}'))[:count]:
        layer.changeAttributeValue(feature.id(), layer.fields().indexOf("cluster"), new)


def test_a_merge_in_the_attribute_table_is_followed(explorer, tmp_path):
    layer = shown(explorer, built(path := tmp_path / "result.gpkg"))
    old = table(layer)
    sizes = [old["cluster"].count(code) for code in (1, 2, 3, 4)]
    layer.startEditing()
    type_code(layer, 2, 1)
    settle(explorer)
    assert [row[1] for row in rows(explorer.clusters)] == [
        str(n) for n in (sum(sizes[:2]), 0, *sizes[2:])
    ]
    a, people = numbers(old, "a", "people")[np.isin(old["cluster"], (1, 2))].T
    profile = {row[0]: row[1] for row in rows(explorer.details.differences)}
    assert float(profile["a"]) == pytest.approx(np.average(a, weights=people), abs=0.06)
    assert f"({sum(sizes[:2])} areas)" in legend(layer)[0]
    assert explorer.notice.text.text().endswith(f"{sizes[1]} areas.") and layer.commitChanges()
    settle(explorer)
    typed = table(layer)
    by_model = applied(layer)
    copy = table(run("publish", {"INPUT": layer, "PDF": None, "WORKBOOK": None}).layer)
    assert table(layer) == typed and by_model["cluster"] == typed["cluster"]
    press(explorer, explorer.notice.keep)
    check_agrees(saved := QgsVectorLayer(str(path)))
    new = table(saved)
    assert new == copy == applied(saved) and new["cluster"] == typed["cluster"]
    assert np.allclose(
        numbers(new, "u_1", "u_3"), numbers(old, "u_1", "u_2", "u_3") @ [[1, 0], [1, 0], [0, 1]]
    )
    assert "u_2" not in new and not explorer.notice.isVisible() and not explorer.warnings
    assert '"u_4"' in explorer.result.views[views.MEMBERSHIP.format(4)].renderer().classAttribute()


def test_a_code_that_can_be_no_groups_stops_an_edit(explorer):
    layer = shown(explorer, built())
    layer.startEditing()
    type_code(layer, 2, 0, 1)
    settle(explorer)
    before = table(layer)
    merge(explorer, 0, 3)
    assert "'0' cannot be the code" in explorer.warnings[0] and table(layer) == before


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_in_edit_mode_a_merge_is_one_edit_among_the_users_own(suffix, explorer, tmp_path):
    path = str(tmp_path / f"result.{suffix}")
    layer = shown(explorer, built(path))
    saved = state(layer)
    layer.startEditing()
    layer.changeAttributeValue(5, layer.fields().indexOf("a"), 11.5)
    settle(explorer)
    unsaved = state(layer)
    merge(explorer, 0, 2)
    assert layer.undoStack().count() == 2 and state(QgsVectorLayer(path)) == saved
    check_agrees(layer)
    layer.undoStack().undo()
    settle(explorer)
    assert state(layer) == unsaved and not explorer.edits.undo.isEnabled()
    layer.undoStack().redo()
    layer.rollBack()
    settle(explorer)
    assert state(layer) == state(QgsVectorLayer(path)) == saved
    layer.startEditing()
    settle(explorer)
    press(explorer, explorer.edits.split)
    assert not explorer.warnings and len(rows(explorer.clusters)) == 5 and layer.commitChanges()
    settle(explorer)
    check_agrees(QgsVectorLayer(path))
    assert len(set(column(QgsVectorLayer(path), "cluster"))) == 5
    press(explorer, explorer.edits.undo)
    assert state(QgsVectorLayer(path)) == saved and not explorer.warnings


def test_a_failed_commit_keeps_the_edit_and_leaves_the_file(explorer, postgis):
    built(postgis.output("result"))
    layer = shown(explorer, postgis.layer("result"))
    saved = state(layer)
    merge(explorer, 0, 2)
    check_agrees(postgis.layer("result"))
    press(explorer, explorer.edits.undo)
    assert not explorer.warnings and state(postgis.layer("result")) == saved
    postgis.sql("ALTER TABLE result ADD CONSTRAINT no_ports CHECK (cl_name <> 'Ports')")
    rename(explorer, 0, "Ports")
    assert "no_ports" in explorer.warnings[0] and state(postgis.layer("result")) == saved
    layer.startEditing()
    rename(explorer, 0, "Ports")
    assert not layer.commitChanges() and state(postgis.layer("result")) == saved
    assert "Ports" in column(layer, "cl_name") and layer.rollBack()
    assert state(layer) == saved


@pytest.mark.parametrize("error", [Cancelled("Cancelled."), None])
def test_an_edit_that_stops_midway_puts_everything_back(error, explorer, tmp_path, monkeypatch):
    layer = shown(explorer, built(path := tmp_path / "result.gpkg"))
    before, provider, calls = state(layer), layer.dataProvider(), []
    write = provider.changeAttributeValues

    def failing(batch):
        calls.append(batch)
        if len(calls) == 3 and error:
            raise error
        return len(calls) != 3 and write(batch)

    monkeypatch.setattr(field_changes, "BATCH", 10)
    provider.changeAttributeValues = failing
    press(explorer, explorer.edits.split)
    assert len(calls) > 3 and state(layer) == state(QgsVectorLayer(str(path))) == before
    assert len(explorer.warnings) == (not error) and not explorer.edits.undo.isEnabled()


def test_what_cannot_take_an_edit_is_left_as_it_was(explorer, tmp_path):
    layer = shown(explorer, built(tmp_path / "result.shp"))
    before = state(layer)
    layer.setReadOnly(True)
    merge(explorer, 0, 2)
    layer.setReadOnly(False)
    layer.setSubsetString("u_4 < 2")
    merge(explorer, 0, 2)
    layer.setSubsetString("")
    (tmp_path / "result.qml").unlink()
    (tmp_path / "result.qml").mkdir()
    merge(explorer, 0, 2)
    explorer.edits.split.click()
    assert explorer.notice.cancel.isVisible() and not explorer.editor.isEnabled()
    press(explorer, explorer.notice.cancel)
    causes = "read-only", "its filter uses 'u_4'", "style could not be saved"
    assert all(cause in text for cause, text in zip(causes, explorer.warnings, strict=True))
    assert state(layer) == before and explorer.editor.isEnabled()


def test_undo_never_overwrites_a_later_edit(explorer):
    layer = shown(explorer, built())
    merge(explorer, 0, 2)
    layer.startEditing()
    type_code(layer, 2, 3, 1)
    layer.commitChanges()
    settle(explorer)
    before = table(layer)
    press(explorer, explorer.edits.undo)
    assert "edited in another way" in explorer.warnings[0] and table(layer) == before


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_a_project_that_was_saved_before_an_edit_catches_up(suffix, explorer, tmp_path):
    layer, project = shown(explorer, built(tmp_path / f"result.{suffix}")), QgsProject.instance()
    project.write(str(tmp_path / "project.qgs"))
    merge(explorer, 0, 2)
    merged = state(layer)
    explorer.hide()
    project.read()
    (layer,) = project.mapLayers().values()
    assert len(Description.from_layer(layer).clusters) == 4
    catch_up(layer)
    assert state(layer) == merged and legend(layer) == legend(QgsVectorLayer(layer.source()))


def test_a_subdivided_layer_keeps_only_the_memberships_that_still_hold(explorer):
    top = run("fgwc", on_grid(make_layer(*AREAS))).layer
    layer = shown(explorer, run("subdivide", {"INPUT": top, "CLUSTERS": 3}).layer)
    old = table(layer)
    merge(explorer, 0, "1b")
    new, inside = table(layer), np.array(old["cluster"]) == 1
    codes = [{"1b": "1a", "1c": "1b"}.get(code, code) for code in old["level2"]]
    assert new["level2"] == new["cluster_b"] == codes and new["u_1"] == old["u_1"]
    assert np.isnan(numbers(new, "u_max_b")[inside]).all()
    assert (numbers(new, "u_max_b") == numbers(old, "u_max_b"))[~inside].all()
    assert applied(layer)["level2"] == codes


def test_layers_of_the_earlier_formats(explorer, tmp_path):
    for file in Path(__file__).with_name("fixtures").glob("result_v[12].*"):
        shutil.copy(file, tmp_path)
    layer = shown(explorer, QgsVectorLayer(str(tmp_path / "result_v2.geojson")))
    merge(explorer, 0, 2)
    assert (
        set(column(QgsVectorLayer(layer.source()), "cluster")) == {1, 2} and not explorer.warnings
    )
    layer = shown(explorer, QgsVectorLayer(str(tmp_path / "result_v1.geojson")))
    before = column(layer, "cluster")
    press(explorer, explorer.edits.split)
    assert "hold no fit" in explorer.warnings[0] and column(layer, "cluster") == before


def test_two_groups_are_compared_side_by_side(explorer):
    layer, details = shown(explorer, built()), explorer.details
    click_cluster(explorer, 1)
    details.rival.setCurrentIndex(3)
    details.rival.activated.emit(3)
    cells, header = table(layer), details.differences.headerItem()
    assert (header.text(1), header.text(2)) == ("2", "4")
    for name, *figures in rows(details.differences):
        for code, figure in zip((2, 4), figures, strict=True):
            values, people = numbers(cells, name, "people")[np.equal(cells["cluster"], code)].T
            assert float(figure) == pytest.approx(np.average(values, weights=people), abs=0.06)


def test_the_report_is_that_of_the_edited_groups(explorer, monkeypatch):
    opened = []
    monkeypatch.setattr("geodemo.ui.result.QDesktopServices.openUrl", opened.append)
    shown(explorer, built())
    rename(explorer, 3, "Ports")
    merge(explorer, 0, 2)
    press(explorer, explorer.step_bar.buttons["report"])
    assert "3: <bdi>Ports" in Path(opened[0].toLocalFile()).read_text("utf-8")


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_a_duplicate_of_the_layer_follows(suffix, explorer, tmp_path):
    layer = shown(explorer, built(tmp_path / f"result.{suffix}"))
    twin = QgsProject.instance().addMapLayer(layer.clone())
    table(twin)
    merge(explorer, 0, 2)
    assert state(twin) == state(layer) and legend(twin) == legend(layer)
    twin.startEditing()
    press(explorer, explorer.edits.split)
    assert "another layer of the same data" in explorer.warnings[0] and twin.rollBack()


def test_an_edited_model_takes_another_population_and_can_be_checked(explorer):
    layer = shown(explorer, built(METHOD=0))
    merge(explorer, 0, 2)
    columns = {name.replace("people", "folk"): values for name, values in AREAS[0].items()}
    given = {"INPUT": make_layer(columns, AREAS[1]), "MODEL_LAYER": layer, "POPULATION": "folk"}
    assert run("applymodel", given).column("u_1") == pytest.approx(column(layer, "u_1"))
    assert "edits are not those" in run("stability", {"INPUT": layer, "RUNS": 2}).log.text
