"""The sample layers, and what to classify each on."""

from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject, QgsVectorLayer

from ..processing_provider.resources import RESOURCES, tr
from ..processing_provider.styling.symbols import symbol_for

FOLDER = RESOURCES / "sample"


@dataclass(frozen=True)
class Sample:
    """A layer that ships with the plugin, and the parameters to classify it with."""

    file: str
    title: str
    credit: str
    parameters: dict[str, object]
    table: str = ""  # the file of its variables

    def load(self) -> QgsVectorLayer | None:
        """Add the sample to the project unless it is there. None if it cannot be opened."""
        if self.table:
            self._add(self.table, tr("Variables of the sample"))
        return self._add(self.file, self.title)

    def _add(self, file: str, title: str) -> QgsVectorLayer | None:
        if (present := _in_project(file)) is not None:
            return present
        layer = QgsVectorLayer(str(FOLDER / file), title, "ogr")
        layer.setReadOnly(True)  # the file belongs to the plugin
        metadata = layer.metadata()
        metadata.setRights([self.credit])
        layer.setMetadata(metadata)
        if layer.isValid() and layer.isSpatial():
            layer.renderer().setSymbol(symbol_for(layer, "#b7c4cf"))
        return QgsProject.instance().addMapLayer(layer)


LEICESTER = Sample(
    "leicester_oa_2011.gpkg",
    tr("Leicester 2011"),
    "From the Office for National Statistics' 2011 census and the ESRC Consumer Data Research "
    "Centre's 2011 OAC Geodata Pack, under the Open Government Licence v3.0. Contains National "
    "Statistics and Ordnance Survey data, Crown copyright and database right 2015.",
    {"POPULATION": "population", "PRESET": 1, "CLUSTERS": 8, "SUBGROUPS": "3;2"},
    "leicester_variables.csv",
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


def _shows(layer: QgsMapLayer, file: str) -> bool:
    return bool(file) and Path(layer.source().partition("|")[0]) == FOLDER / file


def _in_project(file: str) -> QgsVectorLayer | None:
    return next((x for x in QgsProject.instance().mapLayers().values() if _shows(x, file)), None)


def suggested_parameters(active: QgsMapLayer | None) -> dict[str, object]:
    """Return a sample's parameters if the active layer is one, or is its table."""
    for sample in () if active is None else (LEICESTER, GEORGIA):
        areas = _in_project(sample.file)
        if areas is not None and (_shows(active, sample.file) or _shows(active, sample.table)):
            table = {"VARIABLES": str(FOLDER / sample.table)} if sample.table else {}
            return {"INPUT": areas.id(), **table, **sample.parameters}
    return {}
