"""The kinds of parameter that name a layer, a field, a file or a folder."""

from dataclasses import dataclass
from typing import Any

from qgis.core import (
    Qgis,
    QgsFields,
    QgsProcessingContext,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterVectorLayer,
    QgsVectorLayer,
)

from ..job import Job
from ..project_results import likeliest_result
from .kinds import Parameter, Text, set_widget


@dataclass(frozen=True, kw_only=True)
class Source(Parameter):
    """A layer or table whose features are read."""

    with_shapes: bool = True  # whether its snapshot holds the geometry
    widget: str = ""  # a class within the plugin, which only a dialog imports
    is_result: bool = False  # so a dialog starts with one, whichever layer is active

    def _create(self) -> QgsProcessingParameterDefinition:
        definition = QgsProcessingParameterFeatureSource(
            self.name, self.label, [Qgis.ProcessingSourceType.Vector]
        )
        if self.is_result and (result := likeliest_result()) is not None:
            definition.setGuiDefaultValueOverride(result.id())
        if self.widget:
            set_widget(definition, self.widget)
        return definition

    def value(self, job: Job) -> Any:
        """Return the source's `Snapshot`, or None if it is optional and was not given."""
        return job.sources.get(self.name)

    def guard_inputs(self, job: Job) -> None:
        job.guard_layer(self.name)


@dataclass(frozen=True, kw_only=True)
class Field(Parameter):
    """A field of the source `parent`, or `several`. Any type will do: numbers are often text."""

    parent: str = "INPUT"
    several: bool = False

    def _create(self) -> QgsProcessingParameterDefinition:
        kind = QgsProcessingParameterField if self.several else _OneField
        return kind(self.name, self.label, None, self.parent, allowMultiple=self.several)

    def value(self, job: Job) -> Any:
        names = job.read("Strings", self.name) if job.has(self.name) else []
        if not self.several:
            return ";".join(names) or None
        if self.parent in job.sources and isinstance(job.given(self.name), str):
            return _rejoin_names(names, job.sources[self.parent].fields)
        return names


def _rejoin_names(pieces: list[str], fields: QgsFields) -> list[str]:
    """Mend field names that hold semicolons, since QGIS cuts a list of names at every one."""
    if all(fields.lookupField(piece) >= 0 for piece in pieces):
        return pieces
    names, max_pieces = [], 1 + max((name.count(";") for name in fields.names()), default=0)
    while pieces:
        runs = range(min(max_pieces, len(pieces)), 1, -1)
        count = next((n for n in runs if fields.lookupField(";".join(pieces[:n])) >= 0), 1)
        names.append(";".join(pieces[:count]))
        pieces = pieces[count:]
    return names


class _OneField(QgsProcessingParameterField):
    """QGIS's parameter for a single field, which here may have a semicolon in its name."""

    def checkValueIsAcceptable(
        self, value: object, context: QgsProcessingContext | None = None
    ) -> bool:
        has_semicolon = isinstance(value, str) and ";" in value
        return has_semicolon or super().checkValueIsAcceptable(value, context)


class _OneFieldInDialogs(_OneField):
    """A parameter that a dialog shows as a single field, and that also accepts a list."""

    def checkValueIsAcceptable(
        self, value: object, context: QgsProcessingContext | None = None
    ) -> bool:
        return isinstance(value, list) or super().checkValueIsAcceptable(value, context)


@dataclass(frozen=True, kw_only=True)
class OrderedFields(Field):
    """Fields whose order matters. A dialog offers just one, since it would reorder several."""

    several: bool = True

    def _create(self) -> QgsProcessingParameterDefinition:
        return _OneFieldInDialogs(self.name, self.label, None, self.parent)


class _FileThatMayBeALayer(QgsProcessingParameterFile):
    def checkValueIsAcceptable(
        self, value: object, context: QgsProcessingContext | None = None
    ) -> bool:
        return isinstance(value, str | QgsVectorLayer) or super().checkValueIsAcceptable(
            value, context
        )


@dataclass(frozen=True, kw_only=True)
class FileOrLayer(Parameter):
    """An input file, in whose place a script may give a layer."""

    file_filter: str

    def _create(self) -> QgsProcessingParameterDefinition:
        return _FileThatMayBeALayer(self.name, self.label, fileFilter=self.file_filter)

    def guard_inputs(self, job: Job) -> None:
        path = str(job.given(self.name))
        is_model_file = path.lower().endswith(".json")  # which GDAL need not try to open
        if job.has(self.name) and (is_model_file or not job.guard_layer(self.name)):
            job.guard_file(path)


@dataclass(frozen=True, kw_only=True)
class File(Text):
    """An input file."""

    file_filter: str

    def _create(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFile(self.name, self.label, fileFilter=self.file_filter)

    def guard_inputs(self, job: Job) -> None:
        if job.has(self.name):
            job.guard_file(self.value(job))


@dataclass(frozen=True, kw_only=True)
class Folder(Text):
    """A folder, which need not exist yet."""

    def _create(self) -> QgsProcessingParameterDefinition:
        behaviour = Qgis.ProcessingFileParameterBehavior.Folder
        return QgsProcessingParameterFile(self.name, self.label, behaviour)


@dataclass(frozen=True, kw_only=True)
class Layer(Parameter):
    """A layer whose features are not read."""

    def _create(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterVectorLayer(
            self.name, self.label, [Qgis.ProcessingSourceType.Vector]
        )

    def guard_inputs(self, job: Job) -> None:
        job.guard_layer(self.name)
