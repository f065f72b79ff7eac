"""Regions as the caller gets them."""

import heapq
from dataclasses import dataclass

import numpy as np

from ...checks import Array, RowNamer
from ...notes import Note, counted, listed
from .graph import Graph
from .limits import Demands, format_amount
from .links import Join


@dataclass(frozen=True, eq=False, repr=False)
class Regions:
    """A division of areas into connected regions, as `find_regions` returns it.

    Attributes
    ----------
    labels : ndarray of shape (n_areas,)
        Each area's region, from 0, numbered in the order of their first rows.
    sizes : ndarray of shape (n_regions,)
        The number of areas in each region.
    totals : ndarray of shape (n_regions,)
        Each region's sum of `amounts`, or its number of areas if there were none.
    means : ndarray of shape (n_regions, n_fields)
        The plain mean of each field's known values, in the field's own units.
    explained_variance : float
        The share of the scaled fields' variance that lies between regions. NaN with no fields.
    limits : tuple of (float, float)
        The least and the greatest total that `balance` and `least` allow.
    misses : ndarray of shape (n_regions,)
        How far each total lies below the limits (negative) or above them; 0 where it keeps them.
    shortfalls : ndarray of shape (n_regions,)
        How far each region's sum of `least_of` lies below `least`. All 0 without `least_of`.
    joins : list of Join
        The links added across gaps, as two rows and their distance.
    colours : ndarray of shape (n_regions,)
        Small numbers from 0, which differ between neighbouring regions.
    compactness : float
        The value used.
    notes : list of Note
        What the user should know. Their texts number the regions from 1, as a map does.
    """

    labels: Array
    sizes: Array
    totals: Array
    means: Array
    explained_variance: float
    limits: tuple[float, float]
    misses: Array
    shortfalls: Array
    joins: list[Join]
    colours: Array
    compactness: float
    notes: list[Note]

    @property
    def n_regions(self) -> int:
        return len(self.totals)

    @property
    def outside(self) -> Array:
        """Whether each region misses any limit."""
        return (self.misses != 0) | (self.shortfalls != 0)

    @property
    def limits_met(self) -> bool:
        return not self.outside.any()

    def __repr__(self) -> str:
        return (
            f"<{counted(self.n_regions, 'region')} of {counted(len(self.labels), 'area')}: totals "
            f"{format_amount(self.totals.min())} to {format_amount(self.totals.max())}, "
            f"{np.count_nonzero(self.outside):,} outside the limits, "
            f"explained variance {self.explained_variance:.3f}>"
        )


def region_numbers(labels: Array) -> Array:
    """The same regions, numbered in the order of their first rows."""
    return np.argsort(np.argsort(np.unique(labels, return_index=True)[1]))[labels]


def colouring(regions: Graph) -> Array:
    """A colour number for each region, which differs from its neighbours'.

    By Brélaz's rule, next comes the region whose neighbours already have the most colours.
    """
    neighbours: list[list[int]] = [[] for _ in range(len(regions))]
    for tail, head in zip(regions.tails.tolist(), regions.heads.tolist(), strict=True):
        neighbours[tail].append(head)
        neighbours[head].append(tail)
    taken: list[set[int]] = [set() for _ in neighbours]
    colours = [-1] * len(neighbours)
    queue = sorted((0, -len(others), region) for region, others in enumerate(neighbours))
    while queue:
        region = heapq.heappop(queue)[2]
        if colours[region] < 0:
            colours[region] = min(set(range(len(taken[region]) + 1)) - taken[region])
            for other in neighbours[region]:
                taken[other].add(colours[region])
                heapq.heappush(queue, (-len(taken[other]), -len(neighbours[other]), other))
    return np.array(colours)


def miss_notes(demands: Demands, labels: Array) -> list[Note]:
    """Warnings that name the regions which miss their limits."""
    if demands.floor is None:
        return _miss_notes(demands, labels, "The limits are")
    balance = _miss_notes(demands, labels, "The balance is")
    return balance + _miss_notes(demands.floor, labels, "The least amount is")


def _miss_notes(demands: Demands, labels: Array, subject: str) -> list[Note]:
    totals, misses = np.bincount(labels, demands.amounts), demands.misses(labels)
    limits = demands.limits(len(totals))
    worst_first = np.argsort(-abs(misses), kind="stable")[: np.count_nonzero(misses)]
    if not worst_first.size:
        return []
    allowed = f"at least {format_amount(limits.low)}"
    if np.isfinite(limits.high):
        allowed = f"{format_amount(limits.low)} to {format_amount(limits.high)}"
    cases = (
        f"region {region + 1} holds {format_amount(totals[region])} "
        f"({format_amount(abs(misses[region]))} too {'much' if misses[region] > 0 else 'little'})"
        for region in worst_first
    )
    text = (
        f"{subject} missed in {worst_first.size:,} of {counted(len(totals), 'region')}. "
        f"Each should hold {allowed}, but {listed(cases)}. The search found no division without "
        "a miss. Ask for fewer regions or wider limits, or use smaller areas."
    )
    return [Note("limits_missed", text, True)]


def join_notes(joins: list[Join], lonlat: bool, describe_row: RowNamer) -> list[Note]:
    """Notes that list the links which were added across gaps."""

    def pair(join: Join) -> str:
        return f"{describe_row(join.first)} to {describe_row(join.second)}"

    def measured(join: Join) -> str:
        rounded = float(f"{join.distance:.3g}")
        return f"{pair(join)} ({format_amount(rounded)}{' km' if lonlat else ''})"

    notes = []
    if gaps := sorted((j for j in joins if not np.isnan(j.distance)), key=lambda j: -j.distance):
        text = (
            f"Islands and separate parts were joined across {counted(len(gaps), 'nearest gap')}, "
            f"which a region may span: {listed(map(measured, gaps), 5)}."
        )
        notes.append(Note("joined_parts", text))
    if blind := [join for join in joins if np.isnan(join.distance)]:
        text = (
            f"With no location to go by, {counted(len(blind), 'separate part')} had to be joined "
            f"to the row before: {listed(map(pair, blind), 5)}."
        )
        notes.append(Note("joined_by_row", text, True))
    return notes
