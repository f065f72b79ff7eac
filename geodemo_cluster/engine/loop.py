"""The one loop: partition, smooth, move the centres."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..checks import Array
from ..compute import progress
from ..notes import Note
from .equations import Equations, SpatialSmoother
from .rows import Rows
from .trajectory import CAREFUL, EAGER, Trajectory

SETTLED = 1e-6  # largest change of a settled membership; a little above float32 noise
# Coupled centres whose every move in this many steps exceeded this share of R will not settle.
WANDERING_STEPS, WANDERING_MOVE = 100, 3e-3
BlockSums = tuple[Array, Array, Array, Array | float]


@dataclass(frozen=True)
class Problem:
    """All that the loop works on: the rows, a method's equations, and any smoothing."""

    rows: Rows
    equations: Equations
    smoother: SpatialSmoother | None = None
    coupled: bool = True  # whether smoothing moves the centres, or only shapes the output
    # Whether an area's memberships have 1 as their maximum, not their sum.
    max_constraint: bool = False

    @property
    def smooths_in_loop(self) -> bool:
        return self.coupled and self.smoother is not None

    @property
    def has_memory(self) -> bool:
        """Whether a step depends on more than the centres that it starts from."""
        smoother = self.smoother if self.coupled else None
        return self.equations.has_memory or (smoother is not None and smoother.needs_previous)

    def uncoupled(self) -> "Problem":
        """A copy in which smoothing only shapes the output."""
        return replace(self, coupled=False)


class Stepper:
    """Steps a batch of solutions V (batch, c, d) together.

    After a step, `costs` and `masses` (batch, c) describe the centres that it started from.
    """

    costs: Array
    masses: Array

    def __init__(self, problem: Problem, V: Array) -> None:
        self.problem, self.V = problem, V
        self.equations = problem.equations.start(problem.rows, V)
        self._partition = WholePartition(problem.rows)
        self._before: Array | None = None

    @property
    def objectives(self) -> Array:
        """J for each solution."""
        return self.costs.sum(axis=-1)

    def step(self) -> None:
        """Partition the areas, smooth the partition, and move the centres once."""
        rows, V = self.problem.rows, self.V
        self.equations = equations = self.equations.refit_scales(rows, V)
        given = self.problem.smoother if self.problem.coupled else None
        smoother, lag = given and given.tuned(equations), None
        if smoother is None:

            def work(block: slice) -> BlockSums:
                D = equations.dissimilarity(rows, V, block)
                return block_sums(self.problem, equations, equations.partition(D), D, block)

        else:
            D, P = self._partition.fill(equations, V)
            own = P[: smoother.terms]
            if self._before is None:
                self._before = own.copy() if smoother.needs_previous else own
            before, lag = self._before, smoother.lag(own, self._before)

            def work(block: slice) -> BlockSums:
                blended = smoother.blend(own[..., block], lag[..., block], before[..., block])
                if smoother.needs_previous:
                    before[..., block] = blended
                if len(P) > len(blended):
                    blended = np.concatenate([blended, P[len(blended) :, ..., block]])
                return block_sums(self.problem, equations, blended, D[..., block], block)

        sums, self.masses, self.costs, missing = rows.total(work, V)
        if rows.gaps is not None:
            sums = _as_if_complete(V, sums, self.masses[..., None], missing)
        self.V = equations.update(V, sums, self.masses)
        self.equations = equations.learn(self.V, lag)


def _as_if_complete(V: Array, sums: Array, masses: Array, missing: Array) -> Array:
    """Sums that give each field its mean over the rows that have it, or leave it where it is."""
    known = masses - missing > 1e-9 * masses
    return masses * np.where(known, sums / np.where(known, masses - missing, 1), V)


def block_sums(
    problem: Problem, equations: Equations, P: Array, D: Array, block: slice
) -> BlockSums:
    """Sum what one block of areas adds to a step.

    These are Q @ X, the sums of Q, the costs, and the sums of Q where values are missing.
    """
    rows = problem.rows
    Q, costs = equations.centre_weights(_constrained(problem, P), D)
    Q *= rows.weights[..., block]
    sums, missing = rows.weighted_sums(Q, block), rows.missing_sums(Q, block)
    return sums, Q.sum(axis=-1), rows.weighted_total(costs, block), missing


def _constrained(problem: Problem, P: Array) -> Array:
    """The partition with each area's highest membership at 1, if the problem asks for that."""
    if not problem.max_constraint:
        return P
    return np.concatenate([P[:1] / P[:1].max(axis=-2, keepdims=True), P[1:]])


class WholePartition:
    """The dissimilarity and partition of all areas, in arrays that are reused between steps."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._arrays: list[Array] = []

    def fill(self, equations: Equations, V: Array) -> list[Array]:
        """Compute D and P for the centres V, over those of the last call."""

        def evaluate(block: slice) -> list[Array]:
            D = equations.dissimilarity(self.rows, V, block)
            return [D, equations.partition(D)]

        def work(block: slice) -> None:
            for whole, part in zip(self._arrays, evaluate(block), strict=True):
                whole[..., block] = part

        if not self._arrays:
            empty = self.rows.backend.xp.empty
            self._arrays = [empty((*a.shape[:-1], len(self.rows))) for a in evaluate(slice(0, 1))]
        self.rows.each_block(work, V)
        return self._arrays


@dataclass(frozen=True)
class Run:
    """One solution after the loop. Its centres are (1, c, d)."""

    problem: Problem  # with the fitted equations
    V: Array
    history: list[float]  # J before each step
    converged: bool
    spreads: Array  # (c,) root mean squared distance of each cluster's areas from its centre
    search_history: Sequence[float] = ()  # the best J after each round of the search
    notes: Sequence[Note] = ()
    extras: Mapping[str, Any] = field(default_factory=dict)  # for the method to publish


def iterate(problem: Problem, V: Array, max_iter: int, tol: float) -> Run:
    """Step until no centre moves more than tol * R, or the centres circle.

    With tol = 0 this is the plain loop, for exactly `max_iter` steps.
    """
    rows, backend = problem.rows, problem.rows.backend
    may_circle = problem.coupled and problem.smoother is not None and problem.smoother.may_circle
    stepper = Stepper(problem, V)
    path = Trajectory(rows.radius, CAREFUL if problem.has_memory else EAGER)
    history: list[float] = []
    converged = cycled = False
    min_shift = math.inf
    while len(history) < max_iter and not (converged or cycled):
        if not problem.equations.is_crisp and (ahead := path.skip_ahead()) is not None:
            stepper.V = backend.asarray(ahead)
        before = stepper.V
        stepper.step()
        history.append(float(stepper.objectives[0]))
        progress.report(len(history) / max_iter)
        if tol > 0:
            shift = math.sqrt(float(((stepper.V - before) ** 2).sum(axis=-1).max())) / rows.radius
            path.add(backend.to_host(before), backend.to_host(stepper.V))
            converged = shift <= tol and not stepper.equations.is_learning
            min_shift = min(min_shift, shift)
            # Slow circles seldom close exactly, so give up once the plain loop would have.
            lost = path.steps > max_iter and shift > 1e-4
            if problem.equations.can_merge and len(history) > WANDERING_STEPS:  # the guard refits
                lost |= min_shift > WANDERING_MOVE
            lost &= len(history) > max_iter / 3
            cycled = not converged and may_circle and (lost or path.has_circled())
            progress.report(math.log(max(shift, tol), min(tol, 0.5)))
    fitted = replace(problem, equations=stepper.equations.refit_scales(rows, stepper.V))
    spreads = backend.to_host(cluster_spreads(rows, stepper.V))[0]
    return Run(fitted, stepper.V, history, converged, spreads)


def cluster_spreads(rows: Rows, V: Array) -> Array:
    """The root mean squared distance to each centre of the areas nearest to it, as (batch, c)."""

    def work(block: slice) -> tuple[Array, ...]:
        D = rows.squared_distances(V, block)
        nearest = (D == D.min(axis=-2, keepdims=True)) * rows.weights[block]
        return (nearest * D).sum(axis=-1), nearest.sum(axis=-1)

    squares, sizes = rows.total(work, V)
    return np.sqrt(squares / np.where(sizes > 0, sizes, 1))


def assign(problem: Problem, V: Array) -> tuple[dict[str, Array], float]:
    """The results for all areas and their objective, solved afresh from the centres."""
    rows, equations, smoother = problem.rows, problem.equations, problem.smoother
    D, P = WholePartition(rows).fill(equations, V)
    if smoother is not None:
        P[: smoother.terms] = _settle(rows, V, smoother.tuned(equations), P[: smoother.terms])

    def work(block: slice) -> BlockSums:
        return block_sums(problem, equations, P[..., block], D[..., block], block)

    return equations.outputs(_constrained(problem, P)), float(rows.total(work, V)[2].sum())


def _settle(rows: Rows, V: Array, smoother: SpatialSmoother, P: Array) -> Array:
    """Smooth until nothing changes. One step of it may overwrite P."""
    smoothed = P.copy() if smoother.needs_previous else P

    def work(lag: Array, block: slice) -> float:
        after = smoother.blend(P[..., block], lag[..., block], smoothed[..., block])
        change = float(abs(after - smoothed[..., block]).max())
        smoothed[..., block] = after
        return change

    for _ in range(smoother.max_steps if smoother.needs_previous else 1):
        if max(rows.each_block(partial(work, smoother.lag(P, smoothed)), V)) <= SETTLED:
            break
    return smoother.final(P, smoothed)
