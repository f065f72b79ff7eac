"""The Cluster Explorer panel. It holds a layer only while it is on show."""

from typing import Any

from qgis.core import QgsApplication, QgsIconUtils, QgsMapLayer, QgsProject
from qgis.gui import QgsColorButton, QgsDockWidget
from qgis.PyQt.QtCore import QObject, QSignalBlocker, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QSplitter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ..geodemo_cluster import InputError
from ..geodemo_cluster.notes import counted
from ..processing_provider.resources import tr
from ..processing_provider.styling.views import MEMBERSHIP
from .cluster_list import ClusterList
from .details import Details, plain_label
from .map_controls import MapControls
from .profiles import cluster_in
from .result import Result, is_result

INVITATION = tr(
    "No result layer is open.\n\nRun an algorithm from Plugins ▸ GeoDemo Cluster or the Processing "
    "Toolbox, or add a saved result to the project."
)


class Explorer(QgsDockWidget):
    warned = pyqtSignal(str)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(tr("Cluster Explorer"), parent)
        self.setObjectName("GeoDemoClusterExplorer")
        self.result: Result | None = None
        self.layers, self.summary = QComboBox(), plain_label()
        self.controls, self.clusters, self.details = MapControls(), ClusterList(), Details()
        self.colour, self._body = QgsColorButton(), QWidget()
        self._lay_out()
        self.layers.currentIndexChanged.connect(self._open_chosen)
        self.controls.view_chosen.connect(self._show_view)
        self.controls.certainty_chosen.connect(self._grey_out)
        self.clusters.chosen.connect(self._choose_cluster)
        self.clusters.renamed.connect(self._rename)
        self.clusters.currentItemChanged.connect(self._show_details)
        self.colour.colorChanged.connect(self._recolour)
        project = QgsProject.instance()
        self._connections = [
            project.layersAdded.connect(self.list_layers),
            project.layersRemoved.connect(self.list_layers),
            project.layerWillBeRemoved[str].connect(self._let_go_of),
            project.layerTreeRoot().nameChanged.connect(self.list_layers),
        ]
        self.list_layers()

    @property
    def busy(self) -> bool:
        return self.result is not None and (self.result.busy or self.controls.busy)

    def follow(self, layer: QgsMapLayer | None) -> None:
        """Show the layer if it is a result."""
        if layer is not None and is_result(layer):
            self.list_layers()
            if (place := self.layers.findData(layer.id())) >= 0:
                self.layers.setCurrentIndex(place)

    def shut_down(self) -> None:
        self.hide()
        self._let_go()
        for connection in self._connections:
            QObject.disconnect(connection)

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self.list_layers()

    def hideEvent(self, event: Any) -> None:
        super().hideEvent(event)
        if not self.isVisible():  # it stays so in a minimised window
            self._let_go()

    def _lay_out(self) -> None:
        self.layers.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.colour.setToolTip(tr("The colour of the chosen cluster"))
        self.colour.setColorDialogTitle(tr("Cluster colour"))
        tools = QHBoxLayout()
        tools.addWidget(self.colour)
        tools.addWidget(_tool("mActionToggleEditing", tr("Rename"), self.clusters.rename_current))
        tools.addStretch()
        tools.addWidget(_tool("mActionDeselectActiveLayer", tr("Deselect"), self._deselect))
        upper, splitter = QWidget(), QSplitter(Qt.Orientation.Vertical)
        _column(upper, self.clusters).addLayout(tools)
        splitter.addWidget(upper)
        splitter.addWidget(self.details)
        splitter.setChildrenCollapsible(False)
        splitter.setSizes([390, 610])
        _column(self._body, self.controls, splitter).setStretchFactor(splitter, 1)
        self.setWidget(QWidget())
        layout = _column(self.widget(), self.layers, self.summary, self._body)
        layout.setContentsMargins(6, 6, 6, 6)
        layout.setStretchFactor(self._body, 1)
        layout.addStretch()

    def list_layers(self) -> None:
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
        self._let_go()
        layer = QgsProject.instance().mapLayer(self.layers.currentData() or "")
        if layer is None or not self.isVisible():
            return
        try:
            self.result = Result(layer, self)
        except InputError as error:
            self.summary.setText(str(error))
            return
        self.result.changed.connect(self._show_result)
        self.result.area_changed.connect(self._show_area)
        self.result.outdated.connect(self._open_chosen)
        self._body.show()
        self._show_result()
        self.clusters.set_current(0)

    def _let_go_of(self, layer_id: str) -> None:
        if self.result is not None and self.result.layer.id() == layer_id:
            self._let_go()

    def _let_go(self) -> None:
        result, self.result = self.result, None
        if result is not None:
            result.close()
        self.controls.show_result(None)
        self.clusters.reset_clusters()
        self.summary.setText(INVITATION)
        self._body.hide()

    def _show_result(self) -> None:
        if self.result is not None:
            description, labels = self.result.description, self.result.labels
            count = len(description.clusters)
            facts = [description.method, counted(description.area_count, "area")]
            facts += [counted(len(description.variables), "variable"), counted(count, "cluster")]
            self.summary.setText(" · ".join(facts))
            self.controls.show_result(self.result)
            self.clusters.show_clusters(description, labels.sizes(count) if labels else None)
            self._show_details()

    def _show_area(self) -> None:
        # In the membership view the list says whose membership is drawn, so it stays put.
        if self.result and self.result.area and not self.controls.buttons[MEMBERSHIP].isChecked():
            own = cluster_in(self.result.area, self.result.description, "cluster")
            self.clusters.set_current(self.clusters.current if own is None else own)
        self._show_details()

    def _show_details(self) -> None:
        if self.result is None:
            return
        description, area = self.result.description, self.result.area
        with QSignalBlocker(self.colour):
            self.colour.setColor(QColor(description.clusters[self.clusters.current].colour))
        if area is None:
            self.details.show_cluster(description, self.clusters.current)
        else:
            self.details.show_area(self.result.layer, description, area)

    def _show_view(self, key: str) -> None:
        if self.result is not None:
            name = key.format(self.result.description.clusters[self.clusters.current].code)
            if key == MEMBERSHIP and self.result.layer.selectedFeatureCount() > 1:
                self._deselect()  # the selection would cover the highest memberships
            if name in self.result.views:
                self.result.show_view(name)
            else:
                self._show_result()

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

    def _rename(self, index: int, name: str) -> None:
        self._edit(index, name=name)

    def _recolour(self, colour: QColor) -> None:
        self._edit(self.clusters.current, colour=colour.name())

    def _edit(self, index: int, **changes: str) -> None:
        if self.result is not None and (error := self.result.edit_cluster(index, **changes)):
            self.warned.emit(tr("The project has the change, but not the file: {}").format(error))


def _column(parent: QWidget, *widgets: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def _tool(icon: str, text: str, action: Any) -> QToolButton:
    button = QToolButton(text=text, autoRaise=True, icon=QgsApplication.getThemeIcon(f"{icon}.svg"))
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    button.clicked.connect(action)
    return button
