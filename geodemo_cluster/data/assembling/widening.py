"""One row for each area: choosing a year or a part, and making columns of categories."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...errors import InputError
from ...notes import listed
from ..reading.repeats import DATE
from .files import MAX_CELLS
from .ids import spell_id
from .keys import Key
from .layout import Heading, Layout

MAX_VALUE_COLUMNS = 5_000
EVERY_VALUE = "*"


@dataclass(frozen=True)
class WideTable:
    """A row for each code. Cells are positions among the grid's texts."""

    rows: Array  # for each, a row of the grid
    headings: list[Heading]
    columns: list[Array]
    category_count: int = 0  # if the columns are those of one list of categories


def parse_keep(keep: str | Mapping[str, object] | None) -> dict[str, str]:
    """Read "year=2021; part=Total" as a value for each column."""
    if isinstance(keep, Mapping):
        return {str(column): str(value) for column, value in keep.items()}
    pairs = [part.partition("=") for part in (keep or "").split(";") if part.strip()]
    if not all(column.strip() and value.strip() for column, _, value in pairs):
        raise InputError(f"Cannot read '{keep}'. Give the rows to keep as year=2021; part=Total")
    return {column.strip(" '\""): value.strip(" '\"") for column, _, value in pairs}


def kept_rows(key: Key, layout: Layout, keep: Mapping[str, str], used: set[str]) -> Array:
    """The rows that have the values to keep. `used` gains the names that this table has."""
    grid, rows = key.grid, layout.rows
    for name, value in keep.items():
        for j, heading in enumerate(layout.headings):
            if name.casefold() in map(str.casefold, (heading.name, *heading.labels[-1:])):
                used.add(name)
                cells = np.unique(grid.cells[rows, j])
                texts = grid.spelled(cells)
                wanted = [value == EVERY_VALUE or spell_id(t) == spell_id(value) for t in texts]
                if len(cells) > 1 and not any(wanted):
                    raise InputError(
                        f"No row of {grid.name} has {name}={value}. It has {listed(texts)}."
                    )
                if any(wanted):  # a table of just one other year has nothing to choose from
                    rows = rows[np.isin(grid.cells[rows, j], cells[wanted])]
    return rows


def widen(key: Key, layout: Layout, rows: Array, keep: Mapping[str, str]) -> WideTable:
    """Give each code one row. Raises where the user must choose among its rows."""
    cells, numeric = key.grid.cells, np.flatnonzero(layout.is_numeric).tolist()
    matched = rows[key.id_of_row[rows] >= 0]
    if np.bincount(key.id_of_row[matched], minlength=1).max() <= 1:
        _check_width(key, len(numeric), len(rows))
        return WideTable(
            rows, [layout.headings[j] for j in numeric], [cells[rows, j] for j in numeric]
        )
    _, firsts, areas = np.unique(key.id_of_row[matched], return_index=True, return_inverse=True)
    body = cells[matched]
    varies = (body != body[firsts][areas]).any(axis=0)
    varies[list(key.columns)] = False
    telling = _telling_columns(body, areas, np.flatnonzero(varies), layout.is_numeric)
    if not telling:
        return _without_repeats(key, layout, rows, matched[firsts], varies)
    kinds, kind_of_row = _combinations(body[:, telling])
    firsts_of_kinds = np.unique(kind_of_row, return_index=True)[1]
    is_label = (body == body[firsts_of_kinds][kind_of_row]).all(axis=0)  # such as a category's code
    values = [j for j in numeric if varies[j] and not is_label[j]]
    numbers = np.fmax(*layout.pool.under.values())[layout.pool.index[body[:, values]]]
    for j in telling:
        if keep.get(layout.headings[j].name, keep.get(layout.headings[j].name.lower())) is None:
            _refuse_years_and_parts(key, layout.headings[j].name, body[:, j], numbers)

    # Rows that match no area are widened too, so that their people can be counted.
    known = {tuple(kind): k for k, kind in enumerate(kinds.tolist())}
    own_kinds, own_kind_of_row = _combinations(cells[rows][:, telling])
    kind_of_row = np.array([known.get(tuple(kind), -1) for kind in own_kinds.tolist()])[
        own_kind_of_row
    ]
    rows, kind_of_row = rows[kind_of_row >= 0], kind_of_row[kind_of_row >= 0]
    ids = key.id_of_row[rows]
    owner_of_row, _ = _in_order(np.where(ids >= 0, ids, -1 - key.code_of_row[rows]))
    heads = rows[np.unique(owner_of_row, return_index=True)[1]]
    _check_width(key, len(kinds) * len(values), len(heads))
    constant = [j for j in numeric if not varies[j]]
    headings, columns = [layout.headings[j] for j in constant], list(cells[heads].T[constant])
    # Where only their numbers tell categories apart, some of their names repeat.
    named = [j for j in np.flatnonzero(is_label & varies & ~layout.is_numeric) if j not in telling]
    if named and layout.is_numeric[telling].all():
        kinds = body[firsts_of_kinds][:, [max(named, key=lambda j: len(np.unique(body[:, j])))]]
    for j in values:
        wide = np.zeros((len(kinds), len(heads)), cells.dtype)
        wide[kind_of_row, owner_of_row] = cells[rows, j]
        own = [layout.headings[j].name] * (len(values) > 1)
        for kind in kinds:
            labels = [*own, *filter(None, key.grid.spelled(kind))]
            headings.append(Heading(": ".join(labels) or "Blank", tuple(labels)))
        columns += list(wide)
    return WideTable(heads, headings, columns, len(kinds) * (len(values) == len(telling) == 1))


def _check_width(key: Key, width: int, height: int) -> None:
    if width > MAX_VALUE_COLUMNS or width * height > MAX_CELLS:
        raise InputError(
            f"{key.grid.name} has {width:,} values for each area, and the limit is "
            f"{min(MAX_VALUE_COLUMNS, MAX_CELLS // height):,}. Split it, or keep fewer of its rows."
        )


def _in_order(keys: Array) -> tuple[Array, Array]:
    """Number the distinct keys in the order in which they first come. Also give those places."""
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[numbers], np.sort(firsts)


def _combined(numbers: Array, column: Array) -> Array:
    return _in_order(numbers.astype(np.int64) * (int(column.max()) + 1) + column)[0]


def _combinations(columns: Array) -> tuple[Array, Array]:
    """The distinct rows, in the order in which they come, and each row's number among them."""
    numbers = np.zeros(len(columns), np.int64)
    for column in columns.T:
        numbers = _combined(numbers, column)
    return columns[_in_order(numbers)[1]], numbers


def _telling_columns(body: Array, areas: Array, varying: Array, is_numeric: Array) -> list[int]:
    """The columns of labels that tell an area's rows apart, or none if no set of them does."""
    most_rows, area_count = np.bincount(areas).max(), areas.max() + 1
    counts = {j: len(np.unique(body[:, j])) for j in varying.tolist()}
    # The same few labels come for every area, unlike values.
    labels = [j for j, count in counts.items() if count <= 2 * most_rows]
    labels = [
        j
        for j in labels
        if 4 * len(body) >= counts[j] * area_count and len(body) > 1.2 * area_count
    ]
    distinct = _combinations(np.column_stack([areas, body[:, varying]]))[0]
    chosen: list[int] = []
    groups = areas
    while groups.max() + 1 < len(distinct):
        splits = {j: _combined(groups, body[:, j]) for j in labels if j not in chosen}
        best = max(
            splits, key=lambda j: (splits[j].max(), -counts[j], not is_numeric[j], j), default=None
        )
        if best is None or splits[best].max() == groups.max():
            return []
        chosen, groups = [*chosen, best], splits[best]
    return sorted(chosen)


def _without_repeats(
    key: Key, layout: Layout, rows: Array, firsts: Array, varies: Array
) -> WideTable:
    """Keep one of the rows that repeat an area's values, as those of its parts do."""
    if 2 * np.sum(varies & layout.is_numeric) >= np.sum(layout.is_numeric):
        matched = key.id_of_row[rows][key.id_of_row[rows] >= 0]
        twins = np.flatnonzero(key.id_of_row == np.bincount(matched).argmax())
        raise InputError(
            f"{key.grid.name} has {len(twins):,} rows for '{key.codes[key.code_of_row[twins[0]]]}' "
            "with different values, and no column of labels tells them apart. If it holds smaller "
            "areas than the boundaries, choose boundaries of its level. Otherwise remove the "
            "repeats, or say which rows to keep [KEEP]."
        )
    rows = np.union1d(firsts, rows[key.id_of_row[rows] < 0])
    agreed = np.flatnonzero(layout.is_numeric & ~varies).tolist()
    return WideTable(
        rows, [layout.headings[j] for j in agreed], list(key.grid.cells[rows].T[agreed])
    )


def _refuse_years_and_parts(key: Key, name: str, cells: Array, numbers: Array) -> None:
    """Stop if a column tells dates apart, or a whole from its parts."""
    kind_of_row, firsts = _in_order(cells)
    texts = key.grid.spelled(cells[firsts])
    sums = np.array([np.bincount(kind_of_row, column) for column in np.nan_to_num(numbers).T])
    if all(DATE.search(text) and len(re.findall(r"[^\W\d]", text)) < 10 for text in texts):
        example = max(texts)
    elif len(texts) <= 1 + len(sums) and _wholes(sums).sum() > 1:
        example = texts[int(sums[_wholes(sums)][0].argmax())]
    else:
        return
    raise InputError(
        f"{key.grid.name} has several rows for each area, told apart by '{name}' "
        f"({listed(texts)}). Say which to keep [KEEP], such as {name}={example}. To make columns "
        f"of them all, give {name}={EVERY_VALUE}."
    )


def _wholes(sums: Array) -> Array:
    """For each column of values, whether one category is the sum of the others."""
    return np.isclose(2 * sums.max(axis=1), sums.sum(axis=1), rtol=0.01) & (sums.shape[1] > 2)
