"""From a neighbourhood and the areas' shapes to weights."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..checks import Array, as_amounts
from ..compute.libraries import Sparse
from ..data.areas import Areas, AreasLike, as_areas
from ..data.observations import Observations
from ..data.pair_tables import read_pairs
from ..data.reading import contradicting_distances
from ..errors import InputError
from ..geometry.borders.matching import Borders, find_borders
from ..geometry.globe import on_globe
from ..geometry.places import as_points
from ..geometry.rings import read_rings
from ..notes import Note, counted
from .all_pairs import gravity
from .base import Weights, check_dense_size
from .interaction import contiguity, with_interaction
from .islands import island_notes
from .joining import NO_WAY, distance_matrix, flow_matrix
from .neighbourhood import BY_BORDER, GIVEN, UNNAMED, Neighbourhood
from .neighbours import nearest, within
from .tables import WeightsLike, as_weights, from_distances


class Geography:
    """The weights of some observed areas. Each neighbourhood's are built once.

    With `needs_links`, weights that link no two areas are refused.
    """

    def __init__(
        self,
        observed: Observations,
        flows: AreasLike | None = None,
        distances: AreasLike | None = None,
        given: WeightsLike | None = None,
        needs_links: bool = True,
    ) -> None:
        self._observed, self._given, self._needs_links = observed, given, needs_links
        self._flows, self._distances = (t if t is None else as_areas(t) for t in (flows, distances))
        self._built: dict[Neighbourhood, Weights] = {}
        self._tables: dict[object, Sparse] = {}

    def weights(self, neighbourhood: Neighbourhood) -> Weights:
        """The weights of a neighbourhood, or the caller's own if any were given."""
        if self._given is not None:
            neighbourhood = Neighbourhood(GIVEN)
            if neighbourhood not in self._built:
                self._built[neighbourhood] = self._aligned(self._given)
        elif neighbourhood not in self._built:
            check_neighbourhood(neighbourhood, self._observed.areas)
            built = self._built[neighbourhood] = self._build(neighbourhood)
            expected = None if neighbourhood.kind == "table" else ~self._observed.unplaced
            self._count_islands(built, neighbourhood, expected)
        return self._built[neighbourhood]

    def _aligned(self, supplied: WeightsLike) -> Weights:
        """The caller's weights, in the order of the observed areas."""
        areas, rows = self._observed.areas, self._observed.rows
        given = as_weights(supplied, areas.index)
        if given.n_areas != len(areas):
            raise InputError(f"The weights join {given.n_areas:,} areas, not {len(areas):,}.")
        given = given.restricted(rows, np.ones(len(rows)))
        self._count_islands(given, given.recipe, None)
        return given

    def _count_islands(self, built: Weights, recipe: Neighbourhood, among: Array | None) -> None:
        observed = self._observed
        observed.note(island_notes(built, recipe, observed.describe_row, among, self._needs_links))

    @cached_property
    def _borders(self) -> Borders:
        shapes, observed = self._observed.areas.shapes, self._observed
        rings = read_rings(shapes.shapes if shapes else [])
        if len(observed) < len(observed.areas):
            rings = rings.regrouped(observed.stand_ins, len(observed))
        if shapes and shapes.to_lonlat:
            rings = replace(rings, xy=on_globe(shapes.to_lonlat(rings.xy)))
        return find_borders(rings, observed.lonlat)

    def _build(self, recipe: Neighbourhood) -> Weights:
        observed, (decay, population_power, border_power) = self._observed, recipe.powers
        people = None
        if recipe.population and population_power:
            values, name = observed.numbers[recipe.population], f"Field '{recipe.population}'"
            people = as_amounts(values, len(observed), name, observed.describe_row)
            if self._needs_links and not people.any() and not observed.unplaced.all():
                raise InputError(
                    f"{name} is zero or NULL in every area, so no area would influence another. "
                    "Leave the population out or, if it comes from a join, check that the ids are "
                    "written alike on both sides, with their leading zeros."
                )
        observed.note(self._notes(recipe, people))
        pulls: dict[str, Any] = {
            "population": people,
            "distance_decay": decay,
            "population_power": population_power,
        }
        placed = {**pulls, "coords": observed.coords, "lonlat": observed.lonlat}
        built: Weights
        if recipe.kind == "table":
            table = self.distances(recipe)
            points, ids = as_points(observed.coords, observed.lonlat), self._ids(recipe)
            observed.note(contradicting_distances(table, points, lambda area: f"'{ids[area]}'"))
            built = from_distances(table, **pulls)
        elif recipe.kind == "nearest":
            built = nearest(k=recipe.neighbours, **placed)
        elif recipe.kind == "radius":
            built = within(radius=recipe.radius or 0, **placed)
        elif recipe.kind == "all":
            built = gravity(**placed)
        else:
            built = contiguity(self._borders, recipe.kind, border_power=border_power, **placed)
        flows = borders = None
        if recipe.has_flows:
            flows = self._matrix(recipe, self._flows, "flows", flow_matrix)
        if border_power and recipe.kind != "length" and observed.areas.has_polygons:
            borders = self._borders
        built = with_interaction(built, borders, flows, border_power, recipe.flow_power)
        return built.in_order(observed.numbers[recipe.order_field]) if recipe.order_field else built

    def distances(self, recipe: Neighbourhood) -> Sparse:
        """The table of distances as a matrix of the areas, by the fields that `recipe` names."""
        key = recipe.id_field, recipe.distance_fields
        if key not in self._tables:
            self._tables[key] = self._matrix(recipe, self._distances, "distances", distance_matrix)
        return self._tables[key]

    def _matrix(
        self,
        recipe: Neighbourhood,
        table: Areas | None,
        what: str,
        join: Callable[..., tuple[Sparse, list[Note]]],
    ) -> Sparse:
        """Read a table of distances or flows, and join it to the areas."""
        observed = self._observed
        if table is None:
            raise InputError(f"These weights need a table of {what}. Pass it as {what}=.")
        if not recipe.id_field and observed.areas.index is None:
            raise InputError(f"Name the areas' id field, by which the table of {what} joins.")
        names = recipe.flow_fields if what == "flows" else recipe.distance_fields
        reading = observed.reading.for_another_table(NO_WAY if what == "distances" else "")
        pairs = read_pairs(table, names, reading)
        matrix, notes = join(
            self._ids(recipe), pairs.origins, pairs.destinations, pairs.values, pairs.describe_row
        )
        observed.note(pairs.notes + notes)
        return matrix

    def _ids(self, recipe: Neighbourhood) -> list[object]:
        """The ids by which the tables of distances and flows name the areas."""
        observed = self._observed
        if recipe.id_field:
            return observed.stored(recipe.id_field)
        return list(observed.areas.index[observed.rows])

    def _notes(self, recipe: Neighbourhood, people: Array | None) -> Iterator[Note]:
        count, unplaced = len(self._observed), int(self._observed.unplaced.sum())
        if unplaced and recipe.kind != "table":
            text = "Classified from their attributes alone, for having no geometry"
            yield Note(
                "data_no_geometry", f"{text}: {counted(unplaced, 'area')}.", unplaced == count
            )
        if not self._observed.lonlat and unplaced < count:
            text = "No CRS places the layer on the Earth, so distances are in its own units."
            yield Note("planar", text)
        if people is not None and (empty := int(np.sum(people == 0))):
            text = (
                f"Given no influence on their neighbours, since '{recipe.population}' is 0 or NULL"
            )
            yield Note("data_no_population", f"{text}: {counted(empty, 'area')}.", empty == count)


def check_neighbourhood(neighbourhood: Neighbourhood, areas: Areas) -> None:
    """Refuse a neighbourhood that cannot be built for these areas."""
    if neighbourhood.kind == GIVEN:
        raise InputError(
            "The model's weights were built in Python in a way that it cannot repeat. Choose a "
            "neighbourhood or, in Python, pass weights=."
        )
    if neighbourhood.population == UNNAMED and neighbourhood.powers[1]:
        raise InputError(
            "The model's weights used a population that had no name. Choose the population field."
        )
    if neighbourhood.kind in BY_BORDER and not areas.has_polygons:
        raise InputError("Shared borders need polygons. Choose another neighbourhood.")
    if neighbourhood.order_field:
        check_dense_size(len(areas), "Smoothing in a given order")
