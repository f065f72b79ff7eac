"""Long work that leaves the interface alive: in a background task, or behind a progress bar."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from qgis.core import QgsApplication, QgsTask
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QEventLoop, QObject, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QApplication, QProgressDialog

from ..geodemo_cluster import Cancelled, GeoDemoError
from ..geodemo_cluster.compute import progress
from ..processing_provider.resources import tr

MAX_PAUSE = 0.05  # seconds between turns of the interface
QUIET_FOR = 0.5  # seconds before work shows a progress bar
_may_cancel = ContextVar("geodemo_may_cancel", default=True)


class WorkTask(QgsTask):
    """Calls `work`, whose reports of progress are its chances to be cancelled."""

    def __init__(self, title: str, work: Callable[[], object]) -> None:
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.CancelWithoutPrompt | QgsTask.Flag.Silent
        super().__init__(title, flags if title else flags | QgsTask.Flag.Hidden)
        self._work = work
        self.outcome: object = None
        self.error: Exception | None = None

    def run(self) -> bool:
        try:
            with progress.listening(self._advance):
                self.outcome = self._work()
        except Exception as error:  # the main thread shows it, or raises it
            self.error = error
        return not self.isCanceled()

    def finished(self, succeeded: bool) -> None:
        del self._work  # lets go of the file

    def _advance(self, fraction: float) -> None:
        if self.isCanceled():
            raise Cancelled(tr("Cancelled."))
        if 100 * fraction >= self.progress() + 1:
            self.setProgress(100 * fraction)


class Worker(QObject):
    """Runs one task at a time. A new one cancels the one before."""

    done = pyqtSignal(object)
    failed = pyqtSignal(str)
    progressed = pyqtSignal()  # also when a task starts or ends

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.task: WorkTask | None = None

    @property
    def busy(self) -> bool:
        return self.task is not None

    def start(self, work: Callable[[], object], title: str = "") -> None:
        """Start some work, which must not touch a layer. QGIS lists it if it has a title."""
        self.cancel()
        self.task = WorkTask(title, work)
        self._connections = [
            self.task.taskCompleted.connect(self._deliver),
            self.task.taskTerminated.connect(self._forget),
            self.task.progressChanged.connect(self.progressed),
        ]
        QgsApplication.taskManager().addTask(self.task)
        self.progressed.emit()

    def cancel(self) -> None:
        if (task := self._forget()) is not None:
            task.cancel()

    def _forget(self) -> WorkTask | None:
        task, self.task = self.task, None
        if task is not None:
            for connection in self._connections:
                QObject.disconnect(connection)
            self.progressed.emit()
        return task

    def _deliver(self) -> None:
        if (task := self._forget()) is None:
            return
        if task.error is None:
            self.done.emit(task.outcome)
        elif isinstance(task.error, GeoDemoError):
            self.failed.emit(str(task.error))
        else:
            raise task.error


def repaint() -> None:
    QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)


@contextmanager
def waiting(title: str) -> Iterator[None]:
    """Keep the window drawn while the block reports progress, and soon offer to cancel it.

    Nothing else can be clicked meanwhile, so nothing meets a layer that is half changed.
    """
    start = last = time.monotonic()
    dialog: QProgressDialog | None = None

    def advance(fraction: float) -> None:
        nonlocal dialog, last
        if time.monotonic() - last < MAX_PAUSE:
            return
        if dialog is None and last - start > QUIET_FOR:
            dialog = _progress_dialog(title)
        if dialog is not None and not dialog.wasCanceled():
            dialog.setValue(int(99 * fraction))  # which handles events, since it is modal
            QApplication.processEvents()
        else:
            repaint()
        last = time.monotonic()
        if dialog is not None and dialog.wasCanceled() and _may_cancel.get():
            raise Cancelled(tr("Cancelled."))

    QApplication.setOverrideCursor(Qt.CursorShape.BusyCursor)
    try:
        with progress.listening(advance):
            yield
    finally:
        QApplication.restoreOverrideCursor()
        if dialog is not None:
            sip.delete(dialog)


def _progress_dialog(title: str) -> QProgressDialog:
    dialog = QProgressDialog(title, tr("Cancel"), 0, 100, QApplication.activeWindow())
    dialog.setWindowTitle(tr("Cluster Explorer"))
    dialog.setWindowModality(Qt.WindowModality.ApplicationModal)
    dialog.setMinimumDuration(0)
    dialog.show()
    return dialog


@contextmanager
def without_cancelling() -> Iterator[None]:
    """Let the block run to its end, as putting data back must."""
    token = _may_cancel.set(False)
    try:
        yield
    finally:
        _may_cancel.reset(token)
