"""The stability of every level of a classification."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from ..checks import row_number
from ..classification.assignment import Assignment
from ..classification.fit import FitInputs, add_level, top_level_assignment
from ..classification.group_counts import Total
from ..classification.level import Group, Level
from ..classification.scheme import Scheme
from ..classifier import AreaClassifier
from ..compute import progress
from ..compute.batches import Dask
from ..data.areas import AreasLike, as_areas
from ..data.variable_table import as_variables
from ..docstrings import documented
from ..errors import InputError
from ..notes import Note
from .assessment import Ground
from .stability import LowerLevel, Stability, bootstrap_stability

UNSTABLE = 0.6  # a group's mean Jaccard similarity
USUAL_RUNS = 30
REFITTED_AREAS = 600_000  # in all the default runs of several levels together


@dataclass(frozen=True)
class CheckedClassification:
    """A classification as it was fitted again, and how well each level survived resampling."""

    assignment: Assignment
    ground: Ground
    levels: dict[int, Stability]
    groups: dict[int, tuple[Group, ...]]  # with the saved names, where they are the saved groups
    notes: list[Note]


@documented()
def classification_stability(
    classifier: AreaClassifier,
    areas: AreasLike,
    runs: int | None = None,
    dask: Dask | None = None,
    saved: Scheme | None = None,
    **given: Any,
) -> CheckedClassification:
    """Refit all the levels of a classification on bootstrap samples of the areas.

    Parameters
    ----------
    classifier : AreaClassifier
        Fitted or loaded. Otherwise only its top level is checked.
    areas : GeoDataFrame or data frame
        Those that it was fitted to.
    runs : int, optional
        The number of refits, up to 1,000. By default 30, or as few as 5 for the several levels of
        a large layer.
    dask : Client or str, optional
        Where to run the refits.
    saved : Scheme, optional
        The classification whose names and lower levels to use, if the classifier has none.
    given : optional
        The `weights`, `context`, `flows` or `distances` of `AreaClassifier.fit`.

    Returns
    -------
    CheckedClassification
        Its `levels` give, by number, the `jaccard` of each run and group, and how often each area
        `kept` its group.

    Examples
    --------
    >>> import numpy as np, pandas
    >>> from geodemo_cluster import AreaClassifier, evaluation
    >>> noise = np.random.default_rng(0).normal(size=80)
    >>> areas = pandas.DataFrame({"a": np.repeat([0, 20, 200, 220], 20) + noise})
    >>> fitted = AreaClassifier(n_clusters=[2, 4]).fit(areas)
    >>> float(evaluation.classification_stability(fitted, areas, runs=2).levels[2].kept.mean())
    1.0
    """
    if hasattr(classifier, "scheme_"):
        saved, classifier = classifier.scheme_, AreaClassifier.from_scheme(classifier.scheme_)
    with progress.stage(0, 0.1):
        inputs = _with_lower_variables(classifier, saved).prepare(as_areas(areas), **given)
    with progress.stage(0.1, 0.15):
        model, observed = inputs.fit(classifier.plan()[0])[0], inputs.observed
        ground = Ground.from_observations(observed, inputs.names, model.scaling, inputs.relevance)
        found, lower = _fit_lower_levels(top_level_assignment(inputs, model), inputs, saved)
    if runs is None:
        runs = max(min(USUAL_RUNS, REFITTED_AREAS // len(observed)), 5) if lower else USUAL_RUNS
    with progress.stage(0.15, 1):
        top = bootstrap_stability(model, ground, inputs.weights, runs, dask, lower)
    groups, notes = _named_groups(found, saved)
    notes = [*observed.notes, *top.notes, *notes]
    levels = dict(zip(groups, (top, *top.lower), strict=True))
    for number, checked in levels.items():
        if 2 * (shaky := int((checked.jaccard.mean(axis=0) < UNSTABLE).sum())) > len(
            groups[number]
        ):
            text = (
                f"At level {number}, {shaky} of the {len(groups[number])} groups do not survive "
                "resampling. They are one way among many to divide these areas, so read little "
                "into which of them an area is in."
            )
            notes.append(Note("unstable_level", text, True))
    return CheckedClassification(found, ground, levels, groups, notes)


def _named_groups(
    found: Assignment, saved: Scheme | None
) -> tuple[dict[int, tuple[Group, ...]], list[Note]]:
    """Take each level's saved groups as far down as they were found again, and name the rest."""
    groups, notes = {}, []
    for own, level in zip(found.scheme.levels, saved.levels if saved else (), strict=False):
        if not _has_sizes_of(found, own.number, level):
            text = (
                f"The groups of level {own.number} that were checked differ from the saved ones, "
                "since these areas, settings or edits are not those of their fit. They have their "
                "own numbers and names."
            )
            notes.append(Note("another_fit", text, True))
            break
        groups[own.number] = level.groups
    if len(groups) < len(found.scheme.levels):
        groups = {level.number: level.groups for level in found.described().scheme.levels} | groups
    return groups, notes


def _with_lower_variables(classifier: AreaClassifier, saved: Scheme | None) -> AreaClassifier:
    """Have the variables that only lower levels cluster on read too."""
    if saved is None or classifier.variables is None:
        return classifier
    own, (top, *lower) = as_variables(classifier.variables), saved.levels
    wanted = {name for level in lower for name in level.variables} - {*top.variables}
    wanted -= {variable.name for variable in own}
    more = [replace(v, weight=0) for v in saved.variables if v.name in wanted]
    return classifier.clone(variables=own + more)


def _has_sizes_of(found: Assignment, number: int, saved: Level) -> bool:
    labels = found.labels[number]
    count = len(found.scheme.level(number).groups)
    return [(labels == k).sum() for k in range(count)] == [group.size for group in saved.groups]


def _fit_lower_levels(
    found: Assignment, inputs: FitInputs, saved: Scheme | None
) -> tuple[Assignment, list[LowerLevel]]:
    """Divide the clusters again as the saved classification did, as far down as that can be."""
    lower: list[LowerLevel] = []
    if saved is None:
        return found, lower
    for above, level in pairwise(saved.levels):
        counts = [len(level.children(parent.code)) for parent in above.groups]
        is_same = _has_sizes_of(found, len(lower) + 1, above)
        try:
            own, rescale = _inputs_of(level, inputs, saved)
            wanted = counts if is_same else Total(len(level.groups))
            found = add_level(found, own, wanted, level.least_size or 1, rescale)
        except InputError as error:
            text = f"Level {level.number} was not checked. {error}"
            inputs.observed.note([Note("level_unchecked", text, True)])
            break
        *_, parents, made = found.scheme.levels
        counts = [len(made.children(parent.code)) for parent in parents.groups]
        table = replace(own.table, describe_row=row_number)  # Dask cannot send a layer
        method, labels = made.method or own.method, found.labels[made.number]
        lower.append(LowerLevel(method, table, own.weights, counts, made.least_size, labels))
    return found, lower


def _inputs_of(level: Level, inputs: FitInputs, saved: Scheme) -> tuple[FitInputs, bool]:
    """Find what a lower level is fitted to, and whether each parent gets its own scaling.

    One that was made as the top level was also takes any settings that the top level now has.
    """
    top, method = saved.levels[0], level.method or inputs.method
    rescale = not isinstance(method.scaling, tuple | list)
    is_alike = (level.variables, level.neighbourhood) == (top.variables, top.neighbourhood)
    if is_alike and type(method) is type(top.method) and not rescale:
        return inputs, False
    if not set(level.variables) <= set(inputs.observed.real.names):
        raise InputError("Its variables are not among those that were chosen.")
    return replace(
        inputs,
        names=list(level.variables),
        method=method,
        neighbourhood=level.neighbourhood or inputs.neighbourhood,
        scaling=method.scaling if isinstance(method.scaling, str) else None,
        known_spreads=saved.spreads(),
    ), rescale
