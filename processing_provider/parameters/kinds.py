"""What every parameter does, and the kinds that hold a plain value.

Names, and the order of choices, are public: saved models hold them.
"""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterExpression,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import check_number
from ..job import Job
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


def set_widget(definition: QgsProcessingParameterDefinition, widget: str, **given: str) -> None:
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
            set_widget(definition, "ui.choices.ChoiceWrapper", empty=self.empty)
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
