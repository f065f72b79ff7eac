"""From an assignment to a styled layer that describes itself, and to tables of centres."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..geodemo_cluster.classification import (
    LEVEL_FIELDS,
    MAX_NAME_LENGTH,
    Assignment,
    Group,
    OutputColumn,
)
from .job import Job
from .layer_areas import LayerAreas
from .layers.columns import Column, free_suffix
from .layers.outputs import Written
from .resources import tr
from .styling.description import Description, RunSettings
from .styling.views import style_result

NAME_FIELDS = {name for _, name in LEVEL_FIELDS.values()}
CODE_WIDTH = 8  # Names and codes are edited later, so their fields have room to spare.


def write_areas(job: Job, name: str, areas: LayerAreas, *sets: Sequence[OutputColumn]) -> Written:
    """Write the input with more columns. A set of them takes a suffix if its names are taken."""
    columns, asked = [], {}
    for own in sets:
        if suffix := free_suffix(areas.snapshot.fields, (column.name for column in own)):
            job.say(tr("The new fields end in {}, since the input has their names.").format(suffix))
        for column in own:
            width = MAX_NAME_LENGTH if column.name in NAME_FIELDS else CODE_WIDTH
            columns.append(Column(column.name + suffix, column.kind, column.values, width))
            asked[column.name] = columns[-1].name
    written = job.outputs.write_snapshot(name, areas.snapshot, columns)
    areas.provenance.passed_on(written.kept).store(written.layer)
    added = {name: written.added[suffixed] for name, suffixed in asked.items()}
    return Written(written.layer, added, written.kept)


def write_result(
    job: Job, name: str, areas: LayerAreas, found: Assignment, run: RunSettings | None = None
) -> Written:
    """Write a result layer, with its style and its description."""
    written, levels = write_areas(job, name, areas, found.columns()), found.scheme.levels
    added = {level.number: level_fields(written.added, level.number) for level in levels}
    own = {field for pair in LEVEL_FIELDS.values() for field in pair}
    added[levels[0].number] |= {
        key: field for key, field in written.added.items() if key not in own
    }
    shown = levels[0 if found.model else -1]
    description = Description(
        found.scheme,
        added,
        shown.number,
        type(shown.method).__name__,
        found.observed.area_count,
        run=run,
    )
    style_result(written.layer, description)
    # A result's variables and population are its classification's, whatever was proposed.
    areas.provenance.proposing((), None).passed_on(written.kept).store(written.layer)
    return written


def level_fields(added: Mapping[str, str], level: int) -> dict[str, str]:
    """Return the written names of a level's code and name fields, keyed `cluster` and `cl_name`."""
    return {key: added[own] for key, own in zip(LEVEL_FIELDS[1], LEVEL_FIELDS[level], strict=True)}


def write_centres(job: Job, name: str, found: Assignment, fitted: bool = False) -> None:
    """Write the table of the top level's centres.

    With `fitted`, a variable that is a plain field has the method's own centre.
    """
    scheme, groups = found.scheme, found.scheme.levels[0].groups
    centres = np.array([group.centre for group in groups], float)
    if fitted and found.model is not None:
        own = dict(zip(found.model.feature_names_in_, found.model.centers_.T, strict=True))
        for j, variable in enumerate(scheme.variables):
            if variable.is_plain and variable.name in own:
                centres[:, j] = own[variable.name]
    job.outputs.write_table(name, _group_columns(found, groups, centres))


def write_sub_centres(job: Job, name: str, found: Assignment) -> None:
    """Write the table of the centres of all lower levels."""
    lower = found.scheme.levels[1:]
    groups = [group for level in lower for group in level.groups]
    centres = np.array([group.centre for group in groups], float)
    code, *rest = _group_columns(found, groups, centres.reshape(-1, len(found.scheme.variables)))
    levels = Column("level", int, [level.number for level in lower for _ in level.groups])
    parents = Column("parent", str, [group.parent for group in groups])
    job.outputs.write_table(name, [code, levels, parents, *rest])


def _group_columns(found: Assignment, groups: Sequence[Group], centres: np.ndarray) -> list[Column]:
    codes = [group.code for group in groups]
    is_numbered = bool(codes) and all(isinstance(code, int) for code in codes)
    columns = [
        Column("cluster", int, codes)
        if is_numbered
        else Column("cluster", str, [*map(str, codes)]),
        Column("name", str, [group.name for group in groups]),
        Column("n_areas", int, [group.size for group in groups]),
    ]
    if found.observed.population is not None:
        columns.append(Column("pop_total", float, [group.population for group in groups]))
    pairs = zip(found.scheme.variables, centres.T, strict=True)
    return columns + [Column(variable.name, float, values) for variable, values in pairs]
