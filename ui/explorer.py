"""The Cluster Explorer panel. It holds a layer only while it is on show."""

from collections.abc import Callable

from qgis.core import (
    QgsApplication,
    QgsIconUtils,
    QgsMapLayer,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
)
from qgis.gui import QgsDockWidget
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QSignalBlocker, Qt, pyqtSignal
from qgis.PyQt.QtGui import QHideEvent, QShowEvent
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QSplitter,
    QTabBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ..geodemo_cluster import InputError
from ..geodemo_cluster.classification import Group
from ..geodemo_cluster.notes import counted
from ..processing_provider.publishing.folder import default_folder
from ..processing_provider.publishing.project import COPY_OF
from ..processing_provider.resources import tr
from ..processing_provider.styling.labels import level_word
from ..processing_provider.styling.views import CLUSTERS, MEMBERSHIP
from .cluster_list import ClusterList
from .details import Details, plain_label
from .group_editor import GroupEditor
from .map_controls import MapControls
from .profiles import cluster_in
from .result import Result, is_result

NO_RESULT_TEXT = tr(
    "No result layer is open.\n\nRun an algorithm from Plugins ▸ GeoDemo Cluster or the Processing "
    "Toolbox, or add a saved result to the project."
)

PUBLISH, LOOKALIKES = "geodemo:publish", "geodemo:lookalikes"


class Explorer(QgsDockWidget):
    warned = pyqtSignal(str)
    dialog_wanted = pyqtSignal(str, object)  # an algorithm, and its parameters

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(tr("Cluster Explorer"), parent)
        self.setObjectName("GeoDemoClusterExplorer")
        self.result: Result | None = None
        self._area_id: int | None = None  # of the area that the list last followed
        self.layers, self.summary = QComboBox(), plain_label()
        self.controls, self.clusters, self.details = MapControls(), ClusterList(), Details()
        self.levels, self.editor, self._body = QTabBar(), GroupEditor(), QWidget()
        self.misnamed = plain_label()
        self.mend = _tool_button("mActionRefresh", tr("Keep typed names"), self._keep_typed_names)
        self.tools = {
            LOOKALIKES: _tool_button("search", tr("Find look-alikes…"), self._find_lookalikes),
            PUBLISH: _tool_button("mActionSharingExport", tr("Publish…"), self._publish),
        }
        self._lay_out()
        self.layers.currentIndexChanged.connect(self._open_chosen)
        self.controls.view_chosen.connect(self._show_view)
        self.controls.certainty_chosen.connect(self._grey_out)
        self.clusters.chosen.connect(self._choose_cluster)
        self.clusters.doubleClicked.connect(self.editor.start_renaming)
        self.levels.currentChanged.connect(self._choose_level)
        self.clusters.currentItemChanged.connect(self._show_details)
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
        """Whether the panel is still reading or redrawing."""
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
        self.tools[LOOKALIKES].setToolTip(tr("Rank all areas by their likeness to those selected"))
        self.mend.setToolTip(tr("Give each group the name typed for it, here and in all its areas"))
        self.misnamed.setStyleSheet("color: #b2182b")
        tools, notice = QHBoxLayout(), QHBoxLayout()
        tools.addWidget(_tool_button("mActionDeselectActiveLayer", tr("Deselect"), self._deselect))
        tools.addStretch()
        for button in self.tools.values():
            tools.addWidget(button)
        notice.addWidget(self.misnamed, 1)
        notice.addWidget(self.mend)
        upper, splitter = QWidget(), QSplitter(Qt.Orientation.Vertical)
        groups = _vertical_layout(upper, self.levels, self.clusters, self.editor)
        groups.setSpacing(3)
        groups.addLayout(notice)
        splitter.addWidget(upper)
        splitter.addWidget(self.details)
        splitter.setChildrenCollapsible(False)
        splitter.setSizes([500, 500])
        body = _vertical_layout(self._body, self.controls, splitter)
        body.setStretchFactor(splitter, 1)
        body.addLayout(tools)
        self.setWidget(QWidget())
        layout = _vertical_layout(self.widget(), self.layers, self.summary, self._body)
        layout.setContentsMargins(6, 6, 6, 6)
        layout.setStretchFactor(self._body, 1)
        layout.addStretch()

    def list_layers(self) -> None:
        """Refill the list of result layers, and open the chosen one."""
        chosen = self.layers.currentData()
        layers = filter(is_result, QgsProject.instance().mapLayers().values())
        with QSignalBlocker(self.layers):
            self.layers.clear()
            for layer in sorted(layers, key=QgsMapLayer.name):
                self.layers.addItem(QgsIconUtils.iconForLayer(layer), layer.name(), layer.id())
            self.layers.setCurrentIndex(max(self.layers.findData(chosen), 0))
        self.layers.setVisible(self.layers.count() > 0)
        if self.result is None or self.result.layer.id() != self.layers.currentData():
            self._open_chosen()

    def _open_chosen(self) -> None:
        self._release_result()
        layer = QgsProject.instance().mapLayer(self.layers.currentData() or "")
        if layer is None or not self.isVisible():
            return
        try:
            self.result = Result(layer, self, self._warn)
        except InputError as error:
            self.summary.setText(str(error))
            return
        self.result.changed.connect(self._show_result)
        self.result.area_changed.connect(self._show_area)
        self.result.outdated.connect(self._open_chosen)
        self._body.show()
        self._list_levels(self.result)
        self._show_result()

    def _list_levels(self, result: Result) -> None:
        with QSignalBlocker(self.levels):
            while self.levels.count():
                self.levels.removeTab(0)
            for level in result.levels:
                count = len(result.description.at(level).clusters)
                self.levels.addTab(counted(count, level_word(level).lower()))
        self.levels.setVisible(len(result.levels) > 1)

    def _release_if_removed(self, layer_id: str) -> None:
        if self.result is not None and self.result.layer.id() == layer_id:
            self._release_result()

    def _release_result(self) -> None:
        self.editor.finish()
        self.editor.show_group(None)
        self._area_id = None
        result, self.result = self.result, None
        if result is not None:
            result.close()
        self.controls.show_result(None)
        self.clusters.reset_clusters()
        self.summary.setText(NO_RESULT_TEXT)
        self._body.hide()

    def _show_result(self) -> None:
        if (result := self.result) is None:
            return
        shown, labels = result.shown, result.labels
        facts = [shown.method, counted(shown.area_count, "area")]
        self.summary.setText(" · ".join([*facts, counted(len(shown.variables), "variable")]))
        self.controls.show_result(result)
        with QSignalBlocker(self.levels):
            self.levels.setCurrentIndex(result.levels.index(result.level))
        self.clusters.show_clusters(
            shown, labels.sizes(shown.level, len(shown.clusters)) if labels else None
        )
        if self.clusters.currentItem() is None:
            own = result.area and cluster_in(result.area, shown, "cluster")
            self.clusters.set_current(own or 0)
        misnamed = labels.misnamed if labels else 0
        text = tr("The name fields differ from these names in {}.")
        self.misnamed.setText(text.format(counted(misnamed, "area")))
        self.misnamed.setVisible(misnamed > 0)
        self.mend.setVisible(misnamed > 0)
        self._show_details()

    def _show_area(self) -> None:
        # In the membership view the list says whose membership is drawn, so it stays put.
        if self.result and self.result.area and not self.controls.buttons[MEMBERSHIP].isChecked():
            own = cluster_in(self.result.area, self.result.shown, "cluster")
            if self.result.area.id() != self._area_id and own is not None:
                self.clusters.set_current(own)
        self._area_id = self.result.area.id() if self.result and self.result.area else None
        self._show_details()

    def _show_details(self) -> None:
        if (result := self.result) is None:
            return
        self.editor.show_group(result.shown.clusters[self.clusters.current])
        for algorithm, button in self.tools.items():
            button.setVisible(bool(QgsApplication.processingRegistry().algorithmById(algorithm)))
        self.tools[LOOKALIKES].setEnabled(result.layer.selectedFeatureCount() > 0)
        if result.area is None:
            self.details.show_cluster(result.shown, self.clusters.current)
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
            self._deselect()  # the selection would cover the highest memberships
        if name in result.views:
            result.show_view(name)
        else:
            self._show_result()

    def _choose_level(self, place: int) -> None:
        self.editor.finish()
        if self.result is not None:
            self.result.show_level(self.result.levels[place])

    def _choose_cluster(self, index: int) -> None:
        if self.controls.buttons[MEMBERSHIP].isChecked():
            self._show_view(MEMBERSHIP)
        elif self.result is not None:
            self.result.select_cluster(index)

    def _deselect(self) -> None:
        if self.result is not None:
            self.result.select_cluster(None)

    def _grey_out(self, certainty: float) -> None:
        if self.result is not None:
            self.result.grey_out_below(certainty)

    def _edit(self, group: Group, changes: dict[str, str]) -> None:
        if self.result is not None:
            self.result.edit_group(group.code, **changes)

    def _keep_typed_names(self) -> None:
        if self.result is not None:
            self.result.keep_typed_names()

    def _warn(self, text: str) -> None:
        if not sip.isdeleted(self):  # a layer's edits can be saved after the plugin is unloaded
            self.warned.emit(text)

    def _publish(self) -> None:
        self.editor.finish()
        if self.result is not None:
            layer = self.result.layer
            folder = default_folder(layer, QgsProject.instance())
            self.dialog_wanted.emit(PUBLISH, {"INPUT": layer.id(), "FOLDER": str(folder)})

    def _find_lookalikes(self) -> None:
        if self.result is not None:
            layer = self.result.layer.id()
            selected = QgsProcessingFeatureSourceDefinition(layer, selectedFeaturesOnly=True)
            self.dialog_wanted.emit(LOOKALIKES, {"INPUT": layer, "TARGETS": selected})


def _vertical_layout(parent: QWidget, *widgets: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def _tool_button(icon: str, text: str, action: Callable[[], None]) -> QToolButton:
    button = QToolButton(text=text, autoRaise=True, icon=QgsApplication.getThemeIcon(f"{icon}.svg"))
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    button.clicked.connect(action)
    return button
