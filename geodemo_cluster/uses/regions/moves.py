"""Two kinds of step, each a batch of moves after which every region is still connected."""

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.sorting import ranges
from .division import Division
from .graph import argmin_in_groups, group_labels, sums_before

SKIPPED_SHARE = 0.15  # the share of moves left out of a step, so that none blocks others for ever
MAX_PARTNERS = 16  # nodes on each side of a border that an exchange looks at


def shift(division: Division, prices: Array, temperature: float = 0) -> None:
    """Move every node that gains by it and is free to leave."""
    progress.report()
    moves, rng = division.propose(temperature), division.rng

    def gains(in_turn: bool) -> Array:
        sources, targets, costs = moves.sources, moves.targets, moves.costs
        for amounts, totals, charge in division.accounts():
            moved = amounts[moves.nodes]
            left, come = (sums_before(ends, moved) if in_turn else 0 for ends in (sources, targets))
            leaving = charge(sources, totals[sources] - left, -moved, prices)
            costs = costs + (leaving + charge(targets, totals[targets] + come, moved, prices))
        return costs < 0

    wanted = gains(in_turn=False) & (rng.random(len(moves)) > SKIPPED_SHARE)
    if not wanted.any():
        return
    moves = moves[rng.permutation(np.flatnonzero(wanted))]
    free = np.flatnonzero(_free_to_leave(division, moves.nodes))
    # Cheapest first, each move must gain even if all before it drain its source and fill its
    # target. So a batch cannot overshoot a limit.
    moves = moves[free[np.argsort(moves.costs[free], kind="stable")]]
    division.make(moves[gains(in_turn=True)])


def _free_to_leave(division: Division, nodes: Array) -> Array:
    """Which of `nodes` can leave their regions together.

    No two are neighbours, so the region that each joins still touches it. And each one's
    neighbours in its own region stay linked without any of them, so no path is cut.
    """
    graph = division.graph
    ranks = np.zeros(len(graph), np.intp)
    ranks[nodes] = np.arange(len(nodes)) + 1
    leaves = ranks > 0
    near = np.flatnonzero(leaves[graph.tails] | leaves[graph.heads])
    tails, heads = graph.tails[near], graph.heads[near]
    leaves[np.where(ranks[tails] < ranks[heads], tails, heads)] = False

    cut, staying = division.inside[near] & (leaves[tails] | leaves[heads]), division.inside.copy()
    staying[near[cut]] = False
    leaver = np.where(leaves[tails], tails, heads)[cut]
    piece = graph.pieces(staying)[(tails + heads)[cut] - leaver]
    only_piece = np.full(len(graph), -1)
    only_piece[leaver] = piece
    only_piece[leaver[only_piece[leaver] != piece]] = -1
    return only_piece[nodes] >= 0


def exchange(
    division: Division, prices: Array, temperature: float = 0, regions: Array | None = None
) -> None:
    """Pairs of regions make their best swap of two nodes, or their best single move.

    A swap shifts less than a whole node's amount, which narrow limits need. With a mask of
    `regions`, each pair has one of them.
    """
    progress.report()
    moves, rng = division.propose(temperature, regions), division.rng
    moves = moves[rng.permutation(np.flatnonzero(rng.random(len(moves)) > SKIPPED_SHARE))]
    there, back = _pairs(moves.sources, moves.targets, division.n_regions)
    is_swap, first, second = there != back, moves.sources[there], moves.targets[there]
    costs = moves.costs[there] + moves.costs[back] * is_swap
    for amounts, totals, charge in division.accounts():
        flow = amounts[moves.nodes[there]] - amounts[moves.nodes[back]] * is_swap
        costs += charge(first, totals[first], -flow, prices)
        costs += charge(second, totals[second], flow, prices)

    good = np.flatnonzero(costs < 0)
    ends = np.column_stack([first[good], second[good]]).ravel()
    favourites = argmin_in_groups(ends, np.repeat(costs[good], 2)) // 2
    good = good[np.bincount(favourites, minlength=len(good)) == 2]
    if not good.size:
        return
    # A region is in one pair at most, so undoing the pairs that break one harms no other.
    trial, tried = division.labels.copy(), np.append(there[good], back[good])
    trial[moves.nodes[tried]] = moves.targets[tried]
    pieces = division.graph.pieces(division.graph.inside(trial))
    is_whole = np.bincount(group_labels(trial, pieces), minlength=division.n_regions) == 1
    good = good[is_whole[first[good]] & is_whole[second[good]]]
    division.make(moves[np.union1d(there[good], back[good])])


def _pairs(sources: Array, targets: Array, n_regions: int) -> tuple[Array, Array]:
    """Positions of moves that cross one border in opposite ways, and of each move with itself."""
    keys = sources * n_regions + targets
    kept = np.argsort(keys, kind="stable")
    kept = kept[np.arange(len(kept)) - np.searchsorted(keys[kept], keys[kept]) < MAX_PARTNERS]
    opposite = (targets * n_regions + sources)[kept]
    starts, stops = (np.searchsorted(keys[kept], opposite, side) for side in ("left", "right"))
    there, back = ranges(np.where((sources < targets)[kept], starts, stops), stops)
    return np.append(kept[there], kept), np.append(kept[back], kept)
