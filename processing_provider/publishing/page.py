"""Placing editable items on the pages of a print layout. Users' text is never evaluated."""

from typing import NamedTuple

from qgis.core import (
    Qgis,
    QgsFillSymbol,
    QgsLayoutItem,
    QgsLayoutItemLabel,
    QgsLayoutItemMap,
    QgsLayoutItemPage,
    QgsLayoutItemPolygon,
    QgsLayoutItemScaleBar,
    QgsLayoutItemShape,
    QgsLayoutPoint,
    QgsLayoutSize,
    QgsPrintLayout,
    QgsTextFormat,
)
from qgis.PyQt.QtCore import QPointF, Qt
from qgis.PyQt.QtGui import QColor, QFont, QFontMetricsF, QPolygonF, QTextLayout, QTextOption

from ..styling.labels import legend_text

WIDTH, HEIGHT = 297, 210  # mm
INK, QUIET = "#1f2730", "#5b6672"
POINT = 25.4 / 72  # mm
LEFT, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
MIN_TEXT_SCALE = 0.7  # of its intended size


class Box(NamedTuple):
    """A rectangle in mm, from a page's top left corner."""

    x: float
    y: float
    width: float
    height: float


class LayoutPage:
    """A new page at the end of a layout."""

    def __init__(self, layout: QgsPrintLayout) -> None:
        self.layout, page = layout, QgsLayoutItemPage(layout)
        page.setPageSize(QgsLayoutSize(WIDTH, HEIGHT))
        layout.pageCollection().addPage(page)
        self.index: int = layout.pageCollection().pageCount() - 1

    def place(self, item: QgsLayoutItem, box: Box) -> None:
        """Add an item to this page, in a box."""
        self.layout.addLayoutItem(item)
        item.attemptResize(QgsLayoutSize(box.width, box.height))
        item.attemptMove(QgsLayoutPoint(box.x, box.y), page=self.index)

    def text(
        self,
        text: str,
        box: Box,
        size: float,
        bold: bool = False,
        colour: str = INK,
        align: Qt.AlignmentFlag = LEFT,
        flows: bool = False,
    ) -> float:
        """Add text, and return its height. If too long for its box, it shrinks and is then cut.

        Text that `flows` starts at the top of the box, and any other is centred in its height.
        """
        text, size, height = _fit_text(text, box, size, bold)
        label = self._label(text, _text_format(size, bold, colour), align)
        label.setVAlign(Qt.AlignmentFlag.AlignTop if flows else Qt.AlignmentFlag.AlignVCenter)
        self.place(label, box._replace(height=height) if flows else box)
        return height

    def column(self, texts: list[str], box: Box, size: float, align: Qt.AlignmentFlag) -> None:
        """Add evenly spaced lines as one item, since each item slows all the others in QGIS."""
        step, style, font = box.height / len(texts), _text_format(size, False, INK), _font(False)
        style.setLineHeightUnit(Qgis.RenderUnit.Millimeters)
        style.setLineHeight(step)
        font.setPixelSize(100)
        metrics, scale = QFontMetricsF(font), size * POINT / 100
        # A unit in brackets at the end of a line is kept.
        cuts = {True: Qt.TextElideMode.ElideMiddle, False: Qt.TextElideMode.ElideRight}
        lines = (
            metrics.elidedText(" ".join(t.split()), cuts[t.endswith(")")], 0.96 * box.width / scale)
            for t in texts
        )
        label = self._label("\n".join(lines), style, align)
        label.setVAlign(Qt.AlignmentFlag.AlignTop)
        self.place(label, box._replace(y=box.y + (step - metrics.height() * scale) / 2))

    def _label(
        self, text: str, style: QgsTextFormat, align: Qt.AlignmentFlag
    ) -> QgsLayoutItemLabel:
        label = QgsLayoutItemLabel(self.layout)
        # A label would also put the date in the place of this word.
        label.setText(legend_text(text).replace("$CURRENT_DATE", "$\N{WORD JOINER}CURRENT_DATE"))
        label.setTextFormat(style)
        label.setHAlign(align)
        label.setMargin(0)
        return label

    def polygon(self, colour: str, corners: list[tuple[float, float]]) -> None:
        """Add a filled polygon."""
        top = self.layout.pageCollection().page(self.index).pos().y()
        shape = QgsLayoutItemPolygon(
            QPolygonF([QPointF(x, top + y) for x, y in corners]), self.layout
        )
        shape.setSymbol(QgsFillSymbol.createSimple({"color": colour, "outline_style": "no"}))
        self.layout.addLayoutItem(shape)

    def patch(self, colour: str, box: Box) -> None:
        """Add a filled rectangle."""
        shape = QgsLayoutItemShape(self.layout)
        shape.setShapeType(QgsLayoutItemShape.Shape.Rectangle)
        shape.setSymbol(QgsFillSymbol.createSimple({"color": colour, "outline_style": "no"}))
        self.place(shape, box)

    def scale_bar(self, shown: QgsLayoutItemMap, x: float, y: float) -> None:
        """Add a scale bar for a map."""
        bar = QgsLayoutItemScaleBar(self.layout)
        bar.setStyle("Line Ticks Up")
        bar.setLinkedMap(shown)
        is_small = shown.scale() < 40_000
        bar.setUnits(Qgis.DistanceUnit.Meters if is_small else Qgis.DistanceUnit.Kilometers)
        bar.setUnitLabel("m" if is_small else "km")
        bar.setNumberOfSegments(2)
        bar.setNumberOfSegmentsLeft(0)
        bar.setMinimumBarWidth(20)
        bar.setMaximumBarWidth(50)
        bar.setSegmentSizeMode(Qgis.ScaleBarSegmentSizeMode.FitWidth)
        bar.setHeight(1.2)
        bar.setLabelBarSpace(1)
        bar.setTextFormat(_text_format(7, False, QUIET))
        self.place(bar, Box(x, y, 60, 7))


def _font(bold: bool) -> QFont:
    font = QFont()
    font.setBold(bold)
    return font


def _text_format(size: float, bold: bool, colour: str) -> QgsTextFormat:
    style = QgsTextFormat()
    style.setFont(_font(bold))
    style.setSize(size)
    style.setColor(QColor(colour))
    return style


def _fit_text(text: str, box: Box, size: float, bold: bool) -> tuple[str, float, float]:
    """Shrink and cut text to fit a box. Return the text, its size and its height."""
    font = _font(bold)
    font.setPixelSize(100)
    metrics, min_size = QFontMetricsF(font), MIN_TEXT_SCALE * size
    while True:
        scale = size * POINT / 100
        width = 0.98 * box.width / scale
        lines = [line for part in text.splitlines() for line in _wrap(part, font, width)]
        height = len(lines) * metrics.lineSpacing() * scale
        if height <= box.height or len(text) < 3:
            # QGIS breaks lines only at spaces, which some scripts do without.
            is_spaced = all(metrics.horizontalAdvance(word) < width / 2 for word in text.split())
            return text if is_spaced else "\n".join(lines), size, height
        if size > min_size:
            size *= 0.93
        else:
            text = text[: int(0.93 * len(text)) - 1] + "…"


def _wrap(paragraph: str, font: QFont, width: float) -> list[str]:
    """Break a paragraph into lines of at most `width`."""
    flow, units, lines = QTextLayout(paragraph, font), paragraph.encode("utf-16-le"), []
    option = QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    flow.setTextOption(option)
    flow.beginLayout()
    while (line := flow.createLine()).isValid():
        line.setLineWidth(width)
        start = 2 * line.textStart()
        lines.append(units[start : start + 2 * line.textLength()].decode("utf-16-le").rstrip())
    flow.endLayout()
    return lines
