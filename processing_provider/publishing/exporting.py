"""One PDF from a layout for each page.

To draw one item, QGIS scans all of its layout's items once for each page. So a single layout takes
a time that grows with the cube of the pages.
"""

from collections.abc import Callable
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsAbstractLayoutIterator,
    QgsLayoutExporter,
    QgsPrintLayout,
    QgsProject,
)
from qgis.PyQt import sip

from ...geodemo_cluster.compute import progress
from ..resources import tr

DrawPage = Callable[[QgsPrintLayout, int], None]


def export_pages(draw: DrawPage, count: int, path: Path) -> None:
    """Write a PDF of `count` pages, each of which `draw` adds to a layout of its own."""
    settings = QgsLayoutExporter.PdfExportSettings()
    settings.textRenderFormat = Qgis.TextRenderFormat.AlwaysText
    settings.exportMetadata = settings.appendGeoreference = False
    layouts = _Layouts(draw, count)
    try:
        outcome, message = QgsLayoutExporter.exportToPdf(layouts, str(path), settings)
    finally:
        for layout in layouts.made:
            sip.delete(layout)
    if layouts.error:
        raise layouts.error
    if outcome != QgsLayoutExporter.ExportResult.Success:
        raise RuntimeError(message)
    if b"%%EOF" not in path.read_bytes()[-32:]:  # Qt reports no failed write
        raise RuntimeError(tr("it is incomplete. Is the disk full?"))


class _Layouts(QgsAbstractLayoutIterator):
    """Gives QGIS's exporter one new layout after another."""

    def __init__(self, draw: DrawPage, count: int) -> None:
        super().__init__()
        self._draw, self._count = draw, count
        self._project = QgsProject()  # the user's own would put its author and title in the file
        self.made: list[QgsPrintLayout] = []
        self.error: BaseException | None = None

    def next(self) -> bool:
        if (number := len(self.made)) == self._count:
            return False
        try:
            progress.report(number / self._count)
            self.made.append(QgsPrintLayout(self._project))
            self._draw(self.made[-1], number)
        except BaseException as error:  # such as a cancel, which cannot be raised through QGIS
            self.error = error
        return self.error is None

    def layout(self) -> QgsPrintLayout | None:
        return self.made[-1] if self.made else None

    def count(self) -> int:
        return self._count

    def beginRender(self) -> bool:
        return True

    def endRender(self) -> bool:
        return True

    def filePath(self, base: str, extension: str) -> str:
        return base
