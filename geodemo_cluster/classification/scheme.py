"""A fitted classification as data: what a model file stores, and a result layer carries."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import pairwise, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from ..checks import Array
from ..data.contexts import Context
from ..data.reading import Reading
from ..data.variables import Variable
from ..engine.estimator import Estimator
from ..errors import InputError
from ..notes import Note, listed
from ..weights.neighbourhood import Neighbourhood
from .colours import palette
from .edit_steps import Code, Merge, Split
from .fitted_range import FittedRange
from .group_texts import ByCode, edited_levels
from .level import Group, Level

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_LEVELS = 3


@dataclass(frozen=True)
class Edits:
    """How a classification's groups come from those that were fitted."""

    fitted: tuple[Level, ...]
    steps: tuple[Merge | Split | Level, ...]  # a level here was fitted below edited groups
    depth: int  # the lowest level that the steps lead to. Any below it were fitted since.

    @property
    def digest(self) -> int:
        """A number that tells other edits of the same fit apart, since their codes differ."""
        return zlib.crc32(repr([s for s in self.steps if not isinstance(s, Level)]).encode())


@dataclass(frozen=True)
class Scheme:
    """A whole classification: its variables, how they are read, and its levels."""

    variables: tuple[Variable, ...]
    levels: tuple[Level, ...]
    population: str | None = None
    reading: Reading = field(default_factory=Reading)
    context: Context = field(default_factory=Context)
    scaling: str | None = "zscore"  # the methods hold its fitted numbers
    ranges: tuple[FittedRange | None, ...] = ()  # this and the next two are by variable
    means: tuple[float | None, ...] = ()
    deviations: tuple[float | None, ...] = ()
    notes: tuple[Note, ...] = ()
    title: str = ""  # this and the credits are those that it was published with
    credits: str = ""
    place: str | None = None  # the field that names the town or district that each area lies in
    edits: Edits | None = None

    @classmethod
    def from_estimator(
        cls, model: Estimator, names: Sequence[str], neighbourhood: Neighbourhood
    ) -> "Scheme":
        """Make the classification of a bare estimator, which knows only its areas' scaling."""
        fields, fitted = tuple(model.feature_names_in_), model.fitted_
        deviations = np.full(len(fields), np.nan)
        # Whatever the scaling, no scaled field varies by more than the radius.
        reach = 1 if model.scaling == "zscore" else fitted.radius
        deviations[fitted.scaler.used] = reach * fitted.scaler.spreads
        means, spreads = finite_or_none(fitted.scaler.means), finite_or_none(deviations)
        groups = (
            Group(k + 1, "", name, colour, centre=finite_or_none(model.centers_[k]))
            for k, (colour, name) in enumerate(
                zip_longest(palette(model.n_clusters), names, fillvalue="")
            )
        )
        links = neighbourhood if model.uses_geography else None
        method = model.with_plain_seed()
        level = Level(1, tuple(groups), method, fields, links, {"": model.without_results()})
        return cls(
            tuple(map(Variable, fields)),
            (level.fitted_as(model),),
            neighbourhood.population or None,
            model.reading_,
            context=Context(is_given=model.had_context_),
            scaling=model.scaling if isinstance(model.scaling, str) else None,
            ranges=tuple(
                None if mean is None or spread is None else FittedRange.from_scaling(mean, spread)
                for mean, spread in zip(means, spreads, strict=True)
            ),
            means=means,
            deviations=spreads,
            notes=tuple(model.notes_),
        )

    def level(self, number: int) -> Level:
        """Find a level by its number, or stop."""
        for level in self.levels:
            if level.number == number:
                return level
        numbers = listed(level.number for level in self.levels)
        raise InputError(f"The classification has no level {number}, only {numbers}.")

    def positions(self, names: Iterable[str]) -> list[int]:
        """Find variables by their names, in any letter case."""
        known = {v.name.casefold(): j for j, v in enumerate(self.variables)}
        names = list(map(str, names))
        if absent := [f"'{name}'" for name in names if name.casefold() not in known]:
            own = listed((f"'{v.name}'" for v in self.variables), 200)
            raise InputError(
                f"The classification has no variable {listed(absent, last='or')}. Its variables "
                f"are named {own}."
            )
        return [known[name.casefold()] for name in names]

    def groups(self) -> Iterator[Group]:
        """Yield the groups of every level, from the top."""
        return (group for level in self.levels for group in level.groups)

    def gives_probabilities(self, number: int) -> bool:
        """Tell whether a level's memberships are calibrated. A context scales them down."""
        models = self.level(number).models.values()
        return bool(models) and not self.context and all(m.gives_probabilities for m in models)

    def down_to(self, number: int) -> "Scheme":
        """Leave out the levels below `number`."""
        edits = self.edits and replace(self.edits, depth=min(self.edits.depth, number))
        levels = tuple(each for each in self.levels if each.number <= number)
        return replace(self, levels=levels, edits=edits)

    def as_fitted(self) -> "Scheme":
        """Return the classification as it was before any merge or split."""
        return replace(self, levels=self.edits.fitted, edits=None) if self.edits else self

    def with_neighbourhoods(self, change: Callable[[Neighbourhood], Neighbourhood]) -> "Scheme":
        """Change the neighbourhood of every level that has one, also behind any edits."""

        def changed(levels: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(
                replace(each, neighbourhood=change(each.neighbourhood))
                if isinstance(each, Level) and each.neighbourhood
                else each
                for each in levels
            )

        edits = self.edits and replace(
            self.edits, fitted=changed(self.edits.fitted), steps=changed(self.edits.steps)
        )
        return replace(self, levels=changed(self.levels), edits=edits)

    @property
    def steps(self) -> tuple[Merge | Split | Level, ...]:
        """What leads from the groups of `as_fitted` to these."""
        if self.edits is None:
            return ()
        return (*self.edits.steps, *(own for own in self.levels if own.number > self.edits.depth))

    @property
    def cluster_numbers(self) -> Sequence[Code]:
        """What the clusters' own fields, such as u_3, are numbered by. An edit may leave a gap."""
        codes = [group.code for group in self.levels[0].groups]
        is_numbered = self.edits and all(isinstance(code, int) for code in codes)
        return codes if is_numbered else range(1, len(codes) + 1)

    @property
    def fitted_levels(self) -> tuple[Level, ...]:
        """Every level whose models an area passes through."""
        return (*self.as_fitted().levels, *(s for s in self.steps if isinstance(s, Level)))

    def spreads(self) -> dict[str, float]:
        """Find what the levels divide each variable by, over all areas."""
        found: dict[str, float] = {}
        for level in self.levels:
            if "" in level.models:
                scaler = level.models[""].fitted_.scaler
                names = [level.variables[j] for j in scaler.used]
                found |= zip(names, scaler.spreads.tolist(), strict=True)
            if level.method and isinstance(level.method.scaling, tuple | list):
                found |= zip(level.variables, level.method.scaling, strict=True)
        return found

    def labels_upwards(self, lowest: Array) -> dict[int, Array]:
        """Derive each level's labels from those of the lowest."""
        labels = {self.levels[-1].number: lowest}
        for above, below in reversed(list(pairwise(self.levels))):
            position = {str(group.code): index for index, group in enumerate(above.groups)}
            parents = np.array([*(position[group.parent] for group in below.groups), -1])
            labels[above.number] = parents[labels[below.number]]
        return labels

    def with_variables(self, later: "Scheme") -> "Scheme":
        """Take a later step's variables, which begin with these, and its way of reading."""
        return replace(
            self,
            variables=later.variables,
            ranges=tuple(mine or theirs for mine, theirs in zip_longest(self.ranges, later.ranges)),
            reading=replace(later.reading, ranges={**later.reading.ranges, **self.reading.ranges}),
            population=self.population or later.population,
            place=self.place or later.place,
        )

    def to_frame(self) -> "DataFrame":
        """Return a data frame with a row for each group, by its code."""
        facts = "parent", "name", "description", "colour", "size", "population"
        rows = [
            [level.number, *(getattr(group, fact) for fact in facts)]
            + [np.nan if value is None else value for value in group.centre]
            for level in self.levels
            for group in level.groups
        ]
        columns = ["level", *facts[:4], "n_areas", "pop_total", *(v.name for v in self.variables)]
        pandas = import_module("pandas")
        index = pandas.Index([group.code for group in self.groups()], name="cluster")
        return pandas.DataFrame(rows, index, columns)

    def edited(
        self,
        names: ByCode | None = None,
        descriptions: ByCode | None = None,
        colours: ByCode | None = None,
    ) -> "Scheme":
        """Change groups' names, descriptions and colours, each given by code."""
        return replace(self, levels=edited_levels(self.levels, names, descriptions, colours))


def finite_or_none(values: Array) -> tuple[float | None, ...]:
    """Convert an array to a tuple that JSON can hold, with None for NaN and infinity."""
    return tuple(value if math.isfinite(value) else None for value in values.tolist())
