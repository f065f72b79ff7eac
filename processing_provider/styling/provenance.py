"""Where a layer's fields came from. It is saved with the style, and passes on to later outputs."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from qgis.core import QgsVectorLayer

from ...geodemo_cluster import Note, Variable
from ...geodemo_cluster.classification import (
    FORMAT_VERSION,
    check_format_version,
    read_notes,
    read_variable,
    reporting_damage,
    write_notes,
    write_variable,
)
from ...geodemo_cluster.data import Areas, Proposal, Reading
from ...geodemo_cluster.notes import counted, listed
from ..layer_names import name_of
from ..resources import tr

PROPERTY = "geodemo/fields"


@dataclass(frozen=True)
class Provenance:
    """How a layer's prepared fields were made, which names a format cut, and any proposal."""

    variables: tuple[Variable, ...] = ()  # that prepared fields hold, each named like its field
    reading: Reading = field(default_factory=Reading)  # of their counts
    renamed: Mapping[str, str] = field(default_factory=dict)  # what a format cut names to
    proposal: Proposal | None = None  # of assembled areas, in the names that were not cut
    assembled_count: int = 0  # the areas that its notes speak of

    def passed_on(self, kept: Mapping[str, str]) -> "Provenance":
        """Return the provenance of an output, given the name that each field has there."""
        renamed = {old: kept[now] for old, now in self.renamed.items() if now in kept}
        renamed |= {old: new for old, new in kept.items() if old != new}
        variables = (replace(v, name=kept[v.name]) for v in self.variables if v.name in kept)
        return replace(self, variables=tuple(variables), renamed=renamed)

    def proposing(self, variables: Iterable[Variable], population: str | None) -> "Provenance":
        """Return a copy whose proposal, if it has one, has other variables and population."""
        if self.proposal is None:
            return self
        return replace(self, proposal=Proposal(tuple(variables), population, self.proposal.notes))

    def proposal_for(self, areas: Areas) -> Proposal | None:
        """Return the proposal as it stands for areas that may have lost fields or rows since."""
        if self.proposal is None:
            return None
        notes = list(self.proposal.notes)
        if len(areas) != self.assembled_count:
            text = tr("When {} were assembled: ").format(counted(self.assembled_count, "area"))
            notes = [replace(note, text=text + note.text) for note in notes]
        variables = self.proposal.variables
        if lost := [v for v in variables if not all(map(areas.find, v.fields))]:
            text = tr("No longer proposed, since their fields were removed or renamed: {}.")
            notes.append(Note("data_lost_fields", text.format(listed(v.title for v in lost)), True))
        kept = tuple(variable for variable in variables if variable not in lost)
        return Proposal(kept, self.proposal.population_in(areas.find), tuple(notes))

    def store(self, layer: QgsVectorLayer) -> None:
        """Record it in the layer's custom properties, unless there is nothing to record."""
        if self.variables or self.renamed or self.proposal:
            stored = {
                "version": FORMAT_VERSION,
                "variables": list(map(write_variable, self.variables)),
                "reading": self.reading.to_stored(),
                "renamed": dict(self.renamed),
            }
            if self.proposal:
                stored["proposal"] = {
                    "variables": list(map(write_variable, self.proposal.variables)),
                    "population": self.proposal.population,
                    "notes": write_notes(self.proposal.notes),
                    "areas": self.assembled_count,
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
            found = cls(
                tuple(v for v in map(read_variable, stored["variables"]) if v.prepared),
                Reading.from_stored(stored["reading"]),
                {str(old): str(new) for old, new in stored["renamed"].items()},
            )
            if (own := stored.get("proposal")) is None:
                return found
            proposal = Proposal(
                tuple(map(read_variable, own["variables"])),
                str(own["population"] or "") or None,
                tuple(read_notes(own["notes"])),
            )
            return replace(found, proposal=proposal, assembled_count=int(own["areas"]))
