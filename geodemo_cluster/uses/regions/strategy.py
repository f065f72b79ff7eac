"""From what the caller asks to one or more searches."""

from dataclasses import dataclass, replace

import numpy as np

from ...checks import Array
from ...compute import progress
from .goal import Goal
from .graph import Graph
from .limits import Demands, Limits
from .max_p import pack
from .merging import agglomerate
from .search import RegionSearch
from .traits import with_traits

COUNT_SHARES = (
    1,
    0.95,
    0.85,
    0.7,
    0.5,
)  # shares of the most regions, tried until a balance is kept too


@dataclass(frozen=True)
class Strategy:
    """What the caller asks, and the searches that answer it."""

    areas: Graph
    fields: Array
    points: Array
    demands: Demands
    compactness: float
    seed: int

    def divide(self, count: int) -> Array:
        """Labels of `count` regions."""
        may_pack = self.demands.least and self.demands.balance is None
        with progress.stage(0, 0.8 if may_pack else 1):
            labels = self._search(count)
        if may_pack and not self.demands.are_met(labels):
            with progress.stage(0.8, 0.9):
                packed = self._pack()
            if packed.max() + 1 >= count:
                with progress.stage(0.9, 1):
                    return self._search(count, packed)
        return labels

    def divide_into_most(self) -> Array:
        """Labels of as many regions as keep the limits."""
        start = 0.6
        with progress.stage(0, start):
            packed = self._pack()
        counts = sorted(
            {max(int(share * (packed.max() + 1)), 1) for share in COUNT_SHARES}, reverse=True
        )
        tried: list[Array] = []
        for count in counts:
            end = 1 if self.demands.balance is None else (1 + start) / 2
            with progress.stage(start, end):
                labels = self._search(count, packed)
            if self.demands.are_met(labels):
                return labels
            tried, start = [*tried, labels], end
        return tried[0]

    def _problem(self, count: int, demands: Demands) -> tuple[Graph, Goal, np.random.Generator]:
        """The graph, goal and random numbers of a search for `count` regions."""
        rng = np.random.default_rng(self.seed)
        graph, border_cost = with_traits(
            self.areas, self.fields, self.points, self.compactness, count, rng
        )
        mean, area_mean = demands.amounts.sum() / count, demands.amounts.mean()
        goal = Goal(count, demands.limits(count), border_cost, mean, area_mean)
        graph = replace(graph, amounts=demands.amounts)
        if floor := demands.floor:
            scale = area_mean / floor.amounts.mean()
            graph = replace(graph, people=scale * floor.amounts)
            goal = replace(goal, floor=Limits(scale * floor.limits(count).low))
        return graph, goal, rng

    def _pack(self) -> Array:
        """Labels of as many regions as can each hold the least amount."""
        least = self.demands.floor or replace(self.demands, balance=None)
        return pack(*self._problem(self.demands.max_regions(), least))

    def _search(self, count: int, packed: Array | None = None) -> Array:
        """Search for `count` regions, perhaps from `packed` ones that keep the least amount."""
        graph, goal, rng = self._problem(count, self.demands)
        if packed is not None:
            packed = agglomerate(graph.merged(packed), goal, count, rng)[packed]
        return RegionSearch(goal, rng).run(graph, packed)
