"""The result layer that the panel shows: what is known about it, and what can be done to it."""

from dataclasses import replace
from typing import Any

from qgis.core import QgsFeature, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ..geodemo_cluster import InputError
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import PROPERTY, Description
from ..processing_provider.styling.saving import save_style
from ..processing_provider.styling.views import list_views, redescribe, show_view, views_of
from .reading import Labels, Reader

SETTLING_MS = 150  # edits come in bursts


def is_result(layer: Any) -> bool:
    return isinstance(layer, QgsVectorLayer) and bool(layer.customProperty(PROPERTY))


def usable_description(layer: QgsVectorLayer) -> Description:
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


class Result(QObject):
    changed = pyqtSignal()  # the description, the view or the labels
    area_changed = pyqtSignal()
    outdated = pyqtSignal()  # the layer has other fields or another description: open it anew

    def __init__(self, layer: QgsVectorLayer, parent: QObject) -> None:
        description = usable_description(layer)
        super().__init__(parent)
        self.layer, self.description = layer, description
        self.labels: Labels | None = None  # until they have been read
        self.area: QgsFeature | None = None  # when exactly one is selected
        self._wanted_cluster: int | None = None
        self._labels_reader, self._area_reader = Reader(self), Reader(self)
        self._labels_reader.read.connect(self._take_labels)
        self._area_reader.read.connect(self._take_area)
        self._settling = QTimer(self, singleShot=True, interval=SETTLING_MS)
        self._settling.timeout.connect(self._read)
        list_views(layer, description)
        self.views = views_of(layer, description)
        self._connections = [
            signal.connect(slot)
            for signal, slot in [
                (layer.selectionChanged, self._read_area),
                (layer.subsetStringChanged, self._read_soon),
                (layer.dataChanged, self._read_soon),
                (layer.layerModified, self._read_soon),
                (layer.afterRollBack, self._read_soon),
                (layer.afterCommitChanges, self._read_soon),
                (layer.updatedFields, self._check_soon),
                (layer.styleChanged, self._check_soon),
                (layer.styleManager().currentStyleChanged, self._check_soon),
            ]
        ]
        self._field_names = layer.fields().names()
        self._checking = QTimer(self, singleShot=True, interval=0)
        self._checking.timeout.connect(self._check)
        self._read()

    @property
    def busy(self) -> bool:
        waiting = self._settling.isActive() or self._checking.isActive()
        return waiting or self._labels_reader.busy or self._area_reader.busy

    @property
    def view_name(self) -> str:
        return self.layer.styleManager().currentStyle()

    def close(self) -> None:
        for connection in self._connections:
            QObject.disconnect(connection)
        self._settling.stop()
        self._checking.stop()
        self._labels_reader.cancel()
        self._area_reader.cancel()
        self.deleteLater()

    def show_view(self, name: str) -> None:
        show_view(self.layer, self.description, name)
        self.changed.emit()

    def select_cluster(self, index: int | None) -> None:
        """Selects as soon as the labels are known. None clears the selection."""
        self._wanted_cluster = None
        if index is None:
            self.layer.removeSelection()
        elif self.labels is None:
            self._wanted_cluster = index
        else:
            self.layer.selectByIds(self.labels.ids_in(index))

    def grey_out_below(self, certainty: float) -> None:
        self._redescribe(replace(self.description, least_certainty=certainty))

    def edit_cluster(self, index: int, **changes: Any) -> str:
        """Change its name or colour, and save the style. Returns any error in saving."""
        code, scheme = self.description.clusters[index].code, self.description.scheme
        scheme = scheme.edited(**{f"{key}s": {code: value} for key, value in changes.items()})
        self._redescribe(replace(self.description, scheme=scheme))
        return save_style(self.layer)

    def _redescribe(self, description: Description) -> None:
        old, self.description = self.description, description
        redescribe(self.layer, old, description)
        QgsProject.instance().setDirty(True)
        self.changed.emit()

    def _check_soon(self) -> None:
        self._checking.start()

    def _check(self) -> None:
        try:
            same = Description.from_layer(self.layer) == self.description
        except InputError:
            same = False
        same_fields = self.layer.fields().names() == self._field_names
        (self.changed if same and same_fields else self.outdated).emit()

    def _read_soon(self) -> None:
        self.labels = None
        self._labels_reader.cancel()
        self._settling.start()

    def _read(self) -> None:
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
