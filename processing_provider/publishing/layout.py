"""The PDF's pages as a print layout in the project. This is for the main thread alone."""

import base64
from collections.abc import Sequence
from functools import partial
from itertools import count

from qgis.core import (
    Qgis,
    QgsFillSymbol,
    QgsLayoutItem,
    QgsLayoutItemLabel,
    QgsLayoutItemPage,
    QgsLayoutItemPicture,
    QgsLayoutItemPolygon,
    QgsLayoutPoint,
    QgsLayoutSize,
    QgsPrintLayout,
    QgsProject,
    QgsTextFormat,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QPointF, Qt, QTimer
from qgis.PyQt.QtGui import QColor, QPolygonF

from ..resources import tr
from ..styling.labels import legend_text
from .page import HEIGHT, WIDTH, Label, Page, Picture, Shape, font_of

MAX_LAYOUT_PAGES = 40  # QGIS's time to open a project grows with the square of them, and worse


def add_layout(pages: Sequence[Page], title: str, project: QgsProject, is_gradual: bool) -> str:
    """Add the pages to the project as a layout, and return a line for the log.

    An earlier layout stays, since the user may have worked on it. If it `is_gradual`, the pages
    arrive one at a time, and QGIS answers the user in between.
    """
    if len(pages) > MAX_LAYOUT_PAGES:
        return tr(
            "The PDF has {} pages, and a layout of more than {} would make the project slow to "
            "open, so none was added. To edit the PDF in QGIS, publish it with fewer levels."
        ).format(len(pages), MAX_LAYOUT_PAGES)
    layout, manager = QgsPrintLayout(project), project.layoutManager()
    names = (f"{title} ({number})" if number > 1 else title for number in count(1))
    layout.setName(name := next(name for name in names if not manager.layoutByName(name)))
    manager.addLayout(layout)
    if is_gradual:
        QTimer.singleShot(0, partial(_add_gradually, layout, pages))
    else:
        for page in pages:
            _add_page(layout, page)
    return tr("To edit the PDF, open the layout '{}' under Project > Layouts.").format(name)


def _add_gradually(layout: QgsPrintLayout, pages: Sequence[Page]) -> None:
    if pages and not sip.isdeleted(layout):
        _add_page(layout, pages[0])
        QTimer.singleShot(0, partial(_add_gradually, layout, pages[1:]))


def _add_page(layout: QgsPrintLayout, page: Page) -> None:
    layout.undoStack().blockCommands(True)
    paper = QgsLayoutItemPage(layout)
    paper.setPageSize(QgsLayoutSize(WIDTH, HEIGHT))
    layout.pageCollection().addPage(paper)
    top = paper.pos().y()
    for item in page.items:
        if isinstance(item, Shape):
            made = _polygon(layout, item, top)
        else:
            made = _label(layout, item) if isinstance(item, Label) else _picture(layout, item)
            made.attemptResize(QgsLayoutSize(item.box.width, item.box.height))
            made.attemptMove(QgsLayoutPoint(item.box.x, top + item.box.y))
        layout.addLayoutItem(made)
    layout.undoStack().blockCommands(False)


def _label(layout: QgsPrintLayout, text: Label) -> QgsLayoutItem:
    """Make a label whose text is never evaluated."""
    style, label = QgsTextFormat(), QgsLayoutItemLabel(layout)
    font = font_of(text.bold)
    font.setPointSizeF(text.size)
    style.setFont(font)
    style.setSize(text.size)
    style.setColor(QColor(text.colour))
    if text.step:
        style.setLineHeightUnit(Qgis.RenderUnit.Millimeters)
        style.setLineHeight(text.step)
    # A label would also put the date in the place of this word.
    label.setText(legend_text(text.text).replace("$CURRENT_DATE", "$\N{WORD JOINER}CURRENT_DATE"))
    label.setTextFormat(style)
    label.setHAlign(text.align)
    label.setVAlign(Qt.AlignmentFlag.AlignTop)
    label.setMargin(0)
    return label


def _polygon(layout: QgsPrintLayout, shape: Shape, top: float) -> QgsLayoutItem:
    made = QgsLayoutItemPolygon(QPolygonF([QPointF(x, top + y) for x, y in shape.corners]), layout)
    made.setSymbol(QgsFillSymbol.createSimple({"color": shape.colour, "outline_style": "no"}))
    return made


def _picture(layout: QgsPrintLayout, picture: Picture) -> QgsLayoutItem:
    """Make a picture that is stored within the project, which can therefore be moved."""
    made = QgsLayoutItemPicture(layout)
    made.setPicturePath(
        f"base64:{base64.b64encode(picture.png).decode()}", Qgis.PictureFormat.Raster
    )
    return made
