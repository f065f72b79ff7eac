"""What a merge or a split does to the tree of groups: their codes, names and colours."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..checks import Array
from ..engine import MAX_CLUSTERS
from ..errors import InputError
from ..notes import listed
from .colours import palette
from .edit_steps import Code, Merge, Split
from .level import Group, Level
from .scheme import finite_or_none
from .subdivision import MAX_SUBGROUPS, child_codes, code_order


@dataclass(frozen=True)
class Regrouping:
    """The levels after a step, and where the areas of each earlier group go.

    The arrays are by level. They end in -1, so that indexing one with labels keeps "no group".
    """

    levels: tuple[Level, ...]
    staying: dict[int, Array]
    leaving: dict[int, Array]  # for the areas that a split takes away


@dataclass(eq=False)
class _Branch:
    """A group with the groups within it."""

    group: Group
    code: Code | None  # None until it is given the first free one
    children: list["_Branch"] = field(default_factory=list)
    holds: list[int] = field(default_factory=list)  # earlier groups of its level, by position
    takes_from: list[int] = field(default_factory=list)  # those whose leaving areas it gets

    def walk(self) -> Iterator["_Branch"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def redraft(self) -> None:
        """Clear the draft names that describe it, or a group by how it differs from it."""
        for branch in (self, *self.children):
            while True:
                if branch.group.replaced_name is None:
                    branch.group = replace(branch.group, name="")
                if len(branch.children) != 1:  # an only child is called as its parent is
                    break
                (branch,) = branch.children

    def adopted(self) -> "_Branch":
        """Give up the code and the shades that it had from its parent."""
        self.code = None
        self.clear_shades()
        return self

    def clear_shades(self) -> None:
        """Clear its colour and those of the groups within it, except any that a user chose."""
        for branch in self.walk():
            if not branch.group.has_own_colour:
                branch.group = replace(branch.group, colour="")


def locate(levels: Sequence[Level], code: Code) -> tuple[Level, int]:
    """Find a group's level, and its position there."""
    for level in levels:
        for position, group in enumerate(level.groups):
            if str(group.code) == str(code):
                return level, position
    codes = listed((group.code for level in levels for group in level.groups), 30)
    raise InputError(f"There is no cluster {code}. They are {codes}.")


def free_code(siblings: Sequence[Code], parent: str) -> Code:
    """Choose the code for one more group of a parent, or for one more cluster."""
    taken = set(map(str, siblings))
    if not parent:
        number = 1 + max((int(code) for code in taken if code.isdecimal()), default=0)
        return number if all(isinstance(code, int) for code in siblings) else str(number)
    if len(siblings) >= MAX_SUBGROUPS:
        raise InputError(
            f"Cluster {parent} would have more than {MAX_SUBGROUPS} groups. Merge some first."
        )
    return next(code for code in child_codes(parent, MAX_SUBGROUPS) if code not in taken)


def regroup(levels: Sequence[Level], step: Merge | Split) -> Regrouping:
    """Work out the groups after a step. Names that need a new draft are left empty."""
    root = _Branch(Group(""), "")
    branches, parents = {"": root}, dict[str, _Branch]()
    for level in levels:
        for position, group in enumerate(level.groups):
            branches[str(group.code)] = branch = _Branch(group, group.code, holds=[position])
            parents[str(group.code)] = branches[group.parent]
            branches[group.parent].children.append(branch)
    codes = step.codes if isinstance(step, Merge) else (step.code, *step.leaving)
    for code in codes:
        locate(levels, code)
    first, *others = (branches[code] for code in dict.fromkeys(map(str, codes)))
    parent = parents[str(codes[0])]
    if isinstance(step, Merge):
        _merge(parent, first, others, step.into)
    else:
        _split(parent, first, others, step)
    return _flattened(levels, root)


def _merge(parent: _Branch, first: _Branch, others: list[_Branch], into: Code | None) -> None:
    if strangers := [each for each in others if each not in parent.children]:
        raise InputError(
            f"Clusters {first.code} and {strangers[0].code} are not within the same cluster. Merge "
            "those that hold them first, or move the areas."
        )
    if not parent.code and len(parent.children) - len(others) < 2:
        raise InputError("A classification needs at least two clusters, so these cannot be merged.")
    place = min(map(parent.children.index, (first, *others)))
    parent.children = [each for each in parent.children if each not in (first, *others)]
    parent.children.insert(place, first)
    kept, *absorbed = sorted((first, *others), key=_claim_to_stay, reverse=True)
    for child in (child for each in absorbed for child in each.children):
        child.clear_shades()
    first.group = _merged_group([each.group for each in (kept, *absorbed)])
    for other in others:
        first.holds += other.holds
        first.children += other.children
        for child in other.children:
            child.code = None
    if others:
        first.redraft()
    if into is not None:
        first.code = into
    elif parent.code or all(isinstance(each.code, int) for each in parent.children):
        for sibling in parent.children:
            sibling.code = None


def _claim_to_stay(branch: _Branch) -> int:
    """Rank a group that a user named first, and then one that a user coloured."""
    return 2 if branch.group.replaced_name is not None else int(branch.group.has_own_colour)


def _merged_group(groups: list[Group]) -> Group:
    """Keep the first group's name and colour, and the descriptions of all."""
    written = [group.description for group in groups if group.description != group.whereabouts]
    filled = [group for group in groups if group.size] or groups[:1]
    centres = np.array([group.centre for group in filled], float)
    people = [group.population for group in groups if group.population is not None]
    return replace(
        groups[0],
        description="\n".join(dict.fromkeys(filter(None, written))) or groups[0].whereabouts,
        size=sum(group.size for group in groups),
        population=sum(people) if people else None,
        # Near enough, until its areas are described.
        centre=finite_or_none(np.average(centres, 0, [group.size or 1 for group in filled])),
    )


def _split(parent: _Branch, whole: _Branch, leaving: list[_Branch], step: Split) -> None:
    """Add a twin of the group, and of each only child down to the groups that are leaving."""
    if not parent.code and len(parent.children) >= MAX_CLUSTERS:
        raise InputError(f"A classification has at most {MAX_CLUSTERS} clusters.")
    colour = ""
    if not parent.code:
        used = {each.group.colour for each in parent.children}
        colour = next(c for c in palette(len(parent.children) + 1) if c not in used)
    blank = Group("", centre=(None,) * len(whole.group.centre))
    twin = _Branch(replace(blank, colour=colour), step.new_code, takes_from=whole.holds)
    parent.children.append(twin)
    original = whole
    while original.children and not set(leaving) & set(original.children):
        original = original.children[0]
        twin.children = [_Branch(blank, None, takes_from=original.holds)]
        twin = twin.children[0]
    if not set(leaving) < set(original.children) and leaving:
        raise InputError(f"Cluster {whole.code} does not hold the groups that should leave it.")
    twin.children = [each.adopted() for each in leaving]
    original.children = [each for each in original.children if each not in leaving]
    for child in original.children if leaving else ():
        child.code = None
    for changed in (whole, original, twin) if step.halves else ():
        changed.redraft()


def _flattened(levels: Sequence[Level], root: _Branch) -> Regrouping:
    """Give every group its code, and list the groups by level."""
    found, staying, leaving, parents = [], {}, {}, [root]
    for level in levels:
        for parent in parents:
            _code_children(parent)
        parents = [child for parent in parents for child in parent.children]
        stays, leaves = np.full((2, len(level.groups) + 1), -1)
        for position, branch in enumerate(parents):
            stays[branch.holds], leaves[branch.takes_from] = position, position
        staying[level.number], leaving[level.number] = stays, np.where(leaves < 0, stays, leaves)
        found.append(replace(level, groups=tuple(branch.group for branch in parents)))
    codes = [str(group.code) for level in found for group in level.groups]
    if len(set(codes)) < len(codes):
        raise InputError("Two groups would share a code.")
    return Regrouping(tuple(found), staying, leaving)


def _code_children(parent: _Branch) -> None:
    """Give a parent's children codes that start with its own, and put them in that order."""
    prefix = str(parent.group.code)
    for child in parent.children:
        if child.code is not None and child.group.parent not in ("", prefix):
            child.code = prefix + str(child.code).removeprefix(child.group.parent)
    for child in parent.children:
        if child.code is None:
            child.code = free_code([c.code for c in parent.children if c.code is not None], prefix)
        name, earlier = child.group.name, child.group.parent
        if earlier and child.group.replaced_name is None:  # such as "Typical of 3"
            name = re.sub(rf"\b(of|within) {re.escape(earlier)}\b", rf"\1 {prefix}", name)
        child.group = replace(child.group, code=child.code, parent=prefix, name=name)
    parent.children.sort(key=lambda child: code_order(str(child.code)))
