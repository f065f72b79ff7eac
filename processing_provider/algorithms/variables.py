"""geodemo:preparevariables and geodemo:selectvariables"""

from dataclasses import replace
from typing import Any

import numpy as np

from ...geodemo_cluster import prepare_variables
from ...geodemo_cluster.checks import Table
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.engine.dataset import Dataset
from ...geodemo_cluster.preparation import OUTPUT_AREA_RECIPE
from ...geodemo_cluster.selection.selector import Selector, selection_note
from ..areas import Needs, read_areas
from ..job import Job
from ..layers.columns import Column
from ..parameters.data import FIELDS, INPUT, NO_DATA
from ..parameters.fitting import CLUSTERS, SCALING
from ..parameters.kinds import Choice, Field, Number, Options, Scalar, Sink, Text
from ..parameters.selection import DROP_NOISE, SCREEN, TOLERANCE
from ..resources import tr
from ..results import write_with_columns
from .base import Algorithm

DENOMINATORS = Field(
    "DENOMINATORS",
    tr("Denominators, if the fields are counts"),
    tr("One for all the fields, or one for each in the same order. The result is a percentage."),
    several=True,
    optional=True,
)
PRESET = Choice(
    "PRESET",
    tr("Preset"),
    tr("The UK recipe takes the inverse hyperbolic sine and scales to 0-1, whatever is set below."),
    options=((tr("None"), {}), (tr("UK Output Area Classification"), OUTPUT_AREA_RECIPE)),
)
STEPS = Options(
    transform=Choice(
        "TRANSFORM",
        tr("Transform"),
        tr(
            "Both pull in a long upper tail. Only the inverse hyperbolic sine takes negative "
            "values."
        ),
        options=(
            (tr("None"), None),
            (tr("Logarithm of 1 + x"), "log"),
            (tr("Inverse hyperbolic sine"), "ihs"),
        ),
    ),
    scaling=replace(SCALING, default=3, advanced=False),
)
PREFIX = Text(
    "PREFIX",
    tr("Prefix of the new fields"),
    tr("It goes before each field's name."),
    default="p_",
    advanced=True,
)
PREPARED = Sink("OUTPUT", tr("Prepared"), tr("The input, with a new field for each chosen one."))


class PrepareVariablesAlgorithm(Algorithm):
    key = "preparevariables"
    title = tr("Prepare variables")
    section = "prepare"
    keywords = "rates percentages log ihs scale oac"
    paragraphs = (
        tr(
            "Turns counts into rates, evens out skewed fields and scales them, ready for "
            "clustering."
        ),
        tr(
            "A zero denominator gives NULL. The log names pairs of fields that correlate beyond "
            "0.6. In a model, pass 'Prepared fields' to a clustering algorithm's fields, and set "
            "its scaling to None to keep the scaling made here."
        ),
    )
    declared = (
        INPUT,
        replace(
            FIELDS,
            label=tr("Fields to prepare"),
            help=tr("Counts or rates. They stay as they are."),
        ),
        *(DENOMINATORS, PRESET, *STEPS.declared, PREFIX, NO_DATA, PREPARED),
    )
    scalars = (Scalar("PREPARED_FIELDS", tr("Prepared fields"), str),)

    def execute(self, job: Job) -> dict[str, Any]:
        names, bases = DENOMINATORS.value(job), None
        with progress.stage(0, 0.35):
            areas = read_areas(job, replace(Needs.of(job), numbers=tuple(names)))
        if names:
            values = np.column_stack([areas.numbers[name] for name in names])
            bases = Table(values, names, areas.table.describe_row)
        prepared = prepare_variables(areas.table, bases, **STEPS.values(job) | PRESET.value(job))
        job.note(prepared.notes)
        columns = [
            Column(PREFIX.value(job) + name, float, values)
            for name, values in zip(areas.table.names, prepared.values.T, strict=True)
        ]
        with progress.stage(0.45, 1):
            written = write_with_columns(job, PREPARED.name, areas, columns)
        return {"PREPARED_FIELDS": ";".join(written.added.values())}


SELECTING = Options(
    reduct=Choice(
        "METHOD",
        tr("Method"),
        tr("The reduct keeps as few fields as tell the areas apart. Screening only drops repeats."),
        options=((tr("Granular reduct"), True), (tr("Correlation screening"), False)),
    ),
    n_intervals=replace(CLUSTERS, help=tr("The reduct cuts each field into this many intervals.")),
    repeat_above=Number(
        "REPEAT_ABOVE",
        tr("Drop a field that correlates above"),
        tr("With a field before it, by rank. Empty is 0.8 for screening, and off for the reduct."),
        high=1,
        optional=True,
        advanced=True,
    ),
    drop_noise=DROP_NOISE,
    tolerance=TOLERANCE,
    screen_below=SCREEN,
)
VERDICTS = Sink(
    "OUTPUT", tr("Variables"), tr("A row for each field, with its verdict and the reasons.")
)


class SelectVariablesAlgorithm(Algorithm):
    key = "selectvariables"
    title = tr("Select variables")
    section = "prepare"
    keywords = "reduct core significance correlation redundant noise"
    paragraphs = (
        tr("Finds the fields that look like noise, repeat another, or add nothing."),
        tr(
            "A field is in the <b>core</b> if it alone tells some areas apart, and "
            "<b>signif</b> is "
            "the share of pairs of areas that only it does. In a model, pass 'Selected fields' to "
            "a clustering algorithm's fields."
        ),
    )
    declared = (
        replace(INPUT, with_shapes=False),
        replace(FIELDS, label=tr("Candidate fields")),
        *SELECTING.declared,
        NO_DATA,
        VERDICTS,
    )
    scalars = (Scalar("SELECTED_FIELDS", tr("Selected fields"), str),)

    def execute(self, job: Job) -> dict[str, Any]:
        settings = SELECTING.values(job)
        if not settings["reduct"] and settings["repeat_above"] is None:
            settings["repeat_above"] = 0.8
        with progress.stage(0, 0.5):
            areas = read_areas(job, Needs.of(job))
        found = Selector(**settings).select(Dataset.from_arguments(areas.table))
        job.note([*found.notes, selection_note(found)])
        columns = [
            Column("field", str, found.names),
            Column("kept", int, found.verdicts == "kept"),
            Column("verdict", str, found.verdicts),
            Column("core", int, found.core),
            Column("signif", float, found.significance),
            Column("gain", float, found.gains),
            Column("closest", str, found.partners),
            Column("rank_corr", float, found.correlations),
        ]
        job.outputs.write_table(VERDICTS.name, columns)
        return {"SELECTED_FIELDS": ";".join(found.kept_names)}
