"""The kinds of parameter. Names, and the order of choices, are public: saved models hold them."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from typing import Any

from qgis.core import (
    Qgis,
    QgsFields,
    QgsProcessingContext,
    QgsProcessingOutputBoolean,
    QgsProcessingOutputDefinition,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterExpression,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
    QgsVectorLayer,
)

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import check_number
from ..job import Job
from ..project_results import likeliest_result
from ..resources import tr


@dataclass(frozen=True)
class Parameter:
    """One parameter of an algorithm, which can declare itself to QGIS and read its own value."""

    name: str
    label: str
    help: str
    _: KW_ONLY
    default: Any = None
    optional: bool = False
    advanced: bool = False
    hidden: bool = False  # from dialogs; scripts and saved models may still give it

    def definition(self) -> QgsProcessingParameterDefinition:
        definition = self._create()
        definition.setHelp(self.help)
        flags = definition.flags()
        if self.optional:
            flags |= Qgis.ProcessingParameterFlag.Optional
        if self.advanced:
            flags |= Qgis.ProcessingParameterFlag.Advanced
        if self.hidden:
            flags |= Qgis.ProcessingParameterFlag.Hidden
        definition.setFlags(flags)
        return definition

    def _create(self) -> QgsProcessingParameterDefinition:
        raise NotImplementedError

    def value(self, job: Job) -> Any:
        raise NotImplementedError

    def check(self, job: Job) -> None:
        """Raise if the value is wrong on its own."""

    def guard_inputs(self, job: Job) -> None:
        """Tell the job of the files and tables that it reads, which no output may replace."""


def hidden(*parameters: Parameter) -> list[Parameter]:
    """Return the parameters as ones that only scripts and saved models give."""
    return [replace(each, hidden=True) for each in parameters]


def _set_widget(definition: QgsProcessingParameterDefinition, widget: str, **given: str) -> None:
    """Name a parameter's widget: a class within the plugin, which only a dialog imports."""
    plugin = __name__.rpartition(".processing_provider")[0]
    definition.setMetadata({"widget_wrapper": {"class": f"{plugin}.{widget}", **given}})


@dataclass(frozen=True, kw_only=True)
class Number(Parameter):
    low: float = 0
    high: float = 1e12
    whole: bool = False
    if_empty: str | None = None  # the value of an optional number that is left empty

    def _create(self) -> QgsProcessingParameterDefinition:
        kinds = Qgis.ProcessingNumberParameterType
        kind = kinds.Integer if self.whole else kinds.Double
        return QgsProcessingParameterNumber(
            self.name, self.label, kind, self.default, self.optional, self.low, self.high
        )

    def value(self, job: Job) -> Any:
        if not job.has(self.name):
            return self.if_empty if self.default is None else self.default
        return job.read("Int" if self.whole else "Double", self.name)

    def check(self, job: Job) -> None:
        if job.has(self.name):
            try:
                number = float(job.read("String", self.name))
            except ValueError:
                given = job.read("String", self.name)
                raise InputError(
                    tr("{} must be a number, not '{}'.").format(self.label, given)
                ) from None
            shown = int(number) if number.is_integer() else number
            check_number(shown, f"{self.label} [{self.name}]", self.low, self.high)


@dataclass(frozen=True, kw_only=True)
class Choice(Parameter):
    """One of a list of options, or `several` of them."""

    options: tuple[tuple[str, Any], ...]  # label and value; add new ones at the end
    default: Any = 0
    several: bool = False
    empty: str = ""  # what a dialog calls the choice of none, if that is allowed

    def _create(self) -> QgsProcessingParameterDefinition:
        labels = [label for label, _ in self.options]
        definition = QgsProcessingParameterEnum(
            self.name, self.label, labels, self.several, self.default
        )
        if self.empty:
            _set_widget(definition, "ui.choices.ChoiceWrapper", empty=self.empty)
        return definition

    def value(self, job: Job) -> Any:
        if self.several:
            return [self.options[index][1] for index in job.read("Enums", self.name)]
        if self.default is None and not job.has(self.name):
            return None
        return self.options[job.read("Enum", self.name)][1]


@dataclass(frozen=True, kw_only=True)
class Flag(Parameter):
    default: bool = False

    def _create(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterBoolean(self.name, self.label, self.default)

    def value(self, job: Job) -> bool:
        return job.read("Boolean", self.name)


@dataclass(frozen=True, kw_only=True)
class Text(Parameter):
    def _create(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterString(self.name, self.label, self.default)

    def value(self, job: Job) -> str:
        return job.read("String", self.name).strip()


@dataclass(frozen=True, kw_only=True)
class Numbers(Text):
    """Numbers that are typed between semicolons."""

    def value(self, job: Job) -> Any:
        given = job.given(self.name)
        text = ";".join(map(str, given)) if isinstance(given, list) else super().value(job)
        parts = [part for part in text.split(";") if part.strip()]
        try:
            return tuple(map(float, parts)) or None
        except ValueError:
            text = tr("'{}' takes numbers with decimal points, separated by semicolons.")
            raise InputError(text.format(self.label)) from None

    def check(self, job: Job) -> None:
        self.value(job)


@dataclass(frozen=True, kw_only=True)
class Expression(Text):
    def _create(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterExpression(self.name, self.label, self.default, "INPUT")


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
            _set_widget(definition, self.widget)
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


@dataclass(frozen=True, kw_only=True)
class Sink(Parameter):
    """An output layer or table."""

    geometry: Qgis.ProcessingSourceType = Qgis.ProcessingSourceType.Vector
    made_by_default: bool = False  # even though it is optional

    def _create(self) -> QgsProcessingParameterDefinition:
        is_made = self.made_by_default or not self.optional
        default = "TEMPORARY_OUTPUT" if self.made_by_default else None
        return QgsProcessingParameterFeatureSink(
            self.name, self.label, self.geometry, default, self.optional, is_made
        )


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


@dataclass(frozen=True, kw_only=True)
class FileOutput(Parameter):
    """An output file that is no layer, such as a report."""

    file_filter: str
    made_by_default: bool = False  # even though it is optional

    def _create(self) -> QgsProcessingParameterDefinition:
        is_made = self.made_by_default or not self.optional
        default = "TEMPORARY_OUTPUT" if self.made_by_default else None
        return QgsProcessingParameterFileDestination(
            self.name, self.label, self.file_filter, default, self.optional, is_made
        )


@dataclass(frozen=True)
class Scalar:
    """A result that models can pass on."""

    name: str
    label: str
    kind: type = float

    def definition(self, is_listed: bool = True) -> QgsProcessingOutputDefinition:
        """Declare it to QGIS. A dialog adds those that are listed to the end of its log."""
        special = {bool: QgsProcessingOutputBoolean, str: QgsProcessingOutputString}
        kind = special.get(self.kind, QgsProcessingOutputNumber)
        return (kind if is_listed else _unlisted(kind))(self.name, self.label)


@cache
def _unlisted(kind: type) -> type:
    """Make a kind of output that says it has no formatted text, so that dialogs pass over it."""
    return type(kind.__name__, (kind,), {"valueAsFormattedString": lambda *_: ("", False)})


class Options:
    """A group of parameters, each under the name of the core's argument that it sets."""

    def __init__(self, **parameters: Parameter) -> None:
        self.by_argument = parameters
        self.declared = tuple(parameters.values())

    def values(self, job: Job) -> dict[str, Any]:
        return {name: parameter.value(job) for name, parameter in self.by_argument.items()}

    def given(self, job: Job) -> dict[str, Any]:
        """Return the values that were given, by argument.

        A dialog gives every default, so these parameters should have none.
        """
        return {k: p.value(job) for k, p in self.by_argument.items() if job.has(p.name)}

    def changed(self, job: Job) -> dict[str, Any]:
        """The values that differ from their defaults."""
        unset = replace(job, parameters={})
        return {k: v for k, v in self.given(job).items() if v != self.by_argument[k].value(unset)}
