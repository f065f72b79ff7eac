"""Symbols that suit the geometry and the number of features."""

from qgis.core import (
    Qgis,
    QgsFillSymbol,
    QgsLineSymbol,
    QgsMarkerSymbol,
    QgsProperty,
    QgsSimpleFillSymbolLayer,
    QgsSymbol,
    QgsSymbolLayer,
    QgsUnitTypes,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor

# Millimetres on the page that an area spans as its outline starts to show, and once it is whole.
PALE_OUTLINE_SPANS, DARK_OUTLINE_SPANS = (3, 12), (1, 12)
OUTLINE_WHITENESS = 0.55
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
    # A small area's outline has its own colour. With none, the background would show in the seams.
    symbol = QgsFillSymbol.createSimple(
        {"color": colour, "outline_color": "white", "outline_width": "0"}
    )
    span, (least, most) = _span(layer), PALE_OUTLINE_SPANS
    whiteness = f"scale_linear({span}, {least}, {most}, 0, {OUTLINE_WHITENESS})"
    edge = f"color_mix_rgb(@symbol_color, '#ffffff', {whiteness})"
    symbol.symbolLayer(0).setDataDefinedProperty(
        QgsSymbolLayer.Property.StrokeColor,
        QgsProperty.fromExpression(f"if({span} > {least}, {edge}, @symbol_color)"),
    )
    return symbol


def thin_when_small(fill: QgsSimpleFillSymbolLayer, layer: QgsVectorLayer) -> None:
    """Make a dark outline thinner round areas that are small on the page, which it would hide."""
    whole, (least, most) = fill.strokeWidth(), DARK_OUTLINE_SPANS
    width = f"scale_linear({_span(layer)}, {least}, {most}, {whole / 25:g}, {whole:g})"
    fill.setDataDefinedProperty(
        QgsSymbolLayer.Property.StrokeWidth, QgsProperty.fromExpression(width)
    )


def _span(layer: QgsVectorLayer) -> str:
    """Make an expression for an area's height on the page in millimetres, or NULL with no scale."""
    unit = QgsUnitTypes.fromUnitToUnitFactor(layer.crs().mapUnits(), Qgis.DistanceUnit.Millimeters)
    return f"bounds_height($geometry) * {unit:.9g} / @map_scale"


def recoloured(symbol: QgsSymbol, colour: str) -> QgsSymbol:
    copy = symbol.clone()
    copy.setColor(QColor(colour))
    return copy


def without_outline(symbol: QgsSymbol) -> QgsSymbol:
    """A copy that does not spread over its small neighbours, as an outline does."""
    copy = symbol.clone()
    if symbol.type() == Qgis.SymbolType.Fill:
        copy.symbolLayer(0).setStrokeStyle(Qt.PenStyle.NoPen)
    return copy


def whitened(symbol: QgsSymbol, strength: str) -> QgsSymbol:
    """A copy whose colour fades to solid white as the expression `strength` falls from 1 to 0."""
    copy, keys = symbol.clone(), QgsSymbolLayer.Property
    own, faded = copy.symbolLayer(0), f"color_mix_rgb('#ffffff', @symbol_color, {strength})"
    if symbol.type() == Qgis.SymbolType.Fill:
        edge = own.dataDefinedProperties().property(keys.StrokeColor).expressionString()
        edge = edge.replace("@symbol_color", faded)
        own.setDataDefinedProperty(keys.StrokeColor, QgsProperty.fromExpression(edge))
    own.setDataDefinedProperty(
        keys.StrokeColor if symbol.type() == Qgis.SymbolType.Line else keys.FillColor,
        QgsProperty.fromExpression(faded),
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
        own.setDataDefinedProperty(keys.StrokeColor, QgsProperty())
        own.setStrokeStyle(Qt.PenStyle.SolidLine)
        own.setStrokeColor(QColor(INK))
        own.setStrokeWidth(0.3)
    return copy


def marked(symbol: QgsSymbol, layer: QgsVectorLayer, condition: str | None = None) -> QgsSymbol:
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
        if not condition:  # with a width that varies, a legend would not leave the mark clear
            thin_when_small(ink.symbolLayer(0), layer)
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
            edge = f"if(try({_span(layer)} < {PALE_OUTLINE_SPANS[0]}), '{CLEAR}', {inked})"
            expressions[QgsSymbolLayer.Property.FillColor] = inked
            expressions[QgsSymbolLayer.Property.StrokeColor] = edge
        for key, expression in expressions.items():
            mark.setDataDefinedProperty(key, QgsProperty.fromExpression(expression))
    copy = symbol.clone()
    copy.appendSymbolLayer(mark)
    return copy
