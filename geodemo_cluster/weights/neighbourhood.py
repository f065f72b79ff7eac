"""How to build weights, as plain data that a model can keep."""

from dataclasses import dataclass
from typing import Any

from ..checks import check_choice, check_number, check_whole
from ..errors import InputError
from .decay import MAX_POWER

BY_BORDER = ("queen", "rook", "length")
WIDE = ("all", "table")  # where distance and population count unless the user says otherwise
GIVEN = "given"  # weights that the caller built, and must build again for other areas
KINDS = ("all", "nearest", "radius", *BY_BORDER, "table", GIVEN)
UNNAMED = ""  # a population that came as an array, so that its field is unknown


@dataclass(frozen=True)
class Neighbourhood:
    """Who influences whom.

    Parameters
    ----------
    kind : {"all", "nearest", "radius", "queen", "rook", "length", "table"}
        All pairs; the nearest; those within a radius; those that touch, share an edge, or count
        by its length; or those in a table of distances.
    neighbours : int
        For "nearest".
    radius : float, optional
        For "radius", in kilometres, or in the coordinates' units if they have no CRS.
    distance_decay, population_power, border_power : float, optional
        By default 3, 1 and 0 for "all" and "table"; 0, 0 and 1 for "length"; otherwise 0.
    population : str, optional
        The field that `population_power` applies to. By default, the classifier's.
    id_field : str, optional
        The ids that tables of distances and flows use. By default, a data frame's index.
    order_field : str, optional
        Makes MIPFGWC and KFGC smooth one area at a time, in its order.
    distance_origin, distance_destination, distance_value : str, optional
        Fields of the table of distances, if they are not the obvious ones.
    has_flows : bool
        Whether a table of flows strengthens links. Passing one sets it.
    flow_origin, flow_destination, flow_value : str, optional
        Fields of that table.
    flow_power : float

    Examples
    --------
    >>> print(Neighbourhood("nearest", neighbours=8))
    the 8 nearest; distance decay 0; population power 0; border power 0
    """

    kind: str = "all"
    neighbours: int = 6
    radius: float | None = None
    distance_decay: float | None = None
    population_power: float | None = None
    border_power: float | None = None
    population: str | None = None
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

    def __post_init__(self) -> None:
        check_choice(self.kind, "The kind of neighbourhood", KINDS)
        check_whole(self.neighbours, "The number of neighbours (k)", 1)
        if self.kind == "radius" or self.radius is not None:
            check_number(self.radius, "The radius", 0, above=True)
        for power in (*self.powers, self.flow_power):
            check_number(power, "A decay or a power", 0, MAX_POWER)
        names = self.population, self.id_field, self.order_field
        if not all(
            isinstance(n, str | None) for n in names + self.distance_fields + self.flow_fields
        ):
            raise InputError("A neighbourhood's fields must be given by their names.")
        if not isinstance(self.has_flows, bool):
            raise InputError("has_flows must be True or False.")

    def __str__(self) -> str:
        if self.kind == GIVEN:
            return "weights built in Python"
        text = {
            "all": "all pairs",
            "nearest": f"the {self.neighbours} nearest",
            "radius": f"within {self.radius}",
            "queen": "areas that touch",
            "rook": "areas that share an edge",
            "length": "by the length of the shared border",
            "table": "a table",
        }[self.kind]
        a, b, c = self.powers
        text += f"; distance decay {a:g}; population power {b:g}; border power {c:g}"
        text += f"; flow power {self.flow_power:g}" if self.has_flows else ""
        return text + (f"; smoothed in the order of {self.order_field}" if self.order_field else "")

    @property
    def powers(self) -> list[float]:
        """The powers of distance, population and border length, with the defaults filled in."""
        wide = self.kind in WIDE
        given = self.distance_decay, self.population_power, self.border_power
        usual = 3 * wide, 1 * wide, 1 * (self.kind == "length")
        return [own if value is None else value for value, own in zip(given, usual, strict=True)]

    @property
    def distance_fields(self) -> tuple[str | None, ...]:
        return self.distance_origin, self.distance_destination, self.distance_value

    @property
    def flow_fields(self) -> tuple[str | None, ...]:
        return self.flow_origin, self.flow_destination, self.flow_value

    @property
    def fields(self) -> list[str]:
        """The areas' fields that it reads as numbers."""
        return list(filter(None, [self.population if self.powers[1] else None, self.order_field]))

    @classmethod
    def from_builder(
        cls, kind: str, population: object, decay: float, population_power: float, **more: Any
    ) -> "Neighbourhood":
        """The neighbourhood that repeats a builder's call. A data frame's column tells its name."""
        name = getattr(population, "name", None)
        return cls(
            kind,
            distance_decay=float(decay),
            population_power=float(population_power),
            population=None if population is None else name if isinstance(name, str) else UNNAMED,
            **more,
        )
