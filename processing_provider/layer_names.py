"""What to call a layer, without giving away its database's password."""

import re

from qgis.core import QgsDataSourceUri, QgsVectorLayer

PASSWORD = re.compile(r"(?<=password=)('(\\.|[^'\\])*'|\S+)|(?<=://)[^\s/@]+(?=@)", re.IGNORECASE)


def name_of(layer: QgsVectorLayer) -> str:
    """Return a layer's name for messages and reports.

    Processing may name a database's layer after its connection, and then its table's name is used.
    """
    is_connection = any(key in layer.name() for key in ("dbname=", "password=", "service="))
    return QgsDataSourceUri(layer.source()).table() if is_connection else layer.name()


def without_passwords(message: str) -> str:
    """Hide any passwords in a message, which may quote a source that could not be opened."""
    return PASSWORD.sub("…", message)
