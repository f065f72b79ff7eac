"""Tables joined to a layer: their fields' own names, and numbers that QGIS may have misread."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from qgis.core import QgsVectorLayer, QgsVectorLayerJoinInfo

from ...geodemo_cluster.checks import Array
from .text_files import TextFile


@dataclass(frozen=True)
class JoinedFile:
    """How a text file is joined to a layer."""

    own_key: str  # a field of the layer
    their_key: str  # the field of the file that it matches
    names: dict[str, str]  # of the joined fields: in the layer -> in the file


def joined_files(layer: QgsVectorLayer) -> Iterator[tuple[JoinedFile, QgsVectorLayer]]:
    """Yield each join to a text file that QGIS may have misread, with that file's layer."""
    for join in layer.vectorJoins():
        table = join.joinLayer()
        if table is None or not TextFile.from_layer(table).may_be_misread:
            continue
        names = _joined_names(layer, join)
        yield JoinedFile(join.targetFieldName(), join.joinFieldName(), names), table


def joined_labels(layer: QgsVectorLayer) -> dict[str, str]:
    """Give each joined field its name without the table's prefix, unless another field has that."""
    joins = (join for join in layer.vectorJoins() if join.joinLayer() is not None)
    names = {ours: theirs for join in joins for ours, theirs in _joined_names(layer, join).items()}
    counts = Counter(names.get(f.name(), f.displayName()).casefold() for f in layer.fields())
    return {
        ours: theirs
        for ours, theirs in names.items()
        if ours != theirs and counts[theirs.casefold()] == 1
    }


def _joined_names(layer: QgsVectorLayer, join: QgsVectorLayerJoinInfo) -> dict[str, str]:
    """Map the fields that a join brings to their names in its table."""
    fields = layer.fields()
    names = {join.prefixedFieldName(field): field.name() for field in join.joinLayer().fields()}
    return {
        ours: theirs
        for ours, theirs in names.items()
        if (index := fields.indexOf(ours)) >= 0
        and (source := layer.joinBuffer().joinForFieldIndex(index, fields)[0]) is not None
        and source.joinLayerId() == join.joinLayerId()
    }


def matching_rows(own_keys: Sequence[object], their_keys: Sequence[object]) -> Array:
    """For each of our keys, its first row among theirs, or -1."""

    def spelt(key: object) -> str:
        return str(int(key) if isinstance(key, float) and key.is_integer() else key)

    rows = {spelt(key): row for row, key in reversed(list(enumerate(their_keys)))}
    return np.array([rows.get(spelt(key), -1) for key in own_keys], int)
