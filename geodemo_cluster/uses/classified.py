"""A result as the tools take it, and its areas at the level that they work on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..checks import Array
from ..classification.level import Group
from ..classification.read_result import (
    ResultFields,
    find_fields,
    own_population,
    read_groups,
    read_memberships,
)
from ..classification.scheme import Scheme
from ..classifier import AreaClassifier
from ..data.areas import Areas, AreasLike, as_areas
from ..data.observations import Observations
from ..data.reading import Reading
from ..data.variables import Variable
from ..errors import InputError
from ..geometry.geoseries import GeoShapes
from ..geometry.overlay.engine import GeometryEngine
from ..geometry.overlay.plane import Plane
from ..geometry.wkb import map_paths
from ..notes import Note, counted, listed


@dataclass(frozen=True)
class Classified:
    """Areas that hold the output fields of a classification, and how to read them.

    Parameters
    ----------
    areas : GeoDataFrame or data frame
        Such as `areas.join(classifier.classify(areas))`, or a result layer read from its file.
    classification : AreaClassifier, optional
        Gives the names, colours, variables and population. Without it, names come from the fields.
    level : int, optional
        From 1 to 3. By default the top one, or the one that *Subdivide clusters* added.
    cluster_field : str, optional
        Any field of labels, in place of a level.
    fields : mapping, optional
        By level, the table's names for the output fields. By default they are looked for.
    reading : Reading, optional
        How to read these areas' cells. By default, as the classification did.
    engine : GeometryEngine, optional
        What changes the CRS of shapes, and repairs them.
    allow_repeats : bool, default False
        Goes on if each area has several rows, as after pooling years. Sums then count every row.

    Examples
    --------
    >>> from geodemo_cluster import uses
    >>> table = {"cluster": [1, 1, 2], "level2": ["1a", "1b", "2a"]}
    >>> [group.code for group in uses.Classified(table, level=2).read().groups]
    ['1a', '1b', '2a']
    """

    areas: AreasLike
    classification: AreaClassifier | Scheme | None = None
    level: int | None = None
    cluster_field: str | None = None
    fields: ResultFields | None = None
    reading: Reading | None = None
    engine: GeometryEngine = field(default_factory=GeometryEngine)
    allow_repeats: bool = False

    @property
    def scheme(self) -> Scheme | None:
        given = self.classification
        return given.fitted_scheme() if isinstance(given, AreaClassifier) else given

    def read(self, population: str | None = None, variables: Sequence[Variable] = ()) -> "Grouping":
        """Read the areas, with their groups at the chosen level.

        With `variables`, those are measured, and the areas need have no clusters.
        """
        areas, scheme = as_areas(self.areas), self.scheme
        fields, level = self._choose_fields(areas)
        if level not in fields and (fields or not variables):
            raise InputError(
                f"'{areas.name}' has no level {level}, only {listed(sorted(fields))}."
                if fields
                else f"'{areas.name}' has no clusters. Give the result of a classification, or "
                "name a field of labels."
            )
        if self.cluster_field and not (self.fields and fields[level] in self.fields.values()):
            scheme = scheme and replace(scheme, levels=())  # its groups are not these
        population = population or own_population(scheme, areas)
        areas.status_field = fields[min(fields)].get("status") if fields else None
        areas.status_field = areas.status_field or find_fields(areas)[0].get(1, {}).get("status")
        reading = self.reading or (scheme.reading if scheme else Reading())
        measured = variables or [
            v for v in (scheme.variables if scheme else ()) if has_variable(areas, v)
        ]
        if not measured:  # the parts of one area are known by their equal numbers
            own = fields[min(fields)].items()
            measured = [Variable(name) for key, name in own if key.startswith("u_")]
        observed = Observations(areas, measured, reading, population, trust_prepared=True)
        if observed.repeats and not self.allow_repeats:
            raise InputError(
                f"{observed.repeats} Sums over '{areas.name}' would count each area several "
                f"times. {observed.repeats.remedy}."
            )
        return Grouping(observed, scheme, fields, level, population, self.engine)

    def _choose_fields(self, areas: Areas) -> tuple[ResultFields, int]:
        """Find the result's fields and the level to use, or make a level of `cluster_field`."""
        fields, own = find_fields(areas, self.fields)
        if not self.cluster_field:
            return fields, self.level or own
        chosen = areas.field(self.cluster_field)
        for level, names in fields.items():
            if chosen in (names["cluster"], names.get("code")):
                return fields, level
        return {1: {"cluster": chosen}}, 1


def classified(areas: AreasLike | Classified) -> Classified:
    """Wrap a plain table as a `Classified`."""
    return areas if isinstance(areas, Classified) else Classified(areas)


def has_variable(areas: Areas, variable: Variable) -> bool:
    """Tell whether a table has a variable's fields, or its prepared field."""
    prepared = variable.prepared and areas.find(variable.prepared.name)
    return bool(prepared) or all(map(areas.find, variable.fields))


class Grouping:
    """The areas of a result, with their groups at one level.

    Arrays have an entry for each area. Totals and repeated parts are not among those.
    """

    groups: tuple[Group, ...]
    labels: Array  # positions among the groups, or -1

    def __init__(
        self,
        observed: Observations,
        scheme: Scheme | None,
        fields: ResultFields,
        level: int,
        population_field: str | None,
        engine: GeometryEngine,
    ) -> None:
        self.observed, self.scheme, self.fields, self.level = observed, scheme, fields, level
        self.population_field, self.engine, self.areas = population_field, engine, observed.areas
        self.groups, self.labels = (), np.full(len(observed), -1)
        if fields:
            self.groups, self.labels = read_groups(observed, fields[level], self._fitted_groups)
        people = observed.population
        self.population: Array = np.ones(len(observed)) if people is None else people

    def __len__(self) -> int:
        return len(self.observed)

    @property
    def _fitted_groups(self) -> tuple[Group, ...]:
        """The groups that the classification has at this level, if it is known."""
        levels = self.scheme.levels if self.scheme else ()
        return next((level.groups for level in levels if level.number == self.level), ())

    @cached_property
    def _other_levels(self) -> dict[int, "Grouping"]:
        return {}

    def at_level(self, level: int) -> "Grouping":
        """The same areas at another level that the table has."""
        if level != self.level and level not in self._other_levels:
            shared = self.fields, level, self.population_field, self.engine
            self._other_levels[level] = Grouping(self.observed, self.scheme, *shared)
        return self._other_levels.get(level, self)

    @property
    def top(self) -> "Grouping":
        """The same areas at the highest level that the table has."""
        return self.at_level(min(self.fields))

    @cached_property
    def memberships(self) -> Array | None:
        """The top level's memberships, summing to 1. None if absent, or all 0 and 1."""
        top = self.top
        stored = read_memberships(
            self.observed, top.fields[top.level], top.groups, top._fitted_groups
        )
        if stored is None:
            return None
        values = np.nan_to_num(stored).clip(0)
        bare = np.flatnonzero(values.sum(axis=1) == 0)
        values[bare, top.labels[bare]] = 1
        values /= values.sum(axis=1, keepdims=True)
        return values if values.max(axis=1).min() < 1 else None

    @cached_property
    def shapes(self) -> GeoShapes:
        return shapes_of(self.areas)

    @cached_property
    def plane(self) -> Plane:
        return Plane(self.shapes, self.engine)

    def totals(self, values: Array) -> Array:
        """Sum the areas' values by group."""
        return np.bincount(self.labels + 1, values, len(self.groups) + 1)[1:]

    def note(
        self, code: str, text: str, count: int | np.integer, noun: str, warning: bool = False
    ) -> None:
        """Add a note whose `text` has a place for the count, unless that is 0."""
        if count:
            self.observed.note([Note(code, text.format(counted(int(count), noun)), warning)])

    def check_crs(self, other: Areas) -> None:
        """Warn if only one of two layers has a CRS."""
        if (self.shapes.crs is None) != (shapes_of(other).crs is None):
            text = "One layer has no CRS, so it was taken to have the other's."
            self.observed.note([Note("no_crs", text, True)])


def shapes_of(areas: Areas) -> GeoShapes:
    """Return a table's shapes, or stop if it has none."""
    if areas.shapes is None:
        raise InputError(f"'{areas.name}' has no geometry, which is needed to lay it over another.")
    return areas.shapes


def path_kinds(areas: Areas) -> set[int]:
    """Find which kinds of shape a layer holds, since its declared type may be just 'geometry'."""
    found = map_paths(lambda paths: np.unique(paths.kinds), shapes_of(areas).shapes)
    return set(np.concatenate(found).tolist())
