"""The distinct edges of some outlines, found by sorting, and the areas that hold each."""

from dataclasses import dataclass, fields

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import Sparse
from .outlines import Outlines, incidence

MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Vertices:
    """The distinct vertices of some outlines."""

    points: Array  # distinct, in an order that ignores the order of the areas
    of_point: Array  # for each point of the outlines
    owners: Sparse  # vertices by areas

    @classmethod
    def from_outlines(cls, outlines: Outlines) -> "Vertices":
        # One integer sorts several times faster than two coordinates.
        x_bits, y_bits = outlines.points.view(np.uint64).reshape(-1, 2).T
        keys = (x_bits ^ (x_bits >> np.uint64(32))) * MIXER
        keys = (keys ^ (keys >> np.uint64(29))) * MIXER + y_bits
        of_point, examples = _rank_keys(keys)
        if (outlines.points[examples][of_point] != outlines.points).any():
            of_point, examples = _rank_keys(outlines.points)
        shape = len(examples), outlines.n_areas
        owners = incidence(of_point, outlines.area[outlines.ring], shape)
        return cls(outlines.points[examples], of_point, owners)


@dataclass(frozen=True)
class Edges:
    """The distinct edges of some outlines, with a value for each in every field."""

    tail: Array  # vertices
    head: Array
    start: Array
    step: Array
    length: Array
    width: Array  # of the narrowest ring that holds it
    is_open: Array  # unless it has as many areas on its left as on its right
    owners: Sparse  # edges by areas

    @classmethod
    def from_outlines(cls, outlines: Outlines, vertices: Vertices) -> "Edges":
        tail, head = vertices.of_point, vertices.of_point[outlines.following]
        moves = tail != head
        tail, head, ring = tail[moves], head[moves], outlines.ring[moves]
        side = np.where(tail < head, 1, -1) * outlines.turn[ring]
        tail, head = np.minimum(tail, head), np.maximum(tail, head)
        edge, examples = _rank_keys(tail * len(vertices.points) + head)
        progress.report()
        tail, head = tail[examples], head[examples]
        start = vertices.points[tail]
        step = outlines.surface.step(start, vertices.points[head])
        width = np.full(len(examples), np.inf)
        np.minimum.at(width, edge, outlines.width[ring])
        return cls(
            tail,
            head,
            start,
            step,
            outlines.surface.length(start, step),
            width,
            np.bincount(edge, side) != 0,
            incidence(edge, outlines.area[ring], (len(examples), outlines.n_areas)),
        )

    def exposed(self, n_vertices: int) -> "Edges":
        """The open edges, and the closed ones that lead to one and so may divide an overlap."""
        is_exposed = np.zeros(n_vertices, dtype=bool)
        is_exposed[self.tail[self.is_open]] = is_exposed[self.head[self.is_open]] = True
        chosen = is_exposed[self.tail] | is_exposed[self.head]
        if chosen.all():
            return self
        return Edges(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def areas_of(self, edges: Array, rows: Array, n_rows: int) -> Sparse:
        """A table of rows by areas, marking those that hold any edge that is listed for a row."""
        held = self.owners[edges].tocoo()
        return incidence(rows[held.row], held.col, (n_rows, held.shape[1]))


def sole_owners(owners: Sparse) -> Array:
    """For each row of edges by areas, the area that holds it, or -1 where several do."""
    return np.where(np.diff(owners.indptr) == 1, owners.indices[owners.indptr[:-1]], -1)


def _rank_keys(keys: Array) -> tuple[Array, Array]:
    """The rank of each key among the distinct keys, and a position of each distinct key."""
    order = np.argsort(keys)
    ordered = keys[order]
    is_new = np.ones(len(keys), dtype=bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    ranks = np.empty(len(keys), dtype=np.int64)
    ranks[order] = np.cumsum(is_new) - 1
    return ranks, order[is_new]
