"""The course that every clustering algorithm takes: read, weigh, fit, write, report."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ...geodemo_cluster import Note
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.compute.batches import in_background
from ...geodemo_cluster.engine.estimator import Estimator
from ...geodemo_cluster.evaluation import Ground
from ...geodemo_cluster.model_file import SavedModel
from ...geodemo_cluster.notes import counted
from ...geodemo_cluster.report.classification import centroid_map, report_page
from ...geodemo_cluster.report.measures import MEASURES
from ..job import Job
from ..parameters.context import CONSTRAINT, Context
from ..parameters.data import FIELDS, INPUT, NO_DATA, POPULATION
from ..parameters.fitting import CLUSTERS, FITTING
from ..parameters.geography import GEOGRAPHY
from ..parameters.kinds import Choice, FileOutput, Flag, Number, Options, Parameter, Scalar, Sink
from ..recipe import MODEL_FILTER, Loaded, Recipe
from ..reports import REPORT, draw_map, trimmings
from ..resources import tr
from ..results import (
    clusters_of,
    legend_names,
    profile_areas,
    result_columns,
    write_centres,
    write_result,
)
from .base import Algorithm

OUTPUT = Sink(
    "OUTPUT", tr("Clusters"), tr("The input with each area's cluster and memberships, styled.")
)
CENTERS = Sink(
    "CENTERS",
    tr("Cluster centres"),
    tr("A row for each cluster, with its size and its centre in the units of the fields."),
    optional=True,
)
MODEL = FileOutput(
    "MODEL",
    tr("Model"),
    tr("The scaling, centres and settings, with which to classify other areas or years."),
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
    "Each area gets a <b>cluster</b> (1 is the largest), its membership of every cluster "
    "(<b>u_1</b>, <b>u_2</b>, …), the highest of those (<b>u_max</b>), the runner-up "
    "(<b>second</b>), an <b>entropy</b> from 0 (certain) to 1, and a <b>status</b>. "
    "On the map, uncertain areas are paler."
)
SCORES = {key: measure for key, measure in MEASURES.items() if key != "inconsistency"}


def clustering_parameters(*own: Parameter) -> tuple[Parameter, ...]:
    shared = *GEOGRAPHY, *FITTING.declared, NO_DATA
    return INPUT, FIELDS, POPULATION, CLUSTERS, *own, *shared, OUTPUT, CENTERS, REPORT, MODEL


class ClusteringAlgorithm(Algorithm):
    section = "cluster"
    method: ClassVar[Choice]
    options: ClassVar[Options]  # the methods' own parameters
    scalars: ClassVar[tuple[Scalar, ...]] = (
        Scalar("FUZZIFIER_USED", tr("Fuzzifier used")),
        Scalar("ITERATIONS", tr("Iterations")),
        Scalar("CONVERGED", tr("Converged"), bool),
        Scalar("OBJECTIVE", tr("Objective")),
        Scalar("FIELDS_USED", tr("Fields used"), str),
        *(Scalar(measure.code.upper(), measure.name) for measure in SCORES.values()),
    )

    def recipe(self, job: Job) -> Recipe:
        method, settings = self.method.value(job), self.options.changed(job)
        for name in settings.keys() - method.estimator.get_params().keys():
            text = tr("'{}' was ignored, since it is not a setting of {}.")
            job.note(
                [
                    Note(
                        "ignored",
                        text.format(self.options.by_argument[name].label, method.label),
                        True,
                    )
                ]
            )
            del settings[name]
        if CONSTRAINT not in self.declared:
            return Recipe.of(job, method, n_clusters=CLUSTERS.value(job), **settings)
        settings["context_constraint"] = CONSTRAINT.value(job)
        recipe = Recipe.of(job, method, n_clusters=CLUSTERS.value(job), **settings)
        return replace(recipe, context=Context.of(job))

    def check(self, job: Job) -> None:
        self.recipe(job)

    def execute(self, job: Job) -> dict[str, Any]:
        with progress.stage(0, 0.25):
            loaded = self.recipe(job).load(job)
        with progress.stage(0.25, 0.6):
            model, areas = loaded.fit(job), loaded.areas
        profiles = profile_areas(areas, model.labels_, model.n_clusters)
        names = legend_names(profiles)
        # Writing keeps only one core busy.
        with progress.stage(0.65, 0.9), in_background(partial(_score, loaded, model)) as scoring:
            columns, clusters = result_columns(model.result_, loaded), clusters_of(profiles, names)
            written = write_result(job, OUTPUT.name, loaded, columns, clusters, profiles)
            ground, scores = scoring()
        _summarise(job, model, names, scores)
        if job.has(CENTERS.name):
            with progress.stage(0.9, 0.9):
                write_centres(job, CENTERS.name, areas, model, profiles)
        if job.has(MODEL.name):
            saved = SavedModel(model, names, loaded.recipe.stored())
            job.outputs.write_text(MODEL.name, saved.to_text())
        if job.has(REPORT.name):
            with progress.stage(0.9, 1):
                picture = draw_map(job, written.layer, areas.coords) or centroid_map(
                    areas.coords, areas.lonlat, model
                )
                extras = trimmings(job, tr("Classification of {}"), loaded.recipe.record(), picture)
                page = report_page(model, ground, profiles, scores, extras)
            job.outputs.write_text(REPORT.name, page)
        used = [model.feature_names_in_[j] for j in model.fitted_.scaler.used]
        return {
            "FUZZIFIER_USED": model.fuzzifier_,
            "ITERATIONS": model.n_iter_,
            "CONVERGED": model.converged_,
            "OBJECTIVE": model.objective_,
            "FIELDS_USED": ";".join(used),
            **{
                m.code.upper(): scores[key] if math.isfinite(scores[key]) else None
                for key, m in SCORES.items()
            },
        }


def _score(loaded: Loaded, model: Estimator) -> tuple[Ground, dict[str, float]]:
    ground = loaded.ground()
    return ground, ground.score(model)


def _summarise(job: Job, model: Estimator, names: list[str], scores: dict[str, float]) -> None:
    result = model.result_
    job.say(
        tr("{} classified {:,} of {} on {}, with fuzzifier {:.3f}, in {} on {}.").format(
            type(model).__name__,
            result.classified.sum(),
            counted(len(result.labels), "area"),
            counted(len(model.fitted_.scaler.used), "field"),
            model.fuzzifier_,
            counted(model.n_iter_, "iteration"),
            model.backend_,
        )
    )
    sizes = result.sizes()
    certainty = result.sizes(np.nan_to_num(result.memberships.max(axis=1))) / sizes.clip(1)
    for name, size, mean in zip(names, sizes, certainty, strict=True):
        job.say(tr("{} ({}, mean membership {:.2f})").format(name, counted(size, "area"), mean))
    for key in ("explained_variance", "coherence"):
        if math.isfinite(scores[key]):
            job.say(f"{MEASURES[key].name}: {scores[key]:.3f}")
    for key, text in (
        ("outlier", tr("Fitting no cluster: {}.")),
        ("ambiguous", tr("Ambiguous: {}.")),
    ):
        if key in result.by_area:
            job.say(text.format(counted(int(np.nansum(result.by_area[key])), "area")))
