"""Outlines and seams must not hide the colours of areas that are small on the page."""

import numpy as np
import pytest
from every_algorithm import banded, run_on
from helpers import make_layer
from qgis.core import (
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
)
from qgis.PyQt.QtCore import QSize

STYLED = [
    ("fgwc", "OUTPUT"),
    ("market", "OUTPUT"),
    ("change", "OUTPUT"),
    ("lookalikes", "OUTPUT"),
    ("regions", "OUTPUT"),
    ("regions", "DISSOLVED"),
    ("catchments", "OUTPUT"),
]


def drawn(layer, side, has_scale=True):
    """The colours inside a square layer that is drawn `side` pixels wide."""
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(layer.crs())
    settings.setOutputSize(QSize(side, side))
    settings.setOutputDpi(96)
    settings.setExtent(layer.extent())
    if has_scale:  # a canvas and a layout give it, but a script may not
        scope = QgsExpressionContextUtils.mapSettingsScope(settings)
        settings.setExpressionContext(QgsExpressionContext([scope]))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    image = job.renderedImage()
    pixels = np.frombuffer(image.constBits().asstring(4 * side**2), np.uint8)
    return pixels.reshape(side, side, 4)[..., :3].astype(float)


@pytest.mark.parametrize(("algorithm", "output"), STYLED)
def test_small_areas_keep_their_colours(algorithm, output):
    source = make_layer(*banded(12))
    more = {"TARGETS": make_layer(*banded(2))} if algorithm == "lookalikes" else {}
    layer = run_on(algorithm, source, **more, **{output: "TEMPORARY_OUTPUT"})[output]
    layer.setLabelsEnabled(False)
    true = drawn(layer, 12 * 61)[30::61, 30::61].mean(axis=(0, 1))
    is_dark = algorithm == "catchments" or output == "DISSOLVED"
    for has_scale in (True,) if is_dark else (True, False):
        small = drawn(layer, 11 if output == "DISSOLVED" else 41, has_scale).mean(axis=(0, 1))
        assert abs(small - true).max() < 12


def test_large_areas_are_outlined():
    picture = drawn(run_on("fgwc", make_layer(*banded()))["OUTPUT"], 600).sum(axis=2)
    assert picture[98:103, 50].max() > picture[[50, 150], 50].max() + 50
