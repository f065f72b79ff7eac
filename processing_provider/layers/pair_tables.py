"""Reading a table of flows or distances between areas."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsFeature, QgsFeatureRequest

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import Array, RowNamer, name_feature
from ...geodemo_cluster.notes import listed
from ..resources import tr
from .values import NoData, NumberCollector, features, field_index, is_null

UNNAMED = re.compile(r"field_?\d+", re.IGNORECASE)  # what QGIS calls a column with no header


@dataclass(frozen=True)
class Pairs:
    origins: list[Any]
    destinations: list[Any]
    values: Array
    describe_row: RowNamer


def read_pairs(source: Any, names: Sequence[str | None], no_data: str) -> Pairs:
    """`names` are the origin, destination and value fields, or None for the obvious ones.

    A table with no destination field is a matrix: ids down its first column and along its header.
    """
    fields, (origin, destination, value) = source.fields(), names
    columns = [name for name in fields.names() if name.lower() != "fid"]
    if destination is None and fields.lookupField("destination") >= 0:
        destination = "destination"
    rows: Iterable[tuple[QgsFeature, list[Any]]] = _filled_rows(source)
    header: list[Any] = []
    if (
        destination is None
        and not value
        and len(columns) > 3
        and source.featureCount() < 20 * len(columns)
    ):
        rows = list(rows)
        # QGIS takes a header of numeric ids for data, and names the fields itself.
        unnamed = all(map(UNNAMED.fullmatch, columns))
        if len(rows) - unnamed == len(columns) - 1:
            header = rows.pop(0)[1] if unnamed else fields.names()
    if destination is None and not header:
        raise InputError(
            tr(
                "Choose the origin, destination and value fields of '{}' from {}. If those are not "
                "its field names, remove the rows above its header, and save it as UTF-8."
            ).format(source.sourceName(), listed(columns))
        )
    origin = origin or ("origin" if destination else columns[0])
    ends = [field_index(fields, name) for name in (origin, destination) if name]
    rest = [name for name in columns if fields.indexOf(name) not in ends]
    if destination:
        rest = [name for name in rest if not UNNAMED.fullmatch(name)]
    if destination and value is None and len(rest) != 1:
        raise InputError(
            tr("Choose the value field of '{}', which has {}.").format(
                source.sourceName(), listed(columns)
            )
        )
    numbers = NumberCollector(fields, [value] if value else rest, NoData(no_data))
    ids, keys = [], []
    for feature, attributes in rows:
        ids.append(feature.id())
        keys.append([None if _is_blank(attributes[end]) else attributes[end] for end in ends])
        numbers.add(feature, attributes)
    origins = [key[0] for key in keys for _ in numbers.names]
    destinations = (
        [key[1] for key in keys]
        if destination
        else [header[j] for j in numbers.indices] * len(keys)
    )
    describe = partial(name_feature, np.repeat(ids, len(numbers.names)))
    return Pairs(origins, destinations, numbers.values().ravel(), describe)


def _is_blank(value: Any) -> bool:
    return value == "" or is_null(value)


def _filled_rows(source: Any) -> Iterator[tuple[QgsFeature, list[Any]]]:
    first = int(source.fields().lookupField("fid") == 0)
    for feature in features(
        source, QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    ):
        attributes = feature.attributes()
        if not all(map(_is_blank, attributes[first:])):
            yield feature, attributes
