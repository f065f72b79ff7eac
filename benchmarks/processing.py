"""Whole Processing runs, from file to file, beside a script and QGIS's own algorithms."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas
from qgis.core import QgsVectorLayer
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from geodemo_cluster import weights

from .data import SHARED
from .qgis_session import run_seconds, started, tracts, without_numba, without_pyarrow, write_census
from .timing import at_most, row, seconds, table


def main() -> None:
    started()
    table("Whole Processing runs", "Measure", "Seconds", "Against, seconds", "Ratio")
    with TemporaryDirectory() as name:
        folder = Path(name)
        output, report = {"OUTPUT": str(folder / "out.gpkg")}, folder / "report.html"
        if SHARED.is_dir():
            _tracts(output)
        parameters = write_census(240_000, folder / "census.gpkg") | output
        plain = against_the_script(parameters)
        extra = run_seconds("geodemo:fgwc", parameters | {"REPORT": str(report)}, 2) - plain
        row("What the report adds at 240,000 × 60", extra, plain, at_most(extra / plain, 0.5))
        row("Its size in MB", "", "", at_most(report.stat().st_size / 1e6, 5))
        peak_memory(write_census(500_000, folder / "larger.gpkg") | output)


def script(parameters: dict[str, Any]) -> None:
    """What an analyst who writes Python would run in our place."""
    areas = geopandas.read_file(parameters["INPUT"], use_arrow=True)
    X = StandardScaler().fit_transform(areas[parameters["FIELDS"]])
    areas["cluster"] = KMeans(8, n_init=10, random_state=0).fit_predict(X)
    Path(parameters["OUTPUT"]).unlink(missing_ok=True)
    areas.to_file(parameters["OUTPUT"], use_arrow=True)


def against_the_script(parameters: dict[str, Any], repeats: int = 3) -> float:
    """Returns the seconds of a run with every library."""
    peer, label = seconds(lambda: script(parameters), repeats), "FGWC at 240,000 × 60"
    best = run_seconds("geodemo:fgwc", parameters, repeats)
    row(f"{label}, against geopandas and KMeans", best, peer, at_most(best / peer, 0.8))
    with without_numba():
        ours = run_seconds("geodemo:fgwc", parameters, repeats)
        row("The same without numba", ours, peer, at_most(ours / peer, 1.2))
        with without_pyarrow():
            ours = run_seconds("geodemo:fgwc", parameters)
            row("The same without pyarrow too", ours, peer, ours / peer)
    return best


def peak_memory(parameters: dict[str, Any]) -> None:
    """Of a process of its own, with QGIS in it."""
    for label, setting in (("", "nullcontext"), (", without numba", "without_numba")):
        code = (
            "from contextlib import nullcontext\nfrom benchmarks.qgis_session import *\n"
            f"with {setting}(): run_seconds('geodemo:fgwc', {parameters!r})\n"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0], flush=True)"
        )
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
        peak = int(done.stdout) * 1024 / 1e9
        row(f"Peak memory in GB at 500,000 × 60{label}", "", "", at_most(peak, 2))


def _tracts(output: dict[str, str]) -> None:
    parameters = tracts() | output
    layer = QgsVectorLayer(parameters["INPUT"])
    peer = run_seconds("native:kmeansclustering", parameters, 3)
    for backend, label in ((0, "automatic"), (1, "NumPy")):
        ours = run_seconds("geodemo:fgwc", parameters | {"BACKEND": backend}, 3)
        row(
            f"FGWC on us_tracts_2000 ({label}), against native:kmeansclustering",
            ours,
            peer,
            at_most(ours / peer, 2.5),
        )
    copying = run_seconds("native:savefeatures", parameters, 2)
    borders = seconds(
        lambda: weights.shared_borders(
            [bytes(f.geometry().asWkb()) for f in layer.getFeatures()], lonlat=True
        ),
        2,
    )
    row(
        "Reading its shapes and finding borders, against copying it",
        borders,
        copying,
        at_most(borders / copying, 2),
    )
