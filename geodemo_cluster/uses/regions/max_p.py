"""As many regions as will fit, when each must hold a least amount."""

from dataclasses import replace

import numpy as np

from ...checks import Array
from ...compute import progress
from .anneal import anneal, first_prices, repair, settle
from .bisection import bisect
from .division import Division
from .goal import Goal
from .graph import Graph, argmin_in_groups
from .merging import merge_cheapest

SPARE = 0.15  # of a mean area's amount: what each region is first allowed above the least
PATIENCE = 4
STEPS, HEAT = 60, 0.5
MERGES_PER_SHORTFALL = 2  # regions merged away for each region's worth that is lacking
MIN_MERGED_SHARE = 0.1  # the least share of the short regions that each round merges away


def pack(graph: Graph, goal: Goal, rng: np.random.Generator) -> Array:
    """Labels of at most `goal.n_regions` regions, none of them short.

    It starts with too many, and merges away the shortest of those that no repair can fill.
    """
    least = goal.limits.low
    graph = replace(graph, amounts=np.minimum(graph.amounts, least))
    spare = SPARE * graph.amounts[graph.amounts < least].sum() / len(graph)
    count = min(max(round(graph.amounts.sum() / (least + spare)), 1), goal.n_regions)
    goal = replace(goal, mean_amount=least)
    division = Division(graph, bisect(graph, graph.amounts, count, rng), goal, rng)
    with progress.stage(0.1, 0.4):
        anneal(division, first_prices(count), STEPS, HEAT)
    while True:
        division = repair(division, first_prices(division.n_regions), PATIENCE)
        short = np.count_nonzero(division.missed)
        progress.report(0.7 - 0.3 * np.log1p(short) / np.log1p(count))
        if not short or division.n_regions == 1:
            with progress.stage(0.7, 1):
                settle(division, STEPS)
            return division.labels
        division = Division(graph, _without_shortest(division), goal, rng)


def _without_shortest(division: Division) -> Array:
    """New labels, after some short regions have each merged with their smallest neighbour."""
    regions, missed = division.graph.merged(division.labels), division.missed
    links = np.flatnonzero(missed[regions.tails] + missed[regions.heads])
    tails, heads = regions.tails[links], regions.heads[links]
    together = regions.amounts[tails] + regions.amounts[heads]
    best = np.sort(
        argmin_in_groups(np.where(missed[tails] > missed[heads], tails, heads), together)
    )
    merges = max(
        MERGES_PER_SHORTFALL * missed.sum() / division.goal.limits.low,
        MIN_MERGED_SHARE * np.count_nonzero(missed),
    )
    return merge_cheapest(regions, links[best], together[best], int(merges))[division.labels]
