"""Correcting the variables' labels, units and domains after the fit, and the draft names too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..data.variable_table import VariablesLike, as_variables
from ..data.variables import Variable
from ..errors import InputError
from ..notes import Note, listed
from .level import Group
from .names import Trait, reworded
from .scheme import Scheme

ByName = Mapping[str, str]
WORDS = "label", "unit", "domain"


def relabelled(
    scheme: Scheme,
    labels: ByName | None = None,
    units: ByName | None = None,
    domains: ByName | None = None,
) -> Scheme:
    """Change what variables are called, each by its name. Names that a user gave groups stay."""
    variables = list(scheme.variables)
    for column, given in zip(WORDS, (labels, units, domains), strict=True):
        for j, text in zip(scheme.positions(given or {}), (given or {}).values(), strict=True):
            if not isinstance(text, str):
                name = variables[j].name
                raise InputError(f"The {column} of '{name}' must be text, not {text!r}.")
            variables[j] = replace(variables[j], **{column: text.strip()})  # type: ignore[arg-type]
    names = _following_names(scheme, variables)
    levels = (
        replace(level, groups=tuple(replace(g, name=names[str(g.code)]) for g in level.groups))
        for level in scheme.levels
    )
    return replace(scheme, variables=tuple(variables), levels=tuple(levels))


def relabelled_by_table(scheme: Scheme, table: VariablesLike) -> tuple[Scheme, list[Note]]:
    """Take labels, units and domains from a variable table. An empty cell changes nothing."""
    rows = as_variables(table, ("name", *WORDS, "per"))
    own = [scheme.variables[j] for j in scheme.positions(row.name for row in rows)]
    words = [{r.name: getattr(r, column) for r in rows if getattr(r, column)} for column in WORDS]
    if not any(words):
        raise InputError("The variable table has nothing in a column 'label', 'unit' or 'domain'.")
    unchanged = [
        f"'{variable.name}' ({variable.formula()})"
        for variable, row in zip(own, rows, strict=True)
        if variable.denominator and row.per not in (variable.per, Variable.per)
    ]
    text = (
        f"'per' cannot change after the fit, so the figures are still {listed(unchanged)}. "
        "Give a unit that suits them, or build the classification again."
    )
    return relabelled(scheme, *words), [Note("per_unchanged", text, True)] if unchanged else []


def _following_names(scheme: Scheme, variables: Sequence[Variable]) -> dict[str, str]:
    """Give each group's name by its code, with drafts in the words of the new `variables`."""
    groups = {str(group.code): group for group in scheme.groups()}
    names = {code: group.name for code, group in groups.items()}
    for code, group in groups.items():
        parent = groups.get(group.parent)
        if group.replaced_name is not None:
            continue
        if parent and parent.name == group.name:  # an only child is called as its parent is
            names[code] = names[group.parent]
            continue
        others = [name for other, name in names.items() if other != code]
        traits = _stored_traits(scheme, variables, group, parent)
        names[code] = reworded(group.name, scheme.variables, traits, group.parent, others)
    return names


def _stored_traits(
    scheme: Scheme, variables: Sequence[Variable], group: Group, parent: Group | None
) -> list[Trait]:
    """Set a group against its parent, or all areas, in each variable. `z` is 0 if unknown."""
    figures = group.centre, parent.centre if parent else scheme.means, scheme.deviations
    if any(len(each) != len(variables) for each in figures):
        return [Trait(variable, 0, np.nan, np.nan) for variable in variables]
    own, reference, deviations = np.array(figures, float)
    z_scores = np.nan_to_num((own - reference) / np.where(deviations > 0, deviations, np.inf))
    return list(map(Trait, variables, z_scores.tolist(), own.tolist(), reference.tolist()))
