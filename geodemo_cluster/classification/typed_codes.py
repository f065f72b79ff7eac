"""Following the codes that a user typed into a result, as merges, new groups and moves."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..checks import Array
from ..data.areas import Areas
from ..data.reading import Reading
from ..errors import InputError
from ..notes import Note, counted, listed
from .assignment import Assignment
from .edit import recorded, redescribed, relabelled_areas, with_step
from .edit_steps import Code, Merge, Split
from .level import Group, Level
from .read_result import (
    ResultFields,
    match_codes,
    membership_keys,
    observe_result,
    with_stored_results,
    with_typed_names,
)
from .regrouping import regroup
from .scheme import Scheme
from .subdivision import code_order, read_codes
from .typed_names import holds_name

ROUNDING = 1e-6  # of a membership that a file has stored as text


@dataclass(frozen=True)
class TypedCodes:
    """Each row's group as its code says, and as its other fields say that it was. By level.

    Both are positions among the level's groups, followed by its `unknown` codes, or -1.
    """

    now: dict[int, Array]
    before: dict[int, Array]
    unknown: dict[int, list[str]]
    misnamed: Array  # whether a row's name fields differ from the names of its groups

    @property
    def recoded(self) -> Array:
        """Whether a code was changed in each row."""
        return np.any([self.now[number] != self.before[number] for number in self.now], axis=0)


def read_typed_codes(scheme: Scheme, areas: Areas, fields: ResultFields) -> TypedCodes:
    """Read a result's codes, and the names and memberships that show which were changed."""
    now, before, unknown, misnamed = {}, {}, {}, np.zeros(len(areas), bool)
    for level in scheme.levels:
        own, number = fields.get(level.number, {}), level.number
        if "cluster" not in own:
            continue
        values = areas.labels(own["cluster"])
        positions = match_codes(level.groups, values)
        others = {v: code for v, code in read_codes(values).items() if v not in positions}
        unknown[number] = sorted(set(others.values()), key=code_order)
        places = {code: k for k, code in enumerate(unknown[number], len(level.groups))}
        positions |= {value: places[code] for value, code in others.items()}
        now[number] = labels = np.array([positions[value] for value in values], np.intp)
        earlier = np.where(labels < len(level.groups), labels, -1)
        if "cl_name" in own:
            is_wrong, named = _by_names(level.groups, labels, areas.labels(own["cl_name"]))
            misnamed, earlier = misnamed | is_wrong, np.where(named >= 0, named, earlier)
        if (keys := membership_keys(level.groups, own)) and "u_max" in own:
            earlier = _by_memberships(
                areas, [own[key] for key in (*keys, "u_max")], earlier, labels
            )
        before[number] = earlier if level.method else labels  # or else the field is its source
    return TypedCodes(now, before, unknown, misnamed)


def _by_names(groups: Sequence[Group], labels: Array, cells: list[object]) -> tuple[Array, Array]:
    """Mark the rows that lack their group's name, and find the group whose name they have."""

    @cache
    def judge(label: int, cell: str) -> int:
        """Give twice the position of the group that is named, and 1 more if the name is wrong."""
        is_known = 0 <= label < len(groups)
        if is_known and holds_name(cell, groups[label].name):
            return 2 * label
        named = [k for k, group in enumerate(groups) if holds_name(cell, group.name)]
        return 2 * (named[0] if len(named) == 1 else -1) + is_known

    judged = np.fromiter(map(judge, labels.tolist(), map(str, cells)), np.intp, len(cells))
    named_as, is_wrong = np.divmod(judged, 2)
    return is_wrong == 1, named_as


def _by_memberships(areas: Areas, fields: list[str], *guesses: Array) -> Array:
    """Find each row's cluster as the one whose membership is its `u_max`, or -1 if it has none."""
    cells = Reading(decimal_mark=".").read(areas.columns(fields), areas.describe_row).values
    *columns, own = (cells[field] for field in fields)
    fits = abs(np.column_stack(columns) - own[:, None]) <= ROUNDING
    found = np.where(fits.any(axis=1), fits.argmax(axis=1), guesses[0])  # if some were rounded
    found[np.isnan(own)] = -1
    for guess in guesses:  # which settle ties
        is_known = (guess >= 0) & (guess < len(columns))
        found = np.where(is_known & fits[np.arange(len(own)), guess * is_known], guess, found)
    return found


class _Follower:
    """Finds the steps that typed codes call for, and keeps the codes in line with each."""

    def __init__(self, scheme: Scheme, typed: TypedCodes) -> None:
        self.scheme, self.now, self.before = scheme, dict(typed.now), dict(typed.before)
        self._unknown = {number: list(codes) for number, codes in typed.unknown.items()}

    def steps(self) -> Iterator[Merge | Split]:
        """Yield new groups and merges, from the top level down."""
        for number in self.now:
            while step := self._next_step(self.scheme.level(number)):
                self._take(step)
                yield step

    def _next_step(self, level: Level) -> Merge | Split | None:
        now, before, groups = self.now[level.number], self.before[level.number], level.groups
        wholes = {}  # the groups whose areas all went to one other
        for k in np.setdiff1d(before[before >= 0], now).tolist():
            targets, counts = np.unique(now[before == k], return_counts=True)
            # A filter may hide those that stayed. Its size is 0 if it was described since.
            if len(targets) == 1 and targets[0] >= 0 and groups[k].size in (0, counts[0]):
                wholes[k] = int(targets[0])
        if self._unknown[level.number]:
            code, parent = self._new_code(level)
            for k, target in wholes.items():
                if target == len(groups) and groups[k].parent == parent:
                    return Merge((groups[k].code,), code)
            return Split(level.children(parent)[0].code, code)
        for k, target in wholes.items():
            if groups[k].parent == groups[target].parent:
                return Merge((groups[target].code, groups[k].code), groups[target].code)
        return None

    def _new_code(self, level: Level) -> tuple[Code, str]:
        """Check the first code that is no group's, and return it with its parent's."""
        code = self._unknown[level.number][0]
        if level is self.scheme.levels[0] and re.fullmatch(r"[1-9]\d{0,2}", code):
            return int(code) if isinstance(level.groups[0].code, int) else code, ""
        for parent in {group.parent for group in level.groups} - {""}:
            ending = "[a-z]" if parent[-1].isdecimal() else r"[1-9]\d?"
            if re.fullmatch(re.escape(parent) + ending, code):
                return code, parent
        raise InputError(
            f"'{code}' cannot be the code of a new group. Codes are like "
            f"{listed((group.code for group in level.groups[:3]), last='or')}."
        )

    def _take(self, step: Merge | Split) -> None:
        after = regroup(self.scheme.levels, step)
        self.scheme = recorded(self.scheme, step, after.levels)
        for level in (each for each in after.levels if each.number in self.now):
            codes, unknown = [str(g.code) for g in level.groups], self._unknown[level.number]
            rest = [code for code in unknown if code not in codes]
            places = [[*codes, *rest].index(code) for code in unknown]
            targets = np.array([*after.staying[level.number][:-1], *places, -1], np.intp)
            self._unknown[level.number] = rest
            for labels in (self.now, self.before):
                labels[level.number] = targets[labels[level.number]]


def with_typed_edits(
    scheme: Scheme, areas: Areas, fields: ResultFields
) -> tuple[Scheme, list[Note]]:
    """Give a classification the names and merges that were typed into its result, with notes."""
    scheme, notes = with_typed_names(scheme, areas, fields)
    follower = _Follower(scheme, read_typed_codes(scheme, areas, fields))
    try:
        notes += map(_step_note, follower.steps())
    except InputError as error:
        notes.append(Note("typed_code", f"The model does not follow a typed code. {error}", True))
    return follower.scheme, notes


def _step_note(step: Merge | Split) -> Note:
    if isinstance(step, Split):
        return Note("typed_code", f"Cluster {step.new_code} is new, as typed.")
    return Note("typed_code", f"Cluster {step.codes[-1]} is now in {step.into}, as typed.")


def read_edited(
    scheme: Scheme, areas: Areas, fields: ResultFields
) -> tuple[Assignment, list[Note]]:
    """Read a result with all that was typed into it as edits, and return notes on those.

    A group whose areas all got the code of one other is merged with it, and an unknown code is a
    new group. Any other changed code is a move. The codes stay as they were typed.
    """
    if absent := [lv.number for lv in scheme.levels if "cluster" not in fields.get(lv.number, {})]:
        raise InputError(
            f"'{areas.name}' no longer has the field of the codes of level {absent[0]}, so its "
            "groups cannot be edited."
        )
    scheme, notes = with_typed_names(scheme, areas, fields)
    typed, observed = read_typed_codes(scheme, areas, fields), observe_result(scheme, areas)
    labels = {number: own[observed.rows] for number, own in typed.before.items()}
    found, follower = (
        with_stored_results(scheme, observed, labels, fields),
        _Follower(scheme, typed),
    )
    for step in follower.steps():
        found = with_step(found, step)
        notes.append(_step_note(step))
    moved = np.zeros(len(observed), bool)
    for level in found.scheme.levels:
        now, before = (
            each[level.number][observed.rows] for each in (follower.now, follower.before)
        )
        moved |= now != before
        found = relabelled_areas(
            found, level, np.where(now != before, now, found.labels[level.number])
        )
    if moved.any():
        notes.append(Note("typed_code", f"Moved, as typed: {counted(int(moved.sum()), 'area')}."))
    return redescribed(_with_new_names(found, areas, fields)), notes


def _with_new_names(found: Assignment, areas: Areas, fields: ResultFields) -> Assignment:
    """Name each new group as was typed, unless its areas only kept another group's name."""
    taken = {group.name for group in found.scheme.groups()}
    settled = {str(group.code) for group in found.scheme.groups() if group.name or group.size}
    typed, _ = with_typed_names(found.scheme, areas, fields, settled)
    names = {g.code: g.name for g in typed.groups() if g.name and g.name not in taken}
    return replace(found, scheme=found.scheme.edited(names))
