"""The object that QGIS loads and unloads."""

from typing import TYPE_CHECKING

from qgis.core import QgsApplication

from ..processing_provider.provider import GeoDemoProvider

if TYPE_CHECKING:
    from qgis.gui import QgisInterface

    from .designer import StepSettingsFactory
    from .desktop import Desktop


class GeoDemoPlugin:
    def __init__(self, iface: "QgisInterface") -> None:
        self.iface = iface
        self.provider: GeoDemoProvider | None = None
        self.desktop: Desktop | None = None
        self.step_settings: StepSettingsFactory | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = GeoDemoProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)
            self.provider.refreshAlgorithms()  # now with the example models
        if self.iface is not None and self.step_settings is None:  # qgis_process has no designer
            from .designer import StepSettingsFactory

            self.step_settings = StepSettingsFactory()
            self.step_settings.register()

    def initGui(self) -> None:
        from .desktop import Desktop  # qgis_process has no use for widgets

        self.initProcessing()
        self.desktop = Desktop(self.iface)

    def unload(self) -> None:
        if self.desktop is not None:
            self.desktop.remove()
            self.desktop = None
        if self.step_settings is not None:
            self.step_settings.remove()
            self.step_settings = None
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = None
