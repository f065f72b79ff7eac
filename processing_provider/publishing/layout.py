"""A classification as a print layout: an overview, and a page for each cluster.

A layout is a graphics scene, so all of this is for the main thread.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsExpression,
    QgsFeatureRenderer,
    QgsLayoutItemMap,
    QgsPrintLayout,
    QgsProject,
    QgsRectangle,
    QgsRendererCategory,
    QgsVectorLayer,
)

from ...geodemo_cluster.classification import (
    GREY,
    OTHER_AREAS_GREY,
    Group,
    format_percent,
    isolate_direction,
    paled,
)
from ...geodemo_cluster.notes import counted, listed
from ...geodemo_cluster.report import LEVEL_NOUNS, Portrait, VariableBar
from ..resources import tr
from ..styling.description import Description
from ..styling.documents import StyleDocument
from ..styling.labels import legend_text
from ..styling.renderers import FAINTEST, Renderers
from ..styling.symbols import recoloured, symbol_for
from .exporting import export_pages
from .page import HEIGHT, LEFT, QUIET, RIGHT, WIDTH, Box, LayoutPage

MARGIN, TOP, BOTTOM = 12, 30, 190  # mm
BELOW_AVERAGE, RULE = "#b4bcc6", "#c9d0d8"
MAX_BARS = 16
MAX_VECTOR_AREAS = 1500  # areas times pages; larger maps go into the PDF as pictures
DPI = 250


@dataclass(frozen=True)
class Content:
    """All that the pages say. It holds nothing of the areas."""

    title: str
    credits: str
    portraits: list[Portrait]
    frame: tuple[QgsCoordinateReferenceSystem, QgsRectangle] | None  # None without a map
    is_faded: bool  # whether any area lies between clusters


def write_pdf(
    content: Content, layer: QgsVectorLayer, description: Description, path: Path
) -> None:
    """Draw the pages, and save them as a PDF."""
    pages = Pages(content, layer, description)
    export_pages(pages.draw, len(pages), path)


def add_layout(
    content: Content, layer: QgsVectorLayer, description: Description, project: QgsProject
) -> str:
    """Add the pages to the project as a layout, and return its name.

    An earlier layout stays, since the user may have worked on it.
    """
    layout, manager = QgsPrintLayout(project), project.layoutManager()
    pages = Pages(content, layer, description)
    for number in range(len(pages)):
        pages.draw(layout, number)
        layout.pageCollection().page(number).setExcludeFromExports(True)  # QGIS then scans less
    for page in layout.pageCollection().pages():
        page.setExcludeFromExports(False)
    name, number = content.title, 1
    while manager.layoutByName(name):
        name, number = f"{content.title} ({number + 1})", number + 1
    layout.setName(name)
    manager.addLayout(layout)
    return name


class Pages:
    """Draws the overview and each cluster's page."""

    def __init__(self, content: Content, layer: QgsVectorLayer, result: Description) -> None:
        self.content, self.layer = content, layer
        self.top = replace(result, level=result.scheme.levels[0].number, least_certainty=0)
        self.noun, self.style = LEVEL_NOUNS[self.top.level], StyleDocument.from_layer(layer)
        self.has_map = content.frame is not None and "cluster" in self.top.fields

    def __len__(self) -> int:
        return 1 + len(self.content.portraits)

    def draw(self, layout: QgsPrintLayout, number: int) -> None:
        """Add a page to the layout. Number 0 is the overview."""
        layout.renderContext().setDpi(DPI)
        layout.undoStack().blockCommands(True)
        self._draw_footer(sheet := LayoutPage(layout), number)
        if number:
            self._draw_cluster(sheet, self.content.portraits[number - 1])
        else:
            self._draw_overview(sheet)
        layout.undoStack().blockCommands(False)

    def _draw_footer(self, sheet: LayoutPage, number: int) -> None:
        credits = " · ".join(filter(None, [self.content.credits, tr("Made with GeoDemo Cluster")]))
        sheet.patch(RULE, Box(MARGIN, HEIGHT - 16, WIDTH - 2 * MARGIN, 0.2))
        sheet.text(credits, Box(MARGIN, HEIGHT - 15, 190, 8), 7, colour=QUIET, flows=True)
        folio = f"{isolate_direction(self.content.title)} · {number + 1}"
        sheet.text(folio, Box(205, HEIGHT - 15, 80, 8), 7, False, QUIET, RIGHT, flows=True)

    def _draw_overview(self, sheet: LayoutPage) -> None:
        figures = [portrait.figures for portrait in self.content.portraits]
        areas, people = sum(f.size for f in figures), sum(f.population or 0 for f in figures)
        levels = (counted(len(v.groups), LEVEL_NOUNS[v.number]) for v in self.top.scheme.levels)
        summary = tr("{} in {}.").format(counted(areas, "area"), listed(levels))
        summary += tr(" Their population is {:,.0f}.").format(people) * bool(people)
        scores = [v.title.removeprefix("Score for ") for v in self.top.scheme.variables if v.terms]
        aims = tr(" They are aimed at {}, as the variables foretell it.")
        summary += aims.format(listed(scores, 2)) * bool(scores)
        sheet.text(self.content.title, Box(MARGIN, 8, WIDTH - 2 * MARGIN, 12), 22, bold=True)
        sheet.text(summary, Box(MARGIN, 20, WIDTH - 2 * MARGIN, 6), 11, colour=QUIET)
        left = 180 if self.has_map else MARGIN
        if self.has_map:
            renderer = Renderers(self.layer, self.top).faded()
            self._draw_map(sheet, renderer, Box(MARGIN, TOP, 162, BOTTOM - TOP))
        bottom = self._draw_legend(sheet, Box(left, TOP, WIDTH - MARGIN - left, 126), bool(people))
        if self.has_map:
            self._draw_fading_key(sheet, Box(left, bottom + 5, WIDTH - MARGIN - left, 28))

    def _draw_legend(self, sheet: LayoutPage, box: Box, has_people: bool) -> float:
        """Draw the table of clusters, and return where it ends."""
        rows = [
            (f.group.colour, _title(f.group), f.size, f.population_share if has_people else f.share)
            for f in (portrait.figures for portrait in self.content.portraits)
        ]
        rows += [(GREY, tr("In no {}").format(self.noun), self.top.unclassified, None)] * bool(
            self.top.unclassified
        )
        if len(rows) > 30:
            return _draw_key(sheet, [row[:2] for row in rows], box, math.ceil(len(rows) / 34))
        step, right = min((box.height - 8) / len(rows), 9), box.x + box.width
        size, share = min(9, 1.7 * step), tr("Share of population") if has_people else tr("Share")
        sheet.text(self.noun.capitalize(), Box(box.x, box.y, 40, 7), 8, True, QUIET)
        sheet.text(tr("Areas"), Box(right - 34, box.y, 14, 7), 8, True, QUIET, RIGHT)
        sheet.text(share, Box(right - 19, box.y, 19, 7), 8, True, QUIET, RIGHT)
        for number, (colour, title, count, part) in enumerate(rows):
            y, side = box.y + 8 + number * step, min(4, 0.8 * step)
            sheet.patch(colour, Box(box.x, y + (step - side) / 2, 4, side))
            sheet.text(title, Box(box.x + 6, y, box.width - 41, step), size)
            sheet.text(f"{count:,}", Box(right - 34, y, 14, step), size, align=RIGHT)
            if part is not None:
                sheet.text(format_percent(part), Box(right - 19, y, 19, step), size, align=RIGHT)
        return box.y + 8 + len(rows) * step

    def _draw_fading_key(self, sheet: LayoutPage, box: Box) -> None:
        """Explain the map's pale and hatched areas, if it has any."""
        y, count = box.y, len(self.top.clusters)
        if self.content.is_faded and "u_max" in self.top.fields:
            sheet.text(
                tr("Paler areas lie between {}s").format(self.noun), box._replace(height=5), 9, True
            )
            colour, width = self.top.clusters[0].colour, box.width / 6
            for step in range(6):
                strength = (FAINTEST + (100 - FAINTEST) * step / 5) / 100
                sheet.patch(paled(colour, strength), Box(box.x + step * width, y + 6, width, 4))
            ends = Box(box.x, y + 11, box.width / 2, 9)
            mixed = tr("Like all of them equally\n({} {:.0%})")
            clear = tr("Clearly in one\n({} 90% or more)")
            word = self.top.u_max_name.lower()
            sheet.text(mixed.format(word, 1 / count), ends, 7.5, colour=QUIET, flows=True)
            ends = ends._replace(x=box.x + box.width / 2)
            sheet.text(clear.format(word), ends, 7.5, False, QUIET, RIGHT, flows=True)
            y += 21
        if "outlier" in self.top.fields:
            text = tr("An area that is hatched or ringed in black fits no {} well.")
            sheet.text(text.format(self.noun), Box(box.x, y, box.width, 5), 7.5, colour=QUIET)

    def _draw_cluster(self, sheet: LayoutPage, portrait: Portrait) -> None:
        """Draw one cluster's page."""
        group = portrait.figures.group
        children = [each.figures.group for each in portrait.subgroups if each.depth == 1]
        sheet.patch(group.colour, Box(MARGIN, 8, WIDTH - 2 * MARGIN, 2.5))
        sheet.text(_title(group), Box(MARGIN, 12, WIDTH - 2 * MARGIN, 14), 19, bold=True)
        left = 152 if self.has_map else MARGIN
        if self.has_map:
            key = [(child.colour, _title(child)) for child in children or [group]]
            key.append((OTHER_AREAS_GREY, tr("Other areas")))
            columns = math.ceil(len(key) / 9) if len(key) > 6 else 1
            height = 4.5 * math.ceil(len(key) / columns)
            self._draw_map(
                sheet,
                self._cluster_renderer(group, children),
                Box(MARGIN, TOP, 132, BOTTOM - TOP - height - 2),
            )
            _draw_key(sheet, key, Box(MARGIN, BOTTOM - height, 132, height), columns)
        y, width = float(TOP), WIDTH - MARGIN - left
        typical = tr("Typical areas: {}.").format(
            "; ".join(map(isolate_direction, portrait.typical))
        )
        paragraphs = [
            (group.description, 36, 11),
            (portrait.text, 32, 9.5),
            (portrait.figures.whereabouts, 18, 9.5),
            (typical * bool(portrait.typical), 13, 8.5),
        ]
        for text, max_height, size in paragraphs:
            if text:
                align = (
                    RIGHT
                    if text == group.description and isolate_direction(text[:3]) != text[:3]
                    else LEFT
                )
                y += 2.5 + sheet.text(
                    text, Box(left, y, width, max_height), size, align=align, flows=True
                )
        if portrait.distinctive:
            self._draw_chart(sheet, portrait, Box(left, y + 1, width, BOTTOM - y - 1))

    def _draw_chart(self, sheet: LayoutPage, portrait: Portrait, box: Box) -> None:
        """Draw bars for the variables that lie farthest from average."""
        bars: list[VariableBar] = portrait.distinctive[
            : min(MAX_BARS, int((box.height - 12) / 4.5))
        ]
        step, right = min((box.height - 12) / len(bars), 6.5), box.x + box.width
        middle, reach = right - 24, 12

        bars.sort(key=lambda bar: -bar.reach)
        columns = (
            (tr("What stands out"), box.x, box.width - 70, [bar.label for bar in bars]),
            (tr("Here"), right - 73, 19, [bar.value for bar in bars]),
            (tr("All areas"), right - 56, 19, [bar.overall for bar in bars]),
            (tr("Index"), right - 14, 14, [bar.score for bar in bars]),
        )
        for heading, x, width, texts in columns:
            align = LEFT if x == box.x else RIGHT
            sheet.text(heading, Box(x, box.y, width, step), 8.5, True, QUIET, align)
            sheet.column(texts, Box(x, box.y + step, width, len(bars) * step), 8.5, align)
        for colour, side in ((portrait.figures.group.colour, 1), (BELOW_AVERAGE, -1)):
            corners = [  # of a comb, whose back is the axis
                (middle + length * reach * bar.reach, box.y + (number + down) * step)
                for number, bar in enumerate(bars, 1)
                if side * bar.reach > 0
                for length, down in ((0, 0.2), (1, 0.2), (1, 0.8), (0, 0.8))
            ]
            if corners:
                sheet.polygon(colour, corners)
        sheet.patch(QUIET, Box(middle - 0.1, box.y + step, 0.2, len(bars) * step))
        note = tr(
            "An index of 100 is the value in all areas, and 200 twice that. Bars end at 25 and 400."
        )
        if any(bar.score.endswith("sd") for bar in bars):
            note += tr(" sd: standard deviations from it.")
        sheet.text(
            note, Box(box.x, box.y + (len(bars) + 1) * step + 1, box.width, 4), 7, colour=QUIET
        )

    def _cluster_renderer(self, cluster: Group, children: list[Group]) -> QgsFeatureRenderer:
        """Make a renderer that colours one cluster, or its groups, and greys the rest."""
        symbol, lower = (
            symbol_for(self.layer, OTHER_AREAS_GREY, self.top.area_count),
            self.top.level + 1,
        )
        value, shown = f"to_string({self.top.column('cluster')})", [cluster]
        if children and "cluster" in self.top.at(lower).fields:
            own = f"{value} = {QgsExpression.quotedString(str(cluster.code))}"
            value, shown = f"if({own}, {self.top.at(lower).column('cluster')}, NULL)", children
        categories = [
            QgsRendererCategory(str(g.code), recoloured(symbol, g.colour), legend_text(g.title))
            for g in shown
        ]
        for category in categories:
            category.symbol().symbolLayer(0).setRenderingPass(1)  # above the other points
        rest = QgsRendererCategory(None, symbol.clone(), tr("Other areas"))
        renderer = QgsCategorizedSymbolRenderer(value, [*categories, rest])
        renderer.setUsingSymbolLevels(self.layer.geometryType() == Qgis.GeometryType.Point)
        return renderer

    def _draw_map(self, sheet: LayoutPage, renderer: QgsFeatureRenderer, box: Box) -> None:
        shown = QgsLayoutItemMap(sheet.layout)
        crs, extent = self.content.frame or (QgsCoordinateReferenceSystem(), QgsRectangle())
        sheet.place(shown, box._replace(height=box.height - 7))
        shown.setCrs(crs)
        shown.setLayers([self.layer])
        shown.setKeepLayerSet(True)
        shown.setKeepLayerStyles(True)
        shown.setLayerStyleOverrides({self.layer.id(): self.style.set_renderer(renderer).text()})
        shown.zoomToExtent(extent)
        if self.top.area_count * len(self) > MAX_VECTOR_AREAS:
            shown.setItemOpacity(0.999)  # which makes QGIS export it as a picture
        if crs.isValid() and not crs.isGeographic() and crs.projectionAcronym() != "eqearth":
            sheet.scale_bar(shown, box.x, box.y + box.height - 7)


def _title(group: Group) -> str:
    return f"{group.code}: {isolate_direction(group.name)}"


def _draw_key(sheet: LayoutPage, entries: list[tuple[str, str]], box: Box, columns: int) -> float:
    """Draw colours with their names, and return where they end."""
    rows = math.ceil(len(entries) / columns)
    step, width = min(box.height / rows, 6), box.width / columns
    for number, (colour, title) in enumerate(entries):
        x, y = box.x + number // rows * width, box.y + number % rows * step
        sheet.patch(colour, Box(x, y + 0.15 * step, 4, 0.7 * step))
        sheet.text(title, Box(x + 5.5, y, width - 6.5, step), min(8.5, 1.85 * step))
    return box.y + rows * step
