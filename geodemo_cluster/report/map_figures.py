"""The map at the head of a tool's report: a picture, with its labels and its legend."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..classification.colours import GREY
from ..data.observations import Observations
from ..geometry.wkb import map_paths
from ..uses import Catchments, Change, Lookalikes, Market
from ..uses.classified import shapes_of
from ..uses.markets.estimates import Estimates
from ..uses.regions.from_table import TableRegions
from .map_classes import DOUBT_COLOURS, STABILITY_BREAKS, MapClass, class_of_rows, market_classes
from .maps import INK, OUTLINED_FROM, AreaMap

Legend = Sequence[tuple[str, str]]  # colours and their meanings
Label = tuple[str, float, float]  # a text, and its middle as shares of the map's width and height
RARE = 0.01  # of the areas; a smaller class lies above even the others that stand out
MAX_NUMBERED_REGIONS = 200
MAX_NAMED_UNITS = 30
MAX_LABEL_LENGTH = 30
SHOWN_WIDTH, SHOWN_HEIGHT = 1030, 640  # the most screen pixels that the page gives a map
LETTER_WIDTH, LINE_HEIGHT = 7.5, 15  # of a label, in those pixels


@dataclass(frozen=True)
class HeadMap:
    """A drawn map. Its labels are text, which the page lays over the picture."""

    area_map: AreaMap
    png: bytes
    labels: Sequence[Label] = ()
    legend: Legend = ()


def classes_map(found: Lookalikes | Change, classes: Sequence[MapClass]) -> HeadMap | None:
    """Colour each area by its class. Areas without shapes give no map."""
    observed = found.grouping.observed
    positions = class_of_rows(classes, found.columns())[observed.rows]
    stands_out = np.array([False, *(each.stands_out for each in classes)])
    is_rare = np.bincount(positions + 1, minlength=len(stands_out)) < RARE * len(positions)
    on_top = (stands_out * (1 + is_rare))[positions + 1]
    if (area_map := AreaMap.from_observations(observed, on_top=on_top)) is None:
        return None
    png = area_map.png(positions + 1, [GREY, *(each.colour for each in classes)])
    return HeadMap(area_map, png, legend=[(each.colour, each.label) for each in classes])


def market_maps(found: Market) -> tuple[HeadMap | None, HeadMap | None]:
    """Draw the trade area's demand and shortfalls: by area, and by the summary's units if any."""
    observed, inside = found.grouping.observed, found.in_trade_area
    if (shapes := observed.areas.shapes) is None:
        return None, None
    owners = np.where(inside[observed.stand_ins], observed.stand_ins, -1)
    on_top, coords = found.estimates.short * 1, observed.coords[inside]
    area_map = AreaMap.from_shapes(shapes, owners, coords, on_top=on_top, marks=found.sites)
    if area_map is None:
        return None, None
    by_area = _market_map(area_map, found.estimates)
    if found.by_unit is None:
        return by_area, None
    units, estimates = found.by_unit.units, found.by_unit.estimates
    owners = np.append(units.of_area, -1)[area_map.owners]
    sizes = np.bincount(owners[owners >= 0])
    is_outlined = bool(sizes.any() and np.median(sizes[sizes > 0]) >= OUTLINED_FROM)
    unit_map = replace(area_map, owners=owners, is_outlined=is_outlined)
    middles = unit_map.middles() if estimates.short.any() else {}
    named = [k for k in np.argsort(-estimates.gaps).tolist() if estimates.short[k] and k in middles]
    labels = [(str(units.names[k]), *middles[k]) for k in named[:MAX_NAMED_UNITS]]
    return by_area, replace(
        _market_map(unit_map, estimates), labels=_without_overlaps(labels, unit_map, unit_map.ink)
    )


def _market_map(area_map: AreaMap, estimates: Estimates) -> HeadMap:
    """Colour a map by demand, with a legend of the classes that it shows."""
    classes = market_classes(estimates)
    positions = class_of_rows(classes, estimates.columns(float))
    png = area_map.png(positions + 1, [GREY, *(each.colour for each in classes)])
    is_drawn = np.bincount(area_map.owners.ravel() + 1, None, len(positions) + 1)[1:] > 0
    shown = (classes[k] for k in np.unique(positions[is_drawn & (positions >= 0)]))
    legend = [(each.colour, each.label) for each in shown]
    has_sites = area_map.ink is not None and area_map.ink.any()
    return HeadMap(area_map, png, legend=legend + [(INK, "Your sites")] * bool(has_sites))


def stability_map(observed: Observations, kept: Array) -> HeadMap | None:
    """Shade each area by the share of refits in which it `kept` its cluster."""
    if (area_map := AreaMap.from_observations(observed)) is None:
        return None
    bands = np.where(np.isnan(kept), -1, np.searchsorted(STABILITY_BREAKS[1:-1], kept))
    return HeadMap(area_map, area_map.png(bands + 1, [GREY, *DOUBT_COLOURS[::-1]]))


def catchments_map(found: Catchments, names: Sequence[str]) -> HeadMap | None:
    """Draw the catchments' outlines, and any `names`, over the areas that they reach."""
    grouping, zones = found.grouping, found.circles or shapes_of(found.sites)
    owners, plane = grouping.observed.stand_ins, grouping.plane
    outlines = map_paths(
        lambda paths: replace(paths, xy=plane.reproject(paths.xy, zones)), zones.shapes
    )
    area_map = AreaMap.from_shapes(
        grouping.shapes,
        np.where(np.isin(owners, found.reached), owners, -1),
        grouping.observed.coords[found.reached],
        outlines,
    )
    if area_map is None:
        return None
    groups = grouping.groups
    png = area_map.png(grouping.labels + 1, [GREY, *(group.colour for group in groups)])
    middles = area_map.outline_middles if names else {}
    labels = [(names[row], x, y) for row, (x, y) in middles.items()]
    legend = [(group.colour, group.title) for group in groups]
    return HeadMap(area_map, png, _without_overlaps(labels, area_map), legend)


def regions_map(found: TableRegions, colours: Sequence[str]) -> HeadMap | None:
    """Draw the regions with their borders and numbers, and hatch those that miss a limit."""
    shapes, count = found.placed.areas.shapes, found.regions.n_regions
    if shapes is None:
        return None
    area_map = AreaMap.from_shapes(shapes, found.row_labels, found.placed.coords)
    if area_map is None:
        return None
    png = area_map.with_borders(hatched=found.regions.outside).png(np.arange(count), colours)
    middles = area_map.middles() if count <= MAX_NUMBERED_REGIONS else {}
    labels = [(str(region + 1), x, y) for region, (x, y) in middles.items()]
    return HeadMap(area_map, png, _without_overlaps(labels, area_map))


def _without_overlaps(
    labels: Iterable[Label], area_map: AreaMap, spared: Array | None = None
) -> list[Label]:
    """Move a label by a line if it would cover an earlier one, or else leave it out.

    It also moves to cover fewer of the `spared` pixels.
    """
    height, width = area_map.owners.shape
    scale = min(SHOWN_WIDTH / width, SHOWN_HEIGHT / height)
    letter, line = LETTER_WIDTH / (scale * width), LINE_HEIGHT / (scale * height)
    rows, columns = np.nonzero(spared) if spared is not None else np.empty((2, 0))
    placed: list[Label] = []
    for text, x, y in labels:
        if not text:
            continue
        text = text if len(text) <= MAX_LABEL_LENGTH else text[: MAX_LABEL_LENGTH - 1] + "…"
        rivals = [b for other, a, b in placed if abs(a - x) < letter * len(text + other) / 2]
        beside = rows[abs(columns / width - x) < letter * len(text) / 2] / height
        tries = (y, y + line, y - line)
        hidden = [np.sum(abs(beside - each) < line / 2) for each in tries]
        for tried in (tries[k] for k in np.argsort(hidden, kind="stable")):
            if all(abs(tried - rival) > 0.99 * line for rival in rivals):
                placed.append((text, x, tried))
                break
    return placed
