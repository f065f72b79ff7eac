"""From a problem to a converged run: search for a start unless one is given, then iterate."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.choice import NUMPY
from .equations import Equations
from .loop import Problem, Run, iterate
from .rows import Rows
from .searches import Search
from .starts import content_order, sample_rows

# What searches on samples found, by all that decides it. Geography plays no part in those.
Starts = dict[Hashable, tuple[Array, list[float]]]


@dataclass(frozen=True)
class Solver:
    """The settings by which a problem is solved: its search or given start, and its limits."""

    n_clusters: int
    max_iter: int
    tol: float
    seed: int
    search: Callable[[Search], Array]
    objective: str = "centres"
    builds_on_device: bool = True  # whether a GPU also builds the solutions that it evaluates
    centres: Array | None = None  # a given start: scaled, (c, d)
    memberships: Array | None = None  # or (c, rows)
    found: Starts = field(default_factory=dict)

    @property
    def has_start(self) -> bool:
        return self.centres is not None or self.memberships is not None

    def solve(self, problem: Problem, search_on: Problem | None = None) -> Run:
        """Find a start, on the simpler problem `search_on` if given, and run the loop from it."""
        with progress.stage(0, 0.2):
            V, history = self.start(search_on or problem)
        with progress.stage(0.2, 1):
            return replace(self.finish(problem, V), search_history=history)

    def start(self, problem: Problem) -> tuple[Array, list[float]]:
        """The starting centres, and the history of the search that found them."""
        rows = problem.rows
        if self.centres is not None:
            return rows.backend.asarray(self.centres[None]), []
        if self.memberships is not None:
            U = rows.backend.asarray(self.memberships[None])
            return rows.means(U**problem.equations.m), []
        sample, is_large = sample_rows(rows, self.n_clusters)
        if not problem.equations.can_subsample:
            problem = replace(problem, equations=Equations(problem.equations.m))
        if not is_large:
            return self._search(problem, sample)
        problem = replace(problem, rows=sample, smoother=None)  # a sample has no neighbours
        if type(problem.equations) is not Equations:
            return self._search(problem, sample)
        settings = self.n_clusters, self.seed, self.search, self.objective, self.builds_on_device
        key = *settings, problem.equations.m, problem.max_constraint, _fingerprint(sample)
        if key not in self.found:
            self.found[key] = self._search(problem, sample)
        V, history = self.found[key]
        return V.copy(), history

    def _search(self, problem: Problem, sample: Rows) -> tuple[Array, list[float]]:
        """Run the search, drawing centres from `sample`."""
        basis = _row_space(problem)
        if basis is not None:
            problem, sample = (
                replace(problem, rows=_rotated(problem.rows, basis)),
                _rotated(sample, basis),
            )
        if not self.builds_on_device:
            sample = sample.on(NUMPY)
        rng = np.random.default_rng(self.seed)
        search = Search(problem, sample, self.n_clusters, rng, self.objective)
        V = self.search(search)
        return V if basis is None else V @ basis, search.history

    def finish(self, problem: Problem, V: Array) -> Run:
        """Run the loop from the centres V."""
        basis = None if self.centres is not None else _row_space(problem)
        if basis is None:
            return iterate(problem, V, self.max_iter, self.tol)
        small = replace(problem, rows=_rotated(problem.rows, basis))
        run = iterate(small, V @ basis.T, self.max_iter, self.tol)
        return replace(run, problem=replace(run.problem, rows=problem.rows), V=run.V @ basis)


def _fingerprint(rows: Rows) -> Hashable:
    """A key that is equal for equal rows."""
    arrays = (*map(rows.backend.to_host, (rows.X, rows.weights)), *(rows.gaps or ()))
    digests = (hashlib.sha256(np.ascontiguousarray(array).data).digest() for array in arrays)
    return rows.backend.name, rows.radius, *digests


def _row_space(problem: Problem) -> Array | None:
    """With far fewer areas than fields, a basis of the space that the rows and centres span."""
    rows = problem.rows
    if 2 * len(rows) > rows.X.shape[1] or rows.gaps or not problem.equations.can_subsample:
        return None
    basis, triangle = np.linalg.qr(rows.backend.to_host(rows.X)[content_order(rows)].T)
    signs = np.where(np.diagonal(triangle) < 0, -1, 1)
    return rows.backend.asarray(np.ascontiguousarray((basis * signs).T))


def _rotated(rows: Rows, basis: Array) -> Rows:
    """The rows in the coordinates of another basis."""
    return replace(rows, X=rows.X @ basis.T)
