"""The chosen group's colour, name and description, each saved when the user leaves it."""

from qgis.gui import QgsColorButton
from qgis.PyQt.QtCore import QSignalBlocker, pyqtSignal
from qgis.PyQt.QtGui import QColor, QFocusEvent
from qgis.PyQt.QtWidgets import QGridLayout, QLineEdit, QPlainTextEdit, QWidget

from ..geodemo_cluster.classification import Group
from ..processing_provider.resources import tr


class _Paragraph(QPlainTextEdit):
    editingFinished = pyqtSignal()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.editingFinished.emit()


class GroupEditor(QWidget):
    edited = pyqtSignal(object, object)  # the group, and what is to change

    def __init__(self) -> None:
        super().__init__()
        self._group: Group | None = None
        self._shown: dict[str, str] = {}
        self._is_saving = False
        self.colour, self.name, self.description = QgsColorButton(), QLineEdit(), _Paragraph()
        line = self.fontMetrics().height()
        self.colour.setToolTip(tr("Its colour. The groups within it take shades of it."))
        self.colour.setColorDialogTitle(tr("Colour"))
        self.colour.setFixedSize(3 * line, self.name.sizeHint().height())
        self.name.setAccessibleName(tr("Name"))
        self.name.setToolTip(tr("Type a new name, and press Enter."))
        self.description.setPlaceholderText(tr("Describe it in your own words"))
        self.description.setTabChangesFocus(True)
        self.description.document().setDocumentMargin(1)
        self.description.setFixedHeight(2 * line + 6)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.colour, 0, 0)
        layout.addWidget(self.name, 0, 1)
        layout.addWidget(self.description, 1, 0, 1, 2)
        self.colour.colorChanged.connect(self.finish)
        self.name.editingFinished.connect(self.finish)
        self.description.editingFinished.connect(self.finish)

    def show_group(self, group: Group | None) -> None:
        """Show a group for editing. Showing the same one again leaves what is being typed."""
        if group != self._group:
            self._group = group
            self._fill()

    def start_renaming(self) -> None:
        self.name.setFocus()
        self.name.selectAll()

    def finish(self) -> None:
        """Emit `edited` with whatever the user has changed."""
        if self._group is None or self._is_saving:
            return
        if changes := dict(self._texts().items() - self._shown.items()):
            self._is_saving = True
            self.edited.emit(self._group, changes)
            self._is_saving = False
            self._fill()  # a refused change is taken back

    def _fill(self) -> None:
        group = self._group or Group("")
        with QSignalBlocker(self.colour):
            self.colour.setColor(QColor(group.colour))
        self.name.setText(group.name)
        self.name.setCursorPosition(0)
        self.description.setPlainText(group.description)
        self._shown = self._texts()

    def _texts(self) -> dict[str, str]:
        return {
            "name": self.name.text().strip(),
            "description": self.description.toPlainText().strip(),
            "colour": self.colour.color().name(),
        }
