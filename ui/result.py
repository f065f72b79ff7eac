"""The result layer that the panel shows: what is known about it, and what can be done to it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from qgis.core import QgsFeature, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QTimer, QUrl, pyqtSignal
from qgis.PyQt.QtGui import QDesktopServices

from ..geodemo_cluster import Cancelled, InputError
from ..geodemo_cluster.classification import Code, merge_groups, move_areas, split_group
from ..geodemo_cluster.compute import progress
from ..geodemo_cluster.notes import counted, listed
from ..processing_provider.project_results import is_emptied
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description
from ..processing_provider.styling.views import (
    LEVEL,
    faded_name,
    list_views,
    redescribe,
    show_view,
    views_of,
)
from . import editing
from .changes import Edit, LayerChange, fresh_figures, regrouping, rewording
from .field_changes import is_as_before
from .reading import Labels, feature_of, labels_of
from .report import report_on
from .tasks import Worker, waiting

SETTLING_MS = 150  # edits come in bursts


def usable_description(layer: QgsVectorLayer) -> Description:
    """Return a layer's description, or say why the Explorer cannot show the layer."""
    description = Description.from_layer(layer)
    if description is None:
        raise InputError(tr("'{}' is no longer styled as a result.").format(layer.name()))
    if is_emptied(layer):
        text = tr(
            "'{}' was a temporary layer, so QGIS did not keep its areas. If you published it, "
            "choose its published copy."
        )
        raise InputError(text.format(layer.name()))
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
    """One result layer, which tells the panel when its labels, selection or style change."""

    changed = pyqtSignal()  # the description, the level, the view or the labels
    area_changed = pyqtSignal()
    outdated = pyqtSignal()  # the layer can no longer be shown

    def __init__(
        self, layer: QgsVectorLayer, history: editing.History, parent: QObject, warn: editing.Warn
    ) -> None:
        editing.catch_up(layer)
        description = usable_description(layer)
        super().__init__(parent)
        self.layer, self.history, self._warn = layer, history, warn
        self.labels: Labels | None = None  # until they have been read
        self.area: QgsFeature | None = None  # when exactly one is selected
        self.level, self._own_view = description.level, faded_name(layer)  # that the panel lists
        self._is_writing = self._is_data_edited = False
        self._wanted_cluster: int | None = None
        self.worker = Worker(self)  # for what the user has asked for: an edit, or the report
        self._readers = {name: Worker(self) for name in ("labels", "area", "figures")}
        self.worker.done.connect(self._take_work)
        self.worker.failed.connect(warn)
        self._readers["labels"].done.connect(self._take_labels)
        self._readers["labels"].failed.connect(warn)
        self._readers["area"].done.connect(self._take_area)
        self._readers["figures"].done.connect(self._take_figures)
        self._settling = QTimer(self, singleShot=True, interval=SETTLING_MS)
        self._settling.timeout.connect(self._read)
        self._checking = QTimer(self, singleShot=True, interval=0)
        self._checking.timeout.connect(self._follow_description)
        self._take_description(description)
        self._connections = [
            signal.connect(slot)
            for signal, slot in [
                (layer.selectionChanged, self._read_area),
                (layer.subsetStringChanged, self._read_soon),
                (layer.dataChanged, self._read_soon),
                (layer.layerModified, self._follow_edit),
                (layer.afterRollBack, self._follow_edit),
                (layer.afterCommitChanges, self._read_soon),
                (layer.updatedFields, self._follow_description_soon),
                (layer.customPropertyChanged, self._follow_description_soon),
                (layer.styleChanged, self._follow_description_soon),
                (layer.styleManager().currentStyleChanged, self._follow_description_soon),
            ]
        ]
        self._read()

    @property
    def busy(self) -> bool:
        """Whether a task or a check is running or waiting."""
        waiting = self._settling.isActive() or self._checking.isActive() or self._is_writing
        return waiting or any(each.busy for each in (self.worker, *self._readers.values()))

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
        for worker in (self.worker, *self._readers.values()):
            worker.cancel()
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

    def edit_group(self, code: Code, **texts: str) -> None:
        """Change the name, colour or description of a group of the level on show."""
        with self._writing(tr("Writing the name"), reads_again="name" in texts):
            change = rewording(self.layer, self.description, self.level, code, texts)
            self._make(change)

    def merge(self, codes: Sequence[Code]) -> None:
        title = tr("Merge {}").format(listed(codes))
        self._regroup(title, lambda found, _: merge_groups(found, codes))

    def split(self, code: Code) -> None:
        self._regroup(tr("Split {}").format(code), lambda found, _: split_group(found, code))

    def move_selected(self, code: Code) -> None:
        chosen = self.layer.selectedFeatureIds()
        title = tr("Move {} to {}").format(counted(len(chosen), "area"), code)
        self._regroup(title, lambda found, ids: move_areas(found, np.isin(ids, chosen), code))

    def keep_typed(self) -> None:
        """Take the codes and names that were typed in the attribute table as edits."""
        self._regroup(tr("Keep what was typed"), None)

    def undo(self, is_undo: bool = True) -> None:
        """Take back the last change, or else make again the last that was taken back."""
        if (change := self.history.next_change(self.description, is_undo)) is None:
            return
        with self._writing((tr("Undo: {}") if is_undo else tr("Redo: {}")).format(change.title)):
            with progress.stage(0, 0.3):
                fits = not change.fields.old or is_as_before(self.layer, change.fields)
            if not fits:
                text = tr("Nothing was changed, since '{}' has been edited in another way since.")
                raise InputError(text.format(self.layer.name()))
            editing.make_change(self.layer, change, self._warn)
            self.history.move_past(change, is_undo)

    def open_report(self) -> None:
        self._start(self.worker, report_on, tr("Making the report"))

    def _regroup(self, title: str, edit: Edit | None) -> None:
        self._start(self.worker, partial(regrouping, title=title, edit=edit), title)

    def _start(
        self,
        worker: Worker,
        plan: Callable[[QgsVectorLayer, Description], Callable[[], object]],
        title: str = "",
    ) -> None:
        try:
            worker.start(plan(self.layer, self.description), title)
        except InputError as error:
            self._warn(str(error))

    def _take_work(self, outcome: LayerChange | Path) -> None:
        if isinstance(outcome, Path):
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(outcome)))
            return
        with self._writing(outcome.title):
            if editing.outline(outcome.before) != editing.outline(self.description):
                raise InputError(
                    tr("The groups changed meanwhile, so nothing was done. Try again.")
                )
            self._make(outcome)
            if outcome.regroups:
                self.layer.removeSelection()

    def _make(self, change: LayerChange) -> None:
        editing.make_change(self.layer, change, self._warn)
        self.history.add(change)
        for note in change.notes:
            if note.warning:
                self._warn(note.text)

    @contextmanager
    def _writing(self, title: str, reads_again: bool = True) -> Iterator[None]:
        """Let the block change the layer. Events are handled meanwhile, and must start no read."""
        reads_again, self._is_writing = reads_again or self.busy, True
        for worker in (self.worker, *self._readers.values()):
            worker.cancel()
        try:
            with waiting(title):
                yield
        except Cancelled:
            pass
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
        """Follow other groups, words and fields, such as those of an edit that QGIS has undone."""
        self._checking.stop()
        if self._is_writing:
            return
        try:
            found = usable_description(self.layer)
        except InputError:
            self.outdated.emit()
            return
        if found is not self.description or self.layer.fields().names() != self._layout[0]:
            layout = self._layout
            self._take_description(found)
            if self._layout != layout:
                self.area = None
                self._read_soon()
        self._follow_view()
        self.changed.emit()

    def _take_description(self, description: Description) -> None:
        layer, self.description = self.layer, description
        codes = [group.code for group in description.scheme.groups()]
        self._layout = layer.fields().names(), description.added, codes
        added = description.within(layer).added
        self.levels = sorted(level for level, own in added.items() if "cluster" in own)
        self.level = self.level if self.level in self.levels else description.level
        list_views(layer, description)
        self.views = views_of(layer, description)
        self._own_view = self._own_view if self._own_view in self.views else faded_name(layer)
        self._follow_view()

    def _follow_edit(self) -> None:
        if not self._is_writing:
            self._is_data_edited = True
            self._read_soon()

    def _read_soon(self) -> None:
        if self._is_writing:
            return
        if self.worker.busy:
            self._warn(tr("The layer changed meanwhile, so the work was stopped. Try again."))
        for worker in (self.worker, self._readers["labels"], self._readers["figures"]):
            worker.cancel()
        self.labels = None
        self._settling.start()

    def _read(self) -> None:
        if not self._is_writing:
            self._readers["labels"].start(labels_of(self.layer, self.description))
            self._read_area()

    def _read_area(self) -> None:
        if self.layer.selectedFeatureCount() == 1 and not self._is_writing:
            self._readers["area"].start(feature_of(self.layer, self.layer.selectedFeatureIds()[0]))
        else:
            self._readers["area"].cancel()
            self._take_area(None)

    def _take_labels(self, labels: Labels) -> None:
        self.labels = labels
        if self._wanted_cluster is not None:
            self.select_cluster(self._wanted_cluster)
        self.changed.emit()
        is_resized = not self.layer.subsetString() and any(
            labels.sizes(level, len(groups)) != [group.size for group in groups]
            for level in self.levels
            for groups in [self.description.at(level).clusters]
        )
        if self._is_data_edited or is_resized or labels.typed:
            self._start(self._readers["figures"], fresh_figures)

    def _take_figures(self, description: Description) -> None:
        """Show the figures of areas that were edited elsewhere, in the legend too."""
        new = replace(description, least_certainty=self.description.least_certainty)
        if new != self.description and new.revision == self.description.revision:
            redescribe(self.layer, self.description, new)
            if self._is_data_edited:
                editing.save(self.layer, self._warn)
            self._follow_description()
        self._is_data_edited = False

    def _take_area(self, feature: QgsFeature | None) -> None:
        self.area = feature
        self.area_changed.emit()
