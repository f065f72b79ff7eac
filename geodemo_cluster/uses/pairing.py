"""What corresponds to what in two results: their areas, and their clusters."""

from dataclasses import dataclass, replace
from itertools import count
from typing import cast

import numpy as np

from ..checks import Array
from ..classification.apply import apply_scheme
from ..classification.colours import palette
from ..classification.level import Group
from ..classification.scheme import Scheme
from ..compute import progress
from ..compute.libraries import Sparse, optimize, sparse_from_entries
from ..errors import InputError
from ..geometry.overlay.plane import Plane
from ..geometry.overlay.points import holder_of
from ..geometry.overlay.shares import overlap_shares
from ..notes import Note, listed
from ..weights.joining import leading_zero_notes, match_ids
from .classified import Grouping
from .reclassifying import Standing
from .same_places import checked_partners

MIN_COVER = 0.5  # of an earlier area, by later ones that have a cluster


@dataclass(frozen=True)
class Later:
    """For each earlier area, what the later result has in its place."""

    parts: Array  # (areas, later groups): how it is divided among them, or all 0
    memberships: Array | None  # of the later top level

    @classmethod
    def from_shares(cls, shares: Sparse, later: Standing) -> "Later":
        known = np.flatnonzero(later.labels >= 0)
        shape = len(later.labels), len(later.groups)
        members = sparse_from_entries(np.ones(len(known)), known, later.labels[known], shape)
        parts = (shares @ members).toarray()
        cover = parts.sum(axis=1, keepdims=True)
        scale = (cover >= MIN_COVER) / cover.clip(MIN_COVER)
        U = later.memberships
        return cls(parts * scale, None if U is None else shares[:, known] @ U[known] * scale)

    @property
    def labels(self) -> Array:
        return np.where(self.parts.any(axis=1), self.parts.argmax(axis=1), -1)


def pair_areas(
    earlier: Grouping, later: Grouping, ids: str | None, later_ids: str | None
) -> Sparse:
    """Find the share of each earlier area that lies in each later one."""
    shares = _by_id(earlier, later, ids, later_ids or ids) if ids else _by_overlap(earlier, later)
    unused = len(later) - len(np.unique(shares.indices))
    earlier.note("only_later", "In the later result only: {}.", unused, "area")
    return shares


def _by_id(earlier: Grouping, later: Grouping, ids: str, later_ids: str) -> Sparse:
    own, table = earlier.observed.stored(ids), "later result"
    match_ids(own, [], table)  # which refuses repeats
    found, _, restored = match_ids(later.observed.stored(later_ids), own, table)
    earlier.observed.note(leading_zero_notes(restored, table))
    rows = np.flatnonzero(found >= 0)
    if (shared := np.bincount(found[rows], minlength=1)).max() > 1:
        rivals = listed(own[row] for row in np.flatnonzero(found == shared.argmax()))
        raise InputError(
            f"The ids {rivals} differ only in leading zeros, and the {table} has just one of them."
        )
    found = checked_partners(earlier, later, found, own)
    return sparse_from_entries(np.ones(len(rows)), rows, found[rows], (len(earlier), len(later)))


def _by_overlap(earlier: Grouping, later: Grouping) -> Sparse:
    if not (earlier.areas.has_shapes and later.areas.has_shapes) or not (
        earlier.areas.has_polygons or later.areas.has_polygons
    ):
        raise InputError("Without polygons the areas cannot be overlaid. Choose their id field.")
    earlier.check_crs(later.areas)
    mine, theirs = earlier.observed.stand_ins, later.observed.stand_ins
    rows = np.flatnonzero(theirs >= 0)
    if not later.areas.has_polygons:
        return _by_points(earlier, later, rows)
    with progress.stage(0, 0.95):
        shares = overlap_shares(earlier.plane, mine, later.shapes)[0]
    areas = sparse_from_entries(np.ones(len(rows)), rows, theirs[rows], (len(theirs), len(later)))
    return shares @ areas


def _by_points(earlier: Grouping, later: Grouping, rows: Array) -> Sparse:
    """An area is divided among the later points in it, by their populations."""
    plane: Plane = earlier.plane
    mine, (own, xy) = earlier.observed.stand_ins, plane.points(later.shapes, rows)
    holders = holder_of(plane, plane.polygons(plane.shapes, np.flatnonzero(mine >= 0)), xy)
    areas, points = mine[holders[holders >= 0]], later.observed.stand_ins[own[holders >= 0]]
    weights = later.population[points] + 1e-9
    shares = weights / np.bincount(areas, weights)[areas]
    return sparse_from_entries(shares, areas, points, (len(earlier), len(later)))


def is_one_fit(a: Grouping, b: Grouping) -> bool:
    """Whether both come from one classification, so that their codes already mean the same.

    Without a model on both sides, the names must show it, or one side's model must give the
    other's codes. Either side may lack some groups.
    """
    mine, theirs = _centres(a), _centres(b)
    if mine.size and theirs.size:
        return mine.shape == theirs.shape and np.allclose(mine, theirs, 1e-9, 0, equal_nan=True)
    same_code = _alike(a, b, "code")
    if same_code.any() and (same_code == _alike(a, b, "name")).all():
        return True
    return _gives_the_codes(a, b) if mine.size else bool(theirs.size) and _gives_the_codes(b, a)


def _gives_the_codes(fitted: Grouping, other: Grouping) -> bool:
    """Whether one result's model gives nearly all areas of the other the codes that they have."""
    scheme = cast(Scheme, fitted.scheme).down_to(fitted.level)
    try:
        with progress.stage(1, 1):
            applied = apply_scheme(scheme, other.areas, check=False)
    except InputError:  # it lacks the variables
        return False
    given, own = (
        found.for_all_rows(np.array([*(str(group.code) for group in groups), None])[labels])
        for found, groups, labels in (
            (applied.observed, scheme.levels[-1].groups, applied.labels[fitted.level]),
            (other.observed, other.groups, other.labels),
        )
    )
    return bool(np.mean(given == own) >= 0.95)


def _centres(grouping: Grouping) -> Array:
    levels = grouping.scheme.down_to(grouping.level).levels if grouping.scheme else ()
    models = [model for level in levels for _, model in sorted(level.models.items())]
    edits = [grouping.scheme.edits.digest] if grouping.scheme and grouping.scheme.edits else []
    return np.concatenate([edits, *(model.centers_.ravel() for model in models)])


def _alike(a: Grouping, b: Grouping | Standing, attribute: str) -> Array:
    """For each pair of groups, whether they have one code, or one name."""
    mine, theirs = (np.array([str(getattr(g, attribute)) for g in x.groups]) for x in (a, b))
    return (mine[:, None] == theirs) & (theirs != "")


def match_by_code(earlier: Grouping, later: Standing) -> Array:
    """For each later group of one classification, the earlier one or -1."""
    same_code = _alike(earlier, later, "code")
    return np.where(same_code.any(axis=0), same_code.argmax(axis=0), -1)


def match_groups(earlier: Grouping, later: Grouping, shared: Array) -> Array:
    """For each later group of another fit, the earlier one or -1, so that most areas stay.

    `shared` counts the areas of each pair.
    """
    same_code = _alike(earlier, later, "code")
    if not (_centres(earlier).size and _centres(later).size):
        # It may be one fit of which some groups were renamed. The others are still known.
        shared = shared + (shared.sum() + 1) * (same_code & _alike(earlier, later, "name"))
        text = (
            "Nothing shows that both results come from one classification, so their clusters were "
            "paired to make most areas stay. If they do, give results that have their styles."
        )
        earlier.observed.note([Note("paired_by_overlap", text, not same_code.any(axis=1).all())])
    rows, columns = optimize.linear_sum_assignment(shared, maximize=True)
    matches = np.full(shared.shape[1], -1)
    matches[columns] = np.where(shared[rows, columns] > 0, rows, -1)
    return matches


def renumbered(
    earlier: tuple[Group, ...], later: tuple[Group, ...], matches: Array, keep_codes: bool
) -> tuple[Group, ...]:
    """The later groups, with the codes and colours of their matches, or with unused ones."""
    numbers = [group.code for group in earlier if isinstance(group.code, int)]
    codes = count(max(numbers) + 1) if numbers else (f"new{k}" for k in count(1))
    taken = {group.colour for group in earlier}
    colours = (c for c in palette(len(earlier) + len(later)) if c not in taken)
    return tuple(
        replace(group, code=earlier[k].code, colour=earlier[k].colour)
        if k >= 0
        else replace(group, code=group.code if keep_codes else next(codes), colour=next(colours))  # type: ignore[arg-type]
        for group, k in zip(later, matches.tolist(), strict=True)
    )
