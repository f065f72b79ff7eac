"""Whole Processing runs, from file to file, beside QGIS's own algorithms."""

from pathlib import Path
from tempfile import TemporaryDirectory

from qgis.core import QgsVectorLayer

from geodemo_cluster import weights

from .data import SHARED
from .qgis_session import run_seconds, started, write_census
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
        plain = run_seconds("geodemo:fgwc", parameters, 2)
        extra = run_seconds("geodemo:fgwc", parameters | {"REPORT": str(report)}, 2) - plain
        row("What the report adds at 240,000 × 60", extra, plain, at_most(extra / plain, 0.5))
        row("Its size in MB", "", "", at_most(report.stat().st_size / 1e6, 5))


def _tracts(output: dict[str, str]) -> None:
    path = str(SHARED / "us_tracts_2000.gpkg")
    layer = QgsVectorLayer(path)
    rates = [name for name in layer.fields().names() if name.startswith("pct_")]
    parameters = {
        "INPUT": path,
        "FIELDS": rates,
        "POPULATION": "population",
        "CLUSTERS": 8,
    } | output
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
