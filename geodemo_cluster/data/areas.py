"""A table of areas as it was given: raw columns and shapes, from a data frame or a layer."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, Frame, RowNamer, column_names, row_number
from ..errors import InputError
from ..geometry.geoseries import GeoShapes, has_geometry, read_geoseries
from ..notes import listed
from .reading import Cells, Reading, Repeats, find_repeats
from .reading.samples import spaced
from .reading.words import USE_ASSEMBLE, title_rows_error
from .variables import Proposal, Variable

DECIMAL = re.compile(r"\s*[-−]?\d*[.,]\d+\s*")


class LazyColumns(Mapping[str, Array]):
    """Columns that are fetched when they are asked for. The last few are kept."""

    def __init__(self, names: Callable[[], list[str]], fetch: Callable[[str], Array]) -> None:
        self._names, self._fetch = cache(names), lru_cache(32)(fetch)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __getitem__(self, name: str) -> Array:
        return self._fetch(name)


class Areas(ABC):
    """Tables of flows, variables and centres come through this class too, without shapes."""

    name = "the table"
    fields: list[str]
    index: Any = None  # a data frame's
    # The variables that a prepared layer's fields hold, by field.
    preparation: Mapping[str, Variable] = {}
    # The variables and the population of assembled areas.
    proposal: Proposal | None = None
    # What a file format cut the names of some fields to.
    renamed: Mapping[str, str] = {}
    # Of a text file: what divides its columns, and a decimal mark that it was loaded with.
    separator = decimal_mark = ""
    # A field in which an earlier run said which rows are not areas, if that still stands.
    status_field: str | None = None
    aliases: Mapping[str, str] = {}  # what a census table called a field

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

    @abstractmethod
    def is_whole(self, field: str) -> bool:
        """Whether its type is one of whole numbers."""

    def without_shape(self) -> Array | None:
        """Whether each row lacks geometry, found without measuring any."""
        return None

    def read(
        self,
        reading: Reading,
        columns: Mapping[str, Array],
        describe_row: RowNamer,
        are_amounts: bool = False,
    ) -> Cells:
        """Some of its cells as numbers, by all that the table shows of its conventions."""
        return reading.read(
            columns,
            describe_row,
            others=self._every_column(),
            separator=self.separator,
            own_mark=self.decimal_mark,
            are_amounts=are_amounts,
        )

    def _every_column(self) -> Mapping[str, Array]:
        return LazyColumns(lambda: self.fields, lambda field: self.columns([field])[field])

    def repeats(self, measured: Collection[str], rows: Array) -> Repeats | None:
        """Find out whether `rows` hold each area several times, as for several years."""
        columns = LazyColumns(
            lambda: [*[""] * self._is_indexed, *self.fields],
            lambda field: self.typed(field) if field else np.fromiter(self.index, object),
        )
        return find_repeats(
            columns, measured, lambda: self.shapes.shapes if self.shapes else (), rows
        )

    def typed(self, field: str) -> Array:
        """A column as `columns` gives it, but never read again from its file."""
        return self.columns([field])[field]

    @property
    def _is_indexed(self) -> bool:
        """Whether it has an index that is more than the rows' numbers."""
        return self.index is not None and not hasattr(self.index, "step")

    def identifiers(self, measured: Collection[str]) -> Mapping[str, Array]:
        """The other columns that may hold ids or names. A frame's index has the name ""."""

        def may_identify(field: str) -> bool:
            if field in measured or not self.is_text(field):
                return field not in measured and self.is_whole(field)
            cells = [cell for cell in spaced(self.columns([field])[field], 20) if cell]
            return 2 * sum(bool(DECIMAL.fullmatch(str(cell))) for cell in cells) <= len(cells)

        def fetch(field: str) -> Array:
            values = self.labels(field) if field else self.index
            return np.fromiter(values, object, len(self))

        index = [""] * self._is_indexed
        return LazyColumns(lambda: [*filter(may_identify, self.fields), *index], fetch)

    @property
    def shapes(self) -> GeoShapes | None:
        return None

    @property
    def has_shapes(self) -> bool:
        return False

    @property
    def has_polygons(self) -> bool:
        return False

    @property
    def describe_row(self) -> RowNamer:
        """It holds nothing of the table, so that it can travel to a Dask cluster."""
        return row_number

    def alias(self, field: str) -> str:
        return self.aliases.get(field, field)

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
        if absent := [name for name in names if self.find(name) is None]:
            raise self._misplaced(absent) or no_such_fields(absent, self.fields)

    def _misplaced(self, names: Sequence[str]) -> InputError | None:
        """Say so if the names of absent fields stand among the cells."""
        wanted, texts = set(names), [field for field in self.fields[:500] if self.is_text(field)]
        for field in texts[:3] if len(wanted) > 1 else ():
            if wanted <= set(self.typed(field)[:5000].tolist()):
                return InputError(
                    f"{listed(map(repr, names))} are values of '{field}', and not fields, so the "
                    "table is transposed, or has a row for each category. Make a column of each, "
                    f"or {USE_ASSEMBLE}"
                )
        rows = zip(*(self.typed(field)[:30].tolist() for field in texts), strict=True)
        header = next((row for row, cells in enumerate(rows) if wanted <= set(cells)), 0)
        return title_rows_error(self.describe_row(header)) if header else None


def no_such_fields(absent: Sequence[str], fields: Sequence[str]) -> InputError:
    names = listed((f"'{name}'" for name in dict.fromkeys(absent)), last="or")
    advice = (
        "In a text file or a sheet, their names must be on the first row, and text must be saved "
        "as UTF-8."
    )
    if list(fields[:1]) == ["Field1"]:
        advice = (
            "GDAL numbers them so in a sheet that is all text, or whose first row is not their "
            "names. Choose them by these numbers, or save the sheet as CSV with the names on top."
        )
    return InputError(f"There is no field {names}. The fields are {listed(fields, 30)}. {advice}")


class FrameAreas(Areas):
    """A data frame, a GeoDataFrame, or a mapping from names to columns."""

    def __init__(self, frame: Frame | Mapping[str, ArrayLike]) -> None:
        self.frame: Any = frame  # each kind has its own methods
        self.index = getattr(frame, "index", None)
        shapes = frame.geometry.name if has_geometry(frame) else None
        keys = column_names(frame)
        self._keys = {name: key for name, key in keys.items() if key != shapes}
        self.fields = list(self._keys)
        if not keys or len({len(self._stored(field)) for field in self.fields}) > 1:
            raise InputError("The table needs some columns, all of one length.")

    def _stored(self, field: str) -> Any:
        return self.frame[self._keys[field]]

    def __len__(self) -> int:
        return len(self.frame[next(iter(self.frame))])

    def columns(self, fields: Sequence[str]) -> dict[str, Array]:
        return {field: self._column(field) for field in fields}

    def _column(self, field: str) -> Array:
        values = np.asarray(self._stored(field))
        if values.dtype.kind in "biuf":
            return values.astype(float, copy=False)
        return np.array(self.labels(field), object)

    def labels(self, field: str) -> list[Any]:
        column = self._stored(field)
        values = np.array(column, object)
        values[np.asarray(column.isna()) if hasattr(column, "isna") else values != values] = None
        return values.tolist()

    def is_text(self, field: str) -> bool:
        return np.asarray(self._stored(field)[:100]).dtype.kind in "OU"

    def is_whole(self, field: str) -> bool:
        column = self._stored(field)
        return getattr(getattr(column, "dtype", None), "kind", "O") in "iu" or (
            isinstance(column, list) and all(type(cell) is int for cell in column[:100])
        )

    def without_shape(self) -> Array | None:
        if not self.has_shapes:
            return None
        shapes = self.frame.geometry.array
        return np.asarray(shapes.isna() | shapes.is_empty)

    @cached_property
    def shapes(self) -> GeoShapes | None:
        return read_geoseries(self.frame) if self.has_shapes else None

    @property
    def has_shapes(self) -> bool:
        return has_geometry(self.frame)

    @property
    def has_polygons(self) -> bool:
        return self.has_shapes and bool(self.frame.geom_type.str.contains("Polygon").any())


@runtime_checkable
class HoldsAreas(Protocol):
    """Such as what `assemble` gives."""

    def as_areas(self) -> Areas: ...


AreasLike: TypeAlias = Areas | HoldsAreas | Frame | Mapping[str, ArrayLike]


def as_areas(areas: AreasLike) -> Areas:
    if isinstance(areas, Areas):
        return areas
    if isinstance(areas, HoldsAreas):
        return areas.as_areas()
    if isinstance(areas, Mapping) or hasattr(areas, "columns"):
        return FrameAreas(areas)
    raise InputError(f"Give a data frame, whose columns have names, not {type(areas).__name__}.")
