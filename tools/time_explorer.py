"""Time the panel on a result layer: time_explorer.py LAYER. It works on a copy of the file.

For each action it prints the longest that the interface thread was held up, and the time until
the panel was done. No map is drawn.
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
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtGui import QColor


def new_explorer() -> Any:
    spec = importlib.util.spec_from_file_location("geodemo", ROOT / "__init__.py")
    sys.modules["geodemo"] = importlib.util.module_from_spec(spec)
    explorer = importlib.import_module("geodemo.ui.explorer").Explorer()
    explorer.resize(440, 800)
    return explorer


def measure(explorer: Any, name: str, action: Callable[[], object]) -> None:
    """A timer beats whenever events are handled, also in the midst of an action."""
    beats, timer = [time.perf_counter()], QTimer(interval=0)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    action()
    QgsApplication.processEvents()
    while explorer.busy:
        time.sleep(0.002)
        QgsApplication.processEvents()
    beats.append(time.perf_counter())
    stall = max(later - earlier for earlier, later in pairwise(beats))
    print(f"{name:22}{1000 * stall:6.0f} ms{1000 * (beats[-1] - beats[0]):8.0f} ms")


def rename(explorer: Any, name: str) -> None:
    explorer.clusters.set_current(0)  # the largest
    explorer.editor.name.setText(name)
    explorer.editor.finish()


def time_panel(source: str) -> None:
    layer, explorer = QgsProject.instance().addMapLayer(QgsVectorLayer(source)), new_explorer()
    first = next(layer.getFeatures()).id()
    print(f"{layer.featureCount():,} areas; longest stall, then time until done")
    actions = {
        "Open the panel": explorer.show,
        "Select a cluster": lambda: explorer.clusters.chosen.emit(0),
        "Select an area": lambda: layer.selectByIds([first]),
        "Switch the view": explorer.controls.buttons["Runner-up"].click,
        "Move the slider": lambda: explorer.controls.slider.setValue(50),
        "Recolour and save": lambda: explorer.editor.colour.setColor(QColor("#884400")),
        "Rename and save": lambda: rename(explorer, "Towns"),
        "Rename in edit mode": lambda: layer.startEditing() and rename(explorer, "Cities"),
        "Undo that": layer.undoStack().undo,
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
