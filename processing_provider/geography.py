"""From the geography parameters and the areas to weights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsWkbTypes

from ..geodemo_cluster import InputError, Note, weights
from ..geodemo_cluster.notes import counted
from ..geodemo_cluster.weights.base import check_dense_size
from ..geodemo_cluster.weights.borders.matching import Borders, find_borders
from ..geodemo_cluster.weights.borders.rings import read_rings
from .areas import Areas, Needs
from .job import Job
from .layers.pair_tables import read_pairs
from .parameters.data import INPUT
from .parameters.geography import (
    DISTANCE_TABLE,
    DISTANCES,
    FLOW_TABLE,
    FLOWS,
    NEIGHBOURHOOD,
    ORDER_FIELD,
)
from .parameters.kinds import Source
from .resources import tr

BY_BORDER = ("queen", "rook", "length")
WIDE = ("all", "table")  # where distance and population count unless the user says otherwise


@dataclass(frozen=True)
class Geography:
    """How to build weights. A saved model holds this. None is the neighbourhood's own value."""

    kind: str = "all"
    neighbours: int = 6
    radius: float | None = None
    distance_decay: float | None = None
    population_power: float | None = None
    border_power: float | None = None
    id_field: str | None = None
    order_field: str | None = None
    distance_origin: str | None = None
    distance_destination: str | None = None
    distance_value: str | None = None
    has_flows: bool = False
    flow_origin: str | None = None
    flow_destination: str | None = None
    flow_value: str | None = None
    flow_power: float = 1

    def overridden(self, job: Job) -> "Geography":
        """With whatever the user set."""
        given = NEIGHBOURHOOD.changed(job) | DISTANCES.changed(job) | FLOWS.changed(job)
        if job.has(DISTANCE_TABLE.name) and given.setdefault("kind", "table") != "table":
            raise InputError(
                tr("A table of distances is given, but another neighbourhood is chosen.")
            )
        if job.has(FLOW_TABLE.name):
            given["has_flows"] = True
        if job.has(ORDER_FIELD.name):
            given["order_field"] = ORDER_FIELD.value(job)
        result = replace(self, **given)
        result.check(job)
        return result

    def with_tables(self, job: Job) -> "Geography":
        """A saved model's, with the user's names for the fields that join its tables."""
        result = self.overridden(job)
        if (result.kind, result.has_flows) != (self.kind, self.has_flows):
            raise InputError(tr("The model was made without such a table, so leave it out."))
        return result

    def check(self, job: Job) -> None:
        for needed, table in ((self.kind == "table", DISTANCE_TABLE), (self.has_flows, FLOW_TABLE)):
            if needed and not job.has(table.name):
                raise InputError(
                    tr("These weights need '{}' [{}].").format(table.label, table.name)
                )
            if needed and not self.id_field:
                raise InputError(
                    tr("Choose the area id field [ID_FIELD], by which the table joins.")
                )
        if self.kind == "radius" and not self.radius:
            raise InputError(tr("Give a radius above 0 [RADIUS]."))

    def extend(self, needs: Needs, job: Job) -> Needs:
        source = INPUT.value(job)
        has_polygons = QgsWkbTypes.geometryType(source.wkb_type) == Qgis.GeometryType.Polygon
        if self.kind in BY_BORDER and not has_polygons:
            raise InputError(tr("Shared borders need polygons. Choose another neighbourhood."))
        if self.order_field:
            check_dense_size(len(source), tr("Smoothing in a given order"))
        return replace(
            needs,
            locations=True,
            outlines=needs.outlines
            or (has_polygons and (self.kind in BY_BORDER or bool(self.border_power))),
            numbers=(*needs.numbers, *filter(None, [self.order_field])),
            as_stored=(*needs.as_stored, *filter(None, [self.id_field])),
        )

    def _powers(self) -> list[float]:
        """Of distance, population and border length."""
        wide, given = (
            self.kind in WIDE,
            (self.distance_decay, self.population_power, self.border_power),
        )
        usual = 3 * wide, 1 * wide, 1 * (self.kind == "length")
        return [own if value is None else value for value, own in zip(given, usual, strict=True)]

    def __str__(self) -> str:
        reach = {"nearest": f"the {self.neighbours} nearest", "radius": f"within {self.radius}"}
        text = (
            reach.get(self.kind)
            or {"all": "all pairs", "table": "a table"}.get(self.kind)
            or f"borders ({self.kind})"
        )
        text += "; distance decay {:g}; population power {:g}; border power {:g}".format(
            *self._powers()
        )
        text += f"; flow power {self.flow_power:g}" if self.has_flows else ""
        return text + (f"; smoothed in the order of {self.order_field}" if self.order_field else "")

    def build(self, job: Job, areas: Areas, needs: Needs) -> weights.Weights:
        job.note(self._notes(areas, needs.population))
        wants_borders = self.kind in BY_BORDER or self.border_power
        borders = _borders(areas) if areas.outlines and wants_borders else None
        decay, population_power, border_power = self._powers()
        pulls: dict[str, Any] = {
            "population": areas.population,
            "distance_decay": decay,
            "population_power": population_power,
        }
        placed = {**pulls, "lonlat": areas.lonlat}
        built: weights.Weights
        if self.kind == "table":
            names = self.distance_origin, self.distance_destination, self.distance_value
            distances = self._matrix(
                job, areas, needs, DISTANCE_TABLE, names, weights.distance_matrix
            )
            built = weights.from_distances(distances, **pulls)
        elif self.kind == "nearest":
            built = weights.nearest(areas.coords, self.neighbours, **placed)
        elif self.kind == "radius":
            built = weights.within(areas.coords, self.radius or 0, **placed)
        elif self.kind == "all":
            built = weights.gravity(areas.coords, **placed)
        else:
            built = weights.contiguity(
                borders, self.kind, areas.coords, border_power=border_power, **placed
            )
        flows = None
        if self.has_flows:
            names = self.flow_origin, self.flow_destination, self.flow_value
            flows = self._matrix(job, areas, needs, FLOW_TABLE, names, weights.flow_matrix)
        boosting = borders if border_power and self.kind != "length" else None
        built = weights.with_interaction(built, boosting, flows, border_power, self.flow_power)
        return built.in_order(areas.numbers[self.order_field]) if self.order_field else built

    def _matrix(
        self, job: Job, areas: Areas, needs: Needs, table: Source, names: Any, join: Any
    ) -> Any:
        pairs, ids = (
            read_pairs(table.value(job), names, needs.no_data),
            areas.as_stored[str(self.id_field)],
        )
        matrix, notes = join(
            ids, pairs.origins, pairs.destinations, pairs.values, pairs.describe_row
        )
        job.note(notes)
        return matrix

    def _notes(self, areas: Areas, population_field: str | None) -> Iterator[Note]:
        unplaced = int(areas.unplaced.sum())
        if unplaced and self.kind != "table":
            text = tr("Classified from their attributes alone, for having no geometry: {}.")
            yield Note(
                "no_geometry", text.format(counted(unplaced, "area")), unplaced == len(areas)
            )
        if not areas.lonlat and unplaced < len(areas):
            yield Note("planar", tr("The layer has no CRS on the globe, so distances are planar."))
        if areas.population is not None and (empty := int(np.sum(areas.population == 0))):
            text = tr("Influencing nobody, since '{}' is zero or NULL there: {}.")
            yield Note(
                "no_population",
                text.format(population_field, counted(empty, "area")),
                empty == len(areas),
            )


def _borders(areas: Areas) -> Borders:
    rings = read_rings(areas.outlines)
    if areas.source.to_lonlat is not None:
        rings = replace(rings, xy=areas.source.to_lonlat(rings.xy))
    return find_borders(rings, areas.lonlat)
