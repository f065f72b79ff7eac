"""The maps of a classification, for its report and its PDF."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..checks import Array
from ..classification.colours import GREY, OTHER_AREAS_GREY
from ..classification.scheme import Scheme
from .maps import Atlas, MapFigure


@dataclass(frozen=True)
class GroupMaps:
    """Colours one drawing of the areas by any level, or by any one group."""

    atlas: Atlas
    scheme: Scheme
    labels: dict[int, Array]  # by level

    def overview(self, level: int | None = None) -> MapFigure:
        """Draw all the groups of a level, which by default is the top one."""
        shown = self.scheme.levels[0 if level is None else self._depth(level)]
        colours = [GREY, *(group.colour for group in shown.groups)]
        return self.atlas.figure(self.labels[shown.number] + 1, colours)

    def of_group(self, level: int, position: int, halved: bool = False) -> MapFigure:
        """Draw the group at a position in its level, in its children's colours if it has any."""
        own, *lower = self.scheme.levels[self._depth(level) :]
        group, inside = own.groups[position], self.labels[level] == position
        colours, labels = [OTHER_AREAS_GREY, group.colour], inside.astype(int)
        if lower:
            is_child = np.array([each.parent == str(group.code) for each in lower[0].groups])
            colours += [each.colour for each in lower[0].children(group.code)]
            labels += inside * np.append(np.cumsum(is_child), 0)[self.labels[lower[0].number]]
        return self._plain.figure(labels, colours, halved)

    def _depth(self, level: int) -> int:
        return [each.number for each in self.scheme.levels].index(level)

    @cached_property
    def _plain(self) -> Atlas:
        return self.atlas.without_cities()
