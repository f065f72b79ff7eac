"""Using the Cluster Explorer."""

import time
import traceback

import pytest
from geodemo.ui.explorer import Explorer
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QCoreApplication, QEvent, Qt
from qgis.PyQt.QtTest import QTest


@pytest.fixture(name="explorer")
def open_panel(monkeypatch):
    raised = []
    monkeypatch.setattr(
        "sys.excepthook", lambda *error: raised.append(traceback.format_exception(*error))
    )
    QgsProject.instance().clear()
    panel = Explorer()
    panel.warnings = []
    panel.warned.connect(panel.warnings.append)
    panel.resize(440, 800)
    panel.show()
    yield panel
    panel.grab()  # paints every chart
    panel.shut_down()
    settle(panel)
    sip.delete(panel)
    QgsProject.instance().clear()
    assert not raised, "".join(raised[0])


def settle(explorer):
    deadline = time.monotonic() + 20
    while explorer.busy or QgsApplication.taskManager().countActiveTasks():
        assert time.monotonic() < deadline
        QTest.qWait(5)
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def shown(explorer, layer):
    QgsProject.instance().addMapLayer(layer)
    explorer.follow(layer)
    settle(explorer)
    return layer


def rows(table):
    items = map(table.topLevelItem, range(table.topLevelItemCount()))
    return [[item.text(c) for c in range(table.columnCount() - 1)] for item in items]


def click_cluster(explorer, index):
    clusters = explorer.clusters
    clusters.scrollToItem(clusters.topLevelItem(index))
    middle = clusters.visualItemRect(clusters.topLevelItem(index)).center()
    QTest.mouseClick(clusters.viewport(), Qt.MouseButton.LeftButton, pos=middle)


def select_row(explorer, layer, row):
    layer.selectByIds([list(layer.getFeatures())[row].id()])
    settle(explorer)


def offered(explorer):
    views = explorer.controls.views
    return {views.itemData(place) for place in range(views.count())}


def choose_view(explorer, key):
    views = explorer.controls.views
    views.setCurrentIndex(views.findData(key))
    views.activated.emit(views.currentIndex())


def pick(button, code):
    """Choose a group in a button's menu."""
    button.menu().aboutToShow.emit()
    next(a for a in button.menu().actions() if a.text().startswith(f"{code}: ")).trigger()


def rename(explorer, index, name):
    explorer.clusters.set_current(index)
    explorer.editor.name.setText(name)
    QTest.keyClick(explorer.editor.name, Qt.Key.Key_Return)
