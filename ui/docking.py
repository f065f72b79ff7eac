"""Keeping room for the panel. Other panels, such as the Results Viewer, would stack above it."""

from qgis.PyQt.QtCore import QObject, Qt, QTimer
from qgis.PyQt.QtWidgets import QDockWidget, QMainWindow

LINES, LETTERS = 36, 76  # that the panel needs, in its font


class RoomKeeper(QObject):
    """Makes tabs of the panels that leave ours too little height, when it or one of them opens."""

    def __init__(self, window: QMainWindow, panel: QDockWidget) -> None:
        super().__init__(panel)
        self._window, self._panel, self._watched = window, panel, set[str]()
        self._is_sized = False
        self._timer = QTimer(self, singleShot=True, interval=0)  # once Qt has laid them out
        self._timer.timeout.connect(self._make_room)
        panel.visibilityChanged.connect(self._check_soon)
        self._check_soon(panel.isVisible())

    def _check_soon(self, is_visible: bool) -> None:
        if is_visible:
            self._timer.start()

    def _make_room(self) -> None:
        window, panel, letter = self._window, self._panel, self._panel.fontMetrics()
        others = [dock for dock in window.findChildren(QDockWidget) if dock is not panel]
        for dock in others:  # some plugins load after this one
            if dock.objectName() not in self._watched:
                self._watched.add(dock.objectName())
                dock.visibilityChanged.connect(self._check_soon)
        if not panel.isVisible() or panel.isFloating():
            return
        width = LETTERS * letter.averageCharWidth()
        if not self._is_sized and panel.width() < width:
            window.resizeDocks([panel], [width], Qt.Orientation.Horizontal)
        self._is_sized = True
        if panel.height() >= LINES * letter.height():
            return
        area, tabs = window.dockWidgetArea(panel), window.tabifiedDockWidgets(panel)
        for dock in others:
            is_docked = dock.isVisible() and not dock.isFloating() and dock not in tabs
            if is_docked and window.dockWidgetArea(dock) == area and dock.x() == panel.x():
                window.tabifyDockWidget(panel, dock)
                QTimer.singleShot(0, panel.raise_)
