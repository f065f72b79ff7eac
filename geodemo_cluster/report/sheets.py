"""Plain tables as an Excel workbook: formatted through openpyxl, or else bare through GDAL."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ..colours import paled, to_rgb
from ..compute import progress
from ..errors import BackendError, InputError
from ..libraries import installed

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_575, 16_384, 32_767  # Excel's limits
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
ABOVE, BELOW, HEADING = "#e68200", "#0072b2", "#e9edf2"
Cell = str | float | None


@dataclass(frozen=True)
class SheetColumn:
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
    name: str
    columns: Sequence[SheetColumn]
    frozen: int = 1  # columns that stay in view

    def rows(self) -> Iterator[tuple[Cell, ...]]:
        columns = [[_cell(value, c.kind) for value in c.values] for c in self.columns]
        for number, row in enumerate(zip(*columns, strict=True)):
            if not number % 500:
                progress.report()
            yield row


def shade(reach: float) -> str:
    """From blue at -1, through none, to orange at 1."""
    strength = round(12 * abs(reach)) / 20
    return paled(ABOVE if reach > 0 else BELOW, strength) if strength else ""


def write_sheets(sheets: Sequence[Sheet], path: Path) -> None:
    for sheet in sheets:
        if len(sheet.columns) > MOST_COLUMNS:
            raise InputError(f"The sheet '{sheet.name}' would have too many columns for Excel.")
    if installed("openpyxl"):
        _write_formatted(sheets, path)
    elif installed("osgeo"):
        _write_bare(sheets, path)
    else:
        raise BackendError("A workbook needs the Python package openpyxl, or GDAL.")


def _cell(value: object, kind: type) -> Cell:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return (NOT_IN_XML.sub("", str(value))[:LONGEST_TEXT] or None) if kind is str else kind(value)


def _write_formatted(sheets: Sequence[Sheet], path: Path) -> None:
    openpyxl = import_module("openpyxl")
    book, letter = openpyxl.Workbook(write_only=True), openpyxl.utils.get_column_letter
    try:
        for sheet in sheets:
            page = book.create_sheet(sheet.name)
            page.freeze_panes, page.print_title_rows = f"{letter(sheet.frozen + 1)}2", "1:1"
            page.print_title_cols, setup = "A:A", page.page_setup
            page.sheet_properties.pageSetUpPr.fitToPage, setup.fitToHeight = True, 0
            setup.fitToWidth = math.ceil(sum(column.width for column in sheet.columns) / 220)
            setup.orientation = "landscape"
            for number, column in enumerate(sheet.columns, 1):
                page.column_dimensions[letter(number)].width = column.width
            lines = max(math.ceil(1.5 * len(c.heading) / c.width) for c in sheet.columns)
            page.row_dimensions[1].height = 15 * min(lines, 9) + 4
            page.append([_heading(openpyxl, page, column) for column in sheet.columns])
            for number, row in enumerate(sheet.rows()):
                cells = zip(row, sheet.columns, strict=True)
                page.append([_formatted(openpyxl, page, v, column, number) for v, column in cells])
    finally:
        book.save(path)  # only this removes the temporary files that hold the rows


def _new_cell(openpyxl: ModuleType, page: Any, value: Cell) -> Any:
    cell = openpyxl.cell.WriteOnlyCell(page, value)
    if isinstance(value, str) and value[0] in "=#+-@":
        cell.data_type, cell.quotePrefix = "s", True  # text, even after it has been edited
    return cell


def _heading(openpyxl: ModuleType, page: Any, column: SheetColumn) -> Any:
    cell, styles = _new_cell(openpyxl, page, _cell(column.heading, str)), openpyxl.styles
    cell.font, cell.fill = (
        styles.Font("Calibri", 11, bold=True),
        styles.PatternFill("solid", HEADING[1:]),
    )
    side = "left" if column.kind is str else "right"
    cell.alignment = styles.Alignment(side, wrap_text=True, indent=1 * bool(column.accent))
    if column.accent:
        cell.border = styles.Border(bottom=styles.Side("thick", column.accent[1:]))
    return cell


def _formatted(openpyxl: ModuleType, page: Any, value: Cell, column: SheetColumn, row: int) -> Any:
    is_plain = not (column.form or column.fills or column.wraps)
    if value is None or (is_plain and not (isinstance(value, str) and value[0] in "=#+-@")):
        return value
    cell, styles = _new_cell(openpyxl, page, value), openpyxl.styles
    if column.form:
        cell.number_format = column.form if isinstance(column.form, str) else column.form[row]
    if column.fills and (colour := column.fills[row]):
        cell.fill = styles.PatternFill("solid", colour[1:])
        if to_rgb(colour) @ (0.3, 0.6, 0.1) < 0.45:
            cell.font = styles.Font("Calibri", 11, color="FFFFFF")
    if column.wraps:
        cell.alignment = styles.Alignment(wrap_text=True)
    return cell


def _write_bare(sheets: Sequence[Sheet], path: Path) -> None:
    """GDAL's driver stores all text as text."""
    gdal, ogr = import_module("osgeo.gdal"), import_module("osgeo.ogr")
    kinds = {str: ogr.OFTString, int: ogr.OFTInteger64, float: ogr.OFTReal}
    path.unlink(missing_ok=True)
    book = gdal.GetDriverByName("XLSX").Create(str(path), 0, 0, 0, gdal.GDT_Unknown)
    if book is None:
        raise OSError(gdal.GetLastErrorMsg())
    for sheet in sheets:
        page = book.CreateLayer(sheet.name, geom_type=ogr.wkbNone)
        for column in sheet.columns:
            if page.CreateField(ogr.FieldDefn(_cell(column.heading, str), kinds[column.kind])):
                raise OSError(gdal.GetLastErrorMsg())
        for row in sheet.rows():
            feature = ogr.Feature(page.GetLayerDefn())
            for number, value in enumerate(row):
                if value is not None:
                    feature.SetField(number, value)
            page.CreateFeature(feature)
    if getattr(book, "Close", book.FlushCache)():  # Close came with GDAL 3.8
        raise OSError(gdal.GetLastErrorMsg())
