"""The grid of variables, with a picker in each cell that takes fields or a fixed choice."""

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import QAbstractItemModel, QModelIndex, QSignalBlocker, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from ...geodemo_cluster.data import TRANSFORMS, spell_sum
from ...processing_provider.resources import tr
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
    "transform": (tr("Transform"), 9, tr("Empty is the preset's.")),
    "weight": (tr("Weight"), 7, tr("Empty is 1. With 0 it only describes the clusters.")),
    "domain": (tr("Domain"), 12, tr("Its heading in reports")),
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


class Grid(QTableWidget):
    """The editable rows of a variable table."""

    changed = pyqtSignal()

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
        rows = (
            {column: self.item(i, j).text().strip() for j, column in enumerate(self.columns)}
            for i in range(self.rowCount())
        )
        return [row for row in rows if any(row.values())]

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
