"""The tables and views in a GeoPackage or SQLite file. Failures raise RuntimeError."""
# ruff: noqa: S608 (every name is quoted)

import os
import re
from contextlib import suppress

from osgeo import gdal
from qgis.core import QgsSqliteUtils

from .datasets import closing, execute, select_rows

DRIVERS = ["GPKG", "SQLite"]
# The tables in which a GeoPackage describes, indexes and styles its data.
BOOKKEEPING = re.compile(r"(gpkg|gpkgext|rtree|sqlite)_|layer_styles$")
# A trigger that never fires marks each table that we write. Unlike a style or metadata, it goes
# when the table is replaced, is not copied with the data, and suits both formats.
MARK = "geodemo_output_{}"


def is_database(path: str) -> bool:
    return os.path.isfile(path) and bool(gdal.IdentifyDriverEx(path, allowed_drivers=DRIVERS))


def mentions(sql: str, table: str) -> bool:
    """Whether SQL holds a table's name as a whole word, however it is quoted."""
    sql, table = (re.sub(r"([\"'`])\1+", r"\1", text) for text in (sql, table))
    return bool(re.search(rf"(?<!\w){re.escape(table)}(?!\w)", sql, re.IGNORECASE))


def tables_under(path: str, query: str) -> list[str]:
    """The tables and views that a view or query may read, through any depth of views."""
    with closing(_open(path)) as dataset:
        unread = _definitions(dataset)
    found, texts = [], [unread.get(query.lower(), query)]
    while texts:
        text = texts.pop()
        for name in [name for name in unread if mentions(text, name)]:
            found.append(name)
            texts.append(unread.pop(name))
    return found


def has_other_tables(path: str, table: str) -> bool:
    """Whether a file is a database with any other table, view, raster or saved project."""
    if not is_database(path):
        return False
    with closing(_open(path)) as dataset:
        if dataset.GetDriver().ShortName == "GPKG":
            names = {name for name in _definitions(dataset) if not BOOKKEEPING.match(name)}
            names |= {
                row[0] for row in select_rows(dataset, "SELECT table_name FROM gpkg_contents")
            }
        else:  # SpatiaLite has many tables of its own, which GDAL knows
            own = [n for n in range(dataset.GetLayerCount()) if not dataset.IsLayerPrivate(n)]
            names = {dataset.GetLayer(number).GetName() for number in own}
    return bool({name.lower() for name in names} - {table.lower(), "layer_styles"})


def mark_as_ours(dataset: gdal.Dataset, table: str) -> None:
    """Record that this plugin wrote a table, so that a later run may replace it."""
    mark, name = map(QgsSqliteUtils.quotedIdentifier, (MARK.format(table), table))
    execute(dataset, f"DROP TRIGGER IF EXISTS {mark}")  # on an output that was since renamed
    execute(dataset, f"CREATE TRIGGER {mark} AFTER DELETE ON {name} WHEN 0 BEGIN SELECT 1; END")


def has_foreign_table(path: str, table: str) -> bool:
    """Whether a database has a table or view of this name that this plugin did not write."""
    mark, name = map(QgsSqliteUtils.quotedString, (MARK.format(table), table))
    query = f"SELECT name = {mark} COLLATE NOCASE FROM sqlite_master"  # nosec
    with closing(_open(path)) as dataset:
        parts = select_rows(dataset, f"{query} WHERE tbl_name = {name} COLLATE NOCASE")
        is_marked = any(is_mark for (is_mark,) in parts)
        return bool(parts) and not (is_marked or _is_styled_as_result(dataset, table))


def _is_styled_as_result(dataset: gdal.Dataset, table: str) -> bool:
    """Whether a table has a result's style and its field of clusters. A style outlives a table."""
    if "layer_styles" not in _definitions(dataset):
        return False
    name = QgsSqliteUtils.quotedString(table)
    query = (
        f"SELECT 1 FROM layer_styles, pragma_table_info({name}) AS field "  # nosec
        f"WHERE f_table_name = {name} COLLATE NOCASE AND styleQML LIKE '%geodemo/result%' "
        "AND field.name LIKE 'cluster%'"
    )
    return bool(select_rows(dataset, query))


def _open(path: str) -> gdal.Dataset:
    flags = gdal.OF_VECTOR | gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR
    options = ["LIST_ALL_TABLES=YES"]
    with suppress(RuntimeError):
        if (dataset := gdal.OpenEx(path, flags, DRIVERS, options)) is not None:
            return dataset
    # GDAL opens a GeoPackage that has no layers only for writing.
    return gdal.OpenEx(path, flags | gdal.OF_UPDATE, DRIVERS, options)


def _definitions(dataset: gdal.Dataset) -> dict[str, str]:
    """The SQL of each view, and an empty text for each table, by its name in lower case."""
    query = "SELECT name, type, sql FROM sqlite_master WHERE type IN ('table', 'view')"
    rows = select_rows(dataset, query)
    return {name.lower(): sql if kind == "view" else "" for name, kind, sql in rows}
