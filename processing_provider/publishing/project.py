"""Adding the published layer to the project."""

from qgis.core import QgsProcessingContext, QgsProcessingUtils, QgsProject, QgsVectorLayer

from ..resources import tr

COPY_OF = "geodemo_copy_of"  # a Qt property of a published layer: the id of its result


def open_copy(path: str, name: str, project: QgsProject) -> QgsVectorLayer:
    """Add the published file to the project: last, unticked, and not as the active layer."""
    layer = project.addMapLayer(QgsVectorLayer(path, tr("{} (published)").format(name)), False)
    node = project.layerTreeRoot().addLayer(layer)
    node.setItemVisibilityChecked(False)
    node.setExpanded(False)
    return layer


def opened_by_processing(key: str, context: QgsProcessingContext) -> QgsVectorLayer | None:
    """Find an output's layer, if the project has it or is about to."""
    layer, project = QgsProcessingUtils.mapLayerFromString(key, context, False), context.project()
    if layer is None or project is None:
        return None
    is_loading = any(map(context.willLoadLayerOnCompletion, (key, layer.id())))
    return layer if is_loading or project.mapLayer(layer.id()) else None
