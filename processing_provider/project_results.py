"""Finding the results among a project's layers."""

from pathlib import Path

from qgis import utils
from qgis.core import QgsApplication, QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QThread

from .styling.description import PROPERTY


def is_result(layer: QgsMapLayer | None) -> bool:
    """Tell whether a layer carries a classification."""
    return isinstance(layer, QgsVectorLayer) and bool(layer.customProperty(PROPERTY))


def is_emptied(layer: QgsVectorLayer) -> bool:
    """Tell whether a layer is a temporary one of a reopened project, which has no features."""
    if not layer.isValid():  # a large one was a file in one of Processing's temporary folders
        return any(part.startswith("processing_") for part in Path(layer.source()).parts)
    is_whole = layer.providerType() == "memory" and not layer.subsetString()
    return is_whole and not layer.dataProvider().featureCount()


def layers_by_likelihood(active: QgsMapLayer | None) -> list[QgsVectorLayer]:
    """List the project's vector layers: the active one, and then from the top of the legend."""
    listed = (node.layer() for node in QgsProject.instance().layerTreeRoot().findLayers())
    layers = dict.fromkeys([active, *listed, *QgsProject.instance().mapLayers().values()])
    return [each for each in layers if isinstance(each, QgsVectorLayer) and not is_emptied(each)]


def likeliest_result() -> QgsVectorLayer | None:
    """Choose the result that a dialog should start with. None on any thread but the desktop's."""
    if utils.iface is None or QThread.currentThread() != QgsApplication.instance().thread():
        return None
    return next(filter(is_result, layers_by_likelihood(utils.iface.activeLayer())), None)
