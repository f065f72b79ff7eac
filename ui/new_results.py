"""Noticing new result layers. The desktop adds a file's layer first, and loads its style later."""

from qgis.core import QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal, pyqtSlot

from ..processing_provider.project_results import is_result


class NewResultWatcher(QObject):
    """Emits `arrived` with each layer of the project that becomes a result."""

    arrived = pyqtSignal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._known: set[str] = set()
        # Not at once, since the style manager is in mid-change while a style loads.
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._emit_new_results)
        QgsProject.instance().layerWasAdded.connect(self._watch)
        for layer in QgsProject.instance().mapLayers().values():
            self._watch(layer)

    @pyqtSlot("QgsMapLayer*")
    def _watch(self, layer: QgsMapLayer) -> None:
        if isinstance(layer, QgsVectorLayer):
            self._known.discard(layer.id())  # a reopened project has the same ids
            layer.customPropertyChanged.connect(self._schedule_check)
            self._schedule_check()

    @pyqtSlot()
    def _schedule_check(self) -> None:
        self._timer.start()

    def _emit_new_results(self) -> None:
        layers = QgsProject.instance().mapLayers()
        results = {key: layer for key, layer in layers.items() if is_result(layer)}
        known, self._known = self._known, set(results)
        for key, layer in results.items():
            if key not in known:
                self.arrived.emit(layer)
