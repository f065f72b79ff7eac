"""Editing a classification after its fit: merging and splitting groups, and moving areas.

Each function returns a new `Assignment` and leaves the old one whole, so keeping that is undo.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import combinations

import numpy as np

from ..checks import Array
from ..data.table import Table
from ..engine.screening import Status
from ..errors import CollapseError, InputError
from ..methods.kmeans import KMeans
from ..notes import Note, counted, listed
from .assignment import Assignment
from .edit_steps import Centres, Code, Merge, Split
from .level import Level
from .regrouping import free_code, locate
from .replay import centres_of, holding, scale_of, settled, stepped
from .scheme import Edits, Scheme

EDITED = "edited"  # the code of the note that counts the merges and splits
MOVED = Note(
    "moved",
    "Some areas were moved to other groups by hand. Applying the classification does not repeat "
    "those moves.",
)


def merge_groups(found: Assignment, codes: Sequence[Code]) -> Assignment:
    """Make one group of several that have one parent, and number its groups again without a gap.

    It has all their areas and lower groups, and their summed memberships.
    """
    if isinstance(codes, str | int) or len(set(map(str, codes))) < 2:
        raise InputError("Give the codes of at least two groups to merge, such as [1, 3].")
    own = (level.groups[k].code for level, k in (locate(found.scheme.levels, c) for c in codes))
    return redescribed(with_step(found, Merge(tuple(own))))


def split_group(found: Assignment, code: Code) -> Assignment:
    """Divide a group in two. The larger half keeps the code, and the other takes the next free one.

    Its lower groups stay whole, and are shared between the halves. Without any, k-means divides it.
    """
    scheme = found.scheme
    level, position = locate(scheme.levels, code)
    require_fitted(level)
    group, scale = level.groups[position], scale_of(scheme, level)
    inside, spreads = found.labels[level.number] == position, np.array(list(scale.values()))
    values, leaving = found.observed.table(list(scale)).values[inside], list[Code]()
    refusal = f"Cluster {code} cannot be split, since it has too few areas that differ."
    parent = str(group.code)
    for lower in (each for each in scheme.levels if each.number > level.number):
        if len(children := lower.children(parent)) > 1:
            own = found.labels[lower.number][inside] - lower.groups.index(children[0])
            means = np.array([_means(values[own == k]) for k in range(len(children))])
            sizes = np.bincount(own[own >= 0], minlength=len(children))
            if np.count_nonzero(sizes) < 2:
                raise InputError(f"{refusal} Merge its empty groups first.")
            leaves = _best_halves((means - _means(values)) / spreads, sizes)
            leaving = [child.code for child, goes in zip(children, leaves, strict=True) if goes]
            centres = np.array([_means(values[(own >= 0) & (leaves[own] == s)]) for s in (0, 1)])
            break
        parent = str(children[0].code)
    else:
        try:
            model = KMeans(2, scaling=tuple(scale.values()), random_state=0)
            centres = model.fit_quietly(Table(values, list(scale))).centers_
        except (InputError, CollapseError):
            raise InputError(refusal) from None
    halves = Centres(tuple(scale), tuple(scale.values()), tuple(map(tuple, centres.tolist())))
    new_code = free_code([each.code for each in level.children(group.parent)], group.parent)
    return redescribed(with_step(found, Split(group.code, new_code, tuple(leaving), halves)))


def _means(values: Array) -> Array:
    """Find each column's mean, leaving out missing values. NaN if it has none."""
    counts = np.count_nonzero(values == values, axis=0)
    return np.nansum(values, axis=0) / np.where(counts, counts, np.nan)


def _best_halves(points: Array, sizes: Array) -> Array:
    """Share weighted points between two halves that lie far apart, and mark the smaller half.

    This is k-means from every pair of points as its start.
    """
    points, best, widest = np.nan_to_num(points), np.zeros(len(sizes), bool), -1.0
    for first, second in combinations(np.flatnonzero(sizes), 2):
        leaves, centres = np.arange(len(sizes)) == second, points[[first, second]]
        for _ in sizes:
            nearer = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1) == 1
            leaves = nearer if sizes[nearer].any() and sizes[~nearer].any() else leaves
            centres = np.array([np.average(points[s], 0, sizes[s]) for s in (~leaves, leaves)])
        counts = float(sizes[~leaves].sum()), float(sizes[leaves].sum())
        between = counts[0] * counts[1] * ((centres[0] - centres[1]) ** 2).sum()
        if between > widest:
            best, widest = leaves if counts[1] <= counts[0] else ~leaves, between
    return best


def move_areas(found: Assignment, rows: Array, code: Code) -> Assignment:
    """Put the areas in some rows of the table into a group, at any level.

    Below that level, each joins the nearest group. One that changes its cluster belongs wholly to
    the new one, and has the old one as its runner-up. The model does not hold moves.
    """
    level, position = locate(found.scheme.levels, code)
    areas = found.observed.stand_ins[rows]
    if not (areas >= 0).any():
        raise InputError("None of these rows is an area with data, so nothing can be moved.")
    targets = found.labels[level.number].copy()
    targets[areas[areas >= 0]] = position
    return redescribed(relabelled_areas(found, level, targets))


def relabelled_areas(found: Assignment, level: Level, targets: Array) -> Assignment:
    """Give the areas other groups at one level, and bring the other levels into line."""
    scheme, moved = found.scheme, targets != found.labels[level.number]
    labels = {
        number: np.where(
            moved & ((targets >= 0) | (number == level.number)), new, found.labels[number]
        )
        for number, new in scheme.down_to(level.number).labels_upwards(targets).items()
    }
    for lower in (each for each in scheme.levels if each.number > level.number):
        above = labels[lower.number - 1]
        upwards = scheme.down_to(lower.number).labels_upwards(np.arange(len(lower.groups)))
        parents, own = upwards[lower.number - 1], found.labels[lower.number].copy()
        strays = np.where(own >= 0, parents[own] != above, moved)
        own[strays] = -1
        for parent in np.unique(above[strays & (above >= 0)]):
            children, joining = np.flatnonzero(parents == parent), strays & (above == parent)
            centres = centres_of(scheme, lower, [lower.groups[k] for k in children])
            own[joining] = children[centres.distances(found.observed)[joining].argmin(axis=1)]
        labels[lower.number] = own
    top = scheme.levels[0]
    before, after, model = found.labels[top.number], labels[top.number], found.model
    if (rows := np.flatnonzero(before != after)).size:
        require_fitted(top)
    if found.top is not None and rows.size:
        result, has_cluster = found.top, after[rows] >= 0
        whole = np.where(
            has_cluster[:, None], after[rows, None] == np.arange(len(top.groups)), np.nan
        )
        by_cluster = {name: values.copy() for name, values in result.by_cluster.items()}
        for name in by_cluster.keys() & {"memberships", "lower", "upper"}:
            by_cluster[name][rows] = whole
        status, second = result.status.copy(), result.runners_up.copy()
        status[rows] = np.where(
            has_cluster, status[rows].clip(max=Status.PARTIAL), Status.TOO_FEW_VALUES
        )
        second[rows] = np.where(has_cluster, before[rows], -1)
        model = holding(
            scheme, replace(result, status=status, by_cluster=by_cluster), after, second
        )
    if moved.any():
        scheme = _with_note(scheme, MOVED)
    return replace(found, scheme=scheme, labels=labels, model=model, lowest=None, scaled=None)


def require_fitted(level: Level) -> None:
    """Stop at a level that was read from a field, which is the user's own data."""
    if level.method is None:
        raise InputError(
            f"These clusters were read from the field '{level.source}', and hold no fit that could "
            "follow an edit. Build a classification to edit."
        )


def with_step(found: Assignment, step: Merge | Split) -> Assignment:
    """Take the areas through a step, and record it in the classification."""
    after = stepped(found, step)
    return replace(after, scheme=recorded(found.scheme, step, after.scheme.levels))


def recorded(scheme: Scheme, step: Merge | Split, levels: tuple[Level, ...]) -> Scheme:
    """Add a step to a classification's edits, with the levels that it leads to."""
    require_fitted(
        locate(scheme.levels, step.codes[0] if isinstance(step, Merge) else step.code)[0]
    )
    fitted = scheme.edits.fitted if scheme.edits else tuple(map(_without_words, scheme.levels))
    earlier = (_without_words(each) if isinstance(each, Level) else each for each in scheme.steps)
    steps = (*earlier, step)
    counts = {"merge": Merge, "split": Split}
    made = ((sum(isinstance(s, kind) for s in steps), noun) for noun, kind in counts.items())
    text = f"Edited after the fit, with {listed(counted(*each) for each in made if each[0])}."
    edited = replace(scheme, levels=levels, edits=Edits(fitted, steps, levels[-1].number))
    return _with_note(edited, Note(EDITED, text))


def _without_words(level: Level) -> Level:
    """Drop a level's names and descriptions, which must not outlive their groups in a file."""
    groups = (
        replace(group, name="", replaced_name=None, description="", whereabouts="")
        for group in level.groups
    )
    return replace(level, groups=tuple(groups))


def _with_note(scheme: Scheme, note: Note) -> Scheme:
    return replace(scheme, notes=(*(own for own in scheme.notes if own.code != note.code), note))


def redescribed(found: Assignment) -> Assignment:
    """Work out the figures of edited groups, and draft the names and colours that they lack."""
    observed, codes = copy(found.observed), (EDITED, MOVED.code)
    observed.notes = [note for note in found.notes if note.code not in codes]
    observed.note(note for note in found.scheme.notes if note.code in codes)
    return settled(replace(found, observed=observed).described())
