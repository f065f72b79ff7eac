"""The values that are clustered: a table of areas by fields."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, Frame, RowNamer, as_floats, column_names, index_of, is_frame, row_number
from ..errors import InputError
from ..notes import Note, listed
from .reading import Reading


@dataclass(frozen=True)
class Table:
    """Attributes, areas by fields, with NaN where missing and the names that messages use."""

    values: Array
    names: list[str]
    describe_row: RowNamer = row_number
    is_named: bool = True
    ids: Sequence[Hashable] | None = None  # a data frame's index
    population: Array | None = None  # for a method that trusts small ones less; NaN if unknown
    # How a caller's own array or frame was read, and what was found in it.
    reading: Reading | None = None
    notes: tuple[Note, ...] = ()

    @cached_property
    def infinite_cells(self) -> Array:
        """The row and field of each infinite value. Every fit of a subdivision asks."""
        infinite = np.isinf(self.values)
        return np.argwhere(infinite if infinite.any() else infinite[:0])

    def with_fields(self, names: list[str], needed: Array) -> "Table":
        """The columns for a model's fields: by name, or by position if either side has no names."""
        if self.names == names:
            return self
        lacks_names = names == _numbered(len(names)) and not all(
            names[j] in self.names for j in needed
        )
        if lacks_names or not self.is_named:
            if len(self.names) != len(names):
                raise InputError(f"The model has {len(names)} fields, and X has {len(self.names)}.")
            return replace(self, names=names, is_named=True)
        missing = [f"'{names[j]}'" for j in needed if names[j] not in self.names]
        if missing:
            raise InputError(f"The model needs fields that are missing: {listed(missing)}.")
        values = np.full((len(self.values), len(names)), np.nan)
        values[:, needed] = self.values[:, [self.names.index(names[j]) for j in needed]]
        return replace(self, values=values, names=names)


TableLike: TypeAlias = ArrayLike | Frame | Table  # what estimators take as X


def _numbered(count: int) -> list[str]:
    return [f"x{j}" for j in range(count)]


def as_table(data: TableLike) -> Table:
    """Plain numbers. `read_table` also asks what they mean."""
    if isinstance(data, Table):
        table = data
    elif is_frame(data):
        names = list(column_names(data))
        columns = [as_floats(data.iloc[:, j], f"Field '{name}'") for j, name in enumerate(names)]
        table = Table(np.array(columns).T, names, ids=data.index)
    else:
        values = as_floats(data, "X")
        values = values[:, None] if values.ndim == 1 else values
        table = Table(
            values,
            _numbered(values.shape[1] if values.ndim else 0),
            is_named=False,
            ids=index_of(data),
        )
    if table.values.ndim != 2 or not table.values.size:
        raise InputError("There is nothing to cluster: at least one area and one field are needed.")
    for row, field in table.infinite_cells[:1]:
        raise InputError(
            f"Field '{table.names[field]}' is infinite in {table.describe_row(row)}. "
            "Correct the value or set it to NULL."
        )
    return table
