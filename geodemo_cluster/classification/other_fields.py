"""Pointing a fitted classification at areas whose fields have other names."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..data.areas import Areas
from ..data.observations import Observations
from ..data.reading import Reading
from ..data.variable_table import VariablesLike, as_variables, bind_variable
from ..data.variables import Proposal, Variable
from ..errors import InputError
from ..notes import Note, listed
from .scheme import Scheme

Value = TypeVar("Value")
JOIN_NOTES = ("data_join", "data_other_year")


def with_other_fields(
    scheme: Scheme, table: VariablesLike, areas: Areas
) -> tuple[Scheme, list[Note]]:
    """Make the variables that a table lists from its numerators and denominators.

    What the classification knows of a field passes to the field that takes its place.
    """
    rows = as_variables(table, ("name", "numerator", "denominator", "per"))
    variables = list(scheme.variables)
    for j, row in zip(scheme.positions(row.name for row in rows), rows, strict=True):
        if row.numerator or row.denominator:
            variables[j] = _remade(variables[j], bind_variable(row, areas, None))
            areas.require(variables[j].fields)
    successors = _successors(zip(scheme.variables, variables, strict=True), areas)
    notes: dict[str, Note] = {}

    def followed(field: str | None) -> str | None:
        """Give the successor of a field that the areas lack, and any other field as it is."""
        if not field or areas.find(field) or not (new := successors.get(field.casefold())):
            return field
        text = f"Field '{new}' stands for the model's '{field}' throughout."
        notes[field] = Note("data_other_field", text)
        return new

    scheme = scheme.with_neighbourhoods(
        lambda own: replace(
            own, population=followed(own.population), order_field=followed(own.order_field)
        )
    )
    shapes = tuple((kind, followed(name), *ends) for kind, name, *ends in scheme.context.shapes)
    return replace(
        scheme,
        variables=tuple(variables),
        population=followed(scheme.population),
        context=replace(scheme.context, shapes=shapes),
        reading=_passed_on(scheme.reading, successors),
    ), list(notes.values())


def for_assembled(scheme: Scheme, areas: Areas) -> tuple[Scheme, list[Note]]:
    """Give a classification the notes on these areas' join, in place of those on its own.

    Assembling names fields after their files too, so the areas' proposal makes up for absent ones.
    """
    proposal = areas.proposal or Proposal()
    proposed = {(v.name, v.label, bool(v.denominator)): v for v in proposal.variables}
    unmade = (v for v in scheme.variables if not all(map(areas.find, v.fields)))
    rows = [row for v in unmade if (row := proposed.get((v.name, v.label, bool(v.denominator))))]
    notes: list[Note] = []
    if rows:
        scheme, notes = with_other_fields(scheme, rows, areas)
        made = listed(f"{row.title} = {row.formula()}" for row in rows)
        text = f"Made as these areas propose, since they lack the model's fields: {made}."
        notes.append(Note("data_other_field", text))
    people = proposal.population_in(areas.find)
    if people and scheme.population and not areas.find(scheme.population):
        scheme = with_population(scheme, people)
        notes.append(Note("data_other_field", f"The population is '{people}'."))
    own = [note for note in scheme.notes if note.code not in JOIN_NOTES]
    scheme = replace(scheme, notes=tuple(dict.fromkeys([*own, *proposal.notes])))
    return scheme, [*proposal.notes, *notes]


def with_population(scheme: Scheme, field: str) -> Scheme:
    """Take the population from another field, for the profiles and the neighbourhood alike."""
    scheme = scheme.with_neighbourhoods(lambda own: replace(own, population=field))
    return replace(scheme, population=field)


def check_not_counts(fitted: Scheme, observed: Observations) -> None:
    """Stop if a ratio now has no denominator and holds whole numbers, as its count would."""
    columns = zip(fitted.variables, observed.variables, observed.real.values.T, strict=True)
    counts = [
        f"'{old.name}'"
        for old, new, values in columns
        if old.denominator and not new.denominator
        if np.any(values > 0) and not np.any(values % 1 > 0)
    ]
    if counts:
        raise InputError(
            f"The variable table gives no denominator for {listed(counts)}, whose values look like "
            "counts, where the model had rates. Give one. If they truly are rates already, turn "
            "off the check of units."
        )


def _remade(variable: Variable, row: Variable) -> Variable:
    """Give a variable a row's fields. Without a denominator, they hold the rate already."""
    return replace(
        variable,
        numerator=row.numerator or variable.numerator,
        denominator=row.denominator,
        per=variable.per if variable.denominator else row.per,  # a plain field's was never used
        unit=variable.unit if row.denominator else variable.shown_unit,
        prepared=None,
    )


def _successors(changes: Iterable[tuple[Variable, Variable]], areas: Areas) -> dict[str, str]:
    """Find the one field that takes each field's place, in formulas that keep their form."""
    found: dict[str, set[str]] = {}
    for old, new in changes:
        if old is new or bool(old.base) != bool(new.base):
            continue
        for before, after in ((old.counted, new.counted), (old.base, new.base)):
            if [sign for sign, _ in before] == [sign for sign, _ in after]:
                for (_, was), (_, now) in zip(before, after, strict=True):
                    found.setdefault(was.casefold(), set()).add(areas.field(now))
    return {was: fields.pop() for was, fields in found.items() if len(fields) == 1}


def _passed_on(reading: Reading, successors: Mapping[str, str]) -> Reading:
    """Read each successor with the no-data codes, decimal mark and range of the field before."""

    def moved(by_field: Mapping[str, Value]) -> dict[str, Value]:
        kept = {f: value for f, value in by_field.items() if f not in successors.values()}
        return kept | {
            new: value for f, value in by_field.items() if (new := successors.get(f.casefold()))
        }

    return replace(
        reading,
        marks=moved(reading.marks),
        codes=moved(reading.codes),
        ranges=moved(reading.ranges),
        signed=tuple(moved(dict.fromkeys(reading.signed))),
    )
