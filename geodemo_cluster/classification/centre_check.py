"""Checking that published centres fit the areas, column by column.

A true centre is the mean of the areas that are nearest to it. So a column that holds another
variable than its heading says lies far from those means, and near those of its own variable.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute.libraries import optimize
from ..data.variables import Variable
from ..errors import InputError
from ..notes import Note, listed

BAD_GAP = 0.5  # standard deviations between a column and the means of its areas
MAX_GAP = 5  # so that one absurd column does not decide how the others are paired
PROOF = 3  # times nearer that columns must lie to other variables' means than to their own
SHIFTS, SHIFT_POINTS = (1, -1, 2, -2), 6  # a numbering may slip by these, from some column on
SAMPLE_SIZE = 5000  # areas
MAX_ROUNDS = 10
MIN_AREAS = 5  # for each centre; the means of fewer show nothing
MAX_VARIABLES = 1000  # since every pair is tried
MAX_NAMED = 20


@dataclass(frozen=True)
class CentreCheck:
    """A table's centres, beside the areas that they should be the centres of."""

    variables: Sequence[Variable]
    headings: Sequence[str]  # of the variables' columns in order, and then of the unused ones
    read_as: Callable[[int], Array]  # (centres, columns) as that variable's transformed values
    real: Array  # (areas, variables), as is the next
    transformed: Array
    spreads: Array  # what distances divide each variable by

    def notes(self) -> list[Note]:
        """Warn of columns that do not fit or went unused. Stop if some hold other variables."""
        count = len(self.variables)
        unused = listed((f"'{heading}'" for heading in self.headings[count:]), MAX_NAMED)
        text = (
            f"These columns of the centres went unused, since no variable is named so: {unused}. "
            "If the centres were made with them, some areas get the wrong group."
        )
        notes = [Note("centres_unused", text, True)] if unused else []
        if len(self.real) < MIN_AREAS * len(self.read_as(0)) or len(self.headings) > MAX_VARIABLES:
            return notes
        own = self._gaps(np.arange(count)).diagonal()
        if own.max() > BAD_GAP / 2:
            self._stop_if_mispaired(own, f" Unused columns: {unused}." if unused else "")
        worst = [j for j in np.argsort(-own, kind="stable") if own[j] > BAD_GAP]
        gaps = listed((f"'{self.headings[j]}' ({own[j]:.1f})" for j in worst), MAX_NAMED)
        text = (
            f"The centres do not fit the areas that they were given with in {len(worst)} of "
            f"{count} columns, which lie this many standard deviations from the means of their "
            f"areas: {gaps}. Check that each column holds the variable that it is named for, and "
            "that the units, the preparation and the areas are those that the centres came from."
        )
        return [Note("centres_misfit", text, True), *notes] if worst else notes

    def _stop_if_mispaired(self, own: Array, remark: str) -> None:
        """Stop if the columns fit far better once they are paired with other variables."""
        pairing, better = self._best_pairing()
        moved = np.flatnonzero(pairing != np.arange(len(own)))
        before, after = own[moved], better[moved]
        if not moved.size or before.max() <= BAD_GAP / 2 or np.median(after) > BAD_GAP:
            return
        # A few variables may have no column at all, and so fit no better.
        is_true_of_most = np.mean(before > PROOF * after) > 0.5
        if not (is_true_of_most or np.linalg.norm(before) > PROOF * np.linalg.norm(after)):
            return
        clearest = moved[np.argsort(after - before, kind="stable")]
        wrong = listed((f"'{self.headings[j]}'" for j in clearest), MAX_NAMED)
        guesses = listed(
            f"'{self.variables[j].name}' from '{self.headings[pairing[j]]}'" for j in clearest[:3]
        )
        raise InputError(
            f"The centres do not fit these areas, since some columns hold other variables than "
            f"they are named for: {wrong}. They fit far better in another order, as with "
            f"{guesses}.{remark} Name each column for the variable that it holds, as the "
            "publisher's list of variables has it."
        )

    def _best_pairing(self) -> tuple[Array, Array]:
        """Find each variable's best column and its gap, by matching and assigning in turn."""
        own = np.arange(len(self.variables))
        points = np.unique(np.arange(SHIFT_POINTS) * len(own) // SHIFT_POINTS)
        slips = [0, *(shift * (own >= point) for shift in SHIFTS for point in points)]
        starts = ((own + slip) % len(self.headings) for slip in slips)
        tried = ((start, self._gaps(start)) for start in starts)
        pairing, gaps = min(tried, key=lambda each: np.linalg.norm(each[1][own, each[0]]))
        for _ in range(MAX_ROUNDS):
            # A tie leaves a column where it is.
            costs = gaps**2 - 1e-9 * np.eye(*gaps.shape)
            matched = optimize.linear_sum_assignment(costs)[1]
            if (matched == pairing).all():
                break
            pairing, gaps = matched, self._gaps(matched)
        return pairing, gaps[own, pairing]

    def _gaps(self, pairing: Array) -> Array:
        """Measure each variable's means against each column, as (variables, columns).

        The areas go to their nearest centres, with each variable read from its `pairing`.
        """
        present, gaps = ~np.isnan(self.transformed), []
        X, counts = np.nan_to_num(self.transformed), present.sum(axis=0).clip(1)
        origins = X.sum(axis=0) / counts
        X = (X - origins) * present
        deviations = np.sqrt((X**2).sum(axis=0) / counts)
        centres = np.column_stack([self.read_as(j)[:, c] for j, c in enumerate(pairing)])
        V = np.nan_to_num(centres - origins, posinf=0, neginf=0) / self.spreads
        labels = (present @ (V**2).T - 2 * (X / self.spreads) @ V.T).argmin(axis=1)
        members = 1.0 * (labels == np.arange(len(V))[:, None])
        sizes = members @ present
        means = origins + members @ X / sizes.clip(1)
        real_means = members @ np.nan_to_num(self.real) / sizes.clip(1)
        for j, variable in enumerate(self.variables):
            # A publisher may take the mean before the transform, or after it.
            either = np.array([means[:, j], variable.transformed(real_means[:, j])])
            squares = (self.read_as(j) - either[:, :, None]) ** 2
            gap = np.sqrt((sizes[:, j] / counts[j] @ squares).min(axis=0))
            is_constant = deviations[j] <= 1e-12 * abs(origins[j])
            gaps.append(np.zeros(len(gap)) if is_constant else gap / deviations[j])
        return np.fmin(gaps, MAX_GAP)
