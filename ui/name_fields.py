"""Writing groups' names into a result's name fields, in all its features, whatever its filter."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice

from qgis.core import (
    Qgis,
    QgsExpression,
    QgsFeatureRequest,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from ..geodemo_cluster import InputError
from ..geodemo_cluster.toolkit import inert
from ..processing_provider.layers.outputs import RUN_FORMULAS
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description

BATCH = 1000  # features between turns of the interface
CHANGED_IN_PLACE = ("GPKG", "SQLite", "ESRI Shapefile")  # other files are rewritten at each change


def stored_names(layer: QgsVectorLayer, description: Description) -> dict[str, str]:
    """By code, the names of one level as its field should hold them."""
    escape = inert if layer.storageType() in RUN_FORMULAS else str
    return {str(group.code): escape(group.name) for group in description.clusters}


class NameField:
    """Of the level that `description` is at. `breathe` is called often during long work."""

    def __init__(
        self, layer: QgsVectorLayer, description: Description, breathe: Callable[[], None]
    ) -> None:
        self._layer, self._description, self._breathe = layer, description, breathe
        self._name = description.fields["cl_name"]
        self._index = layer.fields().indexOf(self._name)

    def write(self, code: object = None) -> None:
        """One group's name, or every group's. If it raises, the field is as it was."""
        self._require_writable()
        names = stored_names(self._layer, self._description)
        names = names if code is None else {str(code): names[str(code)]}
        old, new = self._differing(names)
        if self._layer.isEditable():
            self._edit(old, new)
        elif reason := self._store(new) or self._misread(new):
            self._store(old)
            raise self._refusal(reason)

    def _refusal(self, reason: str) -> InputError:
        text = tr("Nothing was renamed, since the field '{}' of '{}' cannot be changed: {}")
        return InputError(text.format(self._name, self._layer.name(), reason))

    def _require_writable(self) -> None:
        layer, origins = self._layer, (Qgis.FieldOrigin.Provider, Qgis.FieldOrigin.Edit)
        can = layer.dataProvider().capabilities()
        if layer.readOnly() or not can & Qgis.VectorProviderCapability.ChangeAttributeValues:
            advice = tr("the layer is read-only. Export it to a GeoPackage, and rename there.")
            raise self._refusal(advice)
        if layer.fields().fieldOrigin(self._index) not in origins:
            raise self._refusal(tr("it is a virtual or joined field."))

    def _differing(self, names: Mapping[str, str]) -> tuple[dict[int, object], dict[int, str]]:
        """By feature, the present name and the right one."""
        codes = ", ".join(map(QgsExpression.quotedString, names))
        request = self._request().setFilterExpression(
            f"{self._description.column('cluster')} IN ({codes})"
        )
        code_index = self._layer.fields().indexOf(self._description.fields["cluster"])
        old, new, source = {}, {}, self._whole_source()
        for feature in source.getFeatures(request):
            name, right = feature[self._index], names.get(str(feature[code_index]))
            if right is not None and name != right:
                old[feature.id()], new[feature.id()] = name, right
            self._breathe()
        return old, new

    def _request(self) -> QgsFeatureRequest:
        request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        return request.setSubsetOfAttributes([self._index])

    def _whole_source(self) -> QgsVectorLayerFeatureSource:
        with _unfiltered(self._layer):
            return QgsVectorLayerFeatureSource(self._layer)

    def _edit(self, old: Mapping[int, object], new: Mapping[int, object]) -> None:
        for feature, name in new.items():
            if not self._layer.changeAttributeValue(feature, self._index, name, old[feature], True):
                raise self._refusal(tr("the layer refused the edit."))
            self._breathe()

    def _store(self, names: Mapping[int, object]) -> str:
        """Returns any error."""
        layer, provider = self._layer, self._layer.dataProvider()
        index = layer.fields().fieldOriginIndex(self._index)
        is_rewritten = provider.name() == "ogr" and layer.storageType() not in CHANGED_IN_PLACE
        size, pairs = len(names) if is_rewritten else BATCH, iter(names.items())
        provider.clearErrors()
        with _unfiltered(layer) if is_rewritten else in_update_mode(layer):
            while batch := {feature: {index: name} for feature, name in islice(pairs, size)}:
                if not provider.changeAttributeValues(batch) or provider.hasErrors():
                    return " ".join(provider.errors()[:1]) or tr("it is read-only, or in use.")
                self._breathe()
        layer.reload()  # for open attribute tables
        return ""

    def _misread(self, names: Mapping[int, object]) -> str:
        """A format may cut a name short, or lack its letters, and say nothing."""
        samples, source = {name: feature for feature, name in names.items()}, self._whole_source()
        request = self._request().setFilterFids(list(samples.values()))
        found = {str(feature[self._index]) for feature in source.getFeatures(request)}
        if found == set(samples):
            return ""
        return tr("the file did not keep the name whole. Try a shorter or plainer one.")


@contextmanager
def _unfiltered(layer: QgsVectorLayer) -> Iterator[None]:
    provider, subset = layer.dataProvider(), layer.subsetString()
    if subset:
        provider.setSubsetString("")
    try:
        yield
    finally:
        if subset:
            provider.setSubsetString(subset)


@contextmanager
def in_update_mode(layer: QgsVectorLayer) -> Iterator[None]:
    entered = layer.dataProvider().enterUpdateMode()
    try:
        yield
    finally:
        if entered:
            layer.dataProvider().leaveUpdateMode()
