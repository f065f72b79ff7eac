"""How much less sure a cluster's mean is, given that neighbouring areas are alike.

The map is cut into 4, 8, 16 ... blocks, and at last into its areas. Each cut is a scale, and adds
some directions in which values can vary. With P the residuals' variance per direction at a scale,
and a the share of a cluster's indicator that lies in those directions,

    variance of the cluster's mean = Σ a · P / areas.

Unrelated neighbours give one P at all scales, and so the usual variance. A smooth outcome has a
high P at coarse scales, which counts against the clusters that gather at those scales.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..geometry.blocks import compact_blocks
from ..geometry.locations import Coords, Locations
from ..geometry.places import as_points
from .rates import Rates

FIRST_HALVINGS, MAX_HALVINGS = 2, 14  # of the map, for its coarsest and its finest blocks
MAX_UNSEEN = 0.9  # of the variance, the share that a cluster's areas are taken to have in common


@dataclass(frozen=True)
class MapScales:
    """Areas in nested blocks. Dropping the last binary digit of a block gives its parent."""

    blocks: Array  # the finest, or -1 for an area with no location
    halvings: int

    @classmethod
    def from_coords(cls, coords: Coords, lonlat: bool | None = None) -> "MapScales":
        located = Locations.from_coords(coords, lonlat)
        points = as_points(located.xy, located.lonlat)
        pairs = np.count_nonzero(~np.isnan(points).any(axis=1)) // 2
        halvings = min(max(int(pairs).bit_length() - 1, 0), MAX_HALVINGS)
        return cls(compact_blocks(points, 2**halvings), halvings)

    def subset(self, areas: Array) -> "MapScales":
        return replace(self, blocks=self.blocks[areas])

    @np.errstate(invalid="ignore", divide="ignore")
    def widened(self, rates: Rates, labels: Array, residuals: Array) -> Rates:
        """Allow in `rates` for alike neighbours, from each area's amount less its cluster's due."""
        count = len(rates.totals)
        spreads = np.sqrt(np.bincount(labels, residuals**2, count) / _less_one(labels, count))
        # A cluster with one value throughout says nothing of neighbours.
        used = (self.blocks >= 0) & (spreads > 1e-12 * abs(rates.totals) / len(labels))[labels]
        if self.halvings < FIRST_HALVINGS or not used.any():
            return rates
        labels, scores = labels[used], (residuals / spreads[labels])[used]
        sizes = np.bincount(labels, minlength=count)
        directions, squares, shares = self.subset(used)._by_scale(labels, scores, count)
        freedom = directions - shares.sum(axis=1)  # the clusters' own means take the rest
        powers = np.where(freedom >= 1, squares / freedom, 0)
        powers = np.maximum.accumulate(powers[::-1])[::-1]  # no scale is calmer than a finer one
        variance = (directions @ powers + powers[0]) / len(labels)
        # Blocks cut through patches, so what seems to lie at one scale lies partly at the next.
        powers[1:] = (powers[1:] + powers[:-1]) / 2
        shares[0] += sizes / len(labels)  # the map's mean varies as its coarsest blocks do
        parts = shares * powers[:, None]
        factors = parts.sum(axis=0)
        added = parts - shares * powers[-1]  # by the neighbours, which few blocks must measure
        own_freedom = factors**2 / (added**2 / freedom.clip(1)[:, None]).sum(axis=0)
        # A cluster's own spread lacks whatever its areas have in common.
        factors *= (1 - 1 / sizes) / (1 - (factors / (sizes * variance)).clip(0, MAX_UNSEEN))
        return replace(
            rates,
            variances=rates.variances * np.fmax(factors, 1),
            freedom=np.fmin(rates.freedom, own_freedom),
        )

    def _by_scale(self, labels: Array, scores: Array, count: int) -> tuple[Array, Array, Array]:
        """Measure what each scale adds: directions, squared scores, and each cluster's share."""
        sizes = np.bincount(labels, minlength=count)
        directions, squares, shares = [1], [scores.sum() ** 2 / len(scores)], [sizes / len(labels)]
        for halvings in range(FIRST_HALVINGS, self.halvings + 1):
            blocks = self.blocks >> (self.halvings - halvings)
            areas = np.bincount(blocks)
            cells, members = np.unique(blocks * count + labels, return_counts=True)
            gathered = np.bincount(cells % count, members**2 / areas[cells // count], count)
            directions.append(int(np.count_nonzero(areas)))
            squares.append((np.bincount(blocks, scores) ** 2 / areas.clip(1)).sum())
            shares.append(gathered / sizes.clip(1))
        return (
            np.diff([*directions, len(labels)]),
            np.diff([*squares, scores @ scores]),
            np.diff([*shares, 1.0 * (sizes > 0)], axis=0),
        )


def _less_one(labels: Array, count: int) -> Array:
    """Count each cluster's areas but one, which is NaN where none is left."""
    sizes = np.bincount(labels, minlength=count)
    return np.where(sizes > 1, sizes - 1, np.nan)
