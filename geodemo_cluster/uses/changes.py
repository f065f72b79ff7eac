"""Change: which areas moved to another cluster between two results."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array
from ..classification.assignment import code_column, name_column
from ..classification.level import Group
from ..classification.output_fields import OutputColumn
from ..compute import progress
from ..data.areas import AreasLike, as_areas
from ..docstrings import documented
from ..errors import InputError
from ..evaluation.indices import adjusted_rand, cross_table
from ..notes import Note, listed
from .chance_moves import Chance, counted_bases
from .classified import Classified, Grouping, classified, has_variable
from .pairing import Later, is_one_fit, match_by_code, match_groups, pair_areas, renumbered
from .reclassifying import Reclassifier, Standing
from .tables import PARAMETERS, as_frame, ratio
from .two_dates import Shift, TwoDates

if TYPE_CHECKING:
    from pandas import DataFrame

DECISIVE_RATIO = 1.5  # times the other cluster's membership, at both dates


@dataclass(frozen=True)
class Change:
    """The groups of each area at two dates, as `change` finds them."""

    grouping: Grouping  # the earlier
    later_groups: tuple[Group, ...]  # with the codes and colours of their matches
    later_codes: list[int | str]  # as the later result has them
    is_one_fit: bool
    matches: Array  # for each later group, the earlier one or -1
    after: Array  # for each earlier area, its later group or -1
    areas: Array  # (earlier groups, later groups)
    people: Array
    moved: Array  # 1, 0, or NaN for an area that lacks a cluster at either date
    decisive: Array  # 1; 0 for a near tie, or within chance; NaN for no move, or nothing to go by
    has_counts: bool  # so that moves were judged against chance
    chance_moves: float | None  # the number to expect if no area had changed
    shifts: list[Shift]
    is_relative: bool  # whether the later areas were classified again, against their own date

    @property
    def ari(self) -> float:
        """The adjusted Rand index of the two results."""
        return adjusted_rand(self.grouping.labels, self.after)

    @property
    def stays(self) -> Array:
        """Which cells of `areas` and `people` are no move."""
        return np.arange(len(self.areas))[:, None] == self.matches

    @property
    def later_order(self) -> Array:
        """The later groups, in the order of their new codes."""
        return np.argsort(np.where(self.matches < 0, np.inf, self.matches), kind="stable")

    def columns(self) -> list[OutputColumn]:
        """Make the output fields, with a row for each earlier area."""
        found = (
            code_column("before", self.grouping.groups, self.grouping.labels),
            code_column("after", self.later_groups, self.after),
            OutputColumn("moved", int, self.moved),
            OutputColumn("decisive", int, self.decisive),
        )
        return [replace(c, values=self.grouping.observed.for_all_rows(c.values)) for c in found]

    def table_columns(self) -> list[OutputColumn]:
        """Make the table of transitions, with a row for each pair of groups."""
        old, new = cells = np.nonzero(self.areas + self.people)
        shares = 100 * ratio(self.people, self.people.sum(axis=1, keepdims=True))
        return [
            code_column("before", self.grouping.groups, old),
            code_column("after", self.later_groups, new),
            name_column("old_name", self.grouping.groups, old),
            name_column("new_name", self.later_groups, new),
            OutputColumn("moved", int, 1.0 - self.stays[cells]),
            OutputColumn("n_areas", int, self.areas[cells]),
            OutputColumn("pop", float, self.people[cells]),
            OutputColumn("share", float, shares[cells]),
        ]

    def to_frame(self) -> "DataFrame":
        """Return a data frame with a row for each earlier area."""
        return as_frame(self.columns(), self.grouping.areas.index)

    def table(self) -> "DataFrame":
        """Return a data frame with a row for each pair of an earlier and a later group."""
        return as_frame(self.table_columns())


@documented(PARAMETERS)
def change(
    areas: AreasLike | Classified,
    later: AreasLike | Classified,
    id_field: str | None = None,
    population: str | None = None,
    later_id: str | None = None,
    relative: bool = False,
) -> Change:
    """How the areas of one result are classified in a later one.

    Separate fits are first matched, so that like clusters share a code and a colour.

    Parameters
    ----------
    later : GeoDataFrame, data frame or Classified
        The later result.
    id_field : str, optional
        Pairs the areas. Without it, each takes the later cluster that covers most of it.
    later_id : str, optional
        The later result's field of ids, if it has another name.
    relative : bool, default False
        Compares each area's standing among those of its own date, so that a shift of the whole
        layer, such as inflation, moves none. It needs the classification and its variables.

    Returns
    -------
    Change
        `to_frame()` has `before`, `after`, `moved` and `decisive` for each earlier area. `table()`
        has the transitions by areas and by population, and `ari` is the adjusted Rand index.
        If the variables have counts, `chance_moves` is the number that chance alone would give.

    Examples
    --------
    >>> from geodemo_cluster import uses
    >>> then = {"id": list("abcde"), "cluster": [1, 1, 1, 2, 2]}
    >>> now = {"id": list("abcde"), "cluster": [2, 2, 1, 1, 1]}
    >>> uses.change(then, now, "id").to_frame()["moved"].tolist()
    [0, 0, 1, 0, 0]
    """
    with progress.stage(0, 0.2):
        old, new = _read_both(classified(areas), classified(later), population)
    bases = counted_bases(old), counted_bases(new)
    for each in old, new:  # the counts are as large as the variables, and have served
        each.observed.keep_numbers([each.population_field])
    with progress.stage(0.2, 0.55):
        dates = TwoDates(old, new, pair_areas(old, new, id_field, later_id))
    is_same, now = is_one_fit(old, new), Standing.from_grouping(new)
    if relative and is_same:
        with progress.stage(0.55, 0.65):
            now = _relative_standing(dates)
    paired = Later.from_shares(dates.shares, now)
    before, after = old.labels, paired.labels
    both = (before >= 0) & (after >= 0)
    if not both.any():
        remedy = "their ids agree" if id_field else "both have their true CRS"
        raise InputError(f"No area has a cluster in both results. Check that {remedy}.")
    text = "Not compared, for lacking a counterpart or a cluster in either result: {}."
    old.note("not_compared", text, (~both).sum(), "area", bool((before >= 0).sum() > both.sum()))
    shared = cross_table(before, after, (len(old.groups), len(now.groups)))
    matches = match_by_code(old, now) if is_same else match_groups(old, new, shared)
    moved = np.where(both, matches[after] != before, np.nan)
    movers, decisive = np.flatnonzero(moved == 1), np.full(len(old), np.nan)
    decisive[movers] = _are_clear(Standing.from_grouping(old), now, paired, matches, movers)

    def count_moves(first: Standing, second: Standing) -> int:
        was = first.labels_among(old.groups)
        same_order = Standing(now.groups, second.labels_among(now.groups), None, None)
        reached = Later.from_shares(dates.shares, same_order).labels
        return int(np.sum(both & (reached >= 0) & (matches[reached] != was)))

    with progress.stage(0.65, 0.65):
        shifts, chance = dates.shifts(), Chance.from_dates(dates, *bases, relative or not is_same)
        if chance:
            judged, is_tie = movers[dates.is_same_ground[movers]], decisive == 0
            decisive[~is_tie] = np.nan
            decisive[judged] = chance.are_beyond(judged, after, matches) & ~is_tie[judged]
            text = "Not judged against chance, since a new boundary may be what moved them: {}."
            old.note("moves_redrawn", text, len(movers) - len(judged), "area")
    with progress.stage(0.65, 1):
        expected = _chance_moves(chance, count_moves, is_same) if chance else None
    found = Change(
        grouping=old,
        later_groups=renumbered(old.groups, now.groups, matches, keep_codes=is_same),
        later_codes=[group.code for group in now.groups],
        is_one_fit=is_same,
        matches=matches,
        after=after,
        areas=shared,
        people=np.column_stack([old.totals(old.population * part) for part in paired.parts.T]),
        moved=moved,
        decisive=decisive,
        has_counts=chance is not None,
        chance_moves=expected,
        shifts=shifts,
        is_relative=relative and is_same,
    )
    old.observed.note(_notes(found, relative))
    return found


def _read_both(
    earlier: Classified, later: Classified, population: str | None
) -> tuple[Grouping, Grouping]:
    """Read two results at one level. One without a classification has the other's variables."""

    def read(own: Classified, other: Classified, people: str | None) -> Grouping:
        own = replace(own, areas=(areas := as_areas(own.areas)))
        lent = None if own.scheme else other.scheme
        variables = [v for v in lent.variables if has_variable(areas, v)] if lent else []
        if variables:
            with suppress(InputError):  # they may be unreadable there, and are only an extra
                if (found := own.read(people, variables)).fields:
                    return found
        return own.read(people)

    old = read(earlier, later, population)
    return old, read(replace(later, level=later.level or old.level), earlier, None)


def _relative_standing(dates: TwoDates) -> Standing:
    """Classify the later areas again, with the values that their ranks had at the earlier date."""
    old, new = dates.earlier, dates.later
    try:
        Reclassifier(old, old.scheme or new.scheme)  # which checks that it has the variables too
        model = Reclassifier(new, new.scheme or old.scheme)
        return model.standing(
            (variable.name, dates.as_at_earlier(j, dates.later_values[:, j]))
            for j, variable in enumerate(dates.variables)
        )
    except InputError as error:
        raise InputError(
            f"To compare relative to each date, the later areas must be classified again. {error}"
        ) from None


def _chance_moves(
    chance: Chance, count_moves: Callable[[Standing, Standing], int], is_same_fit: bool
) -> float | None:
    """Count the moves that chance would give, or note why the models cannot tell."""
    old, new = chance.dates.earlier, chance.dates.later
    lent = (old.scheme or new.scheme) if is_same_fit else None
    try:
        if not (lent or (old.scheme and new.scheme)):
            raise InputError("One of the results does not carry its model.")
        models = Reclassifier(old, old.scheme or lent), Reclassifier(new, new.scheme or lent)
        return chance.expected_moves(models, count_moves, not is_same_fit)
    except InputError as error:
        text = f"The number of moves that chance would give is not known. {error}"
        old.observed.note([Note("chance_unknown", text)])
        return None


def _notes(found: Change, asked_relative: bool) -> Iterator[Note]:
    """Say what the moves may owe to chance, or to a shift of the whole layer."""
    has_moves = bool(np.nansum(found.moved))
    if has_moves and not found.has_counts:
        text = (
            "Moves were not judged against chance, which needs variables that are made from "
            "counts at both dates. In small areas, chance alone makes even some decisive moves."
        )
        yield Note("no_counts", text)
    if found.shifts:
        cases = listed(
            (
                f"'{shift.variable.title}' {'rose' if shift.size > 0 else 'fell'} in "
                f"{shift.agreeing:.0%} of areas"
                for shift in found.shifts
            ),
            3,
        )
        misleads = found.is_one_fit and not found.is_relative
        text = (
            "So areas can move just by keeping pace with the rest, as when money is not adjusted "
            "for prices. To see which gained or lost ground, compare relative to each date "
            "(RELATIVE, or relative=True in Python)."
            if misleads
            else "That moves no area here, since each date is measured against itself."
        )
        yield Note("layer_shifted", f"The whole layer shifted: {cases}. {text}", misleads)
    elif asked_relative and not found.is_one_fit:
        yield Note("already_relative", "Separate fits are already relative to their own dates.")


def _are_clear(old: Standing, new: Standing, paired: Later, matches: Array, movers: Array) -> Array:
    """Give each mover 1 if it was clearly in one group and is clearly in the other, or 0 or NaN."""
    if old.memberships is None or paired.memberships is None:
        return np.full(len(movers), np.nan)
    sources = np.full(len(old.groups), -1)
    sources[matches[matches >= 0]] = np.flatnonzero(matches >= 0)
    was, now = old.labels[movers], paired.labels[movers]
    leads = np.minimum(
        _membership_ratio(old.parents, old.memberships[movers], was, matches[now]),
        _membership_ratio(new.parents, paired.memberships[movers], now, sources[was]),
    )
    return np.where(np.isnan(leads), np.nan, leads >= DECISIVE_RATIO)


def _membership_ratio(parents: Array | None, U: Array, own: Array, rivals: Array) -> Array:
    """Divide each area's membership of its own group by that of a rival.

    A rival of -1, which this date lacks, stands for the runner-up.

    Lower groups have their `parents`' memberships, which cannot tell two of one cluster apart.
    """
    clusters, unknown = np.arange(U.shape[1]), (rivals < 0) & (parents is not None)
    parents = clusters if parents is None else parents
    rows, own = np.arange(len(U)), parents[own]
    runners_up = np.where(clusters == own[:, None], -1, U).argmax(axis=1)
    rivals = np.where(rivals < 0, runners_up, parents[rivals])
    return np.where(unknown | (own == rivals), np.nan, U[rows, own] / U[rows, rivals].clip(1e-12))
