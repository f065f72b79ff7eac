"""The numbers whose spread within regions is to be least: scaled fields, and positions."""

from dataclasses import replace

import numpy as np

from ...checks import Array
from ...compute import progress
from ...compute.libraries import csgraph
from ...data.table import Table
from ...engine.scaling import fit_scaler
from ...errors import InputError
from ...notes import Note, counted, listed
from .bisection import bisect
from .graph import Graph, group_sums, link_matrix

BORROWING_ROUNDS = 3
LANDMARKS = 6
INERTIA, BORDER = 1, 0.5  # what plain regions cost at compactness 1, where the variance is 1


def scaled_fields(table: Table, scaling: str | None) -> tuple[Array, list[Note]]:
    """The fields that vary, each centred and scaled by its known values, with NaN where missing."""
    if not table.names:
        return table.values, []
    columns, flat, notes = [], [], []
    for name, column in zip(table.names, table.values.T, strict=True):
        progress.report()
        values, known = np.ascontiguousarray(column)[:, None], 1.0 * ~np.isnan(column)
        scaler = fit_scaler(values, known, np.array([True]), scaling) if known.any() else None
        if scaler and scaler.used.size:
            columns.append(scaler.scale(values))
        else:
            flat.append(f"'{name}'")
    if not columns:
        raise InputError(
            f"No field differs between areas: {listed(flat)}. Choose others, or none at all for "
            "regions that are simply compact."
        )
    if flat:
        text = f"Left out for being empty or the same in every area: {listed(flat)}."
        notes.append(Note("constant_fields", text, True))
    fields = np.hstack(columns)
    if incomplete := int(np.isnan(fields).any(axis=1).sum()):
        text = (
            f"Missing values in {counted(incomplete, 'area')}. Their neighbours' values stood in "
            "while regions were chosen, and count in no figure."
        )
        notes.append(Note("missing_values", text))
    return fields, notes


def positions(graph: Graph, points: Array) -> Array:
    """The points or, if they tell no areas apart, each area's steps from a few far-flung ones."""
    located = points[~np.isnan(points).any(axis=1)]
    if (located != located[:1]).any():
        return points
    links = link_matrix(len(graph), graph.tails, graph.heads, graph.borders)
    steps: list[Array] = []
    for _ in range(LANDMARKS + 1):
        farthest = np.min(steps, axis=0).argmax() if steps else 0
        steps.append(csgraph.dijkstra(links, directed=False, indices=farthest))
    return np.column_stack(steps[1:])


def with_traits(
    graph: Graph,
    fields: Array,
    points: Array,
    compactness: float,
    n_regions: int,
    rng: np.random.Generator,
) -> tuple[Graph, float]:
    """The graph with weighted fields and positions as its means, and the cost of a border link.

    Shape is measured against a plain division into as many regions, so that `compactness` means
    the same on any layer. Inertia grows with its square, so a low setting only smooths borders.
    """
    plain = bisect(graph, graph.sizes, n_regions, rng)
    fields, points = _fill_missing(graph, fields), _fill_missing(graph, points)
    progress.report()
    likeness = (1 - compactness) / (np.einsum("ij,ij->", fields, fields) or 1)
    inertia = (
        compactness**2
        * INERTIA
        / (_squares_within(points, plain) or _squares_within(points, 0 * plain) or 1)
    )
    traits = np.hstack([fields * np.sqrt(likeness), points * np.sqrt(inertia)])
    border = int(np.count_nonzero(~graph.inside(plain))) or 1
    return replace(graph, means=traits), compactness * BORDER / border


def region_means(values: Array, labels: Array) -> Array:
    """Each region's mean of the known values, or NaN where it has none."""
    known, count = ~np.isnan(values), labels.max() + 1
    counts = group_sums(labels, 1.0 * known, count)
    return group_sums(labels, np.where(known, values, 0), count) / np.where(counts, counts, np.nan)


def _squares_within(values: Array, labels: Array) -> float:
    """The sum of squared distances from the regions' means."""
    return float(np.nansum((values - region_means(values, labels)[labels]) ** 2))


def _fill_missing(graph: Graph, values: Array) -> Array:
    """Centred values, each gap filled with the neighbours' mean or, far from any, the layer's."""
    progress.report()
    values = values - region_means(values, np.zeros(len(values), np.intp))
    links = link_matrix(len(graph), graph.tails, graph.heads, graph.borders)
    rows = np.flatnonzero(np.isnan(values).any(axis=1))
    links = (links + links.T).tocsr()[rows]
    for _ in range(BORROWING_ROUNDS if rows.size else 0):
        known = ~np.isnan(values)
        counts = links @ known
        borrowed = links @ np.where(known, values, 0) / np.where(counts, counts, np.nan)
        values[rows] = np.where(known[rows], values[rows], borrowed)
    return np.nan_to_num(values, copy=False)
