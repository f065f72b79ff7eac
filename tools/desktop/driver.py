"""Runs inside QGIS: clicking, waiting, checking and taking screenshots."""

import faulthandler
import os
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PIL import Image
from qgis.core import QgsProcessingOutputLayerDefinition, QgsProject, QgsSettings, QgsVectorLayer
from qgis.PyQt.QtCore import QEvent, QEventLoop, QPoint, Qt, QTimer
from qgis.PyQt.QtGui import QPixmap
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QProgressBar, QTextEdit, QToolButton, QWidget
from qgis.utils import iface, plugins

SCREEN = 1366, 768
STEP_LIMIT = 240  # seconds, after which QGIS ends and says where it was


class Driver:
    def __init__(self, folder: Path, pictures: Path) -> None:
        self.folder, self.pictures = folder, pictures  # `folder` is deleted afterwards
        self.errors: list[str] = []
        self.expected: QWidget | None = None  # a modal window that a step opened

    @property
    def desktop(self) -> Any:
        return plugins["geodemo"].desktop

    @property
    def explorer(self) -> Any:
        return self.desktop.explorer

    def log(self, text: str) -> None:
        with (self.folder / "log.txt").open("a") as file:
            print(text, file=file)

    def check(self, holds: object, claim: str) -> None:
        if not holds:
            raise RuntimeError(f"Not true: {claim}")

    def pause(self, seconds: float = 0.05) -> None:
        loop = QEventLoop()
        QTimer.singleShot(int(1000 * seconds), loop.quit)
        loop.exec()

    def wait_until(self, holds: Callable[[], object], claim: str, seconds: float = 60) -> None:
        deadline = time.monotonic() + seconds
        while not holds() and time.monotonic() < deadline:
            self.pause()
        self.check(holds(), claim)

    def settle(self) -> None:
        self.pause(0.3)
        self.wait_until(lambda: not self.explorer.busy, "the panel has read its layer")
        self.pause(0.1)
        self.wait_until(lambda: not iface.mapCanvas().isDrawing(), "the map is drawn")

    def choose(self, text: str) -> None:
        """An entry of the plugin's menu, by its first words."""
        next(a for a in self.desktop.menu.actions() if a.text().startswith(text)).trigger()
        self.pause(0.2)

    def click(self, widget: QWidget, point: QPoint | None = None) -> None:
        point = point or widget.rect().center()
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point)
        self.pause()

    def click_cluster(self, index: int) -> None:
        clusters = self.explorer.clusters
        clusters.scrollToItem(item := clusters.topLevelItem(index))
        self.click(clusters.viewport(), clusters.visualItemRect(item).center())
        self.settle()

    def rename(self, index: int, name: str) -> None:
        self.click_cluster(index)
        self.explorer.editor.start_renaming()
        QTest.keyClicks(self.explorer.editor.name, name)
        QTest.keyClick(self.explorer.editor.name, Qt.Key.Key_Return)
        self.settle()

    def pick(self, button: QToolButton, is_wanted: Callable[[str], bool], picture: str) -> None:
        """Open a button's menu, and click the first entry whose text is wanted."""

        def choose() -> None:
            menu, screen = button.menu(), QApplication.primaryScreen()
            self._save(picture, screen.grabWindow(0), is_for_manual=False)
            entry = next(a for a in menu.actions() if a.isEnabled() and is_wanted(a.text()))
            QTest.mouseClick(
                menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(entry).center()
            )

        QTimer.singleShot(700, choose)  # the click returns only when the menu has closed
        self.click(button)
        self.settle()

    def fill(self, dialog: Any, parameter: str, value: object) -> None:
        wrapper = dialog.mainWidget().wrappers[parameter]
        wrapper.setParameterValue(value, dialog.processingContext())

    def check_fits_the_screen(self) -> None:
        """The window is no larger than the screen, and the panel shows all that it must."""
        window, explorer = iface.mainWindow(), self.explorer
        self.check((window.width(), window.height()) == SCREEN, f"the window is {window.size()}")
        self.check(not explorer.visibleRegion().isEmpty(), "the panel is in front")
        clusters, scroller = explorer.clusters, explorer.scroller
        bars = scroller.verticalScrollBar(), scroller.horizontalScrollBar()
        self.check(not any(bar.maximum() for bar in bars), "the panel needs no scrolling")
        last = clusters.visualItemRect(
            clusters.topLevelItem(min(clusters.topLevelItemCount(), 8) - 1)
        )
        self.check(last.bottom() < clusters.viewport().height(), "eight clusters are in view")

    def window(self, kind: type) -> Any:
        return next(
            w for w in QApplication.topLevelWidgets() if isinstance(w, kind) and w.isVisible()
        )

    def algorithm_dialog(self) -> Any:
        windows = QApplication.topLevelWidgets()
        return next(w for w in windows if hasattr(w, "runButton") and w.isVisible())

    def target(self, name: str) -> QgsProcessingOutputLayerDefinition:
        return QgsProcessingOutputLayerDefinition(str(self.folder / name), QgsProject.instance())

    def results(self) -> list[QgsVectorLayer]:
        layers = QgsProject.instance().mapLayers().values()
        return [layer for layer in layers if layer.customProperty("geodemo/result")]

    def run_dialog(self, dialog: Any, new_results: int) -> list[QgsVectorLayer]:
        """Press Run in an algorithm's, a model's or a batch dialog, and close it afterwards."""
        before = self.results()
        self.click(dialog.runButton())
        due = len(before) + new_results
        self.wait_until(lambda: len(self.results()) == due, "the run loaded its results")
        self.wait_until(dialog.runButton().isEnabled, "the run ended")
        dialog.close()
        self.settle()
        return [layer for layer in self.results() if layer not in before]

    def check_styled(self, layer: QgsVectorLayer) -> None:
        styles = set(layer.styleManager().styles())
        self.check(layer.renderer().type() != "singleSymbol", f"{layer.name()} is styled")
        self.check({"Clusters", "Runner-up"} <= styles, f"{layer.name()} has views, in {styles}")
        self.check("default" not in styles, f"every style of {layer.name()} is a view")
        self.check(layer.mapTipTemplate(), f"{layer.name()} has a map tip")

    def shoot(self, name: str, subject: QWidget | QPixmap, is_for_manual: bool = True) -> None:
        self.settle()
        self._save(name, subject if isinstance(subject, QPixmap) else subject.grab(), is_for_manual)

    def _save(self, name: str, pixels: QPixmap, is_for_manual: bool) -> None:
        if not is_for_manual and self.pictures.parent.name == "docs":
            return
        path = self.pictures / f"{name}.png"
        pixels.save(str(path))
        with Image.open(path) as picture:
            small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
        small.save(path, optimize=True)


def _messages() -> list[str]:
    """The logs and message bars of the open dialogs."""
    dialogs = [
        w for w in QApplication.topLevelWidgets() if hasattr(w, "runButton") and w.isVisible()
    ]
    return [box.toPlainText() for dialog in dialogs for box in dialog.findChildren(QTextEdit)]


def start(steps: Sequence[Callable[[Driver], None]], folder: str, pictures: str) -> None:
    driver = Driver(Path(folder), Path(pictures))

    def record(*error: Any) -> None:
        driver.errors.append("".join(traceback.format_exception(*error)))

    def refuse_questions() -> None:
        question = QApplication.activeModalWidget()
        if question and question is not driver.expected and not question.findChild(QProgressBar):
            driver.errors.append(f"An unexpected dialog opened: {question.windowTitle()}")
            question.close()

    def run() -> None:
        watch = QTimer(interval=3000, timeout=refuse_questions)
        watch.start()
        sys.excepthook = record  # errors in slots would only open a message box
        faulthandler.enable(sys.__stderr__)  # a crash says where it was
        QgsSettings().setValue("qgis/askToSaveMemoryLayers", False)
        QgsSettings().setValue("fonts/downloadMissingFonts", False)
        QgsSettings().setValue("app/projections/promptWhenMultipleTransformsExist", False)
        iface.mainWindow().setGeometry(0, 0, *SCREEN)
        try:
            for step in steps:
                faulthandler.dump_traceback_later(STEP_LIMIT, exit=True, file=sys.__stderr__)
                step(driver)
                # Closed dialogs go only now, since the steps never return to QGIS's own loop.
                QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
                driver.check(not driver.errors, "\n".join(["nothing raised", *driver.errors]))
                driver.log(f"ok  {step.__name__}")
            driver.log("All steps passed.")
        except Exception:
            driver.log("\n".join([traceback.format_exc(), *driver.errors, *_messages()]))
            driver._save("failure", QApplication.primaryScreen().grabWindow(0), False)
            os._exit(1)  # an open dialog could block a polite exit
        QgsProject.instance().clear()  # or QGIS asks about temporary layers
        QgsProject.instance().setDirty(False)
        iface.actionExit().trigger()

    QTimer.singleShot(500, run)
