"""Scaled attributes on a back end, and the two passes that every method makes over them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..compute import Backend
from ..compute.threads import Result
from .passes import squared_lengths

ALL = slice(None)
FLOOR = 1e-14  # of R²; smaller squared distances are rounding noise


@dataclass(frozen=True)
class Rows:
    """The scaled values and weights of the areas, as arrays of one back end."""

    backend: Backend
    X: Array  # (n, d), centred; 0 where a value is missing
    lengths: Array  # |x|²
    weights: Array
    radius: float  # R, the root of the total variance
    # On the host: the rows with missing values, and which values they have.
    gaps: tuple[Array, Array] | None = None

    @classmethod
    def from_host(cls, backend: Backend, X: Array, weights: Array, radius: float) -> "Rows":
        """Build complete rows on a back end, from NumPy arrays."""
        lengths = backend.asarray(squared_lengths(X))
        return cls(backend, backend.asarray(X), lengths, backend.asarray(weights), radius)

    def __len__(self) -> int:
        return len(self.X)

    def take(self, index: Array, weights: Array) -> "Rows":
        """Some rows with new weights, both given as host arrays."""
        gaps = None
        if self.gaps is not None and (kept := np.flatnonzero(np.isin(index, self.gaps[0]))).size:
            gaps = kept, self.gaps[1][np.searchsorted(self.gaps[0], index[kept])]
        index, weights = self.backend.asarray(index), self.backend.asarray(weights)
        return replace(
            self, X=self.X[index], lengths=self.lengths[index], weights=weights, gaps=gaps
        )

    def on(self, backend: Backend) -> "Rows":
        """The same rows on another back end."""
        X, lengths, weights = (
            backend.asarray(self.backend.to_host(values))
            for values in (self.X, self.lengths, self.weights)
        )
        return Rows(backend, X, lengths, weights, self.radius, self.gaps)

    def present(self) -> Array:
        """Which values the rows have, as an (n, d) array on the host."""
        present = np.ones(self.X.shape, bool)
        if self.gaps is not None:
            present[self.gaps[0]] = self.gaps[1]
        return present

    def gaps_in(self, block: slice) -> tuple[Array, Array] | None:
        """The incomplete rows of a block, counted from its start, and 1 for each missing value."""
        if self.gaps is None:
            return None
        start, stop, _ = block.indices(len(self))
        inside = slice(*np.searchsorted(self.gaps[0], [start, stop]))
        if inside.stop == inside.start:
            return None
        asarray = self.backend.asarray
        return asarray(self.gaps[0][inside] - start), 1.0 - asarray(self.gaps[1][inside])

    def squared_distances(self, V: Array, block: slice = ALL) -> Array:
        """The squared distances (..., c, rows) from the centres V (..., c, d).

        Those of an incomplete row are scaled up from the fields that it has.
        """
        X, flat, floor = self.X[block], V.reshape(-1, V.shape[-1]), FLOOR * self.radius**2
        D = self.backend.squared_distances(flat, X, self.lengths[block], floor)
        if gaps := self.gaps_in(block):
            rows, missing = gaps
            partial = D[:, rows] - self.backend.dot_products(flat**2, missing)
            D[:, rows] = np.maximum(partial / (1 - missing.mean(axis=1)), floor)
        return D.reshape(*V.shape[:-1], -1)

    def missing_sums(self, Q: Array, block: slice = ALL) -> Array | float:
        """Sum Q (..., c, rows) over the rows that lack each field, giving (..., c, d)."""
        if not (gaps := self.gaps_in(block)):
            return 0.0
        rows, missing = gaps
        sums = self.backend.weighted_sums(Q.reshape(-1, Q.shape[-1])[:, rows], missing)
        return sums.reshape(*Q.shape[:-1], -1)

    def means(self, Q: Array) -> Array:
        """Each field's mean (..., c, d) by the weights times Q, or 0 where nothing has weight."""
        Q = Q * self.weights
        masses = Q.sum(axis=-1)[..., None] - self.missing_sums(Q)
        return self.weighted_sums(Q) / np.where(masses > 0, masses, 1)

    def weighted_sums(self, Q: Array, block: slice = ALL) -> Array:
        """Sum the rows with the weights Q (..., c, rows), which is Q @ X."""
        sums = self.backend.weighted_sums(Q.reshape(-1, Q.shape[-1]), self.X[block])
        return sums.reshape(*Q.shape[:-1], -1)

    def weighted_total(self, values: Array, block: slice = ALL) -> Array:
        """The sum over the rows of `values` (..., rows), each times its weight."""
        return (values.reshape(-1, values.shape[-1]) @ self.weights[block]).reshape(
            values.shape[:-1]
        )

    def each_block(self, work: Callable[[slice], Result], V: Array) -> list[Result]:
        """Call `work` on blocks of rows that are sized for the centres V, and list its results."""
        width = max(V.size // V.shape[-1], 4)
        return self.backend.map(work, self.backend.blocks(len(self), width))

    def total(self, work: Callable[[slice], tuple[Array | float, ...]], V: Array) -> list[Array]:
        """Sum `work` over the blocks, in their order, so that the thread count changes nothing."""
        return [sum(parts[1:], parts[0]) for parts in zip(*self.each_block(work, V), strict=True)]
