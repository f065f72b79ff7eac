"""Variable tables as layers of the project, each of which remembers its layer of areas."""

from pathlib import Path

from qgis.core import QgsDataProvider, QgsMapLayer, QgsProject, QgsVectorLayer

from ...processing_provider.layers.places import Place, layers_at
from ...processing_provider.resources import tr
from .table import profile_tables_folder

AREAS_ID = "geodemo/variables_of"  # a property of the table, which projects store


def areas_and_table(layer: QgsMapLayer) -> tuple[QgsVectorLayer, QgsVectorLayer] | None:
    """The areas and their variable table, given either of them."""
    project = QgsProject.instance()
    for table in project.mapLayers().values():
        areas = project.mapLayer(table.customProperty(AREAS_ID, ""))
        if areas is not None and layer.id() in (areas.id(), table.id()):
            return areas, table
    return None


def set_variable_table(path: str, areas: QgsVectorLayer) -> None:
    """Make a CSV file the areas' table. With an empty path, they have none any more."""
    project, pair = QgsProject.instance(), areas_and_table(areas)
    earlier = pair[1] if pair else None
    if earlier is not None:
        earlier.removeCustomProperty(AREAS_ID)
    project.setDirty(True)
    if not path:
        return
    loaded = layers_at(Place(path), project, being_edited=False)
    if free := [layer for layer in loaded if areas_and_table(layer) is None]:
        table = free[0]
    elif earlier is not None and _is_replaceable(earlier):
        table = earlier
        reload_from(table, path, "ogr")
    else:
        name = tr("Variables of {}").format(areas.name())
        table = project.addMapLayer(QgsVectorLayer(path, name, "ogr"))
    table.setCustomProperty(AREAS_ID, areas.id())


def _is_replaceable(table: QgsVectorLayer) -> bool:
    """Whether a table's layer only shows an earlier draft, and not a file of the user's own."""
    return Path(table.source()).parent == profile_tables_folder() and not table.isEditable()


def reload_from(layer: QgsVectorLayer, source: str, provider: str) -> None:
    """Make a layer read its rows and columns afresh, from the given source."""
    layer.reload()  # closes the handles that still hold the earlier contents
    layer.setDataSource(source, layer.name(), provider, QgsDataProvider.ProviderOptions())
