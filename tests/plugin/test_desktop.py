"""The menu and its pages, and unloading."""

import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import processing
import pytest
from every_algorithm import banded, run_on
from geodemo.processing_provider.styling import views
from geodemo.processing_provider.styling.description import Description
from geodemo.ui import accelerators
from geodemo.ui.desktop import Desktop
from geodemo.ui.pages import PageWindow
from geodemo.ui.sample import LEICESTER, suggested_parameters
from geodemo.ui.steps import ON_A_RESULT
from geodemo.ui.variables.editor import TableEditor, proposed_variables
from helpers import GEORGIA, ON_GEORGIA, column, make_layer, run
from made_results import all_styles, made_result
from panel import rename, settle
from processing.tools.general import createAlgorithmDialog
from qgis.core import QgsApplication, QgsMapLayer, QgsProcessingContext, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QCoreApplication, QEvent, QObject, Qt, QUrl, pyqtSignal
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDialog, QDockWidget, QMainWindow, QMenu, QWidget
from real_layers import ROOT


class Signals(QObject):
    currentLayerChanged = pyqtSignal(QgsMapLayer)


@pytest.fixture
def iface(monkeypatch):
    """With a real window and menu, which pytest-qgis's stand-in lacks."""
    window, signals, raised = QMainWindow(), Signals(), []
    monkeypatch.setattr("sys.excepthook", lambda *error: raised.append(error))
    window.show()
    yield MagicMock(
        mainWindow=lambda: window,
        pluginMenu=MagicMock(return_value=window.menuBar().addMenu("Plugins")),
        addDockWidget=window.addDockWidget,
        removeDockWidget=window.removeDockWidget,
        activeLayer=lambda: None,
        currentLayerChanged=signals.currentLayerChanged,
    )
    QgsProject.instance().clear()
    window.close()
    assert not raised


@pytest.fixture
def desktop(iface):
    loaded = Desktop(iface)
    yield loaded
    loaded.remove()


def choose(desktop, text):
    next(action for action in desktop.menu.actions() if action.text() == text).trigger()


def assemble_from_the_menu(desktop, dialogs, boundaries):
    desktop._iface.activeLayer = lambda: boundaries
    choose(desktop, "Assemble census tables…")
    assembled = run("assemble", dialogs.call_args.args[1], REPORT=None).layer
    return QgsProject.instance().addMapLayer(assembled)


@pytest.mark.parametrize(
    ("entry", "credit", "variables", "groups"),
    [
        ("sample data", "Open Government", 47, [8, 20, 50]),
        ("the Georgia sample", "libpysal", 6, [5]),
    ],
)
def test_samples_load_read_only_and_classify(desktop, dialogs, entry, credit, variables, groups):
    for _ in range(2):
        choose(desktop, f"Load {entry}")
    (areas,) = QgsProject.instance().mapLayers().values()
    assert areas.readOnly() and credit in areas.metadata().rights()[0]
    if entry == "sample data":
        assert suggested_parameters(areas) == {}
        areas = assemble_from_the_menu(desktop, dialogs, areas)
    result = run("classify", suggested_parameters(areas), METHOD=0, LEAST_SIZE=1, REPORT=None).layer
    scheme = Description.from_layer(result).scheme
    assert len(scheme.variables) == variables
    assert [len(level.groups) for level in scheme.levels] == groups
    assert suggested_parameters(result) == {}


def test_a_layer_from_a_qml_gets_its_views_back(desktop, tmp_path):
    path = run("fgwc", ON_GEORGIA, OUTPUT=str(tmp_path / "result.shp"))["OUTPUT"]
    unstyled = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(path, "result", "ogr", unstyled))
    QTest.qWait(10)
    layer.loadDefaultStyle()  # after adding the layer, as the desktop does
    QTest.qWait(10)
    assert desktop.explorer.layers.currentText() == "result"
    assert len(all_styles(layer)) == 8 and layer.styleManager().currentStyle() == views.FADED


def test_unloading_leaves_nothing_behind(iface):
    project, window = QgsProject.instance(), iface.mainWindow()
    layer = project.addMapLayer(made_result(areas=3000))

    def listeners():
        signals = project.layersAdded, project.layerWasAdded, project.layersRemoved
        return [*map(project.receivers, signals), layer.receivers(layer.selectionChanged)]

    menus = len(window.findChildren(QMenu))
    for _ in range(2):
        desktop = Desktop(iface)
        choose(desktop, "Cluster Explorer")
        choose(desktop, "Help")
        assert desktop.explorer.result.busy
        while_loaded = listeners()
        desktop.remove()
        assert [a - b for a, b in zip(while_loaded, listeners(), strict=True)] == [1, 2, 1, 1]
        layer.selectAll()
        iface.currentLayerChanged.emit(layer)
        QTest.qWait(100)
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        assert not window.findChildren((QDockWidget, QDialog))
        assert not iface.pluginMenu().actions() and len(window.findChildren(QMenu)) == menus
    assert not QgsApplication.taskManager().countActiveTasks()


def test_accelerators_page_pins_numpy_and_tells_what_is_installed(monkeypatch):
    monkeypatch.setattr(accelerators, "installed", lambda package: package != "numba")
    monkeypatch.setattr(accelerators.metadata, "version", lambda name: "13.1")
    lines = accelerators.accelerators_page().splitlines()
    commands = [line for line in lines if "pip install" in line]
    assert len(commands) == 2 and all(f'"numpy=={np.__version__}"' in c for c in commands)
    assert any(line.startswith("| numba | not installed") for line in lines)
    assert any(line.startswith("| CuPy | **installed**, 13.1") for line in lines)


def test_the_desktop_imports_no_heavy_library(tmp_path):
    (tmp_path / "geodemo").symlink_to(ROOT)
    code = (
        "import sys; from geodemo.ui import desktop; desktop.accelerators_page()\n"
        "print({'numba', 'cupy', 'scipy'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert done.stdout == "set()\n", done.stderr


def test_the_provider_imports_no_widget(tmp_path):
    (tmp_path / "geodemo").symlink_to(ROOT)
    code = (
        "import sys; from geodemo.processing_provider.provider import ALGORITHMS\n"
        "for algorithm in ALGORITHMS: algorithm().initAlgorithm()\n"
        "print({'geodemo.ui'} & set(sys.modules))"  # the qgis package itself imports qgis.gui
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert done.stdout == "set()\n", done.stderr


def press_and_run(desktop, algorithm, monkeypatch):
    """What Processing's own dialog holds, once a button of the panel has filled it in, is run."""
    monkeypatch.setattr("processing.gui.ParametersPanel.iface", None)  # the stand-in has no browser
    create = "qgis.processing.createAlgorithmDialog"
    monkeypatch.setattr(create, createAlgorithmDialog, raising=False)
    desktop.explorer.steps.actions[f"geodemo:{algorithm}"].trigger()
    shown = [each for each in QgsApplication.topLevelWidgets() if each.isVisible()]
    (dialog,) = [each for each in shown if hasattr(each, "createProcessingParameters")]
    given = dialog.createProcessingParameters()
    dialog.close()
    (context := QgsProcessingContext()).setProject(QgsProject.instance())
    given |= {"OUTPUT": "TEMPORARY_OUTPUT"}
    return processing.run(f"geodemo:{algorithm}", given, context=context)


def test_the_panels_buttons_run_on_its_layer_and_selection(desktop, monkeypatch, tmp_path):
    project = QgsProject.instance()
    project.setFileName(str(tmp_path / "project.qgz"))
    layer = project.addMapLayer(run("fgwc", ON_GEORGIA).layer)
    project.addMapLayer(made_result()).setName("A result that comes first")
    choose(desktop, "Cluster Explorer")
    desktop._iface.currentLayerChanged.emit(layer)
    desktop.explorer.steps.actions["geodemo:lookalikes"].trigger()
    assert "First select" in desktop._iface.messageBar().pushMessage.call_args.args[1]
    layer.selectByExpression("PctBach > 30")
    alike = press_and_run(desktop, "lookalikes", monkeypatch)["OUTPUT"]
    assert column(alike, "target") == [value > 30 for value in column(layer, "PctBach")]
    published = press_and_run(desktop, "publish", monkeypatch)
    assert column(published["OUTPUT"], "cl_name") == column(layer, "cl_name")
    files = [Path(published[key]) for key in ("REPORT", "WORKBOOK", "PDF")]
    assert all(file.stat().st_size and file.parent.parent == tmp_path for file in files)
    assert len(project.layoutManager().printLayouts()) == 1


def test_a_temporary_result_gives_way_to_its_published_layer(desktop, tmp_path):
    project = QgsProject.instance()
    layer = project.addMapLayer(run("fgwc", ON_GEORGIA).layer)
    choose(desktop, "Cluster Explorer")
    (context := QgsProcessingContext()).setProject(project)
    given = {"INPUT": layer.id(), "FOLDER": str(tmp_path), "REPORT": None, "WORKBOOK": None}
    published = processing.run("geodemo:publish", given, context=context)
    QgsApplication.processEvents()
    shown = [each.source() for each in project.layerTreeRoot().checkedLayers()]
    assert shown == [published["OUTPUT"]] == [desktop.explorer.result.layer.source()]
    explorer = desktop.explorer
    settle(explorer)
    assert explorer.notice.isHidden()
    rename(explorer, 0, "Coastal towns")  # which the PDF beside the layer does not have
    settle(explorer)
    assert not explorer.notice.isHidden() and "Publish again" in explorer.notice.text.text()
    given |= {"INPUT": explorer.result.layer.id(), "FOLDER": None}
    again = processing.run("geodemo:publish", given, context=context)
    QgsApplication.processEvents()
    settle(explorer)
    assert (
        again["OUTPUT"] == explorer.result.layer.source() == str(tmp_path / "classification_2.gpkg")
    )
    assert explorer.notice.isHidden()


@pytest.fixture
def dialogs(monkeypatch, tmp_path):
    """Stands in for the function that makes an algorithm's dialog."""
    monkeypatch.setattr(QgsApplication, "qgisSettingsDirPath", lambda: str(tmp_path))
    create = MagicMock(side_effect=lambda *_: QDialog())
    monkeypatch.setattr("qgis.processing.createAlgorithmDialog", create, raising=False)
    return create


def edit_variables(desktop, active):
    desktop._iface.activeLayer = lambda: active
    choose(desktop, "Edit the variables…")
    editors = desktop._iface.mainWindow().findChildren(TableEditor)
    return next((editor for editor in editors if editor.isVisible()), None)


def test_the_menu_edits_a_table_that_the_project_keeps_for_build(desktop, dialogs, tmp_path):
    project = QgsProject.instance()
    assert edit_variables(desktop, None) is None
    assert "First choose" in desktop._iface.messageBar().pushMessage.call_args.args[1]
    areas = project.addMapLayer(QgsVectorLayer(GEORGIA, "Georgia"))
    edit_variables(desktop, areas).reject()
    assert not dialogs.called and project.count() == 1
    editor = edit_variables(desktop, areas)
    editor.grid.set_rows([{"name": "PctPov"}, {"name": "PctBach"}])
    editor.accept()
    QTest.qWait(10)
    (table,) = project.mapLayersByName("Variables of Georgia")
    given = {"INPUT": areas.id(), "VARIABLES": table.id()}
    dialogs.assert_called_once_with("geodemo:classify", given)
    assert project.write(saved := str(tmp_path / "project.qgs")) and project.read(saved)
    editor = edit_variables(desktop, project.mapLayer(given["VARIABLES"]))
    assert "PctEld" in editor.grid.fields
    editor.grid.add_rows([{"name": "PctEld"}])
    editor.accept()
    QTest.qWait(10)
    desktop._iface.activeLayer = lambda: project.mapLayer(given["INPUT"])
    choose(desktop, "Build a classification…")
    assert [call.args[1] for call in dialogs.call_args_list] == [given] * 3 and project.count() == 2
    result = run("classify", given, CLUSTERS=3, METHOD=0, REPORT=None).layer
    assert Description.from_layer(result).variables == ["PctPov", "PctBach", "PctEld"]


def test_the_samples_table_is_edited_as_a_copy(desktop, dialogs):
    areas = assemble_from_the_menu(desktop, dialogs, LEICESTER.load())
    editor = edit_variables(desktop, areas)
    editor.grid.removeRow(0)
    editor.accept()
    QTest.qWait(10)
    given = dialogs.call_args.args[1]
    assert QgsProject.instance().mapLayer(given["VARIABLES"]).featureCount() == 46
    assert given["CLUSTERS"] == 8 and len(edit_variables(desktop, areas).grid.rows()) == 46
    assert len(proposed_variables(areas)) == 47


def test_the_grid_leads_on_to_a_filled_in_dialog(desktop, dialogs, monkeypatch):
    monkeypatch.setattr("processing.gui.ParametersPanel.iface", None)
    dialogs.side_effect = createAlgorithmDialog
    choose(desktop, "Load the Georgia sample")  # whose suggested fields give way to the table
    editor = edit_variables(desktop, *QgsProject.instance().mapLayers().values())
    editor.grid.set_rows([{"name": "PctPov"}, {"name": "PctBach"}])
    editor.accept()
    QTest.qWait(10)
    shown = [each for each in QgsApplication.topLevelWidgets() if each.isVisible()]
    (dialog,) = [each for each in shown if hasattr(each, "createProcessingParameters")]
    given = dialog.createProcessingParameters()
    dialog.close()
    result = run("classify", given, OUTPUT="TEMPORARY_OUTPUT", METHOD=0, REPORT=None).layer
    assert Description.from_layer(result).variables == ["PctPov", "PctBach"]


def test_a_dialog_that_is_a_widget_in_a_window_opens_that_window(desktop, dialogs):
    window = QDialog()  # as from QGIS 4.2
    widget = QWidget(window)
    widget.showWidget, dialogs.side_effect = window.show, lambda *_: widget
    choose(desktop, "Build a classification…")
    assert widget.isVisible()
    window.close()


def test_help_follows_links_between_pages_and_shows_pictures():
    window = PageWindow("Help", None)
    window.show_file(ROOT / "README.md")
    browser = window.browser
    browser.follow(QUrl("docs/explorer.md"))
    assert browser.toPlainText().startswith("Cluster Explorer")
    picture = browser.loadResource(browser.document().ImageResource, QUrl("images/explorer.png"))
    assert 0 < picture.width() < window.width()
    browser.follow(QUrl("missing.md"))
    browser.backward()
    assert browser.toPlainText().startswith("GeoDemo Cluster")
    window.close()


def test_the_menu_goes_from_assemble_to_build_through_a_filled_grid(iface, desktop, monkeypatch):
    opened, project = [], QgsProject.instance()
    monkeypatch.setattr(desktop, "open_dialog", lambda *asked: opened.append(asked))
    layer = project.addMapLayer(run_on("assemble", make_layer(*banded())).layer)
    iface.activeLayer = lambda: layer
    choose(desktop, "Assemble census tables…")
    choose(desktop, "Build a classification…")
    given = {"INPUT": layer.id()}
    assert opened == [("geodemo:assemble", given), ("geodemo:classify", given)]
    choose(desktop, "Edit the variables…")
    (editor,) = iface.mainWindow().findChildren(QDialog)
    assert "Rented" in [row["label"] for row in editor.grid.rows()]
    editor.accept()
    QTest.qWait(10)
    assert opened[2:] == [("geodemo:classify", given)]


def test_the_empty_panel_offers_the_first_steps_and_a_result_the_rest(desktop, dialogs):
    explorer, project = desktop.explorer, QgsProject.instance()
    choose(desktop, "Cluster Explorer")
    later = [explorer.steps.actions[key] for key in ON_A_RESULT]
    assert explorer.start.isVisible() and not any(action.isEnabled() for action in later)
    for button in explorer.start.buttons.values():
        button.click()
    opened = [call.args[0] for call in dialogs.call_args_list]
    assert opened == ["geodemo:assemble", "geodemo:classify"] and project.count() == 1
    explorer.hide()
    layer = project.addMapLayer(run("fgwc", ON_GEORGIA).layer)
    layer.selectAll()
    offered = {*desktop.menu.actions(), *explorer.steps.uses.actions()}
    for action in (each for each in later if each.iconText() != "Report"):
        assert action in offered and action.isEnabled()
        action.trigger()
        algorithm, given = dialogs.call_args.args
        assert QgsApplication.processingRegistry().algorithmById(algorithm)
        assert given.get("MODEL_LAYER", given["INPUT"]) == layer.id()
    assert explorer.isVisible() and not explorer.start.isVisible()


def test_a_panel_that_opens_above_ours_becomes_a_tab(iface, desktop):
    window, viewer, explorer = iface.mainWindow(), QDockWidget("Results Viewer"), desktop.explorer
    viewer.setWidget(QWidget(minimumHeight=300))
    window.setCentralWidget(QWidget())
    window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, viewer)
    viewer.hide()
    window.resize(1366, 640)
    layer = QgsProject.instance().addMapLayer(made_result(8))
    choose(desktop, "Cluster Explorer")
    explorer.result.edit_group(1, name="A name that is long enough to need two lines " * 2)
    QTest.qWait(20)
    viewer.show()
    QTest.qWait(50)
    assert window.height() == 640 and window.tabifiedDockWidgets(explorer) == [viewer]
    clusters = explorer.clusters
    first, last = (clusters.visualItemRect(clusters.topLevelItem(row)) for row in (0, 7))
    assert first.height() > 1.5 * last.height() and last.bottom() < clusters.viewport().height()
    assert explorer.result.layer is layer
