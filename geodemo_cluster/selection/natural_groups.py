"""Counting the groups that rows fall into by themselves.

The rows are cut into many parts, which are merged two at a time, and a mixture is refitted at each
number. Its parts are Student's t with one shared covariance, so that neither outliers nor
correlated fields pass for groups. A number is natural if the likelihood gains much by its last
part and little by further ones, and its parts lie apart.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..checks import Array
from ..compute import progress
from ..compute.choice import NUMPY
from ..compute.libraries import special
from ..engine.rows import Rows
from ..engine.starts import draw_centres
from .noise import has_modes, lower_heaps

MAX_PARTS, MAX_AXES, MAX_STEPS = 24, 16, 25
FREEDOMS = np.array([4, 6, 10, 20])  # degrees of it, from heavy tails to light
ROUNDNESS = 0.12  # how far the covariance is shrunk towards a sphere
SPREAD_RANGE = 2  # the factor within which a part's variance stays of the common one
MIN_SHARE, MIN_ROWS = 0.003, 5  # of a group; fewer are outliers

# Gains in likelihood are in units of the BIC's penalty for one part.
WORTHWHILE, BY_CHANCE = 0.7, 0.3
MAX_FALL_RATIO = 3.5  # a number gives way to one whose gains fall off this many times as steeply


@dataclass(frozen=True)
class Mixture:
    """A fitted mixture. `rows` and `means` are in units in which the covariance is a sphere."""

    rows: Array
    means: Array
    variances: Array  # of each part
    shares: Array  # (parts, rows)
    pulls: Array  # the shares, less for a distant row
    likelihood: float


def natural_count(X: Array, may_overlap: bool) -> int | None:
    """The number of separate groups among some thousands of complete rows, if there is one.

    Groups that `may_overlap` need no valley between them, which the corners of a box would pass.
    """
    if len(X) < 8:
        return None
    Y, best = _leading_axes(X), dict[int, Mixture]()
    for spares_small in (False, True):
        for mixture in _merge_parts(Y, spares_small):
            rival = best.get(count := len(mixture.means), mixture)
            best[count] = max(mixture, rival, key=lambda each: each.likelihood)
    counts = np.array(sorted(best))
    penalty = (Y.shape[1] + 2) * math.log(len(Y)) / 2
    scores = np.array([best[count].likelihood for count in counts]) / penalty
    gains = np.append(np.inf, np.diff(scores) / np.diff(counts))
    net = scores - scores[0] - WORTHWHILE * (counts - 1)

    falls: dict[int, float] = {}
    for i in range(1, int(net.argmax()) + 1):
        # One distinct group beside a continuum, such as students' areas, is not the whole story.
        if gains[i] >= WORTHWHILE and net[i] >= max(1, net.max() / 2):
            count, fall = _judge(best[counts[i]], gains[: i + 1], gains[i + 1 : i + 4], may_overlap)
            falls[count] = max(fall, falls.get(count, 0))
    steepest = max(falls.values(), default=0)
    return max((c for c, fall in falls.items() if fall * MAX_FALL_RATIO > steepest), default=None)


def _judge(mixture: Mixture, gains: Array, later: Array, may_overlap: bool) -> tuple[int, float]:
    """A mixture's number of groups, and how steeply the gains then fall: 0 unless it is natural."""
    least = min(MIN_ROWS, len(mixture.rows) / 15)
    groups = np.flatnonzero(mixture.shares.sum(axis=1) >= least).tolist()
    count, fall = len(groups), gains[-1] / max(later.mean() if later.size else 0, BY_CHANCE)
    if count < 2 or fall < 1.5 or (count > 10 and len(later) < 3):
        return count, 0
    gaps, valleys = zip(
        *(_gap_and_valley(mixture, a, b) for a, b in combinations(groups, 2)), strict=True
    )
    has_deep_valleys = max(valleys) < 0.3 and (count > 2 or fall > 2.5)
    has_valleys = max(valleys) < 0.6 and fall > 2.5 and later.size > 0
    # Groups that overlap, or a small one beside a large one, leave no valley but end the gains.
    ends_gains = len(later) == 3 and later.max() < 0.8 and gains.min() > WORTHWHILE and fall > 3
    can_tell = may_overlap and 2 < count <= len(mixture.rows) / 22 and min(gaps) > 2.2
    is_natural = has_deep_valleys or has_valleys or (ends_gains and can_tell)
    return count, fall if is_natural else 0


def _gap_and_valley(mixture: Mixture, a: int, b: int) -> tuple[float, float]:
    """The gap between two parts in deviations, and the least density there over the lower heap."""
    axis = mixture.means[a] - mixture.means[b]
    length = float(np.linalg.norm(axis)) + 1e-9
    gap = length / math.sqrt(mixture.variances[[a, b]].mean())
    shares = mixture.shares[a] + mixture.shares[b]
    near = shares > 0.01
    along = (mixture.rows[near] - mixture.means[b]) @ axis / length**2
    offsets = (np.linspace(-0.1, 1.1, 13)[:, None] - along) / max(0.1, 0.4 / gap)
    density = np.exp(-(offsets**2) / 2) @ shares[near] + 1e-9
    return gap, float((density / lower_heaps(density)).min())


def _leading_axes(X: Array) -> Array:
    """The rows' leading principal components, with outliers drawn in.

    A field with two modes counts double, since the components would miss a lone one.
    """
    X = (X - np.median(X, axis=0)) * [1 + has_modes(x, np.ones(len(x))) for x in X.T]
    lengths = np.linalg.norm(X, axis=1)
    limit = 2 * np.quantile(lengths[lengths > 0], 0.9)
    X *= (limit / np.maximum(lengths, limit))[:, None]
    X -= X.mean(axis=0)
    is_wide = len(X) < X.shape[1]
    values, vectors = np.linalg.eigh(X @ X.T if is_wide else X.T @ X)
    count = min(max(len(X) // 20, 3), MAX_AXES, (values > 1e-9 * values[-1]).sum())
    Y = vectors[:, -count:] * np.sqrt(values[-count:]) if is_wide else X @ vectors[:, -count:]
    return Y / math.sqrt((Y**2).mean())


def _merge_parts(Y: Array, spares_small: bool) -> Iterator[Mixture]:
    """Yield mixtures of ever fewer parts. Ward's cost merges small ones first, unless spared."""
    rows, rng = Rows.from_host(NUMPY, Y, np.ones(len(Y)), 1), np.random.default_rng(+spares_small)
    V = draw_centres(rows, 1, min(MAX_PARTS, max(len(Y) // 6, min(len(Y) // 3, 10))), rng)[0]
    shares = 1.0 * (rows.squared_distances(V).argmin(axis=0) == np.arange(len(V))[:, None])
    yield (mixture := _refit(Y, shares, shares))
    while len(mixture.means) > 1:
        progress.report()
        sizes, means = mixture.shares.sum(axis=1) + 1e-9, mixture.means
        both = np.add.outer(sizes, sizes)
        part = sizes[:, None] / both
        pooled = part * mixture.variances[:, None] + part.T * mixture.variances
        costs = part * part.T * ((means[:, None] - means) ** 2).sum(axis=2) / pooled / 2
        if spares_small:
            costs += part * np.log(part) + part.T * np.log(part.T)
        costs *= both
        a, b = min(combinations(range(len(sizes)), 2), key=costs.__getitem__)
        joined = np.eye(len(sizes))
        joined[a, b] = 1
        joined = np.delete(joined, b, axis=0)
        yield (mixture := _refit(Y, joined @ mixture.shares, joined @ mixture.pulls))


def _log_peak(freedom: Array, d: int) -> Array:
    """The log density of Student's t at its centre, up to a constant."""
    return (
        special.gammaln((freedom + d) / 2) - special.gammaln(freedom / 2) - d / 2 * np.log(freedom)
    )


def _likeliest_freedom(D: Array, d: int) -> Array:
    """The one of the `FREEDOMS` that best suits the squared distances D."""
    falls = np.log1p(D / FREEDOMS[:, None]).mean(axis=1) * (FREEDOMS + d) / 2
    return FREEDOMS[(_log_peak(FREEDOMS, d) - falls).argmax()]


def _refit(Y: Array, shares: Array, pulls: Array) -> Mixture:
    """Fit a mixture by expectation and maximisation. Parts that dwindle are dropped."""
    (n, d), before = Y.shape, -np.inf
    for step in range(MAX_STEPS):
        sizes = shares.sum(axis=1)
        if not (alive := sizes >= min(max(MIN_SHARE * n, 2.5), sizes.max())).all():
            pulls, sizes, before = pulls[alive], sizes[alive], -np.inf
        masses = pulls.sum(axis=1)
        means = pulls @ Y / masses[:, None]
        scatter = ((Y.T * pulls.sum(axis=0)) @ Y - (means.T * masses) @ means) / masses.sum()
        sphere = (ROUNDNESS * np.trace(scatter) / d + 1e-6) * np.eye(d)
        whiten = np.linalg.inv(np.linalg.cholesky((1 - ROUNDNESS) * scatter + sphere))
        Z, means = Y @ whiten.T, means @ whiten.T
        D = NUMPY.squared_distances(means, Z, np.einsum("ij,ij->i", Z, Z), 0)
        own = np.einsum("ij,ij->i", pulls, D) / d
        common = own.sum() / sizes.sum() + 1e-3
        variances = ((own + 5 * common) / (sizes + 5)).clip(
            common / SPREAD_RANGE, common * SPREAD_RANGE
        )

        D /= variances[:, None]
        if step < 2:
            freedom = _likeliest_freedom(D.min(axis=0), d)
        D = 1 + D / freedom
        logs = _log_peak(freedom, d) - (freedom + d) / 2 * np.log(D)
        logs += (np.log(sizes / sizes.sum()) - d / 2 * np.log(variances))[:, None]
        top = logs.max(axis=0)
        shares = np.exp(logs - top)
        totals = shares.sum(axis=0)
        shares /= totals
        pulls = shares / D * (1 + d / freedom)
        likelihood = float((top + np.log(totals)).sum() + n * np.log(np.diag(whiten)).sum())
        if abs(likelihood - before) < 3e-4 * n:
            break
        before = likelihood
    return Mixture(Z, means, variances, shares, pulls, likelihood)
