"""What the mixture learns besides its centres. It does so on the host, from a sample of areas."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...checks import Array
from ...compute import Backend
from ...compute.choice import NUMPY
from ...compute.libraries import special
from ...engine.fitted import map_arrays
from ...engine.rows import ALL, FLOOR, Rows
from ...selection.noise import has_modes
from .equations import MixtureEquations, softmax

ROUND, SHAPING_STEPS, MAX_STEPS = 3, 21, 36  # the shape is estimated once in a round of steps
SETTLED = 0.03  # the relative change of every parameter in a round that ends learning
FIRST_STRENGTH, MAX_STRENGTH = 3.0, 12.0
TAILS = (3.0, 4.0, 6.0, 10.0, 20.0, 50.0, 1000.0)
NOISES = (0.0, 0.1, 0.25, 0.5, 0.75, 0.9)
PRIOR_AREAS = 10  # which hold a cluster's share and spread near the common ones
SPREAD_RANGE = 2.5  # as a factor to each side of the common variance
MIN_FIELD_WEIGHT = 0.3
MIN_STRETCH = 0.7
MIN_SHARPNESS, SHARPNESS_IF_IN_DOUBT = 0.2, 0.7
CLEAR_CLASSES = 0.9
LIKE_CLASSES = 0.75  # the least sharpness at which the model describes the areas well
# Of the total variance: the fit that geography may cost in a continuum, and in clear classes.
MIN_ALLOWANCE, MAX_ALLOWANCE = 0.02, 0.16


@dataclass(frozen=True)
class LearningSample:
    """The areas that the mixture learns from, as host rows whose weights have a mean of 1."""

    rows: Rows
    positions: Array  # among all rows, on their back end
    population: Array | None
    near: Array | None  # W X, or None without geography
    joined: Array  # whether each has neighbours
    is_thinned: bool

    @property
    def typical_population(self) -> float:
        """The geometric mean of the populations above 0."""
        if self.population is None or not (known := self.population > 0).any():
            return 1.0
        logs = np.log(self.population[known])
        return float(np.exp(np.average(logs, weights=self.rows.weights[known])))


@dataclass
class Learner:
    """Estimates the mixture's parameters during one run of the loop.

    Only classes get their own shares, which in a continuum would let one cluster swallow the
    middle. `score` is the last step's mean log pseudo-likelihood.
    """

    sample: LearningSample
    backend: Backend  # of the run
    fixed_strength: float | None
    steps: int = 0
    allowance: float = MIN_ALLOWANCE
    is_held_back: bool = False  # whether the allowance limits the strength
    is_learning: bool = True
    score: float = -np.inf
    memberships: Array = field(init=False)  # of the sample, at the last step
    last_round: Array | float = np.inf  # the logarithms of the parameters then

    def begin(self, equations: MixtureEquations, V: Array) -> MixtureEquations:
        """The equations to start with, which have equal shares and spreads."""
        rows, c = self.sample.rows, V.shape[-2]
        nearest = rows.squared_distances(self.backend.to_host(V))[0].min(axis=0)
        spread = np.average(nearest, weights=rows.weights) / V.shape[-1]
        return replace(
            equations,
            shares=self.backend.asarray(np.full((1, c, 1), 1 / c)),
            spreads=self.backend.asarray(np.full((1, c, 1), max(spread, _min_spread(rows)))),
            typical_population=self.sample.typical_population,
            strength=FIRST_STRENGTH if self.fixed_strength is None else self.fixed_strength,
        )

    def advance(self, equations: MixtureEquations, V: Array, lag: Array | None) -> MixtureEquations:
        """The equations after one more step.

        Learning ends in time for the centres to settle, and in a continuum as soon as it can.
        Classes go on, since their `score` must be that of their final centres.
        """
        self.steps += 1
        self.is_learning &= self.steps <= MAX_STEPS
        if self.steps > MAX_STEPS or not (self.is_learning or equations.sharpness >= LIKE_CLASSES):
            return equations
        to_host, sample = self.backend.to_host, self.sample
        N = 0.0 if lag is None else to_host(lag[0, 0][:, sample.positions])
        on_host = replace(
            equations, population=sample.population, **map_arrays(equations.scales(), to_host)
        )
        learnt = self._step(on_host, to_host(V), N)
        if self.steps % ROUND == 1:
            scalars = 1 + learnt.strength, learnt.trust, learnt.sharpness
            logs = np.log(np.hstack([*scalars, *learnt.shares[0], *learnt.spreads[0]]))
            self.is_learning = bool(abs(logs - self.last_round).max() > SETTLED)
            self.last_round = logs
        return equations.with_scales(map_arrays(learnt.scales(), self.backend.asarray))

    def _step(self, fit: MixtureEquations, V: Array, N: Array | float) -> MixtureEquations:
        """Estimate the memberships, and from them each parameter. N is the neighbours' mean."""
        rows = self.sample.rows
        D, counts = fit.distances(rows, V, ALL)
        inflation = fit.inflation(ALL)
        U = softmax(fit.strength * N - fit.from_distances(D, counts, inflation)[0, 0])
        self.memberships = U
        Q = U * rows.weights * (fit.tails + counts) / (fit.tails + D / (fit.spreads * inflation))[0]
        if self.steps % ROUND == 1 and self.steps <= SHAPING_STEPS:
            fit = self._estimate_shape(fit, V[0], U, Q.sum(axis=0) / inflation, N)
            D, counts = fit.distances(rows, V, ALL)
            if self.steps % (2 * ROUND) == 1:
                own = np.take_along_axis((D / fit.spreads)[0], U.argmax(axis=0)[None], axis=0)[0]
                fit = _estimate_tails_and_noise(fit, own, counts, rows.weights)
                inflation = fit.inflation(ALL)
        fit = replace(fit, spreads=self._estimate_spreads(fit, Q, D[0] / inflation, counts))
        priors = softmax(np.log(fit.shares[0]) + fit.strength * N + 0 * U)
        densities = _log_t(D / fit.spreads, counts, fit.tails, inflation)[0]
        densities -= counts / 2 * np.log(fit.spreads[0])
        top = densities.max(axis=0)
        totals = np.log((priors * np.exp(densities - top)).sum(axis=0)) + top
        self.score = float(np.average(totals, weights=rows.weights)) + _log_volume(fit.factors)
        posteriors = softmax(np.log(priors) + fit.trust * densities)
        learnt = self._estimate_prior(fit, priors, posteriors, N)
        if self.fixed_strength is not None or not np.ndim(N):
            return learnt
        alone = (np.log(fit.shares[0]) + fit.trust * densities).argmax(axis=0)
        most = fit.strength * self._growth_allowed(fit, D[0], alone, posteriors.argmax(axis=0))
        self.is_held_back = 0 < most < 0.97 * learnt.strength
        return replace(learnt, strength=most) if 0 < most < learnt.strength else learnt

    def _growth_allowed(
        self, fit: MixtureEquations, D: Array, alone: Array, labels: Array
    ) -> float:
        """The factor by which the strength may grow, given what the moved labels cost in fit.

        With few fields the mixture could else call all local differences noise, and draw regions.
        """
        rows, areas = self.sample.rows, np.arange(len(labels))
        total = rows.weights @ fit.distances(rows, np.zeros_like(rows.X[:1]), ALL)[0][0]
        cost = rows.weights @ (D[labels, areas] - D[alone, areas]) / total
        return float(self.allowance / max(cost, 1e-12)) ** 0.3

    def _estimate_spreads(
        self, fit: MixtureEquations, Q: Array, D: Array, counts: Array | float
    ) -> Array:
        """Each cluster's variance, held near the common one."""
        sums, masses = (Q * D).sum(axis=1), (Q * counts).sum(axis=1)
        common = max(sums.sum() / masses.sum(), _min_spread(self.sample.rows))
        extra = PRIOR_AREAS * np.mean(counts)
        reach = SPREAD_RANGE**fit.sharpness if self.steps > 2 else 1
        spreads = (sums + extra * common) / (masses + extra)
        return spreads.clip(common / reach, common * reach)[None, :, None]

    def _estimate_prior(
        self, fit: MixtureEquations, P: Array, U: Array, N: Array | float
    ) -> MixtureEquations:
        """Take a Newton step for the log shares and the strength, as in a multinomial logit."""
        weights, logs = self.sample.rows.weights, np.log(fit.shares[0, :, 0])
        logs -= logs.mean()
        errors, weighted = (U - P) * weights, P * weights
        lead = (N - (P * N).sum(axis=0)) * (self.fixed_strength is None)
        cross = (weighted * lead).sum(axis=1)
        curvature = np.block(
            [
                [np.diag(weighted.sum(axis=1) + PRIOR_AREAS) - weighted @ P.T, cross[:, None]],
                [cross, (weighted * lead**2).sum() + 0.02],
            ]
        )
        slope = np.append(
            errors.sum(axis=1) - PRIOR_AREAS * logs, (errors * lead).sum() - 0.02 * fit.strength
        )
        move = np.linalg.solve(curvature, slope)
        move /= max(1, abs(move).max())
        strength = float(np.clip(fit.strength + move[-1], 0, MAX_STRENGTH))
        return replace(
            fit,
            shares=softmax((logs + move[:-1])[None, :, None] * (fit.sharpness >= LIKE_CLASSES)),
            strength=strength if self.fixed_strength is None else self.fixed_strength,
        )

    def _estimate_shape(
        self, fit: MixtureEquations, V: Array, U: Array, pull: Array, N: Array | float
    ) -> MixtureEquations:
        """Estimate the factors, trust and sharpness from how the areas lie around their centres."""
        sample, present = self.sample, self.sample.rows.present()
        (n, d), pull = present.shape, pull / pull.sum()
        R = (sample.rows.X - NUMPY.blends(U, V)) * present
        weighted, known = R.T * pull, np.maximum(np.einsum("i,ij->j", pull, present), 1e-3)
        scatter = NUMPY.weighted_sums(weighted, R) / np.outer(known, known)
        scatter[np.diag_indices(d)] *= known
        scatter += V.T @ (np.diag(U @ pull) - (U * pull) @ U.T) @ V
        scatter[np.diag_indices(d)] += _min_spread(sample.rows)

        field_weights, smoothness = np.ones(d), 0.0
        if sample.near is not None and isinstance(N, np.ndarray):
            weighted *= sample.joined
            shared = np.einsum("ji,ij->j", weighted, sample.near - NUMPY.blends(N, V))
            total = np.einsum("ji,ij->j", weighted, R) + _min_spread(sample.rows)
            smoothness = float(np.clip(shared.sum() / total.sum(), 0, 1))
            field_weights = _field_weights(shared / total, sample.rows)
        lighter = np.flatnonzero(field_weights < 1)
        G = (np.eye(d)[lighter] * np.sqrt(1 - field_weights[lighter, None])).round(4)

        # Along the lines between centres, a continuum is wider than the model says. Classes are
        # not, and are narrower if other fields hold only noise.
        sizes, metric = U @ pull, np.eye(d) - G.T @ G
        offsets = (V - sizes @ V) * np.sqrt(sizes)[:, None]
        lines, spread = offsets @ metric, (metric * scatter).sum() / d
        between = max((lines * offsets).sum(), _min_spread(sample.rows))
        stretch = max((lines @ scatter * lines).sum() / between / spread, MIN_STRETCH)
        real = 1 - 5 * d * (len(V) - 1) / n * spread / between  # the rest is chance
        likeness = (1 - smoothness) ** 1.5 / max(stretch, 1) ** 2
        # One field has no other direction to compare with, so only its heaps can show classes.
        may_be_classes = d > 1 or has_modes(sample.rows.X[:, 0], sample.rows.weights)
        is_clear = may_be_classes and likeness >= CLEAR_CLASSES
        self.allowance = MAX_ALLOWANCE if is_clear else MIN_ALLOWANCE
        most = SHARPNESS_IF_IN_DOUBT if self.is_held_back or not may_be_classes else 1
        sharpness = np.clip(likeness * real, MIN_SHARPNESS, most)
        return replace(
            fit,
            factors=G if len(G) else None,
            trust=float(stretch ** (-0.25 if stretch > 1 else -1)),
            sharpness=float(sharpness),
        )


def _min_spread(rows: Rows) -> float:
    """The smallest variance that is more than rounding."""
    return 1e4 * FLOOR * rows.radius**2


def _field_weights(smoothness: Array, rows: Rows) -> Array:
    """Weigh the fields, with less for one far smoother than the others, such as a gradient.

    Neighbours repeat its evidence, so it would capture the clusters. No field loses more than an
    ordinary one would, so one that the user weighted up stays heavy.
    """
    roughness = (1 - smoothness).clip(1e-3, 1)
    weights = ((3 * roughness / roughness.max()) ** 2).clip(MIN_FIELD_WEIGHT, 1)
    variances = np.einsum("i,ij,ij->j", rows.weights, rows.X, rows.X) + _min_spread(rows)
    return 1 - (1 - weights) * np.minimum(
        np.quantile(variances, 0.5, method="lower") / variances, 1
    )


def _log_volume(G: Array | None) -> float:
    """What the factors G add to the log of the density."""
    return 0.0 if G is None else float(np.linalg.slogdet(np.eye(len(G)) - G @ G.T)[1] / 2)


def _log_t(D: Array, counts: Array | float, tails: float, variance: Array | float) -> Array:
    """The log density of Student's t at the squared distances D, up to a constant."""
    constant = special.gammaln((tails + counts) / 2) - special.gammaln(tails / 2)
    constant = constant - counts / 2 * np.log(tails * variance)
    return constant - (tails + counts) / 2 * np.log1p(D / (tails * variance))


def _estimate_tails_and_noise(
    fit: MixtureEquations, D: Array, counts: Array | float, weights: Array
) -> MixtureEquations:
    """Choose the likeliest of the `NOISES`, and then of the `TAILS`.

    D is each area's distance in its own cluster, over that cluster's spread.
    """

    def likelihood(trial: MixtureEquations) -> float:
        variance = trial.inflation(ALL)
        for _ in range(3):
            pull = weights * (trial.tails + counts) / (trial.tails * variance + D)
            variance = variance * (pull @ D) / (pull * variance * counts).sum()
        return weights @ _log_t(D, counts, trial.tails, variance) - 3 * (trial.noise > 0)

    if fit.population is not None:
        fit = max((replace(fit, noise=noise) for noise in NOISES), key=likelihood)
    return max((replace(fit, tails=tails) for tails in TAILS), key=likelihood)
