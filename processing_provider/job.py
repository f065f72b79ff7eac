"""One execution of an algorithm: its parameter values, its context and its log."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProperty,
)

from ..geodemo_cluster import Cancelled, Note
from .resources import tr


@dataclass
class Job:
    algorithm: QgsProcessingAlgorithm
    parameters: dict[str, Any]
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback
    sources: dict[str, Any] = field(default_factory=dict)  # opened before the run
    inputs: list[Any] = field(default_factory=list)  # their places, which no output may take
    outputs: dict[str, Any] = field(default_factory=dict)  # their places, by label
    notes: list[Note] = field(default_factory=list)
    begun: list[str] = field(default_factory=list)  # outputs that have been opened for writing

    def read(self, kind: str, name: str) -> Any:
        """A parameter through QGIS's `parameterAs<kind>`."""
        return getattr(self.algorithm, f"parameterAs{kind}")(self.parameters, name, self.context)

    def given(self, name: str) -> Any:
        """A parameter's value, layer or path, without the side effects of `read`."""
        value = self.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        elif isinstance(value, QgsProcessingFeatureSourceDefinition):
            value = value.source
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        return value

    def has(self, name: str) -> bool:
        value = self.given(name)
        is_null = value is None or (hasattr(value, "isNull") and value.isNull())
        return not (is_null or (isinstance(value, str | list) and not value))

    def say(self, text: str) -> None:
        self.feedback.pushInfo(text)

    def note(self, notes: Iterable[Note]) -> None:
        for note in notes:
            if note not in self.notes:
                self.notes.append(note)
                (self.feedback.pushWarning if note.warning else self.feedback.pushInfo)(note.text)

    def advance(self, fraction: float) -> None:
        if 100 * fraction >= self.feedback.progress() + 0.5:
            self.feedback.setProgress(100 * fraction)
        if self.feedback.isCanceled():
            raise Cancelled(tr("Cancelled."))
