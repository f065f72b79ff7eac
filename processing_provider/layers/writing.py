"""Writing layers, and proving that every feature arrived."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsVectorLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QMetaType

from ...geodemo_cluster import GeoDemoError
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.compute.threads import blocks
from ..job import Job
from ..resources import tr
from .finishing import is_whole, reopen, taking_turns
from .reading import Areas
from .values import CHUNK, features

TYPES = {int: QMetaType.Type.Int, float: QMetaType.Type.Double, str: QMetaType.Type.QString}


@dataclass(frozen=True)
class Column:
    name: str
    kind: type
    values: Any  # NaN or None is written as NULL

    def cells(self, rows: Any) -> list[Any]:
        values = np.asarray(self.values, object if self.kind is str else float)[rows]
        if self.kind is str:
            return values.tolist()
        missing = ~np.isfinite(values)
        cells = np.where(missing, 0, values).astype(self.kind).tolist()
        for row in np.flatnonzero(missing).tolist():
            cells[row] = None
        return cells


@dataclass(frozen=True)
class Written:
    destination: str
    layer: QgsVectorLayer


def free_suffix(fields: QgsFields, names: Iterable[str]) -> str:
    """One suffix for all added fields, so that none clashes with an input column."""
    taken, names = {name.lower() for name in fields.names()}, [name.lower() for name in names]
    letters = [*ascii_lowercase[1:], *range(len(taken) + 1)]
    suffixes = ["", *(f"_{letter}" for letter in letters)]
    return next(suffix for suffix in suffixes if taken.isdisjoint(name + suffix for name in names))


def distinct_names(names: Iterable[str]) -> list[str]:
    """The names, with a number added to any that repeats an earlier one in any letter case."""
    taken: dict[str, str] = {}
    for name in names:
        free, number = name, 1
        while free.lower() in taken:
            free, number = f"{name}_{number + 1}", number + 1
        taken[free.lower()] = free
    return list(taken.values())


def write_areas(
    job: Job, name: str, areas: Areas, columns: Sequence[Column], suffix: str
) -> Written:
    """Every input feature and column, with the new columns joined on by feature id."""
    source, fields = areas.source, QgsFields(areas.source.fields())
    for column in columns:
        fields.append(_field(column.name + suffix, column))
    row_of = {feature_id: row for row, feature_id in enumerate(areas.ids.tolist())}
    changed = GeoDemoError(tr("The layer changed during the run, or its feature ids are unstable."))
    if len(row_of) < len(areas):
        raise changed

    def joined() -> Iterator[list[QgsFeature]]:
        for batch in _batches(features(source, QgsFeatureRequest())):
            try:
                rows = np.array([row_of.pop(feature.id()) for feature in batch])
            except KeyError:
                raise changed from None
            added = zip(*(column.cells(rows) for column in columns), strict=True)
            for feature, cells in zip(batch, added, strict=True):
                feature.setAttributes([*feature.attributes(), *cells])
            yield batch
        if row_of:
            raise changed

    return _write(
        job, name, fields, source.wkbType(), source.sourceCrs(), joined(), areas.has_own_key
    )


def write_table(
    job: Job,
    name: str,
    columns: Sequence[Column],
    geometries: Any = None,
    wkb_type: Any = Qgis.WkbType.NoGeometry,
    crs: QgsCoordinateReferenceSystem | None = None,
) -> Written:
    """A new table, or with `geometries` (rows -> a list of them) a new layer."""
    fields = QgsFields()
    for column, free in zip(columns, distinct_names(c.name for c in columns), strict=True):
        fields.append(_field(free, column))
    count = len(columns[0].values)

    def batches() -> Iterator[list[QgsFeature]]:
        for rows in blocks(count, CHUNK):
            progress.report(rows.start / count)
            batch = []
            for cells in zip(*(column.cells(rows) for column in columns), strict=True):
                batch.append(QgsFeature(fields))
                batch[-1].setAttributes(list(cells))
            for feature, geometry in zip(
                batch, geometries(rows) if geometries else (), strict=False
            ):
                feature.setGeometry(geometry)
            yield batch

    return _write(
        job, name, fields, wkb_type, crs or QgsCoordinateReferenceSystem(), batches(), False
    )


def write_text(job: Job, path: str, text: str) -> str:
    job.begun.append(path)
    try:
        Path(path).write_text(text, encoding="utf-8")
    except OSError as error:
        raise GeoDemoError(tr("Could not write {}: {}").format(path, error.strerror)) from None
    return path


def _field(name: str, column: Column) -> QgsField:
    field = QgsField(name, TYPES[column.kind])
    if column.kind is str:
        field.setLength(max((len(text.encode()) for text in set(column.values) if text), default=1))
    return field


def _batches(items: Iterator[Any]) -> Iterator[list[Any]]:
    while batch := list(islice(items, CHUNK)):
        yield batch


@taking_turns()
def _write(
    job: Job,
    name: str,
    fields: QgsFields,
    wkb_type: Any,
    crs: QgsCoordinateReferenceSystem,
    batches: Iterator[list[QgsFeature]],
    has_own_key: bool,
) -> Written:
    options = []
    place = job.outputs.get(job.algorithm.parameterDefinition(name).description())
    to_geopackage = place is not None and place.container.lower().endswith(".gpkg")
    if to_geopackage and fields.lookupField("fid") >= 0 and not has_own_key:
        # The input's `fid` stays an ordinary column, with its values, and the key gets a new name.
        options.append("FID=" + distinct_names([*fields.names(), "fid"])[-1])
    sink, destination = job.algorithm.parameterAsSink(
        job.parameters, name, job.context, fields, wkb_type, crs, layerOptions=options
    )
    if sink is None:
        raise GeoDemoError(job.algorithm.invalidSinkError(job.parameters, name))
    job.begun.append(destination)
    failed, count = tr("Could not write {}: {}"), 0
    try:
        for batch in batches:
            if not sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert):
                raise GeoDemoError(failed.format(destination, sink.lastError()))
            count += len(batch)
        if not sink.flushBuffer():
            raise GeoDemoError(failed.format(destination, sink.lastError()))
    finally:
        sip.delete(sink)  # closes the file, whatever still refers to the sink
    layer = reopen(job, destination, wkb_type != Qgis.WkbType.NoGeometry)
    if layer is None or not is_whole(layer, count):
        raise GeoDemoError(failed.format(destination, tr("it is incomplete. Is the disk full?")))
    return Written(destination, layer)
