"""What a new user does, in order. A step is a function of the driver, listed in STEPS."""

import processing
import pyplugin_installer
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from processing.modeler.ModelerDialog import ModelerDialog
from qgis import utils
from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRect, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPixmap
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QAction, QDialog, QDockWidget
from qgis.utils import iface

from . import dialogs, journey
from .dialogs import NEW_NAMES, leicester
from .driver import Driver

RATES = ["PctRural", "PctBach", "PctEld", "PctFB", "PctPov", "PctBlack"]


def install_the_zip(driver: Driver) -> None:
    pyplugin_installer.instance().installFromZipFile(str(driver.folder / "geodemo.zip"))
    driver.wait_until(lambda: "geodemo" in utils.plugins, "the plugin started")
    iface.messageBar().clearWidgets()


def use_the_panel(driver: Driver) -> None:
    window, explorer, layer = iface.mainWindow(), driver.explorer, iface.activeLayer()
    iface.messageBar().clearWidgets()
    driver.settle()
    iface.zoomToActiveLayer()
    driver.click_cluster(2)
    size = explorer.result.description.clusters[2].size
    driver.check(layer.selectedFeatureCount() == size, "clicking a cluster selects its areas")
    iface.statusBarIface().clearMessage()
    driver.shoot("explorer", window)
    driver.check_fits_the_screen()

    driver.click(explorer.levels, explorer.levels.tabRect(1).center())
    driver.check(layer.renderer().classAttribute() == "level2", "the map follows the level")
    area = next(layer.getFeatures('"u_max" < 0.8 AND "u_max" > 0.4'))
    layer.selectByIds([area.id()])
    driver.shoot("explorer_area", window)
    driver.check(explorer.details.title.text() == area["id"], "the selected area is shown")
    driver.click(explorer.levels, explorer.levels.tabRect(0).center())
    explorer.controls.slider.setValue(60)
    driver.settle()
    driver.check("u_max" in layer.renderer().classAttribute(), "the slider greys areas out")
    explorer.controls.slider.setValue(0)
    layer.removeSelection()
    driver.settle()


def switch_the_views(driver: Driver) -> None:
    canvas, width, height = iface.mapCanvas(), 240, 290
    views = driver.explorer.controls.views
    driver.explorer.clusters.set_current(0)
    sheet = QPixmap(width * views.count(), height)
    sheet.fill(Qt.GlobalColor.white)
    painter = QPainter(sheet)
    for place in range(views.count()):
        driver.settle()
        driver.check(views.currentIndex() == place, f"{views.itemText(place)} is on show")
        picture = canvas.viewport().grab()
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        painter.drawPixmap(place * width, 20, picture)
        caption = QRect(place * width, 0, width, 20)
        painter.drawText(caption, Qt.AlignmentFlag.AlignCenter, views.currentText())
        QTest.keyClick(views, Qt.Key.Key_Down)
    painter.end()
    driver.shoot("views", sheet)
    QTest.keyClick(views, Qt.Key.Key_Home)


def rename_and_recolour(driver: Driver) -> None:
    explorer, layer = driver.explorer, iface.activeLayer()
    for place, (field, name) in reversed(list(enumerate(NEW_NAMES.items()))):
        driver.click(explorer.levels, explorer.levels.tabRect(place).center())
        driver.rename(0, name)
        names = {area[field] for area in layer.selectedFeatures()}
        driver.check(names == {name}, f"{field} has the new name, not {names}")
    explorer.editor.colour.setColor(QColor("#884400"))
    _check_edited(driver, iface.activeLayer())
    iface.activeLayer().removeSelection()


def run_a_batch(driver: Driver) -> None:
    inputs = {"INPUT": leicester().id(), "METHOD": 0}
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("geodemo:classify")
    dialog = BatchAlgorithmDialog(algorithm, iface.mainWindow())
    panel, counts = dialog.mainWidget(), {"three.gpkg": 3, "four.shp": 4, "six.geojson": 6}
    rows = [
        {
            panel.PARAMETERS: inputs | {"CLUSTERS": count},
            panel.OUTPUTS: {"OUTPUT": str(driver.folder / name)},
        }
        for name, count in counts.items()
    ]
    panel.load_batch_file_3_40_version({panel.ROWS: rows})
    panel.checkLoadLayersOnCompletion.setChecked(True)
    dialog.show()
    results = driver.run_dialog(dialog, 3)
    for layer in results:
        driver.check_styled(layer)
    found = sorted(len(layer.renderer().categories()) for layer in results)
    driver.check(found == list(counts.values()), "each row has its own legend")


def open_and_run_the_models(driver: Driver) -> None:
    driver.choose("Load the Georgia sample")
    sample = iface.activeLayer()
    provider = QgsApplication.processingRegistry().providerById("geodemo")
    models = [a for a in provider.algorithms() if isinstance(a, QgsProcessingModelAlgorithm)]
    entries = next(a.menu() for a in driver.desktop.menu.actions() if "model" in a.text()).actions()
    driver.check(len(models) == len(entries) == 3, "all models are in the Toolbox and the menu")
    for number, (model, entry) in enumerate(zip(models, entries, strict=True), 1):
        entry.trigger()
        designer = driver.window(ModelerDialog)
        designer.resize(1300, 720)
        driver.check(designer.model().validate()[0], f"{entry.text()} opens as a valid model")
        for dock in designer.findChildren(QDockWidget):
            dock.hide()
        driver.pause(0.3)
        designer.findChild(QAction, "mActionZoomToItems").trigger()
        if number == 1:
            driver.shoot("model", designer)
        designer.close()
        inputs = {"INPUT": sample.id(), "FIELDS": RATES[:5], "POPULATION": "TotPop90"}
        inputs |= {"OUTCOMES": ["PctBlack"], "CUSTOMERS": sample.id()}
        inputs["clusters"] = driver.target(f"model{number}.gpkg")
        dialog = processing.createAlgorithmDialog(model.id())
        dialog.show()
        dialog.setParameters(inputs)
        (result,) = driver.run_dialog(dialog, 1)
        driver.check_styled(result)


def save_and_reopen_the_project(driver: Driver) -> None:
    path, count = str(driver.folder / "project.qgz"), len(driver.results())
    driver.check(QgsProject.instance().write(path), "the project was saved")
    iface.newProject(False)
    driver.check(driver.explorer.result is None, "the panel let go of its layer")
    iface.addProject(path)
    driver.settle()
    driver.check(len(driver.results()) == count, "every result came back")
    for layer in driver.results():
        driver.check_styled(layer)
    _check_edited(driver, next(r for r in driver.results() if "Clusters.gpkg" in r.source()))


def open_the_files_in_a_new_project(driver: Driver) -> None:
    iface.newProject(False)
    for name in ("four.shp", "six.geojson", "Clusters.gpkg|layername=Clusters"):
        layer = iface.addVectorLayer(str(driver.folder / name), name, "ogr")
        driver.settle()
        driver.check_styled(layer)
        driver.check(driver.explorer.result.layer is layer, "the panel follows the active layer")
    _check_edited(driver, layer)


def read_the_pages(driver: Driver) -> None:
    for entry, words in (("Accelerators", "numpy=="), ("Help", "GeoDemo")):
        driver.choose(entry)
        page = driver.window(QDialog)
        driver.check(words in page.browser.toPlainText(), f"{entry} has its text")
        if entry == "Accelerators":
            driver.shoot("accelerators", page)
        page.close()


def remove_a_layer_and_reload(driver: Driver) -> None:
    def traces() -> list[int]:
        docks = iface.mainWindow().findChildren(QDockWidget, "GeoDemoClusterExplorer")
        menus = [a for a in iface.pluginMenu().actions() if a.text() == "GeoDemo Cluster"]
        buttons = [a for a in iface.pluginToolBar().actions() if a.text() == "Cluster Explorer"]
        return [len(docks), len(menus), len(buttons)]

    QgsProject.instance().removeMapLayer(driver.explorer.result.layer)
    driver.settle()
    driver.check(driver.explorer.result is not None, "the panel moved on to another result")
    driver.choose("Build a classification")
    utils.unloadPlugin("geodemo")
    driver.pause(0.3)
    driver.check(traces() == [0, 0, 0], "unloading leaves nothing behind")
    driver.check(utils.loadPlugin("geodemo") and utils.startPlugin("geodemo"), "it loads again")
    driver.check(traces() == [1, 1, 1], "there is one of everything")
    if not driver.explorer.isVisible():  # Qt may bring a panel back where it was
        driver.choose("Cluster Explorer")
    driver.settle()
    driver.check(driver.explorer.result.labels is not None, "the new panel reads a layer")


def _check_edited(driver: Driver, layer: QgsVectorLayer) -> None:
    first = layer.renderer().categories()[0]
    driver.check(
        first.label().startswith(f"1: {NEW_NAMES['cl_name']}"), "the legend has the new name"
    )
    driver.check(first.symbol().color().name() == "#884400", "the legend has the new colour")


STEPS = [
    install_the_zip,
    *journey.STEPS,
    dialogs.load_the_sample,
    dialogs.assemble_the_downloads,
    dialogs.edit_the_variables,
    dialogs.run_from_the_dialog,
    use_the_panel,
    switch_the_views,
    rename_and_recolour,
    dialogs.apply_the_renamed_layer,
    dialogs.prepare_with_one_denominator,
    dialogs.choose_under_advanced,
    run_a_batch,
    open_and_run_the_models,
    save_and_reopen_the_project,
    open_the_files_in_a_new_project,
    read_the_pages,
    remove_a_layer_and_reload,
]
AFTER_A_RESTART = [journey.find_it_all_after_a_restart]
