"""The zip, the command line, and runs that overlap."""

import configparser
import json
import os
import subprocess
import sys
import time
from zipfile import ZipFile

import pytest
from geodemo.geodemo_cluster import __version__
from geodemo.geodemo_cluster.compute import choice
from geodemo.processing_provider.algorithms import base
from geodemo.processing_provider.provider import ALGORITHMS
from helpers import GEORGIA, ON_GEORGIA, Log, grid, make_layer, on_grid, run, save
from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QCoreApplication, QTimer
from real_layers import ROOT


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An empty profile with the zip unpacked into it."""
    folder = tmp_path_factory.mktemp("config")
    subprocess.run(
        [sys.executable, ROOT / "tools/build_zip.py", folder / "geodemo.zip"], check=True
    )
    with ZipFile(folder / "geodemo.zip") as archive:
        archive.extractall(folder / "profiles/default/python/plugins")
    return folder


def test_zip_keeps_the_plugin_repositorys_rules(installed):
    with ZipFile(installed / "geodemo.zip") as archive:
        names, metadata = archive.namelist(), configparser.ConfigParser()
        metadata.read_string(archive.read("geodemo/metadata.txt").decode())
    assert (installed / "geodemo.zip").stat().st_size < 25e6
    assert all(name.startswith("geodemo/") for name in names) and "geodemo/LICENSE" in names
    assert not [
        name for name in names if "/tests/" in name or name.endswith((".pyc", ".nbc", ".so"))
    ]
    general = metadata["general"]
    required = "name", "description", "about", "author", "email", "tracker", "repository"
    assert all(general[key] for key in required)
    assert (general["version"], general["qgisMinimumVersion"]) == (__version__, "3.40")
    assert f"geodemo/{general['icon']}" in names
    library = "geodemo/geodemo_cluster/report/templates/web_map/leaflet"
    assert {f"{library}/LICENSE", f"{library}/leaflet.js"} <= set(names)


def test_runs_in_an_empty_profile_through_qgis_process(installed):
    def qgis_process(*arguments, **options):
        environment = os.environ | {"QGIS_CUSTOM_CONFIG_PATH": str(installed)}
        return subprocess.run(
            ["qgis_process", *arguments], env=environment, capture_output=True, text=True, **options
        )

    qgis_process("plugins", "enable", "geodemo", check=True)
    inputs = ON_GEORGIA | {"OUTPUT": str(installed / "out.gpkg")}
    done = qgis_process(
        "run", "geodemo:fgwc", "-", input=json.dumps({"inputs": inputs}), check=True
    )
    layer = QgsVectorLayer(json.loads(done.stdout)["results"]["OUTPUT"])
    assert layer.featureCount() == 159 and len(layer.renderer().categories()) == 4
    plain = f"INPUT={GEORGIA}", "FIELDS=PctPov;TotPop90", "CLUSTERS=2", "METHOD=19", "SEARCH=0"
    told = qgis_process("run", "geodemo:classify", "--", *plain, "FUZZIFIER=2", "OUTPUT=memory:")
    *_, first, second, warning = told.stdout.splitlines()
    assert (first[:2], second[:2]) == ("1:", "2:") and warning.startswith(
        "WARNING:\tk-means has no"
    )
    assert "\nCE:\t0\n" in told.stdout and "Finding the clusters" in told.stdout
    failed = qgis_process(
        "run", "geodemo:fgwc", "--", f"INPUT={GEORGIA}", "FIELDS=name", "OUTPUT=memory:"
    )
    assert failed.returncode and "not a number" in failed.stdout + failed.stderr


def test_loading_imports_no_accelerator_and_needs_no_scipy(installed):
    code = (
        "import sys; sys.modules['scipy'] = None\n"
        "from qgis.core import QgsApplication; app = QgsApplication([], False)\n"
        "import geodemo; plugin = geodemo.classFactory(None); plugin.initProcessing()\n"
        "print(plugin.provider.algorithm('fgwc').canExecute())\n"
        "print({'numba', 'cupy'} & set(sys.modules))"
    )
    plugins = installed / "profiles/default/python/plugins"
    done = subprocess.run([sys.executable, "-c", code], cwd=plugins, capture_output=True, text=True)
    assert done.stdout.startswith("(False, 'GeoDemo Cluster needs SciPy"), done.stderr
    assert done.stdout.endswith("set()\n")


def test_running_without_scipy_says_what_to_install(monkeypatch):
    monkeypatch.setattr(base, "installed", lambda package: False)
    with pytest.raises(QgsProcessingException, match="python3-scipy"):
        run("fgwc", ON_GEORGIA)


def test_two_runs_at_once_keep_their_own_styles(tmp_path):
    source = save(make_layer(*grid(180)), tmp_path / "in.gpkg")
    algorithm = QgsApplication.processingRegistry().algorithmById("geodemo:fgwc")
    finished, running = {}, []
    for count in (3, 4):
        parameters = on_grid(source) | {
            "CLUSTERS": count,
            "OUTPUT": str(tmp_path / f"{count}.gpkg"),
        }
        context, log = QgsProcessingContext(), Log()
        task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, log)
        task.executed.connect(lambda ok, _, count=count: finished.update({count: ok}))
        running.append((task, context, log))
    for task, _, _ in running:
        QgsApplication.taskManager().addTask(task)
    deadline = time.monotonic() + 120
    while len(finished) < 2 and time.monotonic() < deadline:
        QCoreApplication.processEvents()
        time.sleep(0.01)
    assert finished == {3: True, 4: True}
    for count in finished:
        layer = QgsVectorLayer(str(tmp_path / f"{count}.gpkg"))
        assert layer.featureCount() == 180**2 and len(layer.renderer().categories()) == count


def test_everything_has_help(plugin):
    assert len(plugin.provider.algorithms()) == len(ALGORITHMS) + 3
    for algorithm in (kind().create() for kind in ALGORITHMS):
        assert len(algorithm.shortHelpString()) > 200 and not algorithm.icon().isNull()
        assert all(len(definition.help()) > 20 for definition in algorithm.parameterDefinitions())


def test_the_reference_names_every_parameter_and_output():
    page = (ROOT / "docs/algorithms.md").read_text()
    names = {each.name for kind in ALGORITHMS for each in (*kind.declared, *kind.scalars)}
    assert {
        name for name in names | {kind.key for kind in ALGORITHMS} if f"`{name}`" not in page
    } == set()


def test_broken_numba_leaves_a_whole_result_and_a_note(monkeypatch):
    monkeypatch.setitem(sys.modules, "geodemo.geodemo_cluster.compute.numba_backend", None)
    monkeypatch.setitem(choice.ACCELERATORS, "numba", ("numpy", 1))  # as if installed and wanted
    monkeypatch.setattr(choice.metadata, "version", lambda _: "0.63")
    choice.load_accelerator.cache_clear()
    try:
        outcome = run("fgwc", ON_GEORGIA)
    finally:
        choice.load_accelerator.cache_clear()
    assert "installed but cannot run" in outcome.log.text and None not in outcome.column("cluster")


def test_qgis_process_hears_of_a_cancel_that_waits_among_its_events(monkeypatch, tmp_path):
    monkeypatch.setattr(QgsApplication, "platform", lambda: "qgis_process")
    feedback, output = Log(), tmp_path / "out.gpkg"
    QTimer.singleShot(0, feedback.cancel)
    algorithm = QgsApplication.processingRegistry().algorithmById("geodemo:fgwc")
    parameters = ON_GEORGIA | {"OUTPUT": str(output)}
    _, succeeded = algorithm.run(parameters, QgsProcessingContext(), feedback)
    assert feedback.isCanceled() and not succeeded and not output.exists()
