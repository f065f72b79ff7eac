"""What the dialogs show, and that what they leave out still works."""

import re
import sys

import processing
import pytest
from geodemo.geodemo_cluster.methods.catalogue import METHODS
from geodemo.geodemo_cluster.report import METHOD_NAMES
from geodemo.processing_provider.provider import ALGORITHMS
from geodemo.processing_provider.styling.description import Description
from helpers import ON_GEORGIA, grid, make_layer, on_grid, run, save
from processing.modeler.ModelerParametersDialog import ModelerParametersDialog
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameterFeatureSource,
)
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt import sip

FLAGS = Qgis.ProcessingParameterFlag
OUTPUTS = {"OUTPUT", "REPORT", "CENTERS", "SUB_CENTERS", "MODEL"}


def shown(name):
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"geodemo:{name}")
    definitions = (p for p in algorithm.parameterDefinitions() if not p.flags() & FLAGS.Hidden)
    return {p.name(): bool(p.flags() & FLAGS.Advanced or p.isDestination()) for p in definitions}


def test_build_is_short_and_the_methods_tools_show_the_rest():
    assert len(shown("classify").keys() - OUTPUTS) <= 22 and OUTPUTS <= shown("classify").keys()
    assert list(shown("classify").values()).count(False) == 8
    rest = {"FLOW_TABLE", "DISTANCE_TABLE", "SEARCH", "BACKEND", "NEIGHBOURHOOD"}
    assert not rest & shown("classify").keys() and "CONTEXT" in shown("fgwc")
    for kind in ALGORITHMS:
        assert kind.section != "methods" or rest <= shown(kind.key).keys()


def test_the_empty_choice_names_the_default(monkeypatch):
    monkeypatch.setattr(sys.modules["processing.gui.ParametersPanel"], "iface", None)
    dialog = processing.createAlgorithmDialog("geodemo:classify", ON_GEORGIA)
    box = dialog.mainWidget().wrappers["METHOD"].wrappedWidget()
    assert box.currentText().startswith("Default: spatial mixture")
    assert dialog.createProcessingParameters()["METHOD"] is None
    for value, text in ((0, "Geographically weighted (FGWC)"), (None, "Default"), (19, "k-means")):
        dialog.setParameters({"METHOD": value})
        assert box.currentText().startswith(text)
        assert dialog.createProcessingParameters()["METHOD"] == value
    sip.delete(dialog)  # it must not outlive QGIS
    assert METHOD_NAMES.keys() == METHODS.keys()


def test_a_step_that_is_edited_in_the_designer_keeps_its_hidden_parameters(monkeypatch, tmp_path):
    monkeypatch.setattr(sys.modules[ModelerParametersDialog.__module__], "iface", None)
    columns, shapes = grid()
    areas = save(make_layer(columns, shapes), tmp_path / "areas.gpkg")
    ids = columns["id"]
    flows = make_layer({"origin": ids[:9], "destination": ids[1:10], "n": [50.0] * 9})
    hidden = {"ID_FIELD": "id", "SEARCH": 0, "BACKEND": 1, "CONTEXT": "people > 200"}
    step = QgsProcessingModelChildAlgorithm("geodemo:classify")
    step.setChildId("build")
    for name, value in (on_grid(areas) | hidden | {"METHOD": 0, "RADIUS": None}).items():
        step.addParameterSources(name, [Source.fromStaticValue(value)])
    step.addParameterSources("FLOW_TABLE", [Source.fromModelParameter("flows")])
    outputs = {name: QgsProcessingModelOutput(name) for name in ("OUTPUT", "CENTERS")}
    for name, output in outputs.items():
        output.setChildId("build")
        output.setChildOutputName(name)
    step.setModelOutputs(outputs)
    model, again = QgsProcessingModelAlgorithm(), QgsProcessingModelAlgorithm()
    model.addModelParameter(
        QgsProcessingParameterFeatureSource("flows", "Flows", [Qgis.ProcessingSourceType.Vector]),
        QgsProcessingModelParameter("flows"),
    )
    model.addChildAlgorithm(step)
    for _ in range(2):
        step = model.childAlgorithm("build")
        dialog = ModelerParametersDialog(step.algorithm(), model, "build", step.configuration())
        assert "RADIUS" not in dialog.widget.widget.wrappers
        model.setChildAlgorithm(dialog.createAlgorithm())
    assert model.toFile(path := str(tmp_path / "saved.model3")) and again.fromFile(path)
    kept = again.childAlgorithm("build").parameterSources()
    assert {name: kept[name][0].staticValue() for name in hidden} == hidden
    wanted = {p.name(): "TEMPORARY_OUTPUT" for p in again.destinationParameterDefinitions()}
    done = run(again, wanted | {"flows": flows})
    result, centres = (done.open(next(k for k in wanted if n in k.upper())) for n in outputs)
    scheme = Description.from_layer(result).scheme
    assert scheme.levels[0].neighbourhood.has_flows and scheme.context.expression == "people > 200"
    assert centres.featureCount() == 3 and len(shown("classify").keys() - OUTPUTS) <= 22


@pytest.mark.parametrize("given", [{}, {"METHOD": 0, "NEIGHBOURHOOD": 4}])
def test_the_log_and_the_report_use_plain_words(given, tmp_path):
    report = tmp_path / "report.html"
    log = run("classify", ON_GEORGIA | given, REPORT=str(report)).log
    text = log.text + re.sub(
        r"<style.*?</style>|<[^>]*>", " ", report.read_text("utf-8"), flags=re.S
    )
    assert not re.findall("SpatialMixture|[Ee]ntropy|Fuzzifier|Coherence|Domain|queen", text)
