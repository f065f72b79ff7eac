"""The path that the centres follow: skipping ahead on it, and seeing when it circles."""

import numpy as np

from ..checks import Array

WINDOW = 6  # steps between skips
MOST_SKIPPED = 100
REACH = 0.1  # of R; the longest skip
POOR_FIT = 0.05
RETURNED = 0.02  # of the farthest excursion since


class Trajectory:
    """Follows host centres shaped (1, c, d)."""

    def __init__(self, radius: float) -> None:
        self._radius = radius
        self.steps = 0  # that the plain loop would have taken
        self._recent: list[Array] = []
        self._marks: list[Array] = []

    def add(self, V: Array) -> None:
        self._recent = [*self._recent[1 - WINDOW :], V]
        self.steps += 1
        self._mark(V)

    def _mark(self, V: Array) -> None:
        self._marks.append(
            np.append(np.linalg.norm(V, axis=-1), V.sum(axis=-1) / V.shape[-1] ** 0.5)
        )

    def has_circled(self) -> bool:
        """Whether the centres are back where they were before some excursion."""
        away = np.linalg.norm(np.array(self._marks[::-1]) - self._marks[-1], axis=1)
        excursion = np.maximum.accumulate(away)
        return bool(((away < RETURNED * excursion) & (excursion > 1e-3 * self._radius)).any())

    def skip_ahead(self) -> Array | None:
        """Where the loop would be many steps on, if the last moves predict that.

        Over a short stretch each move is a linear function of the moves before it. Running that
        recurrence costs nothing, and unlike solving for its fixed point it keeps to the loop's
        own path, so it is not drawn into saddles that the loop would leave.
        """
        if len(self._recent) < WINDOW:
            return None
        V, moves = self._recent[-1], np.diff(np.reshape(self._recent, (WINDOW, -1)), axis=0)
        earlier, last = moves[:-1], moves[-1]
        recurrence = np.linalg.lstsq(earlier.T, last, rcond=1e-4)[0]
        if np.linalg.norm(recurrence @ earlier - last) > POOR_FIT * np.linalg.norm(last):
            return None
        moves, ahead = moves[1:], np.zeros_like(last)
        for _ in range(MOST_SKIPPED):
            move = recurrence @ moves
            if np.linalg.norm(ahead + move) > REACH * self._radius:
                break
            self.steps += 1
            moves, ahead = np.vstack([moves[1:], move]), ahead + move
            if np.linalg.norm(move) > 1e-3 * self._radius:
                self._mark(V + ahead.reshape(V.shape))
        self._recent = []
        return V + ahead.reshape(V.shape)
