"""Draft names for clusters, from their traits."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, count, zip_longest

import numpy as np

from ..checks import Array
from ..data.variables import Variable
from .phrases import Phrase, phrase_for

MAX_DRAFT_LENGTH = 60  # a second trait is left out if it would pass this, unless a name needs it
MAX_LENGTH = 110  # of any draft, so that it fits its field with a number after it
MAX_OTHER_TRAITS = 6
NOTABLE = 0.3  # standard deviations; nearer the average, a variable is never called high or low
FAINT = 0.15  # is enough to name a subgroup, since a large one lies close to its parent
MOST, MANY, FEW = 50, 20, 10  # per cent
LARGE_EFFECT = 0.5  # Cohen's h, the difference between two shares
# The words that a draft may put before a phrase, each with the side of the average that it means.
SIDES = dict.fromkeys(("", "mostly ", "many ", "more ", "high ", "higher ", "large ", "larger "), 1)
SIDES |= dict.fromkeys(("few ", "fewer ", "low ", "lower ", "small ", "smaller "), -1)
JOINTS = ", with ", ", ", " and ", " with "
# "More flats and lower managerial jobs" would be read as having fewer of them.
_DOUBTFUL = re.compile(r" and (?!over)|^(?:high|low|large|small)(?:er)? ")
RANK = r"(?:Highest|Lowest|Middle|\d+\w\w (?:high|low)est) in "


@dataclass(frozen=True)
class Trait:
    """A variable in which a cluster differs from its parent, or from all areas if it has none."""

    variable: Variable
    z: float
    value: float
    reference: float  # the parent's value, or that of all areas
    share: float = 1  # of the cluster's areas that it is true of
    leads: bool = True  # whether no other cluster has more of it
    overall: float = math.nan  # the value of all areas

    @property
    def phrase(self) -> Phrase:
        return phrase_for(self.variable)

    @property
    def is_percentage(self) -> bool:
        is_per_cent = self.variable.is_share or self.variable.unit.startswith("%")
        return is_per_cent and 0 <= self.value <= 100 and 0 <= self.reference <= 100

    @property
    def is_telling(self) -> bool:
        """Whether its words mean something alone, and are not true of nearly everyone anywhere."""
        return not (self.phrase.is_vague or (self.is_percentage and self.overall > 100 - MANY))

    @property
    def strength(self) -> float:
        """How well it would name the cluster.

        What a cluster has says more than what it lacks, and a difference in a tenth of its people
        more than one in a hundredth, however many standard deviations that is.
        """
        strength = math.log1p(abs(self.z)) * (self.share - 0.4)
        if self.is_percentage:
            own, other = (math.asin((each / 100) ** 0.5) for each in (self.value, self.reference))
            strength *= min(2 * abs(own - other) / LARGE_EFFECT, 1) ** 0.5
        else:
            strength *= 0.7
        flaws = (
            (not self.leads, 0.7),
            (self.z < 0 and (self.is_percentage or self.phrase.is_counted), 0.4),
            ((self.value - self.overall) * self.z < 0, 0.4),  # true only beside its parent
            (self.phrase.is_fragment, 0.4),
        )
        return strength * math.prod(factor for is_so, factor in flaws if is_so)

    def completes(self, other: "Trait") -> bool:
        """Whether the two make up their base, as owners and renters do, and so say one thing."""
        sums = self.value + other.value, self.reference + other.reference
        return self.is_percentage and other.is_percentage and all(95 < each < 101 for each in sums)

    def quantity(self, within_parent: bool) -> str:
        """Choose the word before its phrase. Only "mostly" claims a majority, and there is one."""
        if not self.phrase.is_counted:
            words = ("small", "large") if self.phrase.text.endswith(" size") else ("low", "high")
            word = words[self.z > 0]
            return word.removesuffix("e") + "er" if within_parent else word
        if self.z < 0:
            is_few = self.is_percentage and self.value < min(FEW, self.reference / 2)
            return "few" if is_few and not within_parent else "fewer"
        if (
            self.is_percentage
            and self.value > MOST
            and not (within_parent and (self.reference > MOST or self.overall > self.value))
        ):
            return "mostly"
        return "many" if self.is_percentage and self.value >= MANY and not within_parent else "more"


def spelled(traits: Sequence[Trait], within_parent: bool) -> str:
    """Join traits into a name, such as "Mostly flats with many students"."""
    parts = [(trait.quantity(within_parent), trait.phrase.text) for trait in traits]
    is_alike = len({quantity for quantity, _ in parts}) == 1
    if is_alike:  # into the order in which they can share their first word
        parts.sort(key=lambda part: (not _is_simple(part[1]), not _DOUBTFUL.search(part[1])))
    parts.sort(key=lambda part: part[0] != "mostly")
    *earlier, name = map(" ".join, parts)
    if earlier:
        (first, one), (second, other) = parts[-2:]
        is_simple = _is_simple(one)
        joint = " and "
        if first == "mostly" != second and " with" not in f"{one} {other}":
            joint = " with " if is_simple else ", with "
        elif first == second and is_simple and not _DOUBTFUL.search(other):
            name = other
        name = ", ".join(earlier) + joint + name
    return name[0].upper() + name[1:]


def _is_simple(text: str) -> bool:
    """Tell whether a phrase can be followed by "and" with no doubt about what that joins."""
    return not re.search(r",| (?:and|or|with\w*|in|of|who|by|to|aged|living|working) ", text)


def draft_names(
    traits: Sequence[Sequence[Trait] | None],
    parent: str,
    taken: Sequence[str],
    ranked: list[str],
    above: Sequence[str] = (),
) -> list[str]:
    """Make a name from each cluster's traits. None stands for a cluster with no areas.

    Subgroups, whose `parent` has a code, are named by how they differ from it, in other words
    than those of the names `above` them. Any `ranked` names come first.
    """
    used, names = set(map(_gist, taken)), []
    for own, first in zip_longest(traits, ranked):
        choices = chain([first] if first else [], _candidate_names(own, parent, above))
        names.append(next(name for name in choices if _gist(name) not in used))
        used.add(_gist(names[-1]))
    return names


def ranked_names(variable: Variable, means: Array, parent: str) -> list[str]:
    """Name the bands of a single variable by their rank. A mean of NaN has no areas."""
    known, names = int(np.isfinite(means).sum()), []
    for rank in np.argsort(np.argsort(-means, kind="stable")).tolist():
        place, end = min((rank + 1, "highest"), (known - rank, "lowest"))
        ending = {1: "st", 2: "nd", 3: "rd"}.get(place % 10 * (place // 10 != 1), "th")
        words = end.capitalize() if place == 1 else f"{place}{ending} {end}"
        words = "Middle" if 2 * rank + 1 == known else words
        within = f" within {parent}" if parent else ""
        names.append(f"{words} in {phrase_for(variable).text}{within}" if rank < known else "")
    return names


def _gist(name: str) -> frozenset[str]:
    """Reduce a name to its traits, so that their order does not make it another name."""
    side, words = 1, set()
    for part in re.split("|".join(JOINTS), name.casefold()):
        first, _, rest = part.partition(" ")
        side = SIDES.get(f"{first} ", side)
        words.add(f"{side} {rest if f'{first} ' in SIDES else part}")
    return frozenset(words)


def _candidate_names(
    traits: Sequence[Trait] | None, parent: str, above: Sequence[str] = ()
) -> Iterator[str]:
    """Yield ever worse names for one cluster, without end."""
    usable = [trait for trait in traits or () if trait.variable.may_name]
    said = [_gist(name) for name in above]
    new = [t for t in usable if not any(_gist(spelled([t], True)) <= each for each in said)]
    usable = [trait for trait in new if trait.is_telling] or new or usable
    usable = sorted(usable, key=lambda trait: -trait.strength)
    plain = f"Typical of {parent}" if parent else "Close to average"
    if traits is None:
        plain = "No areas"
    elif not usable and any(abs(trait.z) >= NOTABLE for trait in traits):  # in what may not name it
        plain = f"Otherwise typical of {parent}" if parent else "Otherwise average"
    if usable:
        first = next((trait for trait in usable[:3] if trait.z > 0), usable[0])
        rest = [trait for trait in usable if trait is not first and not trait.completes(first)]
        rest.sort(key=lambda trait: -trait.strength * _novelty(trait, first))
        rest = rest[:MAX_OTHER_TRAITS]
        pairs = [spelled([first, trait], bool(parent)) for trait in rest]
        threes = (spelled([first, *two], bool(parent)) for two in combinations(rest, 2))
        yield from (pair for pair in pairs if len(pair) <= MAX_DRAFT_LENGTH)
        yield (plain := spelled([first], bool(parent)))
        yield from (name for name in chain(pairs, threes) if len(name) <= MAX_LENGTH)
    yield plain
    yield from (f"{plain} ({number})" for number in count(2))


def _novelty(trait: Trait, first: Trait) -> float:
    """How much a second trait adds: little if it is on the same topic, or repeats a word."""
    own, other = (
        set(re.findall(r"\b(?!people|with|house|home|jobs)[a-z]{4,6}", each.phrase.text.casefold()))
        for each in (trait, first)
    )
    is_same_domain = trait.variable.domain and trait.variable.domain == first.variable.domain
    is_same_noun = trait.phrase.text.split(" ")[-1] == first.phrase.text.split(" ")[-1]
    return (0.3 if own & other else 1) * (0.4 if is_same_domain or is_same_noun else 1)


def reworded(
    name: str,
    before: Sequence[Variable],
    traits: Sequence[Trait],
    parent: str,
    taken: Collection[str],
) -> str:
    """Put a draft name into the variables' new words. A name of any other form stays as it is.

    `traits` has one for each variable, however slight, and `before` the variables as they were.
    """
    changes = [(old, new) for old, new in zip(before, traits, strict=True) if old.weight]
    if all(old == new.variable for old, new in changes):
        return name
    within, bare = f" within {parent}" if parent else "", re.sub(r" \(\d+\)$", "", name)
    rank = re.fullmatch(f"({RANK})(.*){re.escape(within)}", name)
    if rank:
        found = [change for change in changes if rank[2] in _spellings(change[0])][:1]
    else:
        found = _read_traits(name, changes) or _read_traits(bare, changes)
    if all(old == new.variable for old, new in found):
        return name
    if not all(new.variable.may_name for _, new in found):
        choices = _candidate_names([t for t in traits if abs(t.z) >= FAINT], parent)
    else:
        own = [new for _, new in found]
        words = rank[1] + own[0].phrase.text + within if rank else spelled(own, bool(parent))
        choices = chain([words], (f"{words} ({number})" for number in count(2)))
    return next(choice for choice in choices if choice not in taken)


def _spellings(variable: Variable) -> set[str]:
    """List the words that a draft may have for a variable. Format 2 has labels, cut at 32."""
    label = variable.title
    return {phrase_for(variable).text, label if len(label) <= 32 else label[:31] + "…"}


def _read_traits(
    name: str, changes: Sequence[tuple[Variable, Trait]], last_side: int = 1
) -> list[tuple[Variable, Trait]]:
    """Find the traits that a draft name lists, or none in any other name.

    Of variables whose labels read alike, a trait is taken for the one in which it is most marked.
    """
    readings = [
        (len(words), side * change[1].z, side, change)
        for change in changes
        for text in _spellings(change[0])
        for word, own_side in SIDES.items()
        for side in [own_side if word else last_side]
        for words in [word + text]
        if name.startswith((words, words[:1].upper() + words[1:]))
    ]
    for length, _, side, (old, new) in sorted(readings, key=lambda each: each[:2], reverse=True):
        own = old, replace(new, z=side * (abs(new.z) or FAINT))
        if not name[length:]:
            return [own]
        others = [change for change in changes if change[0] is not old]
        for joint in (joint for joint in JOINTS if name.startswith(joint, length)):
            if rest := _read_traits(
                name[length + len(joint) :], others, side if joint == " and " else 1
            ):
                return [own, *rest]
    return []
