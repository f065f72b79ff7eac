"""Which decimal mark each column has, from the strongest evidence there is."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..checks import Array, RowNamer
from ..errors import InputError
from ..notes import Note, listed
from .samples import spaced
from .spelling import Kind, Spelled

Column = Spelled | Array  # text, or floats
OTHER = {".": ",", ",": "."}


@dataclass(frozen=True)
class Doubt:
    """A column that the two marks read differently."""

    row: int
    cell: str
    uneven: bool  # 2.442 beside 74: the readings differ by more than a common factor


def decide_marks(
    columns: Mapping[str, Column],
    others: Iterable[Column],
    setting: str,
    stored: Mapping[str, str],
    separator: str,
    describe_row: RowNamer,
) -> tuple[dict[str, str], list[Note]]:
    """The mark of each column for which it matters.

    A comma for a column of floats says that its parser took thousands for decimals.
    """
    marks = {}
    for name, column in columns.items():
        if isinstance(column, Spelled):
            _refuse_mixture(name, column, describe_row)
            for mark in _proven(column):
                marks[name] = mark
    proven = set(marks.values())
    same_habits = bool(marks) and all(stored.get(name) == mark for name, mark in marks.items())
    foreign = separator not in ("", ",")
    doubts = {}
    for name, column in columns.items():
        if isinstance(column, Spelled):
            doubt = None if name in marks else _doubt_in_text(column)
        elif foreign or "," in (setting, *proven):
            doubt = _doubt_in_floats(column)
            doubt = doubt if doubt and (doubt.uneven or foreign) else None
        else:
            doubt = _doubt_in_floats(column) if _falls_back_at_1000(column) else None
        if doubt:
            doubts[name] = doubt
    witnesses = [column for name, column in columns.items() if name not in doubts]
    if doubts and not (setting or proven):
        witnesses += filter(_holds_numbers, others)
        proven = {mark for c in witnesses if isinstance(c, Spelled) for mark in _proven(c)}
    assumed, unsettled = [], []
    for name, doubt in doubts.items():
        if setting:
            marks[name] = setting
        elif name in stored and (same_habits or len(proven) != 1):
            marks[name] = stored[name]
        elif len(proven) == 1:
            (marks[name],) = proven
        elif not proven and (
            separator == ","
            or ((separator or "," in doubt.cell) and any(map(_has_decimals, witnesses)))
        ):
            marks[name] = "."
        elif "," not in doubt.cell and not doubt.uneven and "," not in proven:
            marks[name] = "."
            assumed.append(f"'{name}' ({doubt.cell})")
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
    return marks, [Note("data_three_decimals", text, foreign)] if assumed else []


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
    if differing.any() and bounds[differing].all() and plain.size and _whole(plain).all():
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
    return Doubt(row, column.cell(row), bool(_telling(bare).any()))


def _doubt_in_floats(values: Array) -> Doubt | None:
    """Whether these may be whole numbers such as 2.442, 1.200 and 74, parsed as decimals."""
    for part in values[:200], values:
        part = part[np.isfinite(part) & (part > -99)]
        fractions = part[~_whole(part)]
        if (abs(part) >= 1000).any() or (abs(fractions) < 1).any():
            return None
        if not _whole(fractions * 1000).all():
            return None
    if not fractions.size or _whole(fractions * 100).mean() > 0.7:
        return None
    row = int(np.argmax(values == fractions[~_whole(fractions * 100)][0]))
    # One value in a thousand is whole by chance, and rates heap at a limit such as 100.
    bare = np.unique(part[_telling(part) & _whole(part)], return_counts=True)[1]
    uneven = bare.sum() > len(part) / 50 and (bare.max() == 1 or len(bare) > 2)
    return Doubt(row, f"{values[row]:.3f}", bool(uneven) or _tops_the_decimals(part))


def _tops_the_decimals(values: Array) -> bool:
    """Whether a few whole hundreds, and no round limit, stand far above nothing but decimals."""
    top = np.fmax.reduce(values)
    if not (100 < top < 999 and _whole(top) and top % 50):
        return False
    rest = values[(values > 0) & ~(_whole(values) & (values > 100))]
    return bool(rest.size and top > 5 * rest.max() and _whole(rest).mean() < 0.005)


def _falls_back_at_1000(values: Array) -> bool:
    """Whether whole hundreds stand among small decimals, as 850 and 2.442 do once misread.

    That needs no other evidence, which a join or a change of format leaves none of.
    """
    part = spaced(values, 1000)
    part = part[np.isfinite(part) & (part > 0)]
    is_whole = _whole(part)
    whole, fractions = np.unique(part[is_whole]), part[~is_whole]
    if not fractions.size or fractions.min() < 1:
        return False
    if _tops_the_decimals(values):
        return True
    if len(whole) < 2 or not 100 < whole[-1] < 1000:
        return False
    doubt = np.median(whole) > 10 * np.median(fractions) and _doubt_in_floats(part)
    return bool(doubt and doubt.uneven)


def regrouped(values: Array) -> tuple[Array, int]:
    """2.442 as 2442, and how many whole values stay although 2 may have been written 2.000."""
    whole = _whole(values)
    top = np.nanmax(values[~whole])
    small = whole & (values >= 1) & (values <= top + 1)
    if (
        np.count_nonzero(small) <= 1 + len(values) / 100
        and not (whole & ~small & (values > top) & (values < 3 * top + 30)).any()
    ):  # nothing else is nearly so small
        whole, small = whole & ~small, small[:0]
    return np.where(whole, values, np.round(values * 1000)), int(small.sum())


def _holds_numbers(column: Column) -> bool:
    """Names and ids such as 1.2 beside 1.2a prove nothing."""
    if not isinstance(column, Spelled):
        return True
    return bool(column.counts()[column.kinds == Kind.WORD].sum() <= 1)


def _has_decimals(column: Column) -> bool:
    if isinstance(column, Spelled):
        return False
    return not _whole(column[np.isfinite(column)]).all() and not _doubt_in_floats(column)


def _telling(bare: Array) -> Array:
    """Leaves out what is written bare among decimals too: zero and no-data codes."""
    return (bare != 0) & (bare > -99)


def _whole(values: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return abs(values - np.round(values)) < 1e-6
