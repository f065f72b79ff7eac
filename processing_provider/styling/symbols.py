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
        marker = QgsMarkerSymbol.createSimple({"color": colour, "outline_style": "no", "size": "3"})
        size = min(max(120 / max(layer.featureCount(), 1) ** 0.5, 0.7), 3)
        in_map = f"if($geometry IS NULL, 3, {size:.1f})"  # the legend keeps the full size
        marker.setDataDefinedSize(QgsProperty.fromExpression(in_map))
        return marker
    if layer.geometryType() == Qgis.GeometryType.Line:
        return QgsLineSymbol.createSimple({"color": colour, "width": "0.5"})
    symbol = QgsFillSymbol.createSimple(
        {"color": colour, "outline_color": "255,255,255,200", "outline_width": "0.1"}
    )
    metres = QgsUnitTypes.fromUnitToUnitFactor(layer.crs().mapUnits(), Qgis.DistanceUnit.Meters)
    tiny = f"bounds_height($geometry) * {metres / OUTLINE_FROM:.6g} < @map_scale"
    symbol.symbolLayer(0).setDataDefinedProperty(
        QgsSymbolLayer.Property.StrokeStyle,
        QgsProperty.fromExpression(f"if({tiny}, 'no', 'solid')"),
    )
    return symbol
