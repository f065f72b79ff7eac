"""Changing a group's name, colour or description: in the fields, the styles and the file."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import ClassVar

from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QEventLoop, QObject, Qt
from qgis.PyQt.QtWidgets import QApplication

from ..geodemo_cluster import InputError, Note
from ..geodemo_cluster.classification import Code, find_typed_names
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description
from ..processing_provider.styling.saving import save_style
from ..processing_provider.styling.views import redescribe
from .name_fields import NameField, in_update_mode

try:
    from qgis.PyQt.QtGui import QUndoCommand
except ImportError:  # Qt 5
    from qgis.PyQt.QtWidgets import QUndoCommand

MAX_PAUSE = 0.05  # seconds


def edit_group(layer: QgsVectorLayer, level: int, code: Code, **changes: str) -> None:
    """Change a group's `name`, `colour` or `description`. If it raises, nothing has changed."""
    old, new = _descriptions_before_and_after(layer, code, changes)
    if "name" not in changes:
        redescribe(layer, old, new)
        return
    with _one_edit(layer, tr("Rename {}").format(code)) as keep_painting:
        if "cl_name" in (own := new.within(layer).at(level)).fields:
            NameField(layer, own, keep_painting).write_one(code, _names(old)[code])
        _rename_groups(layer, old, new)


def keep_typed_names(layer: QgsVectorLayer, description: Description) -> list[Note]:
    """Take names typed in the attribute table into the classification, and into all their areas."""
    notes = []
    with _one_edit(layer, tr("Keep the typed names")) as keep_painting:
        for level, fields in description.within(layer).added.items():
            if {"cluster", "cl_name"} <= fields.keys():
                cells = NameField(layer, description.at(level), keep_painting).cells()
                names, found = find_typed_names(description.at(level).clusters, cells)
                new = replace(description, scheme=description.scheme.edited(names))
                NameField(layer, new.at(level), keep_painting).write_all()
                _rename_groups(layer, description, new)
                description = new
                notes += found
    return notes


def _names(description: Description) -> dict[Code, str]:
    return {group.code: group.name for group in description.scheme.groups()}


def _rename_groups(layer: QgsVectorLayer, old: Description, new: Description) -> None:
    """Put new names into the classification. In edit mode, that is part of the edit."""
    if not layer.isEditable():
        redescribe(layer, old, new)
        return
    before = _names(old)
    for code, name in _names(new).items():
        if name != before[code]:
            _EditSession.for_layer(layer).push(_Rename(layer, code, before[code], name))


def save(layer: QgsVectorLayer, warn: Callable[[str], None]) -> None:
    """Save the style. In edit mode that waits for the edits, so the file agrees with itself."""
    QgsProject.instance().setDirty(True)
    if layer.isEditable():
        _EditSession.for_layer(layer).warn = warn
    else:
        _repaint()
        _save_now(layer, warn)


def _repaint() -> None:
    QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)


def saving_style(layer: QgsVectorLayer) -> AbstractContextManager[None]:
    """Hold a GeoPackage open for writing while its style is saved.

    Otherwise saving changes its journal under the layer, which then reads nothing.
    """
    return in_update_mode(layer) if layer.storageType() == "GPKG" else nullcontext()


def _save_now(layer: QgsVectorLayer, warn: Callable[[str], None]) -> None:
    with saving_style(layer):
        error = save_style(layer)
    if error:
        warn(tr("The project has the change, but not the file's style: {}").format(error))


class _EditSession:
    """Saves a layer's style when its edits are saved, even if the panel has moved on."""

    _open: ClassVar[dict[str, "_EditSession"]] = {}

    def __init__(self, layer: QgsVectorLayer) -> None:
        self.warn: Callable[[str], None] | None = None  # given once there is a change to save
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


class _Rename(QUndoCommand):
    """A step of an edit that renames a group, so that undoing the edit also restores the name."""

    def __init__(self, layer: QgsVectorLayer, code: Code, before: str, after: str) -> None:
        super().__init__()
        self._layer, self._code, self._before, self._after = layer, code, before, after

    def redo(self) -> None:
        self._name(self._after)

    def undo(self) -> None:
        self._name(self._before)

    def _name(self, name: str) -> None:
        try:
            old, new = _descriptions_before_and_after(self._layer, self._code, {"name": name})
        except InputError:  # the layer has been given another style since
            return
        redescribe(self._layer, old, new)


def _descriptions_before_and_after(
    layer: QgsVectorLayer, code: Code, changes: dict[str, str]
) -> tuple[Description, Description]:
    old = Description.from_layer(layer)
    if old is None:
        raise InputError(tr("'{}' is no longer styled as a result.").format(layer.name()))
    scheme = old.scheme.edited(**{f"{key}s": {code: text} for key, text in changes.items()})
    return old, replace(old, scheme=scheme)


@contextmanager
def _one_edit(layer: QgsVectorLayer, title: str) -> Iterator[Callable[[], None]]:
    """Make the block one undoable edit, and give it a function that keeps the window painted.

    Clicks and keys wait until the end.
    """
    last, is_edited = time.monotonic(), layer.isEditable()
    selected = layer.selectedFeatureIds()  # QGIS drops the selection when the data changes

    def keep_painting() -> None:
        nonlocal last
        if time.monotonic() - last > MAX_PAUSE:
            _repaint()
            last = time.monotonic()

    QApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
    if is_edited:
        layer.beginEditCommand(title)
    try:
        yield keep_painting
    except BaseException:
        if is_edited:
            layer.destroyEditCommand()
        raise
    else:
        if is_edited:
            layer.endEditCommand()
    finally:
        if len(selected) != layer.selectedFeatureCount():
            layer.selectByIds(selected)
        QApplication.restoreOverrideCursor()
