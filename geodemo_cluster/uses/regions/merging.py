"""Ward's merging of neighbours, many pairs at a time."""

from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...compute import progress
from .goal import Goal
from .graph import Graph, argmin_in_groups, group_labels

VALUES_PER_BLOCK = 2**17
NOISE = 0.3  # the spread of a random factor on each cost, so that searches differ
COARSENING = 2.5  # nodes of one level for each of the next


@dataclass(frozen=True)
class Coarsening:
    """A graph, and the node of the next coarser graph that each of its nodes joins."""

    graph: Graph
    groups: Array


def coarsen(
    graph: Graph, labels: Array, count: int, rng: np.random.Generator
) -> tuple[list[Coarsening], Graph, Array]:
    """Merge nodes within regions, level by level, until `count` are left.

    Returns the levels, the last graph and its labels.
    """
    levels = []
    while len(graph) > count:
        groups, coarse = np.arange(len(graph)), graph
        while len(coarse) > max(count, len(graph) / COARSENING):
            links = np.flatnonzero(coarse.inside(labels))
            costs = _ward_costs(coarse, links) * rng.lognormal(0, NOISE, len(links))
            step = merge_cheapest(coarse, links, costs, min(len(coarse) - count, len(coarse) // 3))
            groups, coarse, labels = step[groups], coarse.merged(step), group_labels(labels, step)
        levels.append(Coarsening(graph, groups))
        graph = coarse
    return levels, graph, labels


def agglomerate(
    graph: Graph, goal: Goal, count: int, rng: np.random.Generator, labels: Array | None = None
) -> Array:
    """Labels of `count` groups, merged within the regions of `labels` if there are any."""
    labels = np.zeros(len(graph), np.intp) if labels is None else labels
    groups = np.arange(len(graph))
    while len(graph) > count:
        links = np.flatnonzero(graph.inside(labels))
        first, second = graph.amounts[graph.tails[links]], graph.amounts[graph.heads[links]]
        costs = _ward_costs(graph, links) * rng.lognormal(0, NOISE / 2, len(links))
        if len(graph) < 2 * goal.n_regions:
            costs += goal.smallness(first + second) - goal.smallness(first) - goal.smallness(second)
            costs -= goal.border_cost * graph.borders[links]
        step = merge_cheapest(graph, links, costs, (len(graph) - count) // 5)
        groups, graph, labels = step[groups], graph.merged(step), group_labels(labels, step)
    return groups


def merge_cheapest(graph: Graph, links: Array, costs: Array, max_links: int) -> Array:
    """Groups made by the cheapest of the nodes' best links: at least one, and up to `max_links`."""
    progress.report()
    ends = np.column_stack([graph.tails[links], graph.heads[links]]).ravel()
    best = np.unique(argmin_in_groups(ends, np.repeat(costs, 2)) // 2)
    chosen = best[np.argsort(costs[best], kind="stable")[: max(max_links, 1)]]
    return graph.pieces(links[np.sort(chosen)])


def _ward_costs(graph: Graph, links: Array) -> Array:
    """How much merging the two ends of each link would add to the sum of squares."""
    tails, heads = graph.tails[links], graph.heads[links]
    squares, step = np.empty(len(links)), VALUES_PER_BLOCK // max(graph.means.shape[1], 1) + 1
    for start in range(0, len(links), step):
        part = slice(start, start + step)
        gaps = graph.means[tails[part]] - graph.means[heads[part]]
        squares[part] = np.einsum("ij,ij->i", gaps, gaps)
    # Without the small constant, nodes that are exactly alike would merge whatever their size.
    squares += 1e-3 * squares.mean() or 1
    return squares / (1 / graph.sizes[tails] + 1 / graph.sizes[heads])
