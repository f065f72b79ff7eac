"""The plugin's files, icons and translated text."""

from pathlib import Path

from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QIcon

RESOURCES = Path(__file__).parents[1] / "resources"
ICON = RESOURCES / "icons" / "geodemo.svg"


def plugin_icon() -> QIcon:
    return icon_named("geodemo")


def tr(text: str) -> str:
    """Translate text for the user."""
    # pylupdate files the texts of a plain function under this context.
    return QCoreApplication.translate("@default", text)


def icon_named(name: str) -> QIcon:
    return QIcon(str(RESOURCES / "icons" / f"{name}.svg"))
