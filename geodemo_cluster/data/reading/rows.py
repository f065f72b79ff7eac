"""Rows that are not areas: labels, totals, places with no people, and parts of one area.

Only numbers prove that. A row that merely looks like one of these stays an area, and is named.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from ...checks import Array, RowNamer, row_number
from ...notes import Note, counted, listed
from .fields import names_a_code
from .samples import spaced
from .suspect_totals import suspect_totals
from .totals import find_totals, texts_of
from .words import USE_ASSEMBLE

Group = tuple[str, list[int]]  # an area's id, and the rows of its parts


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

    @classmethod
    def all_areas(cls, count: int, headers: Sequence[int] | Array = ()) -> "RowRoles":
        roles = np.zeros(count, np.int8)
        roles[np.asarray(headers, np.intp)] = Role.HEADER
        return cls(roles, np.arange(count), [])

    def centred(self, coords: Array) -> "RowRoles":
        """With the most central part of each split area standing for it."""
        roles, stands_for = self.roles.copy(), self.stands_for.copy()
        groups: dict[int, list[int]] = {}
        for row in np.flatnonzero(roles == Role.PART).tolist():
            groups.setdefault(stands_for[row], [stands_for[row]]).append(row)
        for rows in groups.values():
            stands_for[rows] = central = _most_central(rows, coords)
            roles[rows], roles[central] = Role.PART, Role.AREA
        return replace(self, roles=roles, stands_for=stands_for)


def find_non_areas(
    values: Array,
    population: Array | None = None,
    unplaced: Array | None = None,
    texts: Mapping[str, Array] | None = None,
    describe_row: RowNamer = row_number,
    headers: Sequence[int] | Array = (),
    familiar: Array | None = None,
) -> RowRoles:
    """Find each row's role. `values` are counts or rates, and `unplaced` rows have no geometry.

    `texts` are the columns that may hold ids and names, asked for only on a suspicion.
    `headers` are those of `Cells`. `familiar` marks rows that are like the areas of an earlier fit,
    and that a small table must not cast doubt on.
    """
    texts = {} if texts is None else texts
    found = RowRoles.all_areas(len(values), headers)
    if not values.size:
        return found
    roles, doubts = found.roles, []
    if population is not None:
        roles[_empty_rows(values, population, familiar)] = Role.EMPTY
    groups = _split_areas(values, population, texts, np.flatnonzero(found.areas))
    if population is None:
        doubts += _doubts_without_population(values, groups, describe_row)
        groups = []
    _join_parts(found, groups)
    rows = np.flatnonzero(found.areas)
    totals, more = find_totals(values, population, unplaced, texts, rows, familiar)
    roles[totals] = Role.TOTAL
    roles[roles[found.stands_for] == Role.TOTAL] = Role.TOTAL
    if more:
        text = (
            "The other rows add up to more than their total, so some of them may be subtotals. "
            f"Those were not found. Filter the table to one level of areas, or {USE_ASSEMBLE}"
        )
        doubts.append(Note("data_hidden_totals", text, True))
    suspects = suspect_totals(values, population, unplaced, texts, np.flatnonzero(found.areas))
    if suspects.size:
        text = (
            "Kept as areas, although they look like totals, since no sum proves it: "
            f"{_with_names(suspects, texts, describe_row)}. If they are, filter them out, "
            f"or {USE_ASSEMBLE}"
        )
        doubts.append(Note("data_suspect_totals", text, True))
    return replace(found, notes=_notes(roles, groups, texts, describe_row) + doubts)


def recall_non_areas(
    known: Array,
    values: Array,
    population: Array | None,
    texts: Mapping[str, Array],
    describe_row: RowNamer = row_number,
) -> RowRoles:
    """Take over the roles that an earlier run wrote down.

    A part whose numbers differ from its area's is an area, as is an empty row that has people.
    """
    parts = known == Role.PART
    is_area = parts if population is None else parts | ((known == Role.EMPTY) & (population > 0))
    found = RowRoles(np.where(is_area, Role.AREA, known), np.arange(len(known)), [])
    groups: list[Group] = []
    if parts.any():
        rows, keys = _twins(values, population, np.flatnonzero(found.areas), with_blanks=True)
        # Of the columns that tell the whole areas apart, the ids gather the most parts.
        for name in texts:
            column = np.asarray(texts[name], object)
            uses = Counter(texts_of(column[known == Role.AREA]))
            if 2 * len(uses) > uses.total():
                own = _by_id(column, rows, keys)
                own = [(id_, g) for id_, g in own if uses[id_] <= 1 and parts[g].any()]
                groups = max(groups, own, key=_extra_rows)
    _join_parts(found, groups)
    return replace(found, notes=_notes(found.roles, groups, texts, describe_row))


def _extra_rows(groups: list[Group]) -> int:
    return sum(len(rows) - 1 for _, rows in groups)


def _spell_groups(groups: list[Group]) -> str:
    return listed(f"'{name}' ({len(rows):,} rows)" for name, rows in groups)


def _doubts_without_population(
    values: Array, groups: list[Group], describe_row: RowNamer
) -> list[Note]:
    """Name the rows that a population could prove to be parts, or empty."""
    notes = []
    if groups:
        text = (
            "Counted separately, although they repeat an id and its values: "
            f"{_spell_groups(groups)}. If they are the parts of one area, give the population."
        )
        notes.append(Note("data_suspect_parts", text, True))
    zeros = np.arange(len(values))
    for field in values.T:
        zeros = zeros[field[zeros] == 0]
    if zeros.size and len(_far_from_zero(spaced(values))) > 1:
        text = (
            f"Clustered as they stand, although every value is 0: {counted(len(zeros), 'area')} "
            f"({listed(map(describe_row, zeros.tolist()))}). If nobody lives there, give the "
            "population, and they will be set aside."
        )
        notes.append(Note("data_suspect_empty", text, True))
    return notes


def _join_parts(found: RowRoles, groups: list[Group]) -> None:
    for _, (first, *others) in groups:
        found.roles[others], found.stands_for[others] = Role.PART, first


def _notes(
    roles: Array, groups: list[Group], texts: Mapping[str, Array], describe_row: RowNamer
) -> list[Note]:
    found = {}
    if groups:
        found["data_parts"] = (
            "Counted once, although their values are repeated for each of their parts: "
            f"{_spell_groups(groups)}. Every part has its area's result."
        )
    if (totals := np.flatnonzero(roles == Role.TOTAL)).size:
        named = _with_names(totals, texts, describe_row)
        found["data_totals"] = f"Set aside, for being totals of other rows: {named}."
    if (empty := np.flatnonzero(roles == Role.EMPTY)).size:
        found["data_empty_areas"] = (
            f"Set aside, for being empty, with 0 in place of values: "
            f"{counted(len(empty), 'area')} ({listed(map(describe_row, empty.tolist()))})."
        )
    remedy = "If that is wrong, choose to treat every row as an area."
    return [Note(code, f"{text} {remedy}", True) for code, text in found.items()]


def _with_names(rows: Array, texts: Mapping[str, Array], describe_row: RowNamer) -> str:
    columns = [texts_of(np.asarray(texts[name], object)[rows]) for name in texts]
    names = max(columns, key=lambda c: sum(map(str.isalpha, "".join(set(c)))), default=[])
    return listed(
        describe_row(row) + (f" ('{names[i]}')" if names and names[i] else "")
        for i, row in enumerate(rows.tolist())
    )


def _empty_rows(values: Array, population: Array, familiar: Array | None) -> Array:
    """Rows with no people, and with 0 in place of their values."""
    rows = np.flatnonzero(population == 0)
    if not rows.size:
        return rows
    telling = _far_from_zero(spaced(values)[spaced(population) != 0])
    zero, other = values[rows] == 0, np.abs(values[rows]) > 0
    only_zeros = zero.any(axis=1) & ~other.any(axis=1)
    mostly_zeros = (zero[:, telling].sum(axis=1) > 1) & (zero.sum(axis=1) > other.sum(axis=1))
    if familiar is not None:
        mostly_zeros &= ~familiar[rows]
    return rows[only_zeros | mostly_zeros]


def _far_from_zero(sample: Array) -> list[int]:
    fields = []
    for j, field in enumerate(sample[(np.abs(sample) > 0).any(axis=1)].T):
        field = np.sort(field[~np.isnan(field)])
        varied = np.count_nonzero(np.diff(field)) >= 10
        if varied and field[len(field) // 50] > 0.1 * field[len(field) // 2] > 0:
            fields.append(j)
    return fields


def _twins(
    values: Array, population: Array | None, rows: Array, with_blanks: bool = False
) -> tuple[Array, Array]:
    """Those of `rows` that equal another in every number, with a key that equal rows share."""
    columns = [*values.T] if population is None else [population, *values.T]
    keys, filled = np.zeros(len(rows), np.uint64), np.full(len(rows), with_blanks)
    for j, column in enumerate(columns):
        part = column[rows].astype(float) + 0.0
        absent = np.isnan(part)
        part[absent] = np.nan
        filled |= ~absent & (population is None or j > 0)
        keys = (keys ^ part.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
        if j in (3, 11, 27, len(columns) - 1):
            _, kind, uses = np.unique(keys, return_inverse=True, return_counts=True)
            repeated = uses[kind] > 1
            rows, keys, filled = rows[repeated], keys[repeated], filled[repeated]
            if not rows.size:
                break
    return rows[filled], keys[filled]


def _split_areas(
    values: Array, population: Array | None, texts: Mapping[str, Array], areas: Array
) -> list[Group]:
    """The id and the rows of each area that is repeated. Equal numbers alone prove nothing."""
    if population is not None:
        areas = areas[population[areas] > 0]
    rows, keys = _twins(values, population, areas)
    best: list[Group] = []
    peopled = population is not None and len(np.unique(population[rows][population[rows] > 99])) > 9
    for name in texts if rows.size else ():
        column = np.asarray(texts[name], object)
        split = _by_id(column, rows, keys)
        # Beside so few fields, a number may be a copy or a rank of one of them.
        may_follow = values.shape[1] < 3 and not names_a_code(name)
        if not split or (may_follow and all(id_.lstrip("-").isdigit() for id_, _ in split)):
            continue
        uses = Counter(filter(None, texts_of(column[areas])))
        # An id repeats only with the same numbers, and most ids name one row or one population.
        agrees = _extra_rows(split) >= 0.9 * (uses.total() - len(uses))
        # In a large table, a class has many sets of rows whose few numbers are equal by chance.
        agrees &= 2 * len({id_ for id_, _ in split}) >= len(split)
        single = 2 * sum(count == 1 for count in uses.values()) >= len(uses)
        if agrees and (single or peopled) and len(uses) > 4:  # fewer are classes, not ids
            best = max(best, split, key=_extra_rows)
    return best


def _by_id(ids: Array, rows: Array, keys: Array) -> list[Group]:
    """Those of `rows` that share both their id and their key."""
    groups: dict[tuple[str, int], list[int]] = {}
    texts = texts_of(ids[rows])
    if len(set(texts)) == len(texts):
        return []
    for row, id_, key in zip(rows.tolist(), texts, keys.tolist(), strict=True):
        groups.setdefault((id_, key), []).append(row)
    return [(id_, group) for (id_, _), group in groups.items() if id_ and len(group) > 1]


def _most_central(rows: list[int], coords: Array) -> int:
    placed = [row for row in rows if not np.isnan(coords[row, 0])]
    if not placed:
        return rows[0]
    return placed[int(np.argmin(((coords[placed] - coords[placed].mean(axis=0)) ** 2).sum(axis=1)))]


ROLE_STATUS = {
    Role.TOTAL: "total",
    Role.HEADER: "header",
    Role.EMPTY: "empty area",
    Role.PART: "part of an area",
}
