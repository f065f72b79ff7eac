"""Small charts and swatches for the cells of the panel's tables."""

import html
import math
from dataclasses import dataclass

from qgis.PyQt.QtCore import QLineF, QModelIndex, QRect, QRectF, QSize, Qt
from qgis.PyQt.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from qgis.PyQt.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTreeView

CHART = Qt.ItemDataRole.UserRole
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ABOVE, BELOW, AXIS = "#c8553d", "#3d7ea6", "#a0a0a0"


@dataclass(frozen=True)
class ShareBar:
    """A bar from the left, for a value from 0 to 1."""

    value: float
    colour: str

    def paint(self, painter: QPainter, box: QRectF, palette: QPalette) -> None:
        if math.isfinite(self.value):
            painter.fillRect(box, QColor(128, 128, 128, 36))
            width = box.width() * min(self.value, 1)
            painter.fillRect(QRectF(box.x(), box.y(), width, box.height()), QColor(self.colour))


@dataclass(frozen=True)
class DifferenceBar:
    """A bar from the middle, with its value written on the empty side."""

    value: float
    reach: float

    def paint(self, painter: QPainter, box: QRectF, palette: QPalette) -> None:
        middle, half = box.center().x(), box.width() / 2
        if math.isfinite(self.value):
            bar = QRectF(middle, box.y(), half * _clipped(self.value / self.reach), box.height())
            painter.fillRect(bar.normalized(), QColor(ABOVE if self.value > 0 else BELOW))
            left = middle - half - 4 if self.value > 0 else middle + 4
            side = RIGHT if self.value > 0 else Qt.AlignmentFlag.AlignVCenter
            painter.setPen(palette.color(QPalette.ColorRole.Text))
            text = f"{self.value:+.1f}".replace("-", "−")
            painter.drawText(QRectF(left, box.y() - 3, half, box.height() + 6), side, text)
        painter.setPen(QColor(AXIS))
        painter.drawLine(QLineF(middle, box.top() - 3, middle, box.bottom() + 3))


@dataclass(frozen=True)
class ProfileColumns:
    """A column for each variable, up or down from the mean."""

    values: tuple[float, ...]
    reach: float

    def paint(self, painter: QPainter, box: QRectF, palette: QPalette) -> None:
        box = box.adjusted(0, -2, 0, 2)
        painter.fillRect(box, palette.base())  # stays readable in the highlighted row
        middle, step = box.center().y(), box.width() / max(len(self.values), 1)
        width = 0.8 * step if step > 3 else step
        for place, value in enumerate(self.values):
            if math.isfinite(value):
                height = -box.height() / 2 * _clipped(value / self.reach)
                bar = QRectF(box.x() + (place + 0.5) * step - width / 2, middle, width, height)
                painter.fillRect(bar.normalized(), QColor(ABOVE if value > 0 else BELOW))
        painter.fillRect(QRectF(box.x(), middle - 0.25, box.width(), 0.5), QColor(AXIS))


class ChartDelegate(QStyledItemDelegate):
    """Paints the chart that a cell holds under the role `CHART`."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        super().paint(painter, option, index)
        chart = index.data(CHART)
        if chart is not None:
            painter.save()
            painter.setRenderHint(
                QPainter.RenderHint.Antialiasing, isinstance(chart, ProfileColumns)
            )
            box = QRectF(option.rect).adjusted(6, 3, -4, -3)
            spare = max(box.height() - option.fontMetrics.height(), 0) / 2  # in a row of two lines
            chart.paint(painter, box.adjusted(0, spare, 0, -spare), option.palette)
            painter.restore()


class WrappingDelegate(QStyledItemDelegate):
    """Gives the first column of a table as many lines as its text needs, so that none is cut."""

    def __init__(self, table: QTreeView) -> None:
        super().__init__(table)
        self._table = table
        table.setWordWrap(True)
        table.setItemDelegateForColumn(0, self)
        table.header().sectionResized.connect(table.scheduleDelayedItemsLayout)

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        sized = QStyleOptionViewItem(option)
        sized.rect = QRect(0, 0, self._table.columnWidth(0), 1)
        sized.features |= QStyleOptionViewItem.ViewItemFeature.WrapText
        return super().sizeHint(sized, index)


def swatch(colour: str) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(QColor(colour))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # or Qt tints it
    return icon


def tooltip(*lines: str) -> str:
    """Make a tooltip of plain lines. It is given as markup, since Qt would otherwise guess."""
    return "<p style='white-space:pre'>" + "<br>".join(map(html.escape, lines)) + "</p>"


def _clipped(share: float) -> float:
    return min(max(share, -1), 1)
