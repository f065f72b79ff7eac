"""Tables on a PostgreSQL server, each known by its URI. Failures raise RuntimeError."""

from collections.abc import Iterable
from contextlib import suppress

from qgis.core import QgsDataSourceUri, QgsProviderConnectionException, QgsProviderRegistry

from ..resources import tr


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


def _table(uri: str) -> str:
    parts = QgsDataSourceUri(uri)
    return _quoted(parts.schema(), parts.table())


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


def with_geometry(uri: str, has_geometry: bool) -> str:
    parts = QgsDataSourceUri(uri)
    parts.setGeometryColumn((parts.geometryColumn() or "geom") if has_geometry else "")
    return parts.uri(False)


def renamed(uri: str, table: str) -> str:
    parts = QgsDataSourceUri(uri)
    parts.setTable(table)
    return parts.uri(False)


def database_of(uri: str) -> str:
    """The same for every address, port and service by which a database is reached."""
    sql = "SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || current_database()"
    return str(_execute(uri, sql)[0][0])


def may_be_one_table(first: str, second: str) -> bool:
    """For URIs whose tables have one name."""
    schemas = {QgsDataSourceUri(uri).schema() for uri in (first, second)} - {""}
    try:
        return len(schemas) < 2 and database_of(first) == database_of(second)
    except RuntimeError:  # a server that is out of reach is not the one being written to
        return False


def replace_tables(moves: Iterable[tuple[str, str]]) -> None:
    """Give each first table the place of the second, in one transaction of one database."""
    steps = ["SET LOCAL lock_timeout = '20s'"]
    for staged, final in moves:
        name = _quoted(QgsDataSourceUri(final).table())
        steps += [f"DROP TABLE IF EXISTS {_table(final)}"]
        steps += [f"ALTER TABLE {_table(staged)} RENAME TO {name}"]
    _execute(final, "; ".join(steps))


def discard(uri: str) -> None:
    with suppress(RuntimeError):
        _execute(uri, f"DROP TABLE IF EXISTS {_table(uri)}")
