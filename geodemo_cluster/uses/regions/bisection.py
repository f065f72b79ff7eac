"""A start for regions with limits: halve every region until there are enough."""

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import csgraph
from .graph import Graph, argmin_in_groups, link_matrix, sums_before


def bisect(graph: Graph, loads: Array, count: int, rng: np.random.Generator) -> Array:
    """Labels of `count` connected regions with about equal sums of `loads`."""
    labels, quotas = np.zeros(len(graph), np.intp), np.array([count])
    loads = loads + 1e-6 * loads.mean()
    widths = np.sqrt(graph.sizes)
    lengths = (widths[graph.tails] + widths[graph.heads]) * rng.uniform(1, 1.5, len(graph.tails))
    while (quotas > 1).any():
        progress.report()
        order = _end_to_end(graph, labels, lengths, rng)
        totals, sizes = np.bincount(labels, loads), np.bincount(labels)
        reached = np.empty(len(graph))
        reached[order] = sums_before(labels[order], loads[order]) + loads[order] / 2
        is_near = reached < (totals * (quotas // 2) / quotas)[labels]
        is_near[argmin_in_groups(labels, reached)[quotas > 1]] = True
        is_near[argmin_in_groups(labels, -reached)] = False
        is_near = _in_one_piece(graph, labels, is_near, loads)
        is_near = ~_in_one_piece(graph, labels, ~is_near, loads)

        near_sizes = np.bincount(labels, is_near)
        near = np.rint(quotas * np.bincount(labels, loads * is_near) / totals).clip(1, quotas - 1)
        near = near.clip(quotas - (sizes - near_sizes), near_sizes).astype(np.intp)
        halves, labels = np.unique(2 * labels + is_near, return_inverse=True)
        quotas = np.column_stack([quotas - near, near]).ravel()[halves]
    return labels


def _end_to_end(graph: Graph, labels: Array, lengths: Array, rng: np.random.Generator) -> Array:
    """The nodes in an order that runs through each region, from one far end to another."""
    inside = graph.inside(labels)
    links = link_matrix(len(graph), graph.tails[inside], graph.heads[inside], lengths[inside])

    def from_farthest(distances: Array) -> Array:
        ends = argmin_in_groups(labels, -distances * rng.uniform(0.7, 1, len(graph)))
        return csgraph.dijkstra(links, directed=False, indices=ends, min_only=True)

    first = from_farthest(from_farthest(np.ones(len(graph))))
    return np.lexsort([first, np.round(first - from_farthest(first), 6)])


def _in_one_piece(graph: Graph, labels: Array, chosen: Array, loads: Array) -> Array:
    """The heaviest connected piece of each region's chosen nodes."""
    pieces = graph.pieces(graph.inside(2 * labels + chosen))
    heaviest = argmin_in_groups(labels, -np.bincount(pieces, loads * chosen)[pieces])
    return chosen & (pieces == pieces[heaviest][labels])
