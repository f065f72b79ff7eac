"""What happens when a fit merges its centres or will not settle."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.libraries import csgraph
from ..errors import CollapseError
from ..notes import Note, counted, listed
from .loop import Problem, Run

MERGED_WITHIN = 0.05  # of R
MAX_HALVINGS = 4


def merged_pairs(problem: Problem, V: Array, spreads: Array) -> Array:
    """Which pairs of centres have merged, as a triangular (..., c, c) array.

    Centres that are close but have tight clusters, as beside an outlier, are still distinct.
    """
    radius, squares = problem.rows.radius, (V * V).sum(axis=-1)
    apart = squares[..., :, None] + squares[..., None, :] - 2 * V @ np.swapaxes(V, -1, -2)
    blur = np.maximum(np.maximum(spreads[..., :, None], spreads[..., None, :]) / 2, 1e-7 * radius)
    close = apart < np.minimum(blur, MERGED_WITHIN * radius) ** 2
    return np.triu(close, 1) & problem.equations.can_merge


def merged_in(run: Run) -> Array:
    """Which pairs of a run's final centres have merged."""
    return merged_pairs(run.problem, run.problem.rows.backend.to_host(run.V)[0], run.spreads)


@dataclass
class Guard:
    """Solves a problem, and refits it in safer ways if its centres merge or will not settle."""

    problem_at: Callable[[float], Problem]  # from a fuzzifier
    solve: Callable[[Problem], Run]
    automatic_m: Callable[[], float]
    fixed_m: float | None
    may_fall_back: bool
    merging_is_expected: bool = False  # then it earns a warning, but no refit and no error

    def __post_init__(self) -> None:
        self.notes: list[Note] = []
        self._suggestion: float | None = None

    def fit(self) -> Run:
        """The run to keep. It raises `CollapseError` if all its centres merged."""
        m = self.fixed_m or self.automatic_m()
        with progress.stage(0, 0.9):
            run = self.solve(self.problem_at(m))
        if self.may_fall_back and run.problem.equations.can_merge:
            with progress.stage(0.9, 1):
                run = self._fall_back(run, m)
        merged = merged_in(run) & (not self.merging_is_expected)
        if merged.any() and self.fixed_m:
            self._suggestion = self._working_fuzzifier(self.fixed_m)
        if merged.any() and csgraph.connected_components(merged, directed=False)[0] == 1:
            raise CollapseError(
                f"All {len(merged)} clusters merged into one at a fuzziness of "
                f"{run.problem.equations.m:.4g}, so their labels would be noise. {self._advice()}"
            )
        if self.may_fall_back and not run.converged:
            text = (
                f"The fit had not converged after {counted(len(run.history), 'iteration')}. Try "
                "fewer clusters, or raise the iteration limit in a tool under Methods or in a "
                "script (MAX_ITERATIONS, or max_iter= in Python)."
            )
            self.notes.append(Note("not_converged", text, True))
        return run

    def merge_notes(self, run: Run, order: Array) -> list[Note]:
        """A warning that names merged clusters by their final numbers."""
        numbers = np.argsort(order) + 1
        pairs = sorted(sorted(numbers[pair]) for pair in np.argwhere(merged_in(run)))
        if not pairs:
            return []
        names = listed(f"{first} with {second}" for first, second in pairs)
        return [
            Note("merged", f"Clusters merged (counting from 1): {names}. {self._advice()}", True)
        ]

    def _fall_back(self, run: Run, m: float) -> Run:
        """Refit without geography in the loop, and then with ever lower automatic fuzzifiers."""
        merged = merged_in(run).any()
        if run.problem.smooths_in_loop and (merged or not run.converged):
            reason = "merged" if merged else "did not settle"
            text = (
                f"With geography inside the loop the centres {reason}. They were fitted again "
                "without it, and geography smooths the final memberships."
            )
            self.notes.append(Note("uncoupled", text))
            run = self.solve(self.problem_at(m).uncoupled())
        for _ in range(0 if self.fixed_m or self.merging_is_expected else MAX_HALVINGS):
            if not merged_in(run).any():
                break
            lower = 1 + (m - 1) / 2
            text = f"Centres merged at a fuzziness of {m:.4g}, so it was lowered to {lower:.4g}."
            self.notes.append(Note("fuzzifier_lowered", text))
            m, run = lower, self.solve(self.problem_at(lower).uncoupled())
        return run

    def _working_fuzzifier(self, failed: float) -> float | None:
        """A lower fuzzifier, tried here, that keeps the centres apart."""
        first = min(self.automatic_m(), 1 + (failed - 1) / 2)
        for halvings in range(MAX_HALVINGS + 1):
            m = 1 + float(f"{(first - 1) / 2**halvings:.2g}")
            if not merged_in(self.solve(self.problem_at(m).uncoupled())).any():
                return m
        return None

    def _advice(self) -> str:
        """What the user can do about merged centres."""
        if self.merging_is_expected:
            return "This method's centres are known to coincide when it iterates."
        if self._suggestion:
            return (
                f"Less fuzziness keeps them apart: give a fuzzifier of {self._suggestion:.6g}, "
                "or leave it automatic."
            )
        return "Less fuzziness does not part them. Ask for fewer clusters."
