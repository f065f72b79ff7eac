"""Changing a result's fields in all its features, whatever its filter: wholly, or not at all."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsField,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import QMetaType, QSignalBlocker

from ..geodemo_cluster import InputError
from ..geodemo_cluster.checks import Array
from ..geodemo_cluster.compute import blocks, progress
from ..processing_provider.layers.feature_table import as_list
from ..processing_provider.layers.places import place_of_layer
from ..processing_provider.resources import tr
from ..processing_provider.result_fields import Cells, read_cells
from .reading import number
from .tasks import without_cancelling

BATCH = 1000  # features between turns of the interface
CHANGED_IN_PLACE = ("GPKG", "SQLite", "ESRI Shapefile")  # other files are rewritten at each change
# By format: the part that lists the sheets, a sheet there, and the marks of another program's work.
WORKBOOK_PATTERNS = {
    "XLSX": ("xl/workbook.xml", rb"<(\w+:)?sheet\s", rb"<(\w+:)?(f|Application|theme)[\s>/]"),
    "ODS": ("content.xml", rb"<table:table\s", rb"\stable:formula=|<meta:generator>"),
}
EXPORT = tr("Export the layer to a GeoPackage, and edit that.")


@dataclass(frozen=True)
class FieldChange:
    """Some fields' cells before and after an edit. A field that one side lacks comes or goes."""

    ids: Array  # of all the features, in order
    old: Cells
    new: Cells

    def reversed(self) -> "FieldChange":
        return FieldChange(self.ids, self.new, self.old)

    @property
    def added(self) -> list[str]:
        return [name for name in self.new if name not in self.old]

    @property
    def removed(self) -> list[str]:
        return [name for name in self.old if name not in self.new]

    @cached_property
    def differing(self) -> dict[str, Array]:
        """Which cells are to be written, for each field that has any."""
        empty = np.full(len(self.ids), np.nan)
        marks = {name: differ(self.old.get(name, empty), new) for name, new in self.new.items()}
        return {name: marked for name, marked in marks.items() if marked.any()}

    def batches(
        self, layer: QgsVectorLayer, size: int, stop: int | None = None
    ) -> Iterator[dict[int, dict[int, object]]]:
        """Yield the values to write, by feature and by the field's index in the layer."""
        fields, count = layer.fields(), len(self.ids[:stop])
        for rows in blocks(count, size):
            progress.report(rows.start / count)
            batch: dict[int, dict[int, object]] = {}
            for name, marked in self.differing.items():
                index, chosen = fields.indexOf(name), rows.start + np.flatnonzero(marked[rows])
                values = as_list(self.new[name][chosen])
                if fields[index].type() in (QMetaType.Type.Int, QMetaType.Type.LongLong):
                    values = [v if v is None else int(number(v)) for v in values]
                for feature, value in zip(self.ids[chosen].tolist(), values, strict=True):
                    batch.setdefault(feature, {})[index] = value
            yield batch


def differ(old: Array, new: Array, tolerance: float = 0) -> Array:
    """Mark the cells that differ. A number equals the text that a CSV file has for it."""
    if old.dtype == new.dtype == object:
        return np.where(old.astype(bool), old, "") != np.where(new.astype(bool), new, "")
    a, b = (np.array([*map(number, own)]) if own.dtype == object else own for own in (old, new))
    return ~np.isclose(a, b, 0, tolerance, equal_nan=True)


def read_all(layer: QgsVectorLayer, names: Iterable[str]) -> tuple[Array, Cells]:
    """Read some fields of all a layer's features, with any unsaved edits."""
    with unfiltered(layer):
        source, count = QgsVectorLayerFeatureSource(layer), layer.featureCount()
    return read_cells(source, layer.fields(), names, count)


def is_as_before(layer: QgsVectorLayer, change: FieldChange) -> bool:
    """Tell whether a layer has the features and the cells that a change starts from."""
    names = {name.lower() for name in layer.fields().names()}
    if not set(layer.fields().names()) >= change.old.keys() or names & {
        n.lower() for n in change.added
    }:
        return False
    ids, cells = read_all(layer, change.old)
    # A file may round numbers, and an edit that was saved since has been through that.
    return np.array_equal(ids, change.ids) and not any(
        differ(cells[name], old, 1e-9).any() for name, old in change.old.items()
    )


def write_change(layer: QgsVectorLayer, change: FieldChange) -> None:
    """Make a change: in the layer's edit if it is being edited, and otherwise in its data.

    If that fails or is cancelled, the data is put back as it was.
    """
    if not (change.differing or change.added or change.removed):
        return
    _require_writable(layer, change)
    if layer.isEditable():
        _edit(layer, change)
        return
    store = _Store(layer)
    try:
        store.make(change)
    except BaseException:
        with without_cancelling():
            store.take_back(change)
        raise
    finally:
        layer.reload()  # for open attribute tables


def _refusal(layer: QgsVectorLayer, reason: str) -> InputError:
    text = tr("Nothing was changed, since '{}' cannot take the edit: {}")
    return InputError(text.format(layer.name(), reason))


def _require_writable(layer: QgsVectorLayer, change: FieldChange) -> None:
    can, able = layer.dataProvider().capabilities(), Qgis.VectorProviderCapability
    if layer.readOnly() or not can & able.ChangeAttributeValues:
        raise _refusal(layer, tr("it is read-only. {}").format(EXPORT))
    if (change.added or change.removed) and not (
        can & able.AddAttributes and can & able.DeleteAttributes
    ):
        raise _refusal(layer, tr("its format cannot gain or lose a field. {}").format(EXPORT))
    fields, origins = layer.fields(), (Qgis.FieldOrigin.Provider, Qgis.FieldOrigin.Edit)
    for name in change.old.keys() & {*change.differing, *change.removed}:
        if fields.fieldOrigin(fields.indexOf(name)) not in origins:
            raise _refusal(layer, tr("'{}' is a virtual or joined field.").format(name))
    for name in change.removed:
        if re.search(rf"\b{re.escape(name)}\b", layer.subsetString(), re.IGNORECASE):
            raise _refusal(
                layer, tr("its filter uses '{}', which would go. Clear it.").format(name)
            )
    driver = layer.storageType()
    if driver in WORKBOOK_PATTERNS and holds_other_work(str(place_of_layer(layer)), driver):
        reason = tr(
            "QGIS would rewrite the whole workbook, and its sheets would lose their formulas and "
            "formats. {}"
        )
        raise _refusal(layer, reason.format(EXPORT))


def _new_fields(layer: QgsVectorLayer, change: FieldChange) -> list[QgsField]:
    """Only memberships and the like come and go, so they take the type of a decimal beside them."""
    known = (layer.fields().field(name) for name in change.old)
    decimals = (field for field in known if field.type() == QMetaType.Type.Double)
    like = next(decimals, QgsField("", QMetaType.Type.Double))
    return [QgsField(name, like.type(), like.typeName()) for name in change.added]


def _edit(layer: QgsVectorLayer, change: FieldChange) -> None:
    """Add a change to the layer's unsaved edits. The caller discards them if this raises."""
    is_taken = all(map(layer.addAttribute, _new_fields(layer, change)))
    blank = dict.fromkeys(change.added, np.full(len(change.ids), np.nan))
    earlier = FieldChange(
        change.ids, change.new, {name: (blank | change.old)[name] for name in change.new}
    )
    for new, old in zip(change.batches(layer, BATCH), earlier.batches(layer, BATCH), strict=True):
        for feature, values in new.items():
            is_taken = is_taken and layer.changeAttributeValues(feature, values, old[feature], True)
    indices = [layer.fields().indexOf(name) for name in change.removed]
    if not is_taken or (indices and not layer.deleteAttributes(indices)):
        raise _refusal(layer, tr("QGIS refused it."))


class _Store:
    """Writes straight to a layer's data. Fields go last, once all else has been written."""

    def __init__(self, layer: QgsVectorLayer) -> None:
        self._layer, self._provider, self._written = layer, layer.dataProvider(), 0
        self._is_in_place = layer.storageType() in CHANGED_IN_PLACE
        self._is_rewritten = self._provider.name() == "ogr" and not self._is_in_place

    def make(self, change: FieldChange) -> None:
        self._alter(_new_fields(self._layer, change), [])
        self._write(change)
        progress.report(1)
        self._check_texts(change)
        with without_cancelling():
            self._alter([], change.removed)

    def take_back(self, change: FieldChange) -> None:
        kept = [name for name in change.old if name in change.new]
        back = replace(change.reversed(), new={name: change.old[name] for name in kept})
        try:
            self._alter([], [name for name in change.added if name in self._layer.fields().names()])
            self._write(back, self._written)
        except InputError:
            if not is_as_before(self._layer, replace(change, new={})):
                text = tr(
                    "'{}' stopped taking changes in the midst of an edit, so its groups are now "
                    "mixed. Its classification is whole: apply that to the layer for a new result."
                )
                raise InputError(text.format(self._layer.name())) from None

    def _write(self, change: FieldChange, stop: int | None = None) -> None:
        layer, provider = self._layer, self._provider
        size, self._written = len(change.ids) if self._is_rewritten else BATCH, 0
        provider.clearErrors()
        with unfiltered(layer) if self._is_rewritten else in_update_mode(layer):
            for batch in change.batches(layer, size, stop):
                self._written += size
                if batch and (not provider.changeAttributeValues(batch) or provider.hasErrors()):
                    raise self._failure(provider.errors())

    def _failure(self, errors: Sequence[str]) -> InputError:
        return _refusal(self._layer, " ".join(errors[:1]) or tr("it is read-only, or in use."))

    def _alter(self, added: list[QgsField], removed: list[str]) -> None:
        """Add or remove fields. A file must rewrite every row for that, so another thread does."""
        if not (added or removed):
            return
        layer = self._layer
        if self._is_in_place:
            source = layer.source(), layer.dataProvider().encoding()
            with ThreadPoolExecutor(1) as pool, without_cancelling():
                work = pool.submit(_alter_file, *source, added, removed)
                while not wait([work], 0.03).done:
                    progress.report()
            errors = work.result()
            layer.reload()
        else:
            with unfiltered(layer):
                errors = _alter_fields(layer, added, removed)
        layer.updateFields()
        names = set(layer.fields().names())
        if errors or not names >= {field.name() for field in added} or names & set(removed):
            raise self._failure(errors)

    def _check_texts(self, change: FieldChange) -> None:
        """Read back one cell of each new text, since a format may change text in silence."""
        with unfiltered(self._layer):
            source = QgsVectorLayerFeatureSource(self._layer)
        for name, marked in change.differing.items():
            if change.new[name].dtype != object:
                continue
            pairs = zip(change.new[name][marked].tolist(), change.ids[marked].tolist(), strict=True)
            samples = {
                text: at for text, at in dict(pairs).items() if text and np.isnan(number(text))
            }
            request = QgsFeatureRequest().setFilterFids(list(samples.values()))
            request.setFlags(Qgis.FeatureRequestFlag.NoGeometry)
            if {str(feature[name]) for feature in source.getFeatures(request)} != set(samples):
                reason = tr("the file did not keep the name whole. Try a shorter or plainer one.")
                raise _refusal(self._layer, reason)


def _alter_file(source: str, encoding: str, added: list[QgsField], removed: list[str]) -> list[str]:
    """Alter a file's fields through a layer of this thread's own."""
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    layer = QgsVectorLayer(source, "", "ogr", options)
    layer.setProviderEncoding(encoding)
    layer.setSubsetString("")
    return _alter_fields(layer, added, removed)


def _alter_fields(layer: QgsVectorLayer, added: list[QgsField], removed: list[str]) -> list[str]:
    """Add or remove fields of a layer's data, and return any errors."""
    provider = layer.dataProvider()
    provider.clearErrors()
    if added:
        provider.addAttributes(added)
    if removed:
        provider.deleteAttributes([provider.fields().indexOf(name) for name in removed])
    return provider.errors()


@contextmanager
def unfiltered(layer: QgsVectorLayer) -> Iterator[None]:
    """Lift a layer's filter during the block, unnoticed by the rest of QGIS."""
    if not (subset := layer.subsetString()):
        yield
        return
    selected = layer.selectedFeatureIds()  # which QGIS drops
    with QSignalBlocker(layer):
        layer.dataProvider().setSubsetString("")
        try:
            yield
        finally:
            layer.dataProvider().setSubsetString(subset)
            layer.selectByIds(selected)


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
