"""How much of a classification survives refitting on resampled areas."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array, as_seed, check_whole
from ..classification.subdivision import fit_subgroups
from ..compute.batches import Dask, run_batch
from ..compute.libraries import optimize
from ..data.table import Table
from ..docstrings import documented
from ..engine.dataset import Dataset
from ..engine.estimator import Estimator
from ..engine.starts import content_order
from ..errors import CollapseError, InputError
from ..notes import Note
from ..weights import Weights
from ..weights.tables import WeightsLike
from .assessment import Ground
from .indices import cross_table
from .shared_docs import PARAMETERS

MAX_RUNS = 1000


@dataclass(frozen=True)
class Stability:
    """How well each cluster, and each area's label, survived the refits."""

    jaccard: Array  # (runs, c)
    kept: Array  # for each area, the share of runs in which it kept its label
    notes: list[Note]
    lower: tuple["Stability", ...] = ()  # of the levels below


@dataclass(frozen=True)
class LowerLevel:
    """How a level was fitted within its parents, and each area's group there."""

    method: Estimator
    table: Table
    weights: Weights | None
    counts: list[int]  # of each parent's groups
    least_size: int
    labels: Array


def match_labels(reference: Array, labels: Array, count: int) -> tuple[Array, Array]:
    """Renumber `labels` to match the reference, and give each cluster's Jaccard similarity."""
    shared = cross_table(reference, labels, (count, count))
    jaccard = shared / np.maximum(shared.sum(axis=1)[:, None] + shared.sum(axis=0) - shared, 1)
    rows, columns = optimize.linear_sum_assignment(jaccard, maximize=True)
    return np.append(columns.argsort(), -1)[labels], jaccard[rows, columns]


def _refit(
    shared: tuple[Estimator, Array, Dataset, Weights | None, Sequence[LowerLevel], Array, int],
    run: int,
) -> list[tuple[Array, Array]] | str:
    """Fit one resample, or say why it failed.

    For each level, give which areas kept their label, and the Jaccards. A parent is divided into
    as many groups as the one that it matches.
    """
    model, reference, inputs, weights, lower, areas, seed = shared
    counts = np.zeros(len(reference))
    draws = np.random.default_rng([seed, run]).integers(0, len(areas), len(areas))
    counts[areas] = np.bincount(draws, minlength=len(areas))
    try:
        refit = model.clone().fit_quietly(
            inputs.table, weights=weights, sample_weight=counts, context=inputs.context
        )
    except (CollapseError, InputError) as error:
        return str(error)
    labels, jaccard = match_labels(reference, refit.labels_, model.n_clusters)
    found = [(np.packbits(labels == reference), jaccard)]
    for level in lower:
        parents = [str(number) for number in range(len(level.counts))]
        given = level.method, level.table, level.weights, parents, labels, level.counts
        divided = fit_subgroups(*given, level.least_size, counts)[0]
        labels, jaccard = match_labels(level.labels, divided.labels, sum(level.counts))
        found.append((np.packbits(labels == level.labels), jaccard))
    return found


def _summed_up(reference: Array, runs: Sequence[tuple[Array, Array]]) -> Stability:
    same, jaccard = zip(*runs, strict=True)
    kept = sum(np.unpackbits(bits, count=len(reference)).astype(float) for bits in same) / len(same)
    return Stability(np.array(jaccard), np.where(reference >= 0, kept, np.nan), [])


@documented(PARAMETERS)
def bootstrap_stability(
    model: Estimator,
    ground: Ground,
    weights: WeightsLike | None = None,
    runs: int = 30,
    dask: Dask | None = None,
    lower: Sequence[LowerLevel] = (),
) -> Stability:
    """Refit a fitted model from scratch, with each area counted as often as a bootstrap drew it.

    Parameters
    ----------
    model : Estimator
        Fitted or loaded.
    runs : int
        The number of refits, up to 1,000.
    lower : list, optional
        Levels to fit again below each refit. `classification_stability` supplies them.

    Returns
    -------
    Stability
        With `jaccard` by run and cluster, and how often each area `kept` its label.

    Examples
    --------
    >>> from geodemo_cluster import FCM, evaluation
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(90, 3)) + 8 * np.eye(3).repeat(30, axis=0)
    >>> found = evaluation.bootstrap_stability(FCM(3).fit(X), evaluation.Ground.of(X), runs=3)
    >>> found.jaccard.mean(axis=0).tolist()
    [1.0, 1.0, 1.0]
    """
    check_whole(runs, "The number of runs", 1, MAX_RUNS)
    model.check_fitted()
    weights, inputs = ground.match(weights), ground.inputs
    reference = model.applied_to(inputs.table, weights=weights, context=inputs.context).labels_
    data = inputs.scaled(ground.scaler)
    areas = data.areas[content_order(data.rows)]
    del data  # each refit scales its own
    model = model.with_plain_seed()
    shared = model, reference, inputs, weights, lower, areas, as_seed(model.random_state)
    # The parents of a lower level fill the cores, so more refits at once would only take memory.
    found = run_batch(_refit, shared, range(runs), dask, one_by_one=bool(lower))
    failures = [result for result in found if isinstance(result, str)]
    if len(failures) == runs:
        raise InputError(f"No resampled fit could be made. {failures[0]}")
    by_level = zip(*(result for result in found if not isinstance(result, str)), strict=True)
    top, *below = map(_summed_up, [reference, *(level.labels for level in lower)], by_level)
    notes = [
        Note(
            "failed_runs", f"{len(failures)} of {runs} runs failed and were left out. {text}", True
        )
        for text in failures[:1]
    ]
    return replace(top, notes=notes, lower=tuple(below))
