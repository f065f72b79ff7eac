"""Naming a map's cities and far parts from the fields of the areas in them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from ...checks import Array
from ...classification.area_names import MAX_FIELDS_TRIED, AreaNames
from ...classification.output_fields import find_output_field
from ...classification.subdivision import format_code
from .cities import City

CODE = re.compile(r"\S*\d\S*")  # as in "Leeds 045A"
MIN_INSIDE = 0.7  # of a name's people; with fewer it is a state, or a name found all over the map


@dataclass(frozen=True)
class Naming:
    """The different texts of a field, and each area's position among them."""

    texts: list[str]
    of_area: Array

    @classmethod
    def of(cls, cells: Sequence[object], spell: Callable[[object], str]) -> "Naming":
        found: dict[str, int] = {}
        numbers = {cell: found.setdefault(spell(cell), len(found)) for cell in dict.fromkeys(cells)}
        return cls(list(found), np.fromiter(map(numbers.__getitem__, cells), int))

    def leader(self, city: City, people: Array) -> tuple[str, bool, bool]:
        """Find the text at a city's heart, and whether it lies in the city and holds most of it."""
        totals, inside, heart = (
            np.bincount(self.of_area[chosen], people[chosen], len(self.texts))
            for chosen in (slice(None), city.areas, city.heart)
        )
        k = int(heart.argmax())
        return self.texts[k], inside[k] > MIN_INSIDE * totals[k], inside[k] > inside.sum() / 2


class PlaceNames:
    """Names the parts of a map: from the field of places, or else from the areas' own names."""

    def __init__(self, names: AreaNames | None, rows: Array, people: Array) -> None:
        self._names, self._rows, self._people = names, rows, people

    def of_city(self, city: City) -> tuple[str, str]:
        """Give a city's caption and its short name. Both are empty if no field can name it."""
        place, is_local, is_most = self._places.leader(city, self._people)
        if place and is_local:
            for unit in () if is_most else self._larger_units:  # as London is for its boroughs
                if all(found := unit.leader(city, self._people)):
                    return found[0], found[0]
            return "Around " * (not is_most) + place, place
        name, is_local, is_most = self._own_names.leader(city, self._people)
        if name and is_local:
            return "Around " * (not is_most) + name + f", {place}" * (place not in name), name
        return f"In {place}" * bool(place), place

    def of_part(self, areas: Array) -> str:
        """Name the one or two places that the areas of a far part lie in."""
        wider = ""
        for naming in self._namings():
            found = np.unique(naming.of_area[areas])
            text = " and ".join(filter(None, (naming.texts[k] for k in found[:2])))
            if text and len(found) <= 2:
                if len(areas) > np.bincount(naming.of_area)[found].sum() / 2:
                    return text
                wider = wider or f"Part of {text}" * (naming is self._places)
        return wider

    def _namings(self) -> Iterator[Naming]:
        yield self._places
        yield self._own_names

    @cached_property
    def _places(self) -> Naming:
        return self._naming(self._names.places() if self._names else None, format_code)

    @cached_property
    def _own_names(self) -> Naming:
        return self._naming(self._names.names() if self._names else None, _without_codes)

    @cached_property
    def _larger_units(self) -> list[Naming]:
        """The other fields of text in which each place has one value."""
        if (names := self._names) is None:
            return []
        areas, places, found = names.areas, self._places.of_area, []
        known = names.id_field, names.name_field, names.place_field
        fields = (f for f in areas.fields if f not in known and areas.is_text(f))
        for field in islice((f for f in fields if not find_output_field(f)), MAX_FIELDS_TRIED):
            cells = areas.labels(field)
            if len(set(cells)) < len(self._places.texts):
                unit, of_place = self._naming(cells, _without_codes), np.zeros(places.max() + 1)
                of_place[places] = unit.of_area
                found += [unit] * np.array_equal(of_place[places], unit.of_area)
        return found

    def _naming(self, cells: Sequence[object] | None, spell: Callable[[object], str]) -> Naming:
        if cells is None:
            return Naming([""], np.zeros(len(self._rows), int))
        whole = Naming.of(cells, spell)
        return Naming(whole.texts, whole.of_area[self._rows])


def _without_codes(cell: object) -> str:
    return CODE.sub("", format_code(cell)).strip(" ,:-")
