"""From a feature source to arrays, in one pass."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from qgis.core import NULL, Qgis, QgsFeature, QgsFeatureRequest, QgsFields

from ...geodemo_cluster import InputError, Note
from ...geodemo_cluster.checks import Array, Table, as_amounts, as_table, read_number
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.notes import counted, listed
from ..job import Job
from ..parameters.data import FIELDS, INPUT, NO_DATA, POPULATION
from ..resources import tr
from .centroids import CentroidCollector

CHUNK = 512  # features between chances to cancel


def features(source: Any, request: QgsFeatureRequest) -> Iterator[QgsFeature]:
    """Every feature, valid or not, with progress."""
    total = max(source.featureCount(), 1)
    unchecked = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
    for count, feature in enumerate(source.getFeatures(request, unchecked)):
        if not count % CHUNK:
            progress.report(count / total)
        yield feature


def field_index(fields: QgsFields, name: str) -> int:
    index = fields.lookupField(name)
    if index < 0:
        raise InputError(
            tr("There is no field '{}'. The fields are {}.").format(
                name, listed(fields.names(), 30)
            )
        )
    return index


def is_null(value: Any) -> bool:
    return value is None or (not isinstance(value, int | float | str) and value == NULL)


class NoData:
    """The codes that the user declared as missing, as numbers or as text."""

    def __init__(self, declaration: str = "") -> None:
        # A comma between digits is a decimal comma, not a separator.
        self.texts = {code.strip() for code in re.split(r";|,(?!\d)", declaration)} - {""}
        self.numbers = []
        for code in self.texts:
            try:
                self.numbers += [read_number(part) for part in code.replace(",", ".").split()]
            except ValueError:
                continue

    def mask(self, values: Array) -> None:
        for number in self.numbers:
            exact = number.is_integer() and abs(number) < 1e15
            slack = 0 if exact else 1e-7 * abs(number)  # a single-precision field rounds the code
            values[np.abs(values - number) <= slack] = np.nan


class NumberCollector:
    """Takes features one at a time, and gathers some of their fields as numbers."""

    def __init__(self, fields: QgsFields, names: Sequence[str], no_data: NoData) -> None:
        self.indices = [field_index(fields, name) for name in names]
        self.names = [fields[index].name() for index in self.indices]
        self._all_numeric = all(fields[index].isNumeric() for index in self.indices)
        self._pick: Callable[[list[Any]], Any] = (
            itemgetter(*self.indices) if names else lambda _: ()
        )
        self._no_data = no_data
        self._chunks: list[Array] = []
        self._filled = CHUNK

    def add(self, feature: QgsFeature, attributes: list[Any]) -> None:
        if self._filled == CHUNK:
            self._chunks.append(np.empty((CHUNK, len(self.indices))))
            self._filled = 0
        chunk, row = self._chunks[-1], self._filled
        self._filled += 1
        if self._all_numeric:
            try:
                chunk[row] = self._pick(attributes)
                return
            except (TypeError, ValueError):  # a NULL
                pass
        chunk[row] = [
            self._number(attributes[index], name, feature)
            for index, name in zip(self.indices, self.names, strict=True)
        ]

    def _number(self, value: Any, name: str, feature: QgsFeature) -> float:
        if is_null(value) or (isinstance(value, str) and value.strip() in self._no_data.texts):
            return math.nan
        try:
            return read_number(value)
        except (TypeError, ValueError):
            shown = value.toString() if hasattr(value, "toString") else value
            raise InputError(
                tr(
                    "Field '{}' holds '{}' in feature {}, which is not a number. Numbers need a "
                    "decimal point and no thousands separator. If it means 'missing', declare it "
                    "as a no-data code."
                ).format(name, shown, feature.id())
            ) from None

    def values(self) -> Array:
        count = (len(self._chunks) - 1) * CHUNK + self._filled
        values = np.concatenate([np.empty((0, len(self.indices))), *self._chunks])[:count]
        self._chunks = []
        self._no_data.mask(values)
        return values


@dataclass(frozen=True)
class Needs:
    """What to read besides the fields and the population."""

    locations: bool = False
    numbers: tuple[str, ...] = ()
    as_stored: tuple[str, ...] = ()


@dataclass(frozen=True)
class Areas:
    source: Any
    ids: Array  # feature ids, by which results are joined back
    table: Table
    population: Array | None
    coords: Array  # NaN where there is no geometry, or none was asked for
    lonlat: bool
    numbers: dict[str, Array]
    as_stored: dict[str, list[Any]]
    has_own_key: bool  # whether a leading `fid` column can be a GeoPackage's primary key

    def __len__(self) -> int:
        return len(self.ids)


def read_areas(job: Job, needs: Needs, field_names: Sequence[str] | None = None) -> Areas:
    source = INPUT.value(job)
    fields, population = source.fields(), POPULATION.value(job)
    wanted = FIELDS.value(job) if field_names is None else field_names
    names = list(dict.fromkeys(fields[field_index(fields, name)].name() for name in wanted))
    others = [*filter(None, [population]), *needs.numbers]
    no_data = NoData(NO_DATA.value(job) if job.has(NO_DATA.name) else "")
    numbers = NumberCollector(fields, names + others, no_data)
    key = ["fid"] if fields.lookupField("fid") == 0 else []
    stored: dict[str, list[Any]] = {name: [] for name in (*needs.as_stored, *key)}
    keepers = [(field_index(fields, name), column.append) for name, column in stored.items()]
    centroids = CentroidCollector(source.sourceCrs())

    request = QgsFeatureRequest()
    request.setSubsetOfAttributes(numbers.indices + [index for index, _ in keepers])
    if not needs.locations:
        request.setFlags(request.flags() | Qgis.FeatureRequestFlag.NoGeometry)
    ids = []
    for feature in features(source, request):
        ids.append(feature.id())
        attributes = feature.attributes()
        numbers.add(feature, attributes)
        for index, keep in keepers:
            keep(attributes[index])
        if needs.locations:
            centroids.add(feature.geometry())
    if not ids:
        raise InputError(tr("The layer has no features, or none is selected."))

    def describe(row: int) -> str:
        return tr("feature {}").format(ids[row])

    values = numbers.values()
    if numbers.names:
        as_table(Table(values, numbers.names, describe))  # refuses infinite values by name
    extra = dict(zip(others, values[:, len(names) :].T.copy(), strict=True))
    areas = Areas(
        source,
        np.array(ids),
        Table(values[:, : len(names)], names, describe),
        as_amounts(extra[population], len(ids), f"Field '{population}'", describe)
        if population
        else None,
        centroids.coords(describe) if needs.locations else np.full((len(ids), 2), np.nan),
        centroids.globe is not None,
        extra,
        stored,
        bool(key) and _is_key(stored["fid"]),
    )
    if needs.locations:
        job.note(_geography_notes(areas, population))
    return areas


def _is_key(values: list[Any]) -> bool:
    return all(type(value) is int and value >= 0 for value in values) and len(set(values)) == len(
        values
    )


def _geography_notes(areas: Areas, population_field: str | None) -> Iterator[Note]:
    unplaced = int(np.isnan(areas.coords[:, 0]).sum())
    if unplaced:
        text = tr("Classified from their attributes alone, for having no geometry: {}.")
        yield Note("no_geometry", text.format(counted(unplaced, "area")), unplaced == len(areas))
    if not areas.lonlat and unplaced < len(areas):
        yield Note("planar", tr("The layer has no CRS on the globe, so distances are planar."))
    if areas.population is not None and (empty := int((areas.population == 0).sum())):
        text = tr("Influencing nobody, since '{}' is zero or NULL there: {}.")
        yield Note(
            "no_population",
            text.format(population_field, counted(empty, "area")),
            empty == len(areas),
        )
