"""Whether a table of distances or travel times can belong to the map."""

import numpy as np

from ...checks import Array, RowNamer, row_number
from ...compute.libraries import Sparse, spatial
from ...compute.threads import blocks, in_parallel
from ...notes import Note, counted, listed
from .samples import spaced

NEAREST = 3
SAMPLE = 100  # columns of a large matrix
ENOUGH = 12  # partners, for their order to mean something


def contradicting_distances(
    distances: Array | Sparse, points: Array, describe_row: RowNamer = row_number
) -> list[Note]:
    """Names the areas whose nearest in the table lie far off on the map. Units do not matter.

    `points` are projected, or in three dimensions for a globe, and NaN where an area has none.
    """
    rows, columns, tabled = _pairs(distances)
    possible = len(spaced(points, SAMPLE) if isinstance(distances, np.ndarray) else points)
    mapped = np.linalg.norm(points[rows] - points[columns], axis=1)
    kept = (tabled > 0) & np.isfinite(tabled) & (mapped > 0)
    if kept.sum() < ENOUGH:
        return []
    rows, tabled, mapped = rows[kept], tabled[kept], mapped[kept]
    by_table, by_map = _ranks(rows, tabled), _ranks(rows, mapped)
    nearest, partners = by_table < NEAREST, np.bincount(rows, minlength=len(points))

    def mean(values: Array, chosen: Array | slice = slice(None)) -> Array:
        sums, counts = (np.bincount(rows[chosen], w, len(points)) for w in (values[chosen], None))
        return sums / np.maximum(counts, 1)

    def typical(values: Array, chosen: Array) -> Array:
        return np.exp(mean(np.log(values), chosen))

    # Spearman's correlation. Among near partners alone it is chance, and only speed can tell.
    agreement = 1 - 6 * mean((by_table - by_map) ** 2.0) / np.maximum(partners**2 - 1, 1)
    reach = typical(mapped, nearest)
    widely_paired = partners >= max(ENOUGH, possible / 2)
    misordered = widely_paired & (agreement < 0.5)
    misordered &= reach > 3 * typical(mapped, by_map < NEAREST)
    misordered &= mean(by_map, nearest) > partners / 3
    speeds = reach / typical(tabled, nearest)
    too_fast = (partners > 0) & (speeds > 10 * np.median(speeds[partners > 0]))
    if too_fast.any():
        placed = points[~np.isnan(points).any(axis=1)]
        around = spatial.cKDTree(placed).query(points[too_fast], [min(ENOUGH, len(placed))])[0]
        too_fast[too_fast] = reach[too_fast] > 3 * around[:, 0]
    if not (misordered | too_fast).any():
        return []
    if widely_paired.any():  # now that the table is at fault, milder cases count too
        misordered |= widely_paired & (1 - agreement > 0.1 + 3 * np.median(1 - agreement))
    wrong = np.flatnonzero(misordered | too_fast)
    worst = wrong[np.argsort(agreement[wrong], kind="stable")].tolist()
    text = (
        f"The table of distances contradicts the map for {counted(len(wrong), 'area')}, whose "
        f"nearest areas in the table lie far away: {listed(map(describe_row, worst))}. Check that "
        "its ids have not slipped by a row or been sorted apart from their distances. If they "
        "have, more areas than these are wrong."
    )
    return [Note("data_distances", text, True)]


def _pairs(distances: Array | Sparse) -> tuple[Array, Array, Array]:
    """Every listed pair; or of a large matrix, each row's nearest and a sample of the rest."""
    if not isinstance(distances, np.ndarray):
        pairs = distances.tocoo()
        return pairs.row, pairs.col, pairs.data
    matrix = np.asarray(distances, float)
    count = len(matrix)

    def choose(part: slice) -> Array:
        block = np.where(matrix[part] > 0, matrix[part], np.inf)
        chosen = np.zeros(block.shape, bool)
        chosen[:, spaced(np.arange(count), SAMPLE)] = True
        nearest = np.argpartition(block, min(NEAREST, count - 1), axis=1)[:, :NEAREST]
        np.put_along_axis(chosen, nearest, True, axis=1)
        return np.flatnonzero(chosen) + part.start * count

    chosen = np.concatenate(in_parallel(choose, blocks(count, 2**18 // count)))
    rows, columns = np.divmod(chosen, count)
    return rows, columns, matrix[rows, columns]


def _ranks(rows: Array, values: Array) -> Array:
    """The place of each value among those of its row, from 0."""
    order = np.lexsort((values, rows))
    ranks = np.empty(len(rows))
    ranks[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return ranks
