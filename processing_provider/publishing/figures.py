"""The figures on the PDF's pages: maps, keys, tables and bar charts."""

import math
from collections.abc import Sequence

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QFontMetricsF

from ...geodemo_cluster.report import MapPicture, VariableBar
from ..resources import tr
from .page import FONT_SCALE, LEFT, QUIET, RIGHT, Box, Page, Picture, Shape, font_of

BELOW_AVERAGE, LABEL_BACKING = "#b4bcc6", "#ccffffff"
CENTRE = Qt.AlignmentFlag.AlignHCenter
GAP, UNDER_A_MAP = 4, 11  # mm between maps, and for a scale bar and a caption


def draw_maps(page: Page, pictures: Sequence[MapPicture], box: Box) -> None:
    """Draw maps in a grid, with the number of columns that shows them largest."""

    def cells(columns: int) -> list[Box]:
        rows = math.ceil(len(pictures) / columns)
        width, height = (box.width + GAP) / columns, box.height / rows
        return [
            Box(box.x + k % columns * width, box.y + k // columns * height, width - GAP, height)
            for k in range(len(pictures))
        ]

    grids = map(cells, range(1, len(pictures) + 1))
    best = max(grids, key=lambda grid: _fitted(pictures[0], grid[0]).width)
    for picture, cell in zip(pictures, best, strict=True):
        _draw_map(page, picture, cell)


def _fitted(picture: MapPicture, cell: Box) -> Box:
    """Place a picture as large as its cell allows."""
    scale = min(cell.width / picture.width, (cell.height - UNDER_A_MAP) / picture.height)
    width, height = scale * picture.width, scale * picture.height
    return Box(cell.x + (cell.width - width) / 2, cell.y, width, height)


def _draw_map(page: Page, picture: MapPicture, cell: Box) -> None:
    box, metrics = _fitted(picture, cell), QFontMetricsF(font_of(bold=False))
    page.items.append(Picture(picture.png, box))
    size = min(max(7 * max(box.width, box.height) / 125, 5.5), 8)
    for text, x, y in picture.labels:
        width = 1.05 * metrics.horizontalAdvance(text) * size * FONT_SCALE + 0.4
        height = 1.02 * metrics.lineSpacing() * size * FONT_SCALE
        x, y = box.x + x * box.width - width / 2, box.y + y * box.height - height / 2
        page.patch(LABEL_BACKING, Box(x, y + 0.1 * height, width, 0.85 * height))
        page.text(text, Box(x, y, width, height), size, align=CENTRE)
    y = box.bottom + 0.5
    if picture.scale_bar:
        text, share = picture.scale_bar
        page.patch(QUIET, Box(box.x, y + 1.5, share * box.width, 0.5))
        page.text(text, Box(box.x + share * box.width + 1.5, y, 20, 3.5), 7, colour=QUIET)
        y += 3.5
    if picture.caption:
        below = Box(box.x, y, cell.right - box.x, box.bottom + UNDER_A_MAP - y)
        page.text(picture.caption, below, 8, colour=QUIET, flows=True)


def draw_key(page: Page, entries: Sequence[tuple[str, str]], box: Box, columns: int) -> None:
    """Draw colours with their names."""
    rows = math.ceil(len(entries) / columns)
    step, width = min(box.height / rows, 6), box.width / columns
    for number, (colour, title) in enumerate(entries):
        x, y = box.x + number // rows * width, box.y + number % rows * step
        page.patch(colour, Box(x, y + 0.15 * step, 4, 0.7 * step))
        page.text(title, Box(x + 5.5, y, width - 6.5, step), min(8.5, 1.85 * step))


def draw_table(
    page: Page, headings: Sequence[str], rows: Sequence[Sequence[str]], box: Box, step: float
) -> None:
    """Draw rows of a colour, a name and two figures, which lie `step` mm apart."""
    size, side = min(9, 1.7 * step, box.width / 10.7), min(4, 0.8 * step)
    page.text(headings[0], Box(box.x, box.y, 40, 8), 8, True, QUIET)
    for number, (colour, title, *_) in enumerate(rows):
        y = box.y + 8 + number * step
        page.patch(colour, Box(box.x, y + (step - side) / 2, 4, side))
        page.text(title, Box(box.x + 6, y, box.width - 38, step), size)
    for k, x in ((1, box.right - 37), (2, box.right - 18)):
        page.text(headings[k], Box(x, box.y, 18, 8), 8, True, QUIET, RIGHT)
        cells = Box(x, box.y + 8, 18, len(rows) * step)
        page.column([row[k + 1] for row in rows], cells, size, RIGHT)


def draw_chart(page: Page, bars: Sequence[VariableBar], colour: str, box: Box) -> float:
    """Draw as many of the first bars as fit, and return where the chart ends.

    A narrow chart leaves out the values in all areas.
    """
    is_wide = box.width > 110
    size, step, reach = (8.5, 6.5, 12) if is_wide else (7.5, 4.6, 7)
    bars = bars[: max(int(box.height / (size / 2)) - 1, 0)]
    if not bars:
        return box.y
    bars = sorted(bars, key=lambda bar: -bar.reach)
    step, middle = min(box.height / (len(bars) + 1), step), box.right - 1.3 * size - reach
    values = [(tr("Here"), [bar.value for bar in bars])]
    values += [(tr("All areas"), [bar.overall for bar in bars])] * is_wide
    left = middle - reach - 1.5 - 19 * len(values)
    metrics = QFontMetricsF(font_of(bold=False))
    widest = max(metrics.horizontalAdvance(bar.value) for bar in bars) * size * FONT_SCALE
    columns = [
        (tr("What stands out"), [bar.label for bar in bars], box.x, left + 19 - widest - box.x),
        *((*column, left + 19 * k, 19) for k, column in enumerate(values)),
        (tr("Index"), [bar.score for bar in bars], box.right - 14, 14),
    ]
    for heading, texts, x, width in columns:
        align = LEFT if x == box.x else RIGHT
        page.text(heading, Box(x, box.y, width, step), size, True, QUIET, align)
        page.column(texts, Box(x, box.y + step, width, len(bars) * step), size, align)
    for fill, side in ((colour, 1), (BELOW_AVERAGE, -1)):
        corners = [  # of a comb, whose back is the axis
            (middle + length * reach * bar.reach, box.y + (number + down) * step)
            for number, bar in enumerate(bars, 1)
            if side * bar.reach > 0
            for length, down in ((0, 0.2), (1, 0.2), (1, 0.8), (0, 0.8))
        ]
        if corners:
            page.items.append(Shape(fill, corners))
    page.patch(QUIET, Box(middle - 0.1, box.y + step, 0.2, len(bars) * step))
    return box.y + (len(bars) + 1) * step
