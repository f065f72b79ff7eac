"""Joining origin-destination tables to areas by id, even ids that a spreadsheet has changed."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, RowNamer, as_amounts, row_number
from ..compute.libraries import Sparse, sparse_from_entries
from ..data.read_table import read_column
from ..docstrings import documented
from ..errors import InputError
from ..notes import Note, counted, listed
from .shared_docs import PARAMETERS

NO_WAY = ";inf;Inf;Infinity;∞"  # distances that mean no link, as no-data codes
WHOLE = re.compile(r"(\d+)(?:[.,]0*)?", re.ASCII)
SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?e\+\d+", re.ASCII)


@documented(PARAMETERS)
def flow_matrix(
    ids: Collection[Hashable],
    origins: Collection[Hashable],
    destinations: Collection[Hashable],
    amounts: ArrayLike,
    describe_row: RowNamer = row_number,
) -> tuple[Sparse, list[Note]]:
    """A sparse matrix of flows between the areas `ids`, and notes. Repeated pairs add up.

    Parameters
    ----------
    amounts : array
        The flow in each row of the table.

    Returns
    -------
    matrix : sparse matrix of shape (n_areas, n_areas)
    notes : list of Note
        On rows and ids that did not join.

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> flows, notes = weights.flow_matrix(["a", "b"], ["a", "a"], ["b", "b"], [3, 4])
    >>> flows.toarray().tolist()
    [[0.0, 7.0], [0.0, 0.0]]
    """
    amounts, found = read_column(amounts, "The flow", describe_row)
    values = as_amounts(amounts, len(origins), "The flow", describe_row)
    rows, columns, kept, notes = _join(ids, origins, destinations, "flow table")
    notes += found + _blank_notes(amounts[kept], "flow table")
    return sparse_from_entries(values[kept], rows, columns, (len(ids),) * 2), notes


@documented(PARAMETERS)
def distance_matrix(
    ids: Collection[Hashable],
    origins: Collection[Hashable],
    destinations: Collection[Hashable],
    distances: ArrayLike,
    describe_row: RowNamer = row_number,
) -> tuple[Sparse, list[Note]]:
    """A sparse matrix for `from_distances`, and notes.

    A pair given one way only counts both ways, a repeated one by its least value, and one with
    no value not at all.

    Parameters
    ----------
    distances : array
        The distance or travel time in each row of the table.

    Returns
    -------
    matrix : sparse matrix of shape (n_areas, n_areas)
    notes : list of Note
        On rows and ids that did not join.

    Examples
    --------
    >>> from geodemo_cluster import weights
    >>> D, notes = weights.distance_matrix(["a", "b"], ["a"], ["b"], [12])
    >>> D.toarray().tolist()
    [[0.0, 12.0], [12.0, 0.0]]
    """
    values, found = read_column(distances, "The distance", describe_row, NO_WAY)
    as_amounts(np.where(values == np.inf, 0, values), len(origins), "The distance", describe_row)
    rows, columns, kept, notes = _join(ids, origins, destinations, "distance table")
    notes += found + _blank_notes(values[kept][rows != columns], "distance table")
    pairs = np.append(rows * len(ids) + columns, columns * len(ids) + rows)
    values = np.tile(np.where(np.isnan(values), np.inf, values)[kept], 2)
    mirrored = np.arange(len(pairs)) >= len(rows)
    order = np.lexsort([values, mirrored, np.isinf(values), pairs])
    chosen = order[np.unique(pairs[order], return_index=True)[1]]
    return sparse_from_entries(
        values[chosen], *np.divmod(pairs[chosen], len(ids)), (len(ids),) * 2
    ), notes


def _blank_notes(values: Array, table: str) -> list[Note]:
    blank = int(np.isnan(values).sum())
    text = f"Left out of the {table} for having no value: {counted(blank, 'pair')}."
    return [Note("data_blank_pairs", text, True)] if blank else []


def _spelling(value: object) -> str:
    """An id as text, in lower case and without a spreadsheet's decimals. Empty if there is none."""
    if value is None or (isinstance(value, Real) and value != value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = str(value).strip().casefold()
    return whole[1] if (whole := WHOLE.fullmatch(text)) else text


def _without_zeros(spelling: str) -> str:
    """An id without its leading zeros, if it is a number."""
    return (spelling.lstrip("0") or "0") if spelling.isdecimal() else spelling


def match_ids(
    ids: Collection[Hashable], column: Collection[Hashable], table: str
) -> tuple[Array, set[str], set[str]]:
    """Each value's place among `ids` or -1, those that have none, and those that lost zeros."""
    spellings = [_spelling(value) for value in ids]
    repeated = [text for text, count in Counter(spellings).items() if text and count > 1]
    if repeated:
        raise InputError(f"Ids must be unique to join a {table}, but {listed(repeated)} repeat.")
    area_of = {text: area for area, text in enumerate(spellings) if text}
    spelled = {value: _spelling(value) for value in set(column)}
    locate = _id_locator(area_of, set(spelled.values()), table)
    found = {value: locate(text) for value, text in spelled.items()}
    unmatched = {str(value) if spelled[value] else "NULL" for value in found if found[value] < 0}
    restored = {text for value, text in spelled.items() if found[value] >= 0} - area_of.keys()
    return np.array([found.get(value, -1) for value in column], np.intp), unmatched, restored


def leading_zero_notes(restored: set[str], table: str) -> list[Note]:
    text = f"Joined by ignoring leading zeros: {counted(len(restored), 'id')} of the {table}."
    return [Note("data_leading_zeros", text)] if restored else []


def _join(
    ids: Collection[Hashable],
    origins: Collection[Hashable],
    destinations: Collection[Hashable],
    table: str,
) -> tuple[Array, Array, Array, list[Note]]:
    """Join a table to the areas. Returns both ends of the rows that join, their mask, and notes."""
    if not len(origins):
        raise InputError(f"The {table} has no rows.")
    ids, ends, unmatched, restored = list(ids), [], set(), set()
    for column in (origins, destinations):
        areas, unknown, mended = match_ids(ids, column, table)
        ends.append(areas)
        unmatched |= unknown
        restored |= mended
    kept = (ends[0] >= 0) & (ends[1] >= 0)
    if not kept.any():
        raise InputError(
            f"No row of the {table} joins two areas. It has ids such as "
            f"{listed(sorted(unmatched)[:3])}, and the areas have {listed(ids[:3])}."
        )
    notes = leading_zero_notes(restored, table)
    if unmatched:
        text = (
            f"Left out of the {table}: {counted(int((~kept).sum()), 'row')}, with "
            f"{counted(len(unmatched), 'id')} that no area has: {listed(sorted(unmatched))}."
        )
        notes.append(Note("data_unmatched_ids", text, True))
    absent = np.setdiff1d(np.arange(len(ids)), np.append(ends[0][kept], ends[1][kept]))
    if absent.size:
        names = listed(ids[area] for area in absent.tolist())
        notes.append(
            Note("data_absent_ids", f"Not in the {table}: {counted(absent.size, 'area')}: {names}.")
        )
    return ends[0][kept], ends[1][kept], kept, notes


def _id_locator(area_of: dict[str, int], column: set[str], table: str) -> Callable[[str], int]:
    """A function from a spelling to its area, or -1.

    Leading zeros are ignored only where that is certain.
    """
    forms: dict[str, list[str]] = {}
    for text in area_of:
        forms.setdefault(_without_zeros(text), []).append(text)
    uses: dict[str, set[str]] = {}
    for text in column:
        uses.setdefault(_without_zeros(text), set()).add(text)
    width = max(map(len, area_of), default=0)
    areas_keep_zeros = any(_without_zeros(text) != text for text in area_of)
    column_keeps_zeros = any(_without_zeros(text) != text for text in column)

    def locate(text: str) -> int:
        if SCIENTIFIC.fullmatch(text) and text not in area_of:
            raise InputError(
                f"The {table} has the id {text.upper()}, whose digits a spreadsheet has rounded "
                "away. Export it again with the ids formatted as text."
            )
        bare = _without_zeros(text)
        candidates = forms.get(bare, [])
        if not candidates or (areas_keep_zeros and column_keeps_zeros and text in area_of):
            return area_of.get(text, -1)
        # Lists that were pasted together hold a code both whole and without its zeros.
        is_one_code = len(uses[bare]) == 1 or uses[bare] <= {bare, bare.zfill(width), *candidates}
        if len(candidates) == 1 and is_one_code and bare in (text, candidates[0]):
            return area_of[candidates[0]]
        if areas_keep_zeros and column_keeps_zeros and bare not in (text, *candidates):
            return -1
        rivals = sorted({*candidates, *uses[bare]})
        raise InputError(
            f"The ids {listed(rivals)} differ only in leading zeros, which seem to be lost from "
            f"the {table} or the areas. Store the ids of both as text, with their zeros."
        )

    return locate
