"""Catchments: how many people live near each site, and in which clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array, check_number
from ..classification.area_names import AreaNames
from ..classification.assignment import code_column
from ..classification.output_fields import OutputColumn
from ..compute import progress
from ..compute.libraries import Sparse, sparse_from_entries
from ..data.areas import Areas, AreasLike, as_areas
from ..data.variables import Variable
from ..docstrings import documented
from ..errors import InputError
from ..geometry.geoseries import GeoShapes
from ..geometry.overlay.circles import MAX_RADIUS_KM, circles
from ..geometry.overlay.plane import Plane
from ..geometry.overlay.shares import overlap_shares
from ..geometry.wkb import LINE, POINT, SHELL
from ..notes import Note, listed
from .classified import Classified, Grouping, classified, path_kinds, shapes_of
from .coverage import covered_shares
from .tables import PARAMETERS, as_frame, ratio

if TYPE_CHECKING:
    from pandas import DataFrame

MIN_COVERED = 95  # per cent; rivers and slivers may take the rest
MAX_RADII = 20


@dataclass(frozen=True)
class Catchments:
    """The people in each catchment, by cluster, as `catchments` finds them."""

    grouping: Grouping
    sites: Areas
    circles: GeoShapes | None  # that were drawn round points
    radii: tuple[float, ...]  # of those, in km; each site has a catchment for each
    people: Array  # (catchments, groups + 1); the last are in areas with no cluster
    reached: Array  # the areas that any catchment overlaps
    covered: Array  # per cent of each catchment's ground that has known people
    has_unknown: Array  # whether it overlaps an area of unknown population
    variables: list[Variable]
    values: Array  # (catchments, variables), in real units
    overall_values: Array
    deviations: Array  # of each variable, between areas

    @property
    def site_rows(self) -> Array:
        """Each catchment's row among the sites."""
        return np.arange(len(self.sites)).repeat(len(self.radii) or 1)

    @property
    def catchment_radii(self) -> Array:
        return np.tile(self.radii, len(self.sites))

    def names(self, rows: Array) -> list[str]:
        """Name some catchments for a reader, with the radius if there are several."""
        if not len(rows):
            return []
        names = AreaNames.from_areas(self.sites).spelled(self.site_rows[rows].tolist())
        if len(self.radii) < 2:
            return names
        pairs = zip(names, self.catchment_radii[rows], strict=True)
        return [f"{name}, {radius:g} km" for name, radius in pairs]

    @property
    def is_uncovered(self) -> Array:
        """Mark the catchments of whose people nothing is known."""
        return ((self.covered == 0) | self.has_unknown) & (self.populations == 0)

    @property
    def is_partial(self) -> Array:
        """Mark the catchments that have figures, but leave out much of their ground."""
        return (self.covered < MIN_COVERED) & ~self.is_uncovered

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

    def column_sets(self) -> list[list[OutputColumn]]:
        """Make the output fields, in sets that each take a suffix if the sites have their names."""
        groups, people = self.grouping.groups, self.people[:, :-1]
        mix = [
            OutputColumn("pop", float, np.where(self.is_uncovered, np.nan, self.populations)),
            code_column("largest", groups, np.where(people.any(axis=1), people.argmax(axis=1), -1)),
        ]
        for kind, values in (("share", self.shares), ("index", self.indices)):
            pairs = zip(groups, values.T, strict=True)
            mix += [OutputColumn(f"{kind}_{group.code}", float, each) for group, each in pairs]
        sets = [[OutputColumn("covered", float, self.covered)], mix]
        if len(self.radii) > 1:
            sets.insert(0, [OutputColumn("radius", float, self.catchment_radii)])
        taken = {column.name.casefold() for own in sets for column in own}
        names = ["mean_" * (v.name.casefold() in taken) + v.name for v in self.variables]
        pairs_by_name = zip(names, self.values.T, strict=True)
        return [*sets, [OutputColumn(name, float, each) for name, each in pairs_by_name]]

    def columns(self) -> list[OutputColumn]:
        """Make the output fields, with a row for each catchment."""
        return [column for own in self.column_sets() for column in own]

    def to_frame(self) -> "DataFrame":
        """Return a data frame with a row for each catchment, under its site's index."""
        index = self.sites.index
        return as_frame(self.columns(), None if index is None else index[self.site_rows])


@documented(PARAMETERS)
def catchments(
    areas: AreasLike | Classified,
    sites: AreasLike,
    population: str | None = None,
    radius: float | Sequence[float] | None = None,
) -> Catchments:
    """The people in each catchment, by cluster. They are taken to be spread evenly in an area.

    Parameters
    ----------
    sites : GeoDataFrame
        Polygons, or points with a `radius`, in any CRS. They may overlap.
    radius : float or list of float, optional
        In kilometres on the ground, up to 1,000. With several, each site gets a row for each.

    Returns
    -------
    Catchments
        `to_frame()` has each site's `pop`, its `largest` cluster, and for each cluster a `share_`
        in per cent and an `index_`, on which 100 is the share in all the areas. It also has
        each variable's value, and `covered`: the per cent of the ground that has known people.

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
    grouping.check_crs(sites)
    zones, radii = _zones(grouping, sites, radius)
    placed = grouping.observed.with_empty_areas()  # whose people are known to be none
    with progress.stage(0.1, 0.8):
        shares, sizes = overlap_shares(grouping.plane, placed.stand_ins, zones)
    if not shares.nnz:
        raise InputError("No catchment overlaps an area. Check that both have their true CRS.")
    own, is_known = placed.stand_ins[grouping.observed.rows], np.ones(len(placed), bool)
    if grouping.population_field:
        is_known[own] = ~np.isnan(grouping.observed.numbers[grouping.population_field])
    with progress.stage(0.8, 0.9):
        covered = 100 * covered_shares(grouping.plane, zones, shares, sizes, is_known)
    has_unknown, shares = shares.T @ (1.0 * ~is_known) > 0, shares[own]
    count = len(grouping.groups) + 1
    places = np.arange(len(grouping)), grouping.labels % count
    people = shares.T @ sparse_from_entries(grouping.population, *places, (len(grouping), count))
    drawn, reached = zones if radii else None, np.unique(shares.nonzero()[0])
    mix = people.toarray(), reached, covered.round(1), has_unknown
    found = Catchments(grouping, sites, drawn, radii, *mix, *_variable_values(grouping, shares))
    _note_gaps(found)
    return found


def _zones(
    grouping: Grouping, sites: Areas, radius: float | Sequence[float] | None
) -> tuple[GeoShapes, tuple[float, ...]]:
    """Give the catchments' shapes, and the radii if they are circles round points."""
    zones, kinds = shapes_of(sites), path_kinds(sites)
    given = [each for each in np.ravel(np.array(radius, object)).tolist() if each]
    if LINE in kinds or {POINT, SHELL} <= kinds:
        raise InputError("Catchments must be all polygons or all points. Buffer the others first.")
    if POINT not in kinds:
        if given:
            text = "The catchments are polygons, so the radius was not used."
            grouping.observed.note([Note("radius_unused", text, True)])
        return zones, ()
    if not given:
        raise InputError("The catchments are not polygons, so give a radius in kilometres.")
    radii = sorted({check_number(each, "The radius", 0, MAX_RADIUS_KM) for each in given})
    if len(radii) > MAX_RADII:
        raise InputError(f"Give up to {MAX_RADII} radii, not {len(radii):,}.")
    if zones.crs is None:
        zones = replace(grouping.shapes, shapes=zones.shapes, ids=zones.ids)
    by_radius = [circles(Plane(zones, grouping.engine), each) for each in radii]
    drawn = [circle for own in zip(*by_radius, strict=True) for circle in own]
    ids = [site for site in zones.ids for _ in radii]
    return replace(zones, shapes=drawn, ids=ids), tuple(radii)


def _variable_values(
    grouping: Grouping, shares: Sparse
) -> tuple[list[Variable], Array, Array, Array]:
    """List the classification's variables, with their values, overall values and deviations.

    A ratio is weighted by its denominator, which sums its counts. Others go by population.
    """
    observed = grouping.observed
    known = {variable.name for variable in grouping.scheme.variables} if grouping.scheme else ()
    places = [j for j, variable in enumerate(observed.variables) if variable.name in known]
    values, overall = np.empty((shares.shape[1], len(places))), np.empty((2, len(places)))
    for at, j in enumerate(places):
        column = observed.real.values[:, j]
        weights = observed.denominators.get(observed.variables[j].denominator, grouping.population)
        weights, column = np.where(np.isnan(column), 0, weights), np.nan_to_num(column)
        values[:, at] = ratio(shares.T @ (weights * column), shares.T @ weights)
        mean = ratio(weights @ column, weights.sum())
        overall[:, at] = mean, np.sqrt(ratio(weights @ (column - mean) ** 2, weights.sum()))
    return [observed.variables[j] for j in places], values, overall[0], overall[1]


def _note_gaps(found: Catchments) -> None:
    """Say what the figures leave out."""
    grouping = found.grouping
    if grouping.population_field is None:
        text = "There is no population, so each area counts as 1. Choose a field to count people."
        grouping.observed.note([Note("no_population", text, True)])

    def quoted(texts: Sequence[str]) -> str:
        return listed(texts, 5).replace("{", "{{").replace("}", "}}")

    partial = np.flatnonzero(found.is_partial)
    worst = partial[np.argsort(found.covered[partial], kind="stable")]
    pairs = zip(found.covered[worst], found.names(worst), strict=True)
    text = (
        "Only partly covered: {}. No people are known for "
        + quoted([f"{100 - covered:.0f}% of '{name}'" for covered, name in pairs])
        + ". That ground is water, lies beyond the layer, or has no population figure, and any "
        "people on it are not counted. The field 'covered' gives each catchment's known part."
    )
    grouping.note("catchments_partial", text, len(partial), "catchment", True)
    off = np.flatnonzero(found.is_uncovered & ~found.has_unknown)
    text = (
        "Wholly off the map, or with no geometry, and so with a population of NULL: {} ("
        + quoted([f"'{name}'" for name in found.names(off)])
        + "). Check their places, or use areas that reach them."
    )
    grouping.note("catchments_off_map", text, len(off), "catchment", True)
    text = "Over areas whose population is NULL, and whose people are not counted: {}."
    grouping.note("catchments_unknown", text, found.has_unknown.sum(), "catchment", True)
    text = "With nobody inside, and so with no shares: {}."
    is_empty = (found.populations == 0) & ~found.is_uncovered
    grouping.note("catchments_empty", text, is_empty.sum(), "catchment", True)
    text = "With people in areas that have no cluster, so that shares add up to under 100: {}."
    grouping.note("catchments_no_cluster", text, (found.people[:, -1] > 0).sum(), "catchment")
