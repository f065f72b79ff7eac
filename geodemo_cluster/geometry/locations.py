"""What builders take as `coords`: an array, or shapes with a CRS and an index."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, cast

from numpy.typing import ArrayLike

from ..checks import Array, Frame, as_floats, index_of, is_frame
from ..errors import InputError
from .geoseries import GeoFrame, has_geometry, read_geoseries
from .ids import AreaIds
from .places import Places, as_points

Coords: TypeAlias = GeoFrame | ArrayLike
Population: TypeAlias = ArrayLike | str | None  # text names a column of the GeoDataFrame


@dataclass(frozen=True)
class Locations:
    """A point for each area, with the areas' ids if they have any."""

    xy: Array
    lonlat: bool
    ids: AreaIds | None = None

    @classmethod
    def from_coords(cls, coords: Coords, lonlat: bool | None) -> "Locations":
        """Locate an array or shapes.

        Shapes lie on the globe if their CRS does, unless `lonlat` is False.
        """
        if not has_geometry(coords):
            return cls(as_floats(coords, "coords"), bool(lonlat))
        shapes = read_geoseries(coords, lonlat)
        return cls(shapes.centroids(), shapes.to_lonlat is not None, AreaIds(list(shapes.ids)))

    def matched_to(self, ids: Sequence[Hashable] | None, other: str) -> "Locations":
        """The same locations in the order of `ids`. `other` names their owner in messages."""
        rows = self.ids.positions_of(ids, "the shapes", other) if self.ids else None
        return self if rows is None else replace(self, xy=self.xy[rows], ids=None)

    def places(self) -> Places:
        return Places.from_points(as_points(self.xy, self.lonlat))


def population_of(population: Population, areas: object, ids: AreaIds | None) -> ArrayLike | None:
    """The population in the order of `ids`, from a column's name, a series or an array."""
    if isinstance(population, str):
        if not is_frame(areas) or population not in areas.columns:
            raise InputError(
                f"The areas have no column '{population}' to take the population from."
            )
        population = areas[population]
    if ids is None or (index := index_of(population)) is None:
        return population
    rows = AreaIds(list(index), ids.binding).positions_of(ids.values, "the population", "the areas")
    return population if rows is None else cast(Frame, population).iloc[rows]
