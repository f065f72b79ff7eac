"""Which areas and fields take part in a fit, and what the user should know about the rest."""

from collections.abc import Iterable
from enum import IntEnum
from itertools import compress

import numpy as np

from ..checks import Array
from ..data.table import Table
from ..errors import InputError
from ..notes import Note, counted, listed
from .passes import over_rows, summarise, varies
from .scaling import Scaler, Scaling, fit_scaler


class Status(IntEnum):
    """Whether an area was classified, and if not, why."""

    COMPLETE = 0
    PARTIAL = 1  # fitted and classified with the values it has
    TOO_FEW_VALUES = 2
    OUTSIDE_CONTEXT = 3
    NO_PARENT = 4  # in a subdivision


def choose_scaler(table: Table, weights: Array, scaling: Scaling) -> tuple[Scaler, list[Note]]:
    """Fit the scaling to the areas that have weight, and at least half of the values."""
    values, names = table.values, np.array([f"'{name}'" for name in table.names])
    rows = np.flatnonzero(weights > 0)
    if not rows.size:
        raise InputError(
            "Every area has a weight or a context of zero, so there is nothing to fit."
        )
    found = summarise(values, weights)
    candidates, enough = varies(found.low, found.high), weights > 0

    def mark(part: Array, block: Array) -> None:
        missing = np.isnan(block)
        counts = np.count_nonzero(missing & candidates, axis=1) if missing.any() else 0
        enough[part] = 2 * counts <= candidates.sum()

    if found.has_gaps:
        over_rows(mark, values, rows)
    if not enough.any():
        culprits = _by_missing_count(table, np.isnan(values[rows]).sum(axis=0) * candidates)
        raise InputError(f"No area has half of the values. Leave out some of {culprits}.")
    known = found if enough[rows].all() else None
    scaler = fit_scaler(values, weights * enough, candidates, scaling, known)
    if not scaler.used.size:
        raise InputError(
            f"The areas do not differ in {listed(names)}. Choose a field whose values vary."
        )
    notes = list(table.notes)
    empty = np.isnan(found.low)
    constant = np.setdiff1d(np.flatnonzero(~empty), scaler.used)
    if constant.size:
        notes.append(
            Note("data_constant", f"Ignored for being constant: {listed(names[constant])}.")
        )
    empty[empty] = ~np.isnan(values[:, empty]).all(axis=0)  # the reading names the others
    if empty.any():
        text = f"Ignored for having no values in the areas that count: {listed(names[empty])}."
        notes.append(Note("data_empty_fields", text, True))
    return scaler, notes


def missing_notes(table: Table, scaler: Scaler | None, status: Array) -> list[Note]:
    """A warning that counts the missing values in the fields that `scaler` uses, or in all."""
    partial, lost = status == Status.PARTIAL, status == Status.TOO_FEW_VALUES
    if not (partial | lost).any():
        return []
    counts = np.zeros(len(table.names), int)
    used = slice(None) if scaler is None else scaler.used
    counts[used] = np.isnan(table.values[partial | lost][:, used]).sum(axis=0)
    text = (
        f"Values are missing in {counted(partial.sum() + lost.sum(), 'area')}. "
        f"Classified from the values present: {partial.sum():,}. With fewer than half of the "
        f"values, and so no cluster: {lost.sum():,}. Missing in {_by_missing_count(table, counts)}."
    )
    return [Note("data_missing", text, True)]


def _by_missing_count(table: Table, counts: Array) -> str:
    """List the fields that have missing values, with their counts, worst first."""
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return listed((f"'{table.names[j]}' ({counts[j]:,})" for j in worst), max_items=20)


def check_distinct(X: Array, weights: Array, n_clusters: int) -> None:
    """Refuse data with fewer distinct areas than clusters."""
    found = count_distinct(compress(X, weights > 0), n_clusters)
    if found < n_clusters:
        raise InputError(
            f"{n_clusters} clusters need as many distinct areas, and there are {found}. "
            "Ask for fewer clusters, or choose other fields."
        )


def count_distinct(rows: Iterable[Array], enough: int) -> int:
    """The number of distinct rows, counted until there are `enough`."""
    seen: set[bytes] = set()
    for row in rows:
        seen.add((row + 0.0).tobytes())
        if len(seen) >= enough:
            break
    return len(seen)
