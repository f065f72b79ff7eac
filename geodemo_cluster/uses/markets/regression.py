"""A regression of amounts by area, which learns how far to trust each of its terms.

    mean = base · exp(a + Σ term · b),    variance = clump · mean + spread · mean²

Each term's b has a normal prior, whose variance is learnt by Schall's rule. So a term that
foretells nothing shrinks away.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import Sparse, sparse, sparse_from_entries, special
from ...compute.threads import blocks

MAX_STEPS, TOLERANCE = 60, 2e-3  # the latter is a typical change in the logarithm of a mean
MIN_SPREAD = 0.03**2  # no model knows an area's rate to within 3%
MAX_LEVERAGE = 0.98
CHUNK = 16_384  # areas


@dataclass(frozen=True)
class Term:
    """Columns of the regression that share one prior."""

    values: Array  # (rows, columns)
    rows: Array | None = None  # each area's row, if areas share them
    prior: float = 0.2**2  # a first guess at the variance of what it adds, worth one observation

    def of_areas(self, by_row: Array, areas: slice = slice(None)) -> Array:
        """Turn values for each row into values for each area."""
        return by_row[areas] if self.rows is None else by_row[self.rows[areas]]

    def table(self, weights: Array, units: Array, count: int) -> Sparse:
        """Add up the areas' weights for each of `count` units and each of its own rows."""
        shape = count, len(self.values)
        if self.rows is None:
            return sparse.csc_matrix((weights, units, np.arange(len(units) + 1)), shape)
        if units is self.rows:
            return sparse.diags(np.bincount(units, weights, count))
        if count * shape[1] <= len(units):  # which saves sorting the areas
            sums = np.bincount(units * shape[1] + self.rows, weights, count * shape[1])
            return sparse.csr_matrix(sums.reshape(shape))
        return sparse_from_entries(weights, units, self.rows, shape)

    def weighted(self, weights: Array) -> Array:
        """Add up the weighted columns over all areas."""
        if self.rows is not None:
            weights = np.bincount(self.rows, weights, len(self.values))
        return weights @ self.values

    def crossed(self, other: "Term", weights: Array) -> Array:
        """Sum the weighted products of its columns with another term's."""
        if self.rows is not None:
            return self.values.T @ (
                other.table(weights, self.rows, len(self.values)) @ other.values
            )
        if other.rows is not None:
            return other.crossed(self, weights).T
        parts = blocks(len(weights), CHUNK // 8)
        return np.sum([(self.values[p].T * weights[p]) @ other.values[p] for p in parts], axis=0)


def scaled_term(values: Array, rows: Array | None = None, prior: float = Term.prior) -> Term:
    """Make a term of centred columns, whose variances over the areas add up to 1."""
    shares = np.ones(len(values)) if rows is None else np.bincount(rows, None, len(values))
    shares = shares / shares.sum()
    values = values - shares @ values
    size = np.sqrt(shares @ np.einsum("ij,ij->i", values, values))
    return Term(values / size if size > 1e-9 else 0 * values, rows, prior)


@dataclass(frozen=True)
class Dispersion:
    """How much amounts vary about their means."""

    clump: float  # the amount that chance deals at a time: 1 for customers who come singly
    spread: float  # the variance of areas' own rates, relative to what their kind gives
    max_clump: float  # that the data allow, since the two can be hard to tell apart

    def variances(self, means: Array) -> Array:
        return means * (self.clump + self.spread * means)


@dataclass(frozen=True)
class Clumps:
    """What the customer list itself says of the amount that chance deals at a time."""

    smallest: float
    usual: float  # if each row is a customer who comes by chance


class Regression:
    """The fit to the areas that are `fitted`. The others are only foretold."""

    _doubts: Array | None  # by area, once they are asked for

    def __init__(self, amounts: Array, bases: Array, terms: Sequence[Term], clumps: Clumps) -> None:
        self.amounts, self.bases, self.clumps = amounts, bases, clumps
        self.fitted = np.ones(len(bases), bool)
        self.terms = [Term(np.ones((1, 1)), np.zeros(len(bases), np.intp), np.inf), *terms]
        ends = np.cumsum([0, *(term.values.shape[1] for term in self.terms)])
        self.columns = [slice(*pair) for pair in pairwise(ends)]
        self.coefficients = np.zeros(ends[-1])
        self.coefficients[0] = np.log(amounts.sum() / bases.sum())
        self.variances = np.array([term.prior for term in self.terms])
        self._fit()

    def refitted(self, fitted: Array) -> "Regression":
        """Fit again to other areas, starting from this fit."""
        other = copy(self)
        other.fitted = fitted
        other._fit()
        return other

    def _scores(self, coefficients: Array) -> Array:
        pairs = zip(self.terms, self.columns, strict=True)
        return np.sum([t.of_areas(t.values @ coefficients[own]) for t, own in pairs], axis=0)

    def summed(self, weights: Array, units: Array, count: int) -> Array:
        """Add up the weighted columns of all terms within each of `count` units of areas."""
        return np.hstack([t.table(weights, units, count) @ t.values for t in self.terms])

    @property
    def weights(self) -> Array:
        """What each area tells of the logarithm of its mean."""
        return (
            self.fitted * self.means / (self.dispersion.clump + self.dispersion.spread * self.means)
        )

    @property
    def pulls(self) -> Array:
        """How hard each area pulls the logarithm of its mean towards its own amount."""
        return self.weights * (self.amounts / self.means - 1)

    def left_out(self, units: Array | None = None) -> tuple[Array, Array]:
        """Work out, by one Newton step, what leaving out each area, or each unit of them, would do.

        Returns the factor on its mean, and the variance that the mean's logarithm would then have.
        """
        weights, pulls = self.weights, self.pulls
        if units is not None:
            weights, pulls = np.bincount(units, weights), np.bincount(units, pulls)
            doubts = self._unit_doubts(units)
        else:
            doubts = self._doubts = self._area_doubts() if self._doubts is None else self._doubts
        doubts = doubts / (1 - (weights * doubts).clip(0, MAX_LEVERAGE))
        return np.exp((-doubts * pulls).clip(-3, 3)), doubts

    def _area_doubts(self) -> Array:
        """Find the variance of the logarithm of each area's mean."""
        found = np.zeros(len(self.bases))
        for (a, rows), (b, columns) in self._pairs():
            covariance = self.covariance[rows, columns] * (1 if a is b else 2)
            if a.values.shape[1] < b.values.shape[1]:
                a, b, covariance = b, a, covariance.T
            left = a.values @ covariance
            if a.rows is b.rows:
                found += a.of_areas(np.einsum("ij,ij->i", left, b.values))
                continue
            for part in blocks(len(found), CHUNK):
                ends = a.of_areas(left, part), b.of_areas(b.values, part)
                found[part] += np.einsum("ij,ij->i", *ends)
        return found.clip(0)

    def _unit_doubts(self, units: Array) -> Array:
        """Find the variance of the logarithm of each unit's total mean."""
        totals, found = np.bincount(units, self.means), []
        shares = self.means / totals[units]
        tables = [(t.table(shares, units, len(totals)).tocsr(), t.values) for t in self.terms]
        for part in blocks(len(totals), CHUNK):
            progress.report()
            X = np.hstack([table[part] @ values for table, values in tables])
            found.append(np.einsum("ij,ij->i", X @ self.covariance, X))
        return np.concatenate(found).clip(0)

    def _pairs(self) -> Iterator[tuple[tuple[Term, slice], ...]]:
        return combinations_with_replacement(zip(self.terms, self.columns, strict=True), 2)

    def _fit(self) -> None:
        """Take Newton's steps, renewing the dispersion and the priors at each."""
        scores, freedom, size = self._scores(self.coefficients), 1.0, len(self.coefficients)
        for _ in range(MAX_STEPS):
            progress.report()
            self._set_means(scores, freedom)
            weights, pulls, information = self.weights, self.pulls, np.empty((size, size))
            for (a, rows), (b, columns) in self._pairs():
                information[rows, columns] = a.crossed(b, weights)
                information[columns, rows] = information[rows, columns].T
            target = np.concatenate([term.weighted(pulls) for term in self.terms])
            step, freedom = self._step(information, target + information @ self.coefficients)
            change = self._scores(step)
            damping = max(abs(change[self.fitted]).max() / 2, 1)
            self.coefficients, scores = (
                self.coefficients + step / damping,
                scores + change / damping,
            )
            if weights @ change**2 < TOLERANCE**2 * weights.sum():
                break
        self._set_means(scores, freedom)
        self._doubts = None

    def _step(self, information: Array, target: Array) -> tuple[Array, float]:
        """Solve for the coefficients' step, and count the degrees of freedom that they take."""
        starts = [own.start for own in self.columns]
        priors = np.array([term.prior for term in self.terms])
        for _ in range(2):
            ridge = np.repeat(1 / self.variances, np.diff([*starts, len(target)]))
            self.covariance = np.linalg.inv(information + np.diag(ridge))
            solved = self.covariance @ target
            freedom = np.add.reduceat(1 - ridge * self.covariance.diagonal(), starts)
            self.variances = (np.add.reduceat(solved**2, starts) + priors) / (freedom + 1)
        return solved - self.coefficients, float(freedom.sum())

    def _set_means(self, scores: Array, freedom: float) -> None:
        seen = scores[self.fitted]
        self.means = self.bases * np.exp(scores.clip(max(seen.min(), seen.max() - 30), seen.max()))
        self.dispersion = _dispersion(
            self.amounts[self.fitted], self.means[self.fitted], freedom, self.clumps
        )


def _dispersion(amounts: Array, means: Array, freedom: float, clumps: Clumps) -> Dispersion:
    """Estimate the dispersion by regressing the squared residuals on the means and means²."""
    count = len(means)
    squares = (amounts - means) ** 2 * count / max(count - freedom, count / 10)
    # Rows that are totals, and no single customers, show it by varying far less than they should.
    evidence = max(int(np.count_nonzero(amounts)) - freedom, 1)
    at_most = squares.sum() / means.sum() * evidence / special.chdtri(evidence, 0.999)
    least = max(min(clumps.usual, at_most), clumps.smallest)
    unit = means.mean()
    X, squares, least = (
        np.array([means / unit, (means / unit) ** 2]),
        squares / unit**2,
        least / unit,
    )
    clump, spread = least, MIN_SPREAD
    for _ in range(3):
        weighted = X / (clump * X[0] + spread * X[1] + (clump + spread) / 4) ** 2
        gram, moments = weighted @ X.T, weighted @ squares
        inverse = np.linalg.inv(gram + 1e-9 * np.diag(gram.diagonal()))
        clump = max(inverse[0] @ moments, least)
        spread = max((moments[1] - gram[1, 0] * clump) / gram[1, 1], MIN_SPREAD)
        clump = max((moments[0] - gram[0, 1] * spread) / gram[0, 0], least)
    error = np.linalg.norm(inverse[0] @ weighted * (squares - clump * X[0] - spread * X[1]))
    return Dispersion(float(clump * unit), float(spread), float((clump + 2 * error) * unit))
