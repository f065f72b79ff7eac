"""A real nation from its downloads, without numba, against the script that it would replace."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas
import numpy as np

from . import yardstick
from .data import SEED, SHARED
from .qgis_session import measured_run
from .timing import alone, at_most, row, table

WRITER = SHARED.parent / "census" / "national.py"
CUSTOMERS = 200_000


def main() -> None:
    if not WRITER.is_file():
        return
    with TemporaryDirectory() as folder:
        subprocess.run([sys.executable, WRITER, folder], check=True)
        compare(Path(folder))


def compare(folder: Path) -> None:
    """Time each step in a process of its own, and the script before and after them."""
    _write_customers(folder)
    steps = _steps(folder)
    found = {"assemble": measured_run("geodemo:assemble", steps.pop("assemble"), numba=False)}
    before = alone(yardstick.measured, folder)
    found |= {name: measured_run(f"geodemo:{name}", run, False) for name, run in steps.items()}
    script, peak = min(before, alone(yardstick.measured, folder))
    table("England and Wales", "Job", "Seconds", "In runs of the script", "Peak GB")
    row("The script", script, 1, peak)
    for job, names, target in (
        ("Assemble", ["assemble"], None),
        ("Build", ["classify"], None),
        ("Assemble and Build", ["assemble", "classify"], 0.6),
        ("Publish", ["publish"], 0.4),
        ("Stability", ["stability"], 0.8),
        ("Market", ["market"], 0.25),
    ):
        times, peaks = zip(*map(found.get, names), strict=True)
        ratio = sum(times) / script
        row(job, sum(times), at_most(ratio, target) if target else ratio, at_most(max(peaks), 2))


def _steps(folder: Path) -> dict[str, dict[str, Any]]:
    """The parameters of each algorithm, in the order of the job."""

    def files(**names: str) -> dict[str, Any]:
        return {key: str(folder / name) for key, name in names.items()}

    return {
        "assemble": files(INPUT="boundaries.shp", TABLES="tables", OUTPUT="areas.gpkg")
        | files(OUTPUT_VARIABLES="variables.csv", REPORT="areas.html"),
        "classify": files(INPUT="areas.gpkg", OUTPUT="result.gpkg", REPORT="result.html")
        | {"CLUSTERS": 8, "LEVELS": 3, "PLACE_FIELD": "district"},
        "publish": files(INPUT="result.gpkg", FOLDER="published"),
        "stability": files(INPUT="result.gpkg", OUTPUT="stable.gpkg", REPORT="stable.html"),
        "market": files(INPUT="result.gpkg", CUSTOMERS="customers.gpkg", OUTPUT="market.gpkg")
        | files(REPORT="market.html"),
    }


def _write_customers(folder: Path) -> None:
    homes = geopandas.read_file(folder / "boundaries.shp").representative_point()
    drawn = homes.iloc[np.random.default_rng(SEED).integers(len(homes), size=CUSTOMERS)]
    drawn.reset_index(drop=True).to_file(folder / "customers.gpkg")
