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
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor

OUTLINE_FROM = 0.003  # metres on the page that an area must span to get an outline
INK, CLEAR = "#1a1a1a", "0,0,0,0"


def symbol_for(layer: QgsVectorLayer, colour: str, count: int | None = None) -> QgsSymbol:
    """Make a symbol of one colour for a layer's kind of geometry.

    Points shrink as their `count` grows. Giving it saves asking the layer, which may scan.
    """
    if layer.geometryType() == Qgis.GeometryType.Point:
        marker = QgsMarkerSymbol.createSimple({"color": colour, "outline_style": "no", "size": "3"})
        count = layer.featureCount() if count is None else count
        size = min(max(120 / max(count, 1) ** 0.5, 0.7), 3)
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


def recoloured(symbol: QgsSymbol, colour: str) -> QgsSymbol:
    copy = symbol.clone()
    copy.setColor(QColor(colour))
    return copy


def whitened(symbol: QgsSymbol, strength: str) -> QgsSymbol:
    """A copy whose colour fades to solid white as the expression `strength` falls from 1 to 0."""
    copy, keys = symbol.clone(), QgsSymbolLayer.Property
    copy.symbolLayer(0).setDataDefinedProperty(
        keys.StrokeColor if symbol.type() == Qgis.SymbolType.Line else keys.FillColor,
        QgsProperty.fromExpression(f"color_mix_rgb('#ffffff', @symbol_color, {strength})"),
    )
    return copy


def outlined(symbol: QgsSymbol, colour: str) -> QgsSymbol:
    """A copy with a dark edge, around the colour that an expression gives."""
    copy, keys = symbol.clone(), QgsSymbolLayer.Property
    own, is_line = copy.symbolLayer(0), symbol.type() == Qgis.SymbolType.Line
    own.setDataDefinedProperty(
        keys.StrokeColor if is_line else keys.FillColor, QgsProperty.fromExpression(colour)
    )
    if is_line:
        casing = QgsLineSymbol.createSimple({"color": INK, "width": "1.1"})
        copy.insertSymbolLayer(0, casing.symbolLayer(0).clone())
    else:
        own.setDataDefinedProperty(keys.StrokeStyle, QgsProperty())
        own.setStrokeStyle(Qt.PenStyle.SolidLine)
        own.setStrokeColor(QColor(INK))
        own.setStrokeWidth(0.3)
    return copy


def marked(symbol: QgsSymbol, condition: str | None = None) -> QgsSymbol:
    """A copy with dark hatching, a ring or dashes, for the features that meet the condition."""
    if symbol.type() == Qgis.SymbolType.Marker:
        ink = QgsMarkerSymbol.createSimple(
            {"color": CLEAR, "outline_color": INK, "outline_width": "0.3", "size": "3"}
        )
        ink.setDataDefinedSize(symbol.dataDefinedSize())
    elif symbol.type() == Qgis.SymbolType.Line:
        ink = QgsLineSymbol.createSimple({"color": INK, "width": "0.3", "line_style": "dot"})
    else:
        ink = QgsFillSymbol.createSimple(
            {"color": INK, "style": "b_diagonal", "outline_color": INK, "outline_width": "0.2"}
        )
    mark = ink.symbolLayer(0).clone()
    mark.setLocked(True)  # keeps its colour when the symbol is recoloured
    if condition:
        # Legends ignore `LayerEnabled`, so there the mark is clear.
        inked = f"if(try({condition}), '{INK}', '{CLEAR}')"
        expressions = {
            QgsSymbolLayer.Property.LayerEnabled: f"coalesce({condition}, false)",
            QgsSymbolLayer.Property.StrokeColor: inked,
        }
        if symbol.type() == Qgis.SymbolType.Fill:
            expressions[QgsSymbolLayer.Property.FillColor] = inked
        for key, expression in expressions.items():
            mark.setDataDefinedProperty(key, QgsProperty.fromExpression(expression))
    copy = symbol.clone()
    copy.appendSymbolLayer(mark)
    return copy
