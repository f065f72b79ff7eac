"""The plugin's files and translated text."""

from pathlib import Path

from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QIcon

RESOURCES = Path(__file__).parents[1] / "resources"
ICON = RESOURCES / "icons" / "geodemo.svg"


def plugin_icon() -> QIcon:
    return QIcon(str(ICON))


def tr(text: str) -> str:
    # pylupdate files the texts of a plain function under this context.
    return QCoreApplication.translate("@default", text)
