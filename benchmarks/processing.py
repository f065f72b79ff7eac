"""Whole Processing runs, from file to file, beside a script and QGIS's own algorithms."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas
from qgis.core import QgsVectorLayer
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from geodemo_cluster import weights

from .data import SHARED
from .qgis_session import (
    measured_run,
    run_seconds,
    started,
    tracts,
    without_numba,
    without_pyarrow,
    write_census,
)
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


def against_the_script(parameters: dict[str, Any], rounds: int = 5) -> float:
    """Returns the seconds of a run with every library. They take turns, to share any noise."""

    def one_round() -> tuple[float, float, float]:
        peer, ours = seconds(lambda: script(parameters)), run_seconds("geodemo:fgwc", parameters)
        with without_numba():
            return peer, ours, run_seconds("geodemo:fgwc", parameters)

    peer, best, plain = map(min, zip(*(one_round() for _ in range(rounds)), strict=True))
    row("FGWC at 240,000 × 60, against the script", best, peer, at_most(best / peer, 1.0))
    row("The same without numba", plain, peer, at_most(plain / peer, 1.2))
    with without_numba(), without_pyarrow():
        bare = run_seconds("geodemo:fgwc", parameters)
    row("The same without pyarrow too", bare, peer, bare / peer)
    return best


def peak_memory(parameters: dict[str, Any]) -> None:
    for label, numba in (("", True), (", without numba", False)):
        peak = measured_run("geodemo:fgwc", parameters, numba)[1]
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
