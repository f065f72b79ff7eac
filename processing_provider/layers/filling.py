"""Filling a new GeoPackage from an input's private copy, in half the time that Arrow takes.

SQLite carries over the input's own fields, shapes and spatial index. Only new columns are passed.
"""
# ruff: noqa: S608 (every name is quoted, and every value is bound)

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from qgis.core import QgsSqliteUtils

from ...geodemo_cluster.toolkit import blocks, progress
from ..resources import tr
from .datasets import PAGE_SIZE, opened
from .private_copy import PrivateCopy
from .rows import Rows

MOST_VALUES = 30_000  # that one statement may bind
INDEX_TRIGGERS = 6  # the fewest that any version of the standard has
ENTRY_SIZE = 24  # bytes of a key and a box
quoted = QgsSqliteUtils.quotedIdentifier


@dataclass(frozen=True)
class Table:
    """The only table of an attached GeoPackage."""

    schema: str
    name: str
    key: str
    fields: list[str]  # without the key and the shape
    shape: str | None
    shape_kind: tuple[object, ...]  # its type, CRS, z and m

    @classmethod
    def find(cls, database: sqlite3.Connection, schema: str) -> "Table":
        name, shape, *kind = database.execute(
            "SELECT table_name, column_name, upper(geometry_type_name), g.srs_id, z, m "  # nosec
            f"FROM {schema}.gpkg_contents LEFT JOIN {schema}.gpkg_geometry_columns g "
            "USING (table_name) ORDER BY table_name = 'layer_styles'"
        ).fetchone()
        columns = database.execute(f"PRAGMA {schema}.table_xinfo({quoted(name)})").fetchall()
        key = next((column[1] for column in columns if column[5]), "")
        fields = [column[1] for column in columns if column[1] not in (key, shape)]
        return cls(schema, name, key, fields, shape, tuple(kind))

    def __str__(self) -> str:
        return f"{self.schema}.{quoted(self.name)}"

    def index(self, part: str) -> str:
        """One of the plain tables behind its R-tree."""
        return f"{self.schema}.{quoted(f'rtree_{self.name}_{self.shape}_{part}')}"


def fill(template: Path, rows: Rows, copy: PrivateCopy) -> bool:
    """A GeoPackage that QGIS made with no rows, unless its keys or CRS differ from the copy's.

    Failures raise RuntimeError.
    """
    with _connected(template) as database:
        try:
            database.execute("ATTACH ? AS copy", [copy.place.container])
            old, new = Table.find(database, "copy"), Table.find(database, "main")
            if not _are_alike(old, new, rows, copy):
                return False
            if new.shape and not _can_copy_index(database, old, new, rows):
                return False
        except sqlite3.Error:  # such as for a missing index
            return False
        database.executescript("PRAGMA main.synchronous = FULL; BEGIN")
        with _without_triggers(database, new):
            _insert(database, old, new, rows, copy)
        database.execute("UPDATE main.gpkg_ogr_contents SET feature_count = ?", [len(rows)])
        if new.shape:
            _copy_index(database, old, new)
        database.execute("COMMIT")
    if new.shape:  # from the index, since the input's own may be out of date
        with opened(template, update=True) as dataset:
            dataset.GetLayer(0).GetExtent(can_return_null=True)  # which it saves
    return True


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; "
                f"PRAGMA page_size = {PAGE_SIZE}; VACUUM"
            )
            yield database
    except sqlite3.Error as error:
        raise RuntimeError(error) from None


def _are_alike(old: Table, new: Table, rows: Rows, copy: PrivateCopy) -> bool:
    """Whether the copy's columns are those that were read, and its keys and shapes may stay."""
    is_renumbered = len(new.fields) == len(rows.cells)  # the old key is an ordinary field
    if is_renumbered and not np.array_equal(rows.ids, np.arange(1, len(rows) + 1)):
        return False
    is_known = bool(old.key) and len(old.fields) + 1 == len(copy.cells)
    return is_known and old.shape_kind == new.shape_kind


def _triggers(database: sqlite3.Connection, table: Table) -> list[tuple[str, str]]:
    """Their names and definitions."""
    query = f"SELECT name, sql FROM {table.schema}.sqlite_master WHERE type = ? AND tbl_name = ?"  # nosec
    return database.execute(query, ["trigger", table.name]).fetchall()


def _can_copy_index(database: sqlite3.Connection, old: Table, new: Table, rows: Rows) -> bool:
    """Whether it has every shape, and triggers have kept it up to date.

    It raises with an SQLite that is built to forbid writing to an index's own tables.
    """
    database.execute(f"DELETE FROM {new.index('node')} WHERE 0")  # nosec
    if sum(name.startswith("rtree_") for name, _ in _triggers(database, old)) < INDEX_TRIGGERS:
        return False
    indexed = database.execute(f"SELECT count(*), total(rowid) FROM {old.index('rowid')}")  # nosec
    placed = rows.ids[~rows.wkbs.are_empty()]
    return indexed.fetchone() == (len(placed), float(placed.sum()))


def _copy_index(database: sqlite3.Connection, old: Table, new: Table) -> None:
    for part in ("parent", "rowid"):
        database.execute(f"INSERT INTO {new.index(part)} SELECT * FROM {old.index(part)}")  # nosec
    nodes = database.execute(f"SELECT nodeno, data FROM {old.index('node')}").fetchall()  # nosec
    cleaned = ((number, _without_leftovers(node)) for number, node in nodes)
    database.executemany(f"REPLACE INTO {new.index('node')} VALUES (?, ?)", cleaned)


def _without_leftovers(node: bytes) -> bytes:
    """Past its entries, an R-tree's node can still hold the keys and boxes of deleted rows."""
    count = int.from_bytes(node[2:4], "big")
    return node[: 4 + ENTRY_SIZE * count].ljust(len(node), b"\0")


@contextmanager
def _without_triggers(database: sqlite3.Connection, table: Table) -> Iterator[None]:
    """They keep the index and the count row by row, through functions that only GDAL has."""
    triggers = _triggers(database, table)
    for name, _ in triggers:
        database.execute(f"DROP TRIGGER main.{quoted(name)}")
    yield
    for _, definition in triggers:
        database.execute(definition)


def _insert(
    database: sqlite3.Connection, old: Table, new: Table, rows: Rows, copy: PrivateCopy
) -> None:
    stored = dict(zip(map(id, copy.cells), [old.key, *old.fields], strict=True))
    sources, given = {new.key: f"old.{quoted(old.key)}"}, [rows.ids]
    if new.shape:
        sources[new.shape] = f"old.{quoted(old.shape)}"
    for name, cells in zip(new.fields, rows.cells[-len(new.fields) :], strict=True):
        if id(cells) in stored:
            sources[name] = f"old.{quoted(stored[id(cells)])}"
        else:
            given.append(cells)
            sources[name] = f"given.column{len(given)}"

    names, selected = ", ".join(map(quoted, sources)), ", ".join(sources.values())
    copying = f"INSERT INTO {new} ({names}) SELECT {selected}"
    joining = f"CROSS JOIN {old} old ON old.{quoted(old.key)} = given.column1"
    width, inserted = len(given), 0
    for block in blocks(len(rows), MOST_VALUES // width):
        progress.report(block.start / len(rows))
        count = block.stop - block.start
        values: list[object] = [None] * (count * width)
        for position, cells in enumerate(given):
            values[position::width] = cells[block].tolist()  # SQLite stores NaN as NULL
        places = ", ".join([f"({', '.join('?' * width)})"] * count)
        statement = f"{copying} FROM (VALUES {places}) given {joining}"
        inserted += database.execute(statement, values).rowcount
    if inserted != len(rows):
        raise RuntimeError(tr("it is incomplete."))
