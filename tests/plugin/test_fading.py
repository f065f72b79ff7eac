"""Pale colours are solid: a map looks the same whatever lies beneath it."""

import shutil

import numpy as np
import pytest
from geodemo.geodemo_cluster.classification.colours import paled, to_rgb
from geodemo.processing_provider.styling import views
from geodemo.processing_provider.styling.description import Description
from geodemo.processing_provider.styling.symbols import INK
from geodemo.processing_provider.styling.uses import TINT
from helpers import box, grid, make_layer, on_grid, run
from made_results import made_result
from qgis.core import (
    QgsFillSymbol,
    QgsGeometry,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsPointXY,
    QgsSymbolLayerUtils,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QSize
from qgis.PyQt.QtGui import QColor
from real_layers import ROOT


def colours_over_black(layer, points):
    """The red, green and blue at some points, with a black layer beneath."""
    extent = layer.extent().buffered(layer.extent().width() / 10)
    beneath = make_layer({"a": [1.0]}, [QgsGeometry.fromRect(extent).asWkt()])
    beneath.renderer().setSymbol(QgsFillSymbol.createSimple({"color": "black"}))
    settings = QgsMapSettings()
    settings.setLayers([layer, beneath])
    settings.setDestinationCrs(layer.crs())
    settings.setOutputSize(QSize(500, 500))
    settings.setOutputDpi(300)
    settings.setExtent(extent)
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    image, pixels = job.renderedImage(), map(settings.mapToPixel().transform, points)
    return np.array([image.pixelColor(int(p.x()), int(p.y())).getRgb()[:3] for p in pixels])


def assert_fades_to_white(layer):
    clusters = {group.code: group for group in Description.from_layer(layer).clusters}
    areas = [f for f in layer.getFeatures() if f["cluster"] in clusters]
    strengths = np.interp([f["u_max"] for f in areas], [1 / len(clusters), 0.9], [0.35, 1])
    full = np.array([255 * to_rgb(clusters[f["cluster"]].colour) for f in areas])
    found = colours_over_black(layer, [f.geometry().centroid().asPoint() for f in areas])
    np.testing.assert_allclose(found, 255 - strengths[:, None] * (255 - full), atol=1.5)
    assert strengths.min() < 0.9


@pytest.mark.parametrize("kind", ["MultiPolygon", "Point"])
def test_uncertain_areas_fade_to_white(kind):
    assert_fades_to_white(made_result(kind=kind))


def test_lines_fade_in_a_saved_style(tmp_path):
    columns, _ = grid()
    lines = [f"LINESTRING({x} {y},{x + 5} {y})" for x in range(0, 72, 9) for y in range(0, 72, 9)]
    given = on_grid(make_layer(columns, lines, kind="LineString"))
    assert_fades_to_white(run("fgwc", given, OUTPUT=str(tmp_path / "lines.gpkg")).layer)


def test_the_legend_has_full_colours():
    layer = made_result()
    pairs = zip(layer.renderer().categories(), Description.from_layer(layer).clusters, strict=False)
    for category, cluster in pairs:
        icon = QgsSymbolLayerUtils.symbolPreviewPixmap(category.symbol(), QSize(32, 32))
        assert icon.toImage().pixelColor(16, 16) == QColor(cluster.colour)


def test_a_layer_saved_with_transparency_opens_whole_and_is_solid_once_redrawn(tmp_path):
    for file in (ROOT / "tests/plugin/fixtures").glob("result_v2.*"):
        shutil.copy(file, tmp_path)
    layer = QgsVectorLayer(str(tmp_path / "result_v2.geojson"))
    description = Description.from_layer(layer)
    views.list_views(layer, description)
    assert layer.styleManager().currentStyle() == views.FADED
    assert set(layer.styleManager().styles()) == set(views.views_of(layer, description))
    layer.startEditing()  # its areas are all certain
    layer.changeAttributeValue(next(layer.getFeatures()).id(), layer.fields().indexOf("u_max"), 0.5)
    views.redescribe(layer, description, description)
    assert_fades_to_white(layer)
    layer.rollBack()


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_catchments_are_solid_and_their_overlaps_show(suffix, tmp_path):
    result = run("fgwc", on_grid(make_layer(*grid()))).layer
    shapes = [box(500, 500, 1000), box(0, 0, 8000), box(6000, 6000, 3000), box(9000, 0, 1000)]
    given = {"INPUT": result, "CATCHMENTS": make_layer({"n": [1, 2, 3, 4]}, shapes), "REPORT": None}
    outcome = run("catchments", given, OUTPUT=str(tmp_path / f"mix.{suffix}"))
    tints = {g.code: paled(g.colour, TINT) for g in Description.from_layer(result).clusters}
    expected = [tints.get(code, paled("#c8c8c8", TINT)) for code in outcome.column("largest")]
    assert expected[0] != expected[1] or expected[2] != expected[1]
    inside = [(1200, 1200), (2000, 6000), (6500, 6500), (9800, 200)]
    covered_border = (8000, 6500)
    outcome.layer.setLabelsEnabled(False)
    found = colours_over_black(outcome.layer, [QgsPointXY(*p) for p in (*inside, covered_border)])
    assert [QColor(*rgb).name() for rgb in found.tolist()] == [*expected, INK]
