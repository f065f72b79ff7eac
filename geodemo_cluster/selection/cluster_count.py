"""The one rule that recommends a number of clusters. It looks at the variables, not at a method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..checks import Array
from ..engine.dataset import Dataset
from ..engine.explained import explained_variance
from ..engine.scaling import Scaling
from ..engine.screening import choose_scaler, count_distinct
from ..notes import Note
from .correlation import unit_ranks
from .natural_groups import natural_count
from .noise import shows_structure
from .sample import complete_sample, quick_labels

Structure = Literal["natural", "continuum", "none"]

SAMPLE_SIZE = 3000
MIN_AREAS_TO_TELL = 50  # areas; among fewer, even a strong correlation may be chance
MIN_USEFUL, MAX_USEFUL = 5, 10  # as in the top levels of published classifications
AREAS_FOR_ONE_MORE = 4  # the factor; so a nation of 175,000 areas gets at least 8 clusters
ENOUGH_EXPLAINED = 0.85  # of the variance that the most would explain


@dataclass(frozen=True)
class Recommendation:
    """A recommended number of clusters, with the structure that was found and the reason."""

    count: int
    structure: Structure
    reason: str

    @property
    def note(self) -> Note:
        text = f"Recommended number of clusters: {self.count}. {self.reason}"
        return Note(f"count_{self.structure}", text, self.structure == "none")

    def among(self, counts: Sequence[int]) -> "Recommendation":
        """The recommendation, moved to the nearest of the numbers that could be tried."""
        nearest = min(counts, key=lambda count: (abs(count - self.count), count))
        if nearest == self.count:
            return self
        text = f"Of the numbers that were fitted, {nearest} is the nearest to {self.count}."
        return replace(self, count=nearest, reason=f"{self.reason} {text}")


def structure_in(notes: Sequence[Note]) -> str | None:
    """The verdict of a recommendation among the notes."""
    codes = (note.code for note in notes if note.code.startswith("count_"))
    return next((code.removeprefix("count_") for code in codes), None)


def recommend_count(inputs: Dataset, scaling: Scaling) -> Recommendation:
    """Recommend the natural number of clusters if there is one, and otherwise a useful one."""
    scaler, _ = choose_scaler(inputs.table, 1.0 * (inputs.context > 0), scaling)
    data = inputs.scaled(scaler)
    X, weights = complete_sample(data, scaler, SAMPLE_SIZE)
    has_structure = shows_structure(X, weights, unit_ranks(X, weights))
    count = natural_count(X, may_overlap=has_structure)
    if count and _survives_resampling(count, X, has_structure):
        return Recommendation(count, "natural", f"The areas fall into {count} separate groups.")

    suited = max(math.isqrt(len(X) // 2), 2)
    max_count = max(count_distinct(X, min(MAX_USEFUL, suited)), 2)
    # A single variable has no other to be related to, and its bands are not arbitrary.
    if len(X) >= MIN_AREAS_TO_TELL and X.shape[1] > 1 and not has_structure:
        return Recommendation(
            min(MIN_USEFUL, max_count),
            "none",
            "The variables show no structure: the areas form no groups, and no two variables are "
            "related. Any clusters are arbitrary slices, so this is only a customary number.",
        )
    verdict = "There is no natural number, since the areas shade into one another."
    fewest = min(max(MIN_USEFUL, int(math.log(len(data.areas), AREAS_FOR_ONE_MORE))), MAX_USEFUL)
    if max_count <= fewest:
        return Recommendation(
            max_count, "continuum", f"{verdict} So few areas suit no more than {max_count}."
        )
    count = _useful_count(X, weights, fewest, max_count)
    limit = f", but so few areas suit no more than {max_count}" if max_count < MAX_USEFUL else ""
    size = " for so many areas" * (fewest > MIN_USEFUL)
    rule = (
        f"From {fewest} to {MAX_USEFUL} clusters are customary{size}{limit}. "
        f"Of those numbers, {count} is the fewest that "
        f"explain {ENOUGH_EXPLAINED:.0%} of the variance that {max_count} would."
    )
    return Recommendation(count, "continuum", f"{verdict} {rule}")


def _survives_resampling(count: int, X: Array, may_overlap: bool) -> bool:
    """Whether the number comes back in most of three draws of four fifths of the rows."""
    draws = (np.delete(X, slice(start, None, 5), axis=0) for start in (0, 2, 4))
    votes = (natural_count(rows, may_overlap) == count for rows in draws)
    first = next(votes)
    return first if next(votes) == first else next(votes)


def _useful_count(X: Array, weights: Array, fewest: int, max_count: int) -> int:
    """The fewest clusters that explain nearly as much as `max_count` would."""

    def explained(count: int) -> float:
        return explained_variance(X, quick_labels(X, weights, count))

    goal = ENOUGH_EXPLAINED * explained(max_count)
    return next(
        (count for count in range(fewest, max_count) if explained(count) >= goal), max_count
    )
