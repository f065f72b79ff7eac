"""Choosing the number of clusters and the strength of geography."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.batches import Dask, run_batch
from ..docstrings import documented
from ..engine.estimator import Estimator
from ..engine.solver import Starts
from ..errors import InputError
from ..selection.cluster_count import Recommendation, recommend_count
from ..weights.tables import WeightsLike
from .assessment import Ground
from .shared_docs import PARAMETERS
from .trials import Trial, try_fit


@dataclass(frozen=True)
class Sweep:
    """The fits at each number of clusters and strength of geography, and the number to take."""

    ground: Ground
    parameter: str | None  # that the strengths are values of
    own_strength: float | None  # the model's, at which the number is recommended
    trials: dict[tuple[int, float | None], Trial]  # by clusters and strength
    unbounded: Recommendation  # whatever numbers were tried

    @property
    def strengths(self) -> list[float | None]:
        return list(dict.fromkeys(strength for _, strength in self.trials))

    def at(self, strength: float | None) -> dict[int, Trial]:
        """The fits that could be made at one strength, by their number of clusters."""
        return {c: t for (c, s), t in self.trials.items() if s == strength and t.labels is not None}

    @property
    def recommendation(self) -> Recommendation:
        """The number, its reason, and whether the `structure` is natural, a continuum or none."""
        return self.unbounded.among(list(self.at(self.own_strength)))

    @property
    def recommended(self) -> int:
        """The number that `AreaClassifier` would take, or the nearest to it that was fitted."""
        return self.recommendation.count

    def first_component(self) -> Array:
        """The first principal component of the ground's areas, for a clustergram."""
        X = self.ground.X
        if len(X) < X.shape[1]:
            direction = np.linalg.svd(X, full_matrices=False)[2][0]
        else:
            direction = np.linalg.eigh(X.T @ X)[1][:, -1]
        return X @ (direction * np.sign(direction[abs(direction).argmax()]))


@documented(PARAMETERS)
def sweep_clusters(
    model: Estimator,
    ground: Ground,
    n_clusters: Iterable[int] = range(2, 11),
    strengths: Iterable[float] | None = None,
    weights: WeightsLike | None = None,
    dask: Dask | None = None,
) -> Sweep:
    """Fit a model with each number of clusters, at its own strength of geography and at others.

    Parameters
    ----------
    model : Estimator
        Copies of it are fitted.
    n_clusters : iterable of int
        The numbers to try.
    strengths : iterable of float, optional
        Values of the parameter that `model.strengths` names. That also has the defaults.

    Returns
    -------
    Sweep
        With `trials` by number and strength, the `recommended` number, and its `recommendation`.

    Examples
    --------
    >>> from geodemo_cluster import FCM, evaluation
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(90, 3)) + 8 * np.eye(3).repeat(30, axis=0)
    >>> evaluation.sweep_clusters(FCM(), evaluation.Ground.of(X), range(2, 6)).recommended
    3
    """
    model = model.with_plain_seed()
    parameter, defaults = model.strengths or (None, ())
    own = getattr(model, parameter) if parameter else None
    others = (
        () if parameter is None or weights is None else defaults if strengths is None else strengths
    )
    levels: list[Any] = sorted({own, *others}, key=lambda s: (isinstance(s, str), s))
    cases = [(count, level) for count in sorted(set(n_clusters)) for level in levels]
    models = {case: model.with_strength(case[1]).clone(n_clusters=case[0]) for case in cases}
    for each in models.values():
        each.check_parameters()
    # Strength by strength, so that the later ones find their number's search already made.
    queue = sorted(cases, key=lambda case: levels.index(case[1]))
    starts: Starts = {}
    shared = ground, ground.match(weights), starts
    made = run_batch(try_fit, shared, [models[case] for case in queue], dask)
    found = [Trial(**made[queue.index(case)]) for case in cases]
    with progress.stage(1, 1):
        recommendation = recommend_count(ground.inputs, model.scaling)
    sweep = Sweep(ground, parameter, own, dict(zip(cases, found, strict=True)), recommendation)
    if not sweep.at(own):
        raise InputError(
            found[levels.index(own)].remarks if found else "Give some numbers of clusters."
        )
    return sweep
