"""The steps that use the algorithms' dialogs."""

import processing
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QComboBox, QGroupBox, QTreeWidget
from qgis.utils import iface, plugins

from .driver import Driver

POPULATION, WORKING_AGE = "age: All usual residents", "All residents aged 16 to 74"
NEW_NAMES = {"cl_name": "Renamed <b>here</b> & kept", "l2_name": "Quiet streets"}


def leicester() -> QgsVectorLayer:
    """The sample, once it is assembled."""
    layers = QgsProject.instance().mapLayers().values()
    return next(layer for layer in layers if "Leicester.gpkg" in layer.source())


def load_the_sample(driver: Driver) -> None:
    driver.choose("Load sample data")
    driver.check(iface.activeLayer().featureCount() == 969, "the sample is the active layer")


def assemble_the_downloads(driver: Driver) -> None:
    boundaries, project = iface.activeLayer(), QgsProject.instance()
    driver.choose("Assemble census tables")
    dialog = driver.algorithm_dialog()
    dialog.setParameters({"OUTPUT": driver.target("Leicester.gpkg")})
    driver.shoot("assemble", dialog, is_for_manual=False)
    driver.click(dialog.runButton())
    driver.wait_until(lambda: project.count() == 2, "the run loaded its layer")
    driver.wait_until(dialog.runButton().isEnabled, "the run ended")
    driver.shoot("assembled", dialog, is_for_manual=False)
    dialog.close()
    project.layerTreeRoot().findLayer(boundaries).setItemVisibilityChecked(False)
    iface.setActiveLayer(leicester())


def edit_the_variables(driver: Driver) -> None:
    driver.choose("Build a classification")
    dialog = driver.algorithm_dialog()
    dialog.resize(940, 730)
    driver.shoot("dialog", dialog)
    table = dialog.mainWidget().wrappers["VARIABLES"]
    driver.check("47 variables" in table.button.text(), "the dialog counts the variables")
    table.button.click()
    editor = driver.expected = table.editor
    for name in ("Flats", "Unemployed"):
        (item,) = editor.fields.list.findItems(name, Qt.MatchFlag.MatchStartsWith)
        item.setCheckState(Qt.CheckState.Checked)
    editor.fields.denominator.setCurrentText(POPULATION)
    driver.shoot("variables", editor)
    driver.click(editor.fields.each)
    driver.click(editor.remove)
    editor.grid.editItem(editor.grid.item(47, 3))
    picker = editor.grid.findChild(QComboBox)
    picker.setCurrentText(WORKING_AGE)
    QTest.keyClick(picker, Qt.Key.Key_Return)
    driver.pause()
    driver.check(editor.grid.rows()[47]["denominator"] == WORKING_AGE, "a cell takes a field")
    editor.grid.setCurrentCell(47, 0)
    driver.click(editor.remove)
    editor.grid.item(0, 1).setText("Children under five")
    editor.accept()
    driver.pause()
    driver.check("variables_" in table.parameterValue(), "the dialog has the edited table")


def run_from_the_dialog(driver: Driver) -> None:
    dialog = driver.algorithm_dialog()
    given = dialog.createProcessingParameters()
    driver.check(given["CLUSTERS"] == 8, "the sample's suggestions are filled in")
    driver.check(given["METHOD"] is None and given["SCALING"] is None, "optional choices are empty")
    dialog.setParameters({"OUTPUT": driver.target("Clusters.gpkg")})
    (result,) = driver.run_dialog(dialog, 1)
    driver.check_styled(result)
    driver.check({"Level 2", "Level 3"} <= set(result.styleManager().styles()), "it has 3 levels")
    viewer = plugins["processing"].resultsDock
    driver.check(viewer.findChild(QTreeWidget).topLevelItemCount() >= 2, "both reports are listed")
    QgsProject.instance().layerTreeRoot().findLayer(leicester()).setItemVisibilityChecked(False)
    iface.setActiveLayer(result)


def apply_the_renamed_layer(driver: Driver) -> None:
    renamed = iface.activeLayer()
    models = {"MODEL_LAYER": renamed.id(), "MODEL": str(driver.folder / "Clusters.gpkg")}
    for name, model in models.items():
        dialog = processing.createAlgorithmDialog("geodemo:applymodel", {"INPUT": leicester().id()})
        dialog.show()
        given = dialog.createProcessingParameters()
        driver.check(not any(map(given.get, models)), "no model is chosen at first")
        dialog.setParameters({name: model, "OUTPUT": driver.target(f"{name}.gpkg")})
        driver.shoot("apply", dialog, is_for_manual=False)
        (applied,) = driver.run_dialog(dialog, 1)
        for field, text in NEW_NAMES.items():
            names = applied.uniqueValues(applied.fields().indexOf(field))
            driver.check(text in names, f"{field} has its new name, through {name}")
        QgsProject.instance().removeMapLayer(applied)


def prepare_with_one_denominator(driver: Driver) -> None:
    given = {
        "INPUT": leicester().id(),
        "FIELDS": ["Single", "Unemployed"],
        "DENOMINATORS": POPULATION,
    }
    dialog = processing.createAlgorithmDialog("geodemo:preparevariables", given)
    dialog.show()
    driver.shoot("prepare", dialog, is_for_manual=False)
    given = dialog.createProcessingParameters()
    driver.check(given["DENOMINATORS"] == POPULATION, "the dialog gives one denominator")
    prepared = processing.run("geodemo:preparevariables", given | {"OUTPUT": "TEMPORARY_OUTPUT"})
    driver.check(len(prepared["OUTPUT"].fields()) == len(leicester().fields()) + 2, "it adds two")
    dialog.close()


def choose_under_advanced(driver: Driver) -> None:
    dialog = processing.createAlgorithmDialog("geodemo:classify")
    dialog.resize(940, 730)
    dialog.show()
    (box,) = (box for box in dialog.findChildren(QGroupBox) if "Advanced" in box.title())
    box.setProperty("collapsed", False)
    driver.shoot("advanced", dialog, is_for_manual=False)
    for name in ("METHOD", "SCALING"):
        choice = dialog.mainWidget().wrappers[name].wrappedWidget()
        for place, value in ((1, 0), (0, None)):
            choice.setCurrentIndex(place)
            driver.check(dialog.createProcessingParameters()[name] == value, f"{name} is {value}")
    dialog.close()
    provider = QgsApplication.processingRegistry().providerById("geodemo")
    groups = sorted({algorithm.group() for algorithm in provider.algorithms()} - {""})
    driver.check(groups[0] == "Classify", f"Classify is the first of {groups}")
