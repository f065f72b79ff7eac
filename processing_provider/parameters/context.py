"""The context group: which areas matter to the question, and how much."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...geodemo_cluster import InputError, contexts
from ...geodemo_cluster.checks import Array, as_amounts
from ..areas import Areas, Needs
from ..job import Job
from ..resources import tr
from .kinds import Choice, Expression, Field, Numbers


def _fields(name: str, label: str, hint: str) -> Field:
    return Field(name, label, hint, several=True, optional=True, advanced=True)


EXPRESSION = Expression(
    "CONTEXT",
    tr("Context: expression (f)"),
    tr("How relevant each area is, from 0 to 1, or true or false. Areas at 0 get no cluster."),
    optional=True,
    advanced=True,
)
HIGH = _fields(
    "CONTEXT_HIGH",
    tr("Context: high values of"),
    tr("Relevance rises from 0 at a field's median to 1 at its 90th percentile."),
)
LOW = _fields(
    "CONTEXT_LOW",
    tr("Context: low values of"),
    tr("Relevance rises from 0 at a field's median to 1 at its 10th percentile."),
)
NEAR = _fields(
    "CONTEXT_NEAR",
    tr("Context: near a value of"),
    tr("Relevance falls from 1 at the value to 0 at one standard deviation from it."),
)
NEAR_VALUES = Numbers(
    "CONTEXT_VALUES",
    tr("Context: those values"),
    tr("One for each of the fields above, separated by semicolons."),
    optional=True,
    advanced=True,
)
COMBINE = Choice(
    "CONTEXT_COMBINE",
    tr("Context: combine by"),
    tr("How several contexts become one relevance."),
    options=((tr("Minimum"), "min"), (tr("Product"), "product")),
    advanced=True,
)
CONSTRAINT = Choice(
    "CONTEXT_CONSTRAINT",
    tr("Context: relevance is the memberships'"),
    tr("An area's memberships sum to its relevance, or have it as their maximum."),
    options=((tr("Sum"), "sum"), (tr("Maximum"), "max")),
    advanced=True,
)
OWN_EXPRESSION = replace(
    EXPRESSION, help=tr("It replaces the model's expression, which is run only if it is plain.")
)
CONTEXT = (EXPRESSION, HIGH, LOW, NEAR, NEAR_VALUES, COMBINE, CONSTRAINT)
SHAPES: dict[str, Any] = {"high": contexts.high, "low": contexts.low, "near": contexts.near}


@dataclass(frozen=True)
class Context:
    """A saved model holds this. Each shape is a name, a field, and the numbers known so far."""

    expression: str = ""
    shapes: tuple[Any, ...] = ()
    combine: str = "min"

    @classmethod
    def of(cls, job: Job) -> "Context":
        near, values = NEAR.value(job), NEAR_VALUES.value(job) or ()
        if len(near) != len(values):
            raise InputError(tr("Give one value for each field in '{}'.").format(NEAR.label))
        shapes: list[Any] = [("high", name) for name in HIGH.value(job)]
        shapes += [("low", name) for name in LOW.value(job)]
        shapes += [("near", name, value) for name, value in zip(near, values, strict=True)]
        return cls(EXPRESSION.value(job), tuple(shapes), COMBINE.value(job))

    def __str__(self) -> str:
        parts = [f"{kind} {name} ({a:g}, {b:g})" for kind, name, a, b in self.shapes]
        parts += filter(None, [self.expression])
        return (f"{self.combine} of " if len(parts) > 1 else "") + "; ".join(parts)

    def extend(self, needs: Needs) -> Needs:
        fields = tuple(shape[1] for shape in self.shapes)
        return replace(needs, numbers=needs.numbers + fields, expression=self.expression)

    def fitted_to(self, areas: Areas) -> "Context":
        """With the numbers that come from the data, so that other data is judged alike."""
        shapes = []
        for kind, name, *given in self.shapes:
            if len(given) == 2:  # from a saved model
                shapes.append((kind, name, *given))
                continue
            ends = contexts.ramp_ends(areas.numbers[name], kind == "high")
            spread = float(np.nanstd(areas.numbers[name])) or 1.0
            shapes.append((kind, name, *((given[0], spread) if kind == "near" else ends)))
        return replace(self, shapes=tuple(shapes))

    def relevance(self, areas: Areas) -> Array | None:
        found = [
            SHAPES[kind](areas.numbers[name], *numbers) for kind, name, *numbers in self.shapes
        ]
        if self.expression:
            values, describe = areas.numbers[self.expression], areas.table.describe_row
            found.append(as_amounts(values, len(areas), tr("The context"), describe, most=1))
        return contexts.combine(found, self.combine) if found else None
