"""Saving a layer's classification with its data, which Make Permanent and Save As do not do."""

import math
from dataclasses import replace

from qgis.core import (
    QgsExpression,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProject,
    QgsProviderRegistry,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType, QObject, pyqtSignal, pyqtSlot

from ..geodemo_cluster import InputError
from ..processing_provider.layers.datasets import open_dataset, select_rows
from ..processing_provider.layers.places import Place, layers_at, place_of_layer
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description
from ..processing_provider.styling.provenance import Provenance
from ..processing_provider.styling.saving import save_style_of_copy
from ..processing_provider.styling.views import redescribe, style_result
from .editing import saving_style
from .reading import number

SHORT_NAME = 10  # characters of a field's name in a Shapefile
COMPARED_FIELDS = 8


class CopyDescriber(QObject):
    """Gives a result's description and style to the files that QGIS saves from it."""

    warned = pyqtSignal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._fields: dict[str, list[str]] = {}  # of each temporary layer, by its id
        QgsProject.instance().layerWasAdded.connect(self._watch)
        for layer in QgsProject.instance().mapLayers().values():
            self._watch(layer)

    @pyqtSlot("QgsMapLayer*")
    def _watch(self, layer: QgsMapLayer) -> None:
        # A reopened project's temporary layer is empty, so no file is made from it.
        if layer.providerType() == "memory" and layer.featureCount():
            self._fields[layer.id()] = layer.fields().names()
            layer.updatedFields.connect(self._note_fields)
            layer.dataSourceChanged.connect(self._describe_permanent_layer)

    @pyqtSlot()
    def _note_fields(self) -> None:
        if (layer := self.sender()).providerType() == "memory":
            self._fields[layer.id()] = layer.fields().names()

    @pyqtSlot()
    def _describe_permanent_layer(self) -> None:
        layer = self.sender()
        if layer.providerType() == "memory" or not layer.isValid():
            return
        if (names := self._fields.pop(layer.id(), None)) and _has_records(layer):
            self._describe_and_save(layer, layer, _stored_names(names, layer))

    @pyqtSlot("QgsMapLayer*", str)
    def keep_export(self, layer: QgsMapLayer, path: str) -> None:
        """Describe the copy made by Save Features As, which names the file but not the table."""
        if not (isinstance(layer, QgsVectorLayer) and _has_records(layer)):
            return
        if (copy := _newest_layer(path)) is None:
            return
        stored = _stored_names(layer.fields().names(), copy)
        if not _begins_with_a_feature_of(layer, copy, stored):
            return
        # QGIS may have added the new file to the project, and would lose hold of it if the style
        # were saved through another layer.
        shown = layers_at(place_of_layer(copy) or Place(path), QgsProject.instance(), False)
        copy, *others = [each for each in shown if each is not layer] or [copy]
        if self._describe_and_save(layer, copy, stored):
            for other in others:
                _describe_copy(layer, other, stored)

    def _describe_and_save(
        self, layer: QgsVectorLayer, copy: QgsVectorLayer, stored: dict[str, str]
    ) -> bool:
        try:
            if not _describe_copy(layer, copy, stored):
                return False
            with saving_style(copy):
                error = save_style_of_copy(
                    copy, place_of_layer(layer) if copy is not layer else None
                )
        except InputError as damage:
            error = str(damage)
        if error:
            text = tr("The new file lacks what GeoDemo Cluster knows of '{}': {} Try another name.")
            self.warned.emit(text.format(layer.name(), error))
        return not error


def _has_records(layer: QgsVectorLayer) -> bool:
    return any(key.startswith("geodemo/") for key in layer.customPropertyKeys())


def _describe_copy(layer: QgsVectorLayer, copy: QgsVectorLayer, stored: dict[str, str]) -> bool:
    """Describe the copy, under its own names for the fields. False if nothing applies to it."""
    old, provenance = Description.from_layer(layer), Provenance.from_layer(layer).passed_on(stored)
    provenance.store(copy)
    if old is None or old.fields.get("cluster") not in stored:
        return bool(provenance.variables or provenance.proposal)
    added = {
        level: {key: stored[name] for key, name in fields.items() if name in stored}
        for level, fields in old.added.items()
    }
    new = replace(old, added=added, shares_style_file=False)
    if copy is not layer:
        style_result(copy, new)
    elif new != old:
        redescribe(copy, old, new)
    return True


def _stored_names(names: list[str], copy: QgsVectorLayer) -> dict[str, str]:
    """Each field's name in the copy. A format may add a key and cut names; a user may omit some."""
    own, fields = {name.lower() for name in names}, copy.fields().names()
    keys = {fields[index] for index in copy.primaryKeyAttributes()}
    found = {name.lower(): name for name in fields if name.lower() in own or name not in keys}
    if len(found) == len(names) and found.keys() != own:
        return dict(zip(names, found.values(), strict=True))
    starts = [name.lower()[:SHORT_NAME] for name in names]
    return {
        name: found.get(name.lower()) or found[start]
        for name, start in zip(names, starts, strict=True)
        if name.lower() in found or (start in found and starts.count(start) == 1)
    }


def _newest_layer(path: str) -> QgsVectorLayer | None:
    """Open the layer of a file that was written last."""
    parts = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(path)
    parts = [part for part in parts if part.name() != "layer_styles"]
    if len(parts) > 1 and parts[0].driverName() == "GPKG":
        with open_dataset(path) as dataset:
            changed = dict(
                select_rows(dataset, "SELECT table_name, '' || last_change FROM gpkg_contents")
            )
        parts.sort(key=lambda part: changed.get(part.name(), ""))
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    layer = QgsVectorLayer(parts[-1].uri(), parts[-1].name(), "ogr", options) if parts else None
    return layer if layer is not None and layer.isValid() else None


def _begins_with_a_feature_of(
    layer: QgsVectorLayer, copy: QgsVectorLayer, stored: dict[str, str]
) -> bool:
    """Whether the copy's first feature is one of the layer's.

    If not, the features were appended to other data, whose own style must stay.
    """
    first = next(copy.getFeatures(QgsFeatureRequest().setLimit(1)), None)
    if first is None:
        return False
    decimals = [f.name() for f in layer.fields() if f.type() == QMetaType.Type.Double]
    values = [(name, number(first[stored[name]])) for name in decimals if name in stored]
    tests = [
        f"abs({QgsExpression.quotedColumnRef(name)} - ({value!r})) <= {1e-3 * (1 + abs(value))!r}"
        for name, value in values
        if math.isfinite(value)
    ]
    request = QgsFeatureRequest().setFilterExpression(" AND ".join(tests[-COMPARED_FIELDS:]) or "1")
    return next(layer.getFeatures(request.setLimit(1)), None) is not None
