"""Styles as QML text, changed without touching the layer."""

from qgis.core import QgsFeatureRenderer, QgsMapLayerStyle, QgsReadWriteContext, QgsVectorLayer
from qgis.PyQt.QtXml import QDomDocument

from .description import PROPERTY, Description


class StyleDocument:
    """A layer's style as QML.

    It is kept whole, since QGIS resets the map tip and most else that a named style leaves out.
    """

    def __init__(self, text: str) -> None:
        self._document = QDomDocument()
        self._document.setContent(text)
        self._root = self._document.documentElement()

    @classmethod
    def from_layer(cls, layer: QgsVectorLayer) -> "StyleDocument":
        style = QgsMapLayerStyle()
        style.readFromLayer(layer)
        return cls(style.xmlData())

    def text(self) -> str:
        return self._document.toString()

    def set_renderer(self, renderer: QgsFeatureRenderer) -> "StyleDocument":
        self._root.removeChild(self._root.firstChildElement("renderer-v2"))
        self._root.appendChild(renderer.save(self._document, QgsReadWriteContext()))
        return self

    def without_properties(self) -> "StyleDocument":
        """Drop the custom properties, so that showing this style leaves the layer's own."""
        self._root.removeChild(self._root.firstChildElement("customproperties"))
        return self

    def set_description(self, description: Description) -> None:
        properties = self._root.firstChildElement("customproperties").firstChildElement("Option")
        option = properties.firstChildElement("Option")
        while not option.isNull():
            if option.attribute("name") == PROPERTY:
                option.setAttribute("value", description.text)
            option = option.nextSiblingElement("Option")

    def replace_map_tip(self, old: str, new: str) -> None:
        tip = self._root.firstChildElement("mapTip").firstChild()
        if tip.nodeValue() == old:
            tip.setNodeValue(new)
