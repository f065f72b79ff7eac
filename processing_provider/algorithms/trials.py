"""Two algorithms that score many fits: geodemo:chooseclusters and geodemo:comparemethods."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...geodemo_cluster import AreaClassifier, InputError
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.evaluation import Ground, Trial, compare_methods, sweep_clusters
from ...geodemo_cluster.report import (
    comparison_report,
    method_with_settings,
    settings_record,
    sweep_report,
)
from ..job import Job
from ..layers.columns import Column
from ..parameters.context import OWN_EXPRESSION
from ..parameters.data import INPUT, POPULATION, PRESET, RATE_FIELDS, READING, VARIABLES
from ..parameters.fitting import CLUSTERS, DASK, SHORT_FITTING
from ..parameters.geography import GEOGRAPHY
from ..parameters.kinds import Numbers
from ..parameters.model import TEMPLATE
from ..parameters.output_kinds import Scalar, Sink
from ..parameters.selection import STRUCTURE
from ..reports import REPORT, report_extras
from ..resources import tr
from .base import Results
from .clustering import SCORES
from .on_areas import ANY_METHOD, AreasAlgorithm

OUTPUT = Sink("OUTPUT", tr("Scores"), tr("A row for each fit, with its indices and any remarks."))
MIN_CLUSTERS = replace(
    CLUSTERS,
    name="MIN_CLUSTERS",
    label=tr("Fewest clusters"),
    help=tr("Every number from this to the most is tried."),
    default=2,
)
MAX_CLUSTERS = replace(
    CLUSTERS,
    name="MAX_CLUSTERS",
    label=tr("Most clusters"),
    help=tr("The recommendation does not depend on it, unless it is too low."),
    default=10,
)
STRENGTHS = Numbers(
    "STRENGTHS",
    tr("Strengths of geography to try"),
    tr(
        "Values of the method's alpha, lag weight or strength, between semicolons. Empty tries "
        "four, or only its own for the mixture, which learns it."
    ),
    optional=True,
    advanced=True,
)
METHODS = replace(
    ANY_METHOD,
    name="METHODS",
    label=tr("Methods"),
    help=tr("Each runs on its defaults, with its own neighbourhood unless one is chosen."),
    default=[2, 0, 3, 6, 7, 14, 19, 20],
    several=True,
    empty="",
    optional=False,
    advanced=False,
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


class ChooseClustersAlgorithm(AreasAlgorithm):
    key = "chooseclusters"
    title = tr("Choose the number of clusters")
    section = "evaluate"
    keywords = "sweep elbow clustergram validity indices"
    paragraphs = (
        tr("Fits each number of clusters in turn, and recommends one."),
        tr(
            "If the areas fall into separate groups, it recommends their number. Otherwise it says "
            "so, and recommends a useful number from 5 to 10. A model can pass that to a "
            "clustering algorithm. The report has the indices and a clustergram. With several "
            "strengths of geography, it also shows what a smoother map costs in fit."
        ),
        tr("If the areas are a result, leave the rest empty to try its own variables and method."),
    )
    declared = (
        *(INPUT, VARIABLES, RATE_FIELDS, POPULATION, PRESET, ANY_METHOD),
        *(MIN_CLUSTERS, MAX_CLUSTERS, STRENGTHS),
        *(*TEMPLATE.declared, OWN_EXPRESSION, *GEOGRAPHY, *SHORT_FITTING, *READING.declared),
        *(DASK, OUTPUT, REPORT),
    )
    scalars = (Scalar("RECOMMENDED", tr("Recommended number of clusters")), STRUCTURE)

    def check(self, job: Job) -> None:
        estimator = self.classifier_from_choices(job, TEMPLATE.value(job)).chosen_method()
        for strength in STRENGTHS.value(job) or ():
            estimator.with_strength(strength).check_parameters()
        if MIN_CLUSTERS.value(job) > MAX_CLUSTERS.value(job):
            raise InputError(tr("The fewest clusters must not be more than the most."))

    def execute(self, job: Job) -> Results:
        self.use_input_as_template(job)
        classifier = self.with_variables(job, self.classifier_from_choices(job, self.template))
        strengths = STRENGTHS.value(job)
        counts = range(MIN_CLUSTERS.value(job), MAX_CLUSTERS.value(job) + 1)
        if getattr(classifier.method, "strength", None) == "auto":  # so there is none to choose
            strengths = strengths or ()
        with progress.stage(0, 0.1, tr("Making the variables")):
            setup = classifier.prepare(self.areas(job), **self.pair_tables(job))
            weights = setup.geography.weights(setup.neighbourhood) if strengths else setup.weights
        with progress.stage(0.1, 0.95, tr("Fitting each number of clusters")):
            method, observed = setup.scaled_method, setup.observed
            ground = Ground.from_observations(
                observed, setup.names, method.scaling, setup.relevance
            )
            sweep = sweep_clusters(
                method, ground, counts, strengths, weights, DASK.value(job) or None
            )
        job.note([*observed.notes, *ground.notes, sweep.recommendation.note])
        columns = [
            Column("clusters", int, [count for count, _ in sweep.trials]),
            Column("strength", float, [None if s == "auto" else s for _, s in sweep.trials]),
            *_score_columns(sweep.trials.values()),
        ]
        job.outputs.write_table(OUTPUT.name, columns)
        if job.has(REPORT.name):
            record = {
                "Method": method_with_settings(setup.method),
                **settings_record(setup.scheme(setup.level(1, [], method, {}))),
            }
            page = sweep_report(sweep, report_extras(job, tr("How many clusters for {}?"), record))
            job.outputs.write_text(REPORT.name, page)
        return {"RECOMMENDED": sweep.recommended, STRUCTURE.name: sweep.recommendation.structure}


class CompareMethodsAlgorithm(AreasAlgorithm):
    key = "comparemethods"
    title = tr("Compare methods")
    section = "evaluate"
    keywords = "agreement benchmark validity indices"
    paragraphs = (
        tr("Runs several methods on one layer, and scores them on the same ground."),
        tr(
            "Rank them by <b>explained</b> variance, which is how well the labels fit the fields, "
            "and by map smoothness (<b>coherence</b>), which is how solid the regions are. The "
            "table gives each method's <b>agreement</b> with the first, and the report that of "
            "every pair."
        ),
    )
    declared = (
        *(INPUT, VARIABLES, RATE_FIELDS, POPULATION, PRESET, CLUSTERS, METHODS),
        *(*GEOGRAPHY, *SHORT_FITTING, *READING.declared, OUTPUT, REPORT),
    )

    def _classifiers(self, job: Job) -> dict[str, AreaClassifier]:
        count = CLUSTERS.value(job)
        found = {
            m.name: self.classifier(job, m.estimator, n_clusters=count, roots=False)
            for m in METHODS.value(job)
        }
        if not found:
            raise InputError(tr("Choose at least one method."))
        return found

    def check(self, job: Job) -> None:
        self._classifiers(job)

    def execute(self, job: Job) -> Results:
        classifiers = self._classifiers(job)
        first = self.with_variables(job, next(iter(classifiers.values())))
        with progress.stage(0, 0.15, tr("Making the variables")):
            setup = first.prepare(self.areas(job), **self.pair_tables(job))
        scaling, methods = setup.scaled_method.scaling, {}
        with progress.stage(0.15, 0.15):
            for name, each in classifiers.items():
                method = each.chosen_method().clone(n_clusters=CLUSTERS.value(job), scaling=scaling)
                own = replace(setup, method=method, neighbourhood=each.neighbourhood)  # type: ignore[arg-type]
                methods[name] = method, own.weights
        ground = Ground.from_observations(setup.observed, setup.names, scaling, None)
        job.note([*setup.observed.notes, *ground.notes])
        with progress.stage(0.2, 0.95, tr("Fitting each method")):
            comparison = compare_methods(methods, ground)
        columns = [
            Column("method", str, list(methods)),
            Column("agreement", float, comparison.agreement[0]),
            *_score_columns(comparison.trials.values()),
        ]
        job.outputs.write_table(OUTPUT.name, columns)
        if job.has(REPORT.name):
            record = {"Fields": ", ".join(setup.names)} | {
                name: method_with_settings(each.chosen_method())
                for name, each in classifiers.items()
            }
            page = comparison_report(
                comparison, report_extras(job, tr("Methods compared on {}"), record)
            )
            job.outputs.write_text(REPORT.name, page)
        return {}
