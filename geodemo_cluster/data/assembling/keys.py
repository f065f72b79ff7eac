"""Finding a table's key: the column, or the row, whose cells are the boundaries' ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...checks import Array
from ...compute import progress
from ...errors import InputError
from ..areas import Areas
from .files import TextGrid
from .ids import MAX_PARTS, KnownIds, id_fields, ids_in_parts, joined_parts, spell_id

FIRST_TRIED, LAST_TRIED = 20, 8  # columns or rows at the two ends of a table
NEARLY_ALL = 0.98


@dataclass(frozen=True)
class Key:
    """Where a table names its areas."""

    grid: TextGrid  # turned, if need be, so that areas run down
    columns: tuple[int, ...]
    known: KnownIds
    codes: list[str]  # the distinct cells
    code_of_row: Array
    id_of_code: Array  # its number among the known ids, or -1
    is_transposed: bool

    @cached_property
    def id_of_row(self) -> Array:
        return self.id_of_code[self.code_of_row]

    @cached_property
    def score(self) -> int:
        """The number of ids that it matches, or 0 if chance could explain them."""
        uses = np.bincount(self.id_of_row[self.id_of_row >= 0], minlength=1)
        uses = uses[uses > 0]
        if not uses.size:
            return 0
        # Each area has as many rows as the others, while a count hits ids unevenly.
        usual, known, row_count = np.bincount(uses).argmax(), self.known.count, len(self.id_of_row)
        regular = int(np.sum(uses == usual))
        last = self.codes[int(np.argmax(self.id_of_code))]  # the last area's, seldom a short one
        is_distinctive = self.known.are_codes and not last.isdecimal()
        if len(uses) < min(3 if is_distinctive or len(last) > 4 else 10, known):
            return 0
        if is_distinctive or (uses.sum() > 0.9 * row_count and 2 * len(uses) > known):
            return len(uses) if is_distinctive else max(regular, 1)
        is_regular = regular >= 0.95 * len(uses) and 2 * regular >= min(known, row_count / usual)
        return regular * is_regular

    @cached_property
    def first_rows(self) -> Array:
        """For each area, the first row of the table that names it, or -1."""
        rows = np.full(self.known.count + 1, -1)
        matched = np.flatnonzero(self.id_of_row >= 0)[::-1]
        rows[self.id_of_row[matched]] = matched
        return rows[self.known.numbers]

    @property
    def is_namesake(self) -> bool:
        """Whether it is headed by the name of the boundaries' field."""
        heads = self.grid.spelled(self.grid.cells[:30, self.columns[0]])
        return self.known.field.casefold() in map(str.casefold, heads)

    @property
    def example(self) -> str:
        """The first cell that matches."""
        return self.codes[int(np.argmax(self.id_of_code >= 0))]

    def check_prefixes(self) -> None:
        """Stop if the same areas come again after other prefixes, which may hold categories."""
        others = [self.codes[k] for k in np.flatnonzero(self.id_of_code < 0).tolist()]
        if self.known.has(self.example) or len(others) < self.score:
            return
        for ids in self.known.readings(others):
            if len(np.intersect1d(ids[ids >= 0], self.id_of_code)) >= NEARLY_ALL * self.score:
                raise InputError(
                    f"{self.grid.name} has several rows for each area, told apart only within the "
                    f"cell of its id ('{self.example}', '{others[int(np.argmax(ids >= 0))]}'). "
                    "Download it with a column for each part of that cell, or split that column."
                )

    def __str__(self) -> str:
        place = f"{'row' if self.is_transposed else 'column'} {self.columns[0] + 1}"
        return f"{place} (such as {self.example}) against the field '{self.known.field}'"


class KeyFinder:
    """Matches tables to the ids of some boundaries."""

    def __init__(self, areas: Areas, id_field: str | None) -> None:
        self._areas, self._is_chosen = areas, bool(id_field)
        self.fields = id_fields(areas, id_field)

    @cached_property
    def _fields_in_parts(self) -> list[KnownIds]:
        return [] if self._is_chosen else ids_in_parts(self._areas)

    def find(self, grid: TextGrid) -> Key | None:
        """The key that matches most areas, or None. Raises if two fit and they disagree."""
        keys = _keys(grid, self.fields, 1, False)
        plain = max((key.score for key in keys if key.known.has(key.example)), default=0)
        # A heading such as "Aged 12" is no id, if a column has the ids themselves.
        turned = _keys(grid.transposed(), self.fields, 1, True)
        keys += [key for key in turned if key.known.has(key.example) or key.score > 2 * plain]
        if not any(key.score and 2 * key.score > len(key.codes) for key in keys):
            fields = [*self.fields, *self._fields_in_parts]
            for parts in range(2, MAX_PARTS + 1) if not keys else ():
                keys += _keys(grid, fields, parts, False)
            keys += _keys(grid, self._fields_in_parts, 1, False)
        if not keys:
            return None
        best_score = max(key.score for key in keys)
        rivals = [key for key in keys if key.score >= NEARLY_ALL * best_score]
        best = max(rivals, key=lambda key: (key.is_namesake, key.score))
        for rival in rivals:
            both = (best.first_rows >= 0) & (rival.first_rows >= 0)
            agree = (
                both.any() and np.mean((best.first_rows == rival.first_rows)[both]) >= NEARLY_ALL
            )
            if not agree and (rival.is_namesake or not best.is_namesake):
                remedy = "Choose the boundaries' id field [ID_FIELD]"
                if rival.known is best.known:
                    remedy = f"Give the right one the heading '{best.known.field}'"
                raise InputError(
                    f"Two keys fit {grid.name} equally well, and pair its rows with other areas: "
                    f"{best}, and {rival}. {remedy}."
                )
        return best


def _keys(grid: TextGrid, fields: list[KnownIds], parts: int, is_transposed: bool) -> list[Key]:
    """The keys of `parts` columns side by side that match beyond chance.

    Once one plainly fits, a column with too few distinct cells to rival it is passed over.
    """
    width, keys, to_rival = grid.cells.shape[1] - parts + 1, [], 0.0
    for start in range(width) if fields else ():
        if FIRST_TRIED <= start < width - LAST_TRIED or (parts > 1 and 3 < start < width - 2):
            continue
        progress.report()
        columns = tuple(range(start, start + parts))
        if parts == 1 and start and _repeats_the_last(grid, start):
            continue  # the same key twice
        for codes, code_of_row in _distinct_codes(grid, columns, to_rival):
            for known in fields:
                for ids in known.readings(codes):
                    ids = _one_to_one(ids, codes, known)
                    key = Key(grid, columns, known, codes, code_of_row, ids, is_transposed)
                    if key.score:
                        keys.append(key)
                    if not is_transposed and 2 * key.score > len(codes) and known.has(key.example):
                        to_rival = max(to_rival, NEARLY_ALL * key.score)
    return keys


def _repeats_the_last(grid: TextGrid, column: int) -> bool:
    """Whether a column has the cells of the one before it, but for its heading."""
    differing = np.count_nonzero(grid.cells[:, column] != grid.cells[:, column - 1])
    return bool(differing <= 2 < len(grid.cells) / 10)


def _distinct_codes(
    grid: TextGrid, columns: Sequence[int], fewest: float
) -> Iterator[tuple[list[str], Array]]:
    """The distinct cells, and each row's. Several columns are joined in each possible way."""
    if len(columns) == 1:
        column = grid.cells[:, columns[0]]
        is_used = np.zeros(column.max(initial=0) + 1, bool)
        is_used[column] = True
        if np.count_nonzero(is_used) >= fewest:
            yield grid.spelled(np.flatnonzero(is_used)), (np.cumsum(is_used) - 1)[column]
        return
    parts = [[*map(spell_id, grid.spelled(grid.cells[:, column]))] for column in columns]
    for join in joined_parts, "".join:
        codes, code_of_row = np.unique([*map(join, zip(*parts, strict=True))], return_inverse=True)
        yield codes.tolist(), code_of_row


def _one_to_one(ids: Array, codes: list[str], known: KnownIds) -> Array:
    """Where two spellings give one id, as 1 and 01 do, an exact one is the only one."""
    shared = np.flatnonzero((ids >= 0) & (np.bincount(ids + 1)[ids + 1] > 1))
    is_exact = np.array([spell_id(codes[i]) in known.exact for i in shared], bool)
    ids = ids.copy()
    ids[shared[~is_exact & np.isin(ids[shared], ids[shared[is_exact]])]] = -1
    return ids
