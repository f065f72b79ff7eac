"""GeoDemo Cluster: QGIS's entry point."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .ui.plugin import GeoDemoPlugin

    return GeoDemoPlugin(iface)
