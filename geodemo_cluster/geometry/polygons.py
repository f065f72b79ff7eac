"""Single polygons as edges, indexed by the upright strips that they cross."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..compute.sorting import ranges
from ..compute.threads import Result, in_parallel
from .boxes import batches, meet
from .rings import Rings, following, ring_moments

VERTICES_IN_CACHE = 2**15


class StripEdges(NamedTuple):
    """The edges of polygons, each from left to right so that a border's two sides agree."""

    x0: Array
    y0: Array
    x1: Array
    y1: Array
    slope: Array
    side: Array  # 1 where the polygon lies below the edge, and -1 where above

    def height(self, edge: Array, x: Array) -> Array:
        return self.y0[edge] + (x - self.x0[edge]) * self.slope[edge]


class Strips(NamedTuple):
    """An index of the edges that cross each upright strip of each polygon."""

    first: Array  # each polygon's first strip
    number: Array
    density: Array  # its strips to a unit of x
    starts: Array  # strip s has the entries starts[s] : starts[s + 1]
    edges: Array  # of the entries
    is_new: Array  # whether an entry is its edge's leftmost


class Polygons:
    """Polygons on a plane, each an outline with its holes. Vertex v starts edge v."""

    def __init__(self, rings: Rings) -> None:
        self.rings, leads = rings, np.flatnonzero(~rings.is_hole)
        self.owners, self.starts = rings.area_of_ring[leads], rings.starts[leads]
        self.counts = np.diff(self.starts, append=len(rings.xy))
        self._first_rings = np.append(leads, len(rings.is_hole))
        ends = (extreme.reduceat(rings.xy, self.starts) for extreme in (np.minimum, np.maximum))
        self.boxes = np.hstack(list(ends))

    def __len__(self) -> int:
        return len(self.owners)

    def rings_of(self, is_chosen: Array) -> Rings:
        """The rings of some of the polygons."""
        rings, kept = self.rings, is_chosen.repeat(np.diff(self._first_rings))
        numbered = replace(rings, area_of_ring=np.arange(len(kept)))
        return numbered.regrouped(np.where(kept, rings.area_of_ring, -1), rings.n_areas)

    def _in_batches(self, work: Callable[[slice, Rings, slice], Result]) -> list[Result]:
        """Run `work` on a few polygons at a time, with their rings and their run of vertices."""

        def run(part: slice) -> Result:
            first, stop = self._first_rings[[part.start, part.stop]]
            rings, starts = self.rings, self.rings.starts[first : stop + 1]
            vertices, own = slice(starts[0], starts[-1]), slice(first, stop)
            xy, starts = rings.xy[vertices], starts - starts[0]
            few = Rings(xy, starts, rings.area_of_ring[own], rings.is_hole[own], rings.n_areas)
            return work(part, few, vertices)

        return in_parallel(run, batches(self.counts, VERTICES_IN_CACHE))

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """Each ring's sign in the sum, and each polygon's area and that times its centroid."""

        def work(part: slice, rings: Rings, vertices: slice) -> tuple[Array, Array]:
            a = (rings.xy - self.boxes[part, :2].repeat(self.counts[part], axis=0)).T.copy()
            b = a.take(following(rings.starts), axis=1)
            areas, moments = ring_moments(a, b, rings.starts[:-1])
            senses = np.sign(areas) * np.where(rings.is_hole, -1, 1)
            by_ring = senses * np.vstack([areas, moments])
            return senses, np.add.reduceat(by_ring, np.flatnonzero(~rings.is_hole), 1)

        senses, moments = zip(*self._in_batches(work), strict=True)
        return np.concatenate(senses), np.hstack(moments).T

    @cached_property
    def sizes(self) -> Array:
        """Each polygon's area in the plane."""
        return self._moments[1][:, 0].clip(0)

    @cached_property
    def centres(self) -> Array:
        """Each polygon's centroid in the plane."""
        sizes = np.where(self.sizes > 0, self.sizes, np.inf)
        return self.boxes[:, :2] + self._moments[1][:, 1:] / sizes[:, None]

    @cached_property
    def edges(self) -> StripEdges:
        found = np.empty((len(StripEdges._fields), len(self.rings.xy)))
        senses = self._moments[0]

        def fill(part: slice, rings: Rings, vertices: slice) -> None:
            own, xy = found[:, vertices], rings.xy.T.copy()
            after = xy.take(following(rings.starts), axis=1)
            backwards = after[0] < xy[0]
            own[:2], own[2:4] = np.where(backwards, after, xy), np.where(backwards, xy, after)
            x0, y0, x1, y1, slope, side = own
            slope[:] = (y1 - y0) / np.where(x1 > x0, x1 - x0, np.inf)
            sense = senses[self._first_rings[part.start] : self._first_rings[part.stop]]
            side[:] = sense.repeat(np.diff(rings.starts)) * np.where(backwards, 1, -1)

        self._in_batches(fill)
        return StripEdges(*found)

    @cached_property
    def _strips(self) -> Strips:
        """Index the edges by strips so wide that an edge crosses about two."""
        edges, widths = self.edges, self.boxes[:, 2] - self.boxes[:, 0]
        lengths = np.add.reduceat(edges.x1 - edges.x0, self.starts)
        density = self.counts / np.where(lengths > 0, lengths, np.inf)
        count = (density * widths).astype(np.intp) + 1
        strips = Strips(np.cumsum(count) - count, count, density, *np.empty((3, 0)))

        def entries(part: slice, _: Rings, vertices: slice) -> tuple[Array, Array, Array]:
            polygon = np.arange(part.start, part.stop).repeat(self.counts[part])
            left, right = (self._strip(strips, polygon, x[vertices]) for x in (edges.x0, edges.x1))
            edge, strip = ranges(left, right + 1)
            order = np.argsort(strip, kind="stable")
            sizes = np.bincount(strip - strips.first[part][:1], minlength=count[part].sum())
            numbers = (edge[order] + vertices.start).astype(np.int32)  # which halves their memory
            return sizes.astype(np.int32), numbers, (strip == left[edge])[order]

        sizes, edge, is_new = map(np.concatenate, zip(*self._in_batches(entries), strict=True))
        return strips._replace(
            starts=np.append(0, np.cumsum(sizes, dtype=np.intp)), edges=edge, is_new=is_new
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

    def contain(self, polygon: Array, xy: Array) -> Array:
        """Whether each point is inside its polygon.

        It is if an odd number of edges pass above it, which needs no valid outline.
        """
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
