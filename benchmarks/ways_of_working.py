"""Build from the sources and to the outputs that people use, against a GeoPackage. No numba."""

import subprocess
import sys
from collections.abc import Iterator
from itertools import combinations, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas
from osgeo import gdal
from qgis.core import (
    QgsFeatureRequest,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsProperty,
    QgsVectorLayer,
    QgsVectorLayerJoinInfo,
)

from tests.plugin.postgis_server import Server, running

from .nation import WRITER
from .qgis_session import measured_run, run_seconds, started, without_numba
from .timing import row, table

REGION = "London"
BUILD = "geodemo:classify"
SAMPLE = Path(__file__).parents[1] / "resources" / "sample" / "downloads"
WIDE_AREAS, WIDE_VARIABLES = 2400, 1000


def main() -> None:
    if not WRITER.is_file():
        return
    started()
    table(f"Build on {REGION}", "Way of working", "Seconds", "Against a GeoPackage")
    with TemporaryDirectory() as name, running() as server, without_numba():
        folder, plain = Path(name), 0.0
        subprocess.run([sys.executable, WRITER, folder, REGION], check=True)
        shared = assembled(folder)
        for way, own in ways(folder, server):
            took = run_seconds(BUILD, shared | own, 2)
            row(way, took, took / (plain := plain or took))
        took = run_seconds(BUILD, wide(folder))
        row(f"{WIDE_VARIABLES:,} variables on {WIDE_AREAS:,} areas", took, "")
        row("The sample in a fresh QGIS, in three levels", _sample_seconds(folder), "")
        QgsProject.instance().clear()


def assembled(folder: Path) -> dict[str, Any]:
    """Assemble the region under names that suit every format, and give Build's parameters."""
    shapefile, variables = str(folder / "areas.shp"), str(folder / "variables.csv")
    given = {"INPUT": str(folder / "boundaries.shp"), "TABLES": str(folder / "tables")}
    given |= {"OUTPUT": shapefile, "OUTPUT_VARIABLES": variables}
    with gdal.quiet_errors():  # it warns of each name that it cuts
        run_seconds("geodemo:assemble", given)
    areas = geopandas.read_file(shapefile)
    areas.to_file(folder / "areas.gpkg")
    areas.drop(columns=["district", "region", "geometry"]).to_csv(folder / "all.csv", index=False)
    found = {"INPUT": str(folder / "areas.gpkg"), "VARIABLES": variables, "POPULATION": "Residence"}
    return found | {"CLUSTERS": 8, "OUTPUT": str(folder / "result.gpkg")}


def ways(folder: Path, server: Server) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each way's name, and the parameters in which it differs."""
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(folder / "areas.gpkg")))
    yield "A GeoPackage to another", {}
    yield "From a Shapefile", {"INPUT": str(folder / "areas.shp")}
    yield "From a live join to a CSV file", {"INPUT": _joined(folder)}
    layer.selectByIds(layer.allFeatureIds()[1:])
    selection = QgsProcessingFeatureSourceDefinition(QgsProperty.fromValue(layer), True)
    yield "From a selection of all areas but one", {"INPUT": selection}
    yield "From PostGIS", {"INPUT": server.load(layer, "areas")}
    yield "To PostGIS", {"OUTPUT": server.output("result")}
    yield "From a temporary layer", {"INPUT": layer.materialize(QgsFeatureRequest())}
    yield "To a temporary layer", {"OUTPUT": "TEMPORARY_OUTPUT"}


def _joined(folder: Path) -> QgsVectorLayer:
    boundaries, join = QgsVectorLayer(str(folder / "boundaries.shp")), QgsVectorLayerJoinInfo()
    counts = QgsVectorLayer(f"{(folder / 'all.csv').as_uri()}?geomType=none", "", "delimitedtext")
    QgsProject.instance().addMapLayers([boundaries, counts])
    join.setJoinLayer(counts)
    join.setJoinFieldName("OA11CD")
    join.setTargetFieldName("OA11CD")
    join.setPrefix("")
    join.setUsingMemoryCache(True)  # as the dialog proposes
    boundaries.addJoin(join)
    return boundaries


def wide(folder: Path) -> dict[str, Any]:
    """Write a layer of many fields, each two real counts as a share of the residents."""
    areas = geopandas.read_file(folder / "areas.gpkg").dropna().head(WIDE_AREAS)
    counts = areas.select_dtypes("number").iloc[:, 1:]
    pairs = islice(combinations(counts, 2), 0, 10 * WIDE_VARIABLES, 10)
    shares = {f"v{j}": (areas[a] + areas[b]) / areas.Residence for j, (a, b) in enumerate(pairs)}
    geopandas.GeoDataFrame(shares, geometry=areas.geometry).to_file(folder / "wide.gpkg")
    found = {"INPUT": str(folder / "wide.gpkg"), "FIELDS": list(shares), "CLUSTERS": 8}
    return found | {"OUTPUT": str(folder / "result.gpkg")}


def _sample_seconds(folder: Path) -> float:
    """Build's first run, with the imports that it needs."""
    given = {"INPUT": str(SAMPLE / "leicester_boundaries.gpkg"), "TABLES": str(SAMPLE / "tables")}
    run_seconds("geodemo:assemble", given | {"OUTPUT": (areas := str(folder / "sample.gpkg"))})
    building = {"INPUT": areas, "CLUSTERS": 8, "LEVELS": 3, "OUTPUT": "TEMPORARY_OUTPUT"}
    return measured_run(BUILD, building, numba=False)[0]
