"""Where a layer's fields came from. It is saved with the style, and passes on to later outputs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from qgis.core import QgsVectorLayer

from ...geodemo_cluster import Variable
from ...geodemo_cluster.classification import (
    FORMAT_VERSION,
    check_format_version,
    read_variable,
    reporting_damage,
    write_variable,
)
from ...geodemo_cluster.data import Reading
from ..layer_names import name_of
from ..resources import tr

PROPERTY = "geodemo/fields"


@dataclass(frozen=True)
class Provenance:
    """How a layer's prepared fields were made, and which of its names a format has cut."""

    variables: tuple[Variable, ...] = ()  # that prepared fields hold, each named like its field
    reading: Reading = field(default_factory=Reading)  # of their counts
    renamed: Mapping[str, str] = field(default_factory=dict)  # what a format cut names to

    def passed_on(self, kept: Mapping[str, str]) -> "Provenance":
        """Return the provenance of an output, given the name that each field has there."""
        renamed = {old: kept[now] for old, now in self.renamed.items() if now in kept}
        renamed |= {old: new for old, new in kept.items() if old != new}
        variables = (replace(v, name=kept[v.name]) for v in self.variables if v.name in kept)
        return Provenance(tuple(variables), self.reading, renamed)

    def store(self, layer: QgsVectorLayer) -> None:
        """Record it in the layer's custom properties, unless there is nothing to record."""
        if self.variables or self.renamed:
            stored = {
                "version": FORMAT_VERSION,
                "variables": list(map(write_variable, self.variables)),
                "reading": self.reading.to_stored(),
                "renamed": dict(self.renamed),
            }
            layer.setCustomProperty(PROPERTY, json.dumps(stored))

    @classmethod
    def from_layer(cls, layer: QgsVectorLayer) -> "Provenance":
        """Read a layer's provenance, which is empty if it has no record."""
        if not (text := layer.customProperty(PROPERTY)):
            return cls()
        with reporting_damage(tr("The record of the fields of '{}'").format(name_of(layer))):
            stored = json.loads(text)
            check_format_version(stored["version"])
            return cls(
                tuple(v for v in map(read_variable, stored["variables"]) if v.prepared),
                Reading.from_stored(stored["reading"]),
                {str(old): str(new) for old, new in stored["renamed"].items()},
            )
