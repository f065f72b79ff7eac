"""The Cluster Explorer panel."""

import threading

import pytest
from geodemo.geodemo_cluster.classification.colours import palette
from geodemo.processing_provider.styling import renderers, views
from geodemo.processing_provider.styling.description import PROPERTY, Description
from geodemo.processing_provider.styling.symbols import INK
from geodemo.ui import reading, tasks
from geodemo.ui.bars import CHART
from geodemo.ui.map_controls import VIEWS
from helpers import ON_GEORGIA, column, grid, make_layer, on_grid, run
from made_results import AWKWARD, drawn_colours, legend, made_result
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
from qgis.core import QgsMapRendererSequentialJob, QgsMapSettings, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QSize, Qt
from qgis.PyQt.QtGui import QColor


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "csv", None])
def test_selects_renames_and_recolours_in_every_format(suffix, explorer, tmp_path):
    target = str(tmp_path / f"result.{suffix}") if suffix else "TEMPORARY_OUTPUT"
    layer = shown(explorer, run("fgwc", ON_GEORGIA, OUTPUT=target).layer)
    codes = [int(code) for code in column(layer, "cluster")]
    assert rows(explorer.clusters) == [
        [c.title, str(codes.count(c.code))] for c in Description.from_layer(layer).clusters
    ]
    click_cluster(explorer, 1)
    assert [int(f["cluster"]) for f in layer.selectedFeatures()] == [2] * codes.count(2)
    rename(explorer, 1, " Towns ")
    explorer.editor.colour.setColor(QColor("#123456"))
    assert rows(explorer.clusters)[1][0] == "2: Towns" and QgsProject.instance().isDirty()
    for seen in (layer, QgsVectorLayer(target) if suffix else layer):
        cluster = Description.from_layer(seen).clusters[1]
        assert (cluster.name, cluster.colour) == ("Towns", "#123456")
        if suffix != "csv":
            assert legend(seen)[1] == f"2: Towns ({codes.count(2)} areas)"
            assert drawn_colours(seen)[codes.index(2)] == "#123456"
    select_row(explorer, layer, 0)
    assert rows(explorer.details.memberships)[0][1] == f"{float(column(layer, 'u_max')[0]):.0%}"
    assert "–" not in [row[1] for row in rows(explorer.details.differences)]


def test_shows_a_clusters_profile_then_an_areas(explorer):
    layer, details = shown(explorer, made_result(outliers=True, suffix="_b")), explorer.details
    click_cluster(explorer, 2)
    assert rows(details.differences) == [[AWKWARD, "2.00", "1.00"], ["gone", "–", "–"]]
    assert details.differences.topLevelItem(0).data(3, CHART).value == 0.5
    select_row(explorer, layer, 1)
    assert details.title.text() == "<i>1</i>" and explorer.clusters.current == 1
    assert details.remark.text() == "Cluster 2 · Uncertainty 0.89 · Outlier"
    assert rows(details.memberships) == [["2: Kind 2", "55%"], ["3: Kind 3", "45%"]]
    assert details.differences.topLevelItem(0).data(3, CHART).value == (7 - 1) / 2
    select_row(explorer, layer, -1)
    assert details.remark.text() == "No cluster" and not details.memberships.isVisible()


def test_users_text_stays_text(explorer):
    shown(explorer, made_result())
    first = explorer.clusters.topLevelItem(0)
    rename(explorer, 0, AWKWARD)
    rename(explorer, 0, "  ")
    assert first.text(0) == f"1: {AWKWARD}"
    assert explorer.details.title.textFormat() == Qt.TextFormat.PlainText
    tips = (
        first.toolTip(0),
        first.toolTip(2),
        explorer.details.differences.topLevelItem(0).toolTip(0),
    )
    assert all("&lt;b&gt;O" in tip and "<b>" not in tip for tip in tips)


def test_nested_codes(explorer):
    layer = shown(explorer, made_result(4, nested=True))
    assert offered(explorer) == {views.FADED, views.CLUSTERS, views.UNCERTAINTY, views.RUNNER_UP}
    click_cluster(explorer, 3)
    assert [f["cluster"] for f in layer.selectedFeatures()] == ["2b"] * 4
    select_row(explorer, layer, 0)
    assert rows(explorer.details.memberships) == [
        ["1a: Kind 1a", "51%"],
        ["1b: Kind 1b", "runner-up"],
    ]


def test_variables_that_a_shapefile_cut_short(explorer, tmp_path):
    columns, shapes = grid()
    names = {"a": "unemployment", "b": "households_rented", "c": "households_owned", "d": "d"}
    source = make_layer({names.get(name, name): v for name, v in columns.items()}, shapes)
    parameters = on_grid(source) | {"FIELDS": list(names.values())}
    layer = shown(explorer, run("fgwc", parameters, OUTPUT=str(tmp_path / "cut.shp")).layer)
    select_row(explorer, layer, 0)
    values = {row[0]: reading.number(row[1]) for row in rows(explorer.details.differences)}
    cut = {long: short for short, long in names.items()}
    assert values == pytest.approx({name: columns[old][0] for name, old in cut.items()}, abs=0.05)


def test_the_list_of_views_switches_named_styles_and_follows_them(explorer):
    layer = shown(explorer, made_result(30, outliers=True))
    assert offered(explorer) == set(VIEWS)
    for key in VIEWS:
        choose_view(explorer, key)
        assert layer.styleManager().currentStyle() == key.format(1)
        assert explorer.controls.view == key
    choose_view(explorer, views.MEMBERSHIP)
    click_cluster(explorer, 2)
    assert '"u_3"' in layer.renderer().classAttribute() and not layer.selectedFeatureCount()
    layer.styleManager().addStyleFromLayer("Mine")
    layer.styleManager().setCurrentStyle("Mine")
    settle(explorer)
    assert explorer.controls.view is None
    assert not explorer.controls.slider.isEnabled()


@pytest.mark.parametrize("view", [views.FADED, views.UNCERTAINTY])
def test_selected_areas_keep_their_colour_and_get_an_outline(view, explorer):
    layer = shown(explorer, made_result())
    choose_view(explorer, view)
    explorer.editor.colour.setColor(QColor("#884400"))
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setOutputSize(QSize(200, 200))
    settings.setOutputDpi(300)
    settings.setExtent(layer.extent())

    def colours():
        job = QgsMapRendererSequentialJob(settings)
        job.start()
        job.waitForFinished()
        image = job.renderedImage()
        return {image.pixelColor(x, y).name() for x in range(200) for y in range(0, 200, 10)}

    assert INK not in colours()
    click_cluster(explorer, 0)
    settle(explorer)
    assert {INK, "#884400"} <= colours() and "#ffff00" not in colours()


def test_slider_greys_out_uncertain_areas(explorer):
    layer = shown(explorer, made_result())
    explorer.controls.slider.setValue(60)
    assert explorer.controls.caption.text() == "Below 60%: 3 areas"
    settle(explorer)
    assert drawn_colours(layer)[:4] == [renderers.PALE_GREY] * 3 + [palette(3)[0]]
    explorer.controls.slider.setValue(0)
    settle(explorer)
    assert renderers.PALE_GREY not in drawn_colours(layer)


def test_follows_filters_and_unsaved_edits(explorer, tmp_path):
    layer = shown(explorer, run("fgwc", ON_GEORGIA, OUTPUT=str(tmp_path / "result.gpkg")).layer)
    sizes = [cluster.size for cluster in Description.from_layer(layer).clusters]
    layer.setSubsetString('"cluster" <> 2')
    settle(explorer)
    assert rows(explorer.clusters)[1][1] == f"0 of {sizes[1]}"
    moved = next(layer.getFeatures('"cluster" = 1')).id()
    layer.startEditing()
    layer.changeAttributeValue(moved, layer.fields().indexOf("cluster"), 3)
    click_cluster(explorer, 2)  # before the labels have been read again
    settle(explorer)
    assert moved in layer.selectedFeatureIds() and layer.selectedFeatureCount() == sizes[2] + 1
    rename(explorer, 0, "Towns")
    assert len(legend(layer)) == 4  # the filter makes no area unclassified
    layer.rollBack()
    settle(explorer)
    assert rows(explorer.clusters)[2][1] == str(sizes[2])


def test_features_are_read_only_in_tasks(explorer, monkeypatch):
    threads, read = [], tasks.WorkTask.run

    def recorded(task):
        threads.append(threading.current_thread())
        return read(task)

    layer = made_result()
    first = next(layer.getFeatures()).id()
    monkeypatch.setattr(tasks.WorkTask, "run", recorded)
    for scan in ("getFeatures", "getFeature", "selectedFeatures", "featureCount", "uniqueValues"):
        setattr(layer, scan, None)
    shown(explorer, layer).selectByIds([first])
    explorer.controls.slider.setValue(70)
    settle(explorer)
    assert len(threads) == 2 and threading.main_thread() not in threads
    assert explorer.details.title.text() == "<i>0</i>"


def test_removing_the_layer_during_a_read(explorer):
    other = shown(explorer, made_result(2))
    large = QgsProject.instance().addMapLayer(made_result(areas=5000))
    explorer.follow(large)
    explorer.controls.slider.setValue(70)
    assert explorer.result.layer is large and explorer.result.busy
    QgsProject.instance().removeMapLayer(large)
    settle(explorer)
    assert explorer.result.layer is other and explorer.controls.slider.value() == 0
    QgsProject.instance().clear()
    assert explorer.result is None and explorer.start.isVisible()


def test_a_hidden_panel_holds_no_layer(explorer):
    layer = shown(explorer, made_result())
    explorer.hide()
    assert explorer.result is None
    layer.setName("Renamed")
    explorer.show()
    assert explorer.result.layer is layer and explorer.layers.currentText() == "Renamed"


def test_explains_layers_that_it_cannot_show(explorer):
    layer = shown(explorer, made_result())
    layer.startEditing()
    layer.deleteAttribute(layer.fields().indexOf("second"))
    settle(explorer)
    assert views.RUNNER_UP not in offered(explorer)
    layer.deleteAttribute(layer.fields().indexOf("cluster"))
    settle(explorer)
    assert explorer.problem.text() == "'areas' has no field 'cluster'."
    layer.rollBack()
    damaged = made_result()
    damaged.setCustomProperty(PROPERTY, "{")
    shown(explorer, damaged)
    assert "damaged" in explorer.problem.text() and explorer.result is None


def test_warns_when_the_style_cannot_be_saved(explorer, tmp_path):
    layer, warnings = run("fgwc", ON_GEORGIA, OUTPUT=str(tmp_path / "result.shp")).layer, []
    (tmp_path / "result.qml").unlink()
    (tmp_path / "result.qml").mkdir()
    explorer.warned.connect(warnings.append)
    shown(explorer, layer)
    rename(explorer, 0, "Towns")
    assert legend(layer)[0].startswith("1: Towns") and "result.qml" in warnings[0]
