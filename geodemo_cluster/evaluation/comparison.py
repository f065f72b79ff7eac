"""Several methods on one layer."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute import choose_backend, progress
from ..engine.estimator import Estimator
from ..weights import Weights
from .assessment import Ground
from .indices import adjusted_rand
from .trials import Trial, try_fit


@dataclass(frozen=True)
class Comparison:
    trials: dict[str, Trial]
    agreement: Array  # the adjusted Rand index of each pair


def compare_methods(
    methods: Mapping[str, tuple[Estimator, Weights | None]], ground: Ground
) -> Comparison:
    """Methods run one after another, with their weights built first, so that times compare."""
    trials = {}
    for index, (name, (model, weights)) in enumerate(methods.items()):
        with progress.stage(index / len(methods), (index + 1) / len(methods)):
            model.check_parameters()
            backend, _ = choose_backend(model.backend, len(ground.areas))
            if weights is not None and model.uses_geography:
                for rough in (True, False):
                    ground.restrict(weights).averager(backend, rough)
            trials[name] = Trial(**try_fit((ground, weights), model))
    labels = [trial.labels for trial in trials.values()]
    agreement = [
        [np.nan if a is None or b is None else adjusted_rand(a, b) for b in labels] for a in labels
    ]
    return Comparison(trials, np.array(agreement))
