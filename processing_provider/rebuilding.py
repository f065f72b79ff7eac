"""Building a result's classification again: what a run records, and what the next takes over."""

from typing import Any

from ..geodemo_cluster import Variable
from ..geodemo_cluster.classification import (
    Assignment,
    carry_names,
    read_typed_codes,
    with_typed_names,
    write_variable,
)
from .job import Job
from .layer_areas import LayerAreas
from .layer_names import without_passwords
from .parameters.data import INPUT, VARIABLES
from .parameters.input_kinds import Field, Folder, Source
from .parameters.kinds import Choice, Flag, Number, Parameter, Text
from .resources import tr
from .styling.description import Description, RunSettings

REBUILD = Flag(
    "REBUILD",
    tr("Replace the input's own classification"),
    tr(
        "If the input is a result, the output leaves out its fields, and the groups that match its "
        "groups take their names and colours."
    ),
    hidden=True,
)


def run_settings(job: Job, variables: list[Variable]) -> RunSettings:
    """Record whatever settings a run was given, and the `variables` of its table.

    A result goes to clients, so a table is known only by its name, and no path is kept.
    """
    values, tables = {}, {}
    for parameter in job.algorithm.declared:
        if parameter.name in (INPUT.name, VARIABLES.name) or not job.has(parameter.name):
            continue
        if isinstance(parameter, Source):
            tables[parameter.name] = parameter.value(job).name
        elif (value := _plain_value(job, parameter)) is not None:
            values[parameter.name] = value
    return RunSettings(job.algorithm.name(), values, tables, list(map(write_variable, variables)))


def _plain_value(job: Job, parameter: Parameter) -> Any:
    """Return a value as a dialog takes it, or None for a file, a layer or an output."""
    if isinstance(parameter, Choice):
        return job.read("Enums" if parameter.several else "Enum", parameter.name)
    if isinstance(parameter, Text) and not isinstance(parameter, Folder):
        return without_passwords(job.read("String", parameter.name))
    return parameter.value(job) if isinstance(parameter, Number | Flag | Field) else None


class EarlierResult:
    """The classification that an input has, read before its fields are left out of the run."""

    def __init__(self, job: Job, areas: LayerAreas, description: Description) -> None:
        fields = {
            level: {key: name for key, name in own.items() if name in areas.fields}
            for level, own in description.added.items()
        }
        self._scheme, notes = with_typed_names(description.scheme, areas, fields)
        self._labels = read_typed_codes(self._scheme, areas, fields).now
        job.note(notes)
        # A level that was read from a field has the user's own data there.
        made = (own for level, own in fields.items() if self._scheme.level(level).method)
        areas.snapshot.leave_out({name for own in made for name in own.values()})

    def passed_on(self, job: Job, found: Assignment) -> Assignment:
        """Give the new groups the names and colours of those that they match."""
        found, note = carry_names(found, self._scheme, self._labels)
        # Not as a note, which the client's report would repeat.
        (job.feedback.pushWarning if note.warning else job.say)(note.text)
        return found
