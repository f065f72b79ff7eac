"""Searches for starting centres. Each proposes solutions, to be polished and ranked together."""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute import progress
from .guard import merged_pairs
from .loop import Problem, Stepper, cluster_spreads
from .rows import Rows
from .starts import draw_centres


@dataclass
class Search:
    problem: Problem  # on all areas of a small layer, or on the sample of a large one
    sample: Rows  # the rows that centres are drawn from
    n_clusters: int
    rng: np.random.Generator

    def draw(self, count: int) -> Array:
        return draw_centres(self.sample, count, self.n_clusters, self.rng)

    def polish(self, V: Array, steps: int, coupled: bool = True) -> tuple[Array, Array]:
        """The solutions after some steps, and host scores that rank them: J, or more if merged."""
        rows = self.problem.rows
        stepper = Stepper(self.problem if coupled else self.problem.uncoupled(), V)
        for _ in range(steps):
            progress.report()
            stepper.step()
        V, spreads, J = map(
            rows.backend.to_host, (stepper.V, cluster_spreads(rows, stepper.V), stepper.objectives)
        )
        merged = merged_pairs(V, spreads, rows.radius).any(axis=(1, 2))
        return stepper.V, np.where(merged, J * 1e6, J)


def best_first(scores: Array) -> Array:
    """Scores that differ by rounding alone keep their order."""
    return np.argsort((scores / scores.min()).round(9), kind="stable")


def restarts(search: Search, count: int = 10) -> Array:
    V, _ = search.polish(search.draw(count), 20, coupled=False)
    V, scores = search.polish(V, 5)
    return V[int(best_first(scores)[0])][None]


SEARCHES = {"restarts": restarts}
