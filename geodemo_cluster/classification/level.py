"""One level of a classification, and its groups, as data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from ..engine.estimator import Estimator
from ..weights.neighbourhood import Neighbourhood
from .colours import GREY, family_colours, palette
from .edit_steps import Code

FAMILY_REACH = {2: 0.22, 3: 0.15}  # how far a colour may stray from its parent's, by level


@dataclass(frozen=True)
class Group:
    """A cluster at any level. Its figures are those of the areas that were last described."""

    code: Code
    parent: str = ""  # its code as text
    name: str = ""
    colour: str = ""
    description: str = ""
    size: int = 0
    population: float | None = None
    centre: tuple[float | None, ...] = ()  # for each variable, in real units
    has_own_colour: bool = False  # a user chose it, so it does not follow its parent's
    replaced_name: str | None = None  # the draft, once a user has given the group another name
    whereabouts: str = ""  # where it is found. It is also the description, until a user writes one.
    fit_limit: float | None = None  # an area that is farther from its fitted centre fits badly

    @property
    def title(self) -> str:
        """Its code and its name, as in a legend."""
        return f"{self.code}: {self.name}" if self.name else str(self.code)


@dataclass(frozen=True)
class Level:
    """One level of a classification: its groups, and the models that assign areas to them.

    `models` divide the parents, by their codes. The top level's one parent is "".

    A parent without a model stays whole. A level without a method is read from `source`. After
    a merge or a split, the models are still those of the fit, under the codes that it gave.
    """

    number: int
    groups: tuple[Group, ...]
    method: Estimator | None = None  # unfitted
    variables: tuple[str, ...] = ()  # that it clusters on
    neighbourhood: Neighbourhood | None = None  # None if the method uses none
    models: Mapping[str, Estimator] = field(default_factory=dict)
    source: str | None = None  # a field of the areas
    least_size: int = 0  # this and the next two record its fit, and 0 is "does not apply"
    iterations: int = 0
    converged: bool = True
    total: int = 0  # the groups that were asked for, if the fit shared them among the parents

    def children(self, parent: Code) -> list[Group]:
        """List the groups within a parent."""
        return list(self._families.get(str(parent), ()))

    @cached_property
    def _families(self) -> dict[str, list[Group]]:
        families: dict[str, list[Group]] = {}
        for group in self.groups:
            families.setdefault(group.parent, []).append(group)
        return families

    def coloured(self, above: "Level | None") -> "Level":
        """Give a colour to each group that has none."""
        colours: Sequence[str] = palette(len(self.groups)) if above is None else []
        if above is not None:
            parents = [parent.colour or GREY for parent in above.groups]
            families = [[child.colour for child in self.children(p.code)] for p in above.groups]
            colours = [*chain(*family_colours(parents, families, FAMILY_REACH[self.number]))]
        pairs = zip(self.groups, colours, strict=True)
        return replace(self, groups=tuple(replace(g, colour=g.colour or c) for g, c in pairs))

    def fitted_as(self, model: Estimator) -> "Level":
        """Record how the model's fit ended, if it was fitted rather than loaded."""
        converged = bool(getattr(model, "converged_", True))
        return replace(self, iterations=getattr(model, "n_iter_", 0), converged=converged)

    @property
    def used_variables(self) -> set[str]:
        """The variables that some model depends on."""
        return {self.variables[j] for m in self.models.values() for j in m.fitted_.scaler.used}
