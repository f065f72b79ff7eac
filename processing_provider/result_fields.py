"""The fields that a result layer has from its classification: reading them, and renewing them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from qgis.core import Qgis, QgsFeatureRequest, QgsFeatureSource, QgsFields

from ..geodemo_cluster.checks import Array
from ..geodemo_cluster.classification import (
    Assignment,
    OutputColumn,
    read_edited,
    read_typed_codes,
    renewed_columns,
)
from ..geodemo_cluster.compute import progress
from .job import Job
from .layer_areas import LayerAreas
from .layers.columns import Column, distinct_names
from .layers.feature_table import CHUNK, GrowingCells, as_cells, as_floats
from .results import CODE_WIDTH
from .styling.description import Description

Cells = dict[str, Array]  # by field: floats with NaN for NULL, or else objects with None


def read_cells(
    source: QgsFeatureSource, fields: QgsFields, names: Iterable[str], expected: int = 0
) -> tuple[Array, Cells]:
    """Read the ids and a few fields of a source's features, in the order of the ids."""
    names = list(dict.fromkeys(names))
    indices = [fields.indexOf(name) for name in names]
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    features = source.getFeatures(request.setSubsetOfAttributes(indices))
    ids, columns = list[int](), [GrowingCells(fields[index], expected) for index in indices]
    try:
        while batch := list(islice(features, CHUNK)):
            progress.report(len(ids) / max(expected, 1))
            ids += [feature.id() for feature in batch]
            rows = [feature.attributes() for feature in batch]  # quicker than asking for each
            for index, column in zip(indices, columns, strict=True):
                column.extend(as_cells([row[index] for row in rows], column.dtype))
    finally:
        features.close()
    order = np.argsort(ids)
    cells = (plain_cells(column.cells())[order] for column in columns)
    return np.array(ids, np.int64)[order], dict(zip(names, cells, strict=True))


def plain_cells(cells: Array) -> Array:
    """Convert the cells of a `FeatureTable`, so that whole numbers are floats too."""
    return cells if cells.dtype == object else as_floats(cells).copy()


def telling_fields(description: Description) -> list[str]:
    """List the fields that hold each area's groups, and those that show if they were changed."""
    return [
        fields[key]
        for level, fields in description.added.items()
        for key in ("cluster", "cl_name", "u_max", *description.at(level).membership_keys)
        if key in fields
    ]


def renewed_fields(
    earlier: Description, found: Assignment, names: Sequence[str]
) -> tuple[Description, dict[str, OutputColumn], set[str]]:
    """Work out what an edit makes of a result whose fields have these `names`.

    Returns its description, its columns by field, and the fields that are to go. A new cluster's
    fields are named like the others'.
    """
    added, columns = {}, dict[str, OutputColumn]()
    for level, made in renewed_columns(earlier.scheme, found, earlier.added).items():
        own, first = earlier.added[level], earlier.at(level).membership_keys[:1]
        suffix = "".join(own[key][len(key) :] for key in first if key in own)
        is_renewed = any(column.name[-1].isdecimal() for column in made)  # such as u_3
        added[level] = {
            key: name for key, name in own.items() if not (is_renewed and key[-1].isdecimal())
        }
        for column in made:
            name = (
                own.get(column.name) or distinct_names([*names, *columns, column.name + suffix])[-1]
            )
            added[level][column.name], columns[name] = name, column
    description = replace(earlier, scheme=found.scheme, added=added)
    return description, columns, _names_in(earlier) - _names_in(description)


def _names_in(description: Description) -> set[str]:
    return {name for fields in description.added.values() for name in fields.values()}


def with_typed_codes(job: Job, areas: LayerAreas, description: Description) -> Description:
    """Bring a run's copy of a result into line with the codes that were typed into it."""
    scheme = description.scheme
    if not all(
        lv.method and "cluster" in description.added.get(lv.number, {}) for lv in scheme.levels
    ):
        return description
    if not read_typed_codes(scheme, areas, description.added).recoded.any():
        return description
    found, notes = read_edited(scheme, areas, description.added)
    for note in notes:  # not as notes, which the client's report would repeat
        (job.feedback.pushWarning if note.warning else job.say)(note.text)
    description, columns, gone = renewed_fields(description, found, areas.fields)
    areas.snapshot.leave_out(gone)
    areas.snapshot.put([Column(name, c.kind, c.values, CODE_WIDTH) for name, c in columns.items()])
    job.note(note for note in found.notes if note in found.scheme.notes)
    # Moves leave the model as it was, with the figures of its fit.
    is_regrouped = len(found.scheme.steps) > len(scheme.steps)
    return description if is_regrouped else replace(description, scheme=scheme)
