"""Areas, or connected groups of them, as the nodes of a graph that can be made coarser."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...checks import Array
from ...compute.libraries import Sparse, csgraph, sparse, sparse_from_entries


def group_sums(groups: Array, values: Array, count: int) -> Array:
    """The sums of the rows of `values` in each group."""
    n = len(groups)
    return sparse.csc_matrix((np.ones(n), groups, np.arange(n + 1)), (count, n)) @ values


def group_labels(labels: Array, groups: Array) -> Array:
    """The label that the nodes of each group share."""
    shared = np.empty(groups.max() + 1, np.intp)
    shared[groups] = labels
    return shared


def argmin_in_groups(groups: Array, values: Array) -> Array:
    """The position of the least value of each group that occurs, the first where several tie."""
    order = np.argsort(values, kind="stable")
    first = np.full(groups.max(initial=-1) + 1, -1)
    first[groups[order[::-1]]] = order[::-1]
    return first[first >= 0]


def sums_before(groups: Array, values: Array) -> Array:
    """For each value, the sum of the earlier ones in its group."""
    order = np.argsort(groups, kind="stable")
    running, ordered = np.cumsum(values[order]) - values[order], groups[order]
    before = np.empty(len(values))
    before[order] = running - running[np.searchsorted(ordered, ordered)]
    return before


def link_matrix(n: int, tails: Array, heads: Array, values: Array) -> Sparse:
    """A CSR matrix of links whose tails are in rising order."""
    starts = np.zeros(n + 1, np.int32)
    np.cumsum(np.bincount(tails, minlength=n), out=starts[1:])
    return sparse.csr_matrix((values, heads.astype(np.int32), starts), (n, n))


def connected_pieces(n: int, tails: Array, heads: Array) -> Array:
    """A number for each node's piece, from links whose tails are in rising order."""
    links = link_matrix(n, tails, heads, np.ones(len(tails)))
    return csgraph.connected_components(links, directed=False)[1].astype(np.intp)


def distinct_links(n: int, tails: Array, heads: Array, counts: Array) -> tuple[Array, Array, Array]:
    """Each pair of different nodes once, in rising order, with the sum of its counts."""
    apart = tails != heads
    ends = np.minimum(tails, heads)[apart], np.maximum(tails, heads)[apart]
    links = sparse_from_entries(counts[apart], *ends, (n, n)).tocoo()
    return links.row.astype(np.intp), links.col.astype(np.intp), links.data


@dataclass(frozen=True)
class Graph:
    """Nodes that each hold one area or more, and the links between them."""

    # For each node:
    sizes: Array  # areas
    means: Array  # (nodes, traits)
    amounts: Array
    # For each link, as `distinct_links` gives them:
    tails: Array
    heads: Array
    borders: Array  # links between areas that it stands for
    people: Array | None = None  # for each node, where a floor applies to a second amount

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def perimeters(self) -> Array:
        """The number of links between areas that leave each node."""
        ends = np.append(self.tails, self.heads)
        return np.bincount(ends, np.tile(self.borders, 2), len(self))

    def merged(self, groups: Array) -> "Graph":
        """A node for each group. Groups are numbered from 0, with none left out."""
        sizes = np.bincount(groups, self.sizes)
        means = group_sums(groups, self.means * self.sizes[:, None], len(sizes)) / sizes[:, None]
        links = distinct_links(len(sizes), groups[self.tails], groups[self.heads], self.borders)
        people = None if self.people is None else np.bincount(groups, self.people)
        return Graph(sizes, means, np.bincount(groups, self.amounts), *links, people)

    def subset(self, kept: Array) -> "Graph":
        """The nodes that a mask keeps, and the links among them."""
        links, number = kept[self.tails] & kept[self.heads], np.cumsum(kept) - 1
        ends = number[self.tails[links]], number[self.heads[links]]
        nodes = self.sizes[kept], self.means[kept], self.amounts[kept]
        people = None if self.people is None else self.people[kept]
        return Graph(*nodes, *ends, self.borders[links], people)

    def inside(self, labels: Array) -> Array:
        """Whether each link has both ends in one region."""
        return labels[self.tails] == labels[self.heads]

    def pieces(self, links: Array) -> Array:
        """The connected pieces that some links make: a mask, or positions in rising order."""
        return connected_pieces(len(self), self.tails[links], self.heads[links])
