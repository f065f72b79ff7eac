"""The Cluster Explorer panel. It holds a layer only while it is on show."""

from collections import defaultdict

from qgis.core import QgsIconUtils, QgsMapLayer, QgsProject
from qgis.gui import QgsDockWidget
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QSignalBlocker, pyqtSignal
from qgis.PyQt.QtGui import QHideEvent, QShowEvent
from qgis.PyQt.QtWidgets import QComboBox, QFrame, QScrollArea, QTabBar, QVBoxLayout, QWidget

from ..geodemo_cluster import InputError
from ..geodemo_cluster.classification import Group
from ..geodemo_cluster.notes import counted
from ..geodemo_cluster.report import METHOD_NAMES
from ..processing_provider.layers.places import is_scratch
from ..processing_provider.project_results import is_emptied, is_result, layers_by_likelihood
from ..processing_provider.publishing.project import COPY_OF
from ..processing_provider.resources import tr
from ..processing_provider.styling.labels import level_word
from ..processing_provider.styling.views import CLUSTERS, MEMBERSHIP
from .bars import tooltip
from .cluster_list import ClusterList
from .details import Details, plain_label
from .edit_bar import EditBar, NoticeLine
from .editing import History
from .group_editor import GroupEditor
from .map_controls import MapControls
from .profiles import cluster_in
from .rebuild import rebuild_dialog
from .result import Result
from .start_page import StartPage
from .steps import (
    LOOKALIKES,
    ON_A_RESULT,
    REBUILD,
    REPORT,
    StepBar,
    Steps,
    lay_in_a_row,
    parameters_on,
)

TEMPORARY = tr("This layer is lost when QGIS closes. Publish it, or export it to a file.")


class Explorer(QgsDockWidget):
    warned = pyqtSignal(str)
    dialog_wanted = pyqtSignal(str, object)  # an algorithm, and its parameters

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(tr("Cluster Explorer"), parent)
        self.setObjectName("GeoDemoClusterExplorer")
        self.result: Result | None = None
        self._histories: dict[str, History] = defaultdict(History)  # by the layer's id
        self._area_id: int | None = None  # of the area that the list last followed
        self.steps = Steps(self)
        self.layers, self.summary, self.problem = QComboBox(), plain_label(), plain_label()
        self.start, self.step_bar = StartPage(self.steps), StepBar(self.steps)
        self.controls, self.clusters, self.details = MapControls(), ClusterList(), Details()
        self.levels, self.editor, self.notice = QTabBar(), GroupEditor(), NoticeLine()
        self.edits, self._head, self._body = EditBar(self.editor.finish), QWidget(), QWidget()
        self._lay_out()
        self.steps.chosen.connect(self._take_step)
        self.layers.currentIndexChanged.connect(self._open_chosen)
        self.controls.view_chosen.connect(self._show_view)
        self.controls.certainty_chosen.connect(self._grey_out)
        self.clusters.chosen.connect(self._choose_cluster)
        self.clusters.doubleClicked.connect(self.editor.start_renaming)
        self.levels.currentChanged.connect(self._choose_level)
        self.clusters.currentItemChanged.connect(self._show_details)
        self.details.rival.activated.connect(self._show_details)
        self.edits.group_wanted.connect(self.clusters.set_current)
        self.editor.edited.connect(self._edit)
        project = QgsProject.instance()
        self._connections = [
            project.layersAdded.connect(self.list_layers),
            project.layersRemoved.connect(self.list_layers),
            project.layerWillBeRemoved[str].connect(self._release_if_removed),
            project.layerTreeRoot().nameChanged.connect(self.list_layers),
        ]
        self.list_layers()

    @property
    def busy(self) -> bool:
        """Whether the panel is still reading, editing or redrawing."""
        return self.result is not None and (self.result.busy or self.controls.busy)

    def follow(self, layer: QgsMapLayer | None) -> None:
        """Show the layer if it is a result, unless it is the published copy of the one on show."""
        if layer is not None and is_result(layer):
            self.list_layers()
            if layer.property(COPY_OF) == self.layers.currentData():
                return
            if (place := self.layers.findData(layer.id())) >= 0:
                self.layers.setCurrentIndex(place)

    def shut_down(self) -> None:
        self.hide()
        self._release_result()
        for connection in self._connections:
            QObject.disconnect(connection)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.list_layers()

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        if not self.isVisible():  # it stays so in a minimised window
            self._release_result()

    def _lay_out(self) -> None:
        self.layers.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.layers.setMinimumContentsLength(10)
        self.summary.setWordWrap(False)
        lay_in_a_row(self._head, self.layers, self.summary).setStretchFactor(self.layers, 1)
        rows = self.step_bar, self.controls, self.levels, self.clusters, self.edits, self.notice
        body = _vertical_layout(self._body, *rows, self.editor, self.details)
        body.setStretchFactor(self.clusters, 1)
        body.setStretchFactor(self.details, 1)
        # It scrolls when it must, and so never makes the window taller than the screen.
        self.scroller = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self.scroller.setWidget(QWidget())
        parts = self._head, self.problem, self.start, self._body
        _vertical_layout(self.scroller.widget(), *parts).setContentsMargins(4, 2, 4, 2)
        self.setWidget(self.scroller)

    def list_layers(self) -> None:
        """Refill the list of result layers, and open the chosen one."""
        chosen = self.layers.currentData()
        layers = list(filter(is_result, QgsProject.instance().mapLayers().values()))
        usable = [layer.id() for layer in filter(is_result, layers_by_likelihood(None))]
        with QSignalBlocker(self.layers):
            self.layers.clear()
            for layer in sorted(layers, key=lambda layer: (layer.name(), layer.id())):
                if not (usable and is_emptied(layer)):
                    self.layers.addItem(QgsIconUtils.iconForLayer(layer), layer.name(), layer.id())
            places = (self.layers.findData(key) for key in (chosen, *usable))
            self.layers.setCurrentIndex(next((place for place in places if place >= 0), 0))
        self._head.setVisible(self.layers.count() > 0)
        self.steps.offer(bool(usable))
        if self.result is None or self.result.layer.id() != self.layers.currentData():
            self._open_chosen()

    def _open_chosen(self) -> None:
        self._release_result()
        layer = QgsProject.instance().mapLayer(self.layers.currentData() or "")
        if layer is None or not self.isVisible():
            return
        try:
            self.result = Result(layer, self._histories[layer.id()], self, self._warn)
        except InputError as error:
            self.problem.setText(str(error))
            self.problem.show()
            return
        self.result.changed.connect(self._show_result)
        self.result.area_changed.connect(self._show_area)
        self.result.worker.progressed.connect(self._show_work)
        self.result.outdated.connect(self._open_chosen)
        self.start.hide()
        self._body.show()
        self._show_result()

    def _release_if_removed(self, layer_id: str) -> None:
        if self.result is not None and self.result.layer.id() == layer_id:
            self._release_result()
        self._histories.pop(layer_id, None)

    def _release_result(self) -> None:
        self.editor.finish()
        self.editor.show_group(None)
        self._area_id = None
        result, self.result = self.result, None
        if result is not None:
            result.close()
        for part in (self.controls, self.edits, self.notice):
            part.show_result(None)
        self.clusters.reset_clusters()
        self.summary.clear()
        self.problem.hide()
        self._body.hide()
        self.start.show()

    def _show_result(self) -> None:
        if (result := self.result) is None:
            return
        shown, labels, is_temporary = result.shown, result.labels, is_scratch(result.layer)
        facts = [counted(shown.area_count, "area"), *[tr("temporary")] * is_temporary]
        self.summary.setText(" · ".join(facts))
        made = tr("Made from {}. Method: {}.").format(
            counted(len(shown.variables), "variable"), METHOD_NAMES.get(shown.method, shown.method)
        )
        self.summary.setToolTip(tooltip(made, *[TEMPORARY] * is_temporary))
        self.controls.show_result(result)
        self._list_levels(result)
        sizes = labels.sizes(shown.level, len(shown.clusters)) if labels else None
        self.clusters.show_clusters(shown, sizes, bool(result.layer.subsetString()))
        if self.clusters.currentItem() is None:
            own = result.area and cluster_in(result.area, shown, "cluster")
            self.clusters.set_current(own or 0)
        self._show_work()
        self._show_details()

    def _list_levels(self, result: Result) -> None:
        with QSignalBlocker(self.levels):
            while self.levels.count() > len(result.levels):
                self.levels.removeTab(0)
            for place, level in enumerate(result.levels):
                if place == self.levels.count():
                    self.levels.addTab("")
                count = len(result.description.at(level).clusters)
                self.levels.setTabText(place, counted(count, level_word(level).lower()))
            self.levels.setCurrentIndex(result.levels.index(result.level))
        self.levels.setVisible(len(result.levels) > 1)

    def _show_work(self) -> None:
        """Show any running task in the place of the buttons that would start another."""
        is_working = self.result is not None and self.result.worker.busy
        self.notice.show_result(self.result)
        self.edits.setVisible(not is_working)
        self.editor.setEnabled(not is_working)

    def _show_area(self) -> None:
        # In the membership view the list says whose membership is drawn, so it stays put.
        if self.result and self.result.area and self.controls.view != MEMBERSHIP:
            own = cluster_in(self.result.area, self.result.shown, "cluster")
            if self.result.area.id() != self._area_id and own is not None:
                self.clusters.set_current(own)
        self._area_id = self.result.area.id() if self.result and self.result.area else None
        self._show_details()

    def _show_details(self) -> None:
        if (result := self.result) is None:
            return
        index = min(self.clusters.current, len(result.shown.clusters) - 1)
        self.editor.show_group(result.shown.clusters[index])
        self.edits.show_result(result, index)
        if result.area is None:
            self.details.show_cluster(result.shown, index)
        else:
            self.details.show_area(result.layer, result.description, result.level, result.area)

    def _show_view(self, key: str) -> None:
        if (result := self.result) is None:
            return
        is_own_level = result.level == result.description.level
        if key == CLUSTERS and not is_own_level:
            result.show_level(result.level)
            return
        index = self.clusters.current if is_own_level else 0
        name = key.format(result.description.clusters[index].code)
        if key == MEMBERSHIP and result.layer.selectedFeatureCount() > 1:
            result.select_cluster(None)  # the selection would cover the highest memberships
        if name in result.views:
            result.show_view(name)
        else:
            self._show_result()

    def _choose_level(self, place: int) -> None:
        self.editor.finish()
        if self.result is not None:
            self.result.show_level(self.result.levels[place])

    def _choose_cluster(self, index: int) -> None:
        if self.controls.view == MEMBERSHIP:
            self._show_view(MEMBERSHIP)
        elif self.result is not None:
            self.result.select_cluster(index)

    def _grey_out(self, certainty: float) -> None:
        if self.result is not None:
            self.result.grey_out_below(certainty)

    def _edit(self, group: Group, changes: dict[str, str]) -> None:
        if self.result is not None:
            self.result.edit_group(group.code, **changes)

    def _warn(self, text: str) -> None:
        if not sip.isdeleted(self):  # a layer's edits can be saved after the plugin is unloaded
            self.warned.emit(text)

    def _take_step(self, key: str) -> None:
        """Take a step on the result. From the menu, that first opens the panel."""
        if key not in ON_A_RESULT:
            return
        self.setUserVisible(True)
        self.editor.finish()
        if (result := self.result) is None:
            return
        if key == REPORT:
            result.open_report()
        elif key == LOOKALIKES and not result.layer.selectedFeatureCount():
            self._warn(tr("First select the areas whose look-alikes you want, on the map."))
        elif key == REBUILD:
            try:
                self.dialog_wanted.emit(
                    *rebuild_dialog(result.layer, result.description, self._warn)
                )
            except InputError as error:
                self._warn(str(error))
        else:
            self.dialog_wanted.emit(key, parameters_on(key, result.layer))


def _vertical_layout(parent: QWidget, *widgets: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for widget in widgets:
        layout.addWidget(widget)
    return layout
