"""Tables on a PostgreSQL server, each known by its URI. Failures raise RuntimeError."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from qgis.core import QgsDataSourceUri, QgsProviderConnectionException, QgsProviderRegistry

from ..resources import tr
from .columns import distinct_names
from .postgis_rights import COPY_RIGHTS


def _execute(uri: str, sql: str) -> list[list[object]]:
    server = QgsDataSourceUri(uri).connectionInfo(False)
    try:
        metadata = QgsProviderRegistry.instance().providerMetadata("postgres")
        return metadata.createConnection(server, {}).executeSql(sql)
    except QgsProviderConnectionException as error:
        reason = str(error).partition("ERROR:")[2]  # the rest may hold the password
        raise RuntimeError(" ".join(reason.split()) or tr("no connection")) from None


def _quoted(*names: str) -> str:
    return ".".join('"{}"'.format(name.replace('"', '""')) for name in names if name)


def _literal(text: str) -> str:
    return "E'{}'".format(text.replace("\\", "\\\\").replace("'", "''"))


def _table(uri: str) -> str:
    parts = QgsDataSourceUri(uri)
    return _quoted(parts.schema(), parts.table())


def with_provider(value: object) -> object:
    """A parameter's value, with postgres:// before a table's bare URI.

    Processing would try to open that as a file, and log its password.
    """
    if not (isinstance(value, str) and re.match(r"\s*(dbname|service|host)=", value)):
        return value
    parts = QgsDataSourceUri(value)
    is_on_server = parts.host() or parts.service() or parts.schema()
    return f"postgres://{value}" if parts.table() and is_on_server else value


def with_schema(uri: str) -> str:
    """The URI, with the user's own schema if it names none. It must allow new tables."""
    parts = QgsDataSourceUri(uri)
    sql = "SELECT nspname::text, current_schema()::text FROM pg_namespace"
    rows = _execute(uri, f"{sql} WHERE has_schema_privilege(oid, 'CREATE')")
    allowed = {row[0]: row[1] for row in rows}
    parts.setSchema(parts.schema() or str(next(iter(allowed.values()), "")))
    if parts.schema() not in allowed:
        raise RuntimeError(tr("you cannot create tables in schema '{}'").format(parts.schema()))
    return parts.uri(False)


def with_geometry(uri: str, has_geometry: bool, fields: list[str]) -> str:
    """The URI with a column for any shapes, under a name that none of the fields has."""
    parts = QgsDataSourceUri(uri)
    name = distinct_names([*fields, parts.geometryColumn() or "geom"])[-1]
    parts.setGeometryColumn(name if has_geometry else "")
    return parts.uri(False)


def keep_time_zones(uri: str, columns: Iterable[str]) -> None:
    """Let columns of an empty table hold zones. QGIS makes every column of times without."""
    for column in columns:
        _execute(uri, f"ALTER TABLE {_table(uri)} ALTER {_quoted(column)} TYPE timestamptz")


def tables_under(uri: str) -> Iterator[tuple[str, str]]:
    """The URI and name of each table that the server scans to read a view or query."""
    parts = QgsDataSourceUri(uri)
    source = parts.table() if parts.table().lstrip().startswith("(") else _table(uri)
    plan = _execute(uri, f"EXPLAIN (VERBOSE, FORMAT JSON) SELECT * FROM {source} AS input")[0][0]  # noqa: S608  # nosec
    plans: Any = json.loads(plan) if isinstance(plan, str) else plan
    steps = [each["Plan"] for each in plans]
    while steps:
        steps += (step := steps.pop()).get("Plans", [])
        if "Relation Name" in step:
            parts.setDataSource(step["Schema"], step["Relation Name"], "")
            yield parts.uri(False), step["Relation Name"]


def renamed(uri: str, table: str) -> str:
    parts = QgsDataSourceUri(uri)
    parts.setTable(table)
    return parts.uri(False)


def database_of(uri: str) -> str:
    """Identify a URI's database, whatever address, port or service it is reached by."""
    sql = "SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || current_database()"
    return str(_execute(uri, sql)[0][0])


def may_be_same_table(first: str, second: str) -> bool:
    """Whether two URIs, whose tables have the same name, may lead to one table."""
    schemas = {QgsDataSourceUri(uri).schema() for uri in (first, second)} - {""}
    try:
        return len(schemas) < 2 and database_of(first) == database_of(second)
    except RuntimeError:  # a server that is out of reach is not the one being written to
        return False


def replace_tables(moves: Iterable[tuple[str, str]]) -> None:
    """Give each first table the place and the rights of the second, in one transaction."""
    steps = ["SET LOCAL lock_timeout = '20s'"]
    for staged, final in moves:
        parts, old, new = QgsDataSourceUri(final), _table(final), _table(staged)
        steps += [f"DROP TABLE IF EXISTS {old}"]
        steps += [f"ALTER TABLE {new} RENAME TO {_quoted(parts.table())}"]
        if parts.geometryColumn():
            steps += [f"CREATE INDEX ON {old} USING gist ({_quoted(parts.geometryColumn())})"]
        rights = _execute(final, COPY_RIGHTS.format(old=_literal(old), new=_literal(new)))
        steps += [str(statement) for (statement,) in rights]
    _execute(final, "; ".join(steps))


def discard(uri: str) -> None:
    """Drop a table, if it exists and its server can be reached."""
    with suppress(RuntimeError):
        _execute(uri, f"DROP TABLE IF EXISTS {_table(uri)}")
