"""What to call a layer."""

from qgis.core import QgsDataSourceUri, QgsVectorLayer


def name_of(layer: QgsVectorLayer) -> str:
    """For messages and reports. Processing may name a database's layer after its connection."""
    is_connection = any(key in layer.name() for key in ("dbname=", "password=", "service="))
    return QgsDataSourceUri(layer.source()).table() if is_connection else layer.name()
