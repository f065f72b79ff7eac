"""Making a change to a result layer, in its fields, its styles and its file, and undoing it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import ClassVar

from qgis.core import QgsDataProvider, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject

from ..geodemo_cluster import InputError
from ..processing_provider.layers.places import layers_at, place_of_layer
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description
from ..processing_provider.styling.saving import save_style, saved_description
from ..processing_provider.styling.views import redescribe, show_view, views_of
from .changes import LayerChange
from .field_changes import in_update_mode, write_change
from .tasks import repaint, without_cancelling

try:
    from qgis.PyQt.QtGui import QUndoCommand
except ImportError:  # Qt 5
    from qgis.PyQt.QtWidgets import QUndoCommand

MAX_REMEMBERED_CELLS = 40_000_000  # about five merges of a nation
Warn = Callable[[str], None]


def make_change(layer: QgsVectorLayer, change: LayerChange, warn: Warn) -> None:
    """Change a layer's fields and description, and save its style. If it raises, nothing changed.

    In edit mode it is one edit, and the style waits for that to be saved.
    """
    if change.fields.old and _twins(layer, being_edited=True):
        text = tr("Nothing was changed, since another layer of the same data is being edited.")
        raise InputError(text)
    selected = layer.selectedFeatureIds()  # QGIS drops the selection when the data changes
    try:
        if layer.isEditable():
            _add_to_edits(layer, change)
            save(layer, warn)
        else:
            _store(layer, change, warn)
    finally:
        if len(selected) != layer.selectedFeatureCount():
            layer.selectByIds(selected)
        layer.triggerRepaint()  # a drawing that met the file in mid-change came out empty


def _add_to_edits(layer: QgsVectorLayer, change: LayerChange) -> None:
    layer.beginEditCommand(change.title)
    try:
        write_change(layer, change.fields)
    except BaseException:
        layer.destroyEditCommand()
        raise
    _EditSession.for_layer(layer).push(_Redescription(layer, change))
    layer.endEditCommand()


def _store(layer: QgsVectorLayer, change: LayerChange, warn: Warn) -> None:
    write_change(layer, change.fields)
    repaint()
    _describe_as(layer, change.after)
    QgsProject.instance().setDirty(True)
    repaint()
    if not change.regroups:
        _save_now(layer, warn)
    elif error := _save_style(layer):  # the file's classification would not fit its new codes
        with without_cancelling():
            write_change(layer, change.fields.reversed())
        _describe_as(layer, change.before)
        text = tr("Nothing was changed, since the file's style could not be saved: {}")
        raise InputError(text.format(error))


def _describe_as(layer: QgsVectorLayer, description: Description) -> None:
    """Give a layer another description, as its next revision, and keep its slider where it is."""
    if (old := Description.from_layer(layer)) is None:
        raise InputError(tr("'{}' is no longer styled as a result.").format(layer.name()))
    new = replace(description, least_certainty=old.least_certainty, revision=old.revision + 1)
    redescribe(layer, old, new)


def catch_up(layer: QgsVectorLayer) -> None:
    """Take the classification that is saved with the data, if it was edited since the layer's.

    Edits are saved at once, so a project that was closed unsaved would not fit its own data.
    """
    with suppress(InputError):
        own, saved = Description.from_layer(layer), saved_description(layer)
        if own and saved and saved.revision > own.revision and not layer.isEditable():
            views, drawn = views_of(layer, own), layer.renderer() and layer.renderer().dump()
            # A duplicate has the looks of a view, but not its name.
            if same := [name for name, view in views.items() if view.renderer().dump() == drawn]:
                is_named = layer.styleManager().currentStyle() in same
                show_view(layer, own, layer.styleManager().currentStyle() if is_named else same[0])
            redescribe(layer, own, saved)


def save(layer: QgsVectorLayer, warn: Warn) -> None:
    """Save the style. In edit mode that waits for the edits, so the file agrees with itself."""
    QgsProject.instance().setDirty(True)
    if layer.isEditable():
        _EditSession.for_layer(layer).warn = warn
    else:
        _save_now(layer, warn)


def saving_style(layer: QgsVectorLayer) -> AbstractContextManager[None]:
    """Hold a GeoPackage open for writing while its style is saved.

    Otherwise saving changes its journal under the layer, which then reads nothing.
    """
    return in_update_mode(layer) if layer.storageType() == "GPKG" else nullcontext()


def _save_style(layer: QgsVectorLayer) -> str:
    with saving_style(layer):
        error = save_style(layer)
    for twin in _twins(layer, being_edited=False):  # or it would read its fields out of line
        if twin.dataProvider().fields().names() != layer.dataProvider().fields().names():
            options = QgsDataProvider.ProviderOptions()
            twin.setDataSource(twin.source(), twin.name(), twin.providerType(), options)
        catch_up(twin)
    return error


def _twins(layer: QgsVectorLayer, being_edited: bool) -> list[QgsVectorLayer]:
    """List the project's other layers of the same data, such as a duplicate."""
    place = place_of_layer(layer)
    found = layers_at(place, QgsProject.instance(), being_edited) if place else []
    return [twin for twin in found if twin is not layer]


def _save_now(layer: QgsVectorLayer, warn: Warn) -> None:
    if error := _save_style(layer):
        warn(tr("The project has the change, but not the file's style: {}").format(error))


class History:
    """A layer's changes that can be undone, and those that were undone and can be made again."""

    def __init__(self) -> None:
        self._undoing: list[LayerChange] = []  # each takes a change back
        self._redoing: list[LayerChange] = []

    def add(self, change: LayerChange) -> None:
        self._undoing.append(change.reversed())
        self._redoing.clear()
        while (
            len(self._undoing) > 1 and sum(map(_cell_count, self._undoing)) > MAX_REMEMBERED_CELLS
        ):
            del self._undoing[0]

    def next_change(self, description: Description, is_undo: bool) -> LayerChange | None:
        """Find the last change that starts from these groups. QGIS may have undone later ones."""
        changes = reversed(self._undoing if is_undo else self._redoing)
        return next(
            (each for each in changes if outline(each.before) == outline(description)), None
        )

    def move_past(self, change: LayerChange, is_undo: bool) -> None:
        """Note that a change was made. Any later ones are dropped, and its reverse is offered."""
        own, other = (self._undoing, self._redoing)[:: 1 if is_undo else -1]
        while own.pop() is not change:
            continue
        other.append(change.reversed())


def _cell_count(change: LayerChange) -> int:
    return len(change.fields.ids) * (len(change.fields.old) + len(change.fields.new))


def outline(description: Description) -> object:
    """Pick what edits change in a description, which leaves out the figures that follow data."""
    groups = [
        (g.code, g.name, g.colour, g.description != g.whereabouts and g.description)
        for g in description.scheme.groups()
    ]
    return groups, len(description.scheme.steps)


class _EditSession:
    """Saves a layer's style when its edits are saved, even if the panel has moved on."""

    _open: ClassVar[dict[str, "_EditSession"]] = {}

    def __init__(self, layer: QgsVectorLayer) -> None:
        self.warn: Warn | None = None  # given once there is a change to save
        self._layer, self._id = layer, layer.id()
        self._commands: list[QUndoCommand] = []  # Qt does not keep their Python side alive
        self._connections = [
            layer.afterCommitChanges.connect(self._save),
            layer.editingStopped.connect(self._save),
            layer.editingStopped.connect(self._end),
            layer.willBeDeleted.connect(self._end),
        ]

    @classmethod
    def for_layer(cls, layer: QgsVectorLayer) -> "_EditSession":
        if layer.id() not in cls._open:
            cls._open[layer.id()] = cls(layer)
        return cls._open[layer.id()]

    def push(self, command: QUndoCommand) -> None:
        self._commands.append(command)
        self._layer.undoStack().push(command)

    def _save(self) -> None:
        if self.warn is not None:
            _save_now(self._layer, self.warn)

    def _end(self) -> None:
        for connection in self._connections:
            QObject.disconnect(connection)
        del self._open[self._id]


class _Redescription(QUndoCommand):
    """A step of an edit, so that undoing or discarding the edit also restores the description."""

    def __init__(self, layer: QgsVectorLayer, change: LayerChange) -> None:
        super().__init__()
        self._layer, self._before, self._after = layer, change.before, change.after

    def redo(self) -> None:
        with suppress(InputError):  # the layer has been given another style since
            _describe_as(self._layer, self._after)

    def undo(self) -> None:
        with suppress(InputError):
            _describe_as(self._layer, self._before)
