"""Making layers, running algorithms and reading what they wrote."""

import atexit
import shutil
import tempfile
from dataclasses import dataclass

import numpy as np
import processing
from geodemo.processing_provider.layers.columns import TYPES
from geodemo.processing_provider.layers.snapshot import Snapshot
from qgis.core import (
    NULL,
    QgsCoordinateReferenceSystem,
    QgsExpressionContext,
    QgsFeature,
    QgsField,
    QgsGeometry,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from real_layers import ROOT

SAMPLE = ROOT / "resources" / "sample" / "georgia_counties_1990.gpkg"
scratch = tempfile.mkdtemp()  # QGIS changes the journal mode of files that it opens
atexit.register(shutil.rmtree, scratch)
GEORGIA = shutil.copy(SAMPLE, scratch)
RATES = ["PctRural", "PctBach", "PctEld", "PctFB", "PctPov", "PctBlack"]
ON_GEORGIA = {"INPUT": GEORGIA, "FIELDS": RATES, "POPULATION": "TotPop90", "CLUSTERS": 4}


class Log(QgsProcessingFeedback):
    def __init__(self):
        super().__init__(False)
        self.lines, self.warnings = [], []

    def pushInfo(self, text):
        self.lines.append(text)

    def pushWarning(self, text):
        self.lines.append(text)
        self.warnings.append(text)

    @property
    def text(self):
        return "\n".join(self.lines)


@dataclass
class Outcome:
    results: dict
    log: Log

    def __post_init__(self):
        self._layers = {}

    def __getitem__(self, name):
        return self.results[name]

    def open(self, name):
        value = self.results[name]
        return self._layers.setdefault(
            name, QgsVectorLayer(value, name) if isinstance(value, str) else value
        )

    @property
    def layer(self):
        return self.open("OUTPUT")

    def column(self, field, output="OUTPUT"):
        return column(self.open(output), field)

    def numbers(self, *fields):
        return np.array([self.column(field) for field in fields], float).T

    def memberships(self, count, prefix="u"):
        return self.numbers(*(f"{prefix}_{k + 1}" for k in range(count)))


def run(algorithm, parameters, log=None, **changes):
    log, context = log or Log(), QgsProcessingContext()
    context.setProject(QgsProject.instance())
    context.setInvalidGeometryCheck(context.invalidGeometryCheck().GeometryAbortOnInvalid)
    parameters = {"OUTPUT": "TEMPORARY_OUTPUT", **parameters, **changes}
    is_ours = isinstance(algorithm, str) and ":" not in algorithm
    name = f"geodemo:{algorithm}" if is_ours else algorithm
    return Outcome(processing.run(name, parameters, feedback=log, context=context), log)


def snapshot(layer, subset=None):
    taken = Snapshot(layer, QgsExpressionContext(), subset)
    taken.take()
    return taken


def column(layer, field):
    return [None if f[field] == NULL else f[field] for f in layer.getFeatures()]


def make_layer(columns, shapes=None, crs="EPSG:3857", kind="MultiPolygon", types=None):
    """A memory layer. A column's type follows its first value that is not None."""
    layer = QgsVectorLayer("None" if shapes is None else kind, "areas", "memory")
    layer.setCrs(QgsCoordinateReferenceSystem(crs))
    rows = {name: np.asarray(values, object).tolist() for name, values in columns.items()}
    for name, values in rows.items():
        first = next((value for value in values if value is not None), 0.0)
        layer.dataProvider().addAttributes(
            [QgsField(name, (types or {}).get(name) or TYPES[type(first)])]
        )
    layer.updateFields()
    features = []
    for index, values in enumerate(zip(*rows.values(), strict=True)):
        features.append(QgsFeature(layer.fields()))
        features[-1].setAttributes(list(values))
        if shapes is not None and shapes[index] is not None:
            features[-1].setGeometry(QgsGeometry.fromWkt(shapes[index]))
    assert layer.dataProvider().addFeatures(features)[0]
    return layer


def box(x, y, width=1.0, height=None):
    right, top = x + width, y + (height or width)
    return f"POLYGON(({x} {y},{right} {y},{right} {top},{x} {top},{x} {y}))"


def grid(side=8, seed=0):
    """Columns and squares for three bands of unlike areas."""
    rng = np.random.default_rng(seed)
    x, y = np.mgrid[:side, :side].reshape(2, -1)
    values = 4 * np.eye(4)[x * 3 // side] + rng.normal(size=(side * side, 4)) + 10
    columns = {"id": [f"{i:05d}" for i in range(side * side)]}
    columns |= {name: values[:, j].tolist() for j, name in enumerate("abcd")}
    columns["people"] = rng.integers(100, 900, side * side).astype(float).tolist()
    return columns, [box(1000 * i, 1000 * j, 1000) for i, j in zip(x, y, strict=True)]


def on_grid(layer):
    return {"INPUT": layer, "FIELDS": list("abcd"), "POPULATION": "people", "CLUSTERS": 3}


def save(layer, path, table=None):
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = QgsVectorFileWriter.driverForExtension(path.suffix)
    if table:
        options.layerName = table
    if path.exists():
        options.actionOnExistingFile = QgsVectorFileWriter.CreateOrOverwriteLayer
    error = QgsVectorFileWriter.writeAsVectorFormatV3(
        layer, str(path), QgsProject.instance().transformContext(), options
    )
    assert error[0] == QgsVectorFileWriter.NoError, error
    return str(path)


def open_real(real):
    """The layer, and the parameters that cluster it."""
    layer = QgsVectorLayer(real.source, real.name)
    if real.xy:
        layer.setCrs(QgsCoordinateReferenceSystem("EPSG:4269"))
    fields = real.fields(layer.fields().names())
    return {"INPUT": layer, "FIELDS": fields, "POPULATION": real.population}


def case_layer(name, file="dirty"):
    """A table of tests/cases, with the polygons of its field `wkt` if it has one."""
    path = ROOT / "tests" / "cases" / name / f"{file}.csv"
    shapes = "wktField=wkt" if "wkt" in path.read_text().partition("\n")[0] else "geomType=none"
    uri = f"{path.as_uri()}?type=csv&{shapes}&crs=EPSG:32631"
    return QgsVectorLayer(uri, file, "delimitedtext")
