"""Saving a style as a layer's default. That survives dialogs, batches, models and qgis_process."""

from dataclasses import replace
from pathlib import Path

from qgis.core import Qgis, QgsMapLayerStyle, QgsProviderRegistry, QgsVectorLayer

from ...geodemo_cluster import Note
from ..job import Job
from ..layers.destinations import place_of_layer, taking_turns
from ..resources import tr
from .description import Description
from .documents import amended
from .views import FADED, views_of

STYLE_NAME = "GeoDemo Cluster"  # of a style that is no view; also the comment on all our styles
SHARES_STYLE_FILE = "geodemo/shares_style_file"


def save_style(layer: QgsVectorLayer) -> str:
    """Into the GeoPackage or database, or as a .qml beside other files. Returns any error."""
    sidecar = style_file(layer)
    if sidecar is not None:
        return _save_beside(layer, sidecar)
    return _save_in_database(layer) if _keeps_styles(layer) else ""


def save_output_style(job: Job, layer: QgsVectorLayer) -> None:
    """`save_style`, unless the file would be an input's style too."""
    sidecar = style_file(layer)
    of_inputs = [
        Path(place.container).with_suffix(".qml").resolve() for place in job.inputs if place.is_file
    ]
    if sidecar is not None and sidecar.resolve() in of_inputs:
        layer.setCustomProperty(SHARES_STYLE_FILE, True)  # later saves must spare it too
    with taking_turns():
        error = save_style(layer)
    if error:
        job.note([Note("style", tr("The style was not saved: {}").format(error), True)])


def style_file(layer: QgsVectorLayer) -> Path | None:
    if _keeps_styles(layer):
        return None
    place = place_of_layer(layer)
    return Path(place.container).with_suffix(".qml") if place and place.is_file else None


def _keeps_styles(layer: QgsVectorLayer) -> bool:
    capabilities = layer.dataProvider().styleStorageCapabilities()
    return bool(capabilities & Qgis.ProviderStyleStorageCapability.SaveToDatabase)


def _styles(layer: QgsVectorLayer, with_views: bool) -> dict[str, str]:
    """By name, the default first. Whichever view is on show, a file opens in the first."""
    current, description = QgsMapLayerStyle(), Description.of(layer)
    current.readFromLayer(layer)
    if description is None:
        return {STYLE_NAME: current.xmlData()}
    whole = replace(description, least_certainty=0)
    views, shown = views_of(layer, whole), layer.styleManager().currentStyle()
    if shown not in views:
        styles = {STYLE_NAME: amended(current.xmlData(), whole)}
    elif shown == FADED and whole == description:
        styles = {FADED: current.xmlData()}
    else:
        styles = {FADED: amended(current.xmlData(), whole, views[FADED].style())}
    for name, view in views.items():
        if with_views and view.cluster is None and name not in styles:
            styles[name] = view.style()
    return styles


def _save_beside(layer: QgsVectorLayer, sidecar: Path) -> str:
    if layer.customProperty(SHARES_STYLE_FILE):
        return tr("{} would restyle the input, which has the same name.").format(sidecar)
    (style,) = _styles(layer, with_views=False).values()
    try:
        sidecar.write_text(style, encoding="utf-8")
    except OSError as error:
        return f"{sidecar}: {error.strerror}"
    return ""


def _save_in_database(layer: QgsVectorLayer) -> str:
    styles = _styles(layer, with_views=True)
    own, ids, names, comments, _ = layer.listStylesInDatabase()
    for style_id, name, comment in list(zip(ids, names, comments, strict=True))[: max(own, 0)]:
        if comment == STYLE_NAME and name not in styles:  # left by an earlier result in this table
            layer.deleteStyleFromDatabase(style_id)
    registry, source = QgsProviderRegistry.instance(), (layer.providerType(), layer.source())
    for order, (name, style) in enumerate(styles.items()):
        if not registry.saveStyle(*source, style, "", name, STYLE_NAME, "", order == 0, ""):
            return tr("the file or database is read-only, or in use.")
    return ""
