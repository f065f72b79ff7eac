"""Choosing variables: drop those that look like noise, then those that add nothing."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, check_number, check_whole
from ..data.table import TableLike
from ..docstrings import documented
from ..engine.dataset import ARGUMENT_DOCS, Dataset
from ..engine.parameters import MAX_CLUSTERS
from ..engine.scaling import Scaling
from ..engine.screening import choose_scaler, missing_notes
from ..notes import Note, listed
from .correlation import MIN_CORRELATION, chance_level, strongest_partners, unit_ranks
from .intervals import cut_into_intervals
from .noise import signs_of_structure
from .reduct import RowKeys, find_reduct
from .repeats import LIMITS, TrialClustering, find_repeats
from .sample import complete_sample

SAMPLE_SIZE = 5000
MAX_IN_MATRIX = 600  # variables
DOUBTFUL = 0.3  # among few areas, a correlation above this may be chance, but is no proof of noise
MIN_CORRELATION_IN_A_REDUCT = 0.4  # which would take faint variables in place of telling ones
REASONS = {
    "constant": "It does not vary.",
    "unscreened": "It was not tested for noise.",
    "correlated": "It is related to other variables.",
    "modes": "It correlates with no other, but its values fall into separate heaps.",
    "varies": "It correlates with no other, but it differs among the clusters of the others.",
    "noise": "It is related to the others faintly or not at all, and its values form one heap.",
    "all noise": "It looks like noise, but so does every variable.",
    "repeat": "It repeats '{}', with a rank correlation of {:.2f}.",
    "spared": "It is much like another, but dropping all such variables would worsen the clusters.",
    "core": "It alone tells some areas apart.",
    "reduct": "The reduct needs it to tell the areas apart.",
    "redundant": "The reduct tells the areas apart without it.",
}


@dataclass
class Selection:
    """The verdict on each field, which is kept, constant, noise, repeat or redundant, and why."""

    names: list[str]
    verdicts: Array
    core: Array
    significance: Array
    gains: Array
    correlations: Array  # the strongest with another field
    partners: list[str | None]
    chance: float  # the correlation below which a field counts as noise
    granules: Array  # for each row, a key shared by those with equal labels on the kept fields
    reasons: list[str]  # a sentence for each verdict
    in_matrix: Array  # the fields that vary, or the most correlated of them if they are very many
    matrix: Array  # their rank correlations
    explained: tuple[float, float] | None = None  # over all fields, by clusters of all and of kept
    notes: list[Note] = field(default_factory=list)

    @property
    def kept(self) -> Array:
        """The positions of the kept fields."""
        return np.flatnonzero(self.verdicts == "kept")

    @property
    def kept_names(self) -> list[str]:
        return [self.names[j] for j in self.kept]

    def judge(self, fields: Array, verdict: str, reason: str) -> None:
        """Record a verdict and its reason for some fields."""
        self.verdicts[fields] = verdict
        for j in fields:
            self.reasons[j] = reason


@dataclass(frozen=True)
class Selector:
    """The settings of a choice of variables, which `select_variables` describes."""

    n_intervals: int = 6
    drop_noise: bool = True
    repeat_above: float | None = None
    reduct: bool | None = True  # None drops only what does no harm
    tolerance: float = 0
    screen_below: float = 0

    def __post_init__(self) -> None:
        check_whole(self.n_intervals, "The number of intervals", 2, MAX_CLUSTERS)
        check_number(self.tolerance, "The reduct's tolerance (delta)", 0, 1)
        check_number(self.screen_below, "The typicality screen", 0, 1)
        if self.repeat_above is not None:
            check_number(self.repeat_above, "The correlation of a repeat", 0, 1)

    def select(
        self, inputs: Dataset, scaling: Scaling = "zscore", weigh: bool = False
    ) -> Selection:
        """Judge every field.

        `scaling` is that of the clustering to come. `weigh` measures what the choice costs.
        """
        table, (n, d) = inputs.table, inputs.table.values.shape
        counted = inputs.row_weights * (inputs.context > 0)
        scaler, notes = choose_scaler(table, counted, "zscore")
        data, used = inputs.scaled(scaler), scaler.used
        sample, weights = complete_sample(data, scaler, SAMPLE_SIZE)
        ranks = unit_ranks(sample, weights)
        partners, strengths = strongest_partners(ranks)
        chance = min(chance_level(*ranks.shape), DOUBTFUL if self.reduct is None else 1)
        shown = np.sort(np.argsort(-abs(strengths), kind="stable")[:MAX_IN_MATRIX])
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
            reasons=[REASONS["constant"]] * d,
            in_matrix=used[shown],
            matrix=ranks[:, shown].T @ ranks[:, shown],
            notes=notes + missing_notes(table, scaler, data.status),
        )
        result.correlations[used] = strengths
        for j, partner in zip(used, used[partners], strict=True):
            result.partners[j] = table.names[partner] if partner != j else None
        result.judge(used, "kept", REASONS["unscreened"])
        if self.drop_noise:
            # A reduct needs a little over 2 log n fields, to the base of the number of intervals.
            has_choice = len(used) > 2.5 * np.log(len(data.areas)) / np.log(self.n_intervals)
            min_correlation = (
                MIN_CORRELATION_IN_A_REDUCT if self.reduct and has_choice else MIN_CORRELATION
            )
            signs = signs_of_structure(sample, weights, ranks, chance, min_correlation)
            for sign in set(signs):
                verdict = "noise" if any(signs) and not sign else "kept"
                reason = REASONS[sign or ("noise" if verdict == "noise" else "all noise")]
                result.judge(used[signs == sign], verdict, reason)

        if scaling != "zscore":
            sample = sample * scaler.spreads / choose_scaler(table, counted, scaling)[0].spreads
        trial = TrialClustering(sample, weights, self.n_intervals)
        self._drop_repeats(result, used, ranks, trial)
        if self.reduct:
            left = result.verdicts[used] == "kept"
            keys = self._reduce(result, data.X[:, left], used[left], data.row_weights)
            result.granules[data.areas] = keys
        if weigh:
            every, kept = np.arange(len(used)), np.flatnonzero(result.verdicts[used] == "kept")
            result.explained = trial.explained(every, every), trial.explained(kept, every)
        return result

    def _drop_repeats(
        self, result: Selection, used: Array, ranks: Array, trial: TrialClustering
    ) -> None:
        """Record which of the kept fields repeat an earlier one."""
        among, limit = np.flatnonzero(result.verdicts[used] == "kept"), self.repeat_above
        if self.reduct is None:
            limit = LIMITS[0] if limit is None else limit
            found = trial.harmless_repeats(ranks, among, limit)
            spared = [j for j in find_repeats(ranks, among, limit) if j not in found]
            result.judge(used[spared], "kept", REASONS["spared"])
        else:
            found = {} if limit is None else find_repeats(ranks, among, limit)
        for j, original in found.items():
            name, strength = result.names[used[original]], ranks[:, j] @ ranks[:, original]
            result.judge(used[[j]], "repeat", REASONS["repeat"].format(name, strength))

    def _reduce(self, result: Selection, X: Array, fields: Array, weights: Array) -> Array:
        """Record the reduct's verdicts, and return the rows' granule keys."""
        intervals = cut_into_intervals(X, weights, self.n_intervals, self.screen_below)
        rows = (weights > 0) & intervals.typical
        labels = intervals.labels
        informative = np.flatnonzero(
            [row[rows].min(initial=255) < row[rows].max(initial=0) for row in labels]
        )
        if not informative.size:
            return RowKeys(labels).joint(np.arange(len(labels)))
        labels = labels[informative]
        level = (labels == labels[0]).all(axis=0)  # such rows say nothing of which variable matters
        reduct = find_reduct(
            labels.compress(rows & ~level, axis=1), weights[rows & ~level], self.tolerance
        )
        chosen = np.array(reduct.chosen or range(len(labels)))
        result.judge(fields, "redundant", REASONS["redundant"])
        fields = fields[informative]
        for j in chosen:
            result.judge(fields[[j]], "kept", REASONS["core" if reduct.core[j] else "reduct"])
        result.core[fields], result.significance[fields] = reduct.core, reduct.significance
        result.gains[fields[chosen]] = [reduct.gains.get(j, np.nan) for j in chosen]
        return RowKeys(labels).joint(chosen) + level


@documented(ARGUMENT_DOCS)
def select_variables(
    X: TableLike,
    n_intervals: int = 6,
    sample_weight: ArrayLike | None = None,
    *,
    drop_noise: bool = True,
    repeat_above: float | None = None,
    reduct: bool | None = None,
    tolerance: float = 0,
    screen_below: float = 0,
) -> Selection:
    """The fields of X that are worth clustering on.

    By default only noise goes, and those repeats without which clusters fit all fields as well.

    Parameters
    ----------
    n_intervals : int
        The number of clusters that you expect. The reduct cuts each field into as many intervals.
    drop_noise : bool
        Whether to drop the fields that have a single mode and are related to no other.
    repeat_above : float, optional
        A field whose rank correlation with an earlier one is stronger than this is a repeat.
        By default that is 0.8, and with `reduct` True or False no field is one.
    reduct : bool, optional
        True keeps only as many fields as tell the areas apart, which may be far too few for good
        clusters. False drops every repeat, whatever that costs. Giving `tolerance` or
        `screen_below` implies True.
    tolerance : float
        The share of all pairs of areas that the reduct may fail to tell apart.
    screen_below : float
        Areas whose typicality on some field is below this take no part in the reduct.

    Returns
    -------
    Selection
        With the `kept` positions, `kept_names`, and `verdicts` and `reasons` for all fields.

    Examples
    --------
    >>> from geodemo_cluster import select_variables
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> X[:, 1] += X[:, 0]
    >>> select_variables(X).verdicts.tolist()
    ['kept', 'kept', 'noise']
    """
    if reduct is None and (tolerance or screen_below):
        reduct = True
    selector = Selector(n_intervals, drop_noise, repeat_above, reduct, tolerance, screen_below)
    return selector.select(Dataset.from_arguments(X, sample_weight=sample_weight))


def selection_note(selection: Selection) -> Note:
    """A note of the kept and dropped fields, which warns if the reduct costs much fit."""
    kept = selection.kept_names
    text = f"Kept {len(kept)} of {len(selection.names)} fields: {listed(kept, 30)}."
    for verdict, reason in {
        "noise": "noise",
        "repeat": "repeats",
        "redundant": "redundant",
    }.items():
        dropped = [selection.names[j] for j in np.flatnonzero(selection.verdicts == verdict)]
        text += f" Dropped as {reason}: {listed(dropped)}." if dropped else ""
    before, after = selection.explained or (0, 0)
    if selection.explained:
        text += (
            f" Clusters of the kept fields explain {after:.1%} of the variance in all fields, and "
            f"clusters of all explain {before:.1%}."
        )
    return Note("selection", text, after < 0.95 * before and "redundant" in selection.verdicts)
