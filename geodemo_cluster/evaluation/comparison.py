"""Several methods on one layer."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute import choose_backend, progress
from ..docstrings import documented
from ..engine.estimator import Estimator
from ..weights.tables import WeightsLike
from .assessment import Ground
from .indices import adjusted_rand
from .shared_docs import PARAMETERS
from .trials import Trial, try_fit


@dataclass(frozen=True)
class Comparison:
    """Each method's trial, and how far the methods agree."""

    trials: dict[str, Trial]
    agreement: Array  # the adjusted Rand index of each pair


@documented(PARAMETERS)
def compare_methods(
    methods: Mapping[str, tuple[Estimator, WeightsLike | None]], ground: Ground
) -> Comparison:
    """Fit and score several methods on the same areas.

    They run one after another, with their weights built first, so that their times compare.

    Parameters
    ----------
    methods : mapping
        From a name to an estimator and its weights, which may be a libpysal graph or None.

    Returns
    -------
    Comparison
        With `trials` by name, and the adjusted Rand index of each pair as `agreement`.

    Examples
    --------
    >>> from geodemo_cluster import FCM, KMeans, evaluation
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(90, 3)) + 8 * np.eye(3).repeat(30, axis=0)
    >>> methods = {"fuzzy": (FCM(3), None), "crisp": (KMeans(3), None)}
    >>> float(evaluation.compare_methods(methods, evaluation.Ground.of(X)).agreement[0, 1])
    1.0
    """
    trials = {}
    for index, (name, (model, given)) in enumerate(methods.items()):
        with progress.stage(index / len(methods), (index + 1) / len(methods)):
            model.check_parameters()
            weights = ground.match(given)
            backend, _ = choose_backend(model.backend, len(ground.areas))
            if weights is not None and model.uses_geography:
                for rough in (True, False):
                    ground.restrict(weights).averager(backend, rough)
            trials[name] = Trial(**try_fit((ground, weights, {}), model))
    labels = [trial.labels for trial in trials.values()]
    agreement = [
        [np.nan if a is None or b is None else adjusted_rand(a, b) for b in labels] for a in labels
    ]
    return Comparison(trials, np.array(agreement))
