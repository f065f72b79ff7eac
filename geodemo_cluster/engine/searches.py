"""Searches for starting centres. Each proposes solutions, to be polished and ranked together."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..checks import Array
from ..compute import Backend, progress
from .guard import merged_pairs
from .loop import Problem, Stepper, cluster_spreads
from .rows import Rows
from .starts import draw_centres, redraw

POPULATION = 10
TRAILS, GENERATIONS = 5, 30  # of the ant colony
OBJECTIVES = ("centres", "memberships")


@dataclass
class Search:
    """The state of one search, and the steps that every kind of search shares.

    Solutions live on the back end of `sample`, and are evaluated on that of `problem`.
    """

    problem: Problem  # on all areas of a small layer, or on the sample of a large one
    sample: Rows  # the rows that centres are drawn from
    n_clusters: int
    rng: np.random.Generator
    objective: str = "centres"
    history: list[float] = field(default_factory=list)

    def draw(self, count: int) -> Array:
        """Draw `count` solutions by greedy k-means++."""
        return draw_centres(self.sample, count, self.n_clusters, self.rng)

    def polish(self, V: Array, steps: int, coupled_steps: int) -> tuple[Array, Array]:
        """Step the solutions, and return them with host scores: J, or far more if merged.

        Only the last `coupled_steps` pay for a product with W.
        """
        rows = self.problem.rows
        V = _to_backend(V, self.sample.backend, rows.backend)
        for problem, count in (
            (self.problem.uncoupled(), steps - coupled_steps),
            (self.problem, coupled_steps),
        ):
            stepper = Stepper(problem, V)
            for _ in range(count):
                before = stepper.V
                stepper.step()
            V = stepper.V
        J = stepper.objectives
        if self.objective == "memberships":  # measured to the means that the memberships give
            J = J - (stepper.masses * ((V - before) ** 2).sum(axis=-1)).sum(axis=-1)
        host_V, spreads, J = map(rows.backend.to_host, (V, cluster_spreads(rows, V), J))
        merged = merged_pairs(self.problem, host_V, spreads).any(axis=(1, 2))
        return _to_backend(V, rows.backend, self.sample.backend), np.where(merged, J * 1e6, J)

    def score(self, V: Array) -> Array:
        """Score the solutions by one step, without moving them."""
        return self.polish(V, 1, 1)[1]

    def pick(self, V: Array, solutions: Array) -> Array:
        """Some of the solutions, by their positions."""
        return V[self.sample.backend.asarray(solutions)]

    def record(self, scores: Array) -> float:
        """Note the best score of a round, and return its relative gain on the round before."""
        self.history.append(min([float(scores.min()), *self.history[-1:]]))  # despite rounding
        return (
            1 - self.history[-1] / self.history[-2] if self.history[1:] and self.history[-2] else 1
        )

    def best(self, V: Array, scores: Array) -> Array:
        """The best solution, on the back end of the problem."""
        chosen = self.pick(V, best_first(scores)[:1])
        return _to_backend(chosen, self.sample.backend, self.problem.rows.backend)


def _to_backend(V: Array, source: Backend, target: Backend) -> Array:
    """Move centres from one back end to another."""
    return V if source is target else target.asarray(source.to_host(V))


def best_first(scores: Array) -> Array:
    """The order of the scores from the lowest. Those that differ only by rounding keep theirs."""
    return np.argsort((scores / (abs(scores.min()) or 1)).round(9), kind="stable")


def restarts(search: Search, count: int = POPULATION, steps: int = 25) -> Array:
    """The best of `count` k-means++ draws, after some steps of each."""
    return search.best(*_polished_draws(search, count, steps, 5))


def _polished_draws(search: Search, count: int, steps: int, coupled: int) -> tuple[Array, Array]:
    """Draw solutions and polish them, a population at a time, as a round of the search."""
    found = []
    for done in range(0, count, POPULATION):
        progress.report(done / count)
        found.append(search.polish(search.draw(min(POPULATION, count - done)), steps, coupled))
    V, scores = map(np.concatenate, zip(*found, strict=True))
    search.record(scores)
    return V, scores


def ant_colony(search: Search, count: int = POPULATION, patience: int = 3) -> Array:
    """Search by ants that follow the best solutions so far, and redraw one to three centres."""
    rng, c = search.rng, search.n_clusters
    with progress.stage(0, 0):
        V, scores = _polished_draws(search, count, 12, 2)
    idle = 0
    for generation in range(GENERATIONS):
        progress.report(generation / GENERATIONS)
        kept = best_first(scores)[:TRAILS]
        pheromone = 0.5 ** np.arange(len(kept))
        V, scores = search.pick(V, kept), scores[kept]
        followed = rng.choice(len(kept), POPULATION, p=pheromone / pheromone.sum())
        dropped = rng.integers(1, min(3, c - 1) + 1, (POPULATION, 1))
        vacant = rng.random((POPULATION, c)).argsort(axis=1) < dropped
        ants = redraw(search.sample, search.pick(V, followed), vacant, rng)
        ants, ant_scores = search.polish(ants, 12, 2)
        V, scores = np.concatenate([V, ants]), np.append(scores, ant_scores)
        idle = idle + 1 if search.record(scores) < 1e-4 else 0
        if idle == patience:
            break
    return search.best(V, scores)


def particle_swarm(search: Search, first: Array | None = None, cycles: int = 3) -> Array:
    """Search by a swarm with Clerc's constriction, polishing its best places every 20 steps."""
    X, asarray = search.sample.X, search.sample.backend.asarray
    low, high = X.min(axis=0), X.max(axis=0)
    # Random numbers go to fields by their content, so that their order changes nothing.
    keys = search.sample.backend.to_host((search.sample.lengths * search.sample.weights) @ X)
    field_ranks = keys.argsort().argsort()
    best = search.draw(POPULATION)
    if first is not None:
        best[:1] = first
    scores = search.score(best)
    for cycle in range(cycles):
        progress.report(cycle / cycles)
        position, velocity = best, 0 * best
        for _ in range(20):
            own, social = asarray(search.rng.random((2, *best.shape))[..., field_ranks])
            leader = search.pick(best, best_first(scores)[:1])
            velocity = 0.7298 * velocity + 1.49618 * (
                own * (best - position) + social * (leader - position)
            )
            velocity = np.clip(velocity, 0.2 * (low - high), 0.2 * (high - low))
            position = np.clip(position + velocity, low, high)
            found = search.score(position)
            better = found < scores * (1 - 1e-9)
            best = np.where(asarray(better)[:, None, None], position, best)
            scores = np.where(better, found, scores)
        best, scores = search.polish(best, 25, 5)
        if search.record(scores) <= 1e-6:
            break
    return search.best(best, scores)


SEARCHES: dict[str, Callable[[Search], Array]] = {
    "restarts": restarts,
    "aco": ant_colony,
    "pso": particle_swarm,
}
