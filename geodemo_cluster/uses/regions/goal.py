"""What makes one division into regions better than another.

    cost = squared distances of the areas' traits from their regions' means
         + border_cost * links between regions
         + a charge for each region of almost nobody

The traits are the scaled fields and the position. Keeping the limits comes before any cost.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...checks import Array
from .graph import Graph
from .limits import Limits

SMALL = 0.1  # of the mean amount: a region below this is charged, in proportion
SMALL_CHARGE = 0.1  # for an empty region, as a share of the mean region's variance
FLAT_FINE = 0.1  # of an area's amount, so that even a slight miss is worth a move


@dataclass(frozen=True)
class Goal:
    """The number of regions, their limits, and the terms of the cost."""

    n_regions: int
    limits: Limits
    border_cost: float
    mean_amount: float  # of a region
    area_amount: float  # the mean of an area
    floor: Limits | None = None  # on the graph's `people`, which are scaled to sum as amounts do

    def smallness(self, totals: Array) -> Array:
        """The charge on each region for holding almost nobody."""
        lacking = np.maximum(1 - totals / (SMALL * self.mean_amount), 0)
        return SMALL_CHARGE / self.n_regions * lacking

    def fines(self, limits: Limits, totals: Array) -> Array:
        """What each total misses by, as a share of the layer's amount, and a little for missing."""
        missed = limits.missed(totals)
        missed += FLAT_FINE * self.area_amount * (missed > 0)
        return missed / (self.mean_amount * self.n_regions)

    def missed(self, totals: Array, people: Array | None) -> Array:
        """How far each region lies outside the limits on both amounts."""
        missed = self.limits.missed(totals)
        return (
            missed if self.floor is None or people is None else missed + self.floor.missed(people)
        )

    def score(self, graph: Graph, labels: Array) -> tuple[float, float]:
        """The amount by which limits are missed, then the cost less a constant. Lower is better."""
        regions = graph.merged(labels)
        cost = self.border_cost * regions.borders.sum() + self.smallness(regions.amounts).sum()
        cost -= np.einsum("i,ij,ij->", regions.sizes, regions.means, regions.means)
        return float(self.missed(regions.amounts, regions.people).sum()), float(cost)

    def loosened(self, graph: Graph) -> "Goal":
        """The same goal with limits wide enough for the large nodes of a coarse graph."""
        grain = graph.amounts.mean() * (1 - len(graph) / graph.sizes.sum()) * 0.5
        low = min(self.limits.low, self.mean_amount - grain)
        limits = Limits(low, max(self.limits.high, self.mean_amount + grain))
        floor = self.floor and Limits(min(self.floor.low, self.mean_amount - grain))
        return replace(self, limits=limits, floor=floor)
