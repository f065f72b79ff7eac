"""Working out what an edit changes in a result layer. Nothing here writes to it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from qgis.core import QgsExpressionContext, QgsVectorLayer

from ..geodemo_cluster import Note
from ..geodemo_cluster.checks import Array
from ..geodemo_cluster.classification import (
    Assignment,
    Code,
    holds_name,
    match_codes,
    read_assignment,
    read_edited,
)
from ..geodemo_cluster.compute import progress
from ..geodemo_cluster.data import escape_formula
from ..processing_provider.layer_areas import LayerAreas
from ..processing_provider.layers.outputs import FORMULA_DRIVERS
from ..processing_provider.layers.snapshot import Snapshot
from ..processing_provider.resources import tr
from ..processing_provider.result_fields import plain_cells, renewed_fields
from ..processing_provider.styling.description import Description
from ..processing_provider.styling.provenance import Provenance
from .field_changes import FieldChange, differ, read_all, unfiltered

NO_FIELDS = FieldChange(np.empty(0, np.int64), {}, {})
Edit = Callable[[Assignment, Array], Assignment]  # also takes the ids of the table's features


@dataclass(frozen=True)
class LayerChange:
    """One edit of a result: its description and its fields, before and after."""

    title: str
    before: Description
    after: Description
    fields: FieldChange = NO_FIELDS
    notes: Sequence[Note] = ()

    def reversed(self) -> "LayerChange":
        return LayerChange(self.title, self.after, self.before, self.fields.reversed())

    @property
    def regroups(self) -> bool:
        """Whether it merges or splits, so that the codes mean something else."""
        return len(self.before.scheme.steps) != len(self.after.scheme.steps)


def whole_areas(
    layer: QgsVectorLayer, description: Description, with_shapes: bool = False
) -> Callable[[], LayerAreas]:
    """Take hold of all a result's features, for a task to read."""
    with unfiltered(layer):
        snapshot = Snapshot(layer, QgsExpressionContext(), with_shapes=with_shapes)
    provenance = Provenance.from_layer(layer)
    statuses = [fields.get("status") for _, fields in sorted(description.added.items())]

    def read() -> LayerAreas:
        with progress.stage(0, 0.5):
            snapshot.take()
        areas = LayerAreas(snapshot, provenance)
        areas.status_field = next((name for name in statuses if name in areas.fields), None)
        return areas

    return read


def fresh_figures(layer: QgsVectorLayer, description: Description) -> Callable[[], Description]:
    """Return the work of describing the groups by their areas as they now are."""
    read, fields = whole_areas(layer, description), description.within(layer).added

    def describe() -> Description:
        found = read_assignment(description.scheme, read(), fields)
        levels = (*found.scheme.levels, *description.scheme.levels[len(found.scheme.levels) :])
        scheme = replace(found.scheme, levels=levels, notes=description.scheme.notes)
        return replace(description, scheme=scheme, area_count=found.observed.area_count)

    return describe


def regrouping(
    layer: QgsVectorLayer, description: Description, title: str, edit: Edit | None
) -> Callable[[], LayerChange]:
    """Return the work of an edit of the groups. What was typed into the layer is taken in first."""
    read, own, escape = whole_areas(layer, description), description.within(layer), _escape(layer)

    def work() -> LayerChange:
        areas = read()
        with progress.stage(0.5, 0.7):
            found, notes = read_edited(own.scheme, areas, own.added)
        with progress.stage(0.7, 0.9):
            found = edit(found, areas.snapshot.ids) if edit else found
        after, columns, gone = renewed_fields(own, found, areas.fields)
        rows, order = areas.snapshot.rows, np.argsort(areas.snapshot.ids)
        old = {
            name: plain_cells(rows.cells[areas.fields.index(name)])
            for name in (*gone, *columns)
            if name in areas.fields
        }
        new, is_area = {}, found.observed.stand_ins >= 0
        for name, column in columns.items():
            progress.report(0.9)
            values = _as_stored(column.values, column.kind, old.get(name), escape)
            is_kept = ~(is_area & differ(old[name], values)) if name in old else False
            new[name] = np.where(is_kept, old.get(name, values), values)
        codes = {fields["cluster"] for fields in own.added.values()}  # which undo checks
        same = {
            name
            for name in new.keys() & old.keys() - codes
            if not differ(old[name], new[name]).any()
        }
        old, new = (
            {n: cells[order] for n, cells in side.items() if n not in same} for side in (old, new)
        )
        return LayerChange(title, description, after, FieldChange(rows.ids[order], old, new), notes)

    return work


def _escape(layer: QgsVectorLayer) -> Callable[[str], str]:
    return escape_formula if layer.storageType() in FORMULA_DRIVERS else str


def _as_stored(values: Array, kind: type, old: Array | None, escape: Callable[[str], str]) -> Array:
    """Put a column's values as its field holds them. A CSV file may have numbers as text."""
    if kind is str:
        texts = {text: text and escape(text) for text in set(values.tolist())}
        return np.array([texts[text] for text in values.tolist()], object)
    if old is None or old.dtype != object:
        return values.astype(float)
    return np.array([str(kind(value)) if value == value else None for value in values], object)


def rewording(
    layer: QgsVectorLayer, description: Description, level: int, code: Code, texts: dict[str, str]
) -> LayerChange:
    """Work out a change of a group's `name`, `colour` or `description`."""
    scheme = description.scheme.edited(**{f"{key}s": {code: text} for key, text in texts.items()})
    after, fields = replace(description, scheme=scheme), description.within(layer).added[level]
    titles = {"name": tr("Rename {}"), "colour": tr("Recolour {}")}
    title = next((text for key, text in titles.items() if key in texts), tr("Describe {}"))
    change = LayerChange(title.format(code), description, after)
    if "name" not in texts or "cl_name" not in fields:
        return change
    with progress.stage(0, 0.4):
        ids, old = read_all(layer, [fields["cluster"], fields["cl_name"]])
    groups, escape = after.at(level).clusters, _escape(layer)
    values, names = old[fields["cluster"]].tolist(), old[fields["cl_name"]].copy()
    positions = match_codes(groups, [value for value in values if value == value])
    labels = np.array([positions.get(value, -1) for value in values], np.intp)
    own = next(k for k, group in enumerate(groups) if group.code == code)
    # Areas that were moved out of it take their own groups' names. Left with its former name, they
    # would seem to have had that typed into them. In a whole group, it was typed.
    former = description.at(level).clusters[own].name
    spellings = {cell for cell in set(names.tolist()) if holds_name(str(cell), former)}
    has_former = np.array([cell in spellings for cell in names.tolist()], bool)
    counts = Counter(labels[has_former].tolist())
    for k, group in enumerate(groups):
        if k == own or 0 < counts[k] < group.size:
            names[(labels == k) & (has_former | (k == own))] = escape(group.name)
    return replace(change, fields=FieldChange(ids, old, old | {fields["cl_name"]: names}))
