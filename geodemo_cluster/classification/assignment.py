"""Which group each area of one table is in, at every level, and what the groups are like there."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..data.observations import Observations
from ..engine.classification import Classification
from ..engine.dataset import ScaledData
from ..engine.estimator import Estimator
from ..engine.screening import Status
from ..errors import InputError
from ..notes import Note
from .level import Group, Level
from .output_fields import (
    BY_AREA,
    BY_CLUSTER,
    LEVEL_FIELDS,
    NO_GEOMETRY,
    OUTPUT_FIELDS,
    OUTSIDE_RANGE,
    POOR_FIT,
    STATUS,
    OutputColumn,
)
from .poor_fit import NOTE_CODE, find_poor_fits, poor_fit_notes
from .profiles import Profiles, profile_variables
from .scheme import Scheme, finite_or_none
from .subdivision import Subdivision
from .whereabouts import with_whereabouts

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Assignment:
    """The areas of one table, each with its group at every level of a classification.

    Arrays have an entry for each observed area. `columns` have one for each row of the table.
    """

    scheme: Scheme
    observed: Observations
    labels: dict[int, Array]  # by level: positions among its groups, or -1
    model: Estimator | None = None  # the top level's, with its results; None if read from a field
    lowest: Subdivision | None = None
    context: Array | None = None
    outside: Array | None = None  # whether an area lies outside the fitted range
    scaled: ScaledData | None = None  # as the top level's fit had them
    # By the parent's code, which is "" for the top level. Subgroups are set against their parent.
    profiles: dict[str, Profiles] = field(default_factory=dict)
    poor_fits: Array | None = (
        None  # whether an area is far from its group, at the level of `status`
    )

    @property
    def notes(self) -> list[Note]:
        return self.observed.notes

    @property
    def top(self) -> Classification | None:
        """The top level's memberships, or None if it was read from a field."""
        return self.model.result_ if self.model else None

    def with_notes(self) -> "Assignment":
        """Copy the notes into the scheme, after those of earlier steps."""
        notes = tuple(dict.fromkeys([*self.scheme.notes, *self.notes]))
        return replace(self, scheme=replace(self.scheme, notes=notes))

    def renamed(self, scheme: Scheme) -> "Assignment":
        """Take new names and labels from an edited copy of its classification."""
        observed = copy(self.observed)
        observed.variables = variables = list(scheme.variables)
        profiles = {code: replace(own, variables=variables) for code, own in self.profiles.items()}
        return replace(self, scheme=scheme, observed=observed, profiles=profiles)

    def top_model(self) -> Estimator:
        """Return the top level's model, or stop if there is none."""
        if self.model is None:
            raise InputError("The top level was read from a field, so it has no memberships.")
        return self.model

    def top_labels(self) -> Array:
        """Give each row of the table its top-level label, or -1."""
        labels = self.observed.for_all_rows(self.labels[self.scheme.levels[0].number])
        return np.nan_to_num(labels, nan=-1).astype(int)

    def top_shares(self) -> Array:
        """Give each row of the table its top-level memberships, which sum to 1."""
        shares = self.top_model().result_.shares
        return np.column_stack([self.observed.for_all_rows(each) for each in shares.T])

    def described(self) -> "Assignment":
        """Work out the groups' figures and places from these areas, and draft what they lack."""
        profiles: dict[str, Profiles] = {}
        levels: list[Level] = []
        for level in self.scheme.levels:
            groups: list[Group] = []
            for parent in dict.fromkeys(group.parent for group in level.groups):
                children = level.children(parent)
                labels = self.labels[level.number] - len(groups)
                profiles[parent] = found = profile_variables(
                    self.observed.real,
                    self.observed.variables,
                    self.observed.denominators,
                    self.observed.population,
                    np.where(labels < len(children), labels, -1),
                    len(children),
                )
                drafts = [child.name for child in children]
                if not all(drafts):
                    taken = [g.name for g in (*groups, *(g for up in levels for g in up.groups))]
                    taken += filter(None, drafts)
                    lineage = _names_upwards(levels, parent)
                    drafts = found.draft_names(parent, taken, lineage, profiles[""])
                    if parent and len(children) == 1:  # it is its parent
                        drafts = lineage[:1]
                groups += [
                    replace(
                        child,
                        name=child.name or drafts[k],
                        size=int(found.sizes[k]),
                        population=None
                        if found.populations is None
                        else float(found.populations[k]),
                        centre=finite_or_none(found.means[k]),
                    )
                    for k, child in enumerate(children)
                ]
            above = levels[-1] if levels else None
            levels.append(replace(level, groups=tuple(groups)).coloured(above))
        scheme = replace(
            self.scheme,
            levels=tuple(levels),
            means=finite_or_none(profiles[""].overall),
            deviations=finite_or_none(profiles[""].deviations),
        )
        scheme = with_whereabouts(scheme, self.observed, self.labels)
        return replace(self, scheme=scheme, profiles=profiles)._with_poor_fits()

    def _with_poor_fits(self) -> "Assignment":
        """Mark and count the areas that fit badly, at the level that `status` speaks of."""
        levels = list(self.scheme.levels)
        index = -1 if self.model is None and self.lowest else 0
        labels = self.labels[levels[index].number]
        if self.scheme.edits is None:
            levels[index], marked = find_poor_fits(levels[index], self.observed, labels)
        else:  # edited groups have no fitted centres, so the marks stay as the fit made them
            marked = (
                np.zeros(len(labels), bool) if self.poor_fits is None else self.poor_fits.copy()
            )
        if self.outside is not None:
            marked &= ~self.outside  # their status says more
        self.observed.note(poor_fit_notes(int(marked.sum()), int(np.sum(labels >= 0))))
        notes = tuple(note for note in self.scheme.notes if note.code != NOTE_CODE)
        scheme = replace(self.scheme, levels=tuple(levels), notes=notes)
        return replace(self, scheme=scheme, poor_fits=marked)

    def columns(self) -> list[OutputColumn]:
        """Make every output field, in order."""
        found = [c for level in self.scheme.levels for c in self.level_columns(level.number)]
        if self.top is not None:
            return found + list(self._membership_columns(self.top))
        return [*found, self._status_column(self.lowest.status)] if self.lowest else found

    def level_columns(self, number: int) -> list[OutputColumn]:
        """Make the fields of a level's code and name."""
        groups, labels = self.scheme.level(number).groups, self.labels[number]
        code, name = LEVEL_FIELDS[number]
        return [
            self._code_column(code, groups, labels),
            self._for_all_rows(name_column(name, groups, labels)),
        ]

    def within_parent_columns(self) -> list[OutputColumn]:
        """Make the lowest level's own `cluster`, `u_max`, `second`, `entropy` and `status`."""
        if self.lowest is None:
            return []
        found, groups = self.lowest, self.scheme.levels[-1].groups
        return [
            self._code_column("cluster", groups, found.labels),
            self._column("u_max", float, found.certainty),
            self._code_column("second", groups, found.runners_up),
            self._column("entropy", float, found.entropy),
            self._status_column(found.status),
        ]

    def to_frame(self) -> "DataFrame":
        """Return the output fields as a data frame, with the table's index."""
        pandas = import_module("pandas")

        def typed(column: OutputColumn) -> ArrayLike:
            if column.kind is not int:
                return column.values
            has_gaps = np.isnan(column.values).any()
            return pandas.array(column.values, "Int64") if has_gaps else column.values.astype(int)

        columns = {column.name: typed(column) for column in self.columns()}
        return pandas.DataFrame(columns, self.observed.areas.index)

    def _column(self, name: str, kind: type, values: Array) -> OutputColumn:
        return OutputColumn(name, kind, self.observed.for_all_rows(values))

    def _code_column(self, name: str, groups: tuple[Group, ...], labels: Array) -> OutputColumn:
        return self._for_all_rows(code_column(name, groups, labels))

    def _for_all_rows(self, by_area: OutputColumn) -> OutputColumn:
        """Turn a column with an entry for each area into one for each row of the table."""
        return self._column(by_area.name, by_area.kind, by_area.values)

    def _status_column(self, codes: Array) -> OutputColumn:
        status, complete = (
            np.array([STATUS[c] for c in Status], object)[codes],
            codes == Status.COMPLETE,
        )
        kinds = {level.neighbourhood.kind for level in self.scheme.levels if level.neighbourhood}
        if kinds - {"table", "given"}:
            status[complete & self.observed.unplaced] = NO_GEOMETRY
        if self.poor_fits is not None:
            status[self.poor_fits] = POOR_FIT
        if self.outside is not None:
            status[(codes <= Status.PARTIAL) & self.outside] = OUTSIDE_RANGE
        return OutputColumn("status", str, self.observed.with_roles(status))

    def _membership_columns(self, result: Classification) -> Iterator[OutputColumn]:
        def by_cluster(pattern: str, values: Array) -> Iterator[OutputColumn]:
            pairs = zip(self.scheme.cluster_numbers, values.T, strict=True)
            return (self._column(pattern.format(k), float, v) for k, v in pairs)

        yield from by_cluster("u_{}", result.memberships)
        yield self._column("u_max", float, result.certainty)
        yield self._code_column("second", self.scheme.levels[0].groups, result.runners_up)
        yield self._column("entropy", float, result.entropy)
        yield self._status_column(result.status)
        for key, pattern in BY_CLUSTER.items():
            if key in result.by_cluster:
                yield from by_cluster(pattern, result.by_cluster[key])
        if "typicalities" in result.by_cluster:
            yield self._column("t_max", float, result.by_cluster["typicalities"].max(axis=1))
        for key, name in BY_AREA.items():
            if key in result.by_area:
                values = result.by_area[key] + (key == "granule")
                yield self._column(name, OUTPUT_FIELDS[name].kind, values)


def _names_upwards(levels: Sequence[Level], code: str) -> list[str]:
    """List the names of a group of the last level, and of those that it lies in."""
    names = []
    for level in reversed(levels):
        group = next(group for group in level.groups if str(group.code) == code)
        names.append(group.name)
        code = group.parent
    return names


def code_column(name: str, groups: Sequence[Group], labels: Array) -> OutputColumn:
    """Make a column of the labelled groups' codes, as whole numbers if they all are."""
    codes = [group.code for group in groups]
    if all(isinstance(code, int) for code in codes):
        return OutputColumn(name, int, np.array([*codes, np.nan])[labels])
    return OutputColumn(name, str, np.array([*map(str, codes), None], object)[labels])


def name_column(name: str, groups: Sequence[Group], labels: Array) -> OutputColumn:
    """Make a column of the labelled groups' names."""
    return OutputColumn(name, str, np.array([*(g.name for g in groups), None], object)[labels])
