"""Keeping hidden parameters in the model designer, which drops them from a step that is edited."""

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingParameterDefinition,
    QgsVariantUtils,
)
from qgis.gui import (
    QgsGui,
    QgsProcessingAlgorithmConfigurationWidget,
    QgsProcessingAlgorithmConfigurationWidgetFactory,
    QgsProcessingParameterWidgetContext,
)

from ..processing_provider.algorithms.base import SHOWN, Algorithm


class StepSettings(QgsProcessingAlgorithmConfigurationWidget):
    """An empty widget, which makes a step's dialog show its outputs and all that it was given."""

    def __init__(self, algorithm: Algorithm) -> None:
        super().__init__()
        self._algorithm = algorithm
        self._shown: list[str] = []

    def setWidgetContext(self, context: QgsProcessingParameterWidgetContext) -> None:
        super().setWidgetContext(context)
        step = context.model().childAlgorithms().get(context.modelChildAlgorithmId())
        hidden = {each.name for each in self._algorithm.declared if each.hidden}
        self._shown = [
            each.name()
            for each in self._algorithm.parameterDefinitions()
            if each.name() in hidden and (each.isDestination() or (step and _gives(step, each)))
        ]
        self._algorithm.show(self._shown)

    def configuration(self) -> dict[str, object]:
        return {SHOWN: self._shown} if self._shown else {}

    def setConfiguration(self, configuration: dict[str, object]) -> None:
        """The step's values say what to show, so what was shown before does not count."""


class StepSettingsFactory(QgsProcessingAlgorithmConfigurationWidgetFactory):
    """The designer asks this for a widget before it lists a step's parameters."""

    def register(self) -> None:
        QgsGui.processingGuiRegistry().addAlgorithmConfigurationWidgetFactory(self)

    def remove(self) -> None:
        QgsGui.processingGuiRegistry().removeAlgorithmConfigurationWidgetFactory(self)

    def canCreateFor(self, algorithm: QgsProcessingAlgorithm) -> bool:
        return isinstance(algorithm, Algorithm) and any(each.hidden for each in algorithm.declared)

    def create(self, algorithm: Algorithm) -> StepSettings:
        return StepSettings(algorithm)


def _gives(
    step: QgsProcessingModelChildAlgorithm, parameter: QgsProcessingParameterDefinition
) -> bool:
    """Whether a step gives a parameter anything but its default."""
    return any(
        source.source() != Qgis.ProcessingModelChildParameterSource.StaticValue
        or not (
            QgsVariantUtils.isNull(source.staticValue())
            or source.staticValue() in ("", [], parameter.defaultValue())
        )
        for source in step.parameterSources().get(parameter.name(), ())
    )
