"""The public function: from the caller's arrays to `Regions`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...checks import (
    Array,
    RowNamer,
    Seed,
    as_amounts,
    as_floats,
    as_seed,
    check_choice,
    check_number,
    check_whole,
    index_of,
    row_number,
)
from ...compute import progress
from ...data.read_table import read_table
from ...data.table import Table, TableLike
from ...engine.explained import explained_variance
from ...engine.scaling import SCALINGS
from ...errors import InputError
from ...geometry.geoseries import GeoShapes
from ...geometry.locations import Coords
from ...geometry.wkb import Shape
from ...notes import Note, counted
from ...weights.tables import WeightsLike, as_weights
from .limits import Demands
from .links import connect
from .result import Regions, colouring, join_notes, miss_notes, region_numbers
from .sites import Sites
from .strategy import Strategy
from .traits import positions, region_means, scaled_fields

FREE_COMPACTNESS, LIMITED_COMPACTNESS = 0.01, 0.5


def find_regions(
    X: TableLike | None,
    weights: WeightsLike,
    n_regions: int | None = None,
    *,
    amounts: ArrayLike | None = None,
    balance: float | None = None,
    least: float | None = None,
    least_of: ArrayLike | None = None,
    compactness: float | None = None,
    coords: Coords | None = None,
    lonlat: bool | None = None,
    shapes: Sequence[Shape] | GeoShapes | None = None,
    extra_links: ArrayLike | None = None,
    scaling: str | None = "zscore",
    random_state: Seed = 0,
    describe_row: RowNamer = row_number,
) -> Regions:
    """Divide areas into connected regions whose areas are as alike as possible.

    Parameters
    ----------
    X : array-like or data frame of shape (n_areas, n_fields), or None
        The fields to be alike in, with NaN where missing. With None, regions are simply compact.
    weights : Weights or libpysal graph
        Which areas are neighbours, usually `weights.contiguity(...)`. A link in either direction
        counts, whatever its strength. Of all-pairs weights, each area keeps its six strongest.
    n_regions : int, optional
        The number of regions. Without it, there are as many as can each hold `least`.
    amounts : array-like of shape (n_areas,), optional
        Each area's population, sales or other amount; NaN counts as 0. By default, 1 for each.
    balance : float, optional
        Keep every region's total of `amounts` within this percentage of the mean total.
    least : float, optional
        Keep every region's total at or above this.
    least_of : array-like of shape (n_areas,), optional
        A second amount for `least` alone, so as to balance sales while holding a population.
    compactness : float, optional
        From 0, for likeness alone, to 1, for shape alone. The default is 0.5 with `balance` or
        `least`, and otherwise 0.01. With no fields it is always 1.
    coords : GeoSeries or array-like of shape (n_areas, 2), optional
        The areas, or a point in each with NaN for none. Without them, shape is judged by steps
        between neighbours.
    lonlat : bool, optional
        Whether plain `coords` and `shapes` are in degrees. By default they are planar, and a
        GeoSeries follows its CRS. Gaps on the globe are in kilometres.
    shapes : sequence of WKB or shapely polygons, optional
        The outlines of plain `coords`, in the same units. Islands are joined where outlines come
        nearest, or else where points do. No region hangs together by an area's detached part.
    extra_links : array-like of shape (n_links, 2), optional
        More pairs of neighbours, such as the ends of a ferry or a bridge, as rows from 0.
    scaling : {"zscore", "range", "robust", None}, default "zscore"
        How fields are put on one scale. Use None for memberships.
    random_state : int, numpy Generator or RandomState, or None, default 0
        The same input and seed give the same regions.
    describe_row : callable, optional
        From a row's number to its name in notes and errors.

    Returns
    -------
    Regions
        If the search could not keep the limits, `limits_met` is False, and `misses` and a warning
        note say which regions miss and by how much.

    Raises
    ------
    InputError
        If the input cannot be used, or the totals alone show that the limits cannot be kept.

    Examples
    --------
    >>> import numpy as np
    >>> from geodemo_cluster import find_regions, weights
    >>> xy = np.mgrid[:10, :10].reshape(2, -1).T
    >>> find_regions(None, weights.within(xy, 1), 4, balance=0, coords=xy).totals.tolist()
    [25.0, 25.0, 25.0, 25.0]
    """
    given = None if X is None else read_table(X)
    ids = index_of(coords) if given is None else given.ids
    weights = as_weights(weights, ids)
    n = weights.n_areas
    check_choice(scaling, "scaling", SCALINGS)
    seed = as_seed(random_state)
    if n_regions is None and least is None:
        raise InputError("Give a number of regions, a least amount for each, or both.")
    if least_of is None:
        demands, notes = _read_demands(n, amounts, balance, least, describe_row)
    elif balance is None or least is None:
        raise InputError("least_of needs both balance and least. For one limit, give amounts.")
    else:
        demands, notes = _read_demands(n, amounts, balance, None, describe_row)
        floor, more = _read_demands(n, least_of, None, least, describe_row, "The second amount")
        demands, notes = replace(demands, floor=floor), notes + more
    count = 1 if n_regions is None else check_whole(n_regions, "The number of regions", 1)
    demands.check(count, describe_row)
    compactness = _read_compactness(compactness, X is not None, demands)
    extra = _read_links(extra_links, n)
    table = given or Table(np.empty((n, 0)), [])
    sites = Sites.from_coords(n, coords, lonlat, shapes, ids)
    for name, rows in ("X", table.values), ("coords", sites.points), ("shapes", sites.shapes):
        if rows is not None and len(rows) != n:
            raise InputError(f"{name} has {len(rows):,} rows, but the weights have {n:,} areas.")

    with progress.stage(0, 0.1):
        fields, field_notes = scaled_fields(table, scaling)
        areas, joins, link_notes = connect(weights, extra, demands.amounts, sites, describe_row)
    strategy = Strategy(areas, fields, positions(areas, sites.points), demands, compactness, seed)
    with progress.stage(0.1, 1):
        labels = (
            strategy.divide_into_most() if n_regions is None else strategy.divide(int(n_regions))
        )

    labels = region_numbers(labels)
    regions, limits = areas.merged(labels), demands.limits(labels.max() + 1)
    notes += field_notes + link_notes + join_notes(joins, sites.lonlat, describe_row)
    return Regions(
        labels=labels,
        sizes=np.bincount(labels),
        totals=regions.amounts,
        means=region_means(table.values, labels),
        explained_variance=explained_variance(fields, labels),
        limits=(limits.low, limits.high),
        misses=demands.misses(labels),
        shortfalls=abs(demands.floor.misses(labels)) if demands.floor else np.zeros(len(regions)),
        joins=joins,
        colours=colouring(regions),
        compactness=compactness,
        notes=notes + miss_notes(demands, labels),
    )


def _read_demands(
    n: int,
    amounts: ArrayLike | None,
    balance: float | None,
    least: float | None,
    describe_row: RowNamer,
    name: str = "The amount",
) -> tuple[Demands, list[Note]]:
    """Check the amounts and their limits, and note any missing amounts."""
    amounts = np.ones(n) if amounts is None else as_floats(amounts, name, describe_row)
    demands = Demands(
        as_amounts(amounts, n, name, describe_row),
        None if balance is None else check_number(balance, "The balance, in per cent,", 0),
        None if least is None else check_number(least, "The least amount", 0, above=True),
    )
    if not demands.amounts.any():
        raise InputError(f"{name} is 0 or missing in every area. Choose another, or none.")
    blank = int(np.isnan(amounts).sum())
    text = f"{name} is missing in {counted(blank, 'area')}, and counts as 0 there."
    return demands, [Note("missing_amounts", text, True)] if blank else []


def _read_links(links: ArrayLike | None, n: int) -> Array:
    pairs = np.asarray(() if links is None else links)
    if not pairs.size:
        return np.empty((0, 2), np.intp)
    if (
        pairs.shape[1:] != (2,)
        or pairs.dtype.kind not in "iu"
        or ((pairs < 0) | (pairs >= n)).any()
    ):
        raise InputError(f"extra_links needs pairs of rows' positions, from 0 to {n - 1:,}.")
    return pairs.astype(np.intp)


def _read_compactness(value: float | None, has_fields: bool, demands: Demands) -> float:
    if value is None:
        value = LIMITED_COMPACTNESS if demands.limits(1).are_binding else FREE_COMPACTNESS
    value = check_number(value, "The compactness", 0, 1)
    return value if has_fields else 1.0
