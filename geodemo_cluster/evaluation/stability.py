"""How much of a classification survives refitting on resampled areas."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Array, check_whole
from ..compute.batches import run_batch
from ..compute.choice import NUMPY
from ..engine.estimator import Estimator
from ..engine.rows import Rows
from ..engine.starts import as_seed, content_order
from ..errors import CollapseError, InputError
from ..libraries import optimize
from ..notes import Note
from ..weights import Weights
from .assessment import Ground
from .indices import cross_table

MOST_RUNS = 1000


@dataclass(frozen=True)
class Stability:
    jaccard: Array  # (runs, c)
    kept: Array  # for each area, the share of runs in which it kept its label
    notes: list[Note]


def matched(reference: Array, labels: Array, count: int) -> tuple[Array, Array]:
    """`labels` renumbered to match the reference, and each cluster's Jaccard similarity."""
    shared = cross_table(reference, labels, (count, count))
    jaccard = shared / np.maximum(shared.sum(axis=1)[:, None] + shared.sum(axis=0) - shared, 1)
    rows, columns = optimize.linear_sum_assignment(jaccard, maximize=True)
    return np.append(columns.argsort(), -1)[labels], jaccard[rows, columns]


def _refit(shared: tuple[Any, ...], run: int) -> tuple[Array, Array] | str:
    model, reference, inputs, weights, areas, seed = shared
    counts = np.zeros(len(reference))
    draws = np.random.default_rng([seed, run]).integers(0, len(areas), len(areas))
    counts[areas] = np.bincount(draws, minlength=len(areas))
    try:
        refit = model.clone().fit_quietly(
            inputs.table, weights=weights, sample_weight=counts, context=inputs.context
        )
    except (CollapseError, InputError) as error:
        return str(error)
    labels, jaccard = matched(reference, refit.labels_, model.n_clusters)
    return np.packbits(labels == reference), jaccard


def bootstrap_stability(
    model: Estimator,
    ground: Ground,
    weights: Weights | None = None,
    runs: int = 30,
    dask: Any = None,
) -> Stability:
    """Refit a fitted model from scratch, with each area counted as often as a bootstrap drew it."""
    check_whole(runs, "The number of runs", 1, MOST_RUNS)
    reference, X = model.labels_, ground.X
    areas = ground.areas[content_order(Rows.from_host(NUMPY, X, ground.areas, float(X.std())))]
    shared = model.clone(), reference, ground.inputs, weights, areas, as_seed(model.random_state)
    found = run_batch(_refit, shared, range(runs), dask)
    failures = [result for result in found if isinstance(result, str)]
    if len(failures) == runs:
        raise InputError(f"No resampled fit could be made. {failures[0]}")
    same, jaccard = zip(*(result for result in found if not isinstance(result, str)), strict=True)
    kept = sum(np.unpackbits(bits, count=len(reference)).astype(float) for bits in same) / len(same)
    notes = [
        Note(
            "failed_runs", f"{len(failures)} of {runs} runs failed and were left out. {text}", True
        )
        for text in failures[:1]
    ]
    return Stability(np.array(jaccard), np.where(reference >= 0, kept, np.nan), notes)
