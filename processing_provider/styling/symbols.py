"""Symbols that suit the geometry and the number of features."""

from qgis.core import (
    Qgis,
    QgsFillSymbol,
    QgsLineSymbol,
    QgsMarkerSymbol,
    QgsProperty,
    QgsSymbol,
    QgsSymbolLayer,
    QgsUnitTypes,
    QgsVectorLayer,
)

OUTLINE_FROM = 0.003  # metres on the page that an area must span to get an outline


def symbol_for(layer: QgsVectorLayer, colour: str) -> QgsSymbol:
    if layer.geometryType() == Qgis.GeometryType.Point:
        size = min(max(120 / max(layer.featureCount(), 1) ** 0.5, 0.7), 2.8)
        return QgsMarkerSymbol.createSimple(
            {"color": colour, "outline_style": "no", "size": f"{size:.1f}"}
        )
    if layer.geometryType() == Qgis.GeometryType.Line:
        return QgsLineSymbol.createSimple({"color": colour, "width": "0.5"})
    symbol = QgsFillSymbol.createSimple(
        {"color": colour, "outline_color": "255,255,255,200", "outline_width": "0.1"}
    )
    metres = QgsUnitTypes.fromUnitToUnitFactor(layer.crs().mapUnits(), Qgis.DistanceUnit.Meters)
    visible = f"bounds_height($geometry) * {metres / OUTLINE_FROM:.6g} > @map_scale"
    symbol.symbolLayer(0).setDataDefinedProperty(
        QgsSymbolLayer.Property.StrokeStyle,
        QgsProperty.fromExpression(f"if({visible}, 'solid', 'no')"),
    )
    return symbol
