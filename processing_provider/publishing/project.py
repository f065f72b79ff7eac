"""Adding a publication's layout to the project, with a layer that will be there when it reopens."""

from dataclasses import dataclass

from qgis.core import QgsProcessingContext, QgsProcessingUtils, QgsProject, QgsVectorLayer

from ...geodemo_cluster import Note
from ..layers.places import is_scratch
from ..resources import tr
from ..styling.description import Description
from .layout import Content, add_layout

COPY_OF = "geodemo_copy_of"  # a Qt property of a published layer: the id of its result


@dataclass(frozen=True)
class Published:
    """What the layout needs of a finished run."""

    content: Content
    written: Description  # of the published layer
    of_input: Description | None  # None if only some of the input's areas were published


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


def lay_out(
    published: Published,
    copy: QgsVectorLayer | None,
    result: QgsVectorLayer | None,
    project: QgsProject,
) -> Note:
    """Add the layout to the project, and return a note that says where to find it.

    The maps show the published copy, unless only the result is open or saved.
    """
    choices = [(copy, published.written), (result, published.of_input)]
    usable = [(layer, known) for layer, known in choices if layer is not None and known]
    if not usable:
        text = tr("The layout was not added to the project, since its layer is not opened there.")
        return Note("layout", text)
    layer, description = min(usable, key=lambda choice: is_scratch(choice[0]))
    name = add_layout(published.content, layer, description, project)
    text = tr("To edit the PDF, open the layout '{}' under Project > Layouts.").format(name)
    if is_scratch(layer):
        text += tr(" Its maps show a temporary layer. Make that permanent, or they will go blank.")
    return Note("layout", text, is_scratch(layer))
