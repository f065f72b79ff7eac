"""A QGIS with the plugin loaded, and made-up layers to run it on."""

import subprocess
import sys
from contextlib import AbstractContextManager
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from qgis.analysis import QgsNativeAlgorithms
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsVectorLayer,
)

from .data import SHARED, census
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


def measured_run(name: str, parameters: dict[str, Any], numba: bool) -> tuple[float, float]:
    """The seconds of a first run in a fresh QGIS, and the most GB that its process holds."""
    code = (
        "from contextlib import nullcontext\nfrom benchmarks.qgis_session import *\n"
        "from benchmarks.timing import peak_gigabytes\n"
        f"with {'nullcontext' if numba else 'without_numba'}():\n"
        f"    print(run_seconds({name!r}, {parameters!r}), peak_gigabytes(), flush=True)"
    )
    printed = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE).stdout
    took, peak = map(float, printed.split())
    return took, peak


def without_numba() -> AbstractContextManager[object]:
    """As if it were not installed."""
    started()
    choice = sys.modules["geodemo.geodemo_cluster.compute.choice"]
    return patch.dict(choice.CANDIDATES, {"auto": (), "cpu": ()})


def without_pyarrow() -> AbstractContextManager[object]:
    started()
    return patch("geodemo.processing_provider.layers.arrow._pyarrow", lambda: None)


def tracts() -> dict[str, Any]:
    """The parameters that cluster us_tracts_2000."""
    started()
    path = str(SHARED / "us_tracts_2000.gpkg")
    rates = [name for name in QgsVectorLayer(path).fields().names() if name.startswith("pct_")]
    return {"INPUT": path, "FIELDS": rates, "POPULATION": "population", "CLUSTERS": 8}


def write_census(n: int, path: Path) -> dict[str, Any]:
    """A GeoPackage of small polygons with 24 vertices, and the parameters that cluster it."""
    import geopandas
    import shapely

    data, names = census(n), [f"v{j}" for j in range(60)]
    angles = np.linspace(0, 2 * np.pi, 23, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * 0.25 / n**0.5
    columns = dict(zip(names, data.X.T, strict=True)) | {"people": data.population}
    columns["id"] = [f"E{row:08d}" for row in range(n)]
    shapes = shapely.polygons(data.lonlat[:, None] + ring)
    geopandas.GeoDataFrame(columns, geometry=shapes, crs=4326).to_file(path, use_arrow=True)
    return {"INPUT": str(path), "FIELDS": names, "POPULATION": "people", "CLUSTERS": 8}
