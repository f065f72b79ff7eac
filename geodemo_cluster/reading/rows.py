"""Rows that are not areas: labels, totals, places with no people, and parts of one area."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..checks import Array, RowNamer, row_number
from ..notes import Note, counted, listed
from .samples import spaced
from .totals import find_totals, texts_of


class Role(IntEnum):
    AREA = 0
    TOTAL = 1
    HEADER = 2
    EMPTY = 3
    PART = 4  # of an area for which another row stands


@dataclass(frozen=True)
class RowRoles:
    roles: Array  # a Role for each row
    stands_for: Array  # for a part, the row whose cluster it takes; otherwise the row itself
    notes: list[Note]

    @property
    def areas(self) -> Array:
        """Whether each row may shape the clusters and the population."""
        return self.roles == Role.AREA


def find_non_areas(
    values: Array,
    population: Array | None = None,
    coords: Array | None = None,
    texts: Mapping[str, Array] | None = None,
    describe_row: RowNamer = row_number,
    headers: Sequence[int] | Array = (),
) -> RowRoles:
    """`values` are counts or rates, and `coords` are NaN where a row has no geometry.

    `texts` are the columns that may hold ids and names, asked for only on a suspicion.
    `headers` are those of `Cells`.
    """
    texts = {} if texts is None else texts
    roles, stands_for = np.zeros(len(values), np.int8), np.arange(len(values))
    if not values.size:
        return RowRoles(roles, stands_for, [])
    roles[np.asarray(headers, np.intp)] = Role.HEADER
    roles[_empty_rows(values, population)] = Role.EMPTY
    notes = []
    if groups := _split_areas(values, population, texts, np.flatnonzero(roles == Role.AREA)):
        for _, rows in groups:
            stands_for[rows] = _most_central(rows, coords)
        roles[stands_for != np.arange(len(values))] = Role.PART
        named = listed(f"'{name}' ({len(rows):,} rows)" for name, rows in groups)
        text = (
            "Counted once, although their values are repeated for each of their parts: "
            f"{named}. Every part has its area's cluster."
        )
        notes.append(Note("data_parts", text, True))
    totals, more = find_totals(values, population, coords, texts, np.flatnonzero(roles == 0))
    roles[totals] = Role.TOTAL
    if totals.size:
        named = _with_names(totals, texts, describe_row)
        text = f"Not classified, for being totals of other rows: {named}."
        notes.append(Note("data_totals", text, True))
    if more:
        text = (
            "The other rows add up to more than their total, so some of them may be subtotals. "
            "Those were not found: filter the table to one level of areas."
        )
        notes.append(Note("data_hidden_totals", text, True))
    if (empty := np.flatnonzero(roles == Role.EMPTY)).size:
        text = (
            f"Not classified, for being empty, with 0 in place of values: "
            f"{counted(len(empty), 'area')} ({listed(map(describe_row, empty.tolist()))})."
        )
        notes.append(Note("data_empty_areas", text, True))
    return RowRoles(roles, stands_for, notes)


def _with_names(rows: Array, texts: Mapping[str, Array], describe_row: RowNamer) -> str:
    columns = [texts_of(np.asarray(texts[name], object)[rows]) for name in texts]
    names = max(columns, key=lambda c: sum(map(str.isalpha, "".join(set(c)))), default=[])
    return listed(
        describe_row(row) + (f" ('{names[i]}')" if names and names[i] else "")
        for i, row in enumerate(rows.tolist())
    )


def _empty_rows(values: Array, population: Array | None) -> Array:
    """Rows of zeros that have no people, or whose zeros no inhabited area comes near."""
    people = np.full(len(values), np.nan) if population is None else population
    rows = np.flatnonzero(people == 0)
    unknown = np.flatnonzero(np.isnan(people))
    unknown = unknown[values[unknown, 0] == 0]
    for field in values.T[1:]:
        unknown = unknown[field[unknown] == 0]
    if not (rows.size or unknown.size):
        return rows
    telling = _far_from_zero(spaced(values)[spaced(people) != 0])
    zero, other = values[rows] == 0, np.abs(values[rows]) > 0
    only_zeros = zero.any(axis=1) & ~other.any(axis=1)
    mostly_zeros = (zero[:, telling].sum(axis=1) > 1) & (zero.sum(axis=1) > other.sum(axis=1))
    rows = rows[only_zeros | mostly_zeros]
    # With no population to go by, the zeros must be many, or else be found in hardly any other row.
    if unknown.size and (len(telling) < 4 or values.shape[1] < 10):
        zeros = np.count_nonzero(values[:, telling] == 0, axis=0) - len(rows)
        if np.count_nonzero(zeros < 1.1 * len(unknown)) < 2:
            return rows
    return np.concatenate([rows, unknown])


def _far_from_zero(sample: Array) -> list[int]:
    fields = []
    for j, field in enumerate(sample[(np.abs(sample) > 0).any(axis=1)].T):
        field = np.sort(field[~np.isnan(field)])
        varied = np.count_nonzero(np.diff(field)) >= 10
        if varied and field[len(field) // 50] > 0.1 * field[len(field) // 2] > 0:
            fields.append(j)
    return fields


def _twins(values: Array, population: Array | None, rows: Array) -> tuple[Array, Array]:
    """Those of `rows` that equal another in every number, with a key that equal rows share."""
    columns = [*values.T] if population is None else [population, *values.T]
    keys, filled = np.zeros(len(rows), np.uint64), np.zeros(len(rows), bool)
    for j, column in enumerate(columns):
        part = column[rows].astype(float) + 0.0
        absent = np.isnan(part)
        part[absent] = np.nan
        filled |= ~absent & (population is None or j > 0)
        keys = (keys ^ part.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
        if j in (3, 11, 27, len(columns) - 1):
            ordered = np.sort(keys)
            repeated = np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]])
            rows, keys, filled = rows[repeated], keys[repeated], filled[repeated]
            if not rows.size:
                break
    return rows[filled], keys[filled]


def _split_areas(
    values: Array, population: Array | None, texts: Mapping[str, Array], areas: Array
) -> list[tuple[str, list[int]]]:
    """The id and the rows of each area that is repeated. Equal numbers alone prove nothing."""
    rows, keys = _twins(values, population, areas)
    best: list[tuple[str, list[int]]] = []
    peopled = population is not None and len(np.unique(population[rows][population[rows] > 99])) > 9
    most_ids = 4  # fewer are classes, not ids
    for name in texts if rows.size else ():
        column = np.asarray(texts[name], object)
        groups: dict[tuple[str, int], list[int]] = {}
        for row, id_, key in zip(rows.tolist(), texts_of(column[rows]), keys.tolist(), strict=True):
            groups.setdefault((id_, key), []).append(row)
        split = [(id_, group) for (id_, _), group in groups.items() if id_ and len(group) > 1]
        if not split:
            continue
        uses = Counter(filter(None, texts_of(column[areas])))
        # An id repeats only with the same numbers, and most ids name one row or one population.
        agrees = sum(len(group) - 1 for _, group in split) >= 0.9 * (uses.total() - len(uses))
        single = 2 * sum(count == 1 for count in uses.values()) >= len(uses)
        if agrees and (single or peopled) and len(uses) > most_ids:
            best, most_ids = split, len(uses)
    return best


def _most_central(rows: list[int], coords: Array | None) -> int:
    placed = [] if coords is None else [row for row in rows if not np.isnan(coords[row, 0])]
    if coords is None or not placed:
        return rows[0]
    return placed[int(np.argmin(((coords[placed] - coords[placed].mean(axis=0)) ** 2).sum(axis=1)))]
