"""A page as a list of texts, shapes and pictures, from which the PDF and the layout are made."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QFont, QFontMetricsF, QTextLayout, QTextOption

WIDTH, HEIGHT = 297, 210  # mm
MARGIN, TOP, BOTTOM = 12, 30, 190  # of what lies between the heading and the footer
INK, QUIET, RULE = "#1f2730", "#5b6672", "#c9d0d8"
FONT_PIXELS = 100  # text is measured and painted at this size, and then scaled
FONT_SCALE = 25.4 / 72 / FONT_PIXELS  # mm for each of those pixels, at a size of one point
LEFT, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
MIN_TEXT_SCALE = 0.7  # of its intended size


class Box(NamedTuple):
    """A rectangle in mm, from a page's top left corner."""

    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    def below(self, y: float) -> "Box":
        """Return the part of the box from `y` down."""
        return self._replace(y=y, height=self.bottom - y)


class Label(NamedTuple):
    """Text that starts at the top of its box, and wraps within it."""

    text: str
    box: Box
    size: float  # in points
    bold: bool
    colour: str
    align: Qt.AlignmentFlag
    step: float = 0  # mm from line to line, if they are the rows of a table


class Shape(NamedTuple):
    """A filled polygon."""

    colour: str
    corners: Sequence[tuple[float, float]]


class Picture(NamedTuple):
    """A picture that fills its box."""

    png: bytes
    box: Box


@dataclass
class Page:
    """An A4 page in landscape. Later items lie on top."""

    items: list[Label | Shape | Picture] = field(default_factory=list)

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
        """Add text, and return where it ends. If too long for its box, it shrinks and is then cut.

        Text that `flows` starts at the top of the box, and any other is centred in its height.
        """
        text, size, height = _fit_text(text, box, size, bold)
        box = box._replace(y=box.y if flows else box.y + (box.height - height) / 2, height=height)
        self.items.append(Label(text, box, size, bold, colour, align))
        return box.bottom

    def column(self, texts: list[str], box: Box, size: float, align: Qt.AlignmentFlag) -> None:
        """Add evenly spaced lines as one item, since each item slows all the others in a layout."""
        step, scale = box.height / len(texts), size * FONT_SCALE
        metrics = QFontMetricsF(font_of(bold=False))
        room, lines = 0.96 * box.width / scale, []
        for text in (" ".join(each.split()) for each in texts):
            has_ending = text.endswith(")") or ": " in text  # a unit or a category, which is kept
            cut = Qt.TextElideMode.ElideMiddle if has_ending else Qt.TextElideMode.ElideRight
            lines.append(metrics.elidedText(text, cut, room))
        box = box._replace(y=box.y + (step - metrics.height() * scale) / 2)
        self.items.append(Label("\n".join(lines), box, size, False, INK, align, step))

    def patch(self, colour: str, box: Box) -> None:
        """Add a filled rectangle."""
        xs, ys = (box.x, box.right, box.right, box.x), (box.y, box.y, box.bottom, box.bottom)
        self.items.append(Shape(colour, list(zip(xs, ys, strict=True))))


def font_of(bold: bool) -> QFont:
    """Return QGIS's own font, at the size that text is measured in."""
    font = QFont()
    font.setBold(bold)
    font.setPixelSize(FONT_PIXELS)
    return font


def _fit_text(text: str, box: Box, size: float, bold: bool) -> tuple[str, float, float]:
    """Shrink and cut text to fit a box. Return the text, its size and its height."""
    font = font_of(bold)
    metrics, min_size = QFontMetricsF(font), MIN_TEXT_SCALE * size
    while True:
        scale = size * FONT_SCALE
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
