"""The sheets of a workbook: plain tables, with the widths, formats and colours of their cells."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from ..classification.colours import paled

MAX_ROWS, MAX_TEXT_LENGTH = 1_048_575, 32_767  # Excel's limits
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
ABOVE_AVERAGE, BELOW_AVERAGE = "#e68200", "#0072b2"
Cell = str | float | None


@dataclass(frozen=True)
class SheetColumn:
    """One column of a sheet, with its heading and its look."""

    heading: str
    kind: type  # str, int or float
    values: Sequence[object]  # None or NaN is an empty cell
    width: float = 12
    form: str | Sequence[str] = ""  # Excel's number format, for all cells or for each
    fills: Sequence[str] | None = None  # colours, with "" for none
    accent: str = ""  # the colour of a rule under its heading
    wraps: bool = False


@dataclass(frozen=True)
class Sheet:
    """A named table of a workbook."""

    name: str
    columns: Sequence[SheetColumn]
    frozen: int = 1  # columns that stay in view


def index_shade(reach: float) -> str:
    """Colour a cell by its bar's reach: from blue at -1, through none, to orange at 1."""
    return _shade(round(12 * reach))


@cache
def _shade(step: int) -> str:
    return paled(ABOVE_AVERAGE if step > 0 else BELOW_AVERAGE, abs(step) / 20) if step else ""


def as_cell(value: object, kind: type) -> Cell:
    """Convert a value to what a workbook can hold, or to None for an empty cell."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return (
        (NOT_IN_XML.sub("", str(value))[:MAX_TEXT_LENGTH] or None) if kind is str else kind(value)
    )
