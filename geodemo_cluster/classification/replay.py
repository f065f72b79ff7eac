"""Taking areas through a merge or a split. Editing and applying a model both do it here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..checks import Array
from ..engine.classification import Classification
from ..engine.estimator import Estimator
from ..weights.geography import Geography
from .assignment import Assignment
from .edit_steps import Centres, Merge, Split
from .level import Group, Level
from .regrouping import locate, regroup
from .scheme import Scheme
from .subdivision import apply_subgroups


@dataclass(frozen=True)
class EditedResult(Classification):
    """Memberships whose areas' clusters are given, since an edit can overrule the highest.

    `by_area` holds each area's `cluster` and `second`, as positions.
    """

    @cached_property
    def labels(self) -> Array:
        return self.by_area["cluster"]

    @property
    def runners_up(self) -> Array:
        return self.by_area["second"]


def stepped(found: Assignment, step: Merge | Split) -> Assignment:
    """Regroup the areas, and add up or divide their memberships. No figure is worked out anew."""
    levels = found.scheme.levels
    after = regroup(levels, step)
    leaves = np.zeros(len(found.observed), bool)
    if isinstance(step, Split):
        leaves = _leaving_areas(found, step)
    level, position = locate(levels, step.code if isinstance(step, Split) else step.codes[0])
    is_taken = leaves & (found.labels[level.number] == position)
    labels = {
        number: np.where(is_taken, after.leaving[number][own], after.staying[number][own])
        for number, own in found.labels.items()
    }
    scheme, model = replace(found.scheme, levels=after.levels), found.model
    if found.top is not None and level is levels[0]:
        targets = after.staying[level.number], after.leaving[level.number]
        by_cluster = {
            name: _regrouped_columns(name, values, *targets, leaves)
            for name, values in found.top.by_cluster.items()
            if name != "distances"
        }
        result = replace(found.top, by_cluster=by_cluster)
        model = holding(scheme, result, labels[level.number], np.full(len(leaves), -1))
    return replace(found, scheme=scheme, labels=labels, model=model, lowest=None, scaled=None)


def _leaving_areas(found: Assignment, step: Split) -> Array:
    """Mark the areas, of any group, that are on the new group's side of a split."""
    if step.halves is None:
        return np.zeros(len(found.observed), bool)
    leaves = step.halves.distances(found.observed).argmin(axis=1) == 1
    if step.leaving:
        level, position = locate(found.scheme.levels, step.code)
        lower, places = zip(*(locate(found.scheme.levels, c) for c in step.leaving), strict=True)
        own = found.labels[lower[0].number]
        is_decided = (found.labels[level.number] == position) & (own >= 0)
        leaves[is_decided] = np.isin(own[is_decided], places)
    return leaves


def _regrouped_columns(
    name: str, values: Array, staying: Array, leaving: Array, leaves: Array
) -> Array:
    """Add up the columns of merged clusters. A split one's goes to the half on the area's side."""
    combine = np.maximum if name == "typicalities" else np.add
    found, rows = (
        np.zeros((len(values), max(staying.max(), leaving.max()) + 1)),
        np.arange(len(values)),
    )
    for k, column in enumerate(values.T):
        own = np.where(leaves, leaving[k], staying[k])
        found[rows, own] = combine(found[rows, own], column)
    found[np.isnan(values[:, 0])] = np.nan
    return found.clip(max=1)


def holding(scheme: Scheme, result: Classification, labels: Array, second: Array) -> Estimator:
    """Give the top level's model these results, to describe them by. It is not for classifying."""
    level = scheme.levels[0]
    model, by_area = level.models[""].without_results(), dict(result.by_area)
    by_area |= {"cluster": labels, "second": second}
    if "ambiguous" in by_area and {"lower", "upper"} <= result.by_cluster.keys():
        own, rivals = (np.arange(len(labels)), labels), result.by_cluster["upper"].copy()
        rivals[own] = 0
        is_unsure = rivals.max(axis=1) > result.by_cluster["lower"][own]
        by_area["ambiguous"] = np.where(labels >= 0, is_unsure, np.nan)
    model.result_ = EditedResult(result.status, result.by_cluster, result.objective, by_area)
    model.labels_, model.memberships_ = labels, result.memberships
    if scheme.edits is not None:
        centres = _transformed_centres(scheme, level.groups, level.variables)
        V = np.nan_to_num(model.fitted_.scaler.scale(centres))
        model.n_clusters, model.fitted_ = len(V), replace(model.fitted_, V=V)
    return model


def settled(found: Assignment) -> Assignment:
    """Find the runners-up that a step left open, once the groups have their figures.

    Among clusters of which an area has no membership, the one with the nearest centre is second.
    """
    if not isinstance(result := found.top, EditedResult):
        return found
    labels, second, level = result.labels, result.runners_up, found.scheme.levels[0]
    if (is_open := (labels >= 0) & ((second < 0) | (second == labels))).any():
        own, others = (np.arange(len(labels)), labels), np.nan_to_num(result.memberships)
        others[own] = -np.inf
        if (is_alone := is_open & (others.max(axis=1) <= 0)).any():
            gaps = centres_of(found.scheme, level, level.groups).distances(found.observed)
            others[is_alone] -= gaps[is_alone].clip(max=1e300)
        second = np.where(is_open, others.argmax(axis=1), second)
    return replace(found, model=holding(found.scheme, result, labels, second))


def scale_of(scheme: Scheme, level: Level) -> Mapping[str, float]:
    """Find the variables that a level tells areas apart by, and what it divides each by."""
    spreads, used = scheme.spreads(), set().union(*(each.used_variables for each in scheme.levels))
    for model in level.models.values():  # a level may be scaled within each parent
        names = (level.variables[j] for j in model.fitted_.scaler.used)
        spreads = dict(zip(names, model.fitted_.scaler.spreads.tolist(), strict=True)) | spreads
    return {name: spreads[name] for name in level.variables if name in used & spreads.keys()}


def centres_of(scheme: Scheme, level: Level, groups: Sequence[Group]) -> Centres:
    """Place some groups of a level by their figures."""
    scale = scale_of(scheme, level)
    values = _transformed_centres(scheme, groups, list(scale)).tolist()
    return Centres(tuple(scale), tuple(scale.values()), tuple(map(tuple, values)))


def _transformed_centres(scheme: Scheme, groups: Sequence[Group], names: Sequence[str]) -> Array:
    real = np.array([group.centre or [None] * len(scheme.variables) for group in groups], float)
    with np.errstate(invalid="ignore", divide="ignore"):
        columns = [scheme.variables[j].transformed(real[:, j]) for j in scheme.positions(names)]
    return np.reshape(columns, (len(names), len(groups))).T


def repeat_edits(
    found: Assignment, scheme: Scheme, geography: Geography, backend: str | None
) -> Assignment:
    """Take areas from the groups that were first fitted to those of the edited `scheme`."""
    if scheme.edits is None:
        return found
    for step in scheme.steps:
        if isinstance(step, Level):
            found = _divided(found, step, geography, backend)
        else:
            found = stepped(found, step)
    labels = {level.number: found.labels[level.number] for level in scheme.levels}
    return settled(replace(found, scheme=scheme, labels=labels))


def _divided(
    found: Assignment,
    level: Level,
    geography: Geography,
    backend: str | None,
) -> Assignment:
    """Add a level that was fitted below edited groups."""
    above = [each for each in found.scheme.levels if each.number < level.number]
    lowest = apply_subgroups(
        {parent: model.without_results(backend) for parent, model in level.models.items()},
        found.observed.table(level.variables),
        geography.weights(level.neighbourhood) if level.neighbourhood else None,
        [str(group.code) for group in above[-1].groups],
        found.labels[above[-1].number],
    )
    labels = {each.number: found.labels[each.number] for each in above}
    scheme = replace(found.scheme, levels=(*above, level))
    return replace(
        found, scheme=scheme, labels=labels | {level.number: lowest.labels}, lowest=lowest
    )
