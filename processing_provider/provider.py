"""The `geodemo` provider."""

from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..geodemo_cluster import __version__
from .algorithms.apply_model import ApplyModelAlgorithm
from .algorithms.assemble import AssembleAlgorithm
from .algorithms.catchments import CatchmentsAlgorithm
from .algorithms.change import ChangeAlgorithm
from .algorithms.classify import ClassifyAlgorithm
from .algorithms.fgwc import FgwcAlgorithm
from .algorithms.kfgc import KfgcAlgorithm
from .algorithms.lookalikes import LookalikesAlgorithm
from .algorithms.market import MarketAlgorithm
from .algorithms.possibilistic import GranularAlgorithm, PossibilisticAlgorithm
from .algorithms.prepare_variables import PrepareVariablesAlgorithm
from .algorithms.profile import ProfileAlgorithm
from .algorithms.publish import PublishAlgorithm
from .algorithms.regions import RegionsAlgorithm
from .algorithms.select_variables import SelectVariablesAlgorithm
from .algorithms.show_weights import WeightsAlgorithm
from .algorithms.spatial_fcm import SpatialFcmAlgorithm
from .algorithms.stability import StabilityAlgorithm
from .algorithms.subdivide import SubdivideAlgorithm
from .algorithms.trials import ChooseClustersAlgorithm, CompareMethodsAlgorithm
from .resources import ICON, RESOURCES, plugin_icon
from .settings import add_settings, remove_settings

ALGORITHMS = (
    AssembleAlgorithm,
    ClassifyAlgorithm,
    FgwcAlgorithm,
    KfgcAlgorithm,
    SpatialFcmAlgorithm,
    PossibilisticAlgorithm,
    GranularAlgorithm,
    SubdivideAlgorithm,
    ApplyModelAlgorithm,
    PublishAlgorithm,
    PrepareVariablesAlgorithm,
    SelectVariablesAlgorithm,
    WeightsAlgorithm,
    ChooseClustersAlgorithm,
    CompareMethodsAlgorithm,
    StabilityAlgorithm,
    ProfileAlgorithm,
    MarketAlgorithm,
    CatchmentsAlgorithm,
    LookalikesAlgorithm,
    ChangeAlgorithm,
    RegionsAlgorithm,
)


def example_models() -> list[QgsProcessingModelAlgorithm]:
    """Load the Processing models that ship with the plugin."""
    paths = sorted((RESOURCES / "models").glob("*.model3"))
    models = [QgsProcessingModelAlgorithm() for _ in paths]
    return [model for model, path in zip(models, paths, strict=True) if model.fromFile(str(path))]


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

    def load(self) -> bool:
        add_settings(self.name())
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        remove_settings()

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())
        # A model finds its steps through the registry, so it needs this provider to be there.
        if QgsApplication.processingRegistry().providerById(self.id()) is self:
            for model in example_models():
                self.addAlgorithm(model)
