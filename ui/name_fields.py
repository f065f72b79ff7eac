"""Writing groups' names into a result's name fields, in all its features, whatever its filter."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice

from qgis.core import (
    NULL,
    Qgis,
    QgsExpression,
    QgsFeatureRequest,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from ..geodemo_cluster import InputError
from ..geodemo_cluster.data import escape_formula
from ..processing_provider.layers.outputs import FORMULA_DRIVERS
from ..processing_provider.layers.places import place_of_layer
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description

BATCH = 1000  # features between turns of the interface
CHANGED_IN_PLACE = ("GPKG", "SQLite", "ESRI Shapefile")  # other files are rewritten at each change
# By format: the part that lists the sheets, a sheet there, and the marks of another program's work.
WORKBOOK_PATTERNS = {
    "XLSX": ("xl/workbook.xml", rb"<(\w+:)?sheet\s", rb"<(\w+:)?(f|Application|theme)[\s>/]"),
    "ODS": ("content.xml", rb"<table:table\s", rb"\stable:formula=|<meta:generator>"),
}
Row = tuple[int, object, object]  # a feature's id, code and name


def stored_names(layer: QgsVectorLayer, description: Description) -> dict[str, str]:
    """Return the names of one level's groups by code, as its field should hold them."""
    escape = escape_formula if layer.storageType() in FORMULA_DRIVERS else str
    return {str(group.code): escape(group.name) for group in description.clusters}


class NameField:
    """Reads and writes the name field of the level that `description` is at.

    `keep_painting` is called often during long work.
    """

    def __init__(
        self, layer: QgsVectorLayer, description: Description, keep_painting: Callable[[], None]
    ) -> None:
        self._layer, self._description, self._keep_painting = layer, description, keep_painting
        self._name = description.fields["cl_name"]
        self._index = layer.fields().indexOf(self._name)
        self._code_index = layer.fields().indexOf(description.fields["cluster"])

    def cells(self) -> Iterator[tuple[object, object]]:
        """Each area's code and name."""
        return ((code, name) for _, code, name in self._rows(self._request()))

    def write_all(self) -> None:
        """Give every area the name of its group."""
        names = stored_names(self._layer, self._description)
        self._write(self._rows(self._request()), names)

    def write_one(self, code: object, former: str) -> None:
        """Write a group's new name. Areas that were moved out of it take their own groups'.

        Left with its `former` name, they would seem to have had that typed into them.
        """
        names, quoted = stored_names(self._layer, self._description), QgsExpression.quotedString
        spellings = ", ".join(map(quoted, (former, escape_formula(former))))
        request = self._request().setFilterExpression(
            f"{self._description.column('cluster')} IN ({quoted(str(code))}) OR "
            f"{self._description.column('cl_name')} IN ({spellings})"
        )
        rows = list(self._rows(request))
        counts = Counter(str(own) for _, own, _ in rows)
        for group in self._description.clusters:
            if group.code != code and counts[str(group.code)] >= group.size:  # so it was typed
                del names[str(group.code)]
        self._write(rows, names)

    def _write(self, rows: Iterable[Row], names: Mapping[str, str]) -> None:
        """Write the names, by code, into the rows. If it raises, the field is as it was."""
        old, new = {}, {}
        for feature, code, name in rows:
            if names.get(str(code), name) != name:
                old[feature], new[feature] = name, names[str(code)]
        if not new:
            return
        self._require_writable()
        if self._layer.isEditable():
            self._edit(old, new)
        elif reason := self._store(new) or self._check_stored(new):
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
        driver = layer.storageType()
        if driver in WORKBOOK_PATTERNS and holds_other_work(str(place_of_layer(layer)), driver):
            advice = tr(
                "QGIS would rewrite the whole workbook, and its sheets would lose their formulas "
                "and formats. Export the layer to a GeoPackage, and rename there."
            )
            raise self._refusal(advice)

    def _rows(self, request: QgsFeatureRequest) -> Iterator[Row]:
        source = self._whole_source()
        for feature in source.getFeatures(request):
            code = feature[self._code_index]
            yield feature.id(), None if code == NULL else code, feature[self._index]
            self._keep_painting()

    def _request(self) -> QgsFeatureRequest:
        request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        return request.setSubsetOfAttributes([self._code_index, self._index])

    def _whole_source(self) -> QgsVectorLayerFeatureSource:
        with _unfiltered(self._layer):
            return QgsVectorLayerFeatureSource(self._layer)

    def _edit(self, old: Mapping[int, object], new: Mapping[int, object]) -> None:
        for feature, name in new.items():
            if not self._layer.changeAttributeValue(feature, self._index, name, old[feature], True):
                raise self._refusal(tr("the layer refused the edit."))
            self._keep_painting()

    def _store(self, names: Mapping[int, object]) -> str:
        """Write names straight to the layer's data, by feature id. Returns any error."""
        layer, provider = self._layer, self._layer.dataProvider()
        index = layer.fields().fieldOriginIndex(self._index)
        is_rewritten = provider.name() == "ogr" and layer.storageType() not in CHANGED_IN_PLACE
        size, pairs = len(names) if is_rewritten else BATCH, iter(names.items())
        provider.clearErrors()
        with _unfiltered(layer) if is_rewritten else in_update_mode(layer):
            while batch := {feature: {index: name} for feature, name in islice(pairs, size)}:
                if not provider.changeAttributeValues(batch) or provider.hasErrors():
                    return " ".join(provider.errors()[:1]) or tr("it is read-only, or in use.")
                self._keep_painting()
        layer.reload()  # for open attribute tables
        return ""

    def _check_stored(self, names: Mapping[int, object]) -> str:
        """Read the names back, and return an error if the format has silently changed them."""
        samples, source = {name: feature for feature, name in names.items()}, self._whole_source()
        request = self._request().setFilterFids(list(samples.values()))
        found = {str(feature[self._index]) for feature in source.getFeatures(request)}
        if found == set(samples):
            return ""
        return tr("the file did not keep the name whole. Try a shorter or plainer one.")


@contextmanager
def _unfiltered(layer: QgsVectorLayer) -> Iterator[None]:
    """Lift a layer's filter during the block."""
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
    """Keep a layer's data open for writing during the block."""
    entered = layer.dataProvider().enterUpdateMode()
    try:
        yield
    finally:
        if entered:
            layer.dataProvider().leaveUpdateMode()


def holds_other_work(path: str, driver: str) -> bool:
    """Whether a workbook would lose anything if GDAL rewrote it as plain values.

    That is so if it has other sheets or formulas, or was saved by a program that may format it.
    """
    contents, sheet, foreign = WORKBOOK_PATTERNS[driver]
    try:
        with zipfile.ZipFile(path) as parts:
            return len(re.findall(sheet, parts.read(contents))) != 1 or any(
                re.search(foreign, parts.read(name)) for name in parts.namelist()
            )
    except (OSError, KeyError, zipfile.BadZipFile):
        return True
