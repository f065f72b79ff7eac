"""Single polygons as edges, indexed by the upright strips that they cross."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...checks import Array
from ...weights.borders.outlines import ranges
from ...weights.borders.rings import Rings
from .boxes import meet


class Edges(NamedTuple):
    """Each runs from left to right, so that a shared border is the same to both its sides."""

    x0: Array
    y0: Array
    x1: Array
    y1: Array
    slope: Array
    side: Array  # 1 where the polygon lies below the edge, and -1 where above

    def height(self, edge: Array, x: Array) -> Array:
        return self.y0[edge] + (x - self.x0[edge]) * self.slope[edge]


class Strips(NamedTuple):
    first: Array  # each polygon's first strip
    number: Array
    density: Array  # its strips to a unit of x
    starts: Array  # strip s has the entries starts[s] : starts[s + 1]
    edges: Array  # of the entries
    is_new: Array  # whether an entry is its edge's leftmost


class Polygons:
    """Each is an outline with its holes. Vertex v starts edge v."""

    def __init__(self, rings: Rings) -> None:
        self.rings, leads = rings, np.flatnonzero(~rings.is_hole)
        self.owners, self.starts = rings.area_of_ring[leads], rings.starts[leads]
        self.counts = np.diff(self.starts, append=len(rings.xy))
        ends = (extreme.reduceat(rings.xy, self.starts) for extreme in (np.minimum, np.maximum))
        self.boxes = np.hstack(list(ends))

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def of_vertex(self) -> Array:
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def _turning(self) -> tuple[Array, Array, Array, Array]:
        """By edge: its far end, its sense, and the area and centroid of its triangle."""
        rings, firsts = self.rings, self.rings.starts[:-1]
        after, origins = rings.xy[following(rings)], self.boxes[self.of_vertex, :2]
        a, b = rings.xy - origins, after - origins
        cross = a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]
        senses = np.sign(np.add.reduceat(cross, firsts)) * np.where(rings.is_hole, -1, 1)
        sense = np.repeat(senses, np.diff(rings.starts))
        return after, sense, sense * cross / 2, (a + b) / 3

    @cached_property
    def sizes(self) -> Array:
        """In the plane."""
        return np.add.reduceat(self._turning[2], self.starts).clip(0)

    @cached_property
    def centres(self) -> Array:
        *_, areas, middles = self._turning
        moments = np.add.reduceat(areas[:, None] * middles, self.starts)
        return self.boxes[:, :2] + moments / np.where(self.sizes > 0, self.sizes, np.inf)[:, None]

    @cached_property
    def edges(self) -> Edges:
        (after, sense, *_), xy = self._turning, self.rings.xy
        backwards = after[:, :1] < xy[:, :1]
        x0, y0 = np.where(backwards, after, xy).T.copy()
        x1, y1 = np.where(backwards, xy, after).T.copy()
        slope = (y1 - y0) / np.where(x1 > x0, x1 - x0, np.inf)
        return Edges(x0, y0, x1, y1, slope, np.where(backwards[:, 0], sense, -sense))

    @cached_property
    def _strips(self) -> Strips:
        """So wide that an edge crosses about two."""
        edges, widths = self.edges, self.boxes[:, 2] - self.boxes[:, 0]
        lengths = np.add.reduceat(edges.x1 - edges.x0, self.starts)
        density = self.counts / np.where(lengths > 0, lengths, np.inf)
        count = (density * widths).astype(np.intp) + 1
        strips = Strips(np.cumsum(count) - count, count, density, *np.empty((3, 0)))
        left, right = (self._strip(strips, self.of_vertex, x) for x in (edges.x0, edges.x1))
        edge, strip = ranges(left, right + 1)
        order = np.argsort(strip, kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(strip, minlength=count.sum())))
        return strips._replace(
            starts=starts, edges=edge[order], is_new=(strip == left[edge])[order]
        )

    def _strip(self, strips: Strips, polygon: Array, x: Array) -> Array:
        along = (x - self.boxes[polygon, 0]) * strips.density[polygon]
        return strips.first[polygon] + along.clip(0, strips.number[polygon] - 1).astype(np.intp)

    def work_between(self, polygon: Array, left: Array, right: Array) -> Array:
        """How many entries `edges_between` has to look at."""
        first, last = (self._strip(self._strips, polygon, x) for x in (left, right))
        return self._strips.starts[last + 1] - self._strips.starts[first]

    def edges_between(self, polygon: Array, left: Array, right: Array) -> tuple[Array, Array]:
        """Pairs of a query and an edge, among which are once all that lie between its two x."""
        strips = self._strips
        first, last = (self._strip(strips, polygon, x) for x in (left, right))
        query, entry = ranges(strips.starts[first], strips.starts[last + 1])
        once = strips.is_new[entry] | (entry < strips.starts[first + 1][query])
        return query[once], strips.edges[entry[once]]

    def edges_near(self, polygon: Array, boxes: Array) -> tuple[Array, Array]:
        """Pairs of a query and an edge whose box meets its box."""
        query, edge = self.edges_between(polygon, boxes[:, 0], boxes[:, 2])
        x0, y0, x1, y1 = (values[edge] for values in self.edges[:4])
        own = np.array([x0, np.minimum(y0, y1), x1, np.maximum(y0, y1)]).T
        near = meet(own, boxes[query])
        return query[near], edge[near]

    def hold(self, polygon: Array, xy: Array) -> Array:
        """Whether an odd number of edges pass above each point. That needs no valid outline."""
        strips, edges = self._strips, self.edges
        strip = self._strip(strips, polygon, xy[:, 0])
        query, entry = ranges(strips.starts[strip], strips.starts[strip + 1])
        edge, x = strips.edges[entry], xy[query, 0]
        above = (
            (edges.x0[edge] <= x) & (x < edges.x1[edge]) & (edges.height(edge, x) > xy[query, 1])
        )
        return np.bincount(query[above], minlength=len(xy)) % 2 == 1

    def touch(self, polygon: Array, xy: Array, reach: float) -> Array:
        """Whether each point is within `reach` of an edge."""
        query, edge = self.edges_near(polygon, np.hstack([xy - reach, xy + reach]))
        x0, y0, x1, y1 = (values[edge] for values in self.edges[:4])
        aside = abs((x1 - x0) * (xy[query, 1] - y0) - (y1 - y0) * (xy[query, 0] - x0))
        close = aside <= reach * np.hypot(x1 - x0, y1 - y0)
        return np.bincount(query[close], minlength=len(xy)) > 0


def following(rings: Rings) -> Array:
    """The next vertex of each vertex's ring."""
    after = np.arange(1, len(rings.xy) + 1)
    after[rings.starts[1:] - 1] = rings.starts[:-1]
    return after
