"""Painting pages into a PDF. Unlike a print layout, this can be done on any thread."""

from collections.abc import Sequence
from pathlib import Path

from qgis.PyQt.QtCore import QBuffer, QIODevice, QMarginsF, QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QImage, QPageLayout, QPageSize, QPainter, QPdfWriter, QPolygonF

from ...geodemo_cluster.compute import progress
from .page import FONT_SCALE, WIDTH, Label, Page, Picture, Shape, font_of


def write_pdf(pages: Sequence[Page], title: str, path: Path) -> None:
    """Write a PDF in which text stays text."""
    buffer = QBuffer()  # since Qt reports no failed write to a file
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setCreator("GeoDemo Cluster")
    paper = QPageSize(QPageSize.PageSizeId.A4)
    writer.setPageLayout(QPageLayout(paper, QPageLayout.Orientation.Landscape, QMarginsF()))
    painter, images = QPainter(writer), dict[bytes, QImage]()
    try:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        painter.setLayoutDirection(Qt.LayoutDirection.LayoutDirectionAuto)
        painter.scale(writer.width() / WIDTH, writer.width() / WIDTH)
        for number, page in enumerate(pages):
            progress.report(number / len(pages))
            if number:
                writer.newPage()
            # A picture that the last page had too, such as the logo, is stored once.
            pngs = (item.png for item in page.items if isinstance(item, Picture))
            images = {png: images.get(png) or QImage.fromData(png) for png in pngs}
            for item in page.items:
                if isinstance(item, Picture):
                    painter.drawImage(QRectF(*item.box), images[item.png])
                elif isinstance(item, Shape):
                    _paint_shape(painter, item)
                else:
                    _paint_text(painter, item)
    finally:
        painter.end()
    path.write_bytes(buffer.data().data())


def _paint_shape(painter: QPainter, shape: Shape) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(shape.colour))
    painter.drawPolygon(QPolygonF([QPointF(*corner) for corner in shape.corners]))


def _paint_text(painter: QPainter, text: Label) -> None:
    scale, box = text.size * FONT_SCALE, text.box
    flags = int(text.align) | int(Qt.TextFlag.TextWordWrap) | int(Qt.TextFlag.TextDontClip)
    painter.save()
    painter.translate(box.x, box.y)
    painter.scale(scale, scale)
    painter.setPen(QColor(text.colour))
    painter.setFont(font_of(text.bold))
    for row, part in enumerate(text.text.split("\n") if text.step else [text.text]):
        room = QRectF(0, row * text.step / scale, box.width / scale, box.height / scale)
        painter.drawText(room, flags, part)
    painter.restore()
