"""The search: several starts on a coarse graph, bred with each other, then refined on the areas."""

from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...compute import progress
from .anneal import anneal, first_prices, repair, settle
from .bisection import bisect
from .division import Division
from .goal import Goal
from .graph import Graph, group_labels
from .merging import Coarsening, agglomerate, coarsen

WORKING_NODES = 3000  # a much larger graph is coarsened to this for most of the search
NODES_PER_REGION = 10  # on the coarsest graph
STARTS, CYCLES = 5, 20  # at most
STEPS = 50  # of annealing, on each graph
HEAT = 0.7  # the first temperature, in costs of a typical move; each cycle varies it
EXTRA_REGIONS = 0.5  # the greatest share that a cycle splits off, and then merges
PATIENCE = 6


@dataclass(frozen=True)
class RegionSearch:
    """One search for a fixed number of regions."""

    goal: Goal
    rng: np.random.Generator

    def run(self, graph: Graph, known: Array | None = None) -> Array:
        """The best labels found, which are no worse than `known` ones."""
        count = self.goal.n_regions
        if count in (1, len(graph)):
            return np.arange(len(graph)) % count
        size = max(WORKING_NODES, 3 * NODES_PER_REGION * count)
        size = size if len(graph) > 2 * size else len(graph)
        # Among thousands of small regions, a fresh start hardly ever packs them all again.
        if known is not None and size == len(graph) > 2 * WORKING_NODES:
            missed, _ = self.goal.score(graph, known)
            if not missed:
                return known
        levels, working, _ = coarsen(graph, _one_region(graph), size, self.rng)
        with progress.stage(0.05, 0.5 if levels else 0.95):
            found = [self._breed(working)]
        if levels:
            with progress.stage(0.5, 0.7):
                found = [self._refine(levels, working, found[0])]
            with progress.stage(0.7, 0.95):
                found.append(self._cycle(graph, found[0]))
        if known is not None:
            found.append(known)
        return self._ranked(graph, found)[0]

    def _ranked(self, graph: Graph, found: list[Array]) -> list[Array]:
        """The divisions, best first."""
        goal = self.goal.loosened(graph)
        return sorted(found, key=lambda labels: goal.score(graph, labels))

    def _breed(self, graph: Graph) -> Array:
        """Cross the starts in pairs, dropping the worst as the cycles run out."""
        effort = min(1, 1.5 * WORKING_NODES / len(graph))
        starts, cycles = (max(round(effort * most), 1) for most in (STARTS, CYCLES))
        turns, found = np.linspace(0, 1, starts + cycles + 1), []
        for turn in range(starts):
            with progress.stage(*turns[turn : turn + 2]):
                found.append(self._start(graph))
        for turn in range(cycles):
            found = self._ranked(graph, found)[: max(2, round(starts * (1 - turn / cycles)))]
            better, worse = np.sort(self.rng.permutation(len(found))[:2])[[0, -1]]
            with progress.stage(*turns[starts + turn : starts + turn + 2]):
                child = self._cycle(graph, found[better], found[worse])
            found[better] = self._ranked(graph, [found[better], child])[0]
        return self._ranked(graph, found)[0]

    def _start(self, graph: Graph) -> Array:
        """A first division, made from nothing."""
        count = self.goal.n_regions
        if self.goal.limits.are_binding:
            return self._cycle(graph, bisect(graph, graph.amounts, count, self.rng))
        levels, coarse, _ = coarsen(graph, _one_region(graph), self._coarsest_size(graph), self.rng)
        return self._refine(levels, coarse, self._merged(coarse))

    def _cycle(self, graph: Graph, labels: Array, other: Array | None = None) -> Array:
        """Coarsen within the regions, and refine again.

        Merging first within the `other` division's regions too lets whole pieces of it move in.
        """
        size = self._coarsest_size(graph)
        levels: list[Coarsening] = []
        if other is not None:
            pieces = graph.pieces(graph.inside(labels) & graph.inside(other))
            levels, graph, kept = coarsen(graph, pieces, max(pieces.max() + 1, size), self.rng)
            labels = group_labels(labels, pieces)[kept]
        coarser, graph, labels = coarsen(graph, labels, size, self.rng)
        if not self.goal.limits.are_binding:
            labels = self._regrouped(graph, labels)
        return self._refine(levels + coarser, graph, labels)

    def _regrouped(self, graph: Graph, labels: Array) -> Array:
        """Split some regions and merge others, which no series of small moves would do."""
        count = self.goal.n_regions
        count = min(count + 1 + int(self.rng.random() * EXTRA_REGIONS * count), len(graph))
        labels = agglomerate(graph, self.goal, count, self.rng, labels)
        split = Division(graph, labels, self.goal, self.rng)
        with progress.stage(0, 0.05):
            anneal(split, first_prices(count), STEPS // 2, HEAT)
        return self._merged(graph.merged(split.labels))[split.labels]

    def _coarsest_size(self, graph: Graph) -> int:
        """The number of nodes to coarsen a graph to."""
        count = self.goal.n_regions
        return int(np.clip(len(graph) / 3, 3 * count, NODES_PER_REGION * count))

    def _merged(self, graph: Graph) -> Array:
        return agglomerate(graph, self.goal, self.goal.n_regions, self.rng)

    def _refine(self, levels: list[Coarsening], coarsest: Graph, labels: Array) -> Array:
        """Anneal on each graph from the coarsest to the finest, then meet the limits."""
        prices, heat = first_prices(self.goal.n_regions), HEAT * 3 ** self.rng.uniform(-1, 1)
        done, finest = 0.0, len(levels[0].graph if levels else coarsest)
        for level in [Coarsening(coarsest, np.arange(len(coarsest))), *levels[::-1]]:
            graph = level.graph
            division = Division(graph, labels[level.groups], self.goal.loosened(graph), self.rng)
            with progress.stage(done, done := 0.8 * len(graph) / finest):
                prices = anneal(division, prices, STEPS, heat / 2 if graph is coarsest else heat)
            labels = division.labels
        division = repair(division, prices, PATIENCE)
        with progress.stage(done, 1):
            settle(division, STEPS // 3)
        return division.labels


def _one_region(graph: Graph) -> Array:
    return np.zeros(len(graph), np.intp)
