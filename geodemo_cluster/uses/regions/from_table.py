"""Regions of a table of areas: its rows' roles, its fields' names, and the output columns."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...checks import Array
from ...classification.output_fields import OutputColumn
from ...classification.profiles import Profiles, profile_variables
from ...compute import progress
from ...compute.choice import NUMPY
from ...compute.libraries import Sparse, csgraph, sparse
from ...data.areas import AreasLike
from ...data.observations import Observations
from ...data.table import Table
from ...errors import InputError
from ...geometry.geoseries import GeoShapes
from ...notes import Note, counted
from ...weights import Weights, from_sparse
from ...weights.geography import Geography
from ...weights.neighbourhood import Neighbourhood
from ..classified import Grouping
from .api import find_regions
from .graph import sums_before
from .limits import format_amount
from .links import STRONGEST_LINKS
from .result import Regions

# What these notes say of clusters is untrue of regions, which have their own.
CLUSTER_NOTES = ("data_islands", "data_no_geometry")
MAX_CLUSTERS = 200
WHOLE_TABLE = 0.9  # of the areas; a table of distances that connects fewer only adds links


@dataclass(frozen=True)
class RegionOptions:
    """The options of `find_regions`, with fields' names in place of the amounts."""

    n_regions: int | None = None
    population: str | None = None
    balance: float | None = None
    balanced: str | None = None  # in place of the population
    least: float | None = None  # of the population
    compactness: float | None = None
    random_state: int = 0

    @property
    def amount(self) -> str | None:
        """The field whose totals are compared, or None for the number of areas."""
        return self.balanced or self.population


@dataclass(frozen=True)
class TableRegions:
    """The regions of a table of areas, with what its outputs and report need."""

    observed: Observations
    placed: Observations  # with the empty areas, since a region must have no holes
    options: RegionOptions
    neighbourhood: str
    regions: Regions  # of the placed areas
    people: Array | None  # in each region

    @property
    def notes(self) -> list[Note]:
        own = [note for note in self.placed.notes if note.code not in CLUSTER_NOTES]
        read = [note for note in self.observed.notes if note.code != "data_empty_areas"]
        return read + own + self.regions.notes

    @property
    def row_labels(self) -> Array:
        """Each row's region from 0, or -1 for a total or a header."""
        return np.append(self.regions.labels, -1)[self.placed.stand_ins]

    @property
    def deviations(self) -> Array:
        """How far each region's total lies from the mean total, in per cent."""
        return 100 * (self.regions.totals / self.regions.totals.mean() - 1)

    @cached_property
    def profiles(self) -> Profiles | None:
        """Each region's profile of the variables, or None if there are no variables."""
        seen = self.observed
        if not seen.variables:
            return None
        labels, count = self.row_labels[seen.rows], self.regions.n_regions
        return profile_variables(
            seen.real, seen.variables, seen.denominators, seen.population, labels, count
        )

    def summary(self) -> str:
        regions, field = self.regions, self.options.amount
        low, high = format_amount(regions.totals.min()), format_amount(regions.totals.max())
        return (
            f"{counted(regions.n_regions, 'region')}, holding {low} to {high} "
            f"{f'of {field!r}' if field else 'areas'}: up to "
            f"{abs(self.deviations).max():,.1f}% from the mean."
        )

    def columns(self) -> list[OutputColumn]:
        """The output field that gives each row's region."""
        return [OutputColumn("region", int, self.placed.for_all_rows(self.regions.labels + 1.0))]

    def table_columns(self) -> list[OutputColumn]:
        """The columns of the table that has a row for each region."""
        regions, options = self.regions, self.options
        columns = [
            OutputColumn("region", int, np.arange(regions.n_regions) + 1),
            OutputColumn("n_areas", int, regions.sizes),
        ]
        figures = {
            "pop_total": self.people,
            "amount": regions.totals if options.balanced else None,
            "pct_off": self.deviations,
            "miss": regions.misses if options.least or options.balance is not None else None,
            "pop_short": regions.shortfalls if options.least and options.balanced else None,
        }
        columns += [OutputColumn(k, float, v) for k, v in figures.items() if v is not None]
        if self.profiles:
            pairs = zip(self.profiles.variables, self.profiles.means.T, strict=True)
            columns += [OutputColumn(variable.name, float, means) for variable, means in pairs]
        return columns


def find_table_regions(
    observed: Observations,
    traits: Table | None,
    options: RegionOptions,
    neighbourhood: Neighbourhood | None = None,
    distances: tuple[AreasLike, Neighbourhood] | None = None,
) -> TableRegions:
    """Divide a table's areas into regions.

    `traits` are already on one scale, with a row for each observed area. `distances` is a table,
    with the neighbourhood that names its fields.
    """
    placed = observed.with_empty_areas()
    if placed.unplaced.all() and distances is None:
        raise InputError(
            "Regions need to know which areas are neighbours, but these have no geometry. Join "
            "the table to its polygons or points, or give a table of distances."
        )
    if empty := len(placed) - len(observed):
        text = (
            f"Empty, with 0 in place of values: {counted(empty, 'area')}. Each joins a "
            "neighbouring region, and its zeros count in no mean."
        )
        placed.note([Note("data_empty_areas", text)])
    if traits is not None:
        values = np.vstack([traits.values, np.full(len(traits.names), np.nan)])
        traits = Table(values[observed.stand_ins[placed.rows]], traits.names)
    people, balanced = (_amounts(placed, name) for name in (options.population, options.balanced))
    with progress.stage(0, 0.15):
        links, extra, described = _all_links(placed, neighbourhood, distances)
    with progress.stage(0.15, 1):
        regions = find_regions(
            traits,
            links,
            options.n_regions,
            amounts=people if balanced is None else balanced,
            balance=options.balance,
            least=options.least,
            least_of=people if options.least and options.balanced else None,
            compactness=options.compactness,
            coords=placed.coords,
            lonlat=placed.lonlat,
            shapes=_outlines(placed),
            extra_links=extra,
            scaling=None,
            random_state=options.random_state,
            describe_row=placed.describe_row,
        )
    totals = None if people is None else np.bincount(regions.labels, people)
    return TableRegions(observed, placed, options, described, regions, totals)


def membership_traits(grouping: Grouping) -> Table:
    """The top level's memberships, or its labels as 0 and 1, for regions to be alike in.

    An area with no cluster has NaN.
    """
    top, values = grouping.top, grouping.memberships
    if len(top.groups) > MAX_CLUSTERS:
        raise InputError(f"Regions can follow {MAX_CLUSTERS} clusters, not {len(top.groups):,}.")
    values = np.eye(len(top.groups))[top.labels] if values is None else values
    names = [f"cluster {group.code}" for group in top.groups]
    return Table(np.where(top.labels[:, None] < 0, np.nan, values), names)


def _amounts(placed: Observations, name: str | None) -> Array | None:
    """Each area's amount in a field. Its parts count once if all repeat one value, or add up."""
    if name is None:
        return None
    areas, field = placed.areas, placed.areas.field(name)
    cells = areas.read(placed.reading, areas.columns([field]), areas.describe_row)
    rows = np.flatnonzero(placed.stand_ins >= 0)
    values, owners = cells.values[field][rows], placed.stand_ins[rows]
    own, known = cells.values[field][placed.rows], np.nan_to_num(values)
    differ = np.bincount(owners, known != np.nan_to_num(own)[owners]) > 0
    own = np.where(differ, np.bincount(owners, known), own)
    placed.note(cells.notes)
    if blank := int(np.isnan(own).sum()):
        text = f"'{field}' is missing in {counted(blank, 'area')}, and counts as 0 there."
        placed.note([Note("data_missing_amounts", text, True)])
    amounts = placed.amounts(own, f"Field '{field}'")
    if not amounts.any():
        raise InputError(f"Field '{field}' is 0 or missing in every area. Choose another, or none.")
    return amounts


def _all_links(
    placed: Observations,
    chosen: Neighbourhood | None,
    distances: tuple[AreasLike, Neighbourhood] | None,
) -> tuple[Weights, Array | None, str]:
    """The neighbours, any pairs that a table adds to them, and a description for the report.

    Unless a neighbourhood was chosen, a table that connects nearly all areas stands alone.
    """
    table, fields = distances or (None, None)
    geography = Geography(placed, distances=table, needs_links=False)
    if fields and not chosen:
        pieces = csgraph.connected_components(_is_link(geography.distances(fields)))[1]
        is_whole = np.bincount(pieces).max() >= WHOLE_TABLE * len(placed)
        chosen = fields if is_whole or placed.unplaced.all() else None
    links, described = _links(placed, geography, chosen)
    if not fields or (chosen and chosen.kind == "table"):
        return links, None, described
    pairs = _shortest_pairs(geography.distances(fields))
    text = f"The table adds {counted(len(pairs), 'link')} to the neighbourhood, {described}."
    placed.notes = [note for note in placed.notes if note.code != "data_absent_ids"]
    placed.note([Note("added_links", text)])
    return links, pairs, f"{described}, and {counted(len(pairs), 'link')} from a table"


def _is_link(distances: Sparse) -> Sparse:
    """Mark the pairs that have a distance, even one of 0."""
    marks = distances.copy()
    marks.data = np.isfinite(marks.data)
    marks.eliminate_zeros()
    return marks


def _shortest_pairs(distances: Sparse) -> Array:
    """List each area's few shortest links in a table of distances, with each pair once."""
    table = distances.tocoo()
    order = np.argsort(table.data, kind="stable")
    order = order[(np.isfinite(table.data) & (table.row != table.col))[order]]
    order = order[sums_before(table.row[order], np.ones(len(order))) < STRONGEST_LINKS]
    return np.unique(np.sort(np.column_stack([table.row, table.col])[order]), axis=0)


def _links(
    placed: Observations, geography: Geography, chosen: Neighbourhood | None
) -> tuple[Weights, str]:
    """The links of the chosen neighbourhood, and their description.

    By default polygons link to those that they touch, and points to the nearest.
    """
    nearest = Neighbourhood("nearest", STRONGEST_LINKS)
    used = chosen or (Neighbourhood("queen") if placed.areas.has_polygons else nearest)
    links, described = geography.weights(used), str(used).partition(";")[0]
    if chosen or used is nearest:
        return links, described
    alone = links.islands(NUMPY) & ~placed.unplaced
    if alone.sum() <= max(len(placed) / 2, 1):
        return links, described
    # The shortest gaps alone would make a tree, which leaves no room to balance regions.
    text = (
        f"Most polygons touch no other ({counted(int(alone.sum()), 'area')}), so each of those "
        f"was joined across the gaps to its {STRONGEST_LINKS} nearest."
    )
    placed.note([Note("joined_nearest", text)])
    across = sparse.diags(1.0 * alone) @ geography.weights(nearest).outline(STRONGEST_LINKS)
    touching = sparse.diags(1.0 * ~alone) @ links.outline(STRONGEST_LINKS)
    return from_sparse(touching + across), f"{described}, or else the {STRONGEST_LINKS} nearest"


def _outlines(placed: Observations) -> GeoShapes | None:
    """A shape for each area, with all its parts."""
    shapes = placed.areas.shapes
    if shapes is None or len(placed) == len(placed.areas):
        return shapes
    parts = shapes_by_group(shapes.shapes, placed.stand_ins, len(placed))
    return replace(shapes, shapes=[collection_wkb(each) for each in parts])


def shapes_by_group(shapes: Iterable[bytes | None], groups: Array, count: int) -> list[list[bytes]]:
    """The shapes of each group. Those of group -1 are left out."""
    found: list[list[bytes]] = [[] for _ in range(count)]
    for shape, group in zip(shapes, groups.tolist(), strict=True):
        if shape and group >= 0:
            found[group].append(shape)
    return found


def collection_wkb(shapes: list[bytes]) -> bytes:
    """The WKB of a geometry collection."""
    return struct.pack("<BII", 1, 7, len(shapes)) + b"".join(shapes)
