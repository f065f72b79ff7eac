"""What the settings of a classification come to, for the areas at hand."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..data.areas import Areas
from ..data.observations import Observations
from ..data.reading import holds_measures
from ..data.variable_table import VariablesLike, as_variables, bind_variable
from ..data.variables import Variable
from ..engine.estimator import Estimator
from ..errors import InputError
from ..weights.neighbourhood import Neighbourhood
from .preparation import PRESETS
from .scheme import Scheme


def choose_variables(
    given: VariablesLike | None,
    areas: Areas,
    others: list[str | None],
    preset: str | None,
    outcomes: Sequence[Variable] = (),
) -> list[Variable]:
    """Bind the variables to the areas. By default they are all numbers but the `others`.

    The `outcomes` come last, and only describe. So does any variable that is made from one.
    """

    def is_measure(field: str) -> bool:
        # One marker or decimal comma makes text of a whole column.
        return not areas.is_text(field) or holds_measures(areas.columns([field])[field][:1000])

    if given is None:
        others = [*others, *(field for outcome in outcomes for field in outcome.fields)]
        spared = {areas.find(name or "") for name in others}
        given = [field for field in areas.fields if field not in spared and is_measure(field)]
    transform = PRESETS[preset][0] if preset else None
    variables = as_variables([bind_variable(v, areas, transform) for v in as_variables(given)])
    if outcomes:
        aimed = {name.casefold() for outcome in outcomes for _, name in outcome.counted}
        own = {outcome.name.casefold() for outcome in outcomes}
        variables = [
            replace(v, weight=0) if aimed & {name.casefold() for name in v.fields} else v
            for v in variables
            if v.name.casefold() not in own and not v.terms
        ] + list(outcomes)
    if not any(variable.weight for variable in variables):
        raise InputError("Every variable has a weight of 0, so there is nothing to cluster on.")
    return variables


def with_roots(observed: Observations, names: Collection[str]) -> list[Variable]:
    """Give the square root to those named rates that are never negative, and not yet prepared.

    Rates vary more where they are higher, so without it a few extreme areas decide the groups.
    """
    is_negative = (observed.real.values < 0).any(axis=0)
    return [
        replace(v, transform="sqrt")
        if v.name in names and v.denominator and not (negative or v.transform or v.prepared_spread)
        else v
        for v, negative in zip(observed.variables, is_negative, strict=True)
    ]


def choose_scaling(
    scaling: str | None,
    preset: str | None,
    variables: list[Variable],
    method: Estimator,
    above: Scheme | None,
) -> tuple[str | None, dict[str, float]]:
    """Find the kind of scaling to fit, and the spreads that stand from an earlier step."""
    asked = PRESETS[preset][1] if preset and scaling == "auto" else scaling
    if asked not in ("auto", None):
        return asked, {}
    prepared = [variable for variable in variables if variable.prepared_spread]
    known = {v.name: (v.prepared_spread or 1) / (v.weight or 1) ** 0.5 for v in prepared}
    if asked is None:
        return None, known
    if above is not None:
        return above.scaling, known | above.spreads()
    if prepared and prepared[0].prepared:
        return prepared[0].prepared.scaling, known
    if isinstance(method.scaling, str | None):
        return method.scaling, {}
    raise InputError("Give each variable a weight, rather than the method a scale for each.")


def choose_neighbourhood(
    chosen: Neighbourhood | str | None,
    method: Estimator,
    population: str | None,
    has_flows: bool,
    has_distances: bool,
) -> Neighbourhood:
    """Complete the chosen neighbourhood, or else the method's own, with the tables at hand."""
    found = chosen or method.own_neighbourhood
    if isinstance(found, str):
        found = replace(method.own_neighbourhood, kind=found)
    if has_distances and found.kind != "table":
        if chosen:
            raise InputError("A table of distances is given, but another neighbourhood is chosen.")
        found = replace(found, kind="table")
    return replace(
        found,
        population=found.population or population or found.population,
        has_flows=found.has_flows or has_flows,
    )
