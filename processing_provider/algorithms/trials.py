"""geodemo:chooseclusters and geodemo:comparemethods, which score many fits of one layer."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ...geodemo_cluster import InputError
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.evaluation import Ground, compare_methods, sweep_clusters
from ...geodemo_cluster.evaluation.trials import Trial
from ...geodemo_cluster.report.studies import comparison_report, sweep_report
from ..areas import Needs, read_areas
from ..job import Job
from ..layers.columns import Column
from ..parameters.context import OWN_EXPRESSION
from ..parameters.data import FIELDS, INPUT, NO_DATA, POPULATION
from ..parameters.fitting import CLUSTERS, DASK, FITTING
from ..parameters.geography import GEOGRAPHY
from ..parameters.kinds import Numbers, Scalar, Sink
from ..recipe import ANY_METHOD, TEMPLATE, Recipe
from ..reports import REPORT, trimmings
from ..resources import tr
from .base import Algorithm
from .clustering import SCORES

OUTPUT = Sink("OUTPUT", tr("Scores"), tr("A row for each fit, with its indices and any remarks."))
FEWEST = replace(
    CLUSTERS,
    name="MIN_CLUSTERS",
    label=tr("Fewest clusters"),
    help=tr("Every number from this to the most is tried."),
    default=2,
)
MOST = replace(
    CLUSTERS,
    name="MAX_CLUSTERS",
    label=tr("Most clusters"),
    help=tr("Go well past the number that you expect, so that the elbow shows."),
    default=10,
)
STRENGTHS = Numbers(
    "STRENGTHS",
    tr("Strengths of geography to try"),
    tr(
        "Values of the method's alpha, lag weight or strength, between semicolons. Empty tries "
        "four."
    ),
    optional=True,
    advanced=True,
)
METHODS = replace(
    ANY_METHOD,
    name="METHODS",
    label=tr("Methods"),
    help=tr("Each runs on its defaults, with its own neighbourhood unless one is chosen."),
    default=[2, 0, 3, 6, 7, 14],
    several=True,
)


def _score_columns(trials: Iterable[Trial]) -> list[Column]:
    trials, codes = list(trials), {key: measure.code for key, measure in SCORES.items()}
    return [
        *(
            Column(code, float, [trial.scores.get(key, np.nan) for trial in trials])
            for key, code in (codes | {"fuzzifier": "fuzzifier", "seconds": "seconds"}).items()
        ),
        Column("remarks", str, [trial.remarks for trial in trials]),
    ]


class ChooseClustersAlgorithm(Algorithm):
    key = "chooseclusters"
    title = tr("Choose the number of clusters")
    section = "evaluate"
    keywords = "sweep elbow clustergram validity indices"
    paragraphs = (
        tr("Tries each number of clusters at several strengths of geography, and recommends one."),
        tr(
            "The recommendation is the elbow of explained variance, and a model can pass it to a "
            "clustering algorithm. Ask for the report to see the indices, a clustergram, and what "
            "a more coherent map costs in fit."
        ),
    )
    declared = (
        *(INPUT, FIELDS, POPULATION, ANY_METHOD, FEWEST, MOST, STRENGTHS, TEMPLATE, OWN_EXPRESSION),
        *(*GEOGRAPHY, *FITTING.declared, NO_DATA, DASK, OUTPUT, REPORT),
    )
    scalars = (Scalar("RECOMMENDED", tr("Recommended number of clusters")),)

    def check(self, job: Job) -> None:
        estimator = Recipe.of_any_method(job).estimator
        for strength in STRENGTHS.value(job) or ():
            estimator.with_strength(strength).check_parameters()
        if FEWEST.value(job) > MOST.value(job):
            raise InputError(tr("The fewest clusters must not be more than the most."))

    def execute(self, job: Job) -> dict[str, Any]:
        recipe, strengths = Recipe.of_any_method(job), STRENGTHS.value(job)
        with progress.stage(0, 0.1):
            loaded = recipe.load(job, with_weights=bool(strengths))
        with progress.stage(0.1, 0.95):
            counts, ground = range(FEWEST.value(job), MOST.value(job) + 1), loaded.ground()
            sweep = sweep_clusters(
                recipe.estimator, ground, counts, strengths, loaded.weights, DASK.value(job) or None
            )
        job.note(ground.notes)
        job.say(tr("Recommended number of clusters: {}").format(sweep.recommended))
        columns = [
            Column("clusters", int, [count for count, _ in sweep.trials]),
            Column("strength", float, [strength for _, strength in sweep.trials]),
            *_score_columns(sweep.trials.values()),
        ]
        job.outputs.write_table(OUTPUT.name, columns)
        if job.has(REPORT.name):
            record = {"Method": repr(recipe.estimator), **loaded.recipe.record()}
            page = sweep_report(sweep, trimmings(job, tr("How many clusters for {}?"), record))
            job.outputs.write_text(REPORT.name, page)
        return {"RECOMMENDED": sweep.recommended}


class CompareMethodsAlgorithm(Algorithm):
    key = "comparemethods"
    title = tr("Compare methods")
    section = "evaluate"
    keywords = "agreement benchmark validity indices"
    paragraphs = (
        tr("Runs several methods on one layer, and scores them on the same ground."),
        tr(
            "Rank them by <b>explained</b> variance, which is how well the labels fit the fields, "
            "and by <b>coherence</b>, which is how solid the regions are. The table gives each "
            "method's <b>agreement</b> with the first, and the report that of every pair."
        ),
    )
    declared = (
        INPUT,
        FIELDS,
        POPULATION,
        CLUSTERS,
        METHODS,
        *GEOGRAPHY,
        *FITTING.declared,
        NO_DATA,
        OUTPUT,
        REPORT,
    )

    def _recipes(self, job: Job) -> dict[str, Recipe]:
        return {
            m.label: Recipe.of(job, m, n_clusters=CLUSTERS.value(job)) for m in METHODS.value(job)
        }

    def check(self, job: Job) -> None:
        self._recipes(job)

    def execute(self, job: Job) -> dict[str, Any]:
        recipes, needs = self._recipes(job), replace(Needs.of(job), locations=True)
        if not recipes:
            raise InputError(tr("Choose at least one method."))
        geographies = dict.fromkeys(
            r.geography for r in recipes.values() if r.estimator.uses_geography
        )
        for geography in geographies:
            needs = geography.extend(needs, job)
        with progress.stage(0, 0.15):
            areas = read_areas(job, needs)
        with progress.stage(0.15, 0.15):
            built = {geography: geography.build(job, areas, needs) for geography in geographies}
        scaling = next(iter(recipes.values())).estimator.scaling
        ground = Ground.of(areas.table, areas.coords, areas.lonlat, scaling)
        job.note(ground.notes)
        with progress.stage(0.2, 0.95):
            methods = {name: (r.estimator, built.get(r.geography)) for name, r in recipes.items()}
            comparison = compare_methods(methods, ground)
        columns = [
            Column("method", str, list(recipes)),
            Column("agreement", float, comparison.agreement[0]),
            *_score_columns(comparison.trials.values()),
        ]
        job.outputs.write_table(OUTPUT.name, columns)
        if job.has(REPORT.name):
            record = {"Fields": ", ".join(areas.table.names)} | {
                n: repr(r.estimator) for n, r in recipes.items()
            }
            page = comparison_report(
                comparison, trimmings(job, tr("Methods compared on {}"), record)
            )
            job.outputs.write_text(REPORT.name, page)
        return {}
