"""A real nation from its downloads: Assemble, and then Build on what it wrote, without numba."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .data import SHARED
from .qgis_session import peak_of_run, run_seconds, without_numba
from .timing import at_most, row, table

WRITER = SHARED.parent / "census" / "national.py"
EXTENTS = {"North East": ["North East"], "London": ["London"], "England and Wales": []}


def main() -> None:
    if not WRITER.is_file():
        return
    table("17 census tables", "Areas", "Assemble, seconds", "Peak GB", "Build, seconds")
    for name, regions in EXTENTS.items():
        with TemporaryDirectory() as folder:
            subprocess.run([sys.executable, WRITER, folder, *regions], check=True)
            row(name, *_measure(Path(folder)))


def _measure(folder: Path) -> tuple[float, str, float]:
    assembled = str(folder / "assembled.gpkg")
    given = {"INPUT": str(folder / "boundaries.shp"), "TABLES": str(folder / "tables")}
    given |= {"OUTPUT": assembled, "REPORT": str(folder / "assembled.html")}
    building = {"INPUT": assembled, "CLUSTERS": 8, "LEVELS": 3}
    building |= {"OUTPUT": str(folder / "result.gpkg"), "REPORT": str(folder / "result.html")}
    peak = peak_of_run("geodemo:assemble", given, numba=False)
    with without_numba():
        assembling = run_seconds("geodemo:assemble", given)
        return assembling, at_most(peak, 2), run_seconds("geodemo:classify", building)
