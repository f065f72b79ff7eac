"""Prepare variables (geodemo:preparevariables): rates, transforms and scaling as new fields."""

from dataclasses import replace

from ...geodemo_cluster import InputError, Variable
from ...geodemo_cluster.classification import (
    PRESETS,
    OutputColumn,
    prepare_observations,
    share_variables,
)
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.data import Observations, as_variables, bind_variable, spell_sum
from ...geodemo_cluster.notes import listed
from ..job import Job
from ..layer_areas import LayerAreas
from ..parameters.data import FIELDS, INPUT, PRESET, READING, ROWS_POPULATION, VARIABLES
from ..parameters.fitting import SCALING
from ..parameters.input_kinds import OrderedFields
from ..parameters.kinds import Choice, Text
from ..parameters.output_kinds import Scalar, Sink
from ..resources import tr
from ..results import write_areas
from .base import Results
from .on_areas import AreasAlgorithm

DENOMINATORS = OrderedFields(
    "DENOMINATORS",
    tr("Denominator, if the fields are counts"),
    tr("It divides all the fields, to give percentages. For several, use a variable table."),
    optional=True,
)
TRANSFORM = Choice(
    "TRANSFORM",
    tr("Transform"),
    tr("Both pull in a long upper tail. Only the inverse hyperbolic sine takes negative values."),
    options=(
        (tr("None"), None),
        (tr("Logarithm of 1 + x"), "log"),
        (tr("Inverse hyperbolic sine"), "ihs"),
    ),
)
OWN_SCALING = replace(
    SCALING,
    help=tr("Puts the fields on one scale. With none, the clustering does that."),
    default=3,
    optional=False,
    advanced=False,
)
PREFIX = Text(
    "PREFIX",
    tr("Prefix of the new fields"),
    tr("It goes before each field's name."),
    default="p_",
    advanced=True,
)
PREPARED = Sink("OUTPUT", tr("Prepared"), tr("The input, with a new field for each variable."))


class PrepareVariablesAlgorithm(AreasAlgorithm):
    key = "preparevariables"
    title = tr("Prepare variables")
    section = "prepare"
    keywords = "rates percentages log ihs scale oac"
    paragraphs = (
        tr("Turns counts into rates, evens out skewed fields and scales them, as new fields."),
        tr(
            "<i>Build a classification</i> does all this itself. Use this to look at the rates, or "
            "ahead of one of the methods. The result remembers how its fields were made, so "
            "reports are in real units, and models take raw counts."
        ),
        tr(
            "A zero denominator gives NULL. The log names shares above 100%, and pairs of fields "
            "that correlate beyond 0.6. In a model, pass 'Prepared fields' to the next step."
        ),
    )
    declared = (
        INPUT,
        replace(
            FIELDS,
            label=tr("Fields to prepare"),
            help=tr("Counts or rates. They stay as they are."),
            optional=True,
        ),
        *(
            DENOMINATORS,
            VARIABLES,
            replace(
                PRESET,
                help=tr(
                    "The UK recipe is the inverse hyperbolic sine and a range of 0-1. "
                    "It overrides the next two."
                ),
            ),
        ),
        *(TRANSFORM, OWN_SCALING, PREFIX, ROWS_POPULATION, *READING.declared, PREPARED),
    )
    scalars = (Scalar("PREPARED_FIELDS", tr("Prepared fields"), str),)

    def execute(self, job: Job) -> Results:
        areas, steps = self.areas(job), (TRANSFORM.value(job), OWN_SCALING.value(job))
        transform, scaling = PRESETS.get(PRESET.value(job), steps)
        variables = [
            _bind_variable(variable, areas, transform) for variable in self._variables(job)
        ]
        with progress.stage(0, 0.35):
            reading, population = self.reading(job), self.population(job)
            observed = Observations(areas, variables, reading, population, trust_prepared=True)
        if len(DENOMINATORS.value(job)) > 1:
            job.say(
                tr("In the order given: {}.").format(listed((v.formula() for v in variables), 99))
            )
            _check_denominator_order(observed)
        prepared = prepare_observations(observed, scaling)
        job.note(prepared.notes)
        columns = [
            OutputColumn(PREFIX.value(job) + variable.name, float, observed.for_all_rows(values))
            for variable, values in zip(variables, prepared.values.T, strict=True)
        ]
        with progress.stage(0.45, 1):
            written = write_areas(job, PREPARED.name, areas, columns)
        made = map(_recipe_of_field, prepared.variables, written.added.values())
        before = areas.provenance.passed_on(written.kept)
        now = replace(before, variables=(*before.variables, *made), reading=observed.reading)
        # What was prepared is what an assembled layer now proposes.
        now.proposing(map(Variable, written.added.values()), population).store(written.layer)
        return {"PREPARED_FIELDS": ";".join(written.added.values())}

    def _variables(self, job: Job) -> list[Variable]:
        table, fields = self.table(job, VARIABLES), FIELDS.value(job)
        if table is None and not fields:
            return self.proposed_variables(job)
        chosen = share_variables(fields, DENOMINATORS.value(job))
        return as_variables([*([] if table is None else as_variables(table)), *chosen])


def _bind_variable(variable: Variable, areas: LayerAreas, transform: str | None) -> Variable:
    """Tie a variable to the areas' fields.

    A field that was prepared before keeps its recipe, unless this step would not fit into it.
    """
    earlier = areas.preparation.get(areas.find(variable.name) or "")
    is_reshaped = (
        earlier and earlier.prepared and (earlier.is_transformed or earlier.prepared.scaling)
    )
    if is_reshaped and (variable.transform or transform) and not variable.numerator:
        variable = replace(variable, numerator=spell_sum(variable.counted))
    return bind_variable(variable, areas, transform)


def _recipe_of_field(variable: Variable, field: str) -> Variable:
    """Return the variable under the name of the new field that holds it."""
    return replace(
        variable,
        name=field,
        label=variable.title,
        numerator=spell_sum(variable.counted),
        prepared=variable.prepared and replace(variable.prepared, name=field),
    )


def _check_denominator_order(observed: Observations) -> None:
    """Refuse an order of denominators that another order shows to be wrong."""
    for variable, shares in zip(observed.variables, observed.real.values.T, strict=True):
        if variable.denominator and variable.per == 100 and (shares > 100 + 1e-9).any():
            counts = shares / 100 * observed.denominators[variable.denominator]
            fitting = [
                n for n, base in observed.denominators.items() if not (counts > base + 1e-9).any()
            ]
            if fitting:
                text = tr(
                    "{} goes above 100%, which it would not with {}. The fields and denominators "
                    "seem to be in different orders. Pair them in a variable table."
                )
                raise InputError(text.format(variable.formula(), listed(fitting)))
