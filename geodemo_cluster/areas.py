"""A table of areas as it was given: raw columns and shapes, from a data frame or a layer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .checks import Array, row_number
from .errors import InputError
from .notes import listed
from .weights.geoseries import GeoShapes, has_geometry, read_geoseries


class Areas(ABC):
    """Tables of flows, variables and centres come through this class too, without shapes."""

    name = "the table"
    fields: list[str]
    index: Any = None  # a data frame's
    # The variables that a prepared layer's fields hold, by field.
    preparation: Mapping[str, Any] = {}
    # What a file format cut the names of some fields to.
    renamed: Mapping[str, str] = {}

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def columns(self, fields: Sequence[str]) -> dict[str, Array]:
        """Floats with NaN for a numeric field, and objects for any other."""

    @abstractmethod
    def labels(self, field: str) -> list[Any]:
        """Values as they are stored, with None for NULL."""

    @abstractmethod
    def is_text(self, field: str) -> bool: ...

    @property
    def shapes(self) -> GeoShapes | None:
        return None

    @property
    def has_shapes(self) -> bool:
        return False

    @property
    def has_polygons(self) -> bool:
        return False

    def describe_row(self, row: int) -> str:
        return row_number(row)

    def alias(self, field: str) -> str:
        return field

    def evaluate(self, expression: str) -> Array:
        raise InputError(
            f"The context is the QGIS expression {expression}, which only QGIS can evaluate. "
            "Pass its value for each area as context=."
        )

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        """Later entries win, so an exact name beats another letter case, and that an alias."""
        loose = [(self.alias(field), field) for field in self.fields]
        loose += [(field.strip(), field) for field in reversed(self.fields)]
        cut = {name: field for name, field in self.renamed.items() if field in self.fields}
        return {name.casefold(): f for name, f in loose} | {f: f for f in self.fields} | cut

    def find(self, name: str) -> str | None:
        return self._by_spelling.get(name) or self._by_spelling.get(name.casefold())

    def field(self, name: str) -> str:
        self.require([name])
        return str(self.find(name))

    def uncut(self, name: str) -> str:
        """A field's name as it was before any format cut it."""
        field = self.field(name)
        return next((long for long, cut in self.renamed.items() if cut == field), field)

    def require(self, names: Sequence[str]) -> None:
        if absent := {f"'{name}'": 0 for name in names if self.find(name) is None}:
            raise InputError(
                f"There is no field {listed(absent).replace(' and ', ' or ')}. The fields are "
                f"{listed(self.fields, 30)}. In a text file or a sheet, their names must be on "
                "the first row, and text must be saved as UTF-8."
            )


class FrameAreas(Areas):
    """A data frame, a GeoDataFrame, or a mapping from names to columns."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.index = frame, getattr(frame, "index", None)
        shapes = frame.geometry.name if has_geometry(frame) else None
        self._keys = {str(key): key for key in frame if key != shapes}
        self.fields = list(self._keys)
        if len(set(map(str, frame))) < len(list(frame)):
            raise InputError(f"Columns need different names, but they are {listed(frame, 30)}.")
        if len({len(frame[key]) for key in frame}) != 1:
            raise InputError("The table needs some columns, all of one length.")

    def __len__(self) -> int:
        return len(self._frame[next(iter(self._frame))])

    def columns(self, fields: Sequence[str]) -> dict[str, Array]:
        return {field: self._column(field) for field in fields}

    def _column(self, field: str) -> Array:
        values = np.asarray(self._frame[self._keys[field]])
        if values.dtype.kind in "biuf":
            return values.astype(float, copy=False)
        return np.array(self.labels(field), object)

    def labels(self, field: str) -> list[Any]:
        column = self._frame[self._keys[field]]
        values = np.array(column, object)
        values[np.asarray(column.isna()) if hasattr(column, "isna") else values != values] = None
        return values.tolist()

    def is_text(self, field: str) -> bool:
        return np.asarray(self._frame[self._keys[field]][:100]).dtype.kind in "OU"

    @cached_property
    def shapes(self) -> GeoShapes | None:
        return read_geoseries(self._frame) if self.has_shapes else None

    @property
    def has_shapes(self) -> bool:
        return has_geometry(self._frame)

    @property
    def has_polygons(self) -> bool:
        return self.has_shapes and bool(self._frame.geom_type.str.contains("Polygon").any())


def as_areas(areas: Any) -> Areas:
    if isinstance(areas, Areas):
        return areas
    if isinstance(areas, Mapping) or hasattr(areas, "columns"):
        return FrameAreas(areas)
    raise InputError(f"Give a data frame, whose columns have names, not {type(areas).__name__}.")
