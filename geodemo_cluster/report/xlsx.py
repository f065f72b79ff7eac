"""Writing sheets as an Excel workbook, which is a zip of XML parts.

It takes only the standard library: openpyxl writes through lxml, which can crash QGIS on Windows.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from html import escape
from itertools import repeat
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from ..classification.colours import to_rgb
from ..compute import progress
from ..compute.threads import blocks
from .sheets import Cell, Sheet, SheetColumn, as_cell

HEADING = "#e9edf2"
CELLS_IN_A_BLOCK = 50_000
COMPRESSION = 3  # zlib's usual 6 takes three times as long, to save a tenth
FIRST_OWN_FORMAT = 164  # lower numbers are Excel's built-in number formats
DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
SCHEMAS = "http://schemas.openxmlformats.org"
MAIN, LINKS = f"{SCHEMAS}/spreadsheetml/2006/main", f"{SCHEMAS}/officeDocument/2006/relationships"
CONTENT = "application/vnd.openxmlformats"


@dataclass(frozen=True)
class CellStyle:
    """How a cell looks. Cells that look alike share one entry in the style sheet."""

    form: str = ""  # Excel's number format
    fill: str = ""
    rule: str = ""  # the colour of a line below
    is_bold: bool = False
    alignment: str = ""  # the attributes of that element
    stays_text: bool = False  # even after it has been edited


Styles = dict[CellStyle, int]  # the number of each, in order of first use
Texts = dict[str, int]  # the same for the texts, which all cells share


def write_sheets(sheets: Sequence[Sheet], path: Path) -> None:
    """Write a workbook in which all text is text, and none a formula."""
    pages = [f"worksheets/sheet{number}.xml" for number in range(1, len(sheets) + 1)]
    parts = dict.fromkeys(pages, "worksheet") | {"styles.xml": "styles"}
    parts["sharedStrings.xml"] = "sharedStrings"
    styles, texts = {CellStyle(): 0}, Texts()
    sizes = [len(sheet.columns) * len(sheet.columns[0].values) + 1 for sheet in sheets]
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=COMPRESSION) as book:
        book.writestr("[Content_Types].xml", _content_types(parts | {"workbook.xml": "sheet.main"}))
        book.writestr("_rels/.rels", _links({"xl/workbook.xml": "officeDocument"}))
        book.writestr("xl/_rels/workbook.xml.rels", _links(parts))
        book.writestr("xl/workbook.xml", _workbook(sheets))
        for k, (sheet, page) in enumerate(zip(sheets, pages, strict=True)):
            start, end = sum(sizes[:k]) / sum(sizes), sum(sizes[: k + 1]) / sum(sizes)
            with progress.stage(start, end), book.open(f"xl/{page}", "w") as file:
                file.writelines(map(str.encode, _worksheet(sheet, styles, texts)))
        book.writestr("xl/sharedStrings.xml", _shared_texts(texts))
        book.writestr("xl/styles.xml", _style_sheet(list(styles)))


def _content_types(parts: dict[str, str]) -> str:
    """Write the XML that says what kind each part of the file is."""
    kinds = "".join(
        f'<Override PartName="/xl/{name}" '
        f'ContentType="{CONTENT}-officedocument.spreadsheetml.{kind}+xml"/>'
        for name, kind in parts.items()
    )
    return (
        f'{DECLARATION}<Types xmlns="{SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{CONTENT}-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{kinds}</Types>'
    )


def _links(parts: dict[str, str]) -> str:
    """Write the XML that links to some parts of the file."""
    links = "".join(
        f'<Relationship Id="rId{number}" Type="{LINKS}/{kind}" Target="{name}"/>'
        for number, (name, kind) in enumerate(parts.items(), 1)
    )
    space = f"{SCHEMAS}/package/2006/relationships"
    return f'{DECLARATION}<Relationships xmlns="{space}">{links}</Relationships>'


def _workbook(sheets: Sequence[Sheet]) -> str:
    """Write the list of sheets. Each repeats its first row and column on every printed page."""
    listed = titles = ""
    for index, sheet in enumerate(sheets):
        listed += (
            f'<sheet name="{escape(sheet.name)}" sheetId="{index + 1}" r:id="rId{index + 1}"/>'
        )
        name = escape(sheet.name.replace("'", "''"))
        titles += f'<definedName name="_xlnm.Print_Titles" localSheetId="{index}">'
        titles += f"'{name}'!$A:$A,'{name}'!$1:$1</definedName>"
    return (
        f'{DECLARATION}<workbook xmlns="{MAIN}" xmlns:r="{LINKS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{listed}</sheets>"
        f"<definedNames>{titles}</definedNames></workbook>"
    )


def _worksheet(sheet: Sheet, styles: Styles, texts: Texts) -> Iterator[str]:
    """Write one sheet's XML in pieces, and add what it uses to `styles` and `texts`."""
    columns, letters = (
        sheet.columns,
        [_column_letters(index) for index in range(len(sheet.columns))],
    )
    split, pane = (
        (f'xSplit="{sheet.frozen}"', "bottomRight") if sheet.frozen else ("", "bottomLeft")
    )
    yield (
        f'{DECLARATION}<worksheet xmlns="{MAIN}"><sheetPr><pageSetUpPr fitToPage="1"/></sheetPr>'
        f'<sheetViews><sheetView workbookViewId="0"><pane {split} ySplit="1" state="frozen" '
        f'topLeftCell="{_column_letters(sheet.frozen)}2" activePane="{pane}"/>'
        "</sheetView></sheetViews><cols>"
    )
    for number, column in enumerate(columns, 1):
        yield f'<col min="{number}" max="{number}" width="{column.width}" customWidth="1"/>'
    lines = max(math.ceil(1.5 * len(column.heading) / column.width) for column in columns)
    yield f'</cols><sheetData><row r="1" ht="{15 * min(lines, 9) + 4}" customHeight="1">'
    for letter, column in zip(letters, columns, strict=True):
        heading = as_cell(column.heading, str)
        style = styles.setdefault(_heading_style(column, heading), len(styles))
        yield f'<c r="{letter}1"{_cell_ending(heading, style, texts)}'
    count, endings = len(columns[0].values), [_ending_writer(c, styles, texts) for c in columns]
    for block in blocks(count, CELLS_IN_A_BLOCK // len(columns)):
        progress.report(block.start / count)
        numbers = list(map(str, range(block.start + 2, block.stop + 2)))
        cells = [[f'</row><row r="{number}">' for number in numbers]]
        for letter, column, ending in zip(letters, columns, endings, strict=True):
            forms = repeat(column.form) if isinstance(column.form, str) else column.form[block]
            fills = column.fills[block] if column.fills else repeat("")
            own = zip(numbers, map(ending, column.values[block], forms, fills), strict=True)
            cells.append([end and f'<c r="{letter}{number}"{end}' for number, end in own])
        yield "".join(map("".join, zip(*cells, strict=True)))
    pages = math.ceil(sum(column.width for column in columns) / 220)
    yield f'</row></sheetData><pageSetup orientation="landscape" fitToWidth="{pages}" '
    yield 'fitToHeight="0"/></worksheet>'


def _column_letters(index: int) -> str:
    """Name a column, from A for 0."""
    return ("" if index < 26 else _column_letters(index // 26 - 1)) + chr(ord("A") + index % 26)


def _ending_writer(
    column: SheetColumn, styles: Styles, texts: Texts
) -> Callable[[object, str, str], str]:
    """Make a function that writes what follows the address of a column's cell, or "" if empty.

    Most values repeat down a column, so it remembers them.
    """
    alignment = 'wrapText="1"' if column.wraps else ""

    @cache
    def style_number(form: str, fill: str, stays_text: bool) -> int:
        style = CellStyle(form, fill, alignment=alignment, stays_text=stays_text)
        return styles.setdefault(style, len(styles))

    @lru_cache(CELLS_IN_A_BLOCK, typed=True)
    def ending(value: object, form: str, fill: str) -> str:
        if (cell := as_cell(value, column.kind)) is None:
            return ""
        return _cell_ending(cell, style_number(form, fill, _looks_like_formula(cell)), texts)

    return ending


def _cell_ending(value: Cell, style: int, texts: Texts) -> str:
    if isinstance(value, str):
        return f' s="{style}" t="s"><v>{texts.setdefault(value, len(texts))}</v></c>'
    return f' s="{style}"/>' if value is None else f' s="{style}"><v>{value}</v></c>'


def _shared_texts(texts: Iterable[str]) -> str:
    """Write the XML of all the texts."""
    start, end = '<si><t xml:space="preserve">', "</t></si>"
    escaped = escape("\0".join(texts), quote=False).replace("\r", "&#13;")  # no cell holds a NUL
    items = start + escaped.replace("\0", end + start) + end
    return f'{DECLARATION}<sst xmlns="{MAIN}">{items}</sst>'


def _looks_like_formula(value: Cell) -> bool:
    return isinstance(value, str) and value[0] in "=#+-@"


def _heading_style(column: SheetColumn, heading: Cell) -> CellStyle:
    side = "left" if column.kind is str else "right"
    alignment = f'horizontal="{side}" wrapText="1" indent="{int(bool(column.accent))}"'
    return CellStyle("", HEADING, column.accent, True, alignment, _looks_like_formula(heading))


def _style_sheet(styles: list[CellStyle]) -> str:
    """Write the XML of all the styles.

    Each style refers to a format, a font, a fill and a border by its place in their lists.
    """
    formats: list[str] = []
    fonts: list[str] = []
    fills = [f'<patternFill patternType="{kind}"/>' for kind in ("none", "gray125")]  # required
    borders: list[str] = []
    cells = [
        f'<xf numFmtId="{FIRST_OWN_FORMAT + _position(formats, style.form) if style.form else 0}" '
        f'fontId="{_position(fonts, _font(style))}" fillId="{_position(fills, _fill(style))}" '
        f'borderId="{_position(borders, _border(style))}" xfId="0" '
        f'quotePrefix="{int(style.stays_text)}" applyNumberFormat="1" applyFont="1" applyFill="1" '
        f'applyBorder="1" applyAlignment="1"><alignment {style.alignment}/></xf>'
        for style in styles
    ]
    lists = {
        "numFmts": [
            f'<numFmt numFmtId="{number}" formatCode="{escape(code)}"/>'
            for number, code in enumerate(formats, FIRST_OWN_FORMAT)
        ],
        "fonts": [f"<font>{font}</font>" for font in fonts],
        "fills": [f"<fill>{fill}</fill>" for fill in fills],
        "borders": [f"<border>{border}</border>" for border in borders],
        "cellStyleXfs": ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'],
        "cellXfs": cells,
        "cellStyles": ['<cellStyle name="Normal" xfId="0" builtinId="0"/>'],
    }
    body = "".join(
        f'<{tag} count="{len(items)}">{"".join(items)}</{tag}>'
        for tag, items in lists.items()
        if items
    )
    return f'{DECLARATION}<styleSheet xmlns="{MAIN}">{body}</styleSheet>'


def _position(items: list[str], item: str) -> int:
    """Find the position of an item, and add the item if it is new."""
    if item not in items:
        items.append(item)
    return items.index(item)


def _font(style: CellStyle) -> str:
    is_on_dark = style.fill and to_rgb(style.fill) @ (0.3, 0.6, 0.1) < 0.45
    bold, colour = "<b/>" if style.is_bold else "", '<color rgb="FFFFFFFF"/>' if is_on_dark else ""
    return f'{bold}<sz val="11"/>{colour}<name val="Calibri"/>'


def _fill(style: CellStyle) -> str:
    if not style.fill:
        return '<patternFill patternType="none"/>'
    return f'<patternFill patternType="solid"><fgColor rgb="FF{style.fill[1:]}"/></patternFill>'


def _border(style: CellStyle) -> str:
    rule = f'<bottom style="thick"><color rgb="FF{style.rule[1:]}"/></bottom>'
    return f"<left/><right/><top/>{rule if style.rule else '<bottom/>'}<diagonal/>"
