"""Whether a spreadsheet can be edited through GDAL, which rewrites all of it as plain values."""

import re
import zipfile

# By format: the part that lists the sheets, a sheet there, and the marks of another program's work.
SIGNS = {
    "XLSX": ("xl/workbook.xml", rb"<(\w+:)?sheet\s", rb"<(\w+:)?(f|Application|theme)[\s>/]"),
    "ODS": ("content.xml", rb"<table:table\s", rb"\stable:formula=|<meta:generator>"),
}


def holds_other_work(path: str, driver: str) -> bool:
    """Whether it has other sheets or formulas, or was saved by a program that may format it."""
    contents, sheet, foreign = SIGNS[driver]
    try:
        with zipfile.ZipFile(path) as parts:
            return len(re.findall(sheet, parts.read(contents))) != 1 or any(
                re.search(foreign, parts.read(name)) for name in parts.namelist()
            )
    except (OSError, KeyError, zipfile.BadZipFile):
        return True
