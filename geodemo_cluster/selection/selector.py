"""Choosing variables: drop those that look like noise, then those that add nothing."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..checks import Array, check_number, check_whole
from ..docstrings import documented
from ..engine.dataset import Dataset
from ..engine.estimator import MOST_CLUSTERS
from ..engine.screening import choose_scaler, missing_notes
from ..engine.shared_docs import PARAMETERS
from ..notes import Note, listed
from .correlation import chance_level, repeats, strongest_partners, unit_ranks
from .intervals import cut_into_intervals
from .reduct import Keys, find_reduct


@dataclass
class Selection:
    """An entry for each field, whose verdict is kept, constant, noise, repeat or redundant."""

    names: list[str]
    verdicts: Array
    core: Array
    significance: Array
    gains: Array
    correlations: Array  # the strongest with another field
    partners: list[str | None]
    chance: float  # the correlation below which a field counts as noise
    granules: Array  # for each row, a key shared by those with equal labels on the kept fields
    notes: list[Note] = field(default_factory=list)

    @property
    def kept(self) -> Array:
        return np.flatnonzero(self.verdicts == "kept")

    @property
    def kept_names(self) -> list[str]:
        return [self.names[j] for j in self.kept]


@dataclass(frozen=True)
class Selector:
    n_intervals: int = 6
    drop_noise: bool = True
    repeat_above: float | None = None
    reduct: bool = True
    tolerance: float = 0
    screen_below: float = 0

    def __post_init__(self) -> None:
        check_whole(self.n_intervals, "The number of intervals", 2, MOST_CLUSTERS)
        check_number(self.tolerance, "The reduct's tolerance (delta)", 0, 1)
        check_number(self.screen_below, "The typicality screen", 0, 1)
        if self.repeat_above is not None:
            check_number(self.repeat_above, "The correlation of a repeat", 0, 1)

    def select(self, inputs: Dataset) -> Selection:
        table, (n, d) = inputs.table, inputs.table.values.shape
        scaler, notes = choose_scaler(table, inputs.row_weights * (inputs.context > 0), "zscore")
        data = inputs.scaled(scaler)
        X, used = data.X, scaler.used
        weights = data.row_weights
        ranks, n_rows = unit_ranks(X, weights)
        partners, strengths = strongest_partners(ranks)
        chance = chance_level(n_rows, len(used))

        verdicts = np.full(len(used), "kept", object)
        if self.drop_noise and (abs(strengths) > chance).any():
            verdicts[abs(strengths) <= chance] = "noise"
        if self.repeat_above is not None:
            verdicts[
                list(repeats(ranks, np.flatnonzero(verdicts == "kept"), self.repeat_above))
            ] = "repeat"
        result = Selection(
            table.names,
            np.full(d, "constant", object),
            np.zeros(d, bool),
            significance=np.full(d, np.nan),
            gains=np.full(d, np.nan),
            correlations=np.full(d, np.nan),
            partners=[None] * d,
            chance=chance,
            granules=np.zeros(n, np.uint64),
            notes=notes + missing_notes(table, scaler, data.status),
        )
        result.verdicts[used], result.correlations[used] = verdicts, strengths
        for j, partner in zip(used, used[partners], strict=True):
            result.partners[j] = table.names[partner] if partner != j else None
        if self.reduct:
            left = verdicts == "kept"
            result.granules[data.areas] = self._reduce(result, X[:, left], used[left], weights)
        return result

    def _reduce(self, result: Selection, X: Array, fields: Array, weights: Array) -> Array:
        """Fills in the reduct's verdicts, and returns the rows' granule keys."""
        intervals = cut_into_intervals(X, weights, self.n_intervals, self.screen_below)
        rows = (weights > 0) & intervals.typical
        labels = intervals.labels
        informative = np.flatnonzero(
            [row[rows].min(initial=255) < row[rows].max(initial=0) for row in labels]
        )
        if not informative.size:
            return Keys(labels).joint(np.arange(len(labels)))
        labels = labels[informative]
        level = (labels == labels[0]).all(axis=0)  # such rows say nothing of which variable matters
        reduct = find_reduct(
            labels.compress(rows & ~level, axis=1), weights[rows & ~level], self.tolerance
        )
        chosen = np.array(reduct.chosen or range(len(labels)))
        result.verdicts[np.setdiff1d(fields, fields[informative[chosen]])] = "redundant"
        fields = fields[informative]
        result.core[fields], result.significance[fields] = reduct.core, reduct.significance
        result.gains[fields[chosen]] = [reduct.gains.get(j, np.nan) for j in chosen]
        return Keys(labels).joint(chosen) + level


@documented(PARAMETERS)
def select_variables(
    X: Any,
    n_intervals: int = 6,
    sample_weight: Any = None,
    *,
    drop_noise: bool = True,
    repeat_above: float | None = None,
    reduct: bool = True,
    tolerance: float = 0,
    screen_below: float = 0,
) -> Selection:
    """The fields of X that are worth clustering on.

    Parameters
    ----------
    n_intervals : int
        How many intervals the reduct cuts each field into. It is usually the number of clusters.
    drop_noise : bool
        Whether to drop the fields that correlate with no other.
    repeat_above : float, optional
        Of two fields whose rank correlation is stronger than this, one is dropped.
    reduct : bool
        Whether to keep only as many fields as are needed to tell the areas apart.
    tolerance : float
        The share of all pairs of areas that the reduct may fail to tell apart.
    screen_below : float
        Areas whose typicality on some field is below this take no part in the reduct.

    Returns
    -------
    Selection
        With the `kept` positions, `kept_names`, and `verdicts` on all fields.

    Examples
    --------
    >>> from geodemo_cluster import select_variables
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> X[:, 1] += X[:, 0]
    >>> select_variables(X).verdicts.tolist()
    ['kept', 'kept', 'noise']
    """
    selector = Selector(n_intervals, drop_noise, repeat_above, reduct, tolerance, screen_below)
    return selector.select(Dataset.from_arguments(X, sample_weight=sample_weight))


def selection_note(selection: Selection) -> Note:
    kept = selection.kept_names
    text = f"Kept {len(kept)} of {len(selection.names)} fields: {listed(kept, 30)}."
    for verdict, reason in (
        ("noise", "related to no other"),
        ("repeat", "repeats"),
        ("redundant", "redundant"),
    ):
        dropped = [selection.names[j] for j in np.flatnonzero(selection.verdicts == verdict)]
        text += f" Dropped as {reason}: {listed(dropped)}." if dropped else ""
    return Note("selection", text)
