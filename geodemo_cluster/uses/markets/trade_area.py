"""Where a business trades: the areas in its polygons, or else all but the ground that it misses."""

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import KDTree, csgraph, sparse_from_entries, spatial
from ...data.areas import Areas
from ...errors import InputError
from ...geometry.overlay.shares import overlap_shares
from ...geometry.wkb import SHELL
from ...notes import Note, counted
from ..classified import Grouping, path_kinds, shapes_of
from .customers import CustomerTotals

PROOF = 20  # customers that are due in a circle, which is empty if it has at most a twentieth
MAX_LEFT_OUT = 0.05  # of the customers
MIN_VOID = 0.1  # of the trade area's base; a smaller empty patch is a shortfall within it
MIN_DUE_AT_EDGE, EDGE_DEPTH = 3, 2  # customers in an empty area that is cut off, and rows of them
NEIGHBOURS = 8
OVERLAP = 10  # circles that cover each area
MAX_ROUNDS = 6


def find_trade_area(
    grouping: Grouping, custom: CustomerTotals, points: Array, polygons: Areas | None
) -> Array:
    """Mark the areas of the trade area, and say how it was found and what it leaves out."""
    findable = custom.is_findable
    inside = np.ones(len(points), bool) if polygons is None else _areas_within(grouping, polygons)
    text = (
        "Left out of the trade area, and so neither fitted nor judged, for having no row in the "
        "lookup table: {}. No customer can be matched to them. If you trade there, use a table "
        "that is complete, and of the same date as the areas."
    )
    grouping.note("areas_not_in_lookup", text, np.sum(inside & ~findable), "area", True)
    inside &= findable
    if polygons is None:
        buyers = custom.counts * (custom.amounts > 0)
        known = points[findable], buyers[findable], grouping.population[findable]
        inside[findable] = infer_trade_area(*known)
        extent = "all" if inside.all() else f"{inside.sum():,} of the"
        text = (
            f"The trade area was inferred from the customers, and is {extent} "
            f"{counted(len(inside), 'area')}. To set it yourself, give it as polygons."
        )
        grouping.observed.note([Note("trade_area_inferred", text, not inside.all())])
    text = "Outside the trade area, and so left out of the estimates and the indices: {}."
    grouping.note("customers_beyond", text, custom.counts[~inside].sum(), custom.noun, True)
    return inside


def _areas_within(grouping: Grouping, polygons: Areas) -> Array:
    """Mark the areas that lie at least half within some polygons."""
    if not len(polygons) or SHELL not in path_kinds(polygons):
        raise InputError("The trade area needs polygons, such as districts or drive times.")
    grouping.check_crs(polygons)
    shares, _ = overlap_shares(grouping.plane, grouping.observed.stand_ins, shapes_of(polygons))
    inside = np.asarray(shares.sum(axis=1)).ravel() >= 0.5
    if not inside.any():
        raise InputError(
            "No area lies mostly in the trade area. Check that both layers have their true CRS."
        )
    return inside


def infer_trade_area(points: Array, counts: Array, bases: Array) -> Array:
    """Mark all areas but wide stretches that have next to no customers where many were due.

    Each round takes away the empty circles. That raises the rate of what remains, so smaller
    circles count as empty in the next round, and the edge sharpens.
    """
    found, placed = np.ones(len(points), bool), np.flatnonzero(~np.isnan(points[:, 0]))
    placed = placed[np.lexsort(points[placed].T)]  # so that the order of the rows is no matter
    points, counts, bases = points[placed], counts[placed], bases[placed]
    if len(points) <= NEIGHBOURS or counts.sum() <= PROOF or not bases.any():
        return found
    tree, inside = spatial.cKDTree(points, balanced_tree=False), np.ones(len(points), bool)
    if _share_in_empty_runs(counts[tree.indices], bases[tree.indices]) < MIN_VOID / 10:
        return found
    links = None
    for _ in range(MAX_ROUNDS):
        progress.report()
        due = bases * counts[inside].sum() / bases[inside].sum()
        kept = inside & ~_in_empty_circles(tree, counts, due, inside)
        if bases[~kept].sum() < MIN_VOID * bases[kept].sum():
            break
        if links is None:
            links = tree.query(points, NEIGHBOURS + 1)[1]
        kept |= (counts > 0) & _beside(links, kept)
        kept &= _patch_totals(links, kept, counts) >= PROOF  # a stray customer is no market
        is_small = _patch_totals(links, ~kept, bases) < MIN_VOID * bases[kept].sum()
        kept |= is_small & (_patch_totals(links, ~kept, _beside(links, kept)) > 0)  # no island
        for _ in range(EDGE_DEPTH):  # no circle fits in a notch of the edge
            kept &= (counts > 0) | (due < MIN_DUE_AT_EDGE) | ~_beside(links, ~kept)
        if counts[~kept].sum() > MAX_LEFT_OUT * counts.sum() or not bases[kept].any():
            break
        inside, before = kept, inside
        if bases[inside].sum() > 0.98 * bases[before].sum():
            break
    found[placed] = inside
    return found


def _share_in_empty_runs(counts: Array, bases: Array) -> float:
    """Take a quick look: the share of the base in runs of near areas that have next to nobody."""
    due = bases * counts.sum() / bases.sum()
    runs = (2 * (np.cumsum(due) - due) / PROOF).clip(0).astype(int)
    owed, seen = np.bincount(runs, due), np.bincount(runs, counts)
    return float(owed[seen <= np.maximum(owed / PROOF, 1)].sum() / owed.sum())


def _in_empty_circles(tree: KDTree, counts: Array, due: Array, inside: Array) -> Array:
    """Mark the areas in the empty circles that are centred on, or near, those `inside`."""
    size = int(np.clip(2 * PROOF / np.median(due[due > 0]), 2, len(due)))
    ranks, stride = np.arange(1, size + 1), max(size // (2 * OVERLAP), 1)
    centres = np.flatnonzero(inside)
    if not inside.all():  # only a circle from outside can take the last of a margin
        centres = np.unique(tree.query(tree.data[centres[:: max(size // 4, 1)]], ranks)[1])
    centres = centres[counts[centres] <= np.maximum(due[centres] / PROOF, 1)]
    order = tree.indices  # along the tree, a stride spreads evenly
    centres = order[np.isin(order, centres)][::stride]
    near = tree.query(tree.data[centres], ranks)[1]
    owed, seen = np.cumsum(due[near], axis=1), np.cumsum(counts[near], axis=1)
    last = (owed >= PROOF).argmax(axis=1)[:, None]
    owed, seen = (np.take_along_axis(each, last, axis=1) for each in (owed, seen))
    is_empty = (owed >= PROOF) & (PROOF * seen <= owed)
    return np.bincount(near[is_empty & (ranks - 1 <= last)], None, len(due)) > 0


def _beside(links: Array, chosen: Array) -> Array:
    """Mark the areas that are linked to a chosen one, in either direction."""
    found = chosen[links].any(axis=1)
    found[links[chosen]] = True
    return found


def _patch_totals(links: Array, chosen: Array, values: Array) -> Array:
    """Give each chosen area the total of the connected patch of chosen areas that it lies in."""
    a, b = np.nonzero(chosen[:, None] & chosen[links])
    graph = sparse_from_entries(np.ones(len(a)), a, links[a, b], (len(links),) * 2)
    patches = csgraph.connected_components(graph, directed=False)[1]
    return np.bincount(patches, values)[patches]
