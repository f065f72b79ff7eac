"""The result layer that the panel shows: what is known about it, and what can be done to it."""

from collections.abc import Callable
from dataclasses import replace

from qgis.core import QgsFeature, QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ..geodemo_cluster import InputError
from ..geodemo_cluster.classification import Code
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import PROPERTY, Description
from ..processing_provider.styling.views import (
    LEVEL,
    faded_name,
    list_views,
    redescribe,
    show_view,
    views_of,
)
from . import editing
from .reading import Labels, Reader

SETTLING_MS = 150  # edits come in bursts


def is_result(layer: QgsMapLayer | None) -> bool:
    """Tell whether a layer carries a classification."""
    return isinstance(layer, QgsVectorLayer) and bool(layer.customProperty(PROPERTY))


def usable_description(layer: QgsVectorLayer) -> Description:
    """Return a layer's description, or say why the Explorer cannot show the layer."""
    description = Description.from_layer(layer)
    if description is None:
        raise InputError(tr("'{}' is no longer styled as a result.").format(layer.name()))
    if not layer.isValid():
        raise InputError(tr("The data of '{}' cannot be found.").format(layer.name()))
    for needed in ("cluster", "u_max"):
        if needed not in description.within(layer).fields:
            raise InputError(
                tr("'{}' has no field '{}'.").format(
                    layer.name(), description.fields.get(needed, needed)
                )
            )
    return description


def _structure(description: Description) -> object:
    """Pick the parts of a description that the panel cannot follow without opening it anew."""
    groups = [(group.code, group.size) for group in description.scheme.groups()]
    return description.level, description.added, groups


class Result(QObject):
    """One result layer, which tells the panel when its labels, selection or style change."""

    changed = pyqtSignal()  # the description, the level, the view or the labels
    area_changed = pyqtSignal()
    outdated = pyqtSignal()  # the layer has other fields or another description: open it anew

    def __init__(self, layer: QgsVectorLayer, parent: QObject, warn: Callable[[str], None]) -> None:
        description = usable_description(layer)
        super().__init__(parent)
        self.layer, self.description = layer, description
        self.labels: Labels | None = None  # until they have been read
        self.area: QgsFeature | None = None  # when exactly one is selected
        self.level = description.level  # that the panel lists
        self.levels = [n for n, own in description.within(layer).added.items() if "cluster" in own]
        self.levels.sort()
        self._warn, self._is_writing, self._own_view = warn, False, faded_name(layer)
        self._wanted_cluster: int | None = None
        self._labels_reader, self._area_reader = Reader(self), Reader(self)
        self._labels_reader.read.connect(self._take_labels)
        self._area_reader.read.connect(self._take_area)
        self._settling = QTimer(self, singleShot=True, interval=SETTLING_MS)
        self._settling.timeout.connect(self._read)
        list_views(layer, description)
        self.views = views_of(layer, description)
        self._follow_view()
        self._connections = [
            signal.connect(slot)
            for signal, slot in [
                (layer.selectionChanged, self._read_area),
                (layer.subsetStringChanged, self._read_soon),
                (layer.dataChanged, self._read_soon),
                (layer.layerModified, self._read_soon),
                (layer.afterRollBack, self._read_soon),
                (layer.afterCommitChanges, self._read_soon),
                (layer.updatedFields, self._follow_description_soon),
                (layer.customPropertyChanged, self._follow_description_soon),
                (layer.styleChanged, self._follow_description_soon),
                (layer.styleManager().currentStyleChanged, self._follow_description_soon),
            ]
        ]
        self._field_names = layer.fields().names()
        self._checking = QTimer(self, singleShot=True, interval=0)
        self._checking.timeout.connect(self._follow_description)
        self._read()

    @property
    def busy(self) -> bool:
        """Whether a read or a check is running or waiting."""
        waiting = self._settling.isActive() or self._checking.isActive()
        return waiting or self._labels_reader.busy or self._area_reader.busy

    @property
    def shown(self) -> Description:
        """The description at the level that the panel lists."""
        return self.description.at(self.level)

    @property
    def view_name(self) -> str:
        return self.layer.styleManager().currentStyle()

    def close(self) -> None:
        """Stop following the layer."""
        for connection in self._connections:
            QObject.disconnect(connection)
        self._settling.stop()
        self._checking.stop()
        self._labels_reader.cancel()
        self._area_reader.cancel()
        self.deleteLater()

    def show_view(self, name: str) -> None:
        show_view(self.layer, self.description, name)
        self._follow_view()
        self.changed.emit()

    def show_level(self, level: int) -> None:
        self.level, self._wanted_cluster = level, None
        name = self._own_view if level == self.description.level else LEVEL.format(level)
        if name in self.views:
            self.show_view(name)
        else:
            self.changed.emit()

    def select_cluster(self, index: int | None) -> None:
        """Select a cluster's areas as soon as the labels are known. None clears the selection."""
        self._wanted_cluster = None
        if index is None:
            self.layer.removeSelection()
        elif self.labels is None:
            self._wanted_cluster = index
        else:
            self.layer.selectByIds(self.labels.ids_in(self.level, index))

    def grey_out_below(self, certainty: float) -> None:
        """Grey out the areas whose highest membership is below `certainty`."""
        new = replace(self.description, least_certainty=certainty)
        redescribe(self.layer, self.description, new)
        QgsProject.instance().setDirty(True)
        self._follow_description()

    def edit_group(self, code: Code, **changes: str) -> None:
        """Change the name, colour or description of a group of the level on show."""
        level = self.level
        self._write(
            lambda: editing.edit_group(self.layer, level, code, **changes), "name" in changes
        )

    def keep_typed_names(self) -> None:
        """Take the names that were typed in the attribute table into the classification."""

        def keep() -> None:
            for note in editing.keep_typed_names(self.layer, self.description):
                if note.warning:
                    self._warn(note.text)

        self._write(keep)

    def _write(self, change: Callable[[], None], changes_fields: bool = True) -> None:
        """Make a change to the layer, save its style, and read it again if need be."""
        self._is_writing = True  # events are handled meanwhile, and must start no read
        reads_again = changes_fields or self.busy
        self._labels_reader.cancel()
        try:
            change()
            editing.save(self.layer, self._warn)
        except InputError as error:
            self._warn(str(error))
        finally:
            self._is_writing = False
        if reads_again:
            self._settling.start()
        self._follow_description()

    def _follow_view(self) -> None:
        """List the level that the layer's current style draws."""
        if (view := self.views.get(self.view_name)) is not None:
            self.level = view.level or self.description.level
            self._own_view = self._own_view if view.level else self.view_name

    def _follow_description_soon(self) -> None:
        self._checking.start()

    def _follow_description(self) -> None:
        """Follow new words and colours, such as those of an undone rename."""
        self._checking.stop()
        if self._is_writing:
            return
        try:
            found = Description.from_layer(self.layer)
        except InputError:
            found = None
        same_fields = self.layer.fields().names() == self._field_names
        if found is None or not same_fields or _structure(found) != _structure(self.description):
            self.outdated.emit()
            return
        if found is not self.description:
            self.description, self.views = found, views_of(self.layer, found)
        self._follow_view()
        self.changed.emit()

    def _read_soon(self) -> None:
        self.labels = None
        self._labels_reader.cancel()
        self._settling.start()

    def _read(self) -> None:
        if self._is_writing:
            return
        self._labels_reader.read_labels(self.layer, self.description)
        self._read_area()

    def _read_area(self) -> None:
        if self.layer.selectedFeatureCount() == 1:
            self._area_reader.read_feature(self.layer, self.layer.selectedFeatureIds()[0])
        else:
            self._area_reader.cancel()
            self._take_area(None)

    def _take_labels(self, labels: Labels) -> None:
        self.labels = labels
        if self._wanted_cluster is not None:
            self.select_cluster(self._wanted_cluster)
        self.changed.emit()

    def _take_area(self, feature: QgsFeature | None) -> None:
        self.area = feature
        self.area_changed.emit()
