"""A quick run of each algorithm that writes, for the promises that all of them make."""

import os
import resource
import signal
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest
from helpers import Log, grid, make_layer, on_grid, run, scratch
from qgis.core import QgsApplication, QgsVectorLayer

TABLE = Path(scratch, "tenure.csv")  # for the ids of `grid`
TABLE.write_text(
    "code,Total,=1+1,Rented\n"
    + "".join(f"{i:05d},{90 + 3 * i},{40 + i % 7},{50 + 3 * i - i % 7}\n" for i in range(64))
)
SETTINGS = {
    "assemble": {"TABLES": str(TABLE)},
    "classify": {"SUBGROUPS": "2"},
    "fgwc": {},
    "kfgc": {},
    "spatialfcm": {},
    "possibilistic": {"METHOD": 0},
    "granular": {},
    "subdivide": {"CLUSTER_FIELD": "band", "CLUSTERS": 2},
    "applymodel": {},
    "publish": {
        "CLUSTER_FIELD": "band",
        "WORKBOOK": None,
        "PDF": None,
        "WEB_MAP": None,
    },
    "preparevariables": {},
    "selectvariables": {},
    "weights": {"ID_FIELD": "id"},
    "chooseclusters": {"MIN_CLUSTERS": 2, "MAX_CLUSTERS": 3, "STRENGTHS": "0.7"},
    "comparemethods": {"METHODS": [0]},
    "stability": {"RUNS": 1},
    "profile": {"CLUSTER_FIELD": "band"},
    "market": {"CLUSTER_FIELD": "band", "SUMMARY_FIELD": "band"},
    "catchments": {"CLUSTER_FIELD": "band"},
    "lookalikes": {},
    "change": {"CLUSTER_FIELD": "band"},
    "regions": {"REGIONS": 3},
}
SECOND_LAYERS = ("CUSTOMERS", "CATCHMENTS", "TARGETS", "LATER")
ENDINGS = {"sink": ".gpkg", "MODEL": ".json", "REPORT": ".html"}
every_algorithm = pytest.mark.parametrize("algorithm", SETTINGS)
# For what only the shared reader and writer do. These write a copy of the input with a table and a
# model, a table alone, new shapes, and outputs that find their own places.
each_kind_of_output = pytest.mark.parametrize(
    "algorithm", ["fgwc", "profile", "weights", "publish"]
)


def banded(side=6, seed=0):
    """`grid`, with a field of labels."""
    columns, shapes = grid(side, seed)
    return columns | {"band": [1 + 3 * row // side**2 for row in range(side**2)]}, shapes


@cache
def _model():
    path = os.path.join(tempfile.mkdtemp(dir=scratch), "model.json")
    return run("fgwc", on_grid(make_layer(*banded())), MODEL=path)["MODEL"]


def parameters_of(algorithm, source):
    model = {"MODEL": _model()} if algorithm == "applymodel" else {}
    shared = on_grid(source) | dict.fromkeys(SECOND_LAYERS, source) | {"REPORT": None}
    return shared | SETTINGS[algorithm] | model


def run_on(algorithm, source, log=None, **changes):
    return run(algorithm, parameters_of(algorithm, source), log, **changes)


def registered(algorithm):
    return QgsApplication.processingRegistry().algorithmById(f"geodemo:{algorithm}")


def files_for(algorithm, folder, skip=("REPORT",)):
    """A file for each output, but for the report, which is slow to draw."""
    return {
        each.name(): str(
            folder / (each.name() + ENDINGS.get(each.type(), ENDINGS.get(each.name())))
        )
        for each in registered(algorithm).destinationParameterDefinitions()
        if each.name() not in skip and (each.type() in ENDINGS or each.name() in ENDINGS)
    }


def contents(layer):
    """Its fields, cells and shapes, but for timings."""
    layer = QgsVectorLayer(layer) if isinstance(layer, str) else layer
    names = [name for name in layer.fields().names() if name != "seconds"]
    rows = [[*(f[name] for name in names), f.geometry().asWkt()] for f in layer.getFeatures()]
    assert rows
    return [names, *rows]


def bytes_in(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


def open_files(folder):
    """Those that this process holds. Where the system does not tell, there are none."""
    found = []
    for handle in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            found.append(os.readlink(handle))
    return [name for name in found if name.startswith(str(folder))]


class At(Log):
    """Calls `action` once, when progress reaches `percent`. Without an action, it cancels."""

    def __init__(self, percent, action=None):
        super().__init__()
        self.percent, self.action, self.happened = percent, action, False
        self.progressChanged.connect(self._heard)

    def _heard(self, percent):
        if percent >= self.percent and not self.happened:
            self.happened = True
            (self.action or self.cancel)()


@contextmanager
def room_for(size):
    """No file may grow past it, as on a disk that fills."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(size), limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
