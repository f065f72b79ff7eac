"""Recommending a number of clusters."""

from collections.abc import Mapping

import numpy as np

from .checks import Array, Table
from .compute.batches import run_batch
from .engine.estimator import Estimator
from .engine.screening import Status
from .errors import CollapseError, InputError
from .weights import Weights
from .weights.matrices import entries

COUNTS = range(2, 11)
UNSOUND = {"merged", "empty_cluster"}  # codes of notes


def members(labels: Array, count: int) -> Array:
    """Sparse (clusters, rows)."""
    return entries(np.ones(len(labels)), labels, np.arange(len(labels)), (count, len(labels)))


def share_explained(X: Array, labels: Array) -> float:
    counts = np.bincount(labels)
    sums = members(labels, len(counts)) @ X
    of_mean = (sums.sum(axis=0) ** 2).sum() / len(X)
    between = ((sums**2).sum(axis=1) / np.maximum(counts, 1)).sum() - of_mean
    return float(between / (np.einsum("ij,ij->", X, X) - of_mean))


def elbow(explained: Mapping[int, float]) -> int:
    """The count at which explained variance is highest above its chord from 1 cluster."""
    counts, shares = np.array(list(explained)), np.array(list(explained.values()))
    return int(counts[(shares - shares[-1] * (counts - 1) / (counts[-1] - 1)).argmax()])


def recommend_count(
    method: Estimator, table: Table, weights: Weights | None, context: Array | None
) -> int:
    def attempt(_: None, count: int) -> tuple[float, bool] | Exception:
        try:
            model = method.clone(n_clusters=count)
            model.fit_quietly(table, weights=weights, context=context)
        except (CollapseError, InputError) as error:
            return error
        rows = np.flatnonzero(model.result_.status == Status.COMPLETE)
        X = model.fitted_.scaler.scale(table.values, rows)
        is_sound = UNSOUND.isdisjoint(note.code for note in model.notes_)
        return share_explained(X, model.labels_[rows]), is_sound

    found = run_batch(attempt, None, COUNTS)
    made = {c: each for c, each in zip(COUNTS, found, strict=True) if isinstance(each, tuple)}
    if not made:
        raise found[0]
    sound = {count: each for count, each in made.items() if each[1]} or made
    return elbow({count: explained for count, (explained, _) in sound.items()})
