"""Check stability (geodemo:stability): refits a classification on resampled areas."""

from dataclasses import replace

import numpy as np

from ...geodemo_cluster import AreaClassifier
from ...geodemo_cluster.classification import OutputColumn, Scheme
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.evaluation import MAX_RUNS, CheckedClassification, classification_stability
from ...geodemo_cluster.report import method_with_settings, settings_record, stability_report
from ..job import Job
from ..layers.columns import Column
from ..parameters.context import OWN_EXPRESSION
from ..parameters.data import INPUT, POPULATION, PRESET, RATE_FIELDS, READING, VARIABLES
from ..parameters.fitting import CLUSTERS, DASK, SHORT_FITTING
from ..parameters.geography import GEOGRAPHY
from ..parameters.kinds import Number
from ..parameters.model import TEMPLATE
from ..parameters.output_kinds import Scalar, Sink
from ..reports import REPORT, report_extras
from ..resources import tr
from ..results import write_areas
from ..styling.diagnostics import style_stability
from .base import Results
from .on_areas import ANY_METHOD, AreasAlgorithm

STABLE_FIELDS = {1: "stable", 2: "stable2", 3: "stable3"}
COUNT = replace(
    CLUSTERS,
    help=tr("Empty is that of the input, if it is a result, or else 6."),
    default=None,
    if_empty=CLUSTERS.default,
    optional=True,
)
RUNS = Number(
    "RUNS",
    tr("Number of refits"),
    tr(
        "More give finer shares, and take as much longer. Empty is 30, or as few as 5 for several "
        "levels of over 20,000 areas."
    ),
    optional=True,
    low=1,
    high=MAX_RUNS,
    whole=True,
)
OUTPUT = Sink(
    "OUTPUT", tr("Stability"), tr("The input with each area's cluster, stability and ELSA, styled.")
)
JACCARD = Sink(
    "JACCARD",
    tr("Stability of each cluster"),
    tr("A row for each group of each level, with its mean and its lowest Jaccard similarity."),
    optional=True,
)


class StabilityAlgorithm(AreasAlgorithm):
    key = "stability"
    title = tr("Check stability")
    section = "evaluate"
    keywords = "bootstrap jaccard elsa"
    paragraphs = (
        tr("Refits a classification on resampled areas, to show which parts of it hold."),
        tr(
            "Choose a result as the areas, and leave the rest empty. For other areas, give the "
            "variables and, under Advanced, a method or a model."
        ),
        tr(
            "<b>stable</b> is the share of refits in which an area kept its cluster, and "
            "<b>stable2</b> and <b>stable3</b> the same for a result's lower levels. <b>elsa</b> "
            "is high where it differs from its 6 nearest; it has a named style of its own. A "
            "cluster is commonly called stable from a mean Jaccard similarity of 0.75."
        ),
    )
    declared = (
        *(INPUT, VARIABLES, RATE_FIELDS, POPULATION, PRESET, COUNT, ANY_METHOD, RUNS),
        *(*TEMPLATE.declared, OWN_EXPRESSION, *GEOGRAPHY, *SHORT_FITTING, *READING.declared),
        *(DASK, OUTPUT, JACCARD, REPORT),
    )
    scalars = (Scalar("LEAST_JACCARD", tr("Mean Jaccard similarity of the least stable cluster")),)

    def _settings(self, job: Job, template: Scheme | None) -> AreaClassifier:
        has_model = any(job.has(each.name) for each in TEMPLATE.declared)
        keeps_count = template and (has_model or not job.has(COUNT.name))
        count = {} if keeps_count else {"n_clusters": COUNT.value(job)}
        return self.classifier_from_choices(job, template, **count)

    def check(self, job: Job) -> None:
        self._settings(job, TEMPLATE.value(job))

    def execute(self, job: Job) -> Results:
        self.take_typed_names(job)
        self.use_input_as_template(job)
        areas = self.areas(job)
        classifier = self.with_variables(job, self._settings(job, self.template))
        with progress.stage(0, 0.85, tr("Refitting on resampled areas")):
            runs, dask = RUNS.value(job), DASK.value(job) or None
            checked = classification_stability(
                classifier, areas, runs, dask, self.template, **self.pair_tables(job)
            )
        job.note(checked.notes)
        fitted, means = checked.assignment, checked.levels[1].jaccard.mean(axis=0)
        for group, mean in zip(checked.groups[1], means, strict=True):
            job.summary.append(tr("{} (mean Jaccard {:.2f})").format(group.title, mean))
        for number, level in checked.levels.items():
            text = tr("At level {}, {:.0%} of the areas keep their group in an average refit.")
            job.summary.append(text.format(number, np.nanmean(level.kept)))
        by_area = {STABLE_FIELDS[number]: level.kept for number, level in checked.levels.items()}
        by_area["elsa"] = checked.ground.spatial(fitted.top_model())["elsa"]
        for_all_rows = fitted.observed.for_all_rows
        columns = [OutputColumn(name, float, for_all_rows(v)) for name, v in by_area.items()]
        codes = [fitted.level_columns(number)[0] for number in checked.levels]
        with progress.stage(0.85, 0.97, tr("Writing and styling the layer")):
            written = write_areas(job, OUTPUT.name, areas, codes, columns)
        if written.layer.isSpatial():
            style_stability(written.layer, written.added["stable"], written.added["elsa"])
        if job.has(JACCARD.name):
            job.outputs.write_table(JACCARD.name, _group_table(checked))
        if job.has(REPORT.name):
            record = {"Method": method_with_settings(classifier.chosen_method())}
            record |= settings_record(fitted.scheme)
            extras = report_extras(job, tr("Stability of the clusters of {}"), record)
            job.outputs.write_text(REPORT.name, stability_report(checked, extras))
        return {"LEAST_JACCARD": float(means.min())}


def _group_table(checked: CheckedClassification) -> list[Column]:
    """Make a row for each group. `cluster` is its top-level cluster."""
    groups = [(number, group) for number, own in checked.groups.items() for group in own]
    jaccard = np.hstack([level.jaccard for level in checked.levels.values()])
    clusters: dict[str, int] = {}
    for _, group in groups:
        clusters[str(group.code)] = clusters.get(group.parent, len(clusters) + 1)
    return [
        Column("cluster", int, list(clusters.values())),
        Column("n_areas", int, [group.size for _, group in groups]),
        Column("jaccard", float, jaccard.mean(axis=0)),
        Column("lowest", float, jaccard.min(axis=0)),
        Column("level", int, [number for number, _ in groups]),
        Column("code", str, list(clusters)),
    ]
