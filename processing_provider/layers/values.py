"""Features and their attribute values, as the reader and the writer meet them."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from qgis.core import NULL, Qgis, QgsFeature, QgsFeatureRequest, QgsFields

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import Array, read_number
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.notes import listed
from ..resources import tr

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
            tr(
                "There is no field '{}'. The fields are {}. In a text file or a sheet, their "
                "names must be on the first row, and text must be saved as UTF-8."
            ).format(name, listed(fields.names(), 30))
        )
    return index


def is_null(value: Any) -> bool:
    return value is None or (not isinstance(value, int | float | str) and value == NULL)


class NoData:
    """The codes that the user declared as missing, as numbers or as text."""

    def __init__(self, declaration: str = "") -> None:
        if re.search(r"\d,\d", declaration):
            text = tr("Give no-data codes with decimal points, and semicolons between them, not {}")
            raise InputError(text.format(declaration))
        self.texts = {code.strip() for code in re.split("[;,]", declaration)} - {""}
        self.numbers = []
        for code in self.texts:
            try:
                self.numbers += [read_number(part) for part in code.split()]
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
