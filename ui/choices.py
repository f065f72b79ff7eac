"""Widgets of our own for Processing dialogs: their base, and a list that names its default."""

from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingParameterDefinition,
    QgsProcessingParameters,
    QgsVariantUtils,
)
from qgis.gui import (
    QgsAbstractProcessingParameterWidgetWrapper,
    QgsGui,
    QgsProcessingBatchAlgorithmDialogBase,
    QgsProcessingGui,
)
from qgis.PyQt.QtWidgets import QComboBox, QWidget

KINDS = QgsProcessingGui.WidgetType


def kept_alive(widget: QWidget) -> QWidget:
    """Tie a wrapper's new widget to its Python object, which is of no more use afterwards.

    QGIS gives the widget a second Python object, and crashes if this first one dies before it.
    """
    widget.setProperty("geodemo_owner", lambda: widget)
    return widget


class DialogWrapper(QgsAbstractProcessingParameterWidgetWrapper):
    """A parameter names a class like this, and Processing makes one for each dialog."""

    def __new__(
        cls, parameter: QgsProcessingParameterDefinition, dialog: QWidget, *_: int, **__: str
    ) -> Any:
        """Batch dialogs and the model designer get QGIS's own widget."""
        registry = QgsGui.processingGuiRegistry()
        if hasattr(dialog, "childId"):
            step = dialog.model, dialog.childId
            own = registry.createModelerParameterWidget(*step, parameter, dialog.context)
        elif isinstance(dialog, QgsProcessingBatchAlgorithmDialogBase):
            own = registry.createParameterWidgetWrapper(parameter, KINDS.Batch)
        else:
            return super().__new__(cls)
        own.setDialog(dialog)
        return own

    def __init__(self, parameter: QgsProcessingParameterDefinition, *_: object) -> None:
        super().__init__(parameter, KINDS.Standard)


class ChoiceWrapper(DialogWrapper):
    """An optional choice, whose first entry says what leaving it empty means."""

    def __init__(
        self, parameter: QgsProcessingParameterDefinition, *others: object, empty: str
    ) -> None:
        super().__init__(parameter, *others)
        self._empty = empty

    def createWidget(self) -> QWidget:
        box = QComboBox()
        box.addItems([self._empty, *self.parameterDefinition().options()])
        box.setToolTip(self.parameterDefinition().toolTip())
        box.currentIndexChanged.connect(self._emit_change)
        return kept_alive(box)

    def _emit_change(self) -> None:
        self.widgetValueHasChanged.emit(self)

    def setWidgetValue(self, value: object, context: QgsProcessingContext) -> None:
        if QgsVariantUtils.isNull(value) or value == "":
            self.wrappedWidget().setCurrentIndex(0)
        else:
            definition = self.parameterDefinition()
            chosen = QgsProcessingParameters.parameterAsEnum(definition, value, context)
            self.wrappedWidget().setCurrentIndex(chosen + 1)

    def widgetValue(self) -> int | None:
        return place - 1 if (place := self.wrappedWidget().currentIndex()) else None
