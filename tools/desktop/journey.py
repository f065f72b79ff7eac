"""From downloads to a published classification by the panel's buttons, and then after a restart.

It takes the US counties if ../shared lies beside the checkout, and otherwise the sample.
"""

import json
import shutil
from pathlib import Path

from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QPoint, Qt, QTimer, QUrl, pyqtSlot
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QProgressBar
from qgis.utils import iface, plugins

from .driver import Driver

ROOT = Path(__file__).resolve().parents[2]
SHARED, SAMPLE = ROOT.parent / "shared", ROOT / "resources" / "sample" / "downloads"
DOWNLOADS = SHARED / "data" / "us_counties.gpkg", SHARED / "census" / "us_acs2024_counties.zip"
if not all(path.exists() for path in DOWNLOADS):
    DOWNLOADS = SAMPLE / "leicester_boundaries.gpkg", SAMPLE / "tables"
FIRST_NAME, MERGED_NAME = "Named before the rebuild", "Merged & renamed"


def open_the_empty_panel(driver: Driver) -> None:
    if not driver.explorer.isVisible():  # QGIS shows a new plugin's panel
        driver.choose("Cluster Explorer")
    driver.shoot("start", iface.mainWindow())
    driver.check(driver.explorer.start.isVisible(), "the panel offers the first steps")
    driver.check(not driver.explorer.steps.actions["rebuild"].isEnabled(), "and no later ones")


def assemble_and_build(driver: Driver) -> None:
    boundaries, project = shutil.copy(DOWNLOADS[0], driver.folder), QgsProject.instance()
    iface.addVectorLayer(boundaries, "Boundaries", "ogr")
    driver.click(driver.explorer.start.buttons["geodemo:assemble"])
    dialog = driver.algorithm_dialog()
    driver.fill(dialog, "TABLES", str(DOWNLOADS[1]))
    driver.click(dialog.runButton())
    driver.wait_until(lambda: project.count() == 2, "the run loaded its layer")
    driver.wait_until(dialog.runButton().isEnabled, "the run ended")
    dialog.close()
    driver.shoot("journey_assembled", iface.mainWindow(), is_for_manual=False)
    driver.check(plugins["processing"].resultsDock.isVisible(), "the Results Viewer has opened")
    driver.click(driver.explorer.start.buttons["geodemo:classify"])
    dialog = driver.algorithm_dialog()
    driver.fill(dialog, "CLUSTERS", 7)
    driver.fill(dialog, "SUBGROUPS", "2")
    (result,) = driver.run_dialog(dialog, 1)
    driver.check(driver.explorer.result.layer is result, "the panel shows the result")


def name_and_rebuild(driver: Driver) -> None:
    explorer = driver.explorer
    for index in range(3):  # since one more cluster divides some of them
        driver.rename(index, f"{FIRST_NAME} ({index + 1})")
    named = {(group.name, group.colour) for group in explorer.result.description.clusters[:3]}
    driver.click(explorer.step_bar.buttons["rebuild"])
    dialog = driver.algorithm_dialog()
    given = dialog.createProcessingParameters()
    driver.check((given["CLUSTERS"], given["SUBGROUPS"]) == (7, "2"), "it has the settings")
    driver.fill(dialog, "CLUSTERS", 8)
    driver.shoot("journey_rebuild", dialog, is_for_manual=False)
    (result,) = driver.run_dialog(dialog, 1)
    driver.check(explorer.result.layer is result, "the panel shows the new result")
    looks = [(group.name, group.colour) for group in explorer.result.description.clusters]
    driver.check(len(looks) == 8 and named & set(looks), f"a name is kept in {looks}")
    driver.check("cluster_b" not in result.fields().names(), "the earlier fields are replaced")
    driver.check_fits_the_screen()
    driver.shoot("journey_rebuilt", iface.mainWindow(), is_for_manual=False)


def compare_merge_and_undo(driver: Driver) -> None:
    explorer, layer = driver.explorer, driver.explorer.result.layer
    clusters = explorer.result.description.clusters
    index = max(k for k, group in enumerate(clusters) if FIRST_NAME not in group.name)
    driver.click_cluster(index)
    QTest.keyClick(explorer.details.rival, Qt.Key.Key_Down)
    driver.shoot("journey_compare", iface.mainWindow(), is_for_manual=False)
    driver.pick(explorer.edits.merge, lambda text: FIRST_NAME not in text, "journey_merge")
    driver.check(len({row[0] for row in _groups(layer)} - {None}) == 7, "two are merged")
    for button, count in ((explorer.edits.split, 8), (explorer.edits.undo, 7)):
        driver.click(button)
        driver.settle()
        driver.check(explorer.clusters.topLevelItemCount() == count, f"{button.text()} works")
    driver.rename(explorer.clusters.current, MERGED_NAME)
    layer.selectByIds([next(layer.getFeatures('"cluster" = 2')).id()])
    driver.shoot("journey_area", iface.mainWindow(), is_for_manual=False)
    driver.pick(explorer.edits.move_to, lambda text: text.startswith("1:"), "journey_move")
    driver.check(next(layer.getSelectedFeatures())["cluster"] == 1, "the area is moved")
    driver.click(explorer.edits.deselect)


def type_a_code(driver: Driver) -> None:
    explorer, layer = driver.explorer, driver.explorer.result.layer
    size = explorer.result.description.clusters[2].size
    layer.startEditing()
    moved = next(layer.getFeatures('"cluster" = 2')).id()
    layer.changeAttributeValue(moved, layer.fields().indexOf("cluster"), 3)
    layer.commitChanges()
    driver.shoot("journey_typed", iface.mainWindow(), is_for_manual=False)
    driver.settle()
    driver.check(explorer.result.description.clusters[2].size == size + 1, "the figures follow")
    QTest.mouseClick(explorer.notice.keep, Qt.MouseButton.LeftButton)
    driver.shoot("journey_working", iface.mainWindow().grab(), is_for_manual=False)
    driver.settle()
    driver.check(not explorer.notice.isVisible(), "the typed code is kept")


class Browser(QObject):
    """Takes the place of the user's browser."""

    page = ""

    @pyqtSlot(QUrl)
    def show(self, address: QUrl) -> None:
        self.page = Path(address.toLocalFile()).read_text("utf-8")


def read_the_report_and_publish(driver: Driver) -> None:
    explorer, browser, project = driver.explorer, Browser(), QgsProject.instance()
    QDesktopServices.setUrlHandler("file", browser, "show")
    driver.click(explorer.step_bar.buttons["report"])
    driver.wait_until(lambda: FIRST_NAME in browser.page, "the report opens with the names")
    QDesktopServices.unsetUrlHandler("file")
    driver.pick(explorer.step_bar.use, lambda text: "market" in text, "journey_use")
    dialog = driver.algorithm_dialog()
    chosen = dialog.mainWidget().wrappers["INPUT"].parameterValue()
    driver.check(chosen == explorer.result.layer.id(), "a Use tool opens on the result")
    dialog.close()
    driver.click(explorer.step_bar.buttons["geodemo:publish"])
    dialog = driver.algorithm_dialog()
    driver.shoot("journey_publish", dialog, is_for_manual=False)
    folder, shown = dialog.mainWidget().wrappers["FOLDER"].wrappedWidget(), set()
    driver.check(folder.visibleRegion().boundingRect() == folder.rect(), "the folder is in view")
    watch = QTimer(interval=20)  # it could not run while a run held the main thread
    watch.timeout.connect(lambda: shown.add(dialog.findChild(QProgressBar, "progressBar").value()))
    watch.start()
    dialog.algorithmFinished.connect(watch.stop)
    driver.run_dialog(dialog, 1)
    driver.check(len(shown) > 5, f"the dialog shows progress, not only {shown}")
    explorer.setUserVisible(True)  # the Results Viewer has come to the front, with the report
    driver.settle()
    driver.check(explorer.result.layer.providerType() == "ogr", "the panel has the published layer")
    driver.check(explorer.result.layer.crs().toWkt(), "it has its CRS")
    names = [group.name for group in explorer.result.description.clusters]
    driver.rename(next(k for k, name in enumerate(names) if FIRST_NAME in name), FIRST_NAME)
    driver.shoot("journey_edited", iface.mainWindow(), is_for_manual=False)
    driver.check(explorer.notice.isVisible(), "the panel says to publish again")
    (driver.folder / "groups.json").write_text(json.dumps(_groups(explorer.result.layer)))
    driver.check(project.write(str(driver.folder / "journey.qgz")), "the project was saved")
    driver.check_fits_the_screen()
    iface.newProject(False)
    driver.settle()


def find_it_all_after_a_restart(driver: Driver) -> None:
    iface.addProject(str(driver.folder / "journey.qgz"))
    explorer, project = driver.explorer, QgsProject.instance()
    explorer.setUserVisible(True)
    driver.shoot("journey_restarted", iface.mainWindow(), is_for_manual=False)
    driver.settle()
    layer, expected = explorer.result.layer, json.loads((driver.folder / "groups.json").read_text())
    driver.check(_groups(layer) == expected, "every area has its groups and their names")
    names = {group.name for group in explorer.result.description.clusters}
    driver.check(len(names) == 7 and MERGED_NAME in names, "the panel has the names")
    driver.check(project.layerTreeRoot().findLayer(layer).isVisible(), "the map shows it")
    driver.check(project.layoutManager().printLayouts(), "the layout is there")
    endings = {file.suffix for file in Path(layer.source()).parent.iterdir()}
    driver.check(endings >= {".gpkg", ".html", ".xlsx", ".pdf"}, "the files are there")
    driver.click(explorer.step_bar.buttons["rebuild"], QPoint(5, 5))
    (rebuilt,) = driver.run_dialog(driver.algorithm_dialog(), 1)
    driver.check(any(FIRST_NAME in str(row[1]) for row in _groups(rebuilt)), "it can be rebuilt")
    driver.check_fits_the_screen()


def _groups(layer: QgsVectorLayer) -> list[list[object]]:
    fields = "cluster", "cl_name", "level2", "l2_name"
    return [[area[field] or None for field in fields] for area in layer.getFeatures()]


STEPS = [
    open_the_empty_panel,
    assemble_and_build,
    name_and_rebuild,
    compare_merge_and_undo,
    type_a_code,
    read_the_report_and_publish,
]
