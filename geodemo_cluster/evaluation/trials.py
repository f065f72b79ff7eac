"""One fit among many, reduced to its labels and scores."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Array
from ..engine.estimator import Estimator
from ..engine.solver import Starts
from ..errors import CollapseError, InputError
from ..weights import Weights
from .assessment import Ground

FALLBACKS = ("uncoupled", "fuzzifier_lowered", "membership_weight_raised")
FAULTS = ("merged", "empty_cluster", "not_converged")


@dataclass(frozen=True)
class Trial:
    """The labels and scores of one fit in a sweep or a comparison.

    A fit that could not be made has no labels and no scores, and `remarks` says why.
    """

    labels: Array | None
    scores: dict[str, float]
    remarks: str
    is_sound: bool


def try_fit(shared: tuple[Ground, Weights | None, Starts], model: Estimator) -> dict[str, Any]:
    """Fit and score a model, and return the fields of its `Trial` as plain types for Dask."""
    (ground, weights, starts), started = shared, time.perf_counter()
    try:
        model = model.sharing_starts(starts).fit_quietly(
            ground.inputs.table, weights=weights, context=ground.inputs.context
        )
    except (CollapseError, InputError) as error:
        return {"labels": None, "scores": {}, "remarks": str(error), "is_sound": False}
    scores = {"seconds": time.perf_counter() - started, "fuzzifier": model.fuzzifier_}
    codes = dict.fromkeys(note.code for note in model.notes_ if note.code in FALLBACKS + FAULTS)
    return {
        "labels": model.labels_.astype(np.int8),
        "scores": scores | ground.score(model),
        "remarks": ", ".join(codes).replace("_", " "),
        "is_sound": not codes.keys() & {"merged", "empty_cluster"},
    }
