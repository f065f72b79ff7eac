"""The map views, aliases and map tip, and how they are saved."""

import html
from dataclasses import replace

import processing
import pytest
from geodemo.geodemo_cluster import InputError
from geodemo.geodemo_cluster.classification.colours import GREY, palette
from geodemo.geodemo_cluster.classification.level import Group
from geodemo.processing_provider.styling import renderers, views
from geodemo.processing_provider.styling.description import PROPERTY, Description
from geodemo.processing_provider.styling.saving import save_style
from helpers import ON_GEORGIA, column, grid, make_layer, on_grid, run, save
from made_results import AWKWARD, all_styles, context_of, drawn_colours, legend, made_result
from qgis.core import (
    QgsExpression,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsSymbolLayer,
    QgsSymbolLayerUtils,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QSize

MAIN = {views.FADED, views.CLUSTERS, views.UNCERTAINTY, views.RUNNER_UP}
VERSION_1 = """{"version": 1, "method": "FGWC", "fields": {"cluster": "cluster_b", "u_max":
"u_max_b"}, "variables": ["a", "b"], "means": [1.5, null], "deviations": [0.5, null], "clusters":
[{"code": 1, "name": "Town", "colour": "#0072b2", "size": 3, "centre": [2.0, null]}, {"code": 2,
"name": "Farm", "colour": "#e69f00", "size": 1, "centre": [1.0, null]}], "unclassified": 2,
"least_certainty": 0.25, "shares_style_file": false}"""


def memberships(count):
    return {views.MEMBERSHIP.format(k + 1) for k in range(count)}


def show(layer, name):
    views.show_view(layer, Description.from_layer(layer), name)


def change(layer, first_name=None, **changes):
    old = Description.from_layer(layer)
    scheme = old.scheme.edited({old.clusters[0].code: first_name or old.clusters[0].name})
    views.redescribe(layer, old, replace(old, scheme=scheme, **changes))


def with_stored_styles(source):
    options = QgsVectorLayer.LayerOptions()
    options.loadAllStoredStyles = True
    return QgsVectorLayer(source, "reopened", "ogr", options)


def test_reads_a_stored_version_1_description():
    layer = make_layer({"a": [1.0]})
    layer.setCustomProperty(PROPERTY, VERSION_1)
    description = Description.from_layer(layer)
    assert description.clusters[0] == Group(1, "", "Town", "#0072b2", size=3, centre=(2.0, None))
    assert description.area_count == 6 and description.column("u_max") == '"u_max_b"'
    layer.setCustomProperty(PROPERTY, VERSION_1.replace('"version": 1', '"version": 4'))
    with pytest.raises(InputError, match=r"version 4.*Upgrade"):
        Description.from_layer(layer)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, MAIN | memberships(3)),
        ({"outliers": True}, MAIN | memberships(3) | {views.OUTLIERS}),
        ({"nested": True}, MAIN),
        ({"count": 100}, MAIN),
        ({"kind": None}, {"default"}),
    ],
)
def test_views_are_listed_where_their_fields_exist(options, expected):
    assert all_styles(made_result(**options)) == expected


@pytest.mark.parametrize("kind", ["MultiPolygon", "Point"])
@pytest.mark.parametrize("nested", [False, True])
def test_every_view_draws_every_area(kind, nested):
    layer = made_result(20, kind, nested, outliers=True, suffix="_b")
    names = list(views.views_of(layer, Description.from_layer(layer)))[:7]
    for least in (0, 0.7):
        change(layer, least_certainty=least)
        unsure = [u is not None and u < least for u in column(layer, "u_max_b")]
        for name in names:
            show(layer, name)
            colours = drawn_colours(layer)
            assert None not in colours and colours[-1] == GREY, name
            assert [colour == renderers.PALE_GREY for colour in colours] == unsure, name


def test_each_view_shows_its_own_field():
    layer, colours = made_result(outliers=True), list(palette(3))
    assert drawn_colours(layer)[:3] == colours
    show(layer, views.RUNNER_UP)
    assert drawn_colours(layer)[:3] == colours[1:] + colours[:1]
    show(layer, views.UNCERTAINTY)
    assert drawn_colours(layer)[:-1:11] == [renderers.UNCERTAINTY[-1], renderers.UNCERTAINTY[0]]
    show(layer, views.OUTLIERS)
    assert drawn_colours(layer)[:2] == [renderers.TYPICAL, renderers.OUTLIER]
    show(layer, views.MEMBERSHIP.format(2))
    assert drawn_colours(layer)[4] == colours[1] != drawn_colours(layer)[3]  # 68%, then 36%


@pytest.mark.parametrize("kind", ["MultiPolygon", "Point"])
def test_default_view_marks_outliers(kind):
    layer = made_result(kind=kind, outliers=True)
    category = layer.renderer().categories()[0]
    mark = category.symbol().symbolLayer(1).dataDefinedProperties()

    def is_marked(feature):
        enabled = QgsSymbolLayer.Property.LayerEnabled
        return mark.valueAsBool(enabled, context_of(layer, feature), True)[0]

    assert [is_marked(f) for f in layer.getFeatures()] == [o == 1 for o in column(layer, "outlier")]

    def icon(symbol):
        return QgsSymbolLayerUtils.symbolPreviewPixmap(symbol, QSize(32, 32)).toImage()

    unmarked = category.symbol().clone()
    unmarked.deleteSymbolLayer(1)
    assert "Outlier" in legend(layer) and icon(category.symbol()) == icon(unmarked)


def test_aliases_name_the_added_fields():
    fields = made_result(suffix="_b").fields()
    assert fields.field("u_2_b").alias() == "Membership of 2 (u_2_b)"
    assert fields.field("u_max_b").alias() == "Highest membership (u_max_b)"
    assert not fields.field("name").alias()


def test_aliases_stay_distinct_when_a_result_is_clustered_again(tmp_path):
    first = run("fgwc", ON_GEORGIA).layer
    again = run("fgwc", ON_GEORGIA, INPUT=first, OUTPUT=str(tmp_path / "again.gpkg")).layer
    names = [field.displayName() for field in again.fields()]
    assert len(set(names)) == len(names) and "Cluster (cluster_b)" in names


def test_users_text_stays_text_in_map_tips_and_legends():
    layer = made_result(outliers=True)
    change(layer, AWKWARD)
    tips = [
        QgsExpression.replaceExpressionText(layer.mapTipTemplate(), context_of(layer, feature))
        for feature in layer.getFeatures()
    ]
    assert [html.unescape(line) for line in tips[0].split("<br>")[1:]] == [
        f"1: {AWKWARD}",
        "Highest membership: 51%",
        "Runner-up: 2: Kind 2",
    ]
    assert tips[0].count("<b>") == 1 and "<i>" not in tips[0]
    assert tips[1].endswith("Outlier") and tips[-1].endswith("<br>No cluster")
    label = legend(layer)[0]
    assert QgsExpression.replaceExpressionText(label, context_of(layer)) == label
    assert label.replace("\N{WORD JOINER}", "") == f"1: {AWKWARD} (4 areas)"


def test_switching_styles_never_brings_old_names_back():
    layer = made_result()
    show(layer, views.RUNNER_UP)
    layer.styleManager().addStyleFromLayer("Mine")
    show(layer, views.CLUSTERS)
    change(layer, "Town")
    for name in ("Mine", views.FADED, views.RUNNER_UP):
        layer.styleManager().setCurrentStyle(name)
        assert Description.from_layer(layer).clusters[0].name == "Town"
        assert legend(layer)[0].startswith("1: Kind 1" if name == "Mine" else "1: Town")
        assert layer.fields().field("cluster").alias() and "Town" in layer.mapTipTemplate()


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_a_reopened_file_has_the_new_name_and_all_views(suffix, tmp_path):
    outcome = run("fgwc", ON_GEORGIA, OUTPUT=str(tmp_path / f"result.{suffix}"))
    views.list_views(outcome.layer, Description.from_layer(outcome.layer))
    show(outcome.layer, views.UNCERTAINTY)
    change(outcome.layer, "Town 東京", least_certainty=0.5)
    assert save_style(outcome.layer) == ""
    layer = with_stored_styles(outcome["OUTPUT"])
    assert all_styles(layer) == (MAIN if suffix == "gpkg" else {"default"})
    assert layer.renderer().classAttribute() == "cluster" and "Town 東京" in layer.mapTipTemplate()
    views.list_views(layer, Description.from_layer(layer))
    assert all_styles(layer) == MAIN | memberships(4)
    for name in (views.FADED, views.CLUSTERS, views.RUNNER_UP):
        show(layer, name)
        assert legend(layer)[0].startswith("1: Town 東京")


def test_rerunning_into_a_table_drops_the_views_it_no_longer_has(tmp_path):
    path, made = tmp_path / "all.gpkg", made_result(outliers=True)
    first = QgsVectorLayer(save(made, path, "result"))
    views.style_result(first, Description.from_layer(made))
    assert save_style(first) == "" and views.OUTLIERS in all_styles(with_stored_styles(str(path)))
    del first
    target = f"ogr:dbname='{path}' table=\"result\" (geom)"
    outcome = run("fgwc", ON_GEORGIA, OUTPUT=target)
    assert all_styles(with_stored_styles(outcome["OUTPUT"])) == MAIN


def test_a_style_file_shared_with_the_input_is_spared_later_too(tmp_path):
    source = save(make_layer(*grid()), tmp_path / "in.shp")
    target = str(tmp_path / "in.geojson")
    loading = QgsProcessingOutputLayerDefinition(target, QgsProject.instance())
    parameters = on_grid(source) | {"OUTPUT": loading}
    context = QgsProcessingContext()
    processing.run("geodemo:fgwc", parameters, context=context, is_child_algorithm=True)
    layer = context.getMapLayer(target)  # the one that a dialog would load
    show(layer, views.RUNNER_UP)
    assert "would restyle another layer" in save_style(layer)
    assert not (tmp_path / "in.qml").exists()


def test_a_faded_view_stored_under_its_first_name_keeps_it():
    layer = made_result()
    styles = layer.styleManager()
    styles.renameStyle(views.FADED, views.FADED_IN_VERSION_1)
    views.list_views(layer, Description.from_layer(layer))
    show(layer, views.CLUSTERS)
    change(layer, "Renamed")
    show(layer, views.FADED)
    assert styles.currentStyle() == "Clusters faded by certainty"
    assert views.FADED not in styles.styles()
    assert "Renamed" in layer.renderer().categories()[0].label()


@pytest.mark.parametrize("is_left", [False, True])
def test_symbols_that_the_user_changed_in_a_view_outlive_an_edit(is_left):
    layer = made_result()
    own = all_styles(layer)
    for name in own:
        show(layer, name)
        layer.renderer().checkLegendSymbolItem(
            layer.renderer().legendSymbolItems()[0].ruleKey(), False
        )
    change(layer, least_certainty=0.5)
    assert all_styles(layer) == own
    for width in (3, 4):
        show(layer, views.CLUSTERS)
        categories = layer.renderer().categories()
        symbol = categories[1].symbol().clone()
        symbol.symbolLayer(0).setStrokeWidth(width)
        layer.renderer().updateCategorySymbol(1, symbol)
        if is_left:
            show(layer, views.RUNNER_UP)
        change(layer, f"Town {width}")
    kept = "Clusters, as you changed it", "Clusters, as you changed it (2)"
    assert all_styles(layer) == own | {*kept}
    for name, width in zip(kept, (3, 4), strict=True):
        layer.styleManager().setCurrentStyle(name)
        categories = layer.renderer().categories()
        assert categories[1].symbol().symbolLayer(0).strokeWidth() == width
        assert Description.from_layer(layer).clusters[0].name == "Town 4"
