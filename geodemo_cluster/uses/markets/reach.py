"""How far a business reaches: terms for the distance to its sites, or for a smooth surface."""

import numpy as np

from ...checks import Array
from ...compute.libraries import spatial
from ...geometry.blocks import compact_blocks
from .regression import Term, scaled_term

CELLS = 2048  # within each of which a surface is level
KNOTS = (4, 16, 64, 256)  # of the surface's layers, from coarse to fine
MIN_AREAS_PER_KNOT = 1.5
SAMPLE = 16_384  # places that cells and knots are drawn from
NEAR_SITES = 8  # that may serve an area
SURFACE_PRIOR = 0.1**2


def reach_terms(points: Array, amounts: Array, sites: Array | None) -> list[Term]:
    """Make the terms for areas at `points` whose customers give `amounts`.

    An area whose point is NaN is given average reach.
    """
    placed = ~np.isnan(points[:, 0])
    if placed.sum() < 2 or not np.ptp(points[placed], axis=0).any():
        return []
    sample = _sample(points[placed], amounts[placed].clip(0))
    cells, rows = points[placed], np.full(len(points), -1)
    if len(cells) > CELLS:
        cells = _centres(sample, CELLS)
        rows[placed] = spatial.cKDTree(cells).query(points[placed])[1]
    else:
        rows[placed] = np.arange(len(cells))
    rows[~placed] = len(cells)

    def by_cell(values: Array) -> Term:
        return scaled_term(np.vstack([values, values.mean(axis=0)]), rows, SURFACE_PRIOR)

    if sites is None:
        most = placed.sum() / MIN_AREAS_PER_KNOT
        layers = (_centres(sample, count) for count in KNOTS if count <= most)
        return [by_cell(_bumps(cells, knots)) for knots in layers if len(knots) > 1]
    near = _nearness(points[placed], sites)
    columns = np.zeros((len(points), near.shape[1]))
    columns[placed] = (near - near.mean(axis=0)) / near.std(axis=0).clip(1e-9)
    terms = [scaled_term(columns, prior=1.0)]
    if len(sites) > 1:  # some sites draw more than others
        terms.append(by_cell(_shares(cells, _centres(sites, KNOTS[-1]))))
    return terms


def _sample(points: Array, amounts: Array) -> Array:
    """Draw places evenly, half by area and half by amount, whatever the order of the rows."""
    order = np.lexsort(points.T)
    mass = np.cumsum(1 / len(points) + amounts[order] / (amounts.sum() or 1))
    size = min(SAMPLE, 8 * len(points))
    return points[order[np.searchsorted(mass, (np.arange(size) + 0.5) * mass[-1] / size)]]


def _centres(points: Array, count: int) -> Array:
    """Find the distinct centres of up to `count` compact blocks of points."""
    labels = compact_blocks(points, count)
    origin, sizes = points[0], np.bincount(labels)
    centres = np.column_stack([np.bincount(labels, axis) / sizes for axis in (points - origin).T])
    step = 1e-9 * abs(centres).max() or 1
    return origin + step * np.unique(np.rint(centres / step), axis=0)


def _bumps(cells: Array, knots: Array) -> Array:
    """Make a Gaussian bump at each knot, as wide as the knots lie apart there."""
    apart = spatial.cKDTree(knots).query(knots, min(4, len(knots)))[0][:, 1:].mean(axis=1)
    return np.exp(-0.5 * (spatial.distance.cdist(cells, knots) / (0.8 * apart)) ** 2)


def _shares(cells: Array, sites: Array) -> Array:
    """Share each cell among the sites, by the inverse square of its distance from each."""
    squares = spatial.distance.cdist(cells, sites, "sqeuclidean")
    pulls = 1 / (squares + 0.1 * np.median(squares.min(axis=1)) + 1e-12 * squares.max())
    return pulls / pulls.sum(axis=1, keepdims=True)


def _nearness(points: Array, sites: Array) -> Array:
    """Measure how near the sites are, in ways whose sums can follow any usual decay.

    They are the nearest site's distance, its root and its logarithm, and the joint pull of the
    near sites over a short and a long range.
    """
    ranks = [*range(1, min(NEAR_SITES, len(sites)) + 1)]
    distances = spatial.cKDTree(sites).query(points, ranks)[0]
    distances /= np.median(distances[:, 0]) or distances.max() or 1
    nearest = np.hypot(distances[:, 0], 0.1)  # nobody lives at a site
    beyond = distances - distances[:, :1]
    joint = [np.log(np.exp(-beyond / scale).sum(axis=1)) for scale in (0.3, 1.2)]
    return np.column_stack([nearest, np.sqrt(nearest), np.log(nearest), *joint])
