"""The variable table's widget in an algorithm's dialog. Its value is a layer or a file."""

from collections.abc import Sequence

from qgis.core import (
    QgsFeatureSource,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameters,
    QgsProcessingUtils,
    QgsProject,
    QgsVectorLayer,
)
from qgis.gui import (
    QgsAbstractProcessingParameterWidgetWrapper,
    QgsProcessingMapLayerComboBox,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QWidget

from ...geodemo_cluster import Variable
from ...geodemo_cluster.notes import counted
from ...processing_provider.parameters.data import FIELDS, INPUT
from ...processing_provider.resources import tr
from ..choices import DialogWrapper, kept_alive
from .editor import TableEditor, proposed_variables


class TableWrapper(DialogWrapper):
    """A layer picker with a button that opens the grid."""

    _areas: QgsAbstractProcessingParameterWidgetWrapper | None = None

    def createWidget(self) -> QWidget:
        self.picker = QgsProcessingMapLayerComboBox(self.parameterDefinition())
        self.picker.setWidgetContext(self.widgetContext())
        self.button = QPushButton(autoDefault=False)
        self.button.setToolTip(tr("Open the table as a grid"))
        widget = kept_alive(QWidget())
        layout = QHBoxLayout(widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.picker, 1)
        layout.addWidget(self.button, 0, Qt.AlignmentFlag.AlignTop)
        self.picker.valueChanged.connect(self._emit_change)
        self.button.clicked.connect(self._edit)
        self._update_button()
        return widget

    def postInitialize(self, wrappers: list[QgsAbstractProcessingParameterWidgetWrapper]) -> None:
        super().postInitialize(wrappers)
        by_name = {wrapper.parameterDefinition().name(): wrapper for wrapper in wrappers}
        self._areas = by_name.get(INPUT.name)
        # A list of fields grows with a census's long labels, and would push the button from view.
        for wrapper in wrappers:
            is_field = wrapper.parameterDefinition().type() == "field"
            if is_field and isinstance(box := wrapper.wrappedWidget(), QComboBox):
                box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def setWidgetValue(self, value: object, context: QgsProcessingContext) -> None:
        self.picker.setValue(value, context)
        self._update_button()

    def widgetValue(self) -> object:
        return self.picker.value()

    def _emit_change(self) -> None:
        self._update_button()
        self.widgetValueHasChanged.emit(self)

    def _table(self, context: QgsProcessingContext) -> QgsFeatureSource | None:
        definition = self.parameterDefinition()
        return QgsProcessingParameters.parameterAsSource(definition, self.widgetValue(), context)

    def _update_button(self) -> None:
        context = _new_context()
        table = self._table(context)
        count = len(self._proposed(context)) if table is None else max(table.featureCount(), 0)
        edit = tr("Edit {}…").format(counted(count, "variable"))
        self.button.setText(edit if count or table is not None else tr("Make a table…"))

    def _proposed(self, context: QgsProcessingContext) -> Sequence[Variable]:
        """List the variables that the run would use without a table."""
        return ()

    def _layer(self, context: QgsProcessingContext) -> QgsVectorLayer | None:
        """Return the chosen areas, with the style that holds their record of fields."""
        areas = self._areas and self._areas.parameterValue()
        if isinstance(areas, QgsProcessingFeatureSourceDefinition):
            areas = areas.source.staticValue()
        if isinstance(areas, str):
            areas = QgsProcessingUtils.mapLayerFromString(areas, context)
        if not isinstance(areas, QgsVectorLayer):
            return None
        if context.temporaryLayerStore().mapLayer(areas.id()):
            areas.loadDefaultStyle()
        return areas

    def _edit(self) -> None:
        context = _new_context()
        table, areas = self._table(context), self._layer(context)
        self.editor = TableEditor(table, areas, self.button, self._proposed(context))
        self.editor.accepted.connect(self._take_table)
        self.editor.open()

    def _take_table(self) -> None:
        if self.editor.path is not None:
            self.setWidgetValue(self.editor.path or None, _new_context())
            self.widgetValueHasChanged.emit(self)


class ProposalWrapper(TableWrapper):
    """The same, for an algorithm that falls back on the variables of an assembled layer."""

    _fields: QgsAbstractProcessingParameterWidgetWrapper | None = None

    def postInitialize(self, wrappers: list[QgsAbstractProcessingParameterWidgetWrapper]) -> None:
        super().postInitialize(wrappers)
        by_name = {wrapper.parameterDefinition().name(): wrapper for wrapper in wrappers}
        self._fields = by_name.get(FIELDS.name)
        for other in filter(None, (self._areas, self._fields)):
            other.widgetValueHasChanged.connect(self._update_button)
        self._update_button()

    def _proposed(self, context: QgsProcessingContext) -> Sequence[Variable]:
        has_fields = self._fields and self._fields.parameterValue()
        return () if has_fields else proposed_variables(self._layer(context))


def _new_context() -> QgsProcessingContext:
    """Make a Processing context, which closes the files that it opened when it is dropped."""
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    return context
