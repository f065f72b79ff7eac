"""Change: which areas moved to another cluster between two results."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array
from ..classification.assignment import code_column, name_column
from ..classification.output_fields import OutputColumn
from ..classification.scheme import Group
from ..compute import progress
from ..data.areas import AreasLike
from ..docstrings import documented
from ..errors import InputError
from ..evaluation.indices import adjusted_rand, cross_table
from .classified import Classified, Grouping, classified
from .pairing import is_one_fit, match_groups, pair_areas, renumbered
from .tables import PARAMETERS, as_frame, ratio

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
    decisive: Array  # 1, 0 for a near tie, or NaN for no move or no memberships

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

    Returns
    -------
    Change
        `to_frame()` has `before`, `after`, `moved` and `decisive` for each earlier area. `table()`
        has the transitions by areas and by population, and `ari` is the adjusted Rand index.

    Examples
    --------
    >>> from geodemo_cluster import uses
    >>> then = {"id": list("abcde"), "cluster": [1, 1, 1, 2, 2]}
    >>> now = {"id": list("abcde"), "cluster": [2, 2, 1, 1, 1]}
    >>> uses.change(then, now, "id").to_frame()["moved"].tolist()
    [0, 0, 1, 0, 0]
    """
    with progress.stage(0, 0.2):
        old, result = classified(areas).read(population), classified(later)
        new = replace(result, level=result.level or old.level).read()
    with progress.stage(0.2, 0.95):
        paired = pair_areas(old, new, id_field, later_id)
    before, after = old.labels, paired.labels
    both = (before >= 0) & (after >= 0)
    if not both.any():
        remedy = "their ids agree" if id_field else "both have their true CRS"
        raise InputError(f"No area has a cluster in both results. Check that {remedy}.")
    text = "Not compared, for lacking a counterpart or a cluster in either result: {}."
    old.note("not_compared", text, (~both).sum(), "area", bool((before >= 0).sum() > both.sum()))
    shared, is_same = (
        cross_table(before, after, (len(old.groups), len(new.groups))),
        is_one_fit(old, new),
    )
    matches = match_groups(old, new, shared, is_same)
    groups = renumbered(old.groups, new.groups, matches, keep_codes=is_same)
    people = np.column_stack([old.totals(old.population * part) for part in paired.parts.T])
    moved = np.where(both, matches[after] != before, np.nan)
    decisive, movers = np.full(len(old), np.nan), np.flatnonzero(moved == 1)
    if old.memberships is not None and paired.memberships is not None:
        sources = np.full(len(old.groups), -1)
        sources[matches[matches >= 0]] = np.flatnonzero(matches >= 0)
        was, now = before[movers], after[movers]
        leads = np.minimum(
            _membership_ratio(old, old.memberships[movers], was, matches[now]),
            _membership_ratio(new, paired.memberships[movers], now, sources[was]),
        )
        decisive[movers] = np.where(np.isnan(leads), np.nan, leads >= DECISIVE_RATIO)
    codes = [group.code for group in new.groups]
    return Change(old, groups, codes, is_same, matches, after, shared, people, moved, decisive)


def _membership_ratio(grouping: Grouping, U: Array, own: Array, rivals: Array) -> Array:
    """Divide each area's membership of its own group by that of a rival.

    A rival of -1, which this date lacks, stands for the runner-up.

    Lower groups have their clusters' memberships, which cannot tell two of one cluster apart.
    """
    shape = len(grouping.groups), len(grouping.top.groups)
    parents = cross_table(grouping.labels, grouping.top.labels, shape).argmax(axis=1)
    if grouping.top is grouping:
        parents = np.arange(shape[0])
    rows, own = np.arange(len(U)), parents[own]
    runners_up = np.where(np.arange(shape[1]) == own[:, None], -1, U).argmax(axis=1)
    unknown = (rivals < 0) & (grouping.top is not grouping)
    rivals = np.where(rivals < 0, runners_up, parents[rivals])
    return np.where(unknown | (own == rivals), np.nan, U[rows, own] / U[rows, rivals].clip(1e-12))
