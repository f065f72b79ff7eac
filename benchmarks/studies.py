"""The longest runs: many fits of one layer, many clusters, and the links of many areas."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .data import SHARED
from .qgis_session import run_seconds, tracts, write_census
from .timing import at_most, row, table


def main() -> None:
    table("The longest runs", "Run", "Seconds", "CPU seconds", "Time in fgwc runs")
    with TemporaryDirectory() as name:
        output = {"OUTPUT": str(Path(name) / "out.gpkg")}
        if SHARED.is_dir():
            on_tracts(tracts() | output)
        links(write_census(240_000, Path(name) / "census.gpkg") | output)


def on_tracts(parameters: dict[str, Any]) -> None:
    unit, cpu = _timed("fgwc", parameters, 3)
    row("fgwc on the tracts", unit, cpu, 1)
    for key in ("chooseclusters", "stability"):
        seconds, cpu = _timed(key, parameters)
        row(f"{key} on the tracts", seconds, cpu, at_most(seconds / unit, 4))
    seconds, cpu = _timed("fgwc", parameters | {"CLUSTERS": 100})
    row("fgwc on the tracts with 100 clusters", at_most(seconds, 89 / 3), cpu, seconds / unit)


def links(parameters: dict[str, Any]) -> None:
    seconds, cpu = _timed("weights", parameters, 3)
    row("weights at 240,000 areas", at_most(seconds, 5), cpu, "")


def _timed(key: str, parameters: dict[str, Any], repeats: int = 1) -> tuple[float, float]:
    """Seconds by the clock, and on all cores together, of the fastest run."""
    runs = []
    for _ in range(repeats):
        start = time.process_time()
        runs.append((run_seconds(f"geodemo:{key}", parameters), time.process_time() - start))
    return min(runs)
