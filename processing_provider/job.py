"""One execution of an algorithm: its parameter values, its context and its log."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterDefinition,
    QgsProcessingUtils,
    QgsProperty,
    QgsVectorLayer,
)

from ..geodemo_cluster import Cancelled, InputError, Note
from .command_line import is_run_as_text, print_after_results
from .layers.destinations import Destination, file_destination, layer_destination
from .layers.outputs import Outputs
from .layers.places import Place, places_behind
from .layers.postgis import with_provider
from .layers.snapshot import Snapshot
from .resources import tr


@dataclass
class Job:
    """Everything that one run works with: parameters, inputs, outputs and the log."""

    algorithm: QgsProcessingAlgorithm
    parameters: dict[str, object]
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback
    sources: dict[str, Snapshot] = field(default_factory=dict)  # by parameter, if given
    inputs: list[Place] = field(default_factory=list)  # which no output may take
    outputs: Outputs = field(default_factory=lambda: Outputs({}))
    notes: list[Note] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)  # lines for the end of the log

    def read(self, kind: str, name: str) -> Any:
        """Read a parameter through QGIS's `parameterAs<kind>`."""
        return getattr(self.algorithm, f"parameterAs{kind}")(self.parameters, name, self.context)

    def given(self, name: str) -> object:
        """Return a parameter's value, layer or path, without the side effects of `read`."""
        value: Any = self.parameters.get(name)
        definition = self.algorithm.parameterDefinition(name)
        if name not in self.parameters and definition and definition.isDestination():
            value = definition.defaultValue()
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        elif isinstance(value, QgsProcessingFeatureSourceDefinition):
            value = value.source
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        return with_provider(value)

    def has(self, name: str) -> bool:
        """Whether a parameter was given a value that is not empty."""
        value = self.given(name)
        is_null = value is None or (hasattr(value, "isNull") and value.isNull())
        return not (is_null or (isinstance(value, str | list) and not value))

    def layer(self, name: str) -> QgsVectorLayer | None:
        """The layer behind a source parameter. For the main thread."""
        value = self.given(name)
        if isinstance(value, str):
            hint = QgsProcessingUtils.LayerHint.Vector
            value = QgsProcessingUtils.mapLayerFromString(value, self.context, typeHint=hint)
        return value if isinstance(value, QgsVectorLayer) and value.isValid() else None

    def styled_layer(self, name: str) -> QgsVectorLayer | None:
        """Return a source's layer with its style loaded. Processing opens files without theirs."""
        layer = self.layer(name)
        is_bare = layer is not None and not any("geodemo/" in k for k in layer.customPropertyKeys())
        if (
            layer is not None
            and is_bare
            and self.context.temporaryLayerStore().mapLayer(layer.id())
        ):
            layer.loadDefaultStyle()
        return layer

    def open_source(self, name: str, with_shapes: bool, wanted_fields: Collection[str]) -> Snapshot:
        """Open a source parameter as a snapshot, whose rows are read later. For the main thread."""
        layer, subset = self.layer(name), self.parameters.get(name)
        if layer is None:
            raise InputError(self.algorithm.invalidSourceError(self.parameters, name))
        if not isinstance(subset, QgsProcessingFeatureSourceDefinition):
            subset = None
        return Snapshot(layer, self.context.expressionContext(), subset, with_shapes, wanted_fields)

    def guard_layer(self, name: str) -> bool:
        """Keep outputs away from the data of a parameter's layer. Returns whether it gives one."""
        layer = self.layer(name) if self.has(name) else None
        if layer is not None:
            self.inputs += places_behind(layer, self.context)
        return layer is not None

    def guard_file(self, path: str) -> None:
        """Keep outputs away from a file."""
        self.inputs.append(Place(path))

    def destinations(self) -> dict[str, Destination]:
        """Return the destination of each output that was asked for, by its name."""
        definitions = self.algorithm.destinationParameterDefinitions()
        return {d.name(): self._destination(d) for d in definitions if self.has(d.name())}

    def _destination(self, definition: QgsProcessingParameterDefinition) -> Destination:
        name, label = definition.name(), definition.description()
        text, value = str(self.given(name)), self.parameters.get(name)
        if definition.type() != "sink":
            path = self.algorithm.parameterAsFileOutput({name: text}, name, self.context)
            return file_destination(label, path)
        found = layer_destination(label, text)
        if not isinstance(value, QgsProcessingOutputLayerDefinition):
            value = QgsProcessingOutputLayerDefinition()
        if value.useRemapping():
            raise found.refusal(tr("results cannot be appended to a layer"))
        encoding = value.createOptions.get("fileEncoding") or self.context.defaultEncoding()
        to_load = value.destinationProject and QgsProcessingContext.LayerDetails(
            value.destinationName or label,
            value.destinationProject,
            name,
            QgsProcessingUtils.LayerHint.Vector,
        )
        return replace(found, encoding=encoding or found.encoding, to_load=to_load)

    def close(self) -> None:
        """Let go of the inputs, and remove whatever was not put in place."""
        for source in self.sources.values():
            source.close()
        self.sources.clear()
        for staged in self.outputs.staged.values():
            staged.discard()

    def say(self, text: str) -> None:
        """Write a line in the log."""
        self.feedback.pushInfo(text)

    def announce(self, stage: str) -> None:
        """Name in the log the stage that the run has reached."""
        self.say(f"{stage}…")

    def note(self, notes: Iterable[Note]) -> None:
        """Keep the notes that are new for the report, and log them. Warnings wait for the end."""
        for note in notes:
            if note not in self.notes:
                self.notes.append(note)
                if not note.warning:
                    self.say(note.text)

    def end_log(self, succeeded: bool) -> None:
        """Log the summary of a run that succeeded, and then the warnings of any run."""
        summary = self.summary if succeeded else []
        warnings = [note.text for note in self.notes if note.warning]
        if summary and is_run_as_text(self.algorithm):
            lines = [*summary, *(f"WARNING:\t{text}" for text in warnings)]
            print_after_results(self.feedback, "\n".join(lines))
            return
        for line in ["", *summary] if summary else ():
            self.say(line)
        for text in warnings:
            self.feedback.pushWarning(text)

    def advance(self, fraction: float) -> None:
        """Show the run's progress, and raise `Cancelled` if the user has cancelled it."""
        if 100 * fraction >= self.feedback.progress() + 0.5:
            self.feedback.setProgress(100 * fraction)
        if QgsApplication.platform() == "qgis_process":  # it hears of Ctrl+C only through events
            QgsApplication.processEvents()
        if self.feedback.isCanceled():
            raise Cancelled(tr("Cancelled."))
