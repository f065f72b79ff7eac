"""Look-alikes: how much every area is like some chosen ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, Frame, is_frame
from ..classification.output_fields import OutputColumn
from ..compute import progress
from ..compute.libraries import spatial
from ..compute.threads import blocks
from ..data.areas import Areas, AreasLike, as_areas
from ..data.variables import Variable
from ..docstrings import documented
from ..errors import InputError
from ..geometry.globe import unit_vectors
from ..geometry.overlay.points import holder_of
from ..geometry.overlay.shares import overlap_shares
from ..geometry.wkb import SHELL
from ..notes import Note
from .classified import Classified, Grouping, classified, path_kinds, shapes_of
from .distinction import Distinction
from .tables import PARAMETERS, as_frame, ranks, ratio

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_SEPARATE = 1000  # targets that are matched one by one
MIN_SET_APART = 3  # targets; fewer cannot show what they have in common


@dataclass(frozen=True)
class Lookalikes:
    """Each area's likeness to the targets, as `lookalikes` finds it."""

    grouping: Grouping
    variables: list[Variable]
    values: Array  # (areas, variables), in real units
    is_target: Array
    similar: Array  # from 0 to 100
    differences: Array  # scaled, from the targets
    is_set_apart: bool  # whether `similar` goes by what sets the targets apart, and not by distance

    def differs(self) -> Array:
        """Name, for each area, the variable that is furthest from the targets', and its side."""
        gaps = np.nan_to_num(self.differences)
        worst = abs(gaps).argmax(axis=1)
        gap = np.where(np.isnan(self.similar), 0, gaps[np.arange(len(gaps)), worst])
        texts = [[f"{v.title} (lower)", None, f"{v.title} (higher)"] for v in self.variables]
        return np.array(texts, object)[worst, np.sign(gap.round(9)).astype(int) + 1]

    def columns(self) -> list[OutputColumn]:
        """Make the output fields, with a row for each row of the table."""
        found = (
            ("similar", float, self.similar),
            ("rank", int, ranks(self.similar)),
            ("target", int, self.is_target.astype(float)),
            ("differs", str, self.differs()),
        )
        spread = self.grouping.observed.for_all_rows
        return [OutputColumn(name, kind, spread(values)) for name, kind, values in found]

    def to_frame(self) -> "DataFrame":
        """Return a data frame with a row for each area."""
        return as_frame(self.columns(), self.grouping.areas.index)


@documented(PARAMETERS)
def lookalikes(
    areas: AreasLike | Classified,
    targets: Areas | Frame | ArrayLike,
    fields: Sequence[str] = (),
    separately: bool = False,
    average: bool = False,
) -> Lookalikes:
    """Every area's likeness to the chosen ones.

    With three targets or more, areas are ranked by what sets those apart from the rest. Otherwise
    they are ranked by their distance over the scaled variables.

    Parameters
    ----------
    targets : GeoDataFrame, or array of bool with an entry for each row
        A point marks the area that holds it. A polygon marks those that lie mostly in it, or else
        the one that holds most of it.
    fields : list of str, optional
        To compare on, as z-scores. By default, the classification's variables on its own scale.
    separately : bool, default False
        Whether to compare each area with the target that it is most like.
    average : bool, default False
        Whether to rank by the distance from the targets' average, however many they are.

    Returns
    -------
    Lookalikes
        `to_frame()` has `similar` (0 to 100), `rank`, `target`, and what `differs` most.

    Examples
    --------
    >>> from geodemo_cluster import uses
    >>> found = uses.lookalikes({"rent": [5, 9, 6]}, [True, False, False], ["rent"])
    >>> found.to_frame()["rank"].tolist()
    [1, 3, 2]
    """
    if separately and average:
        raise InputError("Choose separately or average, but not both.")
    result = classified(areas)
    if not (fields or result.classification):
        raise InputError("The areas carry no classification, so choose the fields to compare on.")
    with progress.stage(0, 0.3):
        grouping = result.read(variables=[Variable(name) for name in dict.fromkeys(fields)])
    variables, values, scaled = _scaled_variables(grouping, bool(fields))
    with progress.stage(0.3, 0.7):
        is_target = _mark_targets(grouping, targets)
    known = ~np.isnan(scaled)
    is_measured = 2 * known.sum(axis=1) >= len(variables)
    text = "Not used, for having under half of the values: {}."
    grouping.note("targets_no_values", text, (is_target & ~is_measured).sum(), "target", True)
    is_target &= is_measured
    if not is_target.any():
        raise InputError(
            "The targets mark no area that has values. Check that both layers have their true CRS."
        )
    target_values = scaled[is_target]
    if not separately:
        target_values = ratio(np.nansum(target_values, axis=0), known[is_target].sum(axis=0))[None]
    elif len(target_values) > MAX_SEPARATE:
        raise InputError(f"Up to {MAX_SEPARATE:,} targets can be matched one by one.")
    differences = (
        scaled - target_values[_nearest_targets(scaled, target_values) if separately else 0]
    )
    apart, similar = None, np.full(len(grouping), np.nan)
    if not (separately or average) and is_target.sum() >= MIN_SET_APART:
        weights = np.array([variable.weight for variable in variables], float)
        apart = Distinction.from_values(scaled[is_measured], weights, is_target[is_measured])
    if apart:
        similar[is_measured] = apart.similar
    else:
        usual = ~np.isnan(differences) @ (2 * np.nanvar(scaled, axis=0))
        squares = np.nansum(differences**2, axis=1)
        similar[is_measured] = 100 / (1 + ratio(squares, usual)[is_measured])
    if apart and not apart.is_beyond_chance:
        text = (
            "The targets differ from the rest no more than areas taken at random might, so the "
            "ranking may mean little. Give more targets or other fields. If they are of several "
            "kinds, look for areas that resemble any one of them."
        )
        grouping.observed.note([Note("targets_not_apart", text, True)])
    text = "Not ranked, for having under half of the values: {}."
    grouping.note("not_ranked", text, (~is_measured).sum(), "area")
    return Lookalikes(grouping, variables, values, is_target, similar, differences, bool(apart))


def _scaled_variables(grouping: Grouping, are_given: bool) -> tuple[list[Variable], Array, Array]:
    """Choose the variables to compare on, and return them with their real and scaled values."""
    observed, scheme = grouping.observed, grouping.scheme
    names, fitted = observed.real.names, {}
    if scheme and not are_given:
        scheme = scheme.down_to(grouping.level)
        used = {name for level in scheme.levels for name in level.variables}
        wanted = [v for v in scheme.variables if v.weight and (v.name in used or not used)]
        observed.areas.require([f for v in wanted if v.name not in names for f in v.fields])
        names, fitted = [v.name for v in wanted], scheme.spreads()
    else:
        observed.check_fields(names)
    table = observed.table(names).values
    varies = np.fmax.reduce(table) > np.fmin.reduce(table)
    if not varies.any():
        raise InputError("The fields have the same value in every area.")
    places = [observed.real.names.index(name) for name in np.array(names)[varies]]
    variables, table = [observed.variables[j] for j in places], table[:, varies]
    if all(v.name in fitted for v in variables):
        spreads = np.array([fitted[v.name] for v in variables])
    else:
        spreads = np.nanstd(table, axis=0) / np.sqrt([v.weight for v in variables])
    return variables, observed.real.values[:, places], (table - np.nanmean(table, axis=0)) / spreads


def _nearest_targets(scaled: Array, target_values: Array) -> Array:
    """Find each area's nearest target, by the mean square over the values that both have."""
    found, has, filled = [], ~np.isnan(target_values).T * 1.0, np.nan_to_num(target_values).T
    for part in blocks(len(scaled), 1024):
        progress.report()
        known, own = ~np.isnan(scaled[part]) * 1.0, np.nan_to_num(scaled[part])
        squares = own**2 @ has - 2 * own @ filled + known @ filled**2
        found.append(np.nan_to_num(ratio(squares, known @ has), nan=np.inf).argmin(axis=1))
    return np.concatenate(found)


def _mark_targets(grouping: Grouping, targets: Areas | Frame | ArrayLike) -> Array:
    """Mark the areas that the targets stand for."""
    owners = grouping.observed.stand_ins
    if isinstance(targets, Areas) or is_frame(targets):
        areas = _areas_under(grouping, as_areas(targets))
    elif (chosen := np.asarray(targets)).dtype == bool and chosen.shape == owners.shape:
        areas = owners[chosen]
    else:
        raise InputError("Give the targets as shapes, or as True or False for each row.")
    return np.isin(np.arange(len(grouping)), areas)


def _areas_under(grouping: Grouping, targets: Areas) -> Array:
    """Find the areas that some points or polygons mark."""
    if not len(targets):
        raise InputError("There are no targets, or none is selected.")
    grouping.check_crs(targets)
    plane, owners, shapes = grouping.plane, grouping.observed.stand_ins, shapes_of(targets)
    rows = np.flatnonzero(owners >= 0)
    if SHELL in path_kinds(targets):
        shares, sizes = overlap_shares(plane, owners, shapes)
        found = shares.tocoo()
        is_marked = found.data > 0.5
        most = np.asarray(shares.multiply(sizes[:, None]).tocsc().argmax(axis=0)).ravel()
        is_marked |= ~np.isin(found.col, found.col[is_marked]) & (most[found.col] == found.row)
        marking, areas = found.col[is_marked], found.row[is_marked]
    else:
        marking, xy = plane.points(shapes)
        if grouping.areas.has_polygons:
            holders = holder_of(plane, plane.polygons(plane.shapes, rows), xy)
        else:
            holders = _nearest_points(grouping, rows, xy)
        marking, areas = marking[holders >= 0], owners[holders[holders >= 0]]
    lost = len(targets) - len(np.unique(marking))
    grouping.note("targets_outside", "Left out, for marking no area: {}.", lost, "target", True)
    return areas


def _nearest_points(grouping: Grouping, rows: Array, xy: Array) -> Array:
    """Find the row nearest to each place, where the areas are points. -1 is none."""
    own, places = grouping.plane.points(grouping.shapes, rows)
    found, placed = np.full(len(xy), -1), ~np.isnan(xy[:, 0])
    if len(own) and placed.any():
        if grouping.shapes.in_degrees:
            places, xy = unit_vectors(places), unit_vectors(xy)
        found[placed] = own[spatial.cKDTree(places).query(xy[placed])[1]]
    return found
