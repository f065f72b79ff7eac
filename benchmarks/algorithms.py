"""Every Processing algorithm at three sizes, with numba and without."""

import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .qgis_session import measured_run, run_seconds, started, without_numba, write_census
from .timing import CPU_BACKENDS, at_most, row, table

SIZES = (500, 24_000, 240_000)
# Fewer fits than by default, since each costs what a clustering does.
LIGHTER = {"MIN_CLUSTERS": 7, "MAX_CLUSTERS": 9, "STRENGTHS": "0.7", "RUNS": 4, "METHODS": [0, 2]}
SECOND_LAYERS = {
    "market": "CUSTOMERS",
    "catchments": "CATCHMENTS",
    "lookalikes": "TARGETS",
    "change": "LATER",
}


def main() -> None:
    algorithms = [kind.key for kind in _module("processing_provider.provider").ALGORITHMS]
    with TemporaryDirectory() as folder:
        layers = [_prepare(n, Path(folder)) for n in SIZES]
        title = "Seconds for 60 fields and 8 clusters, as " + " / ".join(CPU_BACKENDS)
        table(title, "Algorithm", *(f"{n:,}" for n in SIZES), "10 × areas: time", "memory")
        for key in algorithms:
            name, runs = f"geodemo:{key}", [_parameters(key, layer) for layer in layers]
            times = [[_seconds(name, run, backend) for backend in CPU_BACKENDS] for run in runs]
            cells = (" / ".join(f"{time:.2g}" for time in pair) for pair in times)
            idle, small, large = (measured_run(name, run, False)[1] for run in runs)
            growth = max(np.divide(times[2], times[1])), (large - idle) / (small - idle)
            row(key, *cells, *(at_most(ratio, 13) for ratio in growth))


def _module(name: str) -> Any:
    started()
    return sys.modules[f"geodemo.{name}"]


def _prepare(n: int, folder: Path) -> dict[str, Any]:
    parameters = write_census(n, folder / f"{n}.gpkg")
    made = {"OUTPUT": str(folder / f"{n}_result.gpkg"), "MODEL": str(folder / f"{n}.json")}
    run_seconds("geodemo:fgwc", parameters | made)
    return parameters | LIGHTER | {"OUTPUT": str(folder / "out.gpkg"), "made": made}


def _parameters(key: str, layer: dict[str, Any]) -> dict[str, Any]:
    own = {
        "applymodel": {"MODEL": layer["made"]["MODEL"]},
        "subdivide": {"INPUT": layer["made"]["OUTPUT"], "CLUSTERS": 2},
        "regions": {"REGIONS": 20, "BALANCE": 5},
        "profile": {"INPUT": layer["made"]["OUTPUT"]},
        "publish": {"INPUT": layer["made"]["OUTPUT"], "REPORT": layer["OUTPUT"] + ".html"},
    }
    for use, other in SECOND_LAYERS.items():
        own[use] = dict.fromkeys(["INPUT", other], layer["made"]["OUTPUT"])
    return layer | own.get(key, {})


def _seconds(name: str, parameters: dict[str, Any], backend: str) -> float:
    with nullcontext() if backend == "numba" else without_numba():
        return run_seconds(name, parameters)
