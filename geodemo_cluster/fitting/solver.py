"""From a problem to a converged run: search for a start unless one is given, then iterate."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..compute import progress
from .loop import Problem, Run, iterate
from .rows import Rows
from .rules import Rule
from .searches import Search
from .starts import sample_rows


@dataclass(frozen=True)
class Solver:
    n_clusters: int
    init: Array | None  # scaled, (c, d)
    search: Callable[[Search], Array]
    max_iter: int
    tol: float
    seed: int

    def solve(self, problem: Problem, search_on: Problem | None = None) -> Run:
        """`search_on` is a simpler problem to find the start with."""
        with progress.stage(0, 0.2):
            V = self.start(search_on or problem)
        with progress.stage(0.2, 1):
            return self.finish(problem, V)

    def start(self, problem: Problem) -> Array:
        rows = problem.rows
        if self.init is not None:
            return rows.backend.asarray(self.init[None])
        sample, is_large = sample_rows(rows, self.n_clusters)
        if not problem.rule.self_contained:
            problem = replace(problem, rule=Rule(problem.rule.m))
        if is_large:  # a sample has no neighbours
            problem = Problem(sample, problem.rule)
        rng = np.random.default_rng(self.seed)
        basis = _row_space(problem)
        if basis is None:
            return self.search(Search(problem, sample, self.n_clusters, rng))
        problem = replace(problem, rows=_rotated(problem.rows, basis))
        return self.search(Search(problem, _rotated(sample, basis), self.n_clusters, rng)) @ basis

    def finish(self, problem: Problem, V: Array) -> Run:
        basis = _row_space(problem) if self.init is None else None
        if basis is None:
            return iterate(problem, V, self.max_iter, self.tol)
        small = replace(problem, rows=_rotated(problem.rows, basis))
        run = iterate(small, V @ basis.T, self.max_iter, self.tol)
        return replace(run, problem=replace(run.problem, rows=problem.rows), V=run.V @ basis)


def _row_space(problem: Problem) -> Array | None:
    """With far fewer areas than fields, a basis of the space that the rows and centres span."""
    rows = problem.rows
    if 2 * len(rows) > rows.X.shape[1] or not problem.rule.self_contained:
        return None
    return rows.backend.asarray(np.linalg.qr(rows.backend.to_host(rows.X).T)[0].T)


def _rotated(rows: Rows, basis: Array) -> Rows:
    return replace(rows, X=rows.X @ basis.T)
