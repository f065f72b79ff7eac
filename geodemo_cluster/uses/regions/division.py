"""A division of a graph into regions, and the moves across its borders."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ...checks import Array
from .goal import Goal
from .graph import Graph, group_sums
from .limits import Limits

# From regions, their totals, a change and prices, to what they would pay more than now.
Charge = Callable[[Array, Array, Array, Array], Array]


@dataclass(frozen=True)
class Moves:
    """Proposed moves of nodes from one region to another."""

    nodes: Array
    sources: Array
    targets: Array
    costs: Array  # in likeness and shape, were each the only move

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, chosen: Array) -> "Moves":
        return Moves(*(column[chosen] for column in vars(self).values()))


class Division:
    """Each node's region, with the regions' sums kept up to date."""

    def __init__(self, graph: Graph, labels: Array, goal: Goal, rng: np.random.Generator) -> None:
        self.graph, self.goal, self.rng, self.labels = graph, goal, rng, labels.copy()
        self._count()
        self.sums = group_sums(labels, graph.means * graph.sizes[:, None], self.n_regions)

    def _count(self) -> None:
        self.sizes = np.bincount(self.labels, self.graph.sizes)
        self.totals = np.bincount(self.labels, self.graph.amounts)
        people = self.graph.people
        self.people = None if people is None else np.bincount(self.labels, people)
        self.inside = self.graph.inside(self.labels)

    @property
    def n_regions(self) -> int:
        return len(self.sizes)

    @property
    def missed(self) -> Array:
        """How far each region lies outside its limits."""
        return self.goal.missed(self.totals, self.people)

    def propose(self, temperature: float = 0, regions: Array | None = None) -> Moves:
        """A move for each node on a border, to a random neighbouring region.

        A temperature takes a random amount off each cost, as in Metropolis's rule. With a mask
        of `regions`, only moves into or out of them are proposed.
        """
        graph, crossing = self.graph, np.flatnonzero(~self.inside)
        tails, heads = graph.tails[crossing], graph.heads[crossing]
        ends, facing = np.append(tails, heads), self.labels[np.append(heads, tails)]
        shuffled, target_of = self.rng.permutation(len(ends)), np.full(len(graph), -1)
        target_of[ends[shuffled]] = facing[shuffled]
        nodes = np.flatnonzero(target_of >= 0)
        if regions is not None:
            nodes = nodes[regions[self.labels[nodes]] | regions[target_of[nodes]]]
        sources, targets, sizes = self.labels[nodes], target_of[nodes], graph.sizes[nodes]
        spared = graph.borders[np.append(crossing, crossing)] * (1 + (facing == target_of[ends]))
        added_border = graph.perimeters[nodes] - np.bincount(ends, spared)[nodes]
        centres, means = self.sums / self.sizes[:, None], graph.means.take(nodes, 0)

        def added_squares(region: Array, change: Array) -> Array:
            gaps, before = means - centres.take(region, 0), self.sizes[region]
            share = change * before / np.maximum(before + change, 1)
            return np.einsum("ij,ij->i", gaps, gaps) * share

        costs = added_squares(sources, -sizes) + added_squares(targets, sizes)
        costs += self.goal.border_cost * added_border
        if temperature:
            costs -= temperature * self.rng.standard_exponential(len(nodes))
        return Moves(nodes, sources, targets, costs)

    def typical_cost(self) -> float:
        """The median size of a move's cost, which sets the scale of temperatures."""
        return float(np.median(abs(self.propose().costs)))

    def accounts(self) -> Iterator[tuple[Array, Array, Charge]]:
        """For each amount with limits: its values in nodes and in regions, and its charge."""
        yield self.graph.amounts, self.totals, self._charge
        if self.graph.people is not None and self.people is not None:
            yield self.graph.people, self.people, self._floor_charge

    def _floor_charge(self, regions: Array, people: Array, change: Array, prices: Array) -> Array:
        fines = self.goal.fines(self.goal.floor or Limits(), np.array([people, people + change]))
        return prices[regions] * (fines[1] - fines[0])

    def _charge(self, regions: Array, totals: Array, change: Array, prices: Array) -> Array:
        both = np.array([totals, totals + change])
        small = self.goal.smallness(both)
        if not self.goal.limits.are_binding:
            return small[1] - small[0]
        fines = self.goal.fines(self.goal.limits, both)
        return small[1] - small[0] + prices[regions] * (fines[1] - fines[0])

    def make(self, moves: Moves) -> None:
        """Carry out some moves."""
        sums = self.graph.means[moves.nodes] * self.graph.sizes[moves.nodes, None]
        np.subtract.at(self.sums, moves.sources, sums)
        np.add.at(self.sums, moves.targets, sums)
        self.labels[moves.nodes] = moves.targets
        self._count()
