"""Which areas count as neighbours, with joins that make one connected whole of the layer."""

from dataclasses import dataclass

import numpy as np

from ...checks import Array, RowNamer
from ...compute import progress
from ...compute.libraries import csgraph, sparse_from_entries, spatial
from ...notes import Note, counted, listed
from ...weights import Weights
from ...weights.neighbourhood import BY_BORDER, GIVEN
from .exclaves import through_exclaves
from .graph import Graph, argmin_in_groups, connected_pieces, distinct_links, sums_before
from .sites import Sites

STRONGEST_LINKS = 6  # links that each area keeps of a neighbourhood that is not local
MAX_LINKS = 30  # for the mean area, in a local neighbourhood


@dataclass(frozen=True)
class Join:
    """A link added between two rows. `distance` is NaN where no location could choose it."""

    first: int
    second: int
    distance: float


def connect(
    weights: Weights, extra_links: Array, amounts: Array, sites: Sites, describe_row: RowNamer
) -> tuple[Graph, list[Join], list[Note]]:
    """A connected graph of the areas, as yet with no traits."""
    n, joins = weights.n_areas, []
    tails, heads, notes = _neighbour_links(weights, sites.points)
    if sites.shapes is not None and weights.recipe.kind in (*BY_BORDER, GIVEN):
        is_false, scattered = through_exclaves(sites.rings, tails, heads)
        tails, heads = tails[~is_false], heads[~is_false]
        if scattered.size:
            text = (
                f"With a detached part that touches other areas: {counted(scattered.size, 'area')} "
                f"({listed(map(describe_row, scattered.tolist()), 5)}). Such a part goes with its "
                "area, and so may lie apart from its region, but its contacts are no links."
            )
            notes.append(Note("detached_parts", text))
    ends = np.append(tails, extra_links[:, 0]), np.append(heads, extra_links[:, 1])
    tails, heads, _ = distinct_links(n, *ends, np.ones(len(ends[0])))
    parts = connected_pieces(n, tails, heads)
    if parts.any():
        joins = _join_parts(parts, *sites.gap_points())
        tails = np.append(tails, [join.first for join in joins])
        heads = np.append(heads, [join.second for join in joins])
    links = distinct_links(n, tails, heads, np.ones(len(tails)))
    return Graph(np.ones(n), np.empty((n, 0)), amounts, *links), joins, notes


def _neighbour_links(weights: Weights, points: Array) -> tuple[Array, Array, list[Note]]:
    """Both ends of each link. A link in either direction counts."""
    n, outline = weights.n_areas, weights.outline(STRONGEST_LINKS).tocoo()
    kept = (outline.row != outline.col) & (outline.data > 0)
    tails, heads, pulls = outline.row[kept], outline.col[kept], outline.data[kept]
    is_partial = (np.bincount(tails, pulls)[tails] < 0.999).any()
    notes = []
    if is_partial or len(tails) > MAX_LINKS * n or len(tails) == n * (n - 1) > STRONGEST_LINKS * n:
        apart = sum((axis[tails] - axis[heads]) ** 2 for axis in points.T)
        order = np.lexsort([heads, apart, -pulls])
        order = order[sums_before(tails[order], np.ones(len(order))) < STRONGEST_LINKS]
        tails, heads = tails[order], heads[order]
        text = (
            "The neighbourhood reaches beyond the adjacent areas, so regions are connected "
            f"through each area's {STRONGEST_LINKS} strongest links."
        )
        notes.append(Note("strongest_links", text))
    return *distinct_links(n, tails, heads, np.ones(len(tails)))[:2], notes


def _join_parts(parts: Array, points: Array, owners: Array) -> list[Join]:
    """The shortest links that connect all parts, measured between `points` of the areas `owners`.

    A part with no points joins the row before it, since tables tend to run in order of place.
    """
    joins = []
    while len(np.unique(parts[owners])) > 1:
        first, second, gaps = _nearest_gaps(points, parts[owners])
        ends = parts[owners[first]], parts[owners[second]]
        # Ranks stand for the gaps, of which a spanning tree would ignore those of length 0.
        order = np.argsort(gaps, kind="stable")
        ranks = sparse_from_entries(np.argsort(order) + 1.0, *ends, (parts.max() + 1,) * 2)
        tree = csgraph.minimum_spanning_tree(ranks)
        for at in order[np.sort(tree.data).astype(int) - 1]:
            joins.append(Join(int(owners[first[at]]), int(owners[second[at]]), float(gaps[at])))
        parts = csgraph.connected_components(tree, directed=False)[1][parts]
    firsts = np.sort(np.unique(parts, return_index=True)[1])
    return joins + [Join(row, row - 1, np.nan) for row in firsts[1:].tolist()]


def _nearest_gaps(points: Array, parts: Array) -> tuple[Array, Array, Array]:
    """For each part but the largest: its point nearest to another part, that point, and the gap."""
    is_main = parts == np.bincount(parts).argmax()
    others = np.flatnonzero(~is_main)
    numbers = np.unique(parts[others], return_inverse=True)[1]
    gaps, nearest = np.full(len(points), np.inf), np.zeros(len(points), np.intp)

    def search(asking: Array, among: Array) -> None:
        progress.report()
        tree = spatial.KDTree(points[among], balanced_tree=False)
        distances, found = tree.query(points[asking])
        closer = distances < gaps[asking]
        gaps[asking[closer]], nearest[asking[closer]] = distances[closer], among[found[closer]]

    search(others, np.flatnonzero(is_main))
    # Any two parts differ in some binary digit of their numbers.
    for digit in range(int(numbers.max()).bit_length()):
        is_set = (numbers >> digit) & 1 == 1
        search(others[is_set], others[~is_set])
        search(others[~is_set], others[is_set])
    first = others[argmin_in_groups(numbers, gaps[others])]
    return first, nearest[first], gaps[first]
