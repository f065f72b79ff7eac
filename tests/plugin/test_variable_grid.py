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
    QgsVectorLayerJoinInfo,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QWidget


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


def paste(widget, text):
    QApplication.clipboard().setText(text)
    QTest.keyClick(widget, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClick(QWidget(), Qt.Key.Key_Space)  # or Qt takes Ctrl to be still down


def filled(editor):
    return [{key: text for key, text in row.items() if text} for row in editor.grid.rows()]


def test_cells_without_headings_are_pasted_at_the_current_cell():
    editor = TableEditor(None, None, None)
    paste(editor.grid, 'a\tWeight\t"65+" + "85+"\r\nb\t"Two\nlines, ""quoted"""\t\r\n')
    assert filled(editor) == [
        {"name": "a", "label": "Weight", "numerator": '"65+" + "85+"'},
        {"name": "b", "label": 'Two\nlines, "quoted"'},
    ]
    editor.grid.setCurrentCell(1, 0)
    editor.grid.editItem(editor.grid.currentItem())
    paste(editor.grid.indexWidget(editor.grid.currentIndex()), "c\tC\nd\tD")
    assert [row["name"] + row["label"] for row in editor.grid.rows()] == ["aWeight", "cC", "dD"]
    editor.grid.selectColumn(3)
    paste(editor.grid, "people\n")
    assert [row["denominator"] for row in editor.grid.rows()] == ["people"] * 3
    before = editor.grid.rows()
    editor.grid.setCurrentCell(0, 9)
    paste(editor.grid, "1\t2")
    assert editor.grid.rows() == before and "past the last column" in editor.status.text()


def test_cells_with_headings_go_to_their_columns_and_names():
    editor = TableEditor(None, None, None)
    editor.grid.set_rows([{"name": "a", "label": "A"}, {"name": "b", "label": "B"}, {}])
    paste(editor.grid, "Topic\tname\tIn names\tSource\nAge\tb\tno\tONS\nWork\tc\t\t\n")
    assert filled(editor) == [
        {"name": "a", "label": "A"},
        {"name": "b", "label": "B", "domain": "Age", "in_names": "no", "source": "ONS"},
        {"name": "c", "domain": "Work"},
    ]
    assert editor.status.text() == "3 variables."


@pytest.mark.parametrize("column", [1, 2])  # a line of text, and a picker
def test_enter_moves_down_and_leaves_the_window_open(column):
    editor = TableEditor(None, QgsVectorLayer(GEORGIA), None)
    editor.open()
    editor.grid.set_rows([{"name": "a"}, {"name": "b"}])
    editor.grid.setCurrentCell(0, column)
    editor.grid.editItem(editor.grid.currentItem())
    QTest.keyClicks(cell := editor.grid.indexWidget(editor.grid.currentIndex()), "PctPov")
    QTest.keyClick(cell, Qt.Key.Key_Return)
    QApplication.processEvents()
    assert editor.grid.item(0, column).text() == "PctPov" and editor.grid.currentRow() == 1
    for _ in range(3):
        QTest.keyClick(editor.grid, Qt.Key.Key_Enter)
    assert (editor.grid.currentRow(), editor.grid.currentColumn()) == (2, column)
    assert editor.isVisible() and len(editor.grid.rows()) == 2
    editor.done(0)


def with_ids_and_names():
    columns, shapes = grid()
    columns["d"] = [f"{value:.1f}%" for value in columns["d"]]
    more = {"place": [f"Place {n}" for n in range(64)], "key": list(range(13001, 13065))}
    return make_layer(columns | more, shapes)


def test_select_all_ticks_no_ids_or_names():
    editor = TableEditor(None, with_ids_and_names(), None)
    editor.fields.list.selectAll()
    tick(editor, "id")
    editor.fields.each.click()
    assert [row["name"] for row in editor.grid.rows()] == [*"abcd", "people"]
    editor.grid.set_rows([])
    editor.fields.denominator.setCurrentText("people")
    editor.fields.all.click()
    editor.fields.each.click()
    assert [row["name"] for row in editor.grid.rows()] == [*"abcd"]


@pytest.mark.parametrize(
    ("fields", "used"),
    [("id a b c d people place key", "a;b;c;d"), ("id a b place key", "a;b"), ("a key", "a;key")],
)
def test_build_leaves_out_the_ids_and_names_of_select_all(fields, used):
    given = {"INPUT": with_ids_and_names(), "POPULATION": "people", "CLUSTERS": 3, "REPORT": None}
    built = run("classify", given, FIELDS=fields.split(), METHOD=19)
    assert built["FIELDS_USED"] == used
    recorded = Description.from_layer(built.layer).run  # for Rebuild
    assert recorded.values["FIELDS"] == used.split(";") and not recorded.variables
    assert ("population: 'id', 'place'" in built.log.text) == ("key" not in used)


def test_joined_fields_lose_their_prefix_in_draft_labels():
    columns, shapes = grid()
    areas = make_layer({"id": columns["id"], "b": columns["c"]}, shapes)
    table = make_layer({"id": columns["id"], "Flats": columns["a"], "b": columns["b"]})
    table.setName("census_2021")
    QgsProject.instance().addMapLayers([areas, table])
    join = QgsVectorLayerJoinInfo()
    join.setJoinLayer(table)
    join.setJoinFieldName("id")
    join.setTargetFieldName("id")
    assert areas.addJoin(join)
    editor, joined = TableEditor(None, areas, None), ["census_2021_Flats", "census_2021_b"]
    tick(editor, *joined)
    editor.fields.each.click()
    assert [row["label"] for row in editor.grid.rows()] == ["Flats", ""]  # the areas have a 'b'
    built = run("classify", {"INPUT": areas, "FIELDS": joined, "CLUSTERS": 3, "REPORT": None})
    variables = Description.from_layer(built.layer).scheme.variables
    assert [(v.name, v.title) for v in variables] == [(joined[0], "Flats"), (joined[1],) * 2]
