"""Time the panel on a result layer: time_explorer.py LAYER. It works on a copy of the file.

For each action it prints the longest that the interface thread was held up, and the time until
the panel was done. No map is drawn.
"""

import importlib.util
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

from build_zip import ROOT
from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.PyQt.QtGui import QColor


def new_explorer() -> Any:
    spec = importlib.util.spec_from_file_location("geodemo", ROOT / "__init__.py")
    sys.modules["geodemo"] = importlib.util.module_from_spec(spec)
    explorer = importlib.import_module("geodemo.ui.explorer").Explorer()
    explorer.resize(440, 800)
    return explorer


def measure(explorer: Any, name: str, action: Callable[[], object]) -> None:
    def held_up(work: Callable[[], object]) -> float:
        before = time.perf_counter()
        work()
        return time.perf_counter() - before

    start = time.perf_counter()
    stalls = [held_up(action), held_up(QgsApplication.processEvents)]
    while explorer.busy:
        time.sleep(0.002)
        stalls.append(held_up(QgsApplication.processEvents))
    print(f"{name:18}{1000 * max(stalls):6.0f} ms{1000 * (time.perf_counter() - start):8.0f} ms")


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
        "Recolour and save": lambda: explorer.colour.setColor(QColor("#884400")),
    }
    for name, action in actions.items():
        measure(explorer, name, action)
    explorer.shut_down()
    QgsProject.instance().clear()


if __name__ == "__main__":
    application = QgsApplication([], True)
    application.initQgis()
    with tempfile.TemporaryDirectory() as folder:
        time_panel(shutil.copy(sys.argv[1], folder))
    application.exitQgis()
