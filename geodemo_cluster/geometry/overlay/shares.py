"""How much of each area lies in each zone of another layer.

A polygon is a signed sum of the trapezoids under its edges. So two polygons overlap by

    -1/2 · Σ side(e) · side(f) · (the area between edges e and f),

over the pairs of edges that lie above one another. No corner has to be found, and so shared
borders are no special case.
"""

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import Sparse, sparse_from_entries
from ...compute.sorting import ranges
from ...compute.threads import in_parallel
from ..boxes import batches, meeting_boxes
from ..geoseries import GeoShapes
from ..meridian import equivalent_shifts
from ..polygons import Polygons
from .plane import Plane
from .points import points_in

ROUNDING = 1e-9  # of a polygon


def overlap_shares(plane: Plane, area_of_row: Array, other: GeoShapes) -> tuple[Sparse, Array]:
    """A sparse matrix (areas, zones) of shares from 0 to 1, and the areas' relative sizes.

    `area_of_row` is -1 for rows to leave out. An area that is a point lies wholly in or out.
    Only the areas that are near a zone have a size.
    """
    rows, count = np.flatnonzero(area_of_row >= 0), int(area_of_row.max()) + 1
    with progress.stage(0, 0.2):
        zones = plane.polygons(other, np.arange(len(other.shapes)), repair=True)
        rough = plane.polygons(plane.shapes, rows)
        near = np.zeros(count, bool)
        for shift in equivalent_shifts(plane.period):
            meeting = meeting_boxes(rough.boxes + _sideways(shift), zones.boxes)[0]
            near[area_of_row[rough.owners[meeting]]] = True
    with progress.stage(0.2, 0.4):
        parts = plane.polygons(plane.shapes, rows[near[area_of_row[rows]]], repair=True)
    owners = area_of_row[parts.owners]
    weights = parts.sizes * np.nan_to_num(plane.scales(parts.centres))
    sizes = np.bincount(owners, weights, count)
    found = []
    for shift in equivalent_shifts(plane.period):
        part, zone = meeting_boxes(parts.boxes + _sideways(shift), zones.boxes)
        part, zone = part[weights[part] > 0], zone[weights[part] > 0]
        shares = _polygon_shares(plane, parts, zones, part, zone, shift) * weights[part]
        found.append((shares / sizes[owners[part]], owners[part], zones.owners[zone]))
    is_point = np.where(near, sizes == 0, np.bincount(area_of_row[rough.owners], None, count) == 0)
    if is_point.any():
        found.append(_point_shares(plane, area_of_row, is_point, zones))
    values, of_area, of_zone = map(np.concatenate, zip(*found, strict=True))
    matrix = sparse_from_entries(values, of_area, of_zone, (count, len(other.shapes)))
    matrix.data = matrix.data.clip(0, 1)
    matrix.eliminate_zeros()
    return matrix, sizes


def _sideways(shift: float) -> Array:
    """What to add to a box to shift it in x."""
    return np.array([shift, 0, shift, 0])


def _point_shares(
    plane: Plane, area_of_row: Array, is_point: Array, zones: Polygons
) -> tuple[Array, Array, Array]:
    """The shares, areas and zones of the areas that are points."""
    rows = np.flatnonzero((area_of_row >= 0) & is_point[area_of_row])
    own, xy = plane.points(plane.shapes, rows)
    owners = area_of_row[own]
    point, zone = np.unique(points_in(plane, zones, xy, each=True), axis=1)
    return 1 / np.bincount(owners)[owners[point]], owners[point], zone


def _polygon_shares(
    plane: Plane, parts: Polygons, zones: Polygons, part: Array, zone: Array, shift: float
) -> Array:
    """The share of each `part` that lies in its `zone`."""
    if not part.size:
        return np.empty(0)
    boxes = parts.boxes[part] + _sideways(shift)
    costs = zones.work_between(zone, boxes[:, 0], boxes[:, 2])
    shares, is_cut = np.empty(len(part)), np.zeros(len(part), bool)
    for batch in batches(costs):
        progress.report()
        is_cut[batch][zones.edges_near(zone[batch], boxes[batch])[0]] = True
        shares[batch] = zones.contain(zone[batch], boxes[batch, :2])
    cut, edges = np.flatnonzero(is_cut), parts.edges
    gradients = _scale_gradients(plane, parts, np.unique(part[cut]))

    def overlaps(batch: slice) -> Array:
        own, theirs = part[cut[batch]], zone[cut[batch]]
        pair, e = ranges(parts.starts[own], parts.starts[own] + parts.counts[own])
        left = np.maximum(edges.x0[e] + shift, zones.boxes[theirs, 0][pair])
        right = np.minimum(edges.x1[e] + shift, zones.boxes[theirs, 2][pair])
        pair, e, left, right = (each[left < right] for each in (pair, e, left, right))
        query, f = zones.edges_between(theirs[pair], left, right)
        left = np.maximum(left[query], zones.edges.x0[f])
        right = np.minimum(right[query], zones.edges.x1[f])
        query, f, left, right = (each[left < right] for each in (query, f, left, right))
        pair, e = pair[query], e[query]
        (cx, cy), (gx, gy) = parts.centres[own].T[:, pair], gradients[own].T[:, pair]
        ends = []
        for x in (left, right):
            mine, other = edges.height(e, x - shift), zones.edges.height(f, x)
            ends += [mine - other, 1 + gx * (x - shift - cx) + gy * ((mine + other) / 2 - cy)]
        between = (right - left) * _mean_gap(*ends) * edges.side[e] * zones.edges.side[f]
        return np.bincount(pair, between, len(own)) / (-2 * parts.sizes[own])

    work = batches(2 * costs[cut] + 6 * parts.counts[part[cut]])
    shares[cut] = np.concatenate(in_parallel(overlaps, work))
    return np.where(shares < ROUNDING, 0, np.where(shares > 1 - ROUNDING, 1, shares))


def _mean_gap(gap0: Array, weight0: Array, gap1: Array, weight1: Array) -> Array:
    """The mean of |gap| · weight along a stretch on which both are linear."""
    a, b = abs(gap0), abs(gap1)
    means = a * (2 * weight0 + weight1) + b * (2 * weight1 + weight0)
    cross = np.flatnonzero(gap0 * gap1 < 0)
    a, b, weight0, weight1 = (each[cross] for each in (a, b, weight0, weight1))
    at = a / (a + b)
    middle = weight0 + at * (weight1 - weight0)
    means[cross] = at * a * (2 * weight0 + middle) + (1 - at) * b * (2 * weight1 + middle)
    return means / 6


def _scale_gradients(plane: Plane, parts: Polygons, chosen: Array) -> Array:
    """How the map's scale changes across each part, so that its shares are those on the globe."""
    gradients, centres = np.zeros((len(parts), 2)), parts.centres[chosen]
    reaches = (parts.boxes[chosen, 2:] - parts.boxes[chosen, :2]) / 4
    for axis, step in enumerate(np.eye(2)):
        less, more = (plane.scales(centres + side * step * reaches) for side in (-1, 1))
        gradients[chosen, axis] = np.nan_to_num((more - less) / (more + less) / reaches[:, axis])
    return gradients
