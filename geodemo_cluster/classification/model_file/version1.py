"""Reading format version 1: a model of one level, or a layer's description of its clusters."""

import re
from dataclasses import replace

from ...data.reading import Reading
from ...data.variables import Variable
from ...errors import InputError
from ...notes import Note
from ..level import Group, Level
from ..scheme import Scheme
from .parts import (
    Stored,
    check_type,
    read_colour,
    read_context,
    read_figures,
    read_fit,
    read_method,
    read_neighbourhood,
    read_texts,
)


def read(stored: Stored) -> Scheme:
    """Read a model file of format version 1."""
    method, names = read_method(stored), read_texts(stored["names"])
    model = read_fit(stored, method, read_texts(stored["fields"]), method.n_clusters)
    if len(set(model.feature_names_in_)) < model.n_features_in_:
        raise InputError("it names a field twice")
    if len(names) not in (0, model.n_clusters):
        raise InputError("its names do not fit")
    names = [_without_code(name, code) for code, name in enumerate(names, 1)]
    recipe = check_type(stored["recipe"], dict)
    if not recipe:  # saved from Python
        scheme = Scheme.from_estimator(model, names, model.own_neighbourhood)
        text = (
            "The model does not say how its weights were built, so these are used: "
            f"{model.own_neighbourhood}."
        )
        guess = [Note("no_recipe", text, True)] * model.uses_geography
        return replace(scheme, notes=(*scheme.notes, *guess))
    population = check_type(recipe["population"], str | None)
    neighbourhood = read_neighbourhood(recipe["geography"] | {"population": population})
    return replace(
        Scheme.from_estimator(model, names, neighbourhood),
        population=population,
        reading=Reading(check_type(recipe["no_data"], str)),
        context=read_context(recipe["context"]),
    )


def read_version1_layer(stored: Stored) -> Scheme:
    """Read the description that a result layer had in format version 1.

    It has no model, so its one level is read from the layer's field.
    """
    variables = tuple(map(Variable, read_texts(stored["variables"])))
    groups = tuple(
        Group(
            check_type(each["code"], int | str),
            name=_without_code(check_type(each["name"], str), each["code"]),
            colour=read_colour(each["colour"]),
            size=check_type(each["size"], int),
            centre=read_figures(each["centre"], len(variables)),
        )
        for each in stored["clusters"]
    )
    depth = len(re.findall(r"\d+|[a-z]+", str(groups[0].code)))
    is_nested = all(re.fullmatch(r"\d+([a-z]\d*)?", str(group.code)) for group in groups)
    level = Level(
        depth if is_nested else 1, groups, source=check_type(stored["fields"]["cluster"], str)
    )
    return Scheme(
        variables,
        (level,),
        check_type(stored.get("population"), str | None),
        Reading(check_type(stored.get("no_data", ""), str)),
        ranges=(None,) * len(variables),
        means=read_figures(stored["means"], len(variables)),
        deviations=read_figures(stored["deviations"], len(variables)),
    )


def _without_code(name: str, code: object) -> str:
    """Remove the legend's number, which version 1 kept in the name."""
    return name.removeprefix(f"{code}: ") or name
