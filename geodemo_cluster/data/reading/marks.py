"""Which decimal mark each column of text has, from the strongest evidence there is."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ...checks import Array, RowNamer
from ...errors import InputError
from ...notes import Note, listed
from .samples import are_whole
from .spelling import Kind, Spelled

Column = Spelled | Array  # text, or floats
OTHER = {".": ",", ",": "."}


@dataclass(frozen=True)
class Doubt:
    """A column that the two marks read differently."""

    row: int
    cell: str
    uneven: bool  # 2.442 beside 74: the readings differ by more than a common factor


@dataclass(frozen=True)
class Hints:
    """What is known of a table's decimal marks, apart from its cells."""

    setting: str  # chosen for this very table
    separator: str  # that divides the columns of a text file
    stored: Mapping[str, str]  # by field, from an earlier fit
    last_resort: str  # chosen for another table
    expects_points: bool  # whether three decimals are likelier than thousands


def decide_marks(
    columns: Mapping[str, Column], others: Iterable[Column], hints: Hints, describe_row: RowNamer
) -> tuple[dict[str, str], list[Note]]:
    """Find the mark of each column of text for which it matters."""
    marks, doubts = {}, {}
    for name, column in columns.items():
        if isinstance(column, Spelled):
            _refuse_mixture(name, column, describe_row)
            if own := _proven(column):
                (marks[name],) = own
            elif doubt := _doubt_in_text(column):
                doubts[name] = doubt
    proven, stored = set(marks.values()), hints.stored
    same_habits = bool(marks) and all(stored.get(name) == mark for name, mark in marks.items())
    witnesses = [column for name, column in columns.items() if name not in doubts]
    # Three decimals are ordinary between commas, where "9,4" in another column may be a list.
    is_open = hints.separator != "," or any(doubt.uneven for doubt in doubts.values())
    if doubts and is_open and not (hints.setting or proven):
        witnesses += filter(_holds_numbers, others)
        proven = {mark for c in witnesses if isinstance(c, Spelled) for mark in _proven(c)}
    assumed, unsettled = [], []
    for name, doubt in doubts.items():
        mark = hints.setting
        if not mark and name in stored and (same_habits or len(proven) != 1):
            is_contradicted = hints.separator == stored[name] and not (same_habits or doubt.uneven)
            mark = "" if is_contradicted else stored[name]
        elif not mark:
            mark = _shown_by_table(doubt, proven, witnesses, hints.separator) or hints.last_resort
            is_plain = hints.expects_points and not ("," in doubt.cell or "," in proven)
            if is_plain and not (mark or doubt.uneven):
                mark = "."
                assumed.append(f"'{name}' ({doubt.cell})")
        if mark:
            marks[name] = mark
        else:
            unsettled.append(f"'{name}' holds '{doubt.cell}' in {describe_row(doubt.row)}")
    if unsettled:
        raise InputError(
            f"Field {listed(unsettled)}. The last three digits may be decimals, or may follow a "
            "thousands separator, and the table does not show which. Set the decimal mark to "
            "point or comma, or save the table without thousands separators."
        )
    text = (
        f"Read with a decimal point, as three decimals: {listed(assumed)}. If the points separate "
        "thousands, set the decimal mark to comma."
    )
    return marks, [Note("data_three_decimals", text)] if assumed else []


def _shown_by_table(doubt: Doubt, proven: set[str], witnesses: list[Column], separator: str) -> str:
    """The mark that the table's other columns or its separator show, if any."""
    if proven:
        return "".join(proven) if len(proven) == 1 else ""
    has_points = (separator or "," in doubt.cell) and any(map(_has_decimals, witnesses))
    return "." if separator == "," or has_points else ""


def _only(column: Spelled) -> Iterator[tuple[str, Array]]:
    """Each mark that alone reads some cells, with those cells."""
    for mark, other in OTHER.items():
        cells = ~np.isnan(column.under[mark]) & np.isnan(column.under[other])
        if cells.any():
            yield mark, cells


def _differing(column: Spelled) -> Array:
    point, comma = column.under["."], column.under[","]
    return (point < comma) | (point > comma)


def _proven(column: Spelled) -> list[str]:
    if marks := [mark for mark, _ in _only(column)]:
        return marks
    # Whole numbers that end in "250,000+" do not end at 250.
    differing = _differing(column)
    bounds = np.isin(column.kinds, (Kind.BOUND, Kind.LOWER_BOUND))
    plain = column.under["."][~bounds & (column.kinds < Kind.BLANK)]
    if differing.any() and bounds[differing].all() and plain.size and are_whole(plain).all():
        return ["." if "," in column.cells[int(np.argmax(differing))] else ","]
    return []


def _refuse_mixture(name: str, column: Spelled, describe_row: RowNamer) -> None:
    rows = [column.first_row(cells) for _, cells in _only(column)]
    if len(rows) == 2:
        found = listed(f"'{column.cell(row)}' in {describe_row(row)}" for row in rows)
        raise InputError(
            f"Field '{name}' mixes the decimal point and the decimal comma: it holds {found}. "
            "Write all its numbers in one way."
        )


def _doubt_in_text(column: Spelled) -> Doubt | None:
    differing = _differing(column)
    if not differing.any():
        return None
    row, bare = column.first_row(differing), column.under["."][~differing]
    # Zero and no-data codes are written bare among decimals too.
    return Doubt(row, column.cell(row), bool(((bare != 0) & (bare > -99)).any()))


def _holds_numbers(column: Column) -> bool:
    """Names and ids such as 1.2 beside 1.2a prove nothing."""
    if not isinstance(column, Spelled):
        return True
    return bool(column.counts()[column.kinds == Kind.WORD].sum() <= 1)


def _has_decimals(column: Column) -> bool:
    """Whether a parser found decimal points in this column."""
    if isinstance(column, Spelled):
        return False
    fractions = column[np.isfinite(column) & ~are_whole(column)]
    is_small, is_large = abs(fractions) < 1, abs(fractions) >= 1000
    has_three = are_whole(fractions * 1000) & ~are_whole(fractions * 100)
    return bool((is_small | is_large).any() or (fractions.size and has_three.mean() < 0.3))
