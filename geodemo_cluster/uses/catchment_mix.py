"""Catchments: how many people live near each site, and in which clusters."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array, check_number
from ..classification.assignment import code_column
from ..classification.output_fields import OutputColumn
from ..compute import progress
from ..compute.libraries import sparse_from_entries
from ..data.areas import Areas, AreasLike, as_areas
from ..docstrings import documented
from ..errors import InputError
from ..geometry.geoseries import GeoShapes
from ..geometry.overlay.circles import MAX_RADIUS_KM, circles
from ..geometry.overlay.plane import Plane
from ..geometry.overlay.shares import overlap_shares
from ..geometry.wkb import LINE, POINT, SHELL
from ..notes import Note
from .classified import Classified, Grouping, classified, path_kinds, shapes_of
from .tables import PARAMETERS, as_frame, ratio

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Catchments:
    """The people in each catchment, by cluster, as `catchments` finds them."""

    grouping: Grouping
    sites: Areas
    circles: GeoShapes | None  # that were drawn round points
    radius: float | None  # of those, in km
    people: Array  # (catchments, groups + 1); the last are in areas with no cluster
    reached: Array  # the areas that any catchment overlaps

    @property
    def populations(self) -> Array:
        """The people in each catchment."""
        return self.people.sum(axis=1)

    @property
    def shares(self) -> Array:
        """Each group's per cent of each catchment's people."""
        return 100 * ratio(self.people[:, :-1], self.populations[:, None])

    @property
    def overall(self) -> Array:
        """Each group's per cent of the people in all the areas."""
        people = self.grouping.population
        return 100 * ratio(self.grouping.totals(people), people.sum())

    @property
    def indices(self) -> Array:
        """Each share as a percentage of the group's overall share."""
        return 100 * ratio(self.shares, self.overall)

    def columns(self) -> list[OutputColumn]:
        """Make the output fields, with a row for each catchment."""
        groups, people = self.grouping.groups, self.people[:, :-1]
        found = [
            OutputColumn("pop", float, self.populations),
            code_column("largest", groups, np.where(people.any(axis=1), people.argmax(axis=1), -1)),
        ]
        for kind, values in (("share", self.shares), ("index", self.indices)):
            pairs = zip(groups, values.T, strict=True)
            found += [OutputColumn(f"{kind}_{group.code}", float, each) for group, each in pairs]
        return found

    def to_frame(self) -> "DataFrame":
        """Return a data frame with a row for each catchment."""
        return as_frame(self.columns(), self.sites.index)


@documented(PARAMETERS)
def catchments(
    areas: AreasLike | Classified,
    sites: AreasLike,
    population: str | None = None,
    radius: float | None = None,
) -> Catchments:
    """The people in each catchment, by cluster. They are taken to be spread evenly in an area.

    Parameters
    ----------
    sites : GeoDataFrame
        Polygons, or points with a `radius`, in any CRS. They may overlap.
    radius : float, optional
        In kilometres on the ground, up to 1,000.

    Returns
    -------
    Catchments
        `to_frame()` has each site's `pop`, its `largest` cluster, and for each cluster a `share_`
        in per cent and an `index_`, on which 100 is the share in all the areas.

    Examples
    --------
    >>> import geopandas, shapely
    >>> from geodemo_cluster import uses
    >>> squares = [shapely.box(0, 0, 2, 2), shapely.box(2, 0, 4, 2)]
    >>> areas = geopandas.GeoDataFrame({"cluster": [1, 2], "n": [60, 80]}, geometry=squares)
    >>> sites = geopandas.GeoDataFrame(geometry=[shapely.box(0, 0, 3, 2)])
    >>> uses.catchments(areas, sites, "n").to_frame()["share_1"].round().tolist()
    [60.0]
    """
    with progress.stage(0, 0.1):
        grouping, sites = classified(areas).read(population), as_areas(sites)
    if not len(sites):
        raise InputError("There are no catchments, or none is selected.")
    zones, drawn = shapes_of(sites), None
    grouping.check_crs(sites)
    kinds = path_kinds(sites)
    if LINE in kinds or {POINT, SHELL} <= kinds:
        raise InputError("Catchments must be all polygons or all points. Buffer the others first.")
    if POINT in kinds:
        if not radius:
            raise InputError("The catchments are not polygons, so give a radius in kilometres.")
        check_number(radius, "The radius", 0, MAX_RADIUS_KM)
        if zones.crs is None:
            zones = replace(grouping.shapes, shapes=zones.shapes, ids=zones.ids)
        zones = drawn = replace(zones, shapes=circles(Plane(zones, grouping.engine), radius))
    elif radius:
        text = "The catchments are polygons, so the radius was not used."
        grouping.observed.note([Note("radius_unused", text, True)])
    with progress.stage(0.1, 1):
        shares, _ = overlap_shares(grouping.plane, grouping.observed.stand_ins, zones)
    if not shares.nnz:
        raise InputError("No catchment overlaps an area. Check that both have their true CRS.")
    count = len(grouping.groups) + 1
    places = np.arange(len(grouping)), grouping.labels % count
    people = shares.T @ sparse_from_entries(grouping.population, *places, (len(grouping), count))
    reached, radius = np.unique(shares.nonzero()[0]), radius if drawn else None
    found = Catchments(grouping, sites, drawn, radius, people.toarray(), reached)
    if grouping.population_field is None:
        text = "There is no population, so each area counts as 1. Choose a field to count people."
        grouping.observed.note([Note("no_population", text, True)])
    text = "With no geometry, or nobody inside, and so with no shares: {}."
    grouping.note("catchments_empty", text, (found.populations == 0).sum(), "catchment", True)
    text = "With people in areas that have no cluster, so that shares add up to under 100: {}."
    grouping.note("catchments_no_cluster", text, (found.people[:, -1] > 0).sum(), "catchment")
    return found
