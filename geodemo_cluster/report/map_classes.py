"""How the tools' outputs are coloured, both on a report's map and in a layer's style."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Array
from ..classification.colours import BASE_COLOURS, GREY, paled, palette
from ..classification.output_fields import OutputColumn
from ..notes import counted
from ..uses import Change, Lookalikes
from ..uses.markets.estimates import Estimates
from ..uses.regions.result import Regions

UNREMARKABLE = "#eeeeee"
SHORT_COLOUR = "#e66100"
DEMAND_BANDS = (  # of the demand index, after ColorBrewer's greens and blues
    ("#08589e", "Very high demand: index 150 or more", 150, 1e300),
    ("#2b8cbe", "High demand: 115 to 150", 115, 150),
    ("#7bccc4", "Average demand: 85 to 115", 85, 115),
    ("#ccebc5", "Low demand: 60 to 85", 60, 85),
    ("#f3f3c8", "Very low demand: under 60", 0, 60),
)
TARGET_COLOUR = "#e66100"
LIKENESS_COLOURS = {0.02: "#08306b", 0.05: "#2f7ebc", 0.1: "#94c4df", 0.25: "#d6e6f4"}  # by share
# From ColorBrewer's sequential schemes. The areas to doubt are darkest.
DOUBT_COLOURS = ("#feedde", "#fdbe85", "#fd8d3c", "#d94701", "#7f2704")
STABILITY_BREAKS = (0, 0.5, 0.7, 0.85, 0.95, 1)
REGION_TINT = 0.65  # of the palette's colours, so that borders and numbers show on them

# An output field, a comparison as SQL spells it, and a value, which is None for NULL.
Condition = tuple[str, str, float | str | None]
COMPARISONS: dict[str, Callable[[Array, Any], Array]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
    "IS NOT": lambda values, other: ~np.isnan(values) if other is None else values != other,
    "IS": lambda values, _: np.isnan(values),
}


@dataclass(frozen=True)
class MapClass:
    """One entry of a legend, for the rows that meet all of its conditions."""

    colour: str
    label: str
    conditions: Sequence[Condition]

    @property
    def stands_out(self) -> bool:
        """Whether its areas should lie on top, where there are too many to show them all."""
        return self.colour not in (UNREMARKABLE, GREY)


def class_of_rows(classes: Sequence[MapClass], columns: Sequence[OutputColumn]) -> Array:
    """Find the position of each row's class, or -1."""
    values = {column.name: column.values for column in columns}
    found = np.full(len(columns[0].values), -1)
    for position, each in enumerate(classes):
        met = [COMPARISONS[sign](values[field], value) for field, sign, value in each.conditions]
        found[np.all(met, axis=0)] = position
    return found


def market_classes(estimates: Estimates) -> list[MapClass]:
    """Class areas or wards by their demand, with those that are short of customers apart.

    The breaks are fixed, so a market in which all kinds of area buy alike has one colour.
    """
    classes, in_trade = [], ("expected", "IS NOT", None)
    if estimates.short.any():
        label = f"Short of customers, beyond chance ({int(estimates.short.sum()):,})"
        classes.append(MapClass(SHORT_COLOUR, label, [("short", "=", 1)]))
    for colour, label, low, high in DEMAND_BANDS:
        band = ("demand", ">", 0), ("demand_ix", ">=", low), ("demand_ix", "<", high)
        classes.append(MapClass(colour, label, [in_trade, ("short", "=", 0), *band]))
    classes.append(MapClass(UNREMARKABLE, "No possible customers", [in_trade, ("demand", "=", 0)]))
    outside = MapClass(GREY, "Outside the trade area, or no cluster", [("expected", "IS", None)])
    return [*classes[: None if np.any(estimates.demand == 0) else -1], outside]


def likeness_classes(found: Lookalikes) -> list[MapClass]:
    """Class the chosen areas apart, and the others by their rank."""
    classes = [MapClass(TARGET_COLOUR, "Chosen areas", [("target", "=", 1)])]
    ranked, reached = int(np.isfinite(found.similar).sum()), 0
    for share, colour in LIKENESS_COLOURS.items():
        if (last := round(share * ranked)) > reached:
            label = f"Most alike {share:.0%} (ranks {reached + 1:,} to {last:,})"
            ranks = ("rank", ">", reached), ("rank", "<=", last)
            classes.append(MapClass(colour, label, [("target", "=", 0), *ranks]))
            reached = last
    rest = MapClass(UNREMARKABLE, "Less alike", [("target", "=", 0), ("rank", ">", reached)])
    return [*classes, rest, *_null_class(found, "rank", found.similar, "Not ranked")]


def move_classes(found: Change) -> list[MapClass]:
    """Class the areas that moved by their new cluster, with near ties paler."""
    classes = []
    for k in found.later_order:
        group = found.later_groups[k]
        arrived = ("moved", "=", 1), ("after", "=", group.code)
        ties = int(np.sum((found.after == k) & (found.decisive == 0)))
        if clear := int(np.sum((found.after == k) & (found.moved == 1))) - ties:
            label = f"To {group.title} ({counted(clear, 'area')})"
            classes.append(MapClass(group.colour, label, [*arrived, ("decisive", "IS NOT", 0)]))
        if ties:
            how = "chance or a near tie" if found.has_counts else "a near tie"
            label, pale = f"To {group.code}, by {how} ({ties:,})", paled(group.colour, 0.4)
            classes.append(MapClass(pale, label, [*arrived, ("decisive", "=", 0)]))
    stayed = f"Stayed ({counted(int(np.sum(found.moved == 0)), 'area')})"
    classes.append(MapClass(UNREMARKABLE, stayed, [("moved", "=", 0)]))
    return classes + _null_class(found, "moved", found.moved, "Not compared")


def _null_class(
    found: Lookalikes | Change, field: str, values: Array, label: str
) -> list[MapClass]:
    """Make a grey class for the rows that lack a value, if there are any."""
    has_nulls = np.isnan(found.grouping.observed.for_all_rows(values)).any()
    return [MapClass(GREY, label, [(field, "IS", None)])] if has_nulls else []


def region_colours(regions: Regions) -> list[str]:
    """Return a colour for each region. If there are few, no two share one."""
    few = regions.n_regions <= len(BASE_COLOURS)
    numbers = range(regions.n_regions) if few else regions.colours.tolist()
    tints = [paled(colour, REGION_TINT) for colour in palette(max(numbers) + 1)]
    return [tints[number] for number in numbers]
