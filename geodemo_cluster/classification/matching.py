"""Carrying names, descriptions and colours from one classification over to another."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..errors import InputError
from ..notes import Note, counted, listed
from .assignment import Assignment
from .colours import palette
from .level import Group, Level
from .scheme import Scheme


def match_by_areas(earlier: Array, later: Array) -> dict[int, int]:
    """Pair later groups with earlier ones, by position, where each has most of the other's areas.

    Only areas that have both a later and an earlier label count.
    """
    both = (earlier >= 0) & (later >= 0)
    shared = np.zeros((later.max(initial=0) + 1, earlier.max(initial=0) + 1), int)
    np.add.at(shared, (later[both], earlier[both]), 1)
    larger = np.maximum(shared.sum(axis=0), shared.sum(axis=1)[:, None])
    return {int(new): int(old) for new, old in np.argwhere(2 * shared > larger)}


def carry_names(
    found: Assignment, earlier: Scheme, labels: Mapping[int, Array]
) -> tuple[Assignment, Note]:
    """Give each group the colour, and any name and description from a user, of its earlier match.

    `labels` are the earlier groups of the same table's rows, by level, with -1 for none. The note
    says what was carried over, and which names found no match.
    """
    levels, matched, lost = list[Level](), list[str](), list[str]()
    for level in found.scheme.levels:
        olds = next((old.groups for old in earlier.levels if old.number == level.number), ())
        pairs = {}
        if olds and level.number in labels:
            if len(labels[level.number]) != len(found.observed.areas):
                raise InputError("Names carry over only between classifications of the same rows.")
            own = labels[level.number][found.observed.rows]
            pairs = match_by_areas(own, found.labels[level.number])
            pairs = {k: j for k, j in pairs.items() if j < len(olds)}  # not a code typed since
        groups = [
            _carried(group, olds[pairs[k]] if k in pairs else None, is_top=not levels)
            for k, group in enumerate(level.groups)
        ]
        if not levels:
            free = (c for c in palette(len(groups) + len(olds)) if c not in _colours(groups, olds))
            groups = [replace(group, colour=group.colour or next(free)) for group in groups]
        levels.append(replace(level, groups=tuple(groups)).coloured(levels[-1] if levels else None))
        matched += [f"{level.groups[k].code} (was {olds[j].code})" for k, j in pairs.items()]
        unmatched = (old for j, old in enumerate(olds) if j not in pairs.values())
        lost += [f"'{old.name}'" for old in unmatched if old.replaced_name is not None]
    names = {str(g.code): g.name for level in levels for g in level.groups}
    drafts = {str(g.code): g.name for g in found.scheme.groups()}
    for index, level in enumerate(levels[1:], 1):  # an only child is called as its parent is
        for group in level.groups:
            if group.replaced_name is None and group.name == drafts[group.parent]:
                names[str(group.code)] = names[group.parent]
        own_names = (replace(group, name=names[str(group.code)]) for group in level.groups)
        levels[index] = replace(level, groups=tuple(own_names))
    scheme = replace(
        found.scheme, levels=tuple(levels), title=earlier.title, credits=earlier.credits
    )
    text = "No group has most of its areas in common with an earlier one."
    if matched:
        text = (
            f"{counted(len(matched), 'group')} kept the names and colours that were given to "
            f"earlier ones: {listed(matched, 12)}."
        )
    text += f" No group matches {listed(lost)}." if lost else ""
    return found.renamed(scheme), Note("carried_names", text, bool(lost))


def _colours(groups: list[Group], olds: tuple[Group, ...]) -> set[str]:
    """The colours that a new cluster should not take, lest it pass for an earlier one."""
    return {group.colour for group in (*groups, *olds)}


def _carried(group: Group, old: Group | None, is_top: bool) -> Group:
    """Take over what a user gave. Drafts describe the new group, so they stay."""
    if old is None:
        return replace(group, colour="")
    if old.replaced_name is not None:
        group = replace(group, name=old.name, replaced_name=group.name)
    if old.description != old.whereabouts:
        group = replace(group, description=old.description)
    colour = old.colour if is_top or old.has_own_colour else ""
    return replace(group, colour=colour, has_own_colour=old.has_own_colour)
