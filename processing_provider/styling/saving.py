"""Saving a style as a layer's default. That survives dialogs, batches, models and qgis_process."""

from pathlib import Path

from qgis.core import Qgis, QgsVectorLayer

from ...geodemo_cluster import Note
from ..job import Job
from ..layers.destinations import place_of_layer, taking_turns
from ..resources import tr

STYLE_NAME = "GeoDemo Cluster"


def save_style(layer: QgsVectorLayer) -> str:
    """Into the GeoPackage or database, or as a .qml beside other files. Returns any error."""
    sidecar = style_file(layer)
    if sidecar is not None:
        message, saved = layer.saveNamedStyle(str(sidecar))
        return "" if saved else message
    if not _keeps_styles(layer):
        return ""
    if hasattr(layer, "saveStyleToDatabaseV2"):  # from QGIS 3.44
        return layer.saveStyleToDatabaseV2(STYLE_NAME, "", True, "")[1]
    return layer.saveStyleToDatabase(STYLE_NAME, "", True, "") or ""


def style_file(layer: QgsVectorLayer) -> Path | None:
    place = place_of_layer(layer)
    if place is None or not place.is_file or _keeps_styles(layer):
        return None
    return Path(place.container).with_suffix(".qml")


def _keeps_styles(layer: QgsVectorLayer) -> bool:
    capabilities = layer.dataProvider().styleStorageCapabilities()
    return bool(capabilities & Qgis.ProviderStyleStorageCapability.SaveToDatabase)


def save_output_style(job: Job, layer: QgsVectorLayer) -> None:
    """`save_style`, unless the file would be an input's style too."""
    sidecar = style_file(layer)
    of_inputs = [
        Path(place.container).with_suffix(".qml").resolve() for place in job.inputs if place.is_file
    ]
    if sidecar is not None and sidecar.resolve() in of_inputs:
        error = tr("{} would restyle the input, which has the same name.").format(sidecar)
    else:
        with taking_turns():
            error = save_style(layer)
    if error:
        job.note([Note("style", tr("The style was not saved: {}").format(error), True)])
