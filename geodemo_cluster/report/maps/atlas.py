"""All the views of some areas: the land and, where that hides them, the people and the cities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from string import ascii_uppercase

import numpy as np

from ...checks import Array
from ...classification.area_names import AreaNames
from ...compute import progress
from ...data.observations import Observations
from ...geometry.locations import Locations
from ...geometry.wkb import POINT, Paths, map_paths
from .area_map import AreaMap
from .cartogram import TILES, people_map
from .cities import City, find_cities, hides_people, land_under
from .land import Land, Layers
from .pictures import Label, MapFigure, MapPicture, without_overlaps
from .place_names import PlaceNames
from .projection import Projection
from .source import PathSource

NO_MARKS = np.empty((0, 2))
LABEL_RISE = 22  # pixels from the edge of a box to the middle of its name


@dataclass(frozen=True)
class Atlas:
    """Some areas as pixels, in each view that they need."""

    land: AreaMap
    people: AreaMap | None = None
    cities: Sequence[AreaMap] = ()

    @classmethod
    def from_points(
        cls, located: Locations, people: Array | None = None, strata: Array | None = None
    ) -> "Atlas | None":
        """Draw a dot for each area, or give None if no area has a place."""
        coords, lonlat, count = located.xy, located.lonlat, len(located.xy)
        paths = Paths(coords, np.ones(count, int), np.arange(count), np.full(count, POINT))
        layers = Layers(
            *(PathSource(lambda work: [work(paths)]), PathSource(lambda _: []), NO_MARKS, None),
            *(partial(Projection.for_points, lonlat=lonlat), coords),
            _weights(~np.isnan(coords[:, 0]), people),
        )
        return cls._from_land(Land.draw(layers, lonlat), people, strata, None, np.arange(count))

    @classmethod
    def from_observations(
        cls,
        observed: Observations,
        names: AreaNames | None = None,
        strata: Array | None = None,
        *,
        people: Array | None = None,
        shown: Array | None = None,
        on_top: Array | None = None,
        outlines: Sequence[Paths] = (),
        marks: Array = NO_MARKS,
    ) -> "Atlas | None":
        """Draw the areas of a table, or those marked as `shown`, or give None without shapes.

        The map of people is exact for `strata`, which should be what it will be coloured by.
        Where areas are too small to show them all, those with a higher number in `on_top` win.
        `outlines`, in the shapes' CRS, are traced in ink, and `marks` are points that get a
        square of it. Neither can be on a map of people, so with outlines there is none.
        """
        if (shapes := observed.areas.shapes) is None:
            return None
        shown = ~observed.unplaced & (True if shown is None else shown)
        people = observed.population if people is None else people
        area_of_row = np.where(np.append(shown, False)[observed.stand_ins], observed.stand_ins, -1)
        layers = Layers(
            PathSource(partial(map_paths, shapes=shapes.shapes), area_of_row),
            *(PathSource(lambda work: [*map(work, outlines)]), marks, on_top),
            *(partial(Projection.for_shapes, shapes), observed.coords, _weights(shown, people)),
        )
        land = Land.draw(layers, observed.lonlat)
        return cls._from_land(land, people, strata, names, observed.rows)

    @classmethod
    def _from_land(
        cls,
        land: Land | None,
        people: Array | None,
        strata: Array | None,
        names: AreaNames | None,
        rows: Array,
    ) -> "Atlas | None":
        if land is None:
            return None
        drawn, is_drawn = land.area_map, land.parts >= 0
        has_people = people is not None and bool((people[is_drawn] > 0).any())
        counts = np.nan_to_num(people if people is not None and has_people else 1.0) * is_drawn
        places = PlaceNames(names, rows, counts)
        parts = [np.flatnonzero(land.parts == k + 1) for k in range(len(drawn.far_boxes))]
        called = [places.of_part(areas) for areas in parts]
        far_labels = [
            (name, left + width / 2, top + height)
            for name, (top, left, height, width) in zip(called, drawn.far_boxes, strict=True)
        ]
        caption = "Far parts are in boxes, not to scale." * bool(parts)
        drawn = replace(drawn, caption=caption, far_names=_in_shares(far_labels, drawn.owners))
        if not hides_people(drawn, land.spots, counts):
            return cls(drawn)
        cities = find_cities(drawn, land.spots, counts, land.parts == 0)
        insets, short_names = _insets(land, cities, places)
        corners = [(city.middle[::-1] - city.reach).clip(0).astype(int) for city in cities]
        boxes = [(*c, *[int(2 * city.reach)] * 2) for c, city in zip(corners, cities, strict=True)]
        labels = [
            (letter, city.middle[0], city.middle[1] - city.reach - LABEL_RISE)
            for letter, city in zip(ascii_uppercase, cities, strict=False)
        ]
        drawn = replace(drawn, city_boxes=boxes, city_names=_in_shares(labels, drawn.owners))
        if len(land.layers.outlines.areas):
            return cls(drawn, None, insets)
        drawn = replace(drawn, caption=f"By land. {caption}".strip())
        owners = people_map(drawn.owners, land_under(drawn), land.spots, counts, strata)
        caption = "By people: each person has the same room."
        if not has_people:
            caption = "By areas: each has the same room, however small it is."
        tiled = replace(
            AreaMap(owners, may_outline=False, caption=caption),
            far_names=_middles(owners, called, parts, len(counts), under=True),
            city_names=_middles(owners, short_names, [c.heart for c in cities], len(counts)),
        )
        return cls(drawn, tiled, insets)

    def changed(self, change: Callable[[AreaMap], AreaMap]) -> "Atlas":
        """Change every view alike."""
        people = self.people and change(self.people)
        return Atlas(change(self.land), people, [*map(change, self.cities)])

    def without_cities(self) -> "Atlas":
        """Leave out the insets, and what marks them on the other views."""

        def plain(view: AreaMap) -> AreaMap:
            return replace(view, city_boxes=(), city_names=())

        return replace(self, cities=()).changed(plain)

    def figure(
        self,
        labels: Array,
        colours: Sequence[str],
        halved: bool = False,
        texts: Callable[[AreaMap], Sequence[Label]] = lambda _: (),
    ) -> MapFigure:
        """Give area i `colours[labels[i]]` in every view. `texts` gives more labels for a view."""

        def picture(view: AreaMap, columns: int) -> MapPicture:
            progress.report()
            drawn = view.picture(labels, colours, halved)
            wanted = [*drawn.labels, *texts(view)]
            return replace(drawn, labels=without_overlaps(wanted, drawn, columns, view.ink))

        cities = [picture(city, 3) for city in self.cities]
        people = picture(self.people, 2) if self.people else None
        return MapFigure(picture(self.land, 2 if people else 1), people, cities)


def _weights(shown: Array, people: Array | None) -> Array:
    """Weigh the shown areas half by their number, and half by their people."""
    people = np.nan_to_num(1.0 if people is None else people) * shown
    return shown / max(shown.sum(), 1) + people / (people.sum() or 1)


def _insets(land: Land, cities: list[City], places: PlaceNames) -> tuple[list[AreaMap], list[str]]:
    """Draw each city with its caption, and give the short names that mark them on other maps."""
    insets, short_names = [], []
    close_ups = land.close_ups([(city.middle, city.reach) for city in cities])
    # Letters, since clusters and regions have numbers.
    for letter, city, drawn in zip(ascii_uppercase, cities, close_ups, strict=False):
        caption, name = places.of_city(city)
        caption = f"{letter}. {caption}" if caption else f"City {letter}"
        insets.append(replace(drawn, caption=caption, far_boxes=[(0, 0, *drawn.owners.shape)]))
        short_names.append(f"{letter}. {name}" if name else letter)
    return insets, short_names


def _middles(
    owners: Array, texts: list[str], members: list[Array], count: int, under: bool = False
) -> list[Label]:
    """Put each text amid the pixels of its areas, or else `under` them, if they have any."""
    step = max(int(np.sqrt(owners.size / TILES) / 2), 1)
    rows, columns = np.nonzero(owners[::step, ::step] >= 0)
    areas, found = owners[::step, ::step][rows, columns], []
    for text, own in zip(texts, members, strict=True):
        if (is_own := np.bincount(own, minlength=count)[areas] > 0).any():
            x, y = (step * float(np.median(axis[is_own])) for axis in (columns, rows))
            bottom = step * float(np.quantile(rows[is_own], 0.9))  # but for a stray islet
            found.append((text, x, bottom + 2 * LABEL_RISE if under else y))
    return _in_shares(found, owners)


def _in_shares(labels: Sequence[Label], picture: Array) -> list[Label]:
    """Convert labels' places from pixels to shares of a picture's width and height."""
    height, width = picture.shape
    return [(text, float(x / width), float(y / height)) for text, x, y in labels]
