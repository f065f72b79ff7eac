"""Time the panel on a result layer: time_explorer.py LAYER. It works on a copy of the file.

For each action it prints the most CPU time that the interface's thread spent without handling
events, and the CPU time of all threads until the panel was done. No map is drawn. With --memory,
the layer is first copied into memory, where a smaller run's default output lies.
"""

import glob
import importlib.util
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

from build_zip import ROOT
from qgis.core import QgsApplication, QgsFeatureRequest, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtGui import QColor, QDesktopServices


def new_explorer() -> Any:
    spec = importlib.util.spec_from_file_location("geodemo", ROOT / "__init__.py")
    sys.modules["geodemo"] = importlib.util.module_from_spec(spec)
    explorer = importlib.import_module("geodemo.ui.explorer").Explorer()
    explorer.resize(440, 800)
    return explorer


def measure(explorer: Any, name: str, action: Callable[[], object]) -> None:
    """A timer beats whenever events are handled, also in the midst of an action."""
    beats, timer, start = [time.thread_time()], QTimer(interval=1), time.process_time()
    timer.timeout.connect(lambda: beats.append(time.thread_time()))
    timer.start()
    action()
    QgsApplication.processEvents()
    while explorer.busy:
        time.sleep(0.01)
        QgsApplication.processEvents()
    beats.append(time.thread_time())
    stall = max(later - earlier for earlier, later in pairwise(beats))
    print(f"{name:22}{1000 * stall:6.0f} ms{time.process_time() - start:8.1f} s", flush=True)


def rename(explorer: Any, name: str) -> None:
    explorer.clusters.set_current(0)  # the largest
    explorer.editor.name.setText(name)
    explorer.editor.finish()


def time_panel(source: str) -> None:
    layer, explorer = QgsVectorLayer(source), new_explorer()
    if "--memory" in sys.argv:
        layer, stored = layer.materialize(QgsFeatureRequest()), layer
        layer.setCustomProperties(stored.customProperties())
        layer.setRenderer(stored.renderer().clone())
    QgsProject.instance().addMapLayer(layer)
    explorer.warned.connect(print)
    QDesktopServices.openUrl = lambda _: True
    first = next(layer.getFeatures()).id()
    print(f"{layer.featureCount():,} areas; longest stall, then all the work")
    actions = {
        "Open the panel": explorer.show,
        "Select a cluster": lambda: explorer.clusters.chosen.emit(0),
        "Select an area": lambda: layer.selectByIds([first]),
        "Switch the view": lambda: explorer.controls.view_chosen.emit("Runner-up"),
        "Move the slider": lambda: explorer.controls.slider.setValue(50),
        "Recolour and save": lambda: explorer.editor.colour.setColor(QColor("#884400")),
        "Rename and save": lambda: rename(explorer, "Towns"),
        "Merge": lambda: explorer.result.merge([1, 2]),
        "Undo that": explorer.edits.undo.click,
        "Split": explorer.edits.split.click,
        "Select a cluster again": lambda: explorer.clusters.chosen.emit(3),
        "Move its areas": lambda: explorer.result.move_selected(1),
        "Open the report": explorer.steps.actions["report"].trigger,
        "Rename in edit mode": lambda: layer.startEditing() and rename(explorer, "Cities"),
        "Undo that too": explorer.edits.undo.click,
        "Lowest level": lambda: explorer.levels.setCurrentIndex(explorer.levels.count() - 1),
    }
    for name, action in actions.items():
        measure(explorer, name, action)
    layer.rollBack()
    project = Path(source).with_name("project.qgs")
    QgsProject.instance().write(str(project))
    print(f"The project takes {project.stat().st_size / 1e6:.1f} MB, before it is zipped.")
    explorer.shut_down()
    QgsProject.instance().clear()


if __name__ == "__main__":
    application = QgsApplication([], True)
    application.initQgis()
    with tempfile.TemporaryDirectory() as folder:
        source = Path(sys.argv[1])
        for file in source.parent.glob(f"{glob.escape(source.stem)}.*"):
            shutil.copy(file, folder)
        time_panel(str(Path(folder, source.name)))
    application.exitQgis()
