"""The fields of the areas, to tick and turn into variables."""

import numpy as np
from qgis.core import Qgis, QgsFeatureRequest, QgsVectorLayer
from qgis.PyQt.QtCore import QSignalBlocker, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QGroupBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QVBoxLayout,
)

from ...geodemo_cluster.data import identifies_areas, spell_sum
from ...processing_provider.layers.feature_table import is_null
from ...processing_provider.layers.joined_files import joined_labels
from ...processing_provider.resources import tr

FIELD = Qt.ItemDataRole.UserRole
SAMPLE_ROWS = 200


class FieldList(QGroupBox):
    """A list of fields to tick, which emits `made` with rows for the variable table."""

    made = pyqtSignal(object)  # rows

    def __init__(self, areas: QgsVectorLayer | None) -> None:
        super().__init__(tr("Add from the fields of the areas"))
        self.search = QLineEdit(placeholderText=tr("Search"), clearButtonEnabled=True)
        self.list, self.denominator = QListWidget(), QComboBox()
        self.each = QPushButton(tr("Add a variable for each"), autoDefault=False)
        self.summed = QPushButton(tr("Add their sum as one"), autoDefault=False)
        self.all = QPushButton(tr("Select all"), autoDefault=False)
        self.all.setToolTip(tr("Tick the fields in the list, but for ids and names"))
        self.none = QPushButton(tr("Clear"), autoDefault=False)
        self._areas = areas
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.setToolTip(tr("To tick many fields, select them with Shift and tick one."))
        self.denominator.addItem(tr("Nothing: they are rates already"), "")
        self.denominator.setMinimumWidth(1)
        labels = {} if areas is None else joined_labels(areas)
        for field in () if areas is None else areas.fields():
            text = f"{field.name()} ({field.alias()})" if field.alias() else field.name()
            item = QListWidgetItem(text, self.list)
            item.setData(FIELD, [field.name(), field.alias() or labels.get(field.name(), "")])
            item.setCheckState(Qt.CheckState.Unchecked)
            self.denominator.addItem(text, spell_sum([(1, field.name())]))
        layout = QVBoxLayout(self)
        divide = QLabel(tr("Divide the ticked fields by"))
        for widget in (self.search, self.list, divide, self.denominator, self.each, self.summed):
            layout.addWidget(widget)
        layout.insertLayout(2, ticks := QHBoxLayout())
        ticks.addWidget(self.all)
        ticks.addWidget(self.none)
        self.all.clicked.connect(self._tick_all)
        self.none.clicked.connect(self._take_ticked)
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
        chosen = [item for item in self._listed() if item.isSelected() and ticked.isSelected()]
        is_all = len(chosen) > 1 and len(chosen) == len(self._listed())
        if is_all and ticked.checkState() == Qt.CheckState.Checked:
            self._tick_all()
            return
        with QSignalBlocker(self.list):
            for item in chosen:
                item.setCheckState(ticked.checkState())

    def _listed(self) -> list[QListWidgetItem]:
        return [item for item in self._items() if not item.isHidden()]

    def _tick_all(self) -> None:
        """Tick the fields that the search leaves, but for ids, names and the denominator."""
        spared = _identifiers(self._areas)
        if place := self.denominator.currentIndex():
            spared.add(self.list.item(place - 1).data(FIELD)[0])
        with QSignalBlocker(self.list):
            for item in self._listed():
                is_spared = item.data(FIELD)[0] in spared
                item.setCheckState(Qt.CheckState.Unchecked if is_spared else Qt.CheckState.Checked)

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


def _identifiers(areas: QgsVectorLayer) -> set[str]:
    """Find the fields that hold ids or names, from the first rows."""
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    rows = [feature.attributes() for feature in areas.getFeatures(request.setLimit(SAMPLE_ROWS))]
    found = set()
    for field, cells in zip(areas.fields(), zip(*rows, strict=True), strict=False):
        kind = float if field.isNumeric() or any(isinstance(c, bool) for c in cells) else str
        values = [None if is_null(cell) else kind(cell) for cell in cells]
        if identifies_areas(field.name(), np.array(values, float if kind is float else object)):
            found.add(field.name())
    return found
