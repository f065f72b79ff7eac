"""Our widgets open, paint and answer the mouse and keys on Qt 6."""

from dataclasses import replace
from unittest.mock import MagicMock
from xml.etree import ElementTree

import pytest
from geodemo.geodemo_cluster import Cancelled
from geodemo.geodemo_cluster.compute import progress
from geodemo.processing_provider.styling import views
from geodemo.processing_provider.styling.description import PROPERTY, Description
from geodemo.processing_provider.styling.documents import StyleDocument
from geodemo.ui import explorer, tasks
from geodemo.ui.choices import ChoiceWrapper
from geodemo.ui.desktop import Desktop
from geodemo.ui.pages import PageBrowser
from geodemo.ui.variables.editor import TableEditor
from geodemo.ui.variables.widget import TableWrapper
from PyQt6.QtCore import QObject, Qt, QTimer, QUrl, pyqtSignal
from PyQt6.QtGui import QTextDocument
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QComboBox, QMainWindow, QMessageBox, QPushButton
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from real_layers import ROOT

STYLE = (ROOT / "tests/plugin/fixtures/result_v2.qml").read_text("utf-8")
LEFT = Qt.MouseButton.LeftButton


class Fields(list):
    def __init__(self, names):
        super().__init__(
            MagicMock(**{"name.return_value": n, "alias.return_value": ""}) for n in names
        )
        self.names, self.isEmpty = lambda: list(names), lambda: not names


class Signals(QObject):
    currentLayerChanged = pyqtSignal(object)


@pytest.fixture
def layer():
    """A stand-in with a real description."""
    stored = ElementTree.fromstring(STYLE).find(f".//Option[@name='{PROPERTY}']").get("value")
    layer = QgsVectorLayer()
    layer.customProperty = lambda key, default=None: stored if key == PROPERTY else default
    layer.vectorJoins = list
    layer.fields, layer.selectedFeatureCount = lambda: Fields("abcd"), lambda: 0
    yield layer
    QgsProject.instance().layers.clear()


@pytest.fixture
def desktop():
    window, signals = QMainWindow(), Signals()
    window.show()
    iface = MagicMock(
        mainWindow=lambda: window,
        pluginMenu=MagicMock(return_value=window.menuBar().addMenu("Plugins")),
        addDockWidget=window.addDockWidget,
        removeDockWidget=window.removeDockWidget,
        activeLayer=lambda: None,
        currentLayerChanged=signals.currentLayerChanged,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("geodemo.ui.desktop.example_models", list)
        yield (loaded := Desktop(iface))
    loaded.remove()
    window.close()


def choose(desktop, text):
    next(action for action in desktop.menu.actions() if action.text().startswith(text)).trigger()
    return desktop._iface.mainWindow()


def test_the_explorer_shows_and_edits_a_result(desktop, layer, monkeypatch):
    description = Description.from_layer(layer)
    result = MagicMock(layer=layer, description=description, shown=description, busy=False)
    result.configure_mock(level=description.level, levels=[1, 2], labels=None, area=None)
    result.views = dict.fromkeys([views.FADED, views.CLUSTERS], views.View(None, None))
    result.view_name, result.worker.task, result.worker.busy = views.FADED, None, False
    result.history.next_change.return_value.title = "Split 1"
    monkeypatch.setattr(explorer, "is_scratch", lambda _: True)
    monkeypatch.setattr(explorer, "layers_by_likelihood", lambda _: [layer])
    monkeypatch.setattr(explorer, "Result", lambda *_: result)
    QgsProject.instance().layers[layer.id()] = layer
    choose(desktop, "Cluster Explorer")
    panel = desktop.explorer
    QApplication.processEvents()
    assert not panel.grab().isNull()
    assert panel.clusters.topLevelItemCount() == 3 and panel.levels.count() == 2
    assert panel.details.differences.topLevelItemCount() == len(description.variables)
    second = panel.clusters.visualItemRect(panel.clusters.topLevelItem(1)).center()
    QTest.mouseClick(panel.clusters.viewport(), LEFT, pos=second)
    result.select_cluster.assert_called_with(1)
    QTest.keyClick(panel.controls.views, Qt.Key.Key_Down)
    result.show_view.assert_called_with(views.CLUSTERS)
    panel.editor.start_renaming()
    QTest.keyClicks(panel.editor.name, "Town\r")
    result.edit_group.assert_called_with(description.clusters[1].code, name="Town")
    QTest.keyClick(panel.details.rival, Qt.Key.Key_Down)
    assert panel.details.differences.headerItem().text(2) == "1"
    panel.edits.merge.menu().aboutToShow.emit()
    panel.edits.merge.menu().actions()[1].trigger()
    assert result.merge.call_args.args[0][0] == 2
    QTest.mouseClick(panel.edits.undo, LEFT)
    result.undo.assert_called_with(True)
    panel.controls.slider.setValue(60)
    assert "60%" in panel.controls.caption.text()
    panel.details._show_memberships(description, [(0, 0.7), (1, 0.3)])
    assert panel.details.memberships.grab().height() > 0


def test_long_work_shows_a_bar_that_cancels_it(monkeypatch):
    monkeypatch.setattr(tasks, "QUIET_FOR", -1)
    monkeypatch.setattr(tasks, "MAX_PAUSE", 0)
    with pytest.raises(Cancelled), tasks.waiting("Merge"):
        progress.report(0.5)
        QTest.mouseClick(QApplication.activeModalWidget().findChild(QPushButton), LEFT)
        with tasks.without_cancelling():
            progress.report(0.6)
        progress.report(0.7)
    assert QApplication.activeModalWidget() is None


def test_the_grid_makes_and_keeps_a_table(desktop, layer, monkeypatch, tmp_path):
    monkeypatch.setattr(QgsApplication, "qgisSettingsDirPath", lambda: str(tmp_path))
    editor = TableEditor(None, layer, None)
    editor.open()
    for row in (0, 1):
        editor.fields.list.item(row).setCheckState(Qt.CheckState.Checked)
    QTest.mouseClick(editor.fields.each, LEFT)
    for column, text in ((3, "d"), (7, "no")):
        editor.grid.editItem(editor.grid.item(0, column))
        (picker,) = (each for each in editor.grid.findChildren(QComboBox) if each.isVisible())
        picker.setCurrentText(text)
        QTest.keyClick(picker, Qt.Key.Key_Return)
        QApplication.processEvents()
    assert not editor.grab().isNull() and editor.status.text() == "2 variables."
    no = QMessageBox.StandardButton.No
    QTimer.singleShot(0, lambda: editor.findChild(QMessageBox).button(no).click())
    editor.reject()
    assert editor.isVisible()
    editor.accept()
    (kept,) = tmp_path.rglob("*.csv")
    assert kept.read_text("utf-8-sig").splitlines()[1].startswith("a,,a,d,,,,no")


def test_the_grid_takes_a_paste_and_enter_moves_down(layer):
    editor = TableEditor(None, layer, None)
    editor.open()
    QApplication.clipboard().setText("Name\tTopic\na\tAge\nb\tWork\n")
    QTest.keyClick(editor.grid, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClick(editor.grid, Qt.Key.Key_Return)
    assert editor.grid.rows()[1]["domain"] == "Work" and editor.grid.currentRow() == 1
    QTest.mouseClick(editor.fields.none, LEFT)
    editor.done(0)


def test_an_empty_choice_has_a_name():
    wrapper = ChoiceWrapper(MagicMock(), None, empty="Default")
    wrapper.parameterDefinition = lambda: MagicMock(options=lambda: ["a", "b"], toolTip=str)
    box = wrapper.createWidget()
    wrapper.wrappedWidget = lambda: box
    assert box.currentText() == "Default" and wrapper.widgetValue() is None
    box.setCurrentIndex(2)
    assert wrapper.widgetValue() == 1


def test_the_dialogs_button_opens_the_grid(monkeypatch):
    monkeypatch.setattr(TableWrapper, "_table", lambda *_: None)
    wrapper = TableWrapper(MagicMock(), None)
    widget = wrapper.createWidget()
    widget.show()
    QTest.mouseClick(wrapper.button, LEFT)
    assert wrapper.editor.isVisible()
    wrapper.editor.reject()


def test_the_pages_open_and_follow_links(desktop):
    browser = choose(desktop, "Help").findChild(PageBrowser)
    browser.follow(QUrl("docs/explorer.md"))
    assert browser.toPlainText().startswith("Cluster Explorer") and not browser.grab().isNull()
    # Through Qt, which passes the kind of resource as a plain number.
    kind = QTextDocument.ResourceType.ImageResource.value
    picture = browser.document().resource(kind, QUrl("images/explorer.png"))
    assert 0 < picture.width() < browser.width()
    browser.backward()
    assert browser.toPlainText().startswith("GeoDemo Cluster")
    pages = choose(desktop, "Accelerators").findChildren(PageBrowser)
    assert "numba" in pages[-1].toPlainText() and pages[-1].isVisible()


def test_a_styles_text_is_read_and_changed(layer):
    style, description = StyleDocument(STYLE), Description.from_layer(layer)
    style.set_description(greyed := replace(description, least_certainty=0.5))
    written = ElementTree.fromstring(style.text()).find(f".//Option[@name='{PROPERTY}']")
    assert written.get("value") == greyed.text
