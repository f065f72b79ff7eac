"""The path that the centres follow: skipping ahead on it, and seeing when it circles."""

from dataclasses import dataclass

import numpy as np

from ..checks import Array

MAX_SKIPPED = 100
MAX_EAGER_STEPS = 60  # by when its skips may be what keeps the centres from settling
MAX_SKIP_LENGTH = 0.1  # of R; the longest skip
MIN_ERROR = 1e-4  # the least relative error of what a step reveals
SLIGHT_MOVE = 1e-3  # of R; a move or an excursion that makes no circle
RETURNED_WITHIN = 0.02  # of the farthest excursion since


@dataclass(frozen=True)
class Pace:
    """How readily a trajectory skips ahead."""

    min_steps: int  # to learn from, before a skip
    max_steps: int
    max_misfit: float  # the share of the last move that they may leave unexplained
    starts_afresh: bool  # after each skip
    # The relative error of what a step reveals, for each R that it lies behind.
    error_growth: float


# It takes fewer steps, but only where a step depends on nothing but its centres.
EAGER = Pace(min_steps=2, max_steps=8, max_misfit=0.7, starts_afresh=False, error_growth=3)
CAREFUL = Pace(min_steps=6, max_steps=5, max_misfit=0.05, starts_afresh=True, error_growth=0)


class Trajectory:
    """The recent path of one solution's centres, which are (1, c, d) on the host."""

    def __init__(self, radius: float, pace: Pace) -> None:
        self._radius, self._pace = radius, pace
        self.steps = 0  # that the plain loop would have taken
        self._recent: list[tuple[Array, Array]] = []
        self._marks: list[Array] = []

    def add(self, before: Array, after: Array) -> None:
        """Record one step of the loop."""
        self._recent.append((before, after))
        self.steps += 1
        self._mark(after)
        if self._pace is EAGER and len(self._recent) >= MAX_EAGER_STEPS:
            self._pace, self._recent = CAREFUL, []

    def _mark(self, V: Array) -> None:
        """Remember a place by a few numbers, to tell whether the centres return to it."""
        self._marks.append(
            np.append(np.linalg.norm(V, axis=-1), V.sum(axis=-1) / V.shape[-1] ** 0.5)
        )

    def has_circled(self) -> bool:
        """Whether the centres are back where they were before some excursion."""
        away = np.linalg.norm(np.array(self._marks[::-1]) - self._marks[-1], axis=1)
        excursion = np.maximum.accumulate(away)
        is_back = bool(
            ((away < RETURNED_WITHIN * excursion) & (excursion > SLIGHT_MOVE * self._radius)).any()
        )
        if is_back and self._pace is EAGER:  # perhaps only from a skip that went too far
            self._pace, self._recent, self._marks = CAREFUL, [], []
            return False
        return is_back

    def skip_ahead(self) -> Array | None:
        """Where the loop would be many steps on, if the last moves predict that.

        Over a short stretch each move is a linear function of the one before, which the recent
        steps reveal. Running that recurrence costs nothing, and unlike solving for its fixed point
        it keeps to the loop's own path, so it is not drawn into saddles that the loop would leave.
        """
        if len(self._recent) < self._pace.min_steps:
            return None
        V, recent = self._recent[-1][1], self._recent[-self._pace.max_steps :]
        steps: Array = np.array(recent).reshape(len(recent), 2, -1)
        last = steps[-1, 1] - steps[-1, 0]
        changes = np.diff(steps, axis=0)
        sizes = np.maximum(np.linalg.norm(changes[:, :1], axis=2, keepdims=True), 1e-300)
        causes, effects = (changes / sizes).transpose(1, 0, 2)
        # A ridge fit, so that of two steps in one direction the nearer is believed.
        away = np.linalg.norm(steps[:, 0] - steps[-1, 0], axis=1) / self._radius
        away = np.maximum(away[:-1], away[1:])
        errors = MIN_ERROR + self._pace.error_growth * (away - away.min())
        solved = np.linalg.solve(
            causes @ causes.T + np.diag(errors**2), causes @ np.vstack([last, effects]).T
        )
        shares, recurrence = solved[:, 0], solved[:, 1:]
        if np.linalg.norm(shares @ causes - last) > self._pace.max_misfit * np.linalg.norm(last):
            return None
        if self._pace.starts_afresh:
            self._recent = []
        return self._follow(V, shares, recurrence, effects)

    @np.errstate(over="ignore", invalid="ignore")  # far beyond the reach
    def _follow(self, V: Array, shares: Array, recurrence: Array, effects: Array) -> Array:
        """Run the recurrence from V, for as far as a skip may reach.

        The first move is `shares @ effects`, and `recurrence` gives the next one's shares.
        """
        moves = shares[None]
        while len(moves) < MAX_SKIPPED:
            moves, recurrence = np.vstack([moves, moves @ recurrence.T]), recurrence @ recurrence
        moves, products = moves[:MAX_SKIPPED], effects @ effects.T / self._radius**2
        ahead = np.cumsum(moves, axis=0)
        lengths, distances = (((each @ products) * each).sum(axis=1) for each in (moves, ahead))
        count = int(np.cumprod(distances <= MAX_SKIP_LENGTH**2).sum())
        self.steps += count
        for place in ahead[:count][lengths[:count] > SLIGHT_MOVE**2]:
            self._mark(V + (place @ effects).reshape(V.shape))
        return V + (moves[:count].sum(axis=0) @ effects).reshape(V.shape)
