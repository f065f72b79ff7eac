"""Giving areas their groups from a fitted classification, with no fit."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_floats
from ..compute import progress
from ..data.areas import Areas, AreasLike
from ..data.contexts import Context
from ..data.observations import Observations
from ..data.variable_table import VariablesLike
from ..engine.estimator import Estimator
from ..errors import InputError
from ..notes import Note, counted, listed
from ..weights.geography import Geography
from ..weights.tables import WeightsLike
from .assignment import Assignment
from .fitted_range import check_units, outside_ranges
from .other_fields import check_not_counts, for_assembled, with_other_fields
from .read_result import own_population, read_level
from .replay import repeat_edits
from .scheme import Scheme
from .subdivision import Subdivision, apply_subgroups

UNITS_REMEDY = (
    "Convert them to the model's units. If they truly are in those, turn off the check of units."
)
FIELDS_REMEDY = (
    "If these areas have other names for them, give a variable table that makes the model's "
    "variables from their fields (VARIABLES, or variables= in Python). The variables are {}."
)
POPULATION_REMEDY = "Say which field holds the population (POPULATION, or population= in Python)."


def apply_scheme(
    scheme: Scheme,
    areas: Areas,
    *,
    variables: VariablesLike | None = None,
    weights: WeightsLike | None = None,
    context: ArrayLike | None = None,
    flows: AreasLike | None = None,
    distances: AreasLike | None = None,
    check: bool = True,
    backend: str | None = None,
) -> Assignment:
    """Give areas their groups at every level. The arguments are `AreaClassifier.classify`'s."""
    fitted, notes = scheme, list[Note]()
    if variables is not None:
        scheme, notes = with_other_fields(fitted, variables, areas)
    scheme, assembly_notes = for_assembled(scheme, areas)
    used = set().union(*(level.used_variables for level in scheme.fitted_levels))
    numbers = list(scheme.context.fields)
    if weights is None:
        links = (level.neighbourhood for level in scheme.fitted_levels)
        numbers += [field for each in links if each for field in each.fields]
    with progress.stage(0, 0.2):
        observed = _observe_as_fitted(scheme, areas, used, numbers)
    observed.note([*notes, *assembly_notes])
    if check:
        check_not_counts(fitted, observed)
    outside = _check_values(scheme, observed, used, check)
    observed.note(_unrecorded_scaling_notes(scheme, areas, used))
    observed.note(note for note in scheme.notes if note.code == "no_recipe" and weights is None)
    observed.note(note for note in scheme.notes if note.code.startswith("centres_"))
    geography = Geography(observed, flows, distances, weights, needs_links=False)
    relevance = context_relevance(scheme.context, observed, context)
    with progress.stage(0.2, 1):
        plain = scheme.as_fitted()
        labels, top, lowest = assign_levels(plain, observed, geography, relevance, backend)
    # How well an area fits is judged by the groups that were fitted, so those are described first.
    found = Assignment(plain, observed, labels, top, lowest, relevance, outside).described()
    return repeat_edits(found, scheme, geography, backend).described() if scheme.edits else found


def assign_levels(
    scheme: Scheme,
    observed: Observations,
    geography: Geography,
    relevance: Array | None,
    backend: str | None = None,
) -> tuple[dict[int, Array], Estimator | None, Subdivision | None]:
    """Find the labels at each level, with the top level's model and the lowest level's results."""
    labels, top, lowest = {}, None, None
    edited, scheme = scheme, scheme.as_fitted()
    for index, level in enumerate(scheme.levels):
        if level.method is None:
            labels[level.number] = read_level(level, observed)
            continue
        table = observed.table(level.variables)
        models = {p: m.without_results(backend) for p, m in level.models.items()}
        share = 1 / len(scheme.levels)
        with progress.stage(index * share, (index + 1) * share):
            built = geography.weights(level.neighbourhood) if level.neighbourhood else None
            if index == 0:
                top = models[""].applied_to(table, weights=built, context=relevance)
                observed.note(top.result_.notes)
                labels[level.number] = top.labels_
            else:
                above = scheme.levels[index - 1]
                parents = [str(group.code) for group in above.groups]
                lowest = apply_subgroups(models, table, built, parents, labels[above.number])
                labels[level.number] = lowest.labels
    found = repeat_edits(
        Assignment(scheme, observed, labels, top, lowest), edited, geography, backend
    )
    return found.labels, found.model, found.lowest


def _observe_as_fitted(
    scheme: Scheme, areas: Areas, needed: set[str], numbers: list[str]
) -> Observations:
    """Read the areas' values as the classification did.

    Variables that are not `needed`, and the population, only describe, so they may be absent.
    """
    _require_fields(scheme, areas, needed, numbers)
    population = own_population(scheme, areas)
    optional = {variable.name for variable in scheme.variables} - needed
    return Observations(
        areas, scheme.variables, scheme.reading, population, numbers, optional, is_fitted=True
    )


def _require_fields(scheme: Scheme, areas: Areas, needed: set[str], numbers: list[str]) -> None:
    """Stop at missing fields, and say how to give others in their place."""
    unmade = [
        v
        for v in scheme.variables
        if v.name in needed and not all(map(areas.find, v.fields))
        if not (v.prepared and areas.find(v.prepared.name))
    ]
    names = listed((f"'{v.name}'" for v in unmade), 30)
    for fields, remedy in (
        ([field for v in unmade for field in v.fields], FIELDS_REMEDY.format(names)),
        ([field for field in numbers if field == scheme.population], POPULATION_REMEDY),
    ):
        try:
            areas.require(fields)
        except InputError as error:
            raise InputError(f"{error} {remedy}") from None


def context_relevance(
    context: Context, observed: Observations, given: ArrayLike | None
) -> Array | None:
    """Find how far each area is in the context, from 0 to 1, or None without a context."""
    if given is None and context.expression:
        given = observed.areas.evaluate(context.expression)
    if given is None and context.is_given:
        raise InputError(
            "The model was fitted in Python to a context. Give the context of these areas too: as "
            "an expression in QGIS, or as context= in Python."
        )
    if given is None:
        return context.relevance(observed.numbers, None)
    values = as_floats(given, "The context", observed.areas.describe_row)
    values = values[observed.rows] if values.shape == (len(observed.areas),) else values
    return context.relevance(observed.numbers, observed.amounts(values, "The context", 1))


def _unrecorded_scaling_notes(scheme: Scheme, areas: Areas, used: set[str]) -> list[Note]:
    """Warn of scaled fields that come with neither their counts nor their recipe."""
    fields = [
        f"'{made.name}'"
        for variable in scheme.variables
        if variable.name in used and (made := variable.prepared) and made.scaling
        if not all(map(areas.find, variable.fields))
        and areas.field(made.name) not in areas.preparation
    ]
    text = (
        f"These areas have neither the counts behind {listed(fields)}, nor a record of how those "
        "fields were scaled. They are taken to be on the model's scale. If they were prepared "
        "apart from the model's areas, some groups are wrong: apply the model to the raw counts."
    )
    return [Note("data_unrecorded_scaling", text, True)] if fields else []


def _check_values(scheme: Scheme, observed: Observations, used: set[str], check: bool) -> Array:
    """Mark the areas outside the fitted range, and stop if a variable is in other units."""
    ranges = [
        r if v.name in used else None for v, r in zip(scheme.variables, scheme.ranges, strict=True)
    ]
    table = observed.real
    if check:
        check_units(table, ranges, UNITS_REMEDY, observed.counts(), scheme.variables)
    outside = outside_ranges(table, ranges)
    counts, marked = outside.sum(axis=0), outside.any(axis=1)
    if marked.any():
        worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        where = listed(f"'{table.names[j]}' ({counts[j]:,})" for j in worst)
        text = (
            "Classified, but with a value outside the range that the model was fitted to: "
            f"{counted(int(marked.sum()), 'area')}, in {where}."
        )
        observed.note([Note("data_outside_range", text, bool(marked.mean() > 0.2))])
    return marked
