"""Styles as QML text, made and changed without touching the layer."""

from qgis.core import Qgis, QgsFeatureRenderer, QgsReadWriteContext
from qgis.PyQt.QtXml import QDomDocument

from .description import PROPERTY, Description


def symbology_only(renderer: QgsFeatureRenderer) -> str:
    """A style that leaves the layer's description, labels, aliases and forms as they are."""
    document = QDomDocument("qgis")
    root = document.createElement("qgis")
    root.setAttribute("version", Qgis.version())
    root.setAttribute("styleCategories", "Symbology")
    root.appendChild(renderer.save(document, QgsReadWriteContext()))
    document.appendChild(root)
    return document.toString()


def amended(style: str, description: Description, symbology: str | None = None) -> str:
    """A whole style with another description, and perhaps another style's renderer."""
    document = _parsed(style)
    root = document.documentElement()
    properties = root.firstChildElement("customproperties").firstChildElement("Option")
    option = properties.firstChildElement("Option")
    while not option.isNull():
        if option.attribute("name") == PROPERTY:
            option.setAttribute("value", description.text())
        option = option.nextSiblingElement("Option")
    if symbology is not None:
        other = _parsed(symbology)
        renderer = other.documentElement().firstChildElement("renderer-v2")
        root.replaceChild(
            document.importNode(renderer, True), root.firstChildElement("renderer-v2")
        )
    return document.toString()


def _parsed(style: str) -> QDomDocument:
    document = QDomDocument()
    document.setContent(style)
    return document
