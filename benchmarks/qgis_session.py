"""A QGIS with the plugin loaded, and made-up layers to run it on."""

import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import ogr, osr
from qgis.analysis import QgsNativeAlgorithms
from qgis.core import Qgis, QgsApplication, QgsProcessingContext, QgsProcessingFeedback

from .data import census
from .timing import seconds


@cache
def started() -> tuple[Any, ...]:
    application, native = QgsApplication([], True), QgsNativeAlgorithms()
    application.initQgis()
    application.processingRegistry().addProvider(native)
    spec = spec_from_file_location("geodemo", Path(__file__).parents[1] / "__init__.py")
    sys.modules["geodemo"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["geodemo"])
    plugin = sys.modules["geodemo"].classFactory(None)
    plugin.initProcessing()
    return application, native, plugin


def run_seconds(name: str, parameters: dict[str, Any], repeats: int = 1) -> float:
    algorithm = started()[0].processingRegistry().algorithmById(name)

    def run() -> None:
        context = QgsProcessingContext()  # with the check that dialogs and qgis_process default to
        context.setInvalidGeometryCheck(Qgis.InvalidGeometryCheck.AbortOnInvalid)
        algorithm.run(parameters, context, QgsProcessingFeedback(), {}, False)

    return seconds(run, repeats)


def write_census(n: int, path: Path) -> dict[str, Any]:
    """A GeoPackage of small squares, and the parameters that cluster it."""
    ogr.UseExceptions()
    data, names = census(n), [f"v{j}" for j in range(60)]
    file = ogr.GetDriverByName("GPKG").CreateDataSource(str(path))
    layer = file.CreateLayer(
        "areas", osr.SpatialReference(osr.SRS_WKT_WGS84_LAT_LONG), ogr.wkbPolygon
    )
    for name in [*names, "people"]:
        layer.CreateField(ogr.FieldDefn(name, ogr.OFTReal))
    layer.StartTransaction()
    feature, header = (
        ogr.Feature(layer.GetLayerDefn()),
        b"\1" + np.array([3, 1, 5], "<u4").tobytes(),
    )
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * 0.5 / n**0.5
    for corner, values in zip(data.lonlat, np.column_stack([data.X, data.population]), strict=True):
        feature.SetFID(-1)
        feature.SetGeometry(ogr.CreateGeometryFromWkb(header + (corner + square).tobytes()))
        for index, value in enumerate(values.tolist()):
            feature.SetField(index, value)
        layer.CreateFeature(feature)
    layer.CommitTransaction()
    return {"INPUT": str(path), "FIELDS": names, "POPULATION": "people", "CLUSTERS": 8}
