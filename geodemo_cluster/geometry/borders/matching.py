"""Which areas share a border, and how long it is.

Identical edges with an area on each side settle most of a layer. The other, open, edges are cut
into pieces, and a piece borders the areas that cover it and the nearest one that runs beside it.
The length of a border is the mean of what its two sides find.
"""

from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import Sparse, sparse
from ...compute.sorting import ranges
from ..ids import AreaIds
from ..rings import Rings
from .cover import Cover
from .edge_contacts import ROUNDING, TOLERANCE, Contacts, find_contacts
from .edges import Edges, Vertices, sole_owners
from .outlines import Outlines, incidence
from .surfaces import FlatSurface, Globe

# Of the narrower area's width: the length that two corners find when they overlap by a sliver.
CORNER = 2 * TOLERANCE


@dataclass(frozen=True)
class Borders:
    """Which areas border which, as symmetric CSR matrices with nothing on the diagonal."""

    lengths: Sparse  # rook neighbours
    touching: Sparse  # queen neighbours, as ones
    ids: AreaIds | None = None


def find_borders(rings: Rings, lonlat: bool = False) -> Borders:
    """Find the borders between areas. With `lonlat`, degrees give lengths in kilometres."""
    outlines = Outlines.from_rings(rings, Globe() if lonlat else FlatSurface())
    progress.report(0.1)
    vertices = Vertices.from_outlines(outlines)
    progress.report(0.2)
    edges = Edges.from_outlines(outlines, vertices)
    progress.report(0.3)
    is_shared = ~edges.is_open & (np.diff(edges.owners.indptr) > 1)
    owners = edges.owners[is_shared]
    lengths = _border_lengths(owners, edges.length[is_shared], owners)
    touching = vertices.owners.T @ vertices.owners
    if edges.is_open.any():
        edges = edges.exposed(len(vertices.points))
        with progress.stage(0.4, 0.95):
            exact, loose, meeting = _along_open_edges(outlines, vertices, edges)
        lengths = _without_corners(lengths + exact, loose, outlines)
        touching = touching + meeting + (loose > 0)
    lengths = _symmetric(lengths)
    return Borders(lengths, (_symmetric(touching.astype(float) + lengths) > 0).astype(float))


@dataclass(frozen=True)
class _Pieces:
    """Edges cut wherever what lies beside them changes."""

    edge: Array
    middle: Array  # as a share of the edge
    share: Array
    of_stretch: tuple[Array, Array]  # the first piece of each stretch, and the one past its last

    @classmethod
    def cut(cls, contacts: Contacts) -> "_Pieces":
        # Edges laid end to end on a line of integers, so that one sort orders every cut.
        ticks = 2**44
        low, high, crossings = (
            np.searchsorted(contacts.edges, edge) * ticks + np.rint(place * ticks).astype(np.int64)
            for edge, place in [
                (contacts.edge, contacts.low),
                (contacts.edge, contacts.high),
                (contacts.crossed, contacts.crossed_at),
            ]
        )
        ends = np.arange(len(contacts.edges) + 1, dtype=np.int64) * ticks
        cuts = np.sort(np.concatenate([ends, low, high, crossings]))
        cuts = cuts[np.append(True, np.diff(cuts) > 0)]
        edge, start = np.divmod(cuts[:-1], ticks)
        share = np.diff(cuts) / ticks
        of_stretch = np.searchsorted(cuts, low), np.searchsorted(cuts, high)
        return cls(contacts.edges[edge], start / ticks + share / 2, share, of_stretch)


def _along_open_edges(outlines: Outlines, vertices: Vertices, edges: Edges) -> tuple[Sparse, ...]:
    """What each area finds on its open edges, as three tables of areas by areas.

    They hold exact lengths, where outlines coincide; loose lengths, across slivers and through
    overlaps; and meetings at a point.
    """
    meetings, cover = _Meetings(vertices, edges), Cover(outlines, edges.owners.indices)
    exact = loose = sparse.csr_matrix((outlines.n_areas,) * 2)
    for contacts in find_contacts(edges, outlines.surface):
        meetings.add(contacts)
        more_exact, more_loose = _lengths(contacts, edges, cover)
        exact, loose = exact + more_exact, loose + more_loose
    return exact, loose, meetings.table()


def _lengths(contacts: Contacts, edges: Edges, cover: Cover) -> tuple[Sparse, Sparse]:
    """The exact and the loose lengths along one block of edges."""
    pieces = _Pieces.cut(contacts)
    coinciding, beside = _nearest_beside(pieces, contacts, edges)
    is_open = edges.is_open[pieces.edge]
    edge = pieces.edge[is_open]
    owners = edges.owners[edge]
    middle = edges.start[edge] + pieces.middle[is_open] * edges.step[edge]
    exact = owners + coinciding[is_open]
    loose = (beside[is_open] + cover.areas_at(middle, sole_owners(owners))) > exact
    length = edges.length[edge] * pieces.share[is_open]
    return _border_lengths(owners, length, exact), _border_lengths(owners, length, loose)


class _Meetings:
    """Where edges cross, or a vertex of one area lies on an edge of another."""

    def __init__(self, vertices: Vertices, edges: Edges) -> None:
        self._vertices, self._edges = vertices, edges
        # Areas that meet exactly at a vertex were drawn together, so a gap beside it is meant.
        self._is_junction = np.diff(vertices.owners.indptr) > 1
        self._sure = sparse.csr_matrix((edges.owners.shape[1],) * 2, dtype=bool)
        self._across_gaps: list[tuple[Array, Sparse]] = []  # vertices, and the areas beside each

    def add(self, contacts: Contacts) -> None:
        vertex, on, is_exact = contacts.vertex, contacts.vertex_on, contacts.vertex_is_exact
        owners = self._edges.owners
        self._is_junction[vertex[is_exact]] = True
        self._sure += owners[contacts.crossed].T @ owners[contacts.crossed_by]
        self._sure += self._vertices.owners[vertex[is_exact]].T @ owners[on[is_exact]]
        unsure = ~self._is_junction[vertex]  # a later block may yet make it one
        distinct, row = np.unique(vertex[unsure], return_inverse=True)
        self._across_gaps.append((distinct, self._edges.areas_of(on[unsure], row, len(distinct))))

    def table(self) -> Sparse:
        """The meetings so far, as a table of areas by areas."""
        found = self._sure
        for vertex, beside in self._across_gaps:
            progress.report()
            kept = ~self._is_junction[vertex]
            found = found + self._vertices.owners[vertex[kept]].T @ beside[kept]
        return found


def _nearest_beside(pieces: _Pieces, contacts: Contacts, edges: Edges) -> tuple[Sparse, Sparse]:
    """Two tables of pieces by areas: the outlines that coincide, and the nearest beside."""
    stretch, piece = ranges(*pieces.of_stretch)
    along = (pieces.middle[piece] - contacts.low[stretch]) / (contacts.high - contacts.low)[stretch]
    gap = np.abs(contacts.low_gap[stretch] * (1 - along) + contacts.high_gap[stretch] * along)
    progress.report()
    least = np.full(len(pieces.edge), np.inf)
    np.minimum.at(least, piece, gap)
    is_nearest = gap <= least[piece] + ROUNDING * edges.width[pieces.edge[piece]]
    progress.report()
    coinciding, nearest = (
        edges.areas_of(contacts.beside[stretch[chosen]], piece[chosen], len(pieces.edge))
        for chosen in (contacts.is_exact[stretch], is_nearest)
    )
    return coinciding, nearest


def _without_corners(exact: Sparse, loose: Sparse, outlines: Outlines) -> Sparse:
    """Add the loose lengths to the exact, except where a contact is only the size of a corner."""
    width = np.zeros(outlines.n_areas)
    np.maximum.at(width, outlines.area, outlines.width)
    pairs = _symmetric(loose).tocoo()
    is_long = pairs.data > CORNER * np.minimum(width[pairs.row], width[pairs.col])
    is_border = incidence(pairs.row[is_long], pairs.col[is_long], pairs.shape)
    return exact + pairs.multiply(is_border + (_symmetric(exact) > 0))


def _border_lengths(owners: Sparse, length: Array, neighbours: Sparse) -> Sparse:
    """A table of areas by areas: the length of the lines that one holds and the other borders."""
    progress.report()
    return owners.T @ (sparse.diags(length, shape=(len(length),) * 2) @ neighbours)


def _symmetric(table: Sparse) -> Sparse:
    """The mean of `table` and its transpose, off the diagonal."""
    progress.report()
    upper = sparse.triu(table + table.T, k=1, format="csr") / 2
    return (upper + upper.T).tocsr()
