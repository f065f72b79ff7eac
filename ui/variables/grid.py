"""The grid of variables, with a picker in each cell that takes fields or a fixed choice."""

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import (
    QAbstractItemModel,
    QEvent,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    QSignalBlocker,
    Qt,
    pyqtSignal,
)
from qgis.PyQt.QtGui import QKeyEvent, QKeySequence
from qgis.PyQt.QtWidgets import (
    QAbstractItemDelegate,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from ...geodemo_cluster import InputError
from ...geodemo_cluster.data import TRANSFORMS, spell_sum
from ...processing_provider.resources import tr
from .pasting import copied_cells, with_cells
from .table import Row, columns_of

# Each column's heading, width in letters, and help.
HEADINGS = {
    "name": (tr("Name"), 12, tr("A short name. Without a numerator, it names a field.")),
    "label": (tr("Label"), 22, tr("The words that reports and draft names use")),
    "numerator": (tr("Numerator"), 13, tr("A field. To add one, type + and pick another.")),
    "denominator": (
        tr("Denominator"),
        12,
        tr("With one, the variable is a percentage, or as Per says."),
    ),
    "transform": (tr("Transform"), 9, tr("Draws in extreme values. Empty is the usual one.")),
    "weight": (tr("Weight"), 7, tr("Empty is 1. With 0 it only describes the clusters.")),
    "domain": (
        tr("Topic"),
        12,
        tr("Its heading in reports, such as Housing. Files call it domain."),
    ),
    "in_names": (
        tr("In names"),
        9,
        tr(
            "Whether draft names may use it. Empty is yes, but no for ethnicity, religion and such."
        ),
    ),
    "unit": (tr("Unit"), 11, tr("Shown with its values, such as years or £. Empty follows Per.")),
    "per": (tr("Per"), 6, tr("Multiplies a ratio: 1 for a density, or 1000. Empty is 100.")),
}
CHOICES = {"transform": ["", *TRANSFORMS], "in_names": ["", "yes", "no"]}
HINTS = QAbstractItemDelegate.EndEditHint


class FieldSumPicker(QComboBox):
    """A box for a sum of fields. A picked field replaces the text, or follows a + or a -."""

    def __init__(self, fields: list[str], parent: QWidget) -> None:
        super().__init__(parent, editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.addItems([spell_sum([(1, field)]) for field in fields])
        self.setCompleter(None)  # it would turn a typed u1 into u100
        self._sum_so_far = ""
        self.lineEdit().textEdited.connect(self._remember_sum)
        self.activated.connect(self._complete_sum)

    def _remember_sum(self, text: str) -> None:
        self._sum_so_far = f"{text.strip()} " if text.strip().endswith(("+", "-")) else ""

    def _complete_sum(self, index: int) -> None:
        self.setEditText(self._sum_so_far + self.itemText(index))
        self._sum_so_far = ""


class _Pickers(QStyledItemDelegate):
    """Gives each cell the editor that suits its column."""

    def createEditor(
        self, parent: QWidget, option: QStyleOptionViewItem, index: QModelIndex
    ) -> QWidget:
        column = self.parent().columns[index.column()]
        if column in ("numerator", "denominator"):
            return FieldSumPicker(self.parent().fields, parent)
        if column not in CHOICES:
            return super().createEditor(parent, option, index)
        picker = QComboBox(parent)
        picker.addItems(CHOICES[column])
        return picker

    def setEditorData(self, editor: QWidget, index: QModelIndex) -> None:
        if isinstance(editor, QComboBox):
            editor.setCurrentIndex(editor.findText(index.data() or ""))
            editor.setEditText(index.data() or "")
        else:
            super().setEditorData(editor, index)

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: QModelIndex) -> None:
        if isinstance(editor, QComboBox):
            model.setData(index, editor.currentText())
        else:
            super().setModelData(editor, model, index)

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        """Send a paste of several cells to the grid, and not into the one being edited."""
        if _is_paste(event) and sum(map(len, _clipboard_cells())) > 1:
            self.closeEditor.emit(editor, HINTS.RevertModelCache)
            self.parent().paste()
            return True
        return super().eventFilter(editor, event)


def _is_paste(event: QEvent) -> bool:
    return event.type() == QEvent.Type.KeyPress and event.matches(QKeySequence.StandardKey.Paste)


def _clipboard_cells() -> list[list[str]]:
    return copied_cells(QApplication.clipboard().text())


class Grid(QTableWidget):
    """The editable rows of a variable table."""

    changed = pyqtSignal()
    refused = pyqtSignal(str)  # why a paste changed nothing

    def __init__(self, areas: QgsVectorLayer | None) -> None:
        super().__init__()
        self.fields: list[str] = [] if areas is None else areas.fields().names()
        self.columns: list[str] = []
        self.setItemDelegate(_Pickers(self))
        self.setWordWrap(False)
        self.setAlternatingRowColors(True)
        self.setEditTriggers(self.editTriggers() | QAbstractItemView.EditTrigger.SelectedClicked)
        self.verticalHeader().setDefaultSectionSize(int(1.6 * self.fontMetrics().height()))
        self.horizontalHeader().setStretchLastSection(True)
        self.itemChanged.connect(self.changed)

    def rows(self) -> list[Row]:
        """Return the rows that are not blank."""
        return [row for row in map(self._row, range(self.rowCount())) if any(row.values())]

    def _row(self, i: int) -> Row:
        return {column: self.item(i, j).text().strip() for j, column in enumerate(self.columns)}

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if _is_paste(event):
            self.paste()
        elif is_enter and self.state() != QAbstractItemView.State.EditingState:
            self._move_down()
        else:
            super().keyPressEvent(event)

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, hint)
        if hint == HINTS.SubmitModelCache:  # Enter ended it
            self._move_down()

    def _move_down(self) -> None:
        """Go to the cell below, in a new row if the last one is in use."""
        row, column = self.currentRow(), max(self.currentColumn(), 0)
        if row + 1 == self.rowCount() and (row < 0 or any(self._row(row).values())):
            self.add_rows([{}])
        self.setCurrentCell(min(row + 1, self.rowCount() - 1), column)

    def paste(self) -> None:
        """Paste from a spreadsheet at the selection's corner. One cell fills all the selection."""
        cells, chosen = _clipboard_cells(), self.selectedIndexes()
        if sum(map(len, cells)) == 1 and chosen:
            with QSignalBlocker(self):
                for index in chosen:
                    self.itemFromIndex(index).setText(cells[0][0])
            self.changed.emit()
        elif cells:
            top = min((index.row() for index in chosen), default=self.rowCount())
            left = min((index.column() for index in chosen), default=0)
            headings = {c: self.horizontalHeaderItem(j).text() for j, c in enumerate(self.columns)}
            rows = [self._row(i) for i in range(self.rowCount())]
            try:
                self.set_rows(with_cells(rows, cells, headings, (top, left)))
            except InputError as error:
                self.refused.emit(str(error))
            # Ctrl may still be down, which would add to the selection.
            self.setCurrentCell(top, left, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def set_rows(self, rows: list[Row]) -> None:
        self.columns = columns_of(rows)
        self.setRowCount(0)
        self.setColumnCount(len(self.columns))
        for place, column in enumerate(self.columns):
            heading, letters, tip = HEADINGS.get(column, (column, 15, ""))
            self.setHorizontalHeaderItem(place, QTableWidgetItem(heading))
            self.horizontalHeaderItem(place).setToolTip(tip)
            self.setColumnWidth(place, letters * self.fontMetrics().horizontalAdvance("0"))
        self.add_rows(rows)

    def add_rows(self, rows: list[Row]) -> None:
        start = self.rowCount()
        with QSignalBlocker(self):
            self.setRowCount(start + len(rows))
            for i, row in enumerate(rows, start):
                for j, column in enumerate(self.columns):
                    self.setItem(i, j, QTableWidgetItem(row.get(column, "")))
        self.setCurrentCell(start, 0)
        self.changed.emit()

    def remove_selected(self) -> None:
        for row in sorted({index.row() for index in self.selectedIndexes()}, reverse=True):
            self.removeRow(row)
        self.changed.emit()
