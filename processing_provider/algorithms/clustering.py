"""The steps that every clustering algorithm shares: read, fit, write and report."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from ...geodemo_cluster import AreaClassifier, Note
from ...geodemo_cluster.classification import Assignment, scheme_to_text
from ...geodemo_cluster.compute import in_background, progress
from ...geodemo_cluster.data import as_variables
from ...geodemo_cluster.engine import Estimator
from ...geodemo_cluster.notes import counted
from ...geodemo_cluster.report import MEASURES, Publication, method_name, score_assignment
from ..job import Job
from ..parameters.context import CONSTRAINT, chosen_context
from ..parameters.data import FIELDS, INPUT, POPULATION, READING
from ..parameters.fitting import CLUSTERS, FITTING
from ..parameters.geography import GEOGRAPHY
from ..parameters.kinds import Choice, Flag, Number, Options, Parameter
from ..parameters.model import MODEL_FILTER
from ..parameters.output_kinds import FileOutput, Scalar, Sink
from ..rebuilding import REBUILD, EarlierResult, run_settings
from ..reports import REPORT, write_report
from ..resources import tr
from ..results import write_centres, write_result
from .base import Results
from .on_areas import AreasAlgorithm

OUTPUT = Sink(
    "OUTPUT", tr("Clusters"), tr("The input with each area's cluster and memberships, styled.")
)
CENTERS = Sink(
    "CENTERS",
    tr("Cluster centres"),
    tr("A row for each cluster, with its size and its centre in real units."),
    optional=True,
)
MODEL = FileOutput(
    "MODEL",
    tr("Model"),
    tr("The whole classification, with which to classify other areas or years."),
    file_filter=MODEL_FILTER,
    optional=True,
)
ALPHA = Number(
    "ALPHA",
    tr("Share that an area keeps (alpha)"),
    tr("The rest of its memberships comes from other areas. 1 ignores geography."),
    default=0.7,
    high=1,
    advanced=True,
)
COUPLED = Flag(
    "COUPLED",
    tr("Let geography move the centres"),
    tr("If off, the centres come from the attributes alone and only the result is smoothed."),
    default=True,
    advanced=True,
)
FIELDS_HELP = tr(
    "Each area gets a <b>cluster</b> (1 is the largest) with its name (<b>cl_name</b>), its "
    "membership of every cluster (<b>u_1</b>, <b>u_2</b>, …), the highest of those "
    "(<b>u_max</b>), the runner-up (<b>second</b>), its uncertainty from 0 (in one cluster) to 1 "
    "(<b>entropy</b>), and a <b>status</b>. On the map, areas that lie between clusters are paler."
)
SCORES = {key: measure for key, measure in MEASURES.items() if key != "inconsistency"}


def clustering_parameters(*own: Parameter) -> tuple[Parameter, ...]:
    """List a method's own parameters among those that all methods have, in the dialog's order."""
    shared = *GEOGRAPHY, *FITTING.declared, *READING.declared
    outputs = OUTPUT, CENTERS, replace(REPORT, made_by_default=False), MODEL
    return INPUT, FIELDS, POPULATION, CLUSTERS, *own, *shared, *outputs


class ClusteringAlgorithm(AreasAlgorithm):
    """The base of the algorithms that fit a classification and write it as a result layer."""

    section = "methods"
    lists_scalars = False
    method: ClassVar[Choice]
    options: ClassVar[Options]  # the methods' own parameters
    scalars: ClassVar[tuple[Scalar, ...]] = (
        Scalar("FUZZIFIER_USED", tr("Fuzziness used")),
        Scalar("ITERATIONS", tr("Iterations")),
        Scalar("CONVERGED", tr("Converged"), bool),
        Scalar("OBJECTIVE", tr("Objective")),
        Scalar("FIELDS_USED", tr("Fields used"), str),
        *(Scalar(measure.code.upper(), measure.name) for measure in SCORES.values()),
    )

    def initAlgorithm(self, configuration: dict[str, object] | None = None) -> None:
        super().initAlgorithm(configuration)
        self.addParameter(REBUILD.definition())

    def settings(self, job: Job) -> AreaClassifier:
        """Make the classifier that the parameters describe, still without its variables."""
        method, settings = self.method.value(job), self.options.changed(job)
        for name in settings.keys() - method.estimator.get_params().keys():
            text = tr("'{}' was ignored, since it is not a setting of {}.")
            label = self.options.by_argument[name].label
            job.note([Note("ignored", text.format(label, method.name), True)])
            del settings[name]
        estimator = method.estimator.clone(**settings)
        return self.with_context(
            job, self.classifier(job, estimator, n_clusters=CLUSTERS.value(job))
        )

    def with_context(self, job: Job, classifier: AreaClassifier) -> AreaClassifier:
        """Add the context parameters to a classifier, if this algorithm has them."""
        if CONSTRAINT not in self.declared:
            return classifier
        method = classifier.chosen_method().clone(context_constraint=CONSTRAINT.value(job))
        return classifier.clone(method=method, context=chosen_context(job))

    def write_tables(self, job: Job, found: Assignment) -> Results:
        """Write the tables of centres that were asked for, and return any more scalar results."""
        if job.has(CENTERS.name):
            write_centres(job, CENTERS.name, found, fitted=True)
        return {}

    def check(self, job: Job) -> None:
        self.settings(job)

    def execute(self, job: Job) -> Results:
        earlier = None
        if REBUILD.value(job) and self.description is not None:
            earlier = EarlierResult(job, self.areas(job), self.description)
        areas, classifier = self.areas(job), self.with_variables(job, self.settings(job))
        variables = as_variables(classifier.variables or ())
        fields = self.chosen_measures(job)
        run = run_settings(job, variables[: len(variables) - len(fields)])
        run.values.update({FIELDS.name: fields} if fields else {})
        with progress.stage(0, 0.65):
            found = classifier.build(areas, to_score=True, **self.pair_tables(job))
        job.note(found.notes)
        found = earlier.passed_on(job, found) if earlier else found
        if hasattr(model := found.top_model(), "n_iter_"):
            job.say(_describe_fit(model))
        job.announce(tr("Writing and styling the layer"))
        # Writing keeps only one core busy.
        with progress.stage(0.65, 0.95), in_background(partial(_assess, job, found)) as assessing:
            write_result(job, OUTPUT.name, areas, found, run)
            results = self.write_tables(job, found)
            if job.has(REPORT.name):
                job.announce(tr("Writing the report"))
            scores = assessing()
        job.summary += _summary(found, model, scores)
        if job.has(MODEL.name):
            job.outputs.write_text(MODEL.name, scheme_to_text(found.scheme))
        used = [model.feature_names_in_[j] for j in model.fitted_.scaler.used]
        return results | {
            "FUZZIFIER_USED": model.fuzzifier_,
            "ITERATIONS": getattr(model, "n_iter_", 0),  # given centres take none
            "CONVERGED": getattr(model, "converged_", True),
            "OBJECTIVE": model.result_.objective,
            "FIELDS_USED": ";".join(used),
            **{
                m.code.upper(): scores[key] if math.isfinite(scores[key]) else None
                for key, m in SCORES.items()
            },
        }


def _assess(job: Job, found: Assignment) -> dict[str, float]:
    """Score the top level, and write the report if one is wanted."""
    ground, scores = score_assignment(found)
    if REPORT.name in job.outputs.destinations:
        write_report(job, Publication.from_assignment(found, ground=ground), scores)
    return scores


def _describe_fit(model: Estimator) -> str:
    text = tr("The fit took {} on {}.")
    if model.has_fuzzifier:
        text = tr("The fit took {} on {}, with a fuzziness of {:.3f}.")
    return text.format(counted(model.n_iter_, "iteration"), model.backend_, model.fuzzifier_)


def _summary(found: Assignment, model: Estimator, scores: dict[str, float]) -> Iterator[str]:
    """Say what was classified and how well, and then list the clusters."""
    result, (top, *lower) = model.result_, found.scheme.levels
    yield tr("Classified {:,} of {} on {}. Method: {}.").format(
        result.classified.sum(),
        counted(found.observed.area_count, "area"),
        counted(len(model.fitted_.scaler.used), "variable"),
        method_name(model),
    )
    for key, text in (
        ("explained_variance", tr("The clusters explain {:.0%} of the differences between areas.")),
        ("coherence", tr("Map smoothness is {:.2f}, from 0 (random) to 1 (solid regions).")),
    ):
        if math.isfinite(scores[key]):
            yield text.format(scores[key])
    for key, text in (
        ("outlier", tr("Fitting no cluster: {}.")),
        ("ambiguous", tr("Ambiguous: {}.")),
    ):
        if key in result.by_area:
            yield text.format(counted(int(np.nansum(result.by_area[key])), "area"))
    for level in lower:
        yield tr("Level {} has {}.").format(level.number, counted(len(level.groups), "group"))
    means = result.sizes(np.nan_to_num(result.certainty)) / result.sizes().clip(1)
    text = tr("{} ({})") if np.allclose(means, 1) else tr("{} ({}, mean membership {:.2f})")
    for group, mean in zip(top.groups, means, strict=True):
        yield text.format(group.title, counted(group.size, "area"), mean)
