"""Text that is no number: a row of labels, or else a mistake."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeGuard

import numpy as np

from ...checks import Array, RowNamer
from ...errors import InputError
from ...notes import Note, counted, listed
from .marks import Column
from .spelling import Kind, Spelled

MAX_HEADERS = 4  # at the top of a table
USE_ASSEMBLE = "join the table to its boundaries with 'Assemble census tables' (assemble)."


def find_headers(columns: Mapping[str, Column], describe_row: RowNamer) -> tuple[Array, list[Note]]:
    """The rows of labels at the top, and later rows that repeat those or the fields' names."""
    wordy = {name: column for name, column in columns.items() if _has_words(column)}
    if not wordy:
        return np.empty(0, np.intp), []
    numbers = sum(
        (column.kinds < Kind.BLANK)[column.index]
        if isinstance(column, Spelled)
        else ~np.isnan(column)
        for column in columns.values()
    )
    words = sum(_labels(column)[column.index] for column in wordy.values())
    labelled = np.asarray(words > numbers)
    above_numbers = labelled[: np.argmax(~labelled & (numbers > 0))]
    top = int(np.flatnonzero(above_numbers).max(initial=-1)) + 1
    if top > MAX_HEADERS:
        if len({column.cell(top - 1) for column in wordy.values()}) == len(wordy) and top < 50:
            raise title_rows_error(describe_row(top - 1))
        top = 0
    for name, column in wordy.items():
        known = {name, *map(column.cell, range(top))}
        strange = (column.kinds == Kind.WORD) & [cell not in known for cell in column.cells]
        labelled &= ~strange[column.index]
    rows = np.flatnonzero(labelled)
    if not rows.size:
        return rows, []
    cells = [column.cell(rows[0]) for column in wordy.values()]
    # One word in every field, here and further down, marks missing values.
    if top and len(set(cells)) == 1 and rows[-1] >= top and cells[0] not in wordy:
        return rows[:0], []
    text = (
        f"Not classified, for holding labels such as '{_short(max(cells, key=len))}' in place of "
        f"numbers: {listed(map(describe_row, rows.tolist()))}."
    )
    return rows, [Note("data_headers", text, True)]


def title_rows_error(header: str) -> InputError:
    """The error for a table whose header is not its first row."""
    return InputError(
        f"The table's header seems to be {header}, under some title rows. Remove those, or "
        f"{USE_ASSEMBLE}"
    )


def _has_words(column: Column) -> TypeGuard[Spelled]:
    return isinstance(column, Spelled) and bool((column.kinds == Kind.WORD).any())


def _labels(column: Spelled) -> Array:
    """Words, but for those such as 12x3 that are more like a mistyped number."""
    labels = column.kinds == Kind.WORD
    for i in np.flatnonzero(labels):
        cell = column.cells[i]
        labels[i] = not cell.lstrip("-(")[:1].isdigit() or sum(map(str.isalpha, cell)) > 3
    return labels


def without_rows(column: Column, rows: Array) -> Column:
    if not rows.size:
        return column
    if isinstance(column, Spelled):
        index = column.index.copy()
        index[rows] = 0
        gone = np.bincount(index, minlength=len(column.cells)) == 0
        under = {mark: np.where(gone, np.nan, numbers) for mark, numbers in column.under.items()}
        kinds = np.where(gone, Kind.BLANK, column.kinds)
        return replace(column, index=index, under=under, kinds=kinds)
    values = column.copy()
    values[rows] = np.nan
    return values


def refuse_words(columns: Mapping[str, Column], describe_row: RowNamer) -> None:
    """Lists every distinct word at once, with the first place where it stands."""
    places: dict[str, str] = {}
    fields = []
    for name, column in columns.items():
        if not _has_words(column):
            continue
        fields.append(f"'{name}'")
        words = np.flatnonzero(column.kinds == Kind.WORD)
        for i in words[:30]:
            if column.cells[i] not in places:
                row = describe_row(int(np.argmax(column.index == i)))
                places[column.cells[i]] = f"'{name}' holds '{_short(column.cells[i])}' in {row}"
        if len(words) > 30:
            places[f"\0{name}"] = f"'{name}' holds {counted(len(words) - 30, 'other text')}"
    if fields:
        raise InputError(
            f"There is text that is not a number in {listed(fields, 20)}: "
            f"{listed(places.values(), 31)}. If it means 'missing', declare it as a no-data code, "
            "with semicolons between codes. Otherwise correct it, or leave the field out."
        )


def _short(cell: str) -> str:
    return cell if len(cell) <= 60 else cell[:59] + "…"
