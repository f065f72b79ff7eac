"""Styles as QML text, changed without touching the layer."""

from qgis.core import (
    Qgis,
    QgsFeatureRenderer,
    QgsReadWriteContext,
    QgsSymbol,
    QgsVectorLayer,
    QgsVectorLayerSelectionProperties,
)
from qgis.PyQt.QtXml import QDomDocument, QDomElement

from .description import PROPERTY, Description


def draw_selection_with(symbol: QgsSymbol, properties: QgsVectorLayerSelectionProperties) -> None:
    properties.setSelectionRenderingMode(Qgis.SelectionRenderingMode.CustomSymbol)
    properties.setSelectionSymbol(symbol)


class StyleDocument:
    """A layer's style as QML.

    It is kept whole, since QGIS resets the map tip and most else that a named style leaves out.
    """

    def __init__(self, content: str | QDomDocument) -> None:
        self._document = QDomDocument() if isinstance(content, str) else content
        if isinstance(content, str):
            self._document.setContent(content)
        self._root = self._document.documentElement()

    @classmethod
    def from_layer(cls, layer: QgsVectorLayer) -> "StyleDocument":
        # Not by way of text, which Qt takes long to write when it holds a large classification.
        layer.exportNamedStyle(document := QDomDocument())
        return cls(document)

    def text(self) -> str:
        return self._document.toString()

    def renderer(self) -> QgsFeatureRenderer | None:
        element = self._root.firstChildElement("renderer-v2")
        return QgsFeatureRenderer.load(element, QgsReadWriteContext())

    def set_renderer(self, renderer: QgsFeatureRenderer) -> "StyleDocument":
        self._root.removeChild(self._root.firstChildElement("renderer-v2"))
        self._root.appendChild(renderer.save(self._document, QgsReadWriteContext()))
        return self

    def set_selection(self, symbol: QgsSymbol) -> "StyleDocument":
        self._root.removeChild(self._root.firstChildElement("selection"))
        properties = QgsVectorLayerSelectionProperties()
        draw_selection_with(symbol, properties)
        properties.writeXml(self._root, self._document, QgsReadWriteContext())
        return self

    def without_properties(self) -> "StyleDocument":
        """Drop the custom properties, so that showing this style leaves the layer's own."""
        self._root.removeChild(self._root.firstChildElement("customproperties"))
        return self

    def description_text(self) -> str:
        return self._description().attribute("value")

    def set_description(self, description: Description) -> None:
        if not (option := self._description()).isNull():
            option.setAttribute("value", description.stored_text)

    def _description(self) -> QDomElement:
        """Find the property that holds the description, which is null if there is none."""
        properties = self._root.firstChildElement("customproperties").firstChildElement("Option")
        option = properties.firstChildElement("Option")
        while not option.isNull() and option.attribute("name") != PROPERTY:
            option = option.nextSiblingElement("Option")
        return option

    def replace_map_tip(self, old: str, new: str) -> None:
        tip = self._root.firstChildElement("mapTip").firstChild()
        if tip.nodeValue() == old:
            tip.setNodeValue(new)
