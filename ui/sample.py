"""The sample layer: Georgia's counties in the 1990 census."""

from typing import Any

from qgis.core import QgsMapLayer, QgsVectorLayer

from ..processing_provider.resources import RESOURCES, tr
from ..processing_provider.styling.symbols import symbol_for

SAMPLE = RESOURCES / "sample" / "georgia_counties_1990.gpkg"
RATES = ["PctRural", "PctBach", "PctEld", "PctFB", "PctPov", "PctBlack"]
CREDIT = (
    "US Census 1990, from the examples of libpysal (BSD-3-Clause), with names from us-atlas (ISC)"
)


def sample_layer() -> QgsVectorLayer:
    layer = QgsVectorLayer(str(SAMPLE), tr("Georgia counties 1990"), "ogr")
    layer.setReadOnly(True)  # the file belongs to the plugin
    metadata = layer.metadata()
    metadata.setRights([CREDIT])
    layer.setMetadata(metadata)
    if layer.isValid():
        layer.renderer().setSymbol(symbol_for(layer, "#b7c4cf"))
    return layer


def suggested_parameters(layer: QgsMapLayer | None) -> dict[str, Any]:
    """What to cluster the sample on. Nothing is suggested for other layers."""
    if layer is None or layer.source() != str(SAMPLE):
        return {}
    return {"INPUT": layer.id(), "FIELDS": RATES, "POPULATION": "TotPop90", "CLUSTERS": 5}
