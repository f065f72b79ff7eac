"""Check stability (geodemo:stability): refits a classification on resampled areas."""

from dataclasses import replace

import numpy as np

from ...geodemo_cluster import AreaClassifier, Note
from ...geodemo_cluster.classification import OutputColumn, Scheme, top_level_assignment
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.evaluation import MAX_RUNS, Ground, bootstrap_stability
from ...geodemo_cluster.report import settings_record, stability_report
from ..job import Job
from ..layers.columns import Column
from ..parameters.context import OWN_EXPRESSION
from ..parameters.data import INPUT, POPULATION, PRESET, RATE_FIELDS, READING, VARIABLES
from ..parameters.fitting import CLUSTERS, DASK, FITTING
from ..parameters.geography import GEOGRAPHY
from ..parameters.kinds import Number, Scalar, Sink
from ..parameters.model import TEMPLATE
from ..reports import REPORT, report_extras
from ..resources import tr
from ..results import write_areas
from ..styling.diagnostics import style_stability
from .base import Results
from .on_areas import ANY_METHOD, AreasAlgorithm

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
    tr("More give finer shares, and take as much longer."),
    default=30,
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
    tr("A row for each cluster, with its mean and its lowest Jaccard similarity."),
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
            "<b>stable</b> is the share of refits in which an area kept its cluster. <b>elsa</b> "
            "is high where it differs from its 6 nearest; it has a named style of its own. A "
            "cluster is commonly called stable from a mean Jaccard similarity of 0.75."
        ),
    )
    declared = (
        *(INPUT, VARIABLES, RATE_FIELDS, POPULATION, PRESET, COUNT, ANY_METHOD, RUNS),
        *(*TEMPLATE.declared, OWN_EXPRESSION, *GEOGRAPHY, *FITTING.declared, *READING.declared),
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
        with progress.stage(0, 0.08):
            setup = classifier.prepare(areas, **self.pair_tables(job))
        with progress.stage(0.08, 0.12):
            model, observed = setup.fit(classifier.n_clusters)[0], setup.observed
            ground = Ground.from_observations(observed, setup.names, model.scaling, setup.relevance)
        with progress.stage(0.12, 0.85):
            runs, dask = RUNS.value(job), DASK.value(job) or None
            found = bootstrap_stability(model, ground, setup.weights, runs, dask)
        job.note([*observed.notes, *found.notes])
        fitted, means = top_level_assignment(setup, model).described(), found.jaccard.mean(axis=0)
        groups = fitted.scheme.levels[0].groups
        saved = self.template.levels[0].groups if self.template else ()
        if [group.size for group in saved] == [group.size for group in groups]:  # it is that fit
            groups = saved
        elif saved:
            text = tr(
                "The clusters checked here differ from the saved ones, since these areas or "
                "settings are not those of their fit. They have their own numbers and names."
            )
            job.note([Note("another_fit", text, True)])
        for group, mean in zip(groups, means, strict=True):
            job.say(tr("{} (mean Jaccard {:.2f})").format(group.title, mean))
        columns = [
            OutputColumn("stable", float, observed.for_all_rows(found.kept)),
            OutputColumn("elsa", float, observed.for_all_rows(ground.spatial(model)["elsa"])),
        ]
        with progress.stage(0.85, 0.97):
            written = write_areas(job, OUTPUT.name, areas, fitted.level_columns(1)[:1], columns)
        if written.layer.isSpatial():
            style_stability(written.layer, written.added["stable"], written.added["elsa"])
        if job.has(JACCARD.name):
            table = [
                Column("cluster", int, np.arange(model.n_clusters) + 1),
                Column("n_areas", int, [group.size for group in groups]),
                Column("jaccard", float, means),
                Column("lowest", float, found.jaccard.min(axis=0)),
            ]
            job.outputs.write_table(JACCARD.name, table)
        if job.has(REPORT.name):
            record = {"Method": repr(setup.method), **settings_record(fitted.scheme)}
            extras = report_extras(job, tr("Stability of the clusters of {}"), record)
            job.outputs.write_text(REPORT.name, stability_report(found, groups, observed, extras))
        return {"LEAST_JACCARD": float(means.min())}
