"""The `geodemo` provider."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..geodemo_cluster import __version__
from .algorithms.fgwc import FgwcAlgorithm
from .resources import ICON, plugin_icon

ALGORITHMS = (FgwcAlgorithm,)


class GeoDemoProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "geodemo"

    def name(self) -> str:
        return "GeoDemo Cluster"

    def versionInfo(self) -> str:
        return __version__

    def icon(self) -> QIcon:
        return plugin_icon()

    def svgIconPath(self) -> str:
        return str(ICON)

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())
