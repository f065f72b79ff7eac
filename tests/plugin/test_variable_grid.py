"""The variable table's widget and grid."""

import csv
import errno
import os
import random
import shlex
import sys

import pytest
from every_algorithm import open_files
from geodemo.geodemo_cluster.data.formulas import FORMULA
from geodemo.geodemo_cluster.data.variable_table import as_variables
from geodemo.processing_provider.styling.description import Description
from geodemo.ui.variables import table as tables
from geodemo.ui.variables.editor import TableEditor
from geodemo.ui.variables.grid import FieldSumPicker
from helpers import GEORGIA, grid, make_layer, run
from made_results import AWKWARD
from processing.gui.wrappers import WidgetWrapperFactory
from processing.modeler.ModelerParametersDialog import ModelerParametersDialog
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest


@pytest.fixture(autouse=True)
def watched(monkeypatch, tmp_path):
    raised = []
    monkeypatch.setattr("sys.excepthook", lambda *error: raised.append(error))
    monkeypatch.setattr(tables.QgsApplication, "qgisSettingsDirPath", lambda: str(tmp_path))
    yield
    QgsProject.instance().clear()
    assert not raised


@pytest.fixture
def classify():
    return QgsApplication.processingRegistry().algorithmById("geodemo:classify")


def tick(editor, *names):
    for name in names:
        (item,) = editor.fields.list.findItems(name, Qt.MatchFlag.MatchExactly)
        item.setCheckState(Qt.CheckState.Checked)


def test_a_table_made_in_the_dialog_replays_from_its_command(classify):
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    wrappers = areas, table = [
        WidgetWrapperFactory.create_wrapper(classify.parameterDefinition(name), None)
        for name in ("INPUT", "VARIABLES")
    ]
    widgets = [wrapper.createWrappedWidget(context) for wrapper in wrappers]
    table.postInitialize(wrappers)
    assert not table.parameterValue() and table.button.text() == "Make a table…" and all(widgets)
    other = QgsProject.instance().addMapLayer(make_layer(*grid()))
    for layer, field in ((other.id(), "people"), (GEORGIA, "PctPov")):
        areas.setParameterValue(layer, context)
        table.button.click()
        assert field in table.editor.grid.fields
        table.editor.reject()
    table.button.click()
    editor = table.editor
    tick(editor, "PctPov", "PctBach", "PctEld")
    editor.fields.denominator.setCurrentText("TotPop90")
    editor.fields.each.click()
    editor.remove.click()
    tick(editor, "PctFB", "PctBlack")
    editor.fields.summed.click()
    editor.grid.item(0, 1).setText("=1+1")
    editor.accept()
    assert table.button.text() == "Edit 3 variables…"
    given = {"INPUT": GEORGIA, "VARIABLES": table.parameterValue(), "CLUSTERS": 3}
    command, _ = classify.asQgisProcessCommand(given, context)
    (path,) = (w.partition("=")[2] for w in shlex.split(command) if w.startswith("--VARIABLES"))
    result = run("classify", given, VARIABLES=path, METHOD=0, REPORT=None).layer
    assert [(v.label, v.formula()) for v in Description.from_layer(result).scheme.variables] == [
        ("=1+1", "100 × PctEld / TotPop90"),
        ("", "100 × PctPov / TotPop90"),
        ("", "100 × (PctFB + PctBlack) / TotPop90"),
    ]
    table.button.click()
    table.editor.grid.item(0, 1).setText("Elderly")
    table.editor.accept()
    assert table.parameterValue() != path and as_variables(path)[0].label == "=1+1"


def test_saved_text_reads_back_exactly_and_is_no_formula(tmp_path):
    rng, path = random.Random(0), tmp_path / "table.csv"
    texts = [AWKWARD, "=1+1", "'=1", "''@x", "'tis", "007", "-5", "1.50", "a;b;c", "NULL", "a\nb"]
    texts += ["".join(rng.choices("'\"=+-@,;\t é1\\", k=4)).strip() for _ in range(300)]
    editor, again = TableEditor(None, None, None), TableEditor(None, None, None)
    rows = [{"name": f"v{k}", "label": text, "notes": text} for k, text in enumerate(texts)]
    editor.grid.set_rows(rows)
    editor.save(str(path))
    again.load_file(str(path))
    assert again.grid.rows() == editor.grid.rows()
    assert [row["notes"] for row in again.grid.rows()] == texts
    assert [variable.label for variable in as_variables(path)] == texts
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(FORMULA.match(cell) for row in csv.reader(file) for cell in row)


def test_mistakes_are_named(tmp_path):
    areas = QgsVectorLayer(GEORGIA)
    editor = TableEditor(None, areas, None)
    editor.grid.set_rows([{"name": "a", "numerator": "pctpov + gone"}])
    assert editor.status.text() == "The areas lack 'gone'."
    editor.grid.item(0, 5).setText("heavy")
    editor.accept()
    assert "must be a number" in editor.status.text() and editor.path is None
    editor.load_file(str(tmp_path / "absent.csv"))
    assert "cannot be read" in editor.status.text()
    editor.load(make_layer({"label": ["x"]}))
    assert "needs a column 'name'" in editor.status.text() and len(editor.grid.rows()) == 1
    editor.save(str(tmp_path))
    assert "Could not write" in editor.status.text()


def test_a_picked_field_continues_a_sum():
    picker = FieldSumPicker(["a", "65+"], None)
    QTest.keyClicks(picker, " +")
    picker.setCurrentIndex(1)
    picker.activated.emit(1)
    assert picker.currentText() == 'a + "65+"'


def test_the_model_designer_keeps_the_widget_of_qgis(classify, monkeypatch):
    monkeypatch.setattr(sys.modules[ModelerParametersDialog.__module__], "iface", None)
    model = QgsProcessingModelAlgorithm()
    dialog = ModelerParametersDialog(classify, model)
    widget = dialog.widget.widget.wrappers["VARIABLES"]
    widget.setWidgetValue(QgsProcessingModelChildParameterSource.fromStaticValue(GEORGIA))
    assert widget.value().staticValue() == GEORGIA


@pytest.fixture
def windows_locks(monkeypatch):
    """GDAL and Qt share an open file for reading and writing, but not for moving or deleting."""

    def refusing(act):
        def locked(*paths, **options):
            if any(open_files(path) for path in paths):
                raise PermissionError(errno.EACCES, "Access is denied")
            return act(*paths, **options)

        return locked

    for name in ("replace", "rename", "unlink", "remove"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))


@pytest.mark.parametrize("provider", ["ogr", "delimitedtext"])
@pytest.mark.parametrize("is_locked", [True, False])
def test_saving_over_a_loaded_csv_renews_its_layer(provider, is_locked, tmp_path, request):
    path = tmp_path / "table.csv"
    path.write_text("name,label\n" + "".join(f"v{k},{'long ' * 20}\n" for k in range(9)))
    source = str(path) if provider == "ogr" else f"{path.as_uri()}?type=csv&geomType=none"
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(source, "Mine", provider))
    editor = TableEditor(layer, None, None)
    reading = layer.getFeatures()  # as an attribute table would
    next(reading)
    if is_locked:
        request.getfixturevalue("windows_locks")
        with pytest.raises(PermissionError):
            path.unlink()
    editor.grid.set_rows([{"name": "a", "weight": "2"}])
    editor.save(str(path))
    assert editor.status.text().startswith("Saved") and not list(tmp_path.glob(".*"))
    assert [(v.name, v.weight) for v in as_variables(path)] == [("a", 2)]
    assert [(f["name"], float(f["weight"])) for f in layer.getFeatures()] == [("a", 2)]
    assert layer.name() == "Mine"


def test_a_csv_that_is_being_edited_is_not_saved_over(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("name,label\na,b\n")
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(path), "Mine"))
    editor = TableEditor(layer, None, None)
    assert layer.startEditing()
    editor.save(str(path))
    assert "'Mine' is being edited" in editor.status.text()
    assert path.read_text() == "name,label\na,b\n"
