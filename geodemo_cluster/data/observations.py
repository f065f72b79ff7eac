"""From raw columns to the values of the variables, in real units and transformed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ..checks import Array, RowNamer, as_amounts, name_among
from ..errors import InputError
from ..notes import Note
from .areas import Areas
from .measuring import compared_with_base, ratios, share_notes, side_by_side, source_fields
from .reading import (
    Reading,
    Role,
    RowRoles,
    check_not_empty,
    doubtful_fields,
    find_non_areas,
    recall_non_areas,
)
from .reading.rows import ROLE_STATUS
from .reading.words import USE_ASSEMBLE
from .table import Table
from .variables import Variable, sum_terms

ROUNDING = 1e-6  # of a prepared field's spread


class Observations:
    """The rows of a table that are areas, and what the variables measure in them.

    `numbers` are more fields to read. Variables in `optional` are NaN if their fields are absent.
    `trust_prepared` lets an edited prepared field win over the counts that it came from.
    With `is_fitted`, `reading` knows what these variables are like in areas.
    """

    def __init__(
        self,
        areas: Areas,
        variables: Sequence[Variable],
        reading: Reading,
        population: str | None = None,
        numbers: Iterable[str] = (),
        optional: Collection[str] = (),
        trust_prepared: bool = False,
        is_fitted: bool = False,
    ) -> None:
        self.areas, self.variables = areas, list(variables)
        self.notes: list[Note] = []
        sources = [source_fields(v, areas, v.name in optional, trust_prepared) for v in variables]
        names = [
            *(name for each in sources for name in each),
            *filter(None, [population]),
            *numbers,
        ]
        areas.require(names)
        if not len(areas):
            raise InputError("The layer has no features, or none is selected.")
        fields = {name: areas.field(name) for name in names}
        raw = areas.columns(list(dict.fromkeys(fields.values())))
        cells = areas.read(reading, raw, areas.describe_row)
        self.note(cells.notes)
        # A prepared field only repeats its counts, where those are there.
        witnesses = [
            fields[name]
            for variable, each in zip(variables, sources, strict=True)
            for name in ([name for name in each if name in variable.fields] or each)
        ]
        witnesses = list(dict.fromkeys(witnesses))
        evidence = np.reshape([cells.values[field] for field in witnesses], (-1, len(areas))).T
        self.note(check_not_empty(evidence, witnesses))
        people = cells.values[fields[population]] if population else None
        familiar = reading.familiar(cells.values) if is_fitted else None
        if reading.every_row:
            found = RowRoles.all_areas(len(areas), cells.headers)
        else:
            found = self._find_roles(evidence, people, raw, cells.headers, familiar)
        # A total or an empty row may be one of each area's several rows.
        is_counted = ~np.isin(found.roles, (Role.HEADER, Role.PART))
        self.repeats = areas.repeats(raw, np.flatnonzero(is_counted))
        self._allow_repeats(reading.every_row or bool(areas.status_field))
        values = self._set_aside(found, cells.values)
        self.reading = cells.reading if is_fitted else cells.reading.fitted_to(values)
        self.numbers = {name: values[field] for name, field in fields.items()}
        self.population = self._known_population = None
        if population:
            self._known_population = self.numbers[population]  # NaN where it is missing
            self.population = self.amounts(self.numbers[population], f"Field '{population}'")
        self.denominators: dict[str, Array] = {}
        del evidence  # before a second table of its size is made
        columns = self.measure(variables)
        if not is_fitted:
            self.variables = list(map(compared_with_base, variables, columns))
        self.note(share_notes(self.variables, columns, self.denominators, self.describe_row))

    def measure(self, variables: Sequence[Variable]) -> Array:
        """Make these the variables, and give their real values. Their fields were read already."""
        self.variables = list(variables)
        names, columns = [v.name for v in variables], np.empty((len(variables), len(self)))
        found = {}
        for variable, column in zip(variables, columns, strict=True):
            if not variable.terms:
                column[:], found[variable.name] = self._measure(variable), column
        for variable, column in zip(variables, columns, strict=True):
            if variable.terms:
                column[:] = sum_terms(variable.terms, found, len(self))
        self.real = Table(side_by_side(columns, len(self)), names, self.describe_row)
        vars(self).pop("_transformed", None)
        return columns

    def _find_roles(
        self,
        values: Array,
        people: Array | None,
        measured: Collection[str],
        headers: Array,
        familiar: Array | None,
    ) -> RowRoles:
        areas, texts = self.areas, self.areas.identifiers(measured)
        if areas.status_field:
            roles = {status: role for role, status in ROLE_STATUS.items()}
            known = np.array([roles.get(s, Role.AREA) for s in areas.labels(areas.status_field)])
            known[headers] = Role.HEADER
            return recall_non_areas(known, values, people, texts, areas.describe_row)
        if not values.size and people is not None:
            values = np.where(people > 0, people, np.nan)[:, None]
        unplaced = areas.without_shape()
        return find_non_areas(
            values, people, unplaced, texts, areas.describe_row, headers, familiar
        )

    def _allow_repeats(self, on_purpose: bool) -> None:
        """Stop at a table with several rows for each area, unless they are pooled on purpose."""
        if self.repeats and not on_purpose:
            raise InputError(
                f"{self.repeats} {self.repeats.remedy}, or {USE_ASSEMBLE} To "
                "pool the rows on purpose, as for several years, treat every row as an area "
                "(ROWS, or every_row=True in Python)."
            )
        if self.repeats:
            text = f"{self.repeats} They are pooled, so sums of people count an area in each row."
            self.note([Note("data_pooled", text, True)])

    def _set_aside(self, found: RowRoles, columns: dict[str, Array]) -> Mapping[str, Array]:
        """Settles which rows are areas, and gives their values."""
        if (found.roles == Role.PART).any():
            found = found.centred(self._all_coords)
        self.note(found.notes)
        self.roles, self.rows = found.roles, np.flatnonzero(found.areas)
        if not self.rows.size:
            raise InputError(" ".join(["No row is an area.", *(n.text for n in self.notes)]))
        positions = np.where(found.areas, np.cumsum(found.areas) - 1, -1)
        self.stand_ins = positions[found.stands_for]  # each row's area, or -1
        if found.areas.all():
            return columns
        return {field: values[self.rows] for field, values in columns.items()}

    def with_empty_areas(self) -> "Observations":
        """For geography alone: with no variables, and the empty areas as areas again."""
        whole = copy(self)
        for cached in ("coords", "_transformed"):
            vars(whole).pop(cached, None)
        roles = np.where(self.roles == Role.EMPTY, Role.AREA, self.roles)
        own = np.where(self.stand_ins >= 0, self.rows[self.stand_ins], np.arange(len(roles)))
        whole.notes, whole.variables, whole.numbers, whole.denominators = [], [], {}, {}
        whole.population = whole._known_population = None
        whole._set_aside(RowRoles(roles, own, []), {})
        whole.real = Table(np.empty((len(whole), 0)), [], whole.describe_row)
        return whole

    def with_values(self, changed: Iterable[tuple[str, Array]]) -> "Observations":
        """The same areas to classify, as if some variables had other real values.

        Scores follow them. To spare memory, the copy holds only the transformed values.
        """
        other, table = copy(self), self.real.values.copy()
        columns = dict(zip(self.real.names, table.T, strict=True))
        for name, values in changed:
            columns[name][:] = values
        for score in (variable for variable in self.variables if variable.terms):
            columns[score.name][:] = sum_terms(score.terms, columns, len(self))
        vars(other).pop("_transformed", None)
        other.real = replace(self.real, values=table)
        other.real = other._transformed
        return other

    def keep_numbers(self, fields: Collection[str | None]) -> None:
        """Free the values of all other fields. The variables stay as they were measured."""
        self.numbers = {name: values for name, values in self.numbers.items() if name in fields}

    @property
    def area_count(self) -> int:
        """Empty areas count, as areas with no cluster."""
        return len(self) + int(np.sum(self.roles == Role.EMPTY))

    def check_fields(self, names: Collection[str]) -> None:
        """Warn of variables to cluster on that are not rates."""
        plain = [j for j, v in enumerate(self.variables) if v.name in names and not v.denominator]
        values = self.real.values
        values = values if len(plain) == values.shape[1] else values[:, plain]
        self.note(doubtful_fields(values, [self.real.names[j] for j in plain], self.population))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def describe_row(self) -> RowNamer:
        """Not a method: our tables hold it, and that cycle would keep a run's data in memory."""
        return partial(name_among, self.areas.describe_row, self.rows)

    def note(self, notes: Iterable[Note]) -> None:
        self.notes += [note for note in dict.fromkeys(notes) if note not in self.notes]

    def amounts(self, values: Array, name: str, most: float = np.inf) -> Array:
        return as_amounts(values, len(self), name, self.describe_row, most)

    def table(self, names: Sequence[str] | None = None) -> Table:
        """Transformed values: of the variables `names`, or of all that have a weight."""
        names = [v.name for v in self.variables if v.weight] if names is None else list(names)
        if names == self.real.names:
            return replace(self._transformed, population=self._known_population)
        place = {name: j for j, name in enumerate(self.real.names)}
        chosen = self._transformed.values.take([place[name] for name in names], axis=1)
        return Table(chosen, names, self.describe_row, population=self._known_population)

    @cached_property
    def _transformed(self) -> Table:
        if not any(variable.is_transformed for variable in self.variables):
            return self.real
        for variable, values in zip(self.variables, self.real.values.T, strict=True):
            if variable.transform == "log" and (negative := np.flatnonzero(values < 0)).size:
                raise InputError(
                    f"Field '{variable.name}' is negative in {self.describe_row(negative[0])}, "
                    "which a logarithm cannot take. Use the inverse hyperbolic sine."
                )
        transforms = [variable.transformed for variable in self.variables]
        return replace(self.real, values=side_by_side(self.real.values.T, len(self), transforms))

    @cached_property
    def coords(self) -> Array:
        """Longitude and latitude if `lonlat`, and NaN where there is no geometry."""
        return self._all_coords[self.rows]

    @cached_property
    def _all_coords(self) -> Array:
        shapes = self.areas.shapes
        return shapes.centroids() if shapes else np.full((len(self.areas), 2), np.nan)

    @property
    def lonlat(self) -> bool:
        return self.areas.shapes is not None and self.areas.shapes.to_lonlat is not None

    @property
    def unplaced(self) -> Array:
        return np.isnan(self.coords[:, 0])

    def stored(self, field: str) -> list[object]:
        """A field's ids or labels."""
        values = self.areas.labels(self.areas.field(field))
        return [values[row] for row in self.rows.tolist()]

    def for_all_rows(self, values: Array) -> Array:
        """From a value for each area to one for each row of the table."""
        if len(self) == len(self.areas):
            return values
        blank = np.array(None) if values.dtype == object else np.nan
        return np.where(self.stand_ins >= 0, values[self.stand_ins], blank)

    def with_roles(self, status: Array) -> Array:
        """A status for each row of the table."""
        status = self.for_all_rows(status)
        for role, text in ROLE_STATUS.items():
            status[self.roles == role] = text
        return status

    def counts(self) -> dict[str, tuple[Array, Array]]:
        """The numerator and the denominator of each ratio whose fields are at hand."""
        shares = (v for v in self.variables if v.base and self.numbers.keys() >= set(v.fields))
        return {v.name: (self._sum(v.counted), self.denominators[v.denominator]) for v in shares}

    def _sum(self, terms: list[tuple[int, str]]) -> Array:
        (_, first), *rest = terms
        return sum((sign * self.numbers[name] for sign, name in rest), self.numbers[first])

    def _measure(self, variable: Variable) -> Array:
        values = None
        if all(name in self.numbers for name in variable.fields):
            values = self._sum(variable.counted)
            if below := variable.denominator:
                if below not in self.denominators:
                    self.denominators[below] = self.amounts(
                        self._sum(variable.base), f"Field '{below}'"
                    )
                values = ratios(values, self.denominators[below], variable.per)
        if variable.prepared and variable.prepared.name in self.numbers:
            # This layer's own record of the field comes first: it may have been scaled on its own.
            own = self.areas.preparation.get(self.areas.field(variable.prepared.name), variable)
            made = own.prepared or variable.prepared
            found = made.real(self.numbers[variable.prepared.name])
            if values is None:
                return found
            same = np.isclose(found, values, ROUNDING, ROUNDING * made.spread, equal_nan=True)
            return np.where(same, values, found)
        return np.full(len(self), np.nan) if values is None else values
