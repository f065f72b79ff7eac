"""The ways to draw a result."""

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsProperty,
    QgsRendererCategory,
    QgsSymbol,
    QgsVectorLayer,
)

from ...geodemo_cluster.notes import counted
from ...geodemo_cluster.report.colours import GREY
from ..resources import tr
from .description import Description
from .symbols import symbol_for

FAINTEST = 35  # per cent opacity of an area that is equally in all clusters


def style_result(layer: QgsVectorLayer, description: Description) -> None:
    """Give a new result layer its description and its looks."""
    description.store(layer)
    if layer.isSpatial():
        layer.setRenderer(faded_clusters(layer, description))


def faded_clusters(layer: QgsVectorLayer, description: Description) -> QgsCategorizedSymbolRenderer:
    certainty = QgsExpression.quotedColumnRef(description.fields["u_max"])
    least = 1 / len(description.clusters)
    opacity = f"scale_linear({certainty}, {least:.4f}, 0.9, {FAINTEST}, 100)"
    categories = []
    for cluster in description.clusters:
        symbol = symbol_for(layer, cluster.colour)
        symbol.setDataDefinedProperty(
            QgsSymbol.Property.Opacity, QgsProperty.fromExpression(opacity)
        )
        label = f"{cluster.name} ({counted(cluster.size, 'area')})"
        categories.append(QgsRendererCategory(cluster.code, symbol, label))
    rest = layer.featureCount() - sum(cluster.size for cluster in description.clusters)
    if rest > 0:
        label = f"{tr('No cluster')} ({counted(rest, 'area')})"
        categories.append(QgsRendererCategory(None, symbol_for(layer, GREY), label))
    return QgsCategorizedSymbolRenderer(description.fields["cluster"], categories)
