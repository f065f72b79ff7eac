"""geodemo:selectvariables"""

from dataclasses import replace
from typing import Any

from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.engine.dataset import Dataset
from ...geodemo_cluster.selection.selector import Selector, selection_note
from ...geodemo_cluster.variables import as_variables
from ..job import Job
from ..layers.columns import Column
from ..parameters.data import FIELDS, INPUT, READING
from ..parameters.fitting import CLUSTERS
from ..parameters.kinds import Choice, Number, Options, Scalar, Sink
from ..parameters.selection import DROP_NOISE, SCREEN, TOLERANCE
from ..resources import tr
from .on_areas import OnAreas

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


class SelectVariablesAlgorithm(OnAreas):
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
        *READING.declared,
        VERDICTS,
    )
    scalars = (Scalar("SELECTED_FIELDS", tr("Selected fields"), str),)

    def execute(self, job: Job) -> dict[str, Any]:
        settings = SELECTING.values(job)
        if not settings["reduct"] and settings["repeat_above"] is None:
            settings["repeat_above"] = 0.8
        with progress.stage(0, 0.5):
            areas = self.observe(job, as_variables(FIELDS.value(job)))
        areas.check_fields(set(areas.real.names))
        found = Selector(**settings).select(Dataset.from_arguments(areas.table()))
        job.note([*areas.notes, *found.notes, selection_note(found)])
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
