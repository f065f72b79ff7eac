"""The maps at the head of the tools' reports, with their labels and their legends."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..classification.area_names import AreaNames
from ..classification.assignment import Assignment
from ..classification.colours import GREY
from ..classification.scheme import Scheme
from ..data.observations import Observations
from ..geometry.wkb import map_paths
from ..uses import Catchments, Change, Lookalikes, Market
from ..uses.classified import shapes_of
from ..uses.markets.estimates import Estimates
from ..uses.regions.from_table import TableRegions
from .map_classes import DOUBT_COLOURS, STABILITY_BREAKS, MapClass, class_of_rows, market_classes
from .maps import INK, LABEL_RISE, SWATCH, AreaMap, Atlas, Label, MapFigure

RARE = 0.01  # of the areas; a smaller class lies above even the others that stand out
MAX_NUMBERED_REGIONS = 200
MAX_NAMED_UNITS = 30
HIDDEN_BY_A_NAME = 100  # pixels across


def names_of(observed: Observations, scheme: Scheme | None) -> AreaNames:
    """Find the fields that name some areas and their places."""
    return AreaNames.from_areas(observed.areas, spared=observed.numbers).placed(scheme)


def classes_map(found: Lookalikes | Change, classes: Sequence[MapClass]) -> MapFigure | None:
    """Colour each area by its class. Areas without shapes give no map."""
    observed = found.grouping.observed
    positions = class_of_rows(classes, found.columns())[observed.rows]
    stands_out = np.array([False, *(each.stands_out for each in classes)])
    is_rare = np.bincount(positions + 1, minlength=len(stands_out)) < RARE * len(positions)
    on_top, names = stands_out * (1 + is_rare), names_of(observed, found.grouping.scheme)
    atlas = Atlas.from_observations(observed, names, positions, on_top=on_top[positions + 1])
    if atlas is None:
        return None
    figure = atlas.figure(positions + 1, [GREY, *(each.colour for each in classes)])
    return replace(figure, legend=[(each.colour, each.label) for each in classes])


def market_maps(found: Market) -> tuple[MapFigure | None, MapFigure | None]:
    """Draw the trade area's demand and shortfalls: by area, and by the summary's units if any."""
    observed, areas = found.grouping.observed, found.estimates
    atlas = Atlas.from_observations(
        observed,
        names_of(observed, found.grouping.scheme),
        class_of_rows(market_classes(areas), areas.columns(float)),
        shown=found.in_trade_area,
        on_top=areas.short * 1,
        marks=found.sites,
    )
    if atlas is None:
        return None, None
    if found.by_unit is None:
        return _market_map(atlas, areas), None
    units, sums = found.by_unit.units, found.by_unit.estimates
    short = [k for k in np.argsort(-sums.gaps).tolist() if sums.short[k]]
    by_unit = atlas.without_cities().changed(lambda view: view.merged(units.of_area))
    names = {k: str(units.names[k]) for k in short[:MAX_NAMED_UNITS]}
    return _market_map(atlas, areas), _market_map(by_unit, sums, names)


def _market_map(
    atlas: Atlas, estimates: Estimates, names: dict[int, str] | None = None
) -> MapFigure:
    """Colour a map by demand, with a legend of the classes that it shows."""
    classes, land = market_classes(estimates), atlas.land
    positions = class_of_rows(classes, estimates.columns(float))
    colours = [GREY, *(each.colour for each in classes)]
    figure = atlas.figure(
        positions + 1, colours, texts=lambda view: _labels(view, names, HIDDEN_BY_A_NAME)
    )
    views = filter(None, [land, atlas.people, *atlas.cities])
    shown = np.unique(np.concatenate([positions[np.flatnonzero(view.sizes)] for view in views]))
    legend = [(classes[k].colour, classes[k].label) for k in shown if k >= 0]
    has_sites = land.ink is not None and land.ink.any()
    return replace(figure, legend=legend + [(INK, "Your sites")] * bool(has_sites))


def _labels(view: AreaMap, names: dict[int, str] | None, min_side: int = 0) -> list[Label]:
    """Put names inside the areas that a view shows, or under those narrower than `min_side`."""
    middles, found = view.middles() if names else {}, []
    for k, name in (names or {}).items():
        if k in middles:
            (x, y), side = middles[k], float(np.sqrt(view.sizes[k]))
            drop = side / 2 + LABEL_RISE if side < min_side else 0
            found.append((name, x, y + drop / len(view.owners)))
    return found


def stability_map(found: Assignment, kept: Array) -> MapFigure | None:
    """Shade each area by the share of refits in which it `kept` its cluster."""
    bands = np.where(np.isnan(kept), -1, np.searchsorted(STABILITY_BREAKS[1:-1], kept))
    atlas = Atlas.from_observations(found.observed, names_of(found.observed, found.scheme), bands)
    return atlas.figure(bands + 1, [GREY, *DOUBT_COLOURS[::-1]]) if atlas else None


def catchments_map(found: Catchments, names: Sequence[str]) -> MapFigure | None:
    """Draw the catchments' outlines, and any `names`, over the areas that they reach."""
    grouping, zones = found.grouping, found.circles or shapes_of(found.sites)
    observed, plane, groups = grouping.observed, grouping.plane, grouping.groups
    outlines = map_paths(
        lambda paths: replace(paths, xy=plane.reproject(paths.xy, zones)), zones.shapes
    )
    is_reached = np.bincount(found.reached, minlength=len(observed)) > 0
    atlas = Atlas.from_observations(
        observed, names_of(observed, grouping.scheme), shown=is_reached, outlines=outlines
    )
    if atlas is None:
        return None
    figure = atlas.figure(
        grouping.labels + 1,
        [GREY, *(group.colour for group in groups)],
        texts=lambda view: [(names[k], *xy) for k, xy in view.outline_middles.items() if names],
    )
    return replace(figure, legend=[(group.colour, group.title) for group in groups])


def regions_map(found: TableRegions, colours: Sequence[str]) -> MapFigure | None:
    """Draw the regions with their borders and numbers, and hatch those that miss a limit."""
    regions, placed, people = found.regions, found.placed, found.observed.population
    if people is not None:
        people = np.nan_to_num(found.observed.for_all_rows(people))[placed.rows]
    names = names_of(found.observed, None)
    if (atlas := Atlas.from_observations(placed, names, regions.labels, people=people)) is None:
        return None
    atlas = atlas.changed(lambda view: view.merged(regions.labels).with_borders(regions.outside))
    count = regions.n_regions
    is_small = np.pad(atlas.land.sizes, (0, count)) < SWATCH**2
    if not any(is_small[np.flatnonzero(city.sizes)].any() for city in atlas.cities):
        atlas = atlas.without_cities()
    numbers = {k: str(k + 1) for k in range(count)} if count <= MAX_NUMBERED_REGIONS else None
    return atlas.figure(np.arange(count), colours, texts=lambda view: _labels(view, numbers))
