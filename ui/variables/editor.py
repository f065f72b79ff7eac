"""The window in which a variable table is edited, loaded and saved."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from qgis.core import QgsApplication, QgsFeatureSource, QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QHBoxLayout,
    QMenu,
    QMessageBox,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ...geodemo_cluster import InputError, Variable
from ...geodemo_cluster.data import FrameAreas, as_variables, bind_variable
from ...geodemo_cluster.notes import counted, listed
from ...processing_provider.layers.columns import distinct_names
from ...processing_provider.layers.places import Place, layers_at
from ...processing_provider.resources import tr
from ...processing_provider.styling.provenance import Provenance
from ..details import plain_label
from .field_list import FieldList
from .grid import Grid
from .project_tables import reload_from
from .table import Row, escaped, read_rows, rows_of, save_in_profile, write_rows

TABLES = tr("Tables (*.csv *.xlsx *.ods *.gpkg *.dbf);;All files (*)")


class TableEditor(QDialog):
    """The dialog for editing a variable table.

    Once it is accepted with changes, `path` is a file that holds the table, or "" if it is empty.
    """

    def __init__(
        self,
        table: QgsFeatureSource | None,
        areas: QgsVectorLayer | None,
        parent: QWidget | None,
        proposed: Sequence[Variable] = (),  # to start from, without a table
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Variable table"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.path: str | None = None
        self.grid, self.fields, self.status = Grid(areas), FieldList(areas), plain_label()
        self._areas = None if areas is None else _field_finder(areas)
        self._layers = QMenu(self)
        self._lay_out()
        self._layers.aboutToShow.connect(self._list_layers)
        self.fields.made.connect(self._add)
        self.grid.changed.connect(self._check_rows)
        self.grid.refused.connect(lambda text: self._show_status(text, True))
        self.grid.set_rows(rows_of(proposed) if table is None else [])
        if table is not None:
            self.load(table)
        self._saved = self.grid.rows()

    def _lay_out(self) -> None:
        self.add = _button("symbologyAdd", tr("Add a row"), lambda: self.grid.add_rows([{}]))
        self.remove = _button("symbologyRemove", tr("Remove"), self.grid.remove_selected)
        self.paste = _button("mActionEditPaste", tr("Paste"), self.grid.paste)
        self.paste.setToolTip(tr("Cells from a spreadsheet, with or without their headings"))
        load = _button("mActionFileOpen", tr("Load"))
        load.setMenu(self._layers)
        save = _button("mActionFileSaveAs", tr("Save as CSV…"), self._choose_target)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        tools, right, panes, foot = QHBoxLayout(), QVBoxLayout(), QHBoxLayout(), QHBoxLayout()
        for button in (self.add, self.remove, self.paste, load, save):
            tools.addWidget(button)
        tools.insertStretch(3)
        right.addLayout(tools)
        right.addWidget(self.grid)
        panes.addWidget(self.fields, 1)
        panes.addLayout(right, 4)
        foot.addWidget(self.status, 1)
        foot.addWidget(buttons)
        layout = QVBoxLayout(self)
        layout.addLayout(panes, 1)
        layout.addLayout(foot)
        self.resize(1240, 580)

    def load(self, table: QgsFeatureSource) -> None:
        with self._showing_errors():
            self.grid.set_rows(read_rows(table))

    def load_file(self, path: str) -> None:
        layer = QgsVectorLayer(path, "", "ogr")
        if layer.isValid():
            self.load(layer)
        else:
            self._show_status(tr("{} cannot be read as a table.").format(path), True)

    def save(self, path: str) -> None:
        with self._showing_errors():
            place, project = Place(path), QgsProject.instance()
            if edited := layers_at(place, project, being_edited=True):
                text = tr("'{}' is being edited. Save or discard its edits first.")
                raise InputError(text.format(edited[0].name()))
            write_rows(self.grid.rows(), Path(path))
            self.path, self._saved = path, self.grid.rows()
            for layer in layers_at(place, project, being_edited=False):
                reload_from(layer, layer.source(), layer.providerType())
            self._show_status(tr("Saved as {}.").format(path))

    def accept(self) -> None:
        self.grid.setCurrentItem(None)  # ends the editing of a cell
        with self._showing_errors():
            if rows := self.grid.rows():
                as_variables(escaped(rows))
            if rows != self._saved:
                self.path = str(save_in_profile(rows)) if rows else ""
            super().accept()

    def reject(self) -> None:
        question, yes = tr("Discard your changes to the table?"), QMessageBox.StandardButton.Yes
        is_saved = self.grid.rows() == self._saved
        if is_saved or QMessageBox.question(self, self.windowTitle(), question) == yes:
            super().reject()

    def _add(self, rows: list[Row]) -> None:
        taken = [row["name"] for row in self.grid.rows()]
        names = distinct_names([*taken, *(row["name"] for row in rows)])[len(taken) :]
        self.grid.add_rows([row | {"name": name} for row, name in zip(rows, names, strict=True)])

    def _check_rows(self) -> None:
        """Show the number of variables in the status line, or else their first mistake."""
        if not (rows := self.grid.rows()):
            choose = tr("Tick some fields and add them, paste from a spreadsheet, or load a table.")
            self._show_status(choose if self._areas is not None else tr("Choose the areas first."))
            return
        with self._showing_errors():
            variables, areas = as_variables(escaped(rows)), self._areas
            self._show_status(f"{counted(len(variables), 'variable')}.")
            if areas is not None:
                used = (f for v in variables for f in bind_variable(v, areas, None).fields)
                if absent := {f"'{field}'": 0 for field in used if not areas.find(field)}:
                    raise InputError(tr("The areas lack {}.").format(listed(absent)))

    @contextmanager
    def _showing_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._show_status(str(error), True)

    def _show_status(self, text: str, is_problem: bool = False) -> None:
        self.status.setText(text)
        self.status.setStyleSheet("color: #b2182b" if is_problem else "")

    def _list_layers(self) -> None:
        self._layers.clear()
        self._layers.addAction(tr("From a file…")).triggered.connect(self._choose_file)
        for layer in QgsProject.instance().mapLayers().values():
            if isinstance(layer, QgsVectorLayer) and not layer.isSpatial():
                action = self._layers.addAction(layer.name().replace("&", "&&"))
                action.triggered.connect(partial(self._load_layer, layer))

    def _load_layer(self, layer: QgsVectorLayer, *_: object) -> None:
        self.load(layer)

    def _choose_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self, tr("Load a variable table"), "", TABLES)[0]:
            self.load_file(path)

    def _choose_target(self) -> None:
        title, start = tr("Save the variable table"), str(Path.home() / "variables.csv")
        dialog = QFileDialog(self, title, start, tr("CSV (*.csv)"))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("csv")
        if dialog.exec():
            self.save(dialog.selectedFiles()[0])


def proposed_variables(layer: QgsMapLayer | None) -> Sequence[Variable]:
    """List the variables that an assembled layer proposes. Any other layer has none."""
    if isinstance(layer, QgsVectorLayer) and (areas := _field_finder(layer)) is not None:
        with suppress(InputError):  # the run explains it
            if proposal := Provenance.from_layer(layer).proposal_for(areas):
                return proposal.variables
    return ()


def _field_finder(layer: QgsVectorLayer) -> FrameAreas | None:
    """Make a table without rows, which knows the layer's fields by every spelling a run takes."""
    if layer.fields().isEmpty():
        return None
    areas = FrameAreas({name: [] for name in layer.fields().names()})
    areas.renamed = {field.alias(): field.name() for field in layer.fields() if field.alias()}
    with suppress(InputError):  # the run explains it
        areas.renamed |= Provenance.from_layer(layer).renamed
    return areas


def _button(icon: str, text: str, action: Callable[[], None] | None = None) -> QPushButton:
    button = QPushButton(QgsApplication.getThemeIcon(f"{icon}.svg"), text, autoDefault=False)
    if action is not None:
        button.clicked.connect(lambda: action())
    return button
