"""The object that QGIS loads and unloads."""

from typing import Any

from qgis.core import QgsApplication

from ..processing_provider.provider import GeoDemoProvider


class GeoDemoPlugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: GeoDemoProvider | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = GeoDemoProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = None
