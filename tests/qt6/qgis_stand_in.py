"""A `qgis` package whose Qt is real PyQt6, and whose own classes only stand in for QGIS's.

It has none of the patches with which QGIS eases old code on to Qt 6, so it is the stricter.
"""

import sys
from importlib import import_module
from types import ModuleType
from unittest.mock import MagicMock

from PyQt6 import sip
from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtGui import QColor, QIcon
from PyQt6.QtWidgets import QDockWidget, QToolButton, QWidget


def _invented(owner, name):
    if name.startswith("_"):
        raise AttributeError(name)
    setattr(owner, name, invented := MagicMock(name=name))
    return invented


class _InventingClass(type(QObject)):
    __getattr__ = _invented


class Anything(QObject, metaclass=_InventingClass):
    """Takes any arguments, and has any attribute."""

    __getattr__ = _invented

    def __init__(self, *_, **__):
        super().__init__()


class QgsProject(Anything):
    layersAdded, layersRemoved, layerWasAdded = pyqtSignal(), pyqtSignal(), pyqtSignal()
    layerWillBeRemoved, nameChanged = pyqtSignal(str), pyqtSignal()
    _only = None

    def __init__(self):
        super().__init__()
        self.layers = {}
        self.layerWasAdded = MagicMock()  # its slot names a C++ class of QGIS
        self.mapLayers, self.mapLayer = self.layers.copy, self.layers.get
        self.layerTreeRoot, self.findLayers = lambda: self, list

    @classmethod
    def instance(cls):
        cls._only = cls._only or cls()
        return cls._only


class QgsMapLayer(Anything):
    def name(self):
        return "Areas"

    def id(self):
        return "areas"


class QgsDockWidget(QDockWidget):
    def setToggleVisibilityAction(self, action):
        action.toggled.connect(self.setVisible)

    def setUserVisible(self, is_visible):
        self.setVisible(is_visible)


class QgsColorButton(QToolButton):
    colorChanged = pyqtSignal(QColor)

    def setColor(self, colour):
        self.color = lambda: colour

    def setColorDialogTitle(self, title):
        self.setWindowTitle(title)


class QgsProcessingMapLayerComboBox(QWidget):
    valueChanged = pyqtSignal()
    __getattr__ = _invented

    def __init__(self, _):
        super().__init__()


def _module(name, **content):
    sys.modules[name] = module = ModuleType(name)
    vars(module).update(content, __path__=[])
    return module


def _inventing_module(name, *classes, **content):
    module = _module(name, **{each.__name__: each for each in classes}, **content)

    def invent(attribute):
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        setattr(module, attribute, type(attribute, (Anything,), {}))
        return getattr(module, attribute)

    module.__getattr__ = invent
    return module


def install():
    _module("qgis", processing=MagicMock())
    _module("qgis.PyQt", sip=sip)
    for name in ("QtCore", "QtGui", "QtSvg", "QtTest", "QtWidgets", "QtXml"):
        sys.modules[f"qgis.PyQt.{name}"] = import_module(f"PyQt6.{name}")
    vector_layer = type("QgsVectorLayer", (QgsMapLayer,), {})
    core = _inventing_module("qgis.core", QgsProject, QgsMapLayer, vector_layer, NULL=None)
    core.QgsApplication.getThemeIcon = core.QgsIconUtils.iconForLayer = lambda _: QIcon()
    _inventing_module("qgis.gui", QgsDockWidget, QgsColorButton, QgsProcessingMapLayerComboBox)
    _inventing_module("qgis.utils")
    parts = {name: _inventing_module(f"osgeo.{name}") for name in ("gdal", "ogr", "osr")}
    _module("osgeo", **parts)
