"""The `SpatialMixture` estimator: its parameters, and how it sets up a fit."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...checks import Array, check_number
from ...docstrings import documented
from ...engine.dataset import ScaledData
from ...engine.estimator import Estimator
from ...engine.fitted import Fitted
from ...engine.loop import Problem, Run
from ...engine.solver import Solver
from ...errors import InputError
from ...notes import Note
from ...weights.neighbourhood import Neighbourhood
from .equations import LearntPrior, MixtureEquations
from .learning import LIKE_CLASSES
from .runs import MixtureFit
from .starts import draw_sample


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class SpatialMixture(Estimator):
    """A mixture of Student's t that learns how much the neighbours' clusters say about an area.

    It also learns each cluster's spread, its share if the areas fall into classes, and how far to
    trust the rates of a small `population`. It suits `weights.nearest`, and takes any weights.

    Parameters
    ----------
    strength : float or "auto"
        How strongly the neighbours' clusters are favoured, from 0 (not at all) to 100.

    Attributes
    ----------
    strength_ : float
        The strength that was used. It is 0 if neighbours are no more alike than by chance.
    sharpness_ : float
        Near 1 where the areas fall into classes. In a continuum it is lower, and the memberships
        are softened by that power. From 0.75 up, `gives_probabilities` is true.

    Examples
    --------
    >>> import numpy as np
    >>> from geodemo_cluster import SpatialMixture, weights
    >>> coords = np.mgrid[:10, :10].reshape(2, -1).T
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> X[60:] += 3
    >>> model = SpatialMixture(n_clusters=2).fit(X, weights=weights.nearest(coords, 8))
    >>> np.bincount(model.labels_).tolist(), model.gives_probabilities
    ([60, 40], True)
    """

    fuzzifier: float = field(default=1, init=False)
    strength: float | str = "auto"
    max_iter: int = 1000
    tol: float = 5e-3

    strengths = "strength", (0, 2, 4, 6)
    has_fuzzifier = False
    own_neighbourhood = Neighbourhood("nearest", 8)

    @property
    def uses_geography(self) -> bool:
        return self.strength != 0

    @property
    def gives_probabilities(self) -> bool:
        if not hasattr(self, "fitted_") or self.had_context_ or self.context_constraint == "max":
            return False
        return self.strength in ("auto", 0) and self.sharpness_ >= LIKE_CLASSES

    @property
    def strength_(self) -> float:
        return self.fitted_.scales["strength"]

    @property
    def sharpness_(self) -> float:
        return self.fitted_.scales["sharpness"]

    def check_parameters(self) -> None:
        super().check_parameters()
        if not (isinstance(self.strength, str) and self.strength == "auto"):
            check_number(self.strength, "The strength of the prior", 0, 100)

    def _check_scales(self, fitted: Fitted) -> None:
        scales, (c, d) = fitted.scales, fitted.V.shape
        if set(scales) != set(MixtureEquations.fitted):
            raise InputError("its fitted scales are not its method's")
        limits = {"tails": (1, 1e6), "noise": (0, 0.99), "typical_population": (1e-300, 1e300)}
        limits |= {"strength": (0, 100), "trust": (1e-6, 10), "sharpness": (0.01, 1)}
        for name, (low, high) in limits.items():
            check_number(scales[name], f"Its {name.replace('_', ' ')}", low, high)
        G = np.zeros((1, d)) if scales["factors"] is None else scales["factors"]
        by_cluster = (np.shape(scales[name]) == (1, c, 1) for name in ("shares", "spreads"))
        if not (all(by_cluster) and np.shape(G)[1:] == (d,) and np.linalg.norm(G, 2) < 1):
            raise InputError("some of its numbers are missing or impossible")

    def _build_problem(self, data: ScaledData, m: float) -> Problem:
        asarray, population = data.rows.backend.asarray, data.population
        equations = MixtureEquations(m, None if population is None else asarray(population))
        if not self.uses_geography:
            return Problem(data.rows, equations)
        joined = self._has_neighbours(data)
        prior = LearntPrior(data.average, 0, None if joined.all() else asarray(1.0 * joined))
        return Problem(data.rows, equations, prior)

    def _has_neighbours(self, data: ScaledData) -> Array:
        """Whether any other area influences each one."""
        return data.once("joined", lambda: ~data.geography.islands(data.rows.backend))

    def _solve(self, problem: Problem, solver: Solver, data: ScaledData) -> Run:
        joined = self._has_neighbours(data) if self.uses_geography else None
        fixed = None if isinstance(self.strength, str) else float(self.strength)
        sample = draw_sample(data, self.n_clusters, joined)
        if sample.near is None and not fixed:
            problem, fixed = replace(problem, smoother=None), 0.0
        return MixtureFit(problem, solver, sample, fixed).solve()

    def _notes_on_applying(self, data: ScaledData) -> list[Note]:
        if data.population is not None or not self.fitted_.scales["noise"]:
            return []
        text = (
            "The model was fitted with a population, and trusts the values of small areas less. "
            "These areas have no population field, so each was taken to be of typical size, and "
            "some may get another cluster. Add that field to avoid this."
        )
        return [Note("no_population", text, True)]
