"""Giving a result's areas their groups again, from values that they might have had."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..classification.apply import assign_levels, context_relevance
from ..classification.level import Group
from ..classification.scheme import Scheme
from ..errors import InputError
from ..evaluation.indices import cross_table
from ..notes import listed
from ..weights.geography import Geography
from .classified import Grouping


@dataclass(frozen=True)
class Standing:
    """Each area's group at one date, and its memberships of the top level."""

    groups: tuple[Group, ...]
    labels: Array
    memberships: Array | None
    parents: Array | None  # each group's place in the top level; None if it is that level

    @classmethod
    def from_grouping(cls, grouping: Grouping) -> "Standing":
        top = grouping.top
        shape = len(grouping.groups), len(top.groups)
        parents = cross_table(grouping.labels, top.labels, shape).argmax(axis=1)
        own = None if top is grouping else parents
        return cls(grouping.groups, grouping.labels, grouping.memberships, own)

    def labels_among(self, groups: Sequence[Group]) -> Array:
        """Give the labels as positions among other groups, by their codes, or -1."""
        places = {str(group.code): k for k, group in enumerate(groups)}
        return np.array([*(places.get(str(g.code), -1) for g in self.groups), -1])[self.labels]


class Reclassifier:
    """A model, ready to classify one result's areas. `InputError` says why it cannot be."""

    def __init__(self, grouping: Grouping, scheme: Scheme | None) -> None:
        levels = scheme.down_to(grouping.level).levels if scheme else ()
        if not (scheme and levels and levels[-1].number == grouping.level and levels[-1].models):
            raise InputError("Neither result carries a model of these clusters.")
        self._scheme, self._observed = scheme.down_to(grouping.level), copy(grouping.observed)
        observed, areas = self._observed, grouping.areas
        used = {name for level in levels for name in level.variables}
        if absent := sorted(used - {*observed.real.names}):
            raise InputError(f"'{areas.name}' lacks the variables {listed(map(repr, absent))}.")
        links = [level.neighbourhood for level in levels if level.neighbourhood]
        names = {*scheme.context.fields, *(name for each in links for name in each.fields)}
        observed.notes, observed.numbers = [], dict(observed.numbers)
        for name in names - observed.numbers.keys():
            field = areas.field(name)
            cells = areas.read(observed.reading, areas.columns([field]), areas.describe_row)
            observed.numbers[name] = cells.values[field][observed.rows]
        self._geography = Geography(observed, needs_links=False)
        self._relevance = context_relevance(scheme.context, observed, None)

    def standing(self, columns: Iterable[tuple[str, Array]]) -> Standing:
        """Classify the areas as if the named variables had these real values."""
        observed = self._observed.with_values(columns)
        labels, top, _ = assign_levels(self._scheme, observed, self._geography, self._relevance)
        first, last = self._scheme.levels[0], self._scheme.levels[-1]
        U = None if top is None else np.nan_to_num(top.result_.shares)
        is_crisp = U is None or np.isin(U, (0, 1)).all()
        parents = self._scheme.labels_upwards(np.arange(len(last.groups)))[first.number]
        own = None if first is last else parents
        return Standing(last.groups, labels[last.number], None if is_crisp else U, own)
