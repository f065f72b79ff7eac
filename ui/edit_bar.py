"""The buttons that merge, split, move and undo, and the line that tells of typed edits and work."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QMenu, QProgressBar, QToolButton, QWidget

from ..geodemo_cluster.classification import Code, Group
from ..geodemo_cluster.notes import counted
from ..processing_provider.publishing.folder import documents_beside
from ..processing_provider.resources import tr
from .bars import swatch, tooltip
from .details import plain_label
from .profiles import differences
from .result import Result
from .steps import lay_in_a_row, menu_button, tool_button

EDITED_SINCE_PUBLISHED = tr("Its published documents lack your edits. Publish again.")


class EditBar(QWidget):
    """Acts on the group that is chosen in the list. `finish` saves any text that is being typed."""

    group_wanted = pyqtSignal(int)

    def __init__(self, finish: Callable[[], None]) -> None:
        super().__init__()
        self._result: Result | None = None
        self._index, self._finish = 0, finish
        self.merge = menu_button("mActionMergeFeatures", tr("Merge"), QMenu(self))
        self.split = tool_button("mActionSplitFeatures", tr("Split"), self._split)
        self.move_to = menu_button("mActionMoveFeature", tr("Move"), QMenu(self))
        self.undo = tool_button("mActionUndo", tr("Undo"), partial(self._undo, True))
        self.redo = tool_button("mActionRedo", tr("Redo"), partial(self._undo, False))
        self.deselect = tool_button("mActionDeselectActiveLayer", tr("Deselect"), self._deselect)
        self.deselect.setToolTip(tr("Deselect"))
        for button in (self.undo, self.redo, self.deselect):
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
        self.merge.menu().aboutToShow.connect(self._list_siblings)
        self.move_to.menu().aboutToShow.connect(self._list_groups)
        layout = lay_in_a_row(self, self.merge, self.split, self.move_to)
        layout.addStretch()
        for button in (self.deselect, self.undo, self.redo):
            layout.addWidget(button)

    def show_result(self, result: Result | None, index: int = 0) -> None:
        self._result, self._index = result, index
        if result is None:
            return
        code, selected = result.shown.clusters[index].code, result.layer.selectedFeatureCount()
        self.merge.setEnabled(bool(_siblings(result, index)))
        self.merge.setToolTip(tooltip(tr("Merge another group into {}").format(code)))
        self.split.setToolTip(tooltip(tr("Divide {} in two").format(code)))
        self.move_to.setEnabled(selected > 0)
        self.deselect.setEnabled(selected > 0)
        self.move_to.setToolTip(tr("Move the areas that are selected on the map to another group"))
        for button, text in ((self.undo, tr("Undo: {}")), (self.redo, tr("Redo: {}"))):
            change = result.history.next_change(result.description, button is self.undo)
            button.setEnabled(change is not None)
            button.setToolTip(tooltip(text.format(change.title)) if change else button.text())

    def _list_siblings(self) -> None:
        self._finish()
        if (result := self._result) is not None:
            heading = tr("Merge into {}, the most alike first")
            heading = heading.format(result.shown.clusters[self._index].code)
            _fill(self.merge, heading, _siblings(result, self._index), self._merge)

    def _merge(self, other: Code) -> None:
        if (result := self._result) is not None:
            codes = [group.code for group in result.shown.clusters]
            result.merge([codes[self._index], other])
            self.group_wanted.emit(min(self._index, codes.index(other)))  # where it will be

    def _list_groups(self) -> None:
        self._finish()
        if (result := self._result) is not None:
            count = counted(result.layer.selectedFeatureCount(), "selected area")
            heading = tr("Move {} to").format(count)
            _fill(self.move_to, heading, result.shown.clusters, result.move_selected)

    def _split(self) -> None:
        self._finish()
        if self._result is not None:
            self._result.split(self._result.shown.clusters[self._index].code)

    def _undo(self, is_undo: bool) -> None:
        self._finish()
        if self._result is not None:
            self._result.undo(is_undo)

    def _deselect(self) -> None:
        if self._result is not None:
            self._result.select_cluster(None)


def _siblings(result: Result, index: int) -> list[Group]:
    """List the groups that one can merge with, the most alike first."""
    shown, own = result.shown, result.shown.clusters[index]

    def gap(other: Group) -> float:
        return np.nansum(
            [row.deviations**2 for row in differences(shown, own.centre, other.centre)]
        )

    others = [group for group in shown.clusters if group.parent == own.parent and group is not own]
    return sorted(others, key=gap) if own.parent or len(others) > 1 else []


def _fill(
    button: QToolButton, heading: str, groups: Iterable[Group], act: Callable[[Code], None]
) -> None:
    menu = button.menu()
    menu.clear()
    menu.setStyleSheet("menu-scrollable: 1")  # a level may have more groups than fit on the screen
    menu.addAction(heading.replace("&", "&&")).setEnabled(False)
    for group in groups:
        action = menu.addAction(swatch(group.colour), group.title.replace("&", "&&"))
        action.triggered.connect(lambda _=False, code=group.code: act(code))


class NoticeLine(QWidget):
    """Shows the work that is running, or else what is out of step with the layer.

    That is its model, if something was typed in the attribute table, or else its publication.
    """

    def __init__(self) -> None:
        super().__init__()
        self._result: Result | None = None
        self.text, self.progress = plain_label(), QProgressBar(textVisible=False)
        self.keep = tool_button("mActionSaveEdits", tr("Keep"), self._keep)
        self.keep.setToolTip(tr("Make the model, the memberships and the other fields follow"))
        self.cancel = tool_button("mTaskCancel", tr("Cancel"), self._cancel)
        layout = lay_in_a_row(self, self.text, self.progress, self.keep, self.cancel)
        layout.setStretchFactor(self.text, 1)
        layout.setStretchFactor(self.progress, 1)

    def show_result(self, result: Result | None) -> None:
        self._result = result
        task = result and result.worker.task
        typed = result.labels.typed if result and result.labels else 0
        text = tr("Codes or names were typed into {}.").format(counted(typed, "area"))
        is_stale = bool(result and result.description.revision and documents_beside(result.layer))
        text = text if typed else EDITED_SINCE_PUBLISHED
        self.text.setText(f"{task.description()}…" if task else text)
        self.text.setStyleSheet("" if task else "color: #b2182b")
        self.progress.setValue(int(task.progress()) if task else 0)
        for widget in (self.progress, self.cancel):
            widget.setVisible(bool(task))
        self.keep.setVisible(bool(typed and not task))
        self.setVisible(bool(task or typed or is_stale))

    def _keep(self) -> None:
        if self._result is not None:
            self._result.keep_typed()

    def _cancel(self) -> None:
        if self._result is not None:
            self._result.worker.cancel()
