"""The shapes of the flow chart."""

from dataclasses import dataclass

import numpy as np

from ..checks import Array

LEFT, RIGHT, HEIGHT = 300, 700, 420  # of the flow chart, in its own units
LABEL_HEIGHT = 15  # the least room for a label


@dataclass(frozen=True)
class Flows:
    """The shapes of a Sankey diagram, which its template draws."""

    height: float
    nodes: list[tuple[int, int, float, float]]  # the side, the group, its top and its height
    bands: list[tuple[int, int, str]]  # from, to, and an SVG path


def flows(table: Array, right_order: Array) -> Flows:
    """Lay out a Sankey diagram of a table whose rows flow to its columns."""
    sizes = table[:, right_order] * HEIGHT / (table.sum() or 1)
    tops, nodes, height = [], [], 0.0
    for side, (totals, groups) in enumerate(
        ((sizes.sum(axis=1), np.arange(len(table))), (sizes.sum(axis=0), right_order))
    ):
        rooms = np.where(totals > 0, totals.clip(LABEL_HEIGHT) + 5, 0)
        tops.append(np.cumsum(rooms) - (rooms + totals) / 2)
        height = max(height, rooms.sum())
        nodes += [(side, int(groups[k]), tops[-1][k], totals[k]) for k in np.flatnonzero(totals)]
    starts = tops[0][:, None] + np.cumsum(sizes, axis=1) - sizes
    ends, middle, bands = tops[1] + np.cumsum(sizes, axis=0) - sizes, (LEFT + RIGHT) // 2, []
    for i, j in np.argwhere(sizes > 0.05).tolist():
        a, b, size = starts[i, j], ends[i, j], sizes[i, j]
        there = f"M{LEFT} {a:.1f}C{middle} {a:.1f} {middle} {b:.1f} {RIGHT} {b:.1f}v{size:.2f}"
        back = f"C{middle} {b + size:.2f} {middle} {a + size:.2f} {LEFT} {a + size:.2f}z"
        bands.append((i, int(right_order[j]), there + back))
    return Flows(height, nodes, bands)
