"""Select variables (geodemo:selectvariables): finds noise and repeats among them."""

from dataclasses import replace

from ...geodemo_cluster import KMeans, Note
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.data import table_columns
from ...geodemo_cluster.engine import Dataset
from ...geodemo_cluster.report import selection_report
from ...geodemo_cluster.selection import LIMITS, Selection, Selector, selection_note
from ..job import Job
from ..layers.columns import Column
from ..parameters.data import INPUT, PRESET, RATE_FIELDS, READING, ROWS_POPULATION, VARIABLES
from ..parameters.fitting import CLUSTERS
from ..parameters.kinds import Choice, Number, Options
from ..parameters.output_kinds import Scalar, Sink
from ..parameters.selection import DROP_NOISE, SCREEN, TOLERANCE
from ..reports import REPORT, report_extras
from ..resources import tr
from .base import Results
from .on_areas import AreasAlgorithm

METHOD = Choice(
    "METHOD",
    tr("Method"),
    tr(
        "The default drops a repeat only if the clusters stay as good. Screening drops every "
        "repeat. The reduct keeps as few fields as tell the areas apart, which is often too few."
    ),
    options=(
        (tr("Granular reduct"), True),
        (tr("Correlation screening"), False),
        (tr("Only noise and harmless repeats"), None),
    ),
    default=2,
)
SELECTOR_OPTIONS = Options(
    reduct=METHOD,
    n_intervals=replace(
        CLUSTERS,
        help=tr("As many as you expect. The reduct cuts each field into this many intervals."),
    ),
    repeat_above=Number(
        "REPEAT_ABOVE",
        tr("A field is a repeat if it correlates above"),
        tr("With a field before it, by rank. Empty is 0.8, and off for the reduct."),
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
KEPT = Sink(
    "KEPT_VARIABLES",
    tr("Variable table of those kept"),
    tr("To give to 'Build a classification', with the same preset."),
    optional=True,
)


class SelectVariablesAlgorithm(AreasAlgorithm):
    key = "selectvariables"
    title = tr("Select variables")
    section = "prepare"
    keywords = "reduct core significance correlation redundant noise"
    paragraphs = (
        tr("Finds the variables that look like noise, or repeat another."),
        tr(
            "The report shows their correlations, each verdict with its reason, and how well "
            "clusters of the kept variables fit all of them. In a model, pass 'Selected fields' "
            "or the table of those kept to a clustering algorithm."
        ),
        tr(
            "With the reduct, a field is in the <b>core</b> if it alone tells some areas apart, "
            "and <b>signif</b> is the share of pairs of areas that only it does."
        ),
    )
    declared = (
        replace(INPUT, with_shapes=False),
        VARIABLES,
        replace(RATE_FIELDS, label=tr("Candidate fields")),
        PRESET,
        *(*SELECTOR_OPTIONS.declared, ROWS_POPULATION, *READING.declared),
        *(VERDICTS, KEPT, REPORT),
    )
    scalars = (Scalar("SELECTED_FIELDS", tr("Selected fields"), str),)

    def execute(self, job: Job) -> Results:
        settings, given = SELECTOR_OPTIONS.values(job), self.variables(job)
        if not settings["reduct"]:
            if settings["repeat_above"] is None:
                settings["repeat_above"] = LIMITS[0]
            if settings["tolerance"] or settings["screen_below"]:
                text = tr("The reduct's settings were ignored, since another method is chosen.")
                job.note([Note("ignored", text, True)])
        classifier = self.classifier(job, KMeans()).clone(variables=given)
        with progress.stage(0, 0.5):
            setup = classifier.prepare(self.areas(job))
        with progress.stage(0.5, 0.9):
            found = Selector(**settings).select(
                Dataset.from_arguments(setup.table), setup.scaled_method.scaling, weigh=True
            )
        job.note([*setup.observed.notes, *found.notes, selection_note(found)])
        job.outputs.write_table(VERDICTS.name, _verdict_columns(found))
        pairs = list(zip(given, setup.observed.variables, strict=True))
        if job.has(KEPT.name):
            names = set(found.kept_names)  # those of weight 0 only describe, and so stay
            kept = [row for row, bound in pairs if bound.name in names or not bound.weight]
            job.outputs.write_table(KEPT.name, [Column(*each) for each in table_columns(kept)])
        if job.has(REPORT.name):
            record = {
                "Method": next(k for k, v in METHOD.options if v is settings["reduct"]),
                "Clusters": settings["n_intervals"],
                "Scaling": setup.scaling or "none",
                "Least correlation that counts": f"{found.chance:.2f}",
            }
            titles = [bound.title for _, bound in pairs if bound.weight]
            extras = report_extras(job, tr("Variables of {}"), record)
            job.outputs.write_text(REPORT.name, selection_report(found, titles, extras))
        return {"SELECTED_FIELDS": ";".join(found.kept_names)}


def _verdict_columns(found: Selection) -> list[Column]:
    return [
        Column("field", str, found.names),
        Column("kept", int, found.verdicts == "kept"),
        Column("verdict", str, found.verdicts),
        Column("core", int, found.core),
        Column("signif", float, found.significance),
        Column("gain", float, found.gains),
        Column("closest", str, found.partners),
        Column("rank_corr", float, found.correlations),
        Column("reason", str, found.reasons),
    ]
