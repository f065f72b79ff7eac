"""GeoDemo Cluster: QGIS's entry point."""

import sys
from typing import Any

OLDEST_PYTHON = (3, 10)


def classFactory(iface: Any) -> Any:
    if sys.version_info < OLDEST_PYTHON:
        from .ui.unsupported import UnsupportedPython

        return UnsupportedPython(iface)
    from .ui.plugin import GeoDemoPlugin

    return GeoDemoPlugin(iface)
