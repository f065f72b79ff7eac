"""A classification of some areas, with all that its report, workbook and layout say of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..classification.area_names import AreaNames
from ..classification.assignment import Assignment
from ..classification.level import Group, Level
from ..classification.profiles import Profiles
from ..classification.scheme import Scheme
from ..data.observations import Observations
from ..data.table import TableLike, as_table
from ..engine.estimator import Estimator
from ..engine.explained import explained_by_field
from ..errors import InputError
from ..evaluation import Ground, profile_clusters
from ..geometry.locations import Coords, Locations
from .group_maps import GroupMaps
from .maps import Atlas
from .pages import DEFAULT_TITLE

LEVEL_NOUNS = {1: "cluster", 2: "group", 3: "subgroup"}
LONGEST_BAR = 2  # doublings of the average or, without an index, standard deviations


@dataclass(frozen=True)
class GroupFigures:
    """One group's values, set against those of all the areas."""

    group: Group
    size: int
    share: float  # of the classified areas
    population: float | None
    population_share: float | None
    values: Array  # this and the next two are by variable
    index_scores: Array  # NaN where a ratio means nothing
    z_scores: Array

    @cached_property
    def reaches(self) -> Array:
        """The length of each variable's bar in a chart: from -1 to 1, with 0 for the average."""
        doublings = np.log2(self.index_scores.clip(1e-9) / 100)
        steps = np.where(np.isfinite(doublings), doublings, self.z_scores)
        return (np.nan_to_num(steps, posinf=0, neginf=0) / LONGEST_BAR).clip(-1, 1)

    @property
    def whereabouts(self) -> str:
        """Where it is found, unless its description says that already."""
        return "" if self.group.whereabouts in self.group.description else self.group.whereabouts


@dataclass(frozen=True, eq=False)
class Publication:
    """A classification with the values of its areas, ready to be shown.

    Arrays have a row for each area.
    """

    scheme: Scheme
    labels: dict[int, Array]  # by level
    profiles: dict[str, Profiles]  # by parent
    real: Array
    transformed: Array
    model: Estimator | None  # the top level's, with its results for these areas
    make_ground: Callable[[], Ground | None]
    make_map: Callable[[], Atlas | None]
    spell_areas: Callable[[Sequence[int]], list[str]]
    poor_fits: Array | None = None
    observed: Observations | None = None  # a bare estimator has neither this nor the next
    names: AreaNames | None = None

    @classmethod
    def from_assignment(
        cls, found: Assignment, names: AreaNames | None = None, ground: Ground | None = None
    ) -> "Publication":
        """Take the areas of an assignment. `ground` saves scaling them again."""
        observed = found.observed
        called = names or AreaNames.from_areas(observed.areas, spared=observed.numbers)
        called = called.placed(found.scheme)
        return cls(
            found.scheme,
            found.labels,
            found.profiles,
            observed.real.values,
            observed.table(observed.real.names).values,
            found.model,
            lambda: ground or _ground_of(found),
            partial(Atlas.from_observations, observed, called, found.labels[max(found.labels)]),
            lambda areas: called.spelled(observed.rows[list(areas)].tolist(), by_place=True),
            found.poor_fits,
            observed=observed,
            names=called,
        )

    @classmethod
    def from_estimator(
        cls,
        model: Estimator,
        X: TableLike,
        coords: Coords | None,
        population: ArrayLike | None,
        lonlat: bool | None,
        context: ArrayLike | None,
    ) -> "Publication":
        """Take a bare estimator, with the data that it was fitted to."""
        table, ground = as_table(X), Ground.of(X, coords, lonlat, model.scaling, context)
        located = None if coords is None else Locations.from_coords(coords, lonlat)
        located = located and located.matched_to(table.ids, "X")
        profiles = profile_clusters(table, model.labels_, population, model.n_clusters)
        people = None if population is None else np.asarray(population, float)
        ids = list(range(len(table.values)) if table.ids is None else table.ids)
        return cls(
            Scheme.from_estimator(model, profiles.draft_names(), model.neighbourhood_),
            {1: model.labels_},
            {"": profiles},
            table.values,
            table.values,
            model,
            lambda: ground,
            lambda: Atlas.from_points(located, people, model.labels_) if located else None,
            lambda areas: [id_ if isinstance(id_ := ids[a], str) else f"Row {id_}" for a in areas],
        )

    @property
    def title(self) -> str:
        return self.scheme.title or DEFAULT_TITLE

    @property
    def top(self) -> Profiles:
        """The profiles of the top level."""
        return self.profiles[""]

    @property
    def top_labels(self) -> Array:
        """Each area's cluster at the top level."""
        return self.labels[self.scheme.levels[0].number]

    @property
    def membership_word(self) -> str:
        """What to call a membership. Only a calibrated one is a probability."""
        is_calibrated = self.scheme.gives_probabilities(self.scheme.levels[0].number)
        return "probability" if is_calibrated else "membership"

    @cached_property
    def ground(self) -> Ground | None:
        """The scaled areas that the classification is scored on.

        None if the areas cannot be measured, as when the layer has lost a variable's fields.
        """
        return self.make_ground()

    @cached_property
    def maps(self) -> GroupMaps | None:
        """The maps of the levels and of each group, or None if the areas have no place."""
        atlas = self.make_map()
        return GroupMaps(atlas, self.scheme, self.labels) if atlas else None

    @cached_property
    def figures(self) -> dict[int, list[GroupFigures]]:
        """Each level's groups with their values, by the level's number."""
        return {level.number: self._figures(level) for level in self.scheme.levels}

    def _figures(self, level: Level) -> list[GroupFigures]:
        top, found = self.top, []
        people = None if top.populations is None else top.populations.sum()
        for parent in dict.fromkeys(group.parent for group in level.groups):
            own = self.profiles[parent]
            against_all = own.against(top)
            indices, z_scores = against_all.index_scores, against_all.z_scores
            for k, group in enumerate(level.children(parent)):
                size = int(own.sizes[k])
                population = None if own.populations is None else float(own.populations[k])
                shares = size / top.sizes.sum(), (population or 0) / people if people else None
                found.append(
                    GroupFigures(
                        *(group, size, shares[0], population, shares[1]),
                        *(own.means[k], indices[k], z_scores[k]),
                    )
                )
        return found

    @cached_property
    def explained(self) -> dict[int, Array]:
        """By level, the share of each transformed variable's variance that lies between groups."""
        numbers = [level.number for level in self.scheme.levels]
        found = explained_by_field(self.transformed, [self.labels[number] for number in numbers])
        return {number: shares for number, (shares, _) in zip(numbers, found, strict=True)}


def by_domain(scheme: Scheme, chosen: Sequence[int] | None = None) -> dict[str, list[int]]:
    """Sort the variables' positions under their domains, or under "" if there are none."""
    has_domains, found = any(v.domain for v in scheme.variables), dict[str, list[int]]()
    for j in range(len(scheme.variables)) if chosen is None else sorted(chosen):
        found.setdefault(scheme.variables[j].domain or "Other" * has_domains, []).append(j)
    return found


def _ground_of(found: Assignment) -> Ground | None:
    """Scale the areas as their fit did, or give None if they cannot be."""
    scheme = found.scheme
    level = next((level for level in scheme.levels if level.method), scheme.levels[0])
    names = level.variables or found.observed.real.names
    scaling = level.method.scaling if level.method else scheme.scaling
    try:
        return Ground.from_observations(found.observed, names, scaling, found.context)
    except InputError:
        return None
