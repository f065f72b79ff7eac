"""The kinds of output: layers, files, and single values."""

from dataclasses import dataclass
from functools import cache

from qgis.core import (
    Qgis,
    QgsProcessingOutputBoolean,
    QgsProcessingOutputDefinition,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFileDestination,
)

from .kinds import Parameter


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
