"""The icons of the menu and the panel."""

from qgis.PyQt.QtGui import QIcon

from ..processing_provider.resources import RESOURCES


def icon_named(name: str) -> QIcon:
    return QIcon(str(RESOURCES / "icons" / f"{name}.svg"))
