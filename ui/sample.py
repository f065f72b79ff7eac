"""The sample layers, and what to fill the dialogs with for each."""

from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject, QgsVectorLayer

from ..processing_provider.resources import RESOURCES, tr
from ..processing_provider.styling.symbols import symbol_for
from .variables.editor import proposed_variables

FOLDER = RESOURCES / "sample"


@dataclass(frozen=True)
class Sample:
    """A layer that ships with the plugin, and the parameters to classify it with."""

    file: str
    title: str
    credit: str
    parameters: dict[str, object]
    tables: str = ""  # the folder of its downloads, if the layer is bare boundaries

    def load(self) -> QgsVectorLayer | None:
        """Add the sample to the project unless it is there. None if it cannot be opened."""
        if (present := self.in_project()) is not None:
            return present
        layer = QgsVectorLayer(str(FOLDER / self.file), self.title, "ogr")
        layer.setReadOnly(True)  # the file belongs to the plugin
        metadata = layer.metadata()
        metadata.setRights([self.credit])
        layer.setMetadata(metadata)
        if layer.isValid() and layer.isSpatial():
            layer.renderer().setSymbol(symbol_for(layer, "#b7c4cf"))
        return QgsProject.instance().addMapLayer(layer)

    def in_project(self) -> QgsVectorLayer | None:
        return next(filter(self.is_shown_by, QgsProject.instance().mapLayers().values()), None)

    def is_shown_by(self, layer: QgsMapLayer) -> bool:
        return Path(layer.source().partition("|")[0]) == FOLDER / self.file

    def is_ready_in(self, layer: QgsMapLayer) -> bool:
        """Whether a layer is the sample as Build takes it: assembled, if it has downloads."""
        if not self.tables:
            return self.is_shown_by(layer)
        boundaries = self.in_project()
        is_same_place = boundaries is not None and layer.extent() == boundaries.extent()
        return is_same_place and bool(proposed_variables(layer))


LEICESTER = Sample(
    "downloads/leicester_boundaries.gpkg",
    tr("Leicester 2011"),
    "From the Office for National Statistics' 2011 census and the ESRC Consumer Data Research "
    "Centre's 2011 OAC Geodata Pack, under the Open Government Licence v3.0. Contains National "
    "Statistics and Ordnance Survey data, Crown copyright and database right 2015.",
    {"CLUSTERS": 8, "LEVELS": 3},
    "downloads/tables",
)
GEORGIA = Sample(
    "georgia_counties_1990.gpkg",
    tr("Georgia counties 1990"),
    "US Census 1990, from the examples of libpysal (BSD-3-Clause), with names from us-atlas (ISC)",
    {
        "FIELDS": ["PctRural", "PctBach", "PctEld", "PctFB", "PctPov", "PctBlack"],
        "POPULATION": "TotPop90",
        "CLUSTERS": 5,
    },
)
SAMPLES = (LEICESTER, GEORGIA)


def suggested_tables(active: QgsMapLayer | None) -> dict[str, object]:
    """Return a sample's folder for Assemble, if the active layer is its boundaries."""
    for sample in SAMPLES:
        if active is not None and sample.tables and sample.is_shown_by(active):
            return {"TABLES_FOLDER": str(FOLDER / sample.tables)}
    return {}


def suggested_parameters(active: QgsMapLayer | None) -> dict[str, object]:
    """Return a sample's parameters for Build, if the active layer is one."""
    for sample in SAMPLES:
        if active is not None and sample.is_ready_in(active):
            return {"INPUT": active.id(), **sample.parameters}
    return {}
