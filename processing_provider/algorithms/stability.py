"""geodemo:stability"""

from typing import Any

import numpy as np

from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.evaluation.stability import MOST_RUNS, bootstrap_stability
from ...geodemo_cluster.report.studies import stability_report
from ..job import Job
from ..layers.columns import Column
from ..parameters.context import OWN_EXPRESSION
from ..parameters.data import FIELDS, INPUT, NO_DATA, POPULATION
from ..parameters.fitting import CLUSTERS, DASK, FITTING
from ..parameters.geography import GEOGRAPHY
from ..parameters.kinds import Number, Scalar, Sink
from ..recipe import ANY_METHOD, TEMPLATE, Recipe
from ..reports import REPORT, draw_map, trimmings
from ..resources import tr
from ..results import clusters_of, legend_names, numbered, profile_areas, write_with_columns
from ..styling.diagnostics import style_stability
from .base import Algorithm

RUNS = Number(
    "RUNS",
    tr("Number of refits"),
    tr("More give finer shares, and take as much longer."),
    default=30,
    low=1,
    high=MOST_RUNS,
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


class StabilityAlgorithm(Algorithm):
    key = "stability"
    title = tr("Check stability")
    section = "evaluate"
    keywords = "bootstrap jaccard elsa"
    paragraphs = (
        tr("Refits a classification on resampled areas, to show which parts of it hold."),
        tr(
            "Give the settings, or the saved model, of the classification to check. <b>stable</b> "
            "is the share of refits in which an area kept its cluster. <b>elsa</b> is high where "
            "it differs from its 6 nearest; it has a named style of its own. A cluster is commonly "
            "called stable from a mean Jaccard similarity of 0.75."
        ),
    )
    declared = (
        *(INPUT, FIELDS, POPULATION, CLUSTERS, ANY_METHOD, RUNS, TEMPLATE, OWN_EXPRESSION),
        *(*GEOGRAPHY, *FITTING.declared, NO_DATA, DASK, OUTPUT, JACCARD, REPORT),
    )
    scalars = (Scalar("LEAST_JACCARD", tr("Mean Jaccard similarity of the least stable cluster")),)

    def _recipe(self, job: Job) -> Recipe:
        settings = {} if job.has(TEMPLATE.name) else {"n_clusters": CLUSTERS.value(job)}
        return Recipe.of_any_method(job, **settings)

    def check(self, job: Job) -> None:
        self._recipe(job)

    def execute(self, job: Job) -> dict[str, Any]:
        with progress.stage(0, 0.08):
            loaded = self._recipe(job).load(job)
        with progress.stage(0.08, 0.12):
            model, ground = loaded.fit(job), loaded.ground()
        with progress.stage(0.12, 0.85):
            found = bootstrap_stability(
                model, ground, loaded.weights, RUNS.value(job), DASK.value(job) or None
            )
        job.note(found.notes)
        profiles, means = (
            profile_areas(loaded.areas, model.labels_, model.n_clusters),
            found.jaccard.mean(axis=0),
        )
        clusters = clusters_of(profiles, legend_names(profiles))
        for cluster, mean in zip(clusters, means, strict=True):
            job.say(tr("{} (mean Jaccard {:.2f})").format(cluster.name, mean))
        columns = [
            Column("cluster", int, numbered(model.labels_)),
            Column("stable", float, found.kept),
            Column("elsa", float, ground.spatial(model)["elsa"]),
        ]
        with progress.stage(0.85, 0.97):
            written = write_with_columns(job, OUTPUT.name, loaded.areas, columns)
        if written.layer.isSpatial():
            style_stability(written.layer, written.added["stable"], written.added["elsa"])
        if job.has(JACCARD.name):
            table = [
                Column("cluster", int, np.arange(model.n_clusters) + 1),
                Column("n_areas", int, profiles.sizes),
                Column("jaccard", float, means),
                Column("lowest", float, found.jaccard.min(axis=0)),
            ]
            job.outputs.write_table(JACCARD.name, table)
        if job.has(REPORT.name):
            record = {"Method": repr(loaded.recipe.estimator), **loaded.recipe.record()}
            picture = draw_map(job, written.layer, loaded.areas.coords)
            extras = trimmings(job, tr("Stability of the clusters of {}"), record, picture)
            page = stability_report(found, list(map(vars, clusters)), extras)
            job.outputs.write_text(REPORT.name, page)
        return {"LEAST_JACCARD": float(means.min())}
