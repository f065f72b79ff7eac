"""The gains chart, the chart of likeness, and the shapes of the flow chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array
from ..classification.colours import BASE_COLOURS, GREY
from .charts import chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEFT, RIGHT, HEIGHT = 300, 700, 420  # of the flow chart, in its own units
LABEL_HEIGHT = 15  # the least room for a label


def gains(base: Array, actual: Array, colours: Sequence[str]) -> str | None:
    """Draw a gains chart from cumulative per cents, with each cluster's stretch in its colour."""
    x, y = np.append(0, base), np.append(0, actual)

    def draw(axes: "Axes") -> None:
        axes.plot([0, 100], [0, 100], color=GREY, linestyle="--")
        axes.fill_between(x, x, y, color=GREY, alpha=0.25, linewidth=0)
        for k, colour in enumerate(colours):
            axes.plot(x[k : k + 2], y[k : k + 2], color=colour, linewidth=4, solid_capstyle="butt")

    return chart(
        draw, "Per cent of possible customers, best clusters first", "Per cent reached", (4.4, 3.4)
    )


def likeness(similar: Array, cut: float) -> str | None:
    """Draw how many areas have each likeness, with a rule at `cut`."""
    counts, edges = np.histogram(similar[~np.isnan(similar)], 40, (0, 100))

    def draw(axes: "Axes") -> None:
        axes.stairs(counts, edges, fill=True, color=BASE_COLOURS[0])
        axes.axvline(cut, color=BASE_COLOURS[1])

    return chart(draw, "Likeness", "Areas", (4.4, 2.7))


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
