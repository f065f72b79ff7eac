"""What loads in place of the plugin where Python is too old. This file must run on Python 3.9."""

import platform

from qgis.core import Qgis, QgsMessageLog
from qgis.gui import QgisInterface

TITLE = "GeoDemo Cluster"


class UnsupportedPython:
    def __init__(self, iface: QgisInterface) -> None:
        self.iface = iface
        self.message = (
            f"It needs Python 3.10 or later, and this QGIS has {platform.python_version()}. "
            "On macOS, install QGIS 3.44.7 or later."
        )

    def initProcessing(self) -> None:
        QgsMessageLog.logMessage(self.message, TITLE, Qgis.MessageLevel.Critical)

    def initGui(self) -> None:
        self.iface.messageBar().pushMessage(TITLE, self.message, Qgis.MessageLevel.Critical, 0)

    def unload(self) -> None:
        """Nothing was added."""
