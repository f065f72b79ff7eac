"""Charts as inline SVG. They hold no text of the user's, and are None without matplotlib."""

import io
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array
from ..classification.colours import BASE_COLOURS, GREY
from ..compute import progress
from ..compute.libraries import installed
from ..evaluation.indices import cross_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK = "#39424e"
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "geodemo",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab2bd",
    "axes.labelcolor": INK,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "xtick.color": INK,
    "ytick.color": INK,
}
_STYLING = threading.Lock()  # matplotlib's settings are global


def chart(
    draw: Callable[["Axes"], object], x: str, y: str, size: tuple[float, float]
) -> str | None:
    """Make an SVG of what `draw` puts on a pair of axes. `x` and `y` label them."""
    if not installed("matplotlib"):
        return None
    progress.report()
    text = io.StringIO()
    with _STYLING, import_module("matplotlib").rc_context(STYLE):
        figure = import_module("matplotlib.figure").Figure(size)
        width, height = size
        axes = figure.add_axes((0.85 / width, 0.5 / height, 1 - 0.95 / width, 1 - 0.6 / height))
        axes.set(xlabel=x, ylabel=y)
        draw(axes)
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return "<svg" + text.getvalue().partition("<svg")[2]


def lines(
    series: Mapping[str, tuple[Array | Sequence[float], Array | Sequence[float]]],
    x: str,
    y: str,
    mark: float | None = None,
    size: tuple[float, float] = (4.4, 2.7),
) -> str | None:
    """Draw lines over whole numbers, with a vertical rule at `mark`."""

    def draw(axes: "Axes") -> None:
        if mark is not None:
            axes.axvline(mark, color=GREY, linewidth=6, alpha=0.5)
        for index, (label, (xs, ys)) in enumerate(series.items()):
            colour, marker = BASE_COLOURS[index % len(BASE_COLOURS)], "o" if len(xs) < 40 else ""
            axes.plot(xs, ys, color=colour, marker=marker, markersize=3.5, label=label)
        axes.locator_params(axis="x", integer=True)
        if len(series) > 1:
            axes.legend()

    return chart(draw, x, y, size)


def trade_off(
    curves: Mapping[str, Sequence[tuple[float, float, str]]], joined: bool = True
) -> str | None:
    """Draw explained variance against coherence, with a text beside each point."""

    def draw(axes: "Axes") -> None:
        for index, (label, points) in enumerate(curves.items()):
            xs, ys, _ = zip(*points, strict=True)
            axes.plot(
                xs,
                ys,
                "o-" if joined else "o",
                color=BASE_COLOURS[index % len(BASE_COLOURS)],
                markersize=5,
                label=label,
            )
            for x, y, text in points:
                rise = -11 if text.isalpha() else 4  # "learnt" lies close to a number
                axes.annotate(text, (x, y), (5, rise), textcoords="offset points", color=INK)
        axes.margins(0.12)
        if joined:
            axes.legend()

    return chart(draw, "Map smoothness", "Explained variance", (6.5, 3.8))


def histogram(values: Array, x: str) -> str | None:
    """Draw how many areas have each value from 0 to 1."""
    counts, edges = np.histogram(values[~np.isnan(values)], 25, (0, 1))
    return chart(
        lambda axes: axes.stairs(counts, edges, fill=True, color=BASE_COLOURS[0]),
        x,
        "Areas",
        (4.4, 2.7),
    )


def heat_map(correlations: Array) -> str | None:
    """Draw a matrix of correlations, from blue for -1 to orange for 1."""

    def draw(axes: "Axes") -> None:
        scale = import_module("matplotlib.colors").LinearSegmentedColormap
        colours = scale.from_list("", ["#0072b2", "white", "#e68200"])
        axes.imshow(correlations, colours, vmin=-1, vmax=1, interpolation="none")
        axes.set(xticks=[], yticks=[])

    return chart(draw, "Variables", "Variables", (7.5, 7.15))


def clustergram(labellings: Mapping[int, Array], scores: Array) -> str | None:
    """Draw each cluster's mean score at each number of clusters, joined by shared areas."""
    sizes = {c: np.bincount(labels, minlength=c) for c, labels in labellings.items()}
    means = {
        c: np.bincount(labels, scores, c) / sizes[c].clip(1) for c, labels in labellings.items()
    }

    def draw(axes: "Axes") -> None:
        segments, widths = [], []
        for a, b in pairwise(labellings):
            shares = cross_table(labellings[a], labellings[b], (a, b)) / len(scores)
            for i, j in np.argwhere(shares > 0.002):
                segments.append([(a, means[a][i]), (b, means[b][j])])
                widths.append(0.2 + 30 * shares[i, j])
        collection = import_module("matplotlib.collections").LineCollection
        axes.add_collection(
            collection(segments, linewidths=widths, color=BASE_COLOURS[0], alpha=0.4)
        )
        for c in labellings:
            axes.scatter([c] * c, means[c], 600 * sizes[c] / len(scores), BASE_COLOURS[1], zorder=3)
        axes.locator_params(axis="x", integer=True)

    return chart(draw, "Clusters", "Mean of the first principal component", (8.8, 4))


def lorenz(base: Array, outcome: Array) -> str | None:
    """Draw a Lorenz curve from cumulative shares."""

    def draw(axes: "Axes") -> None:
        axes.plot([0, 1], [0, 1], color=GREY)
        axes.fill_between(base, base, outcome, color=BASE_COLOURS[0], alpha=0.15)
        axes.plot(base, outcome, "o-", color=BASE_COLOURS[0], markersize=3)

    return chart(
        draw, "Share of what it is out of, lowest first", "Share of the outcome", (3.5, 3.2)
    )
