"""Cells that were copied from a spreadsheet, and where they go in a variable table."""

import re
from collections.abc import Mapping, Sequence

from ...geodemo_cluster import InputError
from ...geodemo_cluster.data import MAX_VARIABLES
from ...processing_provider.resources import tr
from .table import Row

# A spreadsheet quotes a cell only if it holds a tab, a line break or a quote. So the quotes of
# "65+" + "85+" are the user's own.
CELL = re.compile(r'(?:"([^"\t\n]*(?:""|[\t\n])(?:[^"]|"")*)"|([^\t\n]*))([\t\n])')


def copied_cells(text: str) -> list[list[str]]:
    """Split the clipboard's text into rows of cells."""
    lines: list[list[str]] = [[]]
    for quoted, plain, end in CELL.findall(re.sub(r"\r\n?", "\n", text).rstrip("\n") + "\n"):
        lines[-1].append((quoted.replace('""', '"') or plain).strip())
        if end == "\n":
            lines.append([])
    return lines[:-1] if text else []


def with_cells(
    rows: Sequence[Row],
    cells: list[list[str]],
    headings: Mapping[str, str],
    corner: tuple[int, int],
) -> list[Row]:
    """Return the rows with some cells pasted in. `headings` has the text of each column, in order.

    Cells go in from the `corner`'s row and column. Under their own headings they go to those
    columns, and if they have names, to the rows of those names or else to new rows.
    """
    rows, (top, left) = [dict(row) for row in rows], corner
    columns = _own_columns(cells, headings, list(headings)[left])
    cells = cells[1:] if columns else cells
    is_named = "name" in columns
    columns = columns or list(headings)[left:]
    while is_named and rows and not any(rows[-1].values()):
        rows.pop()
    places = {row.get("name", "").casefold(): place for place, row in enumerate(rows)}
    for place, line in enumerate(filter(any, cells) if is_named else cells, top):
        if any(line[len(columns) :]):
            raise InputError(
                tr("The copied cells go past the last column. Paste them further to the left.")
            )
        pasted = dict(zip(columns, line, strict=False))
        if is_named:  # a name that is pasted twice stays twice, for the grid to point out
            name = pasted.get("name", "").casefold()
            place = places.pop(name, len(rows)) if name else len(rows)
        rows += [{} for _ in range(place + 1 - len(rows))]
        rows[place] |= pasted
    if len(rows) > MAX_VARIABLES:
        raise InputError(tr("A variable table has up to {:,} rows.").format(MAX_VARIABLES))
    return rows


def _own_columns(cells: list[list[str]], headings: Mapping[str, str], current: str) -> list[str]:
    """List the columns that the first row names, or none if that row is data."""
    known = {_key(text): column for column, text in headings.items()}
    columns = [known.get(_key(c), _key(c)) or f"column_{n}" for n, c in enumerate(cells[0], 1)]
    standard = set(columns) & set(headings)
    # One word such as Weight may be a variable's label.
    are_headings = len(standard) > 1 or not standard.isdisjoint({"name", current})
    return columns if are_headings and len(cells) > 1 and len({*columns}) == len(columns) else []


def _key(heading: str) -> str:
    return heading.casefold().replace(" ", "_")
