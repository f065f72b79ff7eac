"""Styles for the layers that describe a join, weights and stability."""

from collections.abc import Sequence

from qgis.core import (
    QgsExpression,
    QgsGraduatedSymbolRenderer,
    QgsLineSymbol,
    QgsRendererRange,
    QgsRuleBasedRenderer,
    QgsVectorLayer,
)

from ...geodemo_cluster.report import DOUBT_COLOURS, STABILITY_BREAKS
from ..resources import tr
from .symbols import symbol_for

# From ColorBrewer's sequential schemes.
BLUES = ("#9ecae1", "#4292c6", "#2171b5", "#08306b")
WITH_DATA, WITHOUT_DATA = "#b7c4cf", "#d55e00"


def _graduated(
    field: str, breaks: Sequence[float], symbols: list[object], form: str
) -> QgsGraduatedSymbolRenderer:
    ranges = [
        QgsRendererRange(low, high, symbol, f"{low:{form}} – {min(high, 1):{form}}")
        for low, high, symbol in zip(breaks, breaks[1:], symbols, strict=False)
    ]
    return QgsGraduatedSymbolRenderer(field, ranges)


def style_coverage(layer: QgsVectorLayer, fields: Sequence[str]) -> None:
    """Draw areas plainly, but for those with no value in any of the fields, which stand out."""
    columns = map(QgsExpression.quotedColumnRef, fields)
    is_empty = " AND ".join(f"{column} IS NULL" for column in columns) or "TRUE"
    root = QgsRuleBasedRenderer.Rule(None)
    for order, (colour, condition, label) in enumerate(
        [(WITH_DATA, "ELSE", tr("With data")), (WITHOUT_DATA, is_empty, tr("No data in any table"))]
    ):
        symbol = symbol_for(layer, colour)
        symbol.symbolLayer(0).setRenderingPass(order)
        root.appendChild(QgsRuleBasedRenderer.Rule(symbol, 0, 0, condition, label))
    layer.setRenderer(QgsRuleBasedRenderer(root))


def style_links(layer: QgsVectorLayer) -> None:
    """Draw links thicker and darker as their share of the influence grows."""
    symbols = [
        QgsLineSymbol.createSimple({"color": colour, "width": width, "capstyle": "round"})
        for colour, width in zip(BLUES, ("0.15", "0.3", "0.5", "0.8"), strict=True)
    ]
    layer.setRenderer(_graduated("share", (0, 0.1, 0.25, 0.5, 1.001), symbols, ".0%"))


def style_stability(layer: QgsVectorLayer, stability: str, elsa: str) -> None:
    """Add named styles for stability and ELSA. In both, the areas to doubt are darkest."""
    styles = layer.styleManager()
    for name, field, breaks, colours, form in (
        (tr("ELSA"), elsa, (0, 0.05, 0.1, 0.2, 0.4, 100), DOUBT_COLOURS, ".2f"),
        (tr("Stability"), stability, STABILITY_BREAKS, DOUBT_COLOURS[::-1], ".0%"),
    ):
        layer.setRenderer(_graduated(field, breaks, [symbol_for(layer, c) for c in colours], form))
        styles.addStyleFromLayer(name)
    first = styles.currentStyle()
    styles.setCurrentStyle(tr("Stability"))
    styles.removeStyle(first)
