"""Labels from a file that describes the tables, known by holding their headings."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from .census_table import CensusTable, unreadable_letters
from .files import TextGrid


def take_labels(grid: TextGrid, tables: Sequence[CensusTable]) -> bool:
    """Label the columns and the tables that `grid` lists. Returns whether it lists any."""
    grid = _as_pairs(grid, tables)
    places = defaultdict(list)
    for number, text in enumerate(grid.texts):
        places[text.casefold()].append(number)
    described = [_label_columns(grid, places, table) for table in tables]
    named = [_name_table(grid, places, table) for table in tables]
    return any(described) or any(named)


def _as_pairs(grid: TextGrid, tables: Sequence[CensusTable]) -> TextGrid:
    """A codebook's lines, such as "V001: Total", as two columns. Other grids stay as they are."""
    headings = {column.heading for table in tables for column in table.columns}
    lines = (text.partition(":") for text in grid.texts)
    pairs = [(head, label.strip()) for head, _, label in lines if label and head in headings]
    if len(pairs) <= len(headings.intersection(grid.texts)):
        return grid
    texts, cells = np.unique([("", ""), *pairs], return_inverse=True)
    return TextGrid(grid.name, cells.reshape(-1, 2), texts.tolist())


def _label_columns(grid: TextGrid, places: dict[str, list[int]], table: CensusTable) -> bool:
    numbers = [places.get(column.heading.casefold(), [-1])[0] for column in table.columns]
    if 2 * sum(number > 0 for number in numbers) <= len(numbers):
        return False
    listed_in = np.isin(grid.cells, numbers)
    keys = int(np.argmax(listed_in.sum(axis=0)))
    rows = np.flatnonzero(listed_in[:, keys])
    # The labels are the longest texts that differ from row to row.
    lengths = [sum(map(len, set(grid.spelled(column)))) for column in grid.cells[rows].T]
    labels = max(
        (j for j in range(len(lengths)) if j != keys), key=lengths.__getitem__, default=None
    )
    if labels is None or not lengths[labels]:
        return False
    for j in np.argsort(lengths)[::-1].tolist():  # but a short wording is better than a long one
        texts = set(grid.spelled(grid.cells[rows, j]))
        if j != keys and len(texts) == len(rows) < 2 * sum(" " in text for text in texts):
            labels = j
    for column, number in zip(table.columns, numbers, strict=True):
        own = rows[grid.cells[rows, keys] == number]
        if own.size and column.labels[-1:] in ((), (column.heading,)):
            # A heading such as "Total" is listed for many tables. Ours is among its neighbours.
            label = grid.texts[grid.cells[own[np.argmin(abs(own - np.median(rows)))], labels]]
            if "\ufffd" in label:
                raise unreadable_letters(grid.name, label)
            column.labels = (label,) if label else column.labels
    return True


def _name_table(grid: TextGrid, places: dict[str, list[int]], table: CensusTable) -> bool:
    """Take a table's topic from a list of tables, in which its number stands once, before words."""
    name = table.short_name.casefold()
    for number in places.get(name, []) + places.get(name.rstrip("abcdefgh"), []):
        rows, columns = np.nonzero(grid.cells[:, :-1] == number)
        if len(rows) == 1 and " " in (topic := grid.texts[grid.cells[rows[0], columns[0] + 1]]):
            table.topic = topic.replace("\ufffd", "")
            return True
    return False
