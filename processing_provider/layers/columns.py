"""The columns that a run adds, and their names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

import numpy as np
from qgis.core import QgsField, QgsFields
from qgis.PyQt.QtCore import QMetaType

from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.data import escape_formula

TYPES = {int: QMetaType.Type.Int, float: QMetaType.Type.Double, str: QMetaType.Type.QString}


@dataclass(frozen=True)
class Column:
    """A column to write, with a value for each row."""

    name: str
    kind: type  # int, float or str
    values: Array | Sequence[object]  # NaN or None is written as NULL
    min_width: int = 1  # of text, in bytes, to leave room for later edits

    def cells(self, escape_formulas: bool) -> Array:
        """Return the values in the form that a `FeatureTable` holds."""
        if self.kind is str:
            texts = np.asarray(self.values, object)
            if escape_formulas:
                texts = np.array([text and escape_formula(text) for text in texts], object)
            return texts
        values = np.asarray(self.values, float)
        missing = ~np.isfinite(values)
        if self.kind is int:
            return np.ma.masked_array(np.where(missing, 0, values).astype(np.int64), missing)
        return np.where(missing, np.nan, values)

    def field(self, name: str, cells: Array) -> QgsField:
        """Make a field that is wide enough for the cells."""
        is_long = self.kind is int and abs(np.ma.getdata(cells)).max(initial=0) >= 2**31
        field = QgsField(name, QMetaType.Type.LongLong if is_long else TYPES[self.kind])
        if self.kind is str:
            sizes = (len(text.encode()) for text in set(cells.tolist()) if text)
            field.setLength(max([self.min_width, *sizes]))
        return field


def widen_to_fit(field: QgsField, cells: Array) -> None:
    """Widen a text field to its longest cell.

    A GeoPackage can hold longer text than its field declares, which QGIS would not write.
    """
    if field.type() == QMetaType.Type.QString and field.length() > 0:
        long = (text for text in set(cells.tolist()) if text and 2 * len(text) > field.length())
        longest = max((len(text.encode("utf-16-le")) // 2 for text in long), default=0)
        field.setLength(max(field.length(), longest))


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
