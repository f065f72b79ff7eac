"""What the PDF's pages say: an overview, a page for each cluster, and pages for its groups."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from qgis.PyQt.QtGui import QImage

from ...geodemo_cluster.classification import (
    GREY,
    OTHER_AREAS_GREY,
    format_percent,
    isolate_direction,
)
from ...geodemo_cluster.compute import blocks, progress
from ...geodemo_cluster.notes import counted, listed
from ...geodemo_cluster.report import (
    LEVEL_NOUNS,
    GroupFigures,
    MapFigure,
    MapPicture,
    Portrait,
    Publication,
    Subgroup,
    distinctive_bars,
    make_portraits,
)
from ..resources import tr
from .figures import draw_chart, draw_key, draw_maps, draw_table
from .page import (
    BOTTOM,
    HEIGHT,
    MARGIN,
    QUIET,
    RIGHT,
    RULE,
    TOP,
    WIDTH,
    Box,
    Page,
    Picture,
)
from .page_plan import COLUMNS, subgroups_by_column
from .paragraphs import (
    draw_description,
    draw_paragraph,
    own_words,
    title_of,
    undivided,
    whereabouts,
)

BODY = Box(MARGIN, TOP, WIDTH - 2 * MARGIN, BOTTOM - TOP)
LOGO_ROOM = 50, 14  # mm
GUTTER = 8  # mm between columns
MAX_FULL_MAPS = 12  # with more clusters, their maps have half the pixels each way
MAX_LEGEND_ROWS, MAX_ROWS_UNDER_MAPS = 30, 4
MAX_BARS, MAX_BARS_OVER_SUBGROUPS = 16, 10
SUBGROUP_ROOM = 23  # mm


class _Column(NamedTuple):
    """A group, and those of its subgroups that stand in one column of a page."""

    group: Subgroup
    subgroups: Sequence[Subgroup]
    is_first: bool
    remark: str


def make_pages(publication: Publication, depth: int, logo: bytes | None) -> list[Page]:
    """Make the pages on the first `depth` levels."""
    maker = _PageMaker(publication, depth, logo)
    with progress.stage(0, 0.2):
        portraits = make_portraits(publication)
    maker.add_overview()
    for position, portrait in enumerate(portraits):
        progress.report(0.3 + 0.7 * position / len(portraits))
        maker.add_cluster(position, portrait)
        maker.add_groups(portrait)
    return maker.pages


class _PageMaker:
    """Adds one page after another, each with the heading, the logo and the footer."""

    def __init__(self, publication: Publication, depth: int, logo: bytes | None) -> None:
        self.publication, self.depth, self.pages = publication, depth, list[Page]()
        self.level = publication.scheme.levels[0].number
        self.clusters = publication.figures[self.level]
        self.population = sum(each.population or 0 for each in self.clusters)
        self.unclassified = int((publication.top_labels < 0).sum())
        self.logo = _placed_logo(logo) if logo else None

    def _new_page(self, heading: str, colour: str = "", lead: str = "") -> Page:
        self.pages.append(page := Page())
        width = self.logo.box.x - GUTTER - MARGIN if self.logo else BODY.width
        page.items += [self.logo] if self.logo else []
        if colour:
            page.patch(colour, Box(MARGIN, 7, BODY.width, 2.5))
        page.text(heading, Box(MARGIN, 11, width, 10 if lead else 16), 17, bold=True)
        if lead:
            page.text(lead, Box(MARGIN, 21, width, 7), 10.5, colour=QUIET)
        credits = filter(None, [self.publication.scheme.credits, tr("Made with GeoDemo Cluster")])
        page.patch(RULE, Box(MARGIN, HEIGHT - 16, BODY.width, 0.2))
        page.text(
            " · ".join(credits), Box(MARGIN, HEIGHT - 15, 190, 8), 7, colour=QUIET, flows=True
        )
        folio = f"{isolate_direction(self.publication.title)} · {len(self.pages)}"
        page.text(folio, Box(205, HEIGHT - 15, 80, 8), 7, False, QUIET, RIGHT, flows=True)
        return page

    def add_overview(self) -> None:
        """Add the maps of all the clusters, and any of cities, each page with their table."""
        title, summary = self.publication.title, self._summary()
        if (maps := self.publication.maps) is None:
            self._draw_legend(self._new_page(title, lead=summary), BODY)
            return
        figure, page = maps.overview(), self._new_page(title, lead=summary)
        box, legend = BODY._replace(width=170), BODY._replace(x=188, width=BODY.right - 188)
        rows = math.ceil((len(self.clusters) + bool(self.unclassified)) / COLUMNS)
        if figure.people and rows <= MAX_ROWS_UNDER_MAPS:
            under = BODY.below(BOTTOM - 8 - 9 * rows)
            draw_maps(page, _views(figure), BODY._replace(height=under.y - TOP))
            self._draw_legend(page, under, COLUMNS)
        else:
            draw_maps(page, _views(figure), box)
            self._draw_legend(page, legend)
        if figure.cities:
            draw_maps(page := self._new_page(tr("The largest cities")), figure.cities, box)
            self._draw_legend(page, legend)

    def _summary(self) -> str:
        scheme, areas = self.publication.scheme, sum(each.size for each in self.clusters)
        levels = (counted(len(v.groups), LEVEL_NOUNS[v.number]) for v in scheme.levels)
        summary = tr("{} in {}.").format(counted(areas, "area"), listed(levels))
        summary += tr(" Their population is {:,.0f}.").format(self.population) * bool(
            self.population
        )
        scores = [v.title.removeprefix("Score for ") for v in scheme.variables if v.terms]
        aims = tr(" They are aimed at {}, as the variables foretell it.")
        return summary + aims.format(listed(scores, 2)) * bool(scores)

    def _draw_legend(self, page: Page, box: Box, columns: int = 1) -> None:
        """Draw the table of clusters."""
        noun = LEVEL_NOUNS[self.level]
        rows = [
            (f.group.colour, title_of(f.group), f"{f.size:,}", format_percent(self._share(f)))
            for f in self.clusters
        ]
        if self.unclassified:
            rows.append((GREY, tr("In no {}").format(noun), f"{self.unclassified:,}", ""))
        if len(rows) > MAX_LEGEND_ROWS:
            draw_key(page, [row[:2] for row in rows], box, math.ceil(len(rows) / 50))
            return
        length, width = math.ceil(len(rows) / columns), (box.width + GUTTER) / columns
        step = min((box.height - 8) / length, 13)
        share = tr("Share of population") if self.population else tr("Share")
        for place, part in enumerate(blocks(len(rows), length)):
            column = box._replace(x=box.x + place * width, width=width - GUTTER)
            draw_table(page, (noun.capitalize(), tr("Areas"), share), rows[part], column, step)

    def _share(self, figures: GroupFigures) -> float:
        return (figures.population_share or 0) if self.population else figures.share

    def add_cluster(self, position: int, portrait: Portrait) -> None:
        """Add one cluster's page."""
        group, box = portrait.figures.group, BODY
        page = self._new_page(title_of(group), group.colour)
        if (maps := self.publication.maps) is not None and portrait.figures.size:
            children = [each.figures.group for each in portrait.subgroups if each.depth == 1]
            key = [(child.colour, title_of(child)) for child in children or [group]]
            key.append((OTHER_AREAS_GREY, tr("Other areas")))
            columns = math.ceil(len(key) / 9) if len(key) > 6 else 1
            height = 4.5 * math.ceil(len(key) / columns)
            figure = maps.of_group(self.level, position, len(self.clusters) > MAX_FULL_MAPS)
            room = Box(MARGIN, TOP, 132, box.height - height)
            if figure.people and figure.land.width < 1.2 * figure.land.height:  # too tall to stack
                draw_maps(page, [figure.land], room._replace(width=46))
                draw_maps(page, [figure.people], room._replace(x=MARGIN + 48, width=86))
            else:
                draw_maps(page, _views(figure), room)
            draw_key(page, key, Box(MARGIN, BOTTOM - height, 132, height), columns)
            box = BODY._replace(x=152, width=BODY.right - 152)
        typical = "; ".join(map(isolate_direction, portrait.typical))
        box = draw_description(page, group, box, 36, 11)
        text = portrait.text + undivided(portrait.subgroups, group)
        box = draw_paragraph(page, text, box, 32, 9.5)
        box = draw_paragraph(page, whereabouts(group), box, 18, 9.5)
        box = draw_paragraph(page, typical and tr("Typical areas: {}.").format(typical), box, 13)
        if bars := portrait.distinctive[:MAX_BARS]:
            y = draw_chart(page, bars, group.colour, box._replace(height=box.height - 5))
            self._explain_index(page, box.below(y + 1))

    def _explain_index(self, page: Page, box: Box) -> None:
        note = tr(
            "An index of 100 is the value in all areas, and 200 twice that. Bars end at 25 and 400."
        )
        note += tr(" sd: standard deviations from it.") * (not self.publication.top.has_index.all())
        page.text(note, box._replace(height=4), 7, colour=QUIET)

    def add_groups(self, portrait: Portrait) -> None:
        """Add the pages on a cluster's groups, each in a column with its subgroups."""
        cluster = portrait.figures.group
        members = [each for each in portrait.subgroups if each.depth < self.depth]
        columns = [] if undivided(members, cluster) else list(_columns(members))
        count = math.ceil(len(columns) / COLUMNS)
        for chosen in np.array_split(np.arange(len(columns)), count) if count else ():
            lead = tr("The {}s within it. Each name is in comparison with the one above it.")
            lead = lead.format(LEVEL_NOUNS[self.level + 1])
            page = self._new_page(title_of(cluster), cluster.colour, lead)
            self._draw_columns(page, [columns[k] for k in chosen])
            self._explain_index(page, BODY.below(BOTTOM - 1))

    def _draw_columns(self, page: Page, columns: Sequence[_Column]) -> None:
        """Draw groups side by side, with their charts level with each other."""
        step = (BODY.width + GUTTER) / max(len(columns), 2)
        first = Box(MARGIN, TOP + 1, step - GUTTER, BODY.height - 3)
        boxes = [
            self._draw_words(page, column, first._replace(x=MARGIN + place * step))
            for place, column in enumerate(columns)
        ]
        beneath = max(len(each.subgroups) * each.is_first for each in columns)
        top, bottom = max(box.y for box in boxes), first.bottom - beneath * SUBGROUP_ROOM
        for column, box in zip(columns, boxes, strict=True):
            if column.is_first:
                figures, count = (
                    column.group.figures,
                    MAX_BARS_OVER_SUBGROUPS if beneath else MAX_BARS,
                )
                bars = distinctive_bars(self.publication.top, figures, count)
                room = box._replace(y=top, height=bottom - top)
                box = box.below(draw_chart(page, bars, figures.group.colour, room) + 3)
            for done, subgroup in enumerate(column.subgroups):
                room = box._replace(height=box.height / (len(column.subgroups) - done))
                box = box.below(self._draw_subgroup(page, subgroup, room))

    def _draw_words(self, page: Page, column: _Column, box: Box) -> Box:
        """Draw a group's name, size and words, and return the rest of its column."""
        figures = column.group.figures
        page.patch(figures.group.colour, box._replace(height=1.5))
        title = title_of(figures.group) + tr(" (continued)") * (not column.is_first)
        heading = box._replace(y=box.y + 2.5, height=12)
        box = box.below(page.text(title, heading, 11, bold=True, flows=True) + 1.5)
        if not column.is_first:
            return box
        box = draw_paragraph(page, self._size(figures) + column.remark, box, 8, colour=QUIET)
        box = draw_description(page, figures.group, box, 22, 9)
        return draw_paragraph(
            page, f"{column.group.text} {whereabouts(figures.group)}".strip(), box, 32
        )

    def _draw_subgroup(self, page: Page, subgroup: Subgroup, box: Box) -> float:
        """Draw a subgroup's name, size and words, and return where they end."""
        group = subgroup.figures.group
        page.patch(group.colour, Box(box.x, box.y + 0.6, 3, 3))
        box = box._replace(x=box.x + 4.5, width=box.width - 4.5, height=box.height - 2)
        box = box.below(page.text(title_of(group), box._replace(height=7), 8.5, True, flows=True))
        words = own_words(group) or subgroup.text
        text = f"{self._size(subgroup.figures)} {isolate_direction(words)}".strip()
        return page.text(text, box, 7.5, colour=QUIET, flows=True) + 2

    def _size(self, figures: GroupFigures) -> str:
        text = tr("{}, with {} of the population.") if self.population else tr("{} ({} of all).")
        return text.format(counted(figures.size, "area"), format_percent(self._share(figures)))


def _columns(members: Sequence[Subgroup]) -> Iterator[_Column]:
    """Give each of a cluster's groups a column, and more if its subgroups need them."""
    for group in (each for each in members if each.depth == 1):
        code = str(group.figures.group.code)
        own = [each for each in members if each.depth == 2 and each.figures.group.parent == code]
        remark = undivided(own, group.figures.group)
        for number, rows in enumerate(subgroups_by_column(len(own))):
            yield _Column(group, [] if remark else own[rows], number == 0, remark)


def _views(figure: MapFigure) -> list[MapPicture]:
    """List the land, by which a reader knows the place, and then any map of its people."""
    return [figure.land, *filter(None, [figure.people])]


def _placed_logo(png: bytes) -> Picture:
    """Put the logo in the top right corner."""
    image = QImage.fromData(png)
    scale = min(LOGO_ROOM[0] / image.width(), LOGO_ROOM[1] / image.height())
    width, height = scale * image.width(), scale * image.height()
    return Picture(png, Box(BODY.right - width, 19 - height / 2, width, height))
