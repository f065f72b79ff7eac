"""Reading a table of flows or distances between areas."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsFeatureRequest

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import Array, RowNamer, name_feature
from ...geodemo_cluster.notes import listed
from ..resources import tr
from .values import NoData, NumberCollector, features, field_index, is_null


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
    # QGIS takes a header of numeric ids for data, and the matrix is then one row longer.
    extra_rows = source.featureCount() + 1 - len(columns)
    is_matrix = destination is None and not value and len(columns) > 3 and extra_rows in (0, 1)
    if destination is None and not is_matrix:
        raise InputError(
            tr(
                "Choose the origin, destination and value fields of '{}' from {}. If those are not "
                "its field names, remove the rows above its header, and save it as UTF-8."
            ).format(source.sourceName(), listed(columns))
        )
    origin = origin or ("origin" if destination else columns[0])
    ends = [field_index(fields, name) for name in (origin, destination) if name]
    rest = [name for name in columns if fields.indexOf(name) not in ends]
    if destination and value is None and len(rest) != 1:
        raise InputError(
            tr("Choose the value field of '{}' from {}.").format(source.sourceName(), listed(rest))
        )
    numbers = NumberCollector(fields, [value] if value else rest, NoData(no_data))
    ids, keys = [], []
    for feature in features(
        source, QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    ):
        attributes = feature.attributes()
        key = [
            None if is_null(attributes[i]) or attributes[i] == "" else attributes[i] for i in ends
        ]
        if is_matrix and extra_rows:
            rest, extra_rows = [attributes[index] for index in numbers.indices], 0
        elif key.count(None) < len(key):  # not a blank row
            ids.append(feature.id())
            keys.append(key)
            numbers.add(feature, attributes)
    origins = [key[0] for key in keys for _ in numbers.names]
    destinations = [key[1] for key in keys] if destination else rest * len(keys)
    describe = partial(name_feature, np.repeat(ids, len(numbers.names)))
    return Pairs(origins, destinations, numbers.values().ravel(), describe)
