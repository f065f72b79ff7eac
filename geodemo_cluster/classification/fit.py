"""Fitting the levels of a classification."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..checks import Array
from ..compute import progress
from ..data.contexts import Context
from ..data.observations import Observations
from ..data.table import Table
from ..engine.dataset import Dataset, ScaledData
from ..engine.estimator import Estimator
from ..engine.screening import choose_scaler
from ..errors import InputError
from ..notes import Note, counted, listed
from ..selection.cluster_count import recommend_count
from ..weights import Weights
from ..weights.geography import Geography
from ..weights.neighbourhood import Neighbourhood
from .assignment import Assignment
from .fitted_range import fit_ranges
from .group_counts import Allotment, Counts, Total
from .level import Group, Level
from .read_result import read_level
from .scheme import MAX_LEVELS, Scheme
from .subdivision import fit_subgroups, index_codes

MAX_ALLOTMENTS = 4


@dataclass(frozen=True)
class FitInputs:
    """Some areas, read and measured, with all else that a method needs to be fitted to them."""

    observed: Observations
    geography: Geography
    names: list[str]  # of the variables to cluster on
    method: Estimator  # as it was given
    neighbourhood: Neighbourhood
    population: str | None
    context: Context
    relevance: Array | None
    scaling: str | None
    known_spreads: dict[str, float]  # fitted before, by a preparation or at a level above
    place: str | None = None
    outcomes: tuple[str, ...] = ()  # the variables to aim at

    @cached_property
    def table(self) -> Table:
        """The transformed values of the variables to cluster on."""
        return self.observed.table(self.names)

    @property
    def weights(self) -> Weights | None:
        """The spatial weights, or None if the method uses none."""
        return self.geography.weights(self.neighbourhood) if self.method.uses_geography else None

    @cached_property
    def spreads(self) -> tuple[float, ...]:
        """What each variable is divided by, its weight included."""
        spreads = np.ones(len(self.names))
        if not self.known_spreads.keys() >= set(self.names):
            counted = np.ones(len(self.observed)) if self.relevance is None else self.relevance > 0
            scaler = choose_scaler(self.table, 1.0 * counted, self.scaling)[0]
            spreads[scaler.used] = scaler.spreads
        weights = {variable.name: variable.weight or 1 for variable in self.observed.variables}
        return tuple(
            self.known_spreads.get(name, spread / weights[name] ** 0.5)
            for name, spread in zip(self.names, spreads.tolist(), strict=True)
        )

    @property
    def scaled_method(self) -> Estimator:
        """The method, with the scaling of the whole table."""
        is_weighed = any(variable.weight not in (0, 1) for variable in self.observed.variables)
        is_fixed = is_weighed or not self.known_spreads.keys().isdisjoint(self.names)
        return self.method.clone(scaling=self.spreads if is_fixed else self.scaling)

    def count(self, n_clusters: int | str) -> int:
        """Find the number of clusters, which for "auto" is the recommended one."""
        if not isinstance(n_clusters, str):
            return n_clusters
        with progress.stage(0, 0, "Choosing the number of clusters"):
            dataset = Dataset.from_arguments(self.table, context=self.relevance)
            recommended = recommend_count(dataset, self.scaled_method.scaling)
        self.observed.note([recommended.note])
        return recommended.count

    def fit(self, n_clusters: int | str) -> tuple[Estimator, ScaledData]:
        """Fit the method, and give the scaled areas too."""
        model = self.scaled_method.clone(n_clusters=self.count(n_clusters))
        dataset = Dataset.from_arguments(self.table, self.weights, context=self.relevance)
        scaled = model.fit_dataset(dataset)
        self.observed.note(model.notes_)
        return model, replace(scaled, inputs=replace(dataset, weights=None))

    def level(
        self, number: int, groups: list[Group], method: Estimator, models: dict[str, Estimator]
    ) -> Level:
        """Make a level of these groups, which records the variables and the neighbourhood."""
        neighbourhood = self.neighbourhood if method.uses_geography else None
        return Level(number, tuple(groups), method, tuple(self.names), neighbourhood, models)

    def scheme(self, *levels: Level) -> Scheme:
        """Make a classification of these levels, which records how the areas were read."""
        observed = self.observed
        return Scheme(
            tuple(observed.variables),
            levels,
            self.population,
            observed.reading,
            self.context,
            self.scaling,
            tuple(fit_ranges(observed.real, observed.counts())),
            place=self.place,
        )


def fit_levels(
    inputs: FitInputs, count: int | str, lower: list[Counts], least_size: int, to_score: bool
) -> Assignment:
    """Fit the top level with `count` clusters, and then each of the `lower` ones.

    With `to_score`, a single level keeps its scaled rows, which its scores need again.
    """
    with progress.stage(0, 0.4 if lower else 1, "Finding the clusters"):
        model, scaled = inputs.fit(count)
        found = replace(
            top_level_assignment(inputs, model), scaled=scaled if to_score and not lower else None
        )
        del scaled  # before the lower levels scale their own
    if lower:
        inputs.observed.note(small_cluster_notes(found.labels[1], model.n_clusters, least_size))
    for index, counts in enumerate(lower):
        start, end = (0.4 + 0.6 * (index + step) / len(lower) for step in (0, 1))
        with progress.stage(start, end, f"Finding the groups of level {index + 2}"):
            found = add_level(found, inputs, counts, least_size)
    return found


def read_parents(inputs: FitInputs, field: str, above: Scheme | None) -> Assignment:
    """Read the groups to divide from `field`. They are the lowest of `above`, if that is known."""
    if above is None:
        codes, _ = index_codes(inputs.observed.stored(field))
        if not codes:
            raise InputError(f"No area has a value in '{field}'.")
        scheme = inputs.scheme(Level(1, tuple(map(Group, codes)), source=field))
    else:
        scheme = above.with_variables(inputs.scheme())
    labels = scheme.labels_upwards(read_level(scheme.levels[-1], inputs.observed, field))
    return Assignment(scheme, inputs.observed, labels)


def top_level_assignment(inputs: FitInputs, model: Estimator) -> Assignment:
    """Make a classification of one level from a model that was fitted to `inputs`."""
    groups = [Group(number) for number in range(1, model.n_clusters + 1)]
    level = inputs.level(1, groups, model.clone(), {"": model.without_results()}).fitted_as(model)
    return Assignment(
        inputs.scheme(level), inputs.observed, {1: model.labels_}, model, None, inputs.relevance
    )


def small_cluster_notes(labels: Array, count: int, least_size: int) -> list[Note]:
    """Note the clusters that are too small to divide.

    The least size binds only subgroups, but a smaller cluster repeats at each level below.
    """
    sizes = np.bincount(labels[labels >= 0], minlength=count).tolist()
    small = [f"{k} ({counted(n, 'area')})" for k, n in enumerate(sizes, 1) if n < least_size]
    text = (
        f"Clusters under the least size of {least_size:,} stay whole at every level: "
        f"{listed(small)}. Fewer clusters, or a transform of skewed variables, may avoid them."
    )
    return [Note("small_clusters", text)] if small else []


def add_level(
    above: Assignment, inputs: FitInputs, counts: Counts, least_size: int, rescale: bool = False
) -> Assignment:
    """Divide the lowest groups. They keep the scaling of the whole, unless `rescale`."""
    last = above.scheme.levels[-1]
    parents = [str(group.code) for group in last.groups]
    if last.number == MAX_LEVELS:
        raise InputError(f"A classification has at most {MAX_LEVELS} levels.")
    scaling, of_area = inputs.scaling if rescale else inputs.spreads, above.labels[last.number]
    method = inputs.method.clone(scaling=scaling, init=None, init_memberships=None)
    divide = partial(fit_subgroups, method, inputs.table, inputs.weights, parents, of_area)
    total = counts.below(len(parents)) if isinstance(counts, Total) else 0
    if isinstance(counts, Total):
        allotment = Allotment(inputs.table, scaling, of_area, len(parents), least_size)
        for _ in range(MAX_ALLOTMENTS):  # what a parent cannot take after all goes to the others
            found, models = divide(wanted := allotment.share(total), least_size)
            made = np.array([found.parents.count(parent) for parent in parents])
            if (made == wanted).all():
                break
            allotment.limits = np.where(made < wanted, made, allotment.limits)
    else:
        wanted = list(counts) if isinstance(counts, Sequence) else [counts] * len(parents)
        if len(wanted) != len(parents):
            raise InputError(
                f"Level {last.number + 1} needs one number of subgroups, or one for each of the "
                f"{len(parents)} parents ({listed(parents, 40)}), not {len(wanted)}."
            )
        found, models = divide(wanted, least_size)
    inputs.observed.note(found.notes)
    groups = [Group(*pair) for pair in zip(found.codes, found.parents, strict=True)]
    method = method.clone(n_clusters=max(*wanted, 2))
    level = inputs.level(last.number + 1, groups, method, models)
    level = replace(level, least_size=least_size, total=total)
    if len(groups) < total:
        text = (
            f"Level {level.number} has {counted(len(groups), 'group')} and not {total:,}, so that "
            f"each has at least {counted(least_size, 'area')}."
        )
        inputs.observed.note([Note("fewer_subgroups", text)])
    scheme = replace(above.scheme, levels=(*above.scheme.levels, level))
    return replace(
        above, scheme=scheme, labels=above.labels | {level.number: found.labels}, lowest=found
    )
