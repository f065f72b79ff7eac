"""Numbers that come with a bound, a flag or a unit, and the cells that those leave in doubt."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from ...checks import Array, RowNamer
from ...errors import InputError
from ...notes import counted, listed
from .spelling import HAS_CURRENCY, Kind, Spelled

Findings = dict[str, str]  # for one field, by the code of the note
_IN_CENTS = re.compile(r"[.,]\d\d\D*$")
_PENCE = re.compile(r"^\d\d? ?[pc]$")
_NO_CENTS = re.compile(r"[.,]\W$")  # 12,- is twelve


def as_numbers(
    name: str, column: Spelled, mark: str, are_amounts: bool, describe_row: RowNamer
) -> tuple[Array, Findings]:
    """Read a column of text under its decimal mark. In accounts, 12.00- is a refund."""
    numbers, kinds, counts = column.under[mark].copy(), column.kinds.copy(), column.counts()
    if are_amounts:
        for i in np.flatnonzero((kinds == Kind.LOWER_BOUND) & (numbers >= 0)):
            numbers[i] *= 1 if _NO_CENTS.search(column.cells[i]) else -1
            kinds[i] = Kind.NUMBER
    kinds[counts == 0] = Kind.BLANK
    for cells, problem in _problems(column.cells, numbers, kinds, are_amounts):
        if cells.any():
            row = column.first_row(cells)
            raise InputError(
                f"Field '{name}' holds '{column.cell(row)}' in {describe_row(row)}, {problem}"
            )
    found = {"data_decimal_comma": ""} if mark == "," else {}
    for code, chosen in [
        ("data_markers", kinds == Kind.MARKER),
        ("data_bounds", np.isin(kinds, (Kind.BOUND, Kind.LOWER_BOUND))),
        ("data_flags", kinds == Kind.FLAGGED),
    ]:
        tally: Counter[str] = Counter()
        for i in np.flatnonzero(chosen):
            cell = column.cells[i]
            if code == "data_flags":
                cell = cell.lstrip("0123456789.,'’+-−% \xa0\u2009\u202f")
            tally[f"'{cell}'"] += int(counts[i])
        if tally:
            found[code] = tallied(tally)
    return numbers[column.index], found


def _problems(
    cells: list[str], numbers: Array, kinds: Array, are_amounts: bool
) -> Iterator[tuple[Array, str]]:
    """Each set of cells that could be read in two ways, with what to say of it."""

    def matching(pattern: re.Pattern[str], among: Array) -> Array:
        found = among.copy()
        found[among] = [bool(pattern.search(cells[i])) for i in np.flatnonzero(among)]
        return found

    is_plain, is_flagged, is_lower = (
        kinds == k for k in (Kind.NUMBER, Kind.FLAGGED, Kind.LOWER_BOUND)
    )
    plain = numbers[is_plain]
    if are_amounts:
        is_trimmed = (kinds < Kind.BLANK) & ~is_plain
        yield is_trimmed, "which is not a plain amount. Write it as a number, such as 0.99."
    if is_flagged.any():
        is_bare = is_flagged & ~matching(HAS_CURRENCY, is_flagged)
        if not matching(HAS_CURRENCY, kinds < Kind.BLANK).any():  # 61p beside 1.37
            is_in_units = 2 * matching(_IN_CENTS, is_plain).sum() > plain.size
            is_bare &= is_in_units and matching(_PENCE, is_bare)
        yield (
            is_bare,
            "which may be in a smaller unit than the others. Write all its numbers in one way.",
        )
    if is_lower.any():
        is_doubtful = matching(_IN_CENTS, is_lower) | matching(HAS_CURRENCY, is_lower)
        if (plain >= 0).any():
            floor = np.quantile(plain[plain >= 0], 0.1, method="higher")
            is_doubtful |= is_lower & ((numbers > floor) | (len(np.unique(numbers[is_lower])) > 2))
        yield (
            is_doubtful,
            "which is not its lower bound. If that is a minus sign, put it before the number.",
        )
    per_cents = abs(numbers[kinds == Kind.PER_CENT])
    if (per_cents > 1).any() and (abs(plain) < max(1, np.median(per_cents) / 10)).all():
        yield (
            is_plain & (numbers != 0),
            "but has per cent signs elsewhere. Write all its numbers in one way.",
        )


def tallied(tally: Mapping[str, int]) -> str:
    """Spell how often each value occurs, to follow the name of its field."""
    items = (f"{value} in {counted(count, 'row')}" for value, count in tally.items())
    return f" ({listed(items, 8)})"
