"""The parameters of the context, which says how relevant each area is to the question."""

from dataclasses import replace
from typing import Any

from ...geodemo_cluster import Context, InputError
from ..job import Job
from ..resources import tr
from .input_kinds import Field
from .kinds import Choice, Expression, Numbers


def _context_fields(name: str, label: str, hint: str) -> Field:
    return Field(name, label, hint, several=True, optional=True, advanced=True)


EXPRESSION = Expression(
    "CONTEXT",
    tr("Context: expression (f)"),
    tr("How relevant each area is, from 0 to 1, or true or false. Areas at 0 get no cluster."),
    optional=True,
    advanced=True,
)
HIGH = _context_fields(
    "CONTEXT_HIGH",
    tr("Context: high values of"),
    tr("Relevance rises from 0 at a field's median to 1 at its 90th percentile."),
)
LOW = _context_fields(
    "CONTEXT_LOW",
    tr("Context: low values of"),
    tr("Relevance rises from 0 at a field's median to 1 at its 10th percentile."),
)
NEAR = _context_fields(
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


def chosen_context(job: Job) -> Context:
    """Make the context that the parameters describe."""
    near, values = NEAR.value(job), NEAR_VALUES.value(job) or ()
    if len(near) != len(values):
        raise InputError(tr("Give one value for each field in '{}'.").format(NEAR.label))
    shapes: list[tuple[Any, ...]] = [("high", name) for name in HIGH.value(job)]
    shapes += [("low", name) for name in LOW.value(job)]
    shapes += [("near", name, value) for name, value in zip(near, values, strict=True)]
    return Context(tuple(shapes), EXPRESSION.value(job), COMBINE.value(job))


def with_own_expression(job: Job, saved: Context | None) -> Context:
    """A model's context, in which any expression of the user's replaces its own."""
    saved = saved or Context()
    if not job.has(EXPRESSION.name):
        return saved
    return replace(saved, expression=EXPRESSION.value(job), is_given=False)
