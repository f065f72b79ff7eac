"""Going through the downloads: which files are tables, which describe them, and the rest."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from ...compute import in_background, progress
from ...errors import InputError
from ...notes import Note, listed
from ..reading import Reading
from .census_table import CensusTable, name_tables, read_census_table, stacked
from .files import TextGrid, list_files, read_grids
from .keys import KeyFinder
from .metadata import take_labels

MAX_METADATA_CELLS = 2_000_000


def collect_tables(
    path: Path,
    stack: ExitStack,
    finder: KeyFinder,
    keep: Mapping[str, str],
    encoding: str,
    reading: Reading,
    ignored: Collection[str] = (),
) -> tuple[list[CensusTable], list[Note]]:
    """Read every table that has the areas' ids, and say what became of the other files."""
    files = [file for file in list_files(path, stack) if file.name not in ignored]
    ends = np.cumsum([0, *(file.size + 1 for file in files)]) / (
        sum(f.size + 1 for f in files) or 1
    )
    tables: list[CensusTable] = []
    others: list[TextGrid] = []
    skipped: list[str] = []
    unmatched: dict[str, str] = {}  # an example of each one's cells
    used: set[str] = set()

    def read(position: int) -> list[TextGrid]:
        return [grid for file in files[position:][:1] for grid in read_grids(file, encoding)]

    with progress.stage(0, ends[:2].max() / 2):
        grids = read(0)
    for position, file in enumerate(files):
        progress.report(ends[position])
        with in_background(partial(read, position + 1)) as following:
            for grid in grids:
                key = finder.find(grid)
                if table := key and read_census_table(key, reading, keep, used):
                    tables.append(table)
                elif _holds_numbers(grid) and not key:
                    unmatched[grid.name] = ", ".join(
                        grid.spelled(grid.cells[len(grid.cells) // 2, :3])
                    )
                elif grid.cells.size <= MAX_METADATA_CELLS:
                    others.append(grid)
                else:
                    skipped.append(grid.name)
            skipped += [file.name] * (not grids)
            grids = following()
    garbled = [grid.name for grid in others if grid.texts == ["", "\ufffd"]]
    if not tables:
        raise _no_tables(path, finder, unmatched, garbled)
    if unused := keep.keys() - used:
        raise InputError(
            f"No table has a column {listed(map(repr, sorted(unused)))} to keep rows by."
        )
    tables = _stack_alike(tables)
    name_tables(tables)
    describing = [grid.name for grid in others if take_labels(grid, tables)]
    skipped += [grid.name for grid in others if grid.name not in (*describing, *garbled)]
    found = {
        "Labels come from: {}.": (describing, False),
        "Skipped, as notes or other files: {}.": (skipped, False),
        "Skipped, since none of their columns has the areas' ids, as in a table of another level "
        "of geography: {}.": (list(unmatched), True),
        "Skipped, for not being text in this encoding: {}. If they are tables, give their encoding "
        "[ENCODING], such as utf-16.": (garbled, True),
    }
    notes = [
        Note("assembly_files", text.format(listed(map(_own_name, names), 50)), warning)
        for text, (names, warning) in found.items()
        if names
    ]
    return tables, notes


def _own_name(path: str) -> str:
    return path.rpartition("/")[2]


def _holds_numbers(grid: TextGrid) -> bool:
    """Whether most rows have several cells that are numbers, unlike notes and lists of labels."""
    rows = grid.cells[:: len(grid.cells) // 50 + 1, :50]
    numbers = [
        sum(text[-1:].isdigit() and text[:1].isdigit() for text in grid.spelled(r)) for r in rows
    ]
    return bool(
        len(rows) > 2
        and grid.cells.shape[1] > 1
        and np.median(numbers) >= max(1, rows.shape[1] / 4)
    )


def _no_tables(
    path: Path, finder: KeyFinder, unmatched: dict[str, str], garbled: list[str]
) -> InputError:
    if not finder.fields:
        return InputError(
            "No field of the boundaries tells the areas apart, so there is nothing to join by. "
            "Choose their id field [ID_FIELD]."
        )
    if garbled and not unmatched:
        return InputError(
            f"{garbled[0]} is not text in this encoding. Give its encoding [ENCODING], such as "
            "utf-16, or save it as CSV UTF-8."
        )
    if not unmatched:
        return InputError(f"{path} holds no table of numbers, as a CSV file or a workbook.")
    ids = (
        f"'{known.field}' (such as {next(iter(known.exact)).upper()})" for known in finder.fields
    )
    name, cells = next(iter(unmatched.items()))
    return InputError(
        f"No table has the ids of the boundaries, whose fields are {listed(ids)}. A row of "
        f"{_own_name(name)} begins: {cells}. Check that both are of the same level of geography."
    )


def _stack_alike(tables: list[CensusTable]) -> list[CensusTable]:
    """Join the tables that have the same columns for other areas."""
    found: list[CensusTable] = []
    for table in tables:
        for k, earlier in enumerate(found):
            is_alike = [(c.heading, c.labels) for c in earlier.columns] == [
                (c.heading, c.labels) for c in table.columns
            ]
            if is_alike and not ((earlier.row_of_area >= 0) & (table.row_of_area >= 0)).any():
                found[k] = stacked(earlier, table)
                break
        else:
            found.append(table)
    return found
