"""From a feature source to arrays, in one pass."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsExpression,
    QgsExpressionContext,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
)
from qgis.PyQt.QtCore import QDate, QDateTime, Qt

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import Array, Table, as_amounts, as_floats, as_table, name_feature
from ..job import Job
from ..parameters.data import FIELDS, INPUT, NO_DATA, POPULATION
from ..resources import tr
from .centroids import CentroidCollector, Globe
from .values import NoData, NumberCollector, features, field_index, is_null


@dataclass(frozen=True)
class Needs:
    """What to read from the input."""

    fields: tuple[str, ...] = ()
    population: str | None = None
    no_data: str = ""
    locations: bool = False
    outlines: bool = False
    numbers: tuple[str, ...] = ()  # more fields, as numbers
    as_stored: tuple[str, ...] = ()
    expression: str = ""

    @classmethod
    def of(cls, job: Job) -> "Needs":
        """From the parameters that most algorithms have."""
        no_data = NO_DATA.value(job) if job.has(NO_DATA.name) else ""
        return cls(tuple(FIELDS.value(job)), POPULATION.value(job), no_data)


@dataclass(frozen=True)
class Areas:
    source: Any
    ids: Array  # feature ids, by which results are joined back
    table: Table
    population: Array | None
    coords: Array  # NaN where there is no geometry, or none was asked for
    globe: Globe | None
    outlines: list[bytes | None]
    numbers: dict[str, Array]  # by field, and by the text of the expression
    as_stored: dict[str, list[Any]]
    has_own_key: bool  # whether a leading `fid` column can be a GeoPackage's primary key

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def lonlat(self) -> bool:
        return self.globe is not None

    @property
    def unplaced(self) -> Array:
        return np.isnan(self.coords[:, 0])

    @property
    def aliases(self) -> list[str]:
        return [self.source.fields().field(name).displayName() for name in self.table.names]


def read_areas(job: Job, needs: Needs) -> Areas:
    source = INPUT.value(job)
    fields, population = source.fields(), needs.population
    names = list(dict.fromkeys(fields[field_index(fields, name)].name() for name in needs.fields))
    others = [*filter(None, [population]), *needs.numbers]
    numbers = NumberCollector(fields, names + others, NoData(needs.no_data))
    key = ["fid"] if fields.lookupField("fid") == 0 else []
    stored: dict[str, list[Any]] = {name: [] for name in (*needs.as_stored, *key)}
    keepers = [(field_index(fields, name), column.append) for name, column in stored.items()]
    centroids = CentroidCollector(source.sourceCrs())
    evaluate = _evaluator(job, source, needs.expression) if needs.expression else None

    request = QgsFeatureRequest()
    if evaluate is None:
        request.setSubsetOfAttributes(numbers.indices + [index for index, _ in keepers])
        if not (needs.locations or needs.outlines):
            request.setFlags(request.flags() | Qgis.FeatureRequestFlag.NoGeometry)
    ids, outlines, evaluated = [], [], []
    for feature in features(source, request):
        ids.append(feature.id())
        attributes = feature.attributes()
        numbers.add(feature, attributes)
        for index, keep in keepers:
            keep(attributes[index])
        if needs.locations:
            centroids.add(feature.geometry())
        if needs.outlines:
            outlines.append(_straight_wkb(feature.geometry()))
        if evaluate is not None:
            evaluated.append(evaluate(feature))
    if not ids:
        raise InputError(tr("The layer has no features, or none is selected."))

    describe, values = partial(name_feature, np.array(ids)), numbers.values()
    if numbers.names:
        as_table(Table(values, numbers.names, describe))  # refuses infinite values by name
    extra = dict(zip(others, values[:, len(names) :].T.copy(), strict=True))
    if evaluate is not None:
        extra[needs.expression] = as_floats(
            np.array(evaluated, object), tr("The expression"), describe
        )
    people = None
    if population:
        people = as_amounts(extra[population], len(ids), f"Field '{population}'", describe)
    return Areas(
        source,
        np.array(ids),
        Table(values[:, : len(names)], names, describe),
        people,
        centroids.coords(describe) if needs.locations else np.full((len(ids), 2), np.nan),
        centroids.globe,
        outlines,
        extra,
        {name: list(map(_plain, stored[name])) for name in needs.as_stored},
        bool(key) and _is_key(stored["fid"]),
    )


def _plain(value: Any) -> Any:
    if is_null(value):
        return None
    return value.toString(Qt.DateFormat.ISODate) if isinstance(value, QDate | QDateTime) else value


def _straight_wkb(geometry: QgsGeometry) -> bytes | None:
    if geometry.isNull():
        return None
    if geometry.requiresConversionToStraightSegments():
        geometry.convertToStraightSegment()
    return bytes(geometry.asWkb())


def _evaluator(job: Job, source: Any, text: str) -> Callable[[QgsFeature], Any]:
    expression, context = QgsExpression(text), QgsExpressionContext(job.context.expressionContext())
    context.appendScope(source.createExpressionContextScope())
    context.setFields(source.fields())
    if not expression.prepare(context):
        problem = expression.parserErrorString() or expression.evalErrorString()
        raise InputError(tr("The expression {} is faulty: {}").format(text, problem.strip()))

    def evaluate(feature: QgsFeature) -> Any:
        context.setFeature(feature)
        value = expression.evaluate(context)
        if expression.hasEvalError():
            problem = expression.evalErrorString()
            raise InputError(
                tr("The expression fails in feature {}: {}").format(feature.id(), problem)
            )
        return None if is_null(value) else value

    return evaluate


def _is_key(values: list[Any]) -> bool:
    return all(type(value) is int and value >= 0 for value in values) and len(set(values)) == len(
        values
    )
