"""The fields of the areas, to tick and turn into variables."""

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import QSignalBlocker, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QGroupBox,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QVBoxLayout,
)

from ...geodemo_cluster.data import spell_sum
from ...processing_provider.resources import tr

FIELD = Qt.ItemDataRole.UserRole


class FieldList(QGroupBox):
    """A list of fields to tick, which emits `made` with rows for the variable table."""

    made = pyqtSignal(object)  # rows

    def __init__(self, areas: QgsVectorLayer | None) -> None:
        super().__init__(tr("Add from the fields of the areas"))
        self.search = QLineEdit(placeholderText=tr("Search"), clearButtonEnabled=True)
        self.list, self.denominator = QListWidget(), QComboBox()
        self.each = QPushButton(tr("Add a variable for each"), autoDefault=False)
        self.summed = QPushButton(tr("Add their sum as one"), autoDefault=False)
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.setToolTip(tr("To tick many fields, select them with Shift and tick one."))
        self.denominator.addItem(tr("Nothing: they are rates already"), "")
        self.denominator.setMinimumWidth(1)
        for field in () if areas is None else areas.fields():
            text = f"{field.name()} ({field.alias()})" if field.alias() else field.name()
            item = QListWidgetItem(text, self.list)
            item.setData(FIELD, [field.name(), field.alias()])
            item.setCheckState(Qt.CheckState.Unchecked)
            self.denominator.addItem(text, spell_sum([(1, field.name())]))
        layout = QVBoxLayout(self)
        divide = QLabel(tr("Divide the ticked fields by"))
        for widget in (self.search, self.list, divide, self.denominator, self.each, self.summed):
            layout.addWidget(widget)
        self.search.textChanged.connect(self._filter)
        self.list.itemChanged.connect(self._tick_selected)
        self.each.clicked.connect(self._add_each)
        self.summed.clicked.connect(self._add_sum)
        self.setEnabled(areas is not None)

    def _items(self) -> list[QListWidgetItem]:
        return [self.list.item(row) for row in range(self.list.count())]

    def _filter(self, text: str) -> None:
        for item in self._items():
            item.setHidden(text.casefold() not in item.text().casefold())

    def _tick_selected(self, ticked: QListWidgetItem) -> None:
        with QSignalBlocker(self.list):
            for item in self.list.selectedItems() if ticked.isSelected() else ():
                if not item.isHidden():
                    item.setCheckState(ticked.checkState())

    def _take_ticked(self) -> list[list[str]]:
        ticked = [item for item in self._items() if item.checkState() == Qt.CheckState.Checked]
        for item in ticked:
            item.setCheckState(Qt.CheckState.Unchecked)
        return [item.data(FIELD) for item in ticked]

    def _row(self, name: str, label: str, fields: list[str]) -> dict[str, str]:
        above, below = spell_sum((1, field) for field in fields), self.denominator.currentData()
        return {"name": name, "label": label, "numerator": above, "denominator": below}

    def _add_each(self) -> None:
        self.made.emit([self._row(name, alias, [name]) for name, alias in self._take_ticked()])

    def _add_sum(self) -> None:
        if fields := [name for name, _ in self._take_ticked()]:
            self.made.emit([self._row(f"{fields[0]}_to_{fields[-1]}", "", fields)])
