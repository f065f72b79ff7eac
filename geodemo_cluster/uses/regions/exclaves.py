"""Contacts that areas have only through a detached part, by which no region should hang."""

from dataclasses import replace

import numpy as np

from ...checks import Array
from ...compute import progress
from ...geometry.borders.matching import find_borders
from ...geometry.polygons import Polygons
from ...geometry.rings import Rings
from .graph import argmin_in_groups, connected_pieces, distinct_links


def through_exclaves(rings: Rings, tails: Array, heads: Array) -> tuple[Array, Array]:
    """Mark the links between areas that touch, but not with their main bodies.

    An area's main body is the largest set of its polygons that touch each other. Also returns the
    areas whose other parts make those contacts.
    """
    n = rings.n_areas
    has_parts = np.bincount(rings.area_of_ring[~rings.is_hole], minlength=n) > 1
    is_doubtful = has_parts[tails] | has_parts[heads]
    if not is_doubtful.any():
        return is_doubtful, np.empty(0, int)
    near = np.append(tails[is_doubtful], heads[is_doubtful])
    polygons = Polygons(rings.regrouped(np.where(np.isin(np.arange(n), near), np.arange(n), -1), n))
    numbers = np.cumsum(~polygons.rings.is_hole) - 1
    with progress.stage(0, 0):
        borders = find_borders(replace(polygons.rings, area_of_ring=numbers, n_areas=len(polygons)))
    first, second = (ends.astype(np.intp) for ends in borders.touching.nonzero())
    owners = polygons.owners
    is_main = _in_main_body(polygons, first, second)
    pairs, is_direct = owners[first] * n + owners[second], is_main[first] & is_main[second]
    links = tails * n + heads
    is_false = np.isin(links, pairs) & ~np.isin(links, pairs[is_direct])
    blamed = np.isin(pairs, np.append(links[is_false], (heads * n + tails)[is_false]))
    return is_false, np.unique(owners[first[blamed & ~is_main[first]]])


def _in_main_body(polygons: Polygons, first: Array, second: Array) -> Array:
    """Mark the polygons of each area's main body, given the pairs of polygons that touch."""
    count, owners = len(polygons), polygons.owners
    within = owners[first] == owners[second]
    ends = distinct_links(count, first[within], second[within], np.ones(within.sum()))[:2]
    bodies = connected_pieces(count, *ends)
    sizes = np.bincount(bodies, np.nan_to_num(polygons.sizes))[bodies]
    return np.isin(bodies, bodies[argmin_in_groups(owners, -sizes)])
