"""The PDF's words about a group, and how paragraphs are drawn."""

from collections.abc import Sequence

from qgis.PyQt.QtCore import Qt

from ...geodemo_cluster.classification import Group, isolate_direction
from ...geodemo_cluster.notes import listed
from ...geodemo_cluster.report import Subgroup
from ..resources import tr
from .page import INK, LEFT, RIGHT, Box, Page


def title_of(group: Group) -> str:
    return f"{group.code}: {isolate_direction(group.name)}"


def own_words(group: Group) -> str:
    """Return a group's description, unless that is only the draft on where it is found."""
    return "" if group.description == group.whereabouts else group.description


def whereabouts(group: Group) -> str:
    return "" if group.whereabouts in own_words(group) else group.whereabouts


def draw_paragraph(
    page: Page,
    text: str,
    box: Box,
    most: float,
    size: float = 8.5,
    colour: str = INK,
    align: Qt.AlignmentFlag = LEFT,
) -> Box:
    """Draw any text at the top of a box, in at `most` some mm, and return the rest of the box."""
    if not text:
        return box
    return box.below(
        page.text(text, box._replace(height=most), size, False, colour, align, True) + size / 4
    )


def draw_description(page: Page, group: Group, box: Box, most: float, size: float) -> Box:
    """Draw the user's own words, which may run from right to left."""
    start = group.description[:3]
    align = LEFT if isolate_direction(start) == start else RIGHT
    return draw_paragraph(page, own_words(group), box, most, size, align=align)


def undivided(members: Sequence[Subgroup], parent: Group) -> str:
    """Say that a group has only one member at each level, if those would merely repeat it."""
    groups = [each.figures.group for each in members]
    are_only = 0 < len(members) == len({each.depth for each in members})
    if not are_only or any(g.name != parent.name or own_words(g) for g in groups):
        return ""
    return tr(" It is not divided, and so is also {}.").format(listed(str(g.code) for g in groups))
