"""Draft names for clusters, from their traits."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, count, zip_longest

import numpy as np

from ..checks import Array
from ..data.variables import Variable

MAX_LABEL_LENGTH = 32
MAX_DRAFT_LENGTH = 50  # a second trait is left out if it would pass this, unless a name needs it
MAX_OTHER_TRAITS = 6
PLURAL = re.compile(r"^(Children|People|Men|Women|\S*[^su\s]s)\b|[^su]s$")  # first or last word
# The words that a draft may put before a label, each with the side of the average that it means.
SIDES = {
    "": 1,
    "more ": 1,
    "high ": 1,
    "higher ": 1,
    "few ": -1,
    "fewer ": -1,
    "low ": -1,
    "lower ": -1,
}
RANK = r"(?:Highest|Lowest|Middle|\d+\w\w (?:high|low)est) in "
Change = tuple[Variable, Variable, float]  # a variable as it was and as it is, and a z-score in it


@dataclass(frozen=True)
class Trait:
    """A variable in which a cluster stands out."""

    variable: Variable
    z: float
    share: float  # of the cluster's areas that it is true of
    leads: bool  # whether no other cluster has more of it

    @property
    def strength(self) -> float:
        """How well it would name the cluster. What a cluster has says more than what it lacks."""
        strength = min(abs(self.z), 2.5) * (self.share - 0.4)
        return strength * (1 if self.leads else 0.7) * (1 if self.z > 0 else 0.4)

    def words(self, within_parent: bool) -> str:
        """Put the trait into a few words, such as "few Students" or "high rent"."""
        label = _shortened(self.variable.title)
        is_a_kind_of_thing = self.variable.is_share and _is_capitalised(self.variable.label)
        if self.z < 0 and is_a_kind_of_thing and PLURAL.search(self.variable.title):
            return f"fewer {label}" if within_parent else f"few {label}"
        if self.z < 0:
            return f"lower {label}" if within_parent else f"low {label}"
        if is_a_kind_of_thing:
            return f"more {label}" if within_parent else label
        return f"higher {label}" if within_parent else f"high {label}"


def draft_names(
    traits: Sequence[Sequence[Trait] | None], parent: str, taken: Sequence[str], ranked: list[str]
) -> list[str]:
    """Make a name from each cluster's traits. None stands for a cluster with no areas.

    Subgroups, whose `parent` has a code, are named by how they differ from it. Any `ranked` names
    come first.
    """
    used, names = {_traits_of_name(name) for name in taken}, []
    for own, first in zip_longest(traits, ranked):
        choices = chain([first] if first else [], _candidate_names(own, parent))
        name = next(name for name in choices if _traits_of_name(name) not in used)
        used.add(_traits_of_name(name))
        names.append(name)
    return names


def ranked_names(label: str, means: Array, parent: str) -> list[str]:
    """Name the bands of a single variable by their rank. A mean of NaN has no areas."""
    known, names = int(np.isfinite(means).sum()), []
    for rank in np.argsort(np.argsort(-means, kind="stable")).tolist():
        place, end = min((rank + 1, "highest"), (known - rank, "lowest"))
        ending = {1: "st", 2: "nd", 3: "rd"}.get(place % 10 * (place // 10 != 1), "th")
        words = end.capitalize() if place == 1 else f"{place}{ending} {end}"
        words = "Middle" if 2 * rank + 1 == known else words
        within = f" within {parent}" if parent else ""
        names.append(f"{words} in {_shortened(label)}{within}" if rank < known else "")
    return names


def reworded(name: str, changes: Sequence[Change], parent: str, taken: Sequence[str]) -> str:
    """Put a draft name into the variables' new words. A name of any other form stays as it is."""
    changes = [change for change in changes if change[0].may_name]
    words = _reworded_rank(name, changes, parent)
    for bare in (name, re.sub(r" \(\d+\)$", "", name)):
        words = words or _reworded_traits(bare, changes, bool(parent))
    words = words and words[0].upper() + words[1:]
    if not words or words in (name, bare):
        return name
    choices = chain([words], (f"{words} ({number})" for number in count(2)))
    return next(choice for choice in choices if choice not in taken)


def _reworded_rank(name: str, changes: Sequence[Change], parent: str) -> str:
    """Reword a name such as "2nd highest in Flats", or return "" for any other."""
    within = f" within {parent}" if parent else ""
    for old, new, _ in changes:
        if match := re.fullmatch(f"({RANK}){re.escape(_shortened(old.title) + within)}", name):
            return match[1] + _shortened(new.title) + within
    return ""


def _reworded_traits(name: str, changes: Sequence[Change], within_parent: bool) -> str:
    """Reword a name that lists traits, or return "" for any other.

    Of variables whose labels read alike, a trait is taken for the one in which it is most marked.
    """
    readings = [
        (side * change[2], phrase, side, change)
        for change in changes
        for word, side in SIDES.items()
        for label in [word + _shortened(change[0].title)]
        for phrase in (label, label[:1].upper() + label[1:])
        if f"{name}, ".startswith(f"{phrase}, ")
    ]
    if not readings:
        return ""
    _, phrase, side, change = max(readings, key=lambda each: (len(each[1]), each[0]))
    old, new, _ = change
    is_same = (old.title, old.is_share) == (new.title, new.is_share)
    words = phrase if is_same else Trait(new, side, 1, True).words(within_parent)
    if phrase == name:
        return words
    others = [each for each in changes if each is not change]
    rest = _reworded_traits(name[len(phrase) + 2 :], others, within_parent)
    return rest and f"{words}, {rest}"


def _shortened(label: str) -> str:
    return label if len(label) <= MAX_LABEL_LENGTH else label[: MAX_LABEL_LENGTH - 1] + "…"


def _traits_of_name(name: str) -> frozenset[str]:
    """Reduce a name to its traits, so that their order does not make it another name."""
    return frozenset(name.casefold().split(", "))


def _candidate_names(traits: Sequence[Trait] | None, parent: str) -> Iterator[str]:
    """Yield ever worse names for one cluster, without end."""

    def spelled(*chosen: Trait) -> str:
        name = ", ".join(trait.words(bool(parent)) for trait in chosen)
        return name[0].upper() + name[1:]

    usable = [t for t in traits or () if t.variable.may_name]
    usable.sort(key=lambda trait: -trait.strength)
    plain = f"Typical of {parent}" if parent else "Close to average"
    if traits is None:
        plain = "No areas"
    elif traits and not usable:  # it stands out only in variables that names must not use
        plain = f"Otherwise typical of {parent}" if parent else "Otherwise average"
    if usable:
        first = next((trait for trait in usable if trait.z > 0), usable[0])
        rest = [trait for trait in usable if trait is not first][:MAX_OTHER_TRAITS]
        rest.sort(key=lambda trait: _share_a_word(trait, first))
        pairs = [spelled(first, trait) for trait in rest]
        yield from (pair for pair in pairs[:3] if len(pair) <= MAX_DRAFT_LENGTH)
        yield (plain := spelled(first))
        yield from pairs
        yield from (spelled(first, *two) for two in combinations(rest, 2))
    yield plain
    yield from (f"{plain} ({number})" for number in count(2))


def _share_a_word(a: Trait, b: Trait) -> bool:
    """Tell whether two traits' labels share a word, as "Students" and "Student homes" do."""
    first, second = (set(re.findall(r"\b[a-z]{6}", t.variable.title.casefold())) for t in (a, b))
    return bool(first & second)


def _is_capitalised(label: str) -> bool:
    """Whether a label can begin a name, as "Students" and "2 cars" can."""
    return label[:1].isupper() or label[:1].isdigit()
