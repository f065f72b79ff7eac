"""The sheets of a workbook as rows of text, through GDAL where it is installed, or else pandas."""

import io
import secrets
from collections.abc import Generator, Iterable, Sequence
from importlib import import_module

from ...compute.libraries import installed
from ...errors import BackendError

Sheets = Generator[tuple[str, Iterable[Sequence[str]]], None, None]


def read_workbook(content: bytes, ending: str) -> Sheets:
    """Give each sheet's name and rows. Failures raise RuntimeError."""
    return (_through_gdal if installed("osgeo") else _through_pandas)(content, ending)


def _through_gdal(content: bytes, ending: str) -> Sheets:
    gdal, ogr = import_module("osgeo.gdal"), import_module("osgeo.ogr")
    path = f"/vsimem/{secrets.token_hex(8)}{ending}"
    drivers = ["XLSX", "XLS", "ODS"]
    options = {f"OGR_{driver}_HEADERS": "DISABLE" for driver in drivers}
    options |= {f"OGR_{driver}_FIELD_TYPES": "STRING" for driver in drivers}
    gdal.FileFromMemBuffer(path, content)
    try:
        with (
            gdal.config_options(options),
            gdal.ExceptionMgr(useExceptions=True),
            ogr.ExceptionMgr(useExceptions=True),
        ):
            book = gdal.OpenEx(path, gdal.OF_VECTOR, allowed_drivers=drivers)
            for sheet in map(book.GetLayer, range(book.GetLayerCount())):
                columns = range(sheet.GetLayerDefn().GetFieldCount())
                yield sheet.GetName(), ([*map(row.GetFieldAsString, columns)] for row in sheet)
    finally:
        gdal.Unlink(path)


def _through_pandas(content: bytes, ending: str) -> Sheets:
    try:
        read = import_module("pandas").read_excel
        sheets = read(io.BytesIO(content), None, header=None, dtype=str, na_filter=False)
    except ImportError as error:
        raise BackendError(f"Reading a workbook needs GDAL, or else pandas: {error}") from None
    except (ValueError, KeyError) as error:
        raise RuntimeError(error) from None
    return ((name, sheet.to_numpy().tolist()) for name, sheet in sheets.items())
