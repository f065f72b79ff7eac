"""Styles for regions, in which neighbours differ."""

from collections import defaultdict

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsFillSymbol,
    QgsRendererCategory,
    QgsSymbol,
    QgsVectorLayer,
)

from ...geodemo_cluster import Regions
from ...geodemo_cluster.classification import GREY
from ...geodemo_cluster.report import region_colours
from ..resources import tr
from .symbols import INK, marked, recoloured, symbol_for, thin_when_small
from .uses import label_by

MAX_NAMED = 200  # regions with a line of their own in the legend


def style_areas(layer: QgsVectorLayer, field: str, regions: Regions) -> None:
    """Colour the areas by region. Totals have none and are not drawn, as they would cover all."""
    if layer.isSpatial():
        _categorise(layer, field, regions, symbol_for(layer, GREY), hatched=False)


def style_outlines(layer: QgsVectorLayer, field: str, regions: Regions) -> None:
    """Draw the dissolved regions with their numbers, and hatch those that miss a limit."""
    if not layer.isSpatial():
        return
    symbol = symbol_for(layer, GREY, len(regions.labels))
    label_by(layer, field)
    settings = layer.labeling().settings()
    if layer.geometryType() == Qgis.GeometryType.Polygon:
        width = "0.25" if regions.n_regions <= MAX_NAMED else "0.05"
        symbol = QgsFillSymbol.createSimple({"outline_color": INK, "outline_width": width})
        thin_when_small(symbol.symbolLayer(0), layer)
    else:
        settings.geometryGenerator, settings.geometryGeneratorEnabled = "centroid($geometry)", True
        settings.geometryGeneratorType = Qgis.GeometryType.Point
        settings.placement = Qgis.LabelPlacement.OverPoint
    layer.labeling().setSettings(settings)
    layer.setLabelsEnabled(regions.n_regions <= MAX_NAMED)
    _categorise(layer, field, regions, symbol, hatched=True)


def _categorise(
    layer: QgsVectorLayer, field: str, regions: Regions, symbol: QgsSymbol, hatched: bool
) -> None:
    classes, are_named = defaultdict(list), regions.n_regions <= MAX_NAMED
    pairs = zip(region_colours(regions), regions.outside.tolist(), strict=True)
    for number, (colour, misses) in enumerate(pairs, 1):
        classes[number * are_named, colour, misses].append(number)
    categories = []
    for (number, colour, misses), numbers in classes.items():
        label = tr("Region {}").format(number) if number else tr("Regions of this colour")
        label += tr(" (outside the limits)") * misses
        drawn = recoloured(symbol, colour)
        drawn = marked(drawn, layer) if misses and hatched else drawn
        categories.append(QgsRendererCategory(number or numbers, drawn, label))
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))
