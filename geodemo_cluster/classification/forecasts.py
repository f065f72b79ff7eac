"""Foretelling an outcome from the variables, and testing that on blocks of areas left out."""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..compute.libraries import special

RIDGES = (0.01, 0.03, 0.1, 0.3, 1, 3, 10)  # as shares of a variable's variance
FALSE_ALARMS = 0.025


@dataclass(frozen=True)
class Known:
    """An outcome in the areas where it is known. Those lie in at least two blocks."""

    rows: Array
    values: Array  # with a mean of 0 and a variance of 1
    weights: Array
    blocks: Array  # from 0, with none empty

    def by_block(self, values: Array) -> Array:
        """Sum a value of each area within each block, with the weights."""
        return np.bincount(self.blocks, self.weights * values)

    def means_elsewhere(self, labels: Array) -> Array:
        """Give each area the outcome's mean among its group's areas in the other blocks."""
        cells = self.blocks, labels[self.rows] + 1  # the areas without a group make one more
        sums, masses = np.zeros((2, *(index.max() + 1 for index in cells)))
        np.add.at(sums, cells, self.weights * self.values)
        np.add.at(masses, cells, self.weights)
        sums, masses = sums.sum(axis=0) - sums, masses.sum(axis=0) - masses
        overall = sums.sum(axis=1, keepdims=True) / masses.sum(axis=1, keepdims=True)
        is_seen = masses > 1e-9 * self.weights.min()
        return np.where(is_seen, sums / np.where(is_seen, masses, 1), overall)[cells]

    def gain(self, unaimed: Array, aimed: Array) -> "Gain":
        """Find how much of the outcome two sets of labels foretell from the other blocks."""
        flat, before, after = (
            self.by_block((self.values - self.means_elsewhere(labels)) ** 2)
            for labels in (0 * aimed, unaimed, aimed)
        )
        return Gain((flat - before) / flat.sum(), (flat - after) / flat.sum(), flat / flat.sum())


@dataclass(frozen=True)
class Forecast:
    """A ridge regression of an outcome on z-scores."""

    slopes: Array
    held_out: Array  # for each known area, from the regression without its block
    is_real: bool  # whether those follow the outcome beyond chance


@dataclass(frozen=True)
class Gain:
    """Each block's part in the share of an outcome that clusters explain, without and with aim."""

    unaimed: Array
    aimed: Array
    variation: Array  # each block's share of it

    @property
    def margin(self) -> int:
        """The margin of error of the gain, in points."""
        gains = self.aimed - self.unaimed
        return round(100 * _margin(gains - gains.sum() * self.variation))

    @property
    def percentages(self) -> tuple[int, int]:
        low, high = (max(round(100 * each.sum()), 0) for each in (self.unaimed, self.aimed))
        return low, high


def _margin(by_block: Array) -> float:
    """Find the margin of error of a sum over blocks, by Student's t."""
    error = by_block.std(ddof=1) * np.sqrt(len(by_block))
    return float(error * special.stdtrit(len(by_block) - 1, 1 - FALSE_ALARMS))


def beyond_chance(by_block: Array) -> bool:
    return bool(by_block.sum() > _margin(by_block))


def forecast(Z: Array, known: Known) -> Forecast:
    """Regress an outcome on the columns of Z, with the ridge that does best on held-out blocks."""
    members = [np.flatnonzero(known.blocks == block) for block in range(known.blocks.max() + 1)]

    def moments(block: Array) -> Array:
        rows = np.column_stack([np.ones(len(block)), Z[known.rows[block]], known.values[block]])
        return (rows.T * known.weights[block]) @ rows

    parts = list(map(moments, members))
    whole = np.sum(parts, axis=0)
    scores, gaps = np.empty((len(known.rows), len(RIDGES))), known.values.copy()
    centred = np.empty_like(scores)
    for block, part in zip(members, parts, strict=True):
        slopes, means = _regress(whole - part)
        scores[block] = Z[known.rows[block]] @ slopes
        centred[block] = scores[block] - means[:-1] @ slopes
        gaps[block] -= means[-1]
    best = int((known.weights @ (gaps[:, None] - centred) ** 2).argmin())
    is_real = beyond_chance(known.by_block(gaps * centred[:, best]))
    return Forecast(_regress(whole)[0][:, best], scores[:, best], is_real)


def _regress(moments: Array) -> tuple[Array, Array]:
    """Solve for the slopes at each ridge, from the moments of 1, Z and y. Give the means too."""
    means = moments[0, 1:] / moments[0, 0]
    covariance = moments[1:, 1:] / moments[0, 0] - np.outer(means, means)
    values, vectors = np.linalg.eigh(covariance[:-1, :-1])
    along = covariance[-1, :-1] @ vectors
    return vectors @ (along[:, None] / np.add.outer(values, RIDGES)), means
