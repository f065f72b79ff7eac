"""Dividing each cluster again, into nested groups with codes such as 1, 1a and 1a1."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from string import ascii_lowercase

import numpy as np

from ..checks import Array, check_whole
from ..compute import progress
from ..compute.threads import in_parallel
from ..data.read_table import read_table
from ..data.table import Table, TableLike
from ..engine.classification import Classification
from ..engine.dataset import Dataset
from ..engine.estimator import Estimator
from ..engine.screening import Status
from ..errors import CollapseError, InputError
from ..notes import Note, counted, listed
from ..weights import Weights
from ..weights.tables import WeightsLike

MAX_SUBGROUPS = len(ascii_lowercase)
NOTES_ON_ALL_AREAS = ("data_", "backend")  # how the codes of such notes start


@dataclass(frozen=True)
class Subdivision:
    """One level of groups. Arrays have an entry for each area.

    Attributes
    ----------
    codes, parents : list of str
        Each group's code, and its parent's.
    labels, runners_up : ndarray
        Positions in `codes`, or -1.
    certainty, entropy : ndarray
        Of the memberships within the area's parent.
    status : ndarray
    notes : list of Note
    """

    codes: list[str]
    parents: list[str]
    labels: Array
    runners_up: Array
    certainty: Array
    entropy: Array
    status: Array
    notes: list[Note]


def subdivide(
    model: Estimator, X: TableLike, parents: Iterable[object], weights: WeightsLike | None = None
) -> Subdivision:
    """Fit `model` within each parent, on that parent's own scaling.

    `AreaClassifier` also keeps the fits, so that subgroups can be applied to other areas.

    Parameters
    ----------
    model : estimator
        Its `n_clusters` is the number of subgroups, up to 26. A parent with too few distinct areas
        stays whole, with a note.
    X : array or data frame of shape (areas, fields)
    parents : sequence
        Any codes. None, NaN and -1 are no parent. Whole numbers that start from 0, as `labels_`
        do, are numbered from 1.
    weights : Weights or libpysal graph, optional

    Returns
    -------
    Subdivision

    Examples
    --------
    >>> from geodemo_cluster import KMeans
    >>> subdivide(KMeans(2), [1, 2, 8, 9], [0, 0, 1, 1]).codes
    ['1a', '1b', '2a', '2b']
    """
    check_whole(model.n_clusters, "The number of subgroups", 2, MAX_SUBGROUPS)
    model.check_parameters()
    table, (names, of_area) = read_table(X), index_codes(parents)
    if len(of_area) != len(table.values) or not names:
        raise InputError("Every area needs a parent or None, and some must have a parent.")
    if names[0] == "0" and all(map(str.isdecimal, names)):
        names = [str(int(name) + 1) for name in names]
    if model.uses_geography and weights is None:
        raise InputError("This method needs spatial weights for the same areas.")
    links = Dataset.from_arguments(table, weights).weights if model.uses_geography else None
    counts = [model.n_clusters] * len(names)
    found = fit_subgroups(model.with_plain_seed(), table, links, names, of_area, counts)[0]
    return replace(found, notes=[*table.notes, *found.notes])


def fit_subgroups(
    method: Estimator,
    table: Table,
    weights: Weights | None,
    parents: list[str],
    of_area: Array,
    counts: Sequence[int],
    least_size: int = 0,
    sample_weight: Array | None = None,
) -> tuple[Subdivision, dict[str, Estimator]]:
    """Fit the method within each parent.

    A parent gets the most subgroups, up to its count, that all have `least_size` areas.
    """
    wanted = dict(zip(parents, counts, strict=True))
    fitted: dict[str, Estimator] = {}
    refusals: dict[str, Note] = {}

    def fit(parent: str, inside: Array) -> Classification | None:
        max_count = (
            min(wanted[parent], inside.sum() // least_size) if least_size else wanted[parent]
        )
        for count in range(max_count, 1, -1):
            try:
                model = method.clone(n_clusters=count)
                model.fit_quietly(
                    table, weights=weights, sample_weight=sample_weight, context=inside
                )
            except (InputError, CollapseError) as error:
                if least_size and count > 2:
                    continue
                refusals[parent] = Note("undivided", f"Cluster {parent} stays whole. {error}", True)
                return None
            if model.result_.sizes().min() >= least_size:
                fitted[parent] = model.without_results()
                return model.result_
        return None

    found = _join_parents(table, parents, of_area, fit, fitted)
    models, notes, fewer = {p: fitted[p] for p in parents if p in fitted}, list[Note](), []
    for parent in parents:
        if parent in refusals:
            notes.append(refusals[parent])
            continue
        for note in models[parent].notes_ if parent in models else ():
            if not note.code.startswith(NOTES_ON_ALL_AREAS):
                notes.append(replace(note, text=f"Cluster {parent}: {note.text}"))
        if (count := found.parents.count(parent)) < wanted[parent]:
            fewer.append(f"{parent} ({count})")
    if fewer:
        text = f"So that each has at least {counted(least_size, 'area')}, there are fewer subgroups"
        notes.append(Note("fewer_subgroups", f"{text} in {listed(fewer, 30)}."))
    return replace(found, notes=notes), models


def apply_subgroups(
    models: dict[str, Estimator],
    table: Table,
    weights: Weights | None,
    parents: list[str],
    of_area: Array,
) -> Subdivision:
    """Give each area its subgroup from its parent's fitted model."""

    def classify(parent: str, inside: Array) -> Classification | None:
        model = models.get(parent)
        if model is None:
            return None
        present = ~np.isnan(table.values[inside][:, model.fitted_.scaler.used])
        if not (present.mean(axis=1) >= 0.5).any():
            return None
        return model.classify(table, weights=weights, context=inside)

    return _join_parents(table, parents, of_area, classify, models)


def _join_parents(
    table: Table,
    parents: list[str],
    of_area: Array,
    divide: Callable[[str, Array], Classification | None],
    models: dict[str, Estimator],
) -> Subdivision:
    """Join the results within all the parents into one level.

    `divide` gives the result within a parent, or None. It may add to `models`, and it runs for
    several parents at once.
    """

    def divided(index: int) -> Classification | None:
        with progress.stage(index / len(parents), (index + 1) / len(parents)):
            result = divide(parents[index], of_area == index)
        return result and result.take(np.flatnonzero(of_area == index))

    results = in_parallel(divided, range(len(parents)))
    n = len(of_area)
    (labels, runners_up), (certainty, entropy) = np.full((2, n), -1), np.full((2, n), np.nan)
    status, codes, parent_of = np.full(n, Status.NO_PARENT), list[str](), list[str]()
    for index, (parent, result) in enumerate(zip(parents, results, strict=True)):
        inside, first = of_area == index, len(codes)
        count = models[parent].n_clusters if parent in models else 1
        if result is not None:
            rows = np.flatnonzero(inside)
            done, status[inside] = result.classified, result.status
            labels[rows[done]] = first + result.labels[done]
            runners_up[rows[done]] = first + result.runners_up[done]
            certainty[rows], entropy[rows] = result.certainty, result.entropy
        elif count == 1:
            present = (~np.isnan(table.values[inside])).mean(axis=1)
            status[inside] = np.select(
                [present == 1, present >= 0.5],
                [Status.COMPLETE, Status.PARTIAL],
                Status.TOO_FEW_VALUES,
            )
            done = inside & (status <= Status.PARTIAL)
            labels[done], certainty[done], entropy[done] = first, 1, 0
        else:
            status[inside] = Status.TOO_FEW_VALUES
        codes += child_codes(parent, count)
        parent_of += [parent] * count
    if len(set(codes)) < len(codes):
        raise InputError("The parents' codes are too alike: their subgroups would share a code.")
    return Subdivision(codes, parent_of, labels, runners_up, certainty, entropy, status, [])


def child_codes(parent: str, count: int) -> list[str]:
    """Make the codes of a parent's children: 1a and 1b for 1, or 1a1 and 1a2 for 1a."""
    if parent[-1].isdecimal():
        return [parent + letter for letter in ascii_lowercase[:count]]
    return [f"{parent}{number}" for number in range(1, count + 1)]


def code_order(code: str) -> list[tuple[int, int | str]]:
    """Make a key that sorts 2 before 10, and 1a2 before 1a10."""
    return [(0, int(part)) if part.isdecimal() else (1, part) for part in re.split(r"(\d+)", code)]


def format_code(value: object) -> str:
    """Write a cell's value as a group's code, which is empty for no cluster."""
    if isinstance(value, Real):
        number = float(value)
        if number == -1 or number != number:
            return ""
        return str(int(number)) if number % 1 == 0 else str(value)
    return "" if value is None or repr(value) == "<NA>" else str(value).strip()


def read_codes(values: Iterable[object]) -> dict[object, str]:
    """Give each distinct value its code. A table with NULLs may have been saved with 1.0 for 1."""
    return {value: re.sub(r"^(\d+)[.,]0+$", r"\1", format_code(value)) for value in set(values)}


def index_codes(values: Iterable[object], max_codes: int = 1000) -> tuple[list[str], Array]:
    """List the distinct codes in order, and each value's position among them, or -1."""
    texts = [format_code(value) for value in values]
    names = sorted(set(texts) - {""}, key=lambda code: (code_order(code), code))
    if len(names) > max_codes:
        raise InputError(
            f"The cluster field has {len(names):,} different values. The limit is {max_codes:,}."
        )
    positions = {name: index for index, name in enumerate(names)}
    return names, np.array([positions.get(text, -1) for text in texts], int)
