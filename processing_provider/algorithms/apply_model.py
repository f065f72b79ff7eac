"""geodemo:applymodel"""

from dataclasses import replace
from typing import Any

from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.model_file import SavedModel
from ..job import Job
from ..parameters.context import OWN_EXPRESSION
from ..parameters.data import INPUT, NO_DATA, POPULATION
from ..parameters.geography import FLOWS, NEIGHBOURHOOD, TABLES
from ..parameters.kinds import FileInput
from ..recipe import MODEL_FILTER, Recipe
from ..resources import tr
from ..results import clusters_of, legend_names, profile_areas, result_columns, write_result
from ..settings import chosen_backend
from .base import Algorithm
from .clustering import FIELDS_HELP, OUTPUT

MODEL = FileInput(
    "MODEL", tr("Model"), tr("A model that a clustering algorithm saved."), file_filter=MODEL_FILTER
)


class ApplyModelAlgorithm(Algorithm):
    key = "applymodel"
    title = tr("Apply a saved model")
    section = "cluster"
    keywords = "predict reuse json"
    paragraphs = (
        tr(
            "Classifies other areas, or another year, with the scaling and centres of a saved "
            "model."
        ),
        tr(
            "The layer needs the fields that the model used, under the same names. If the model "
            "used a table of flows or distances, give one for these areas under Advanced."
        ),
        FIELDS_HELP,
    )
    declared = (
        INPUT,
        MODEL,
        replace(POPULATION, help=tr("Empty means the field that the model used."), advanced=True),
        NEIGHBOURHOOD.by_argument["id_field"],
        *(parameter for parameter in TABLES if parameter is not FLOWS.by_argument["flow_power"]),
        OWN_EXPRESSION,
        NO_DATA,
        OUTPUT,
    )

    def execute(self, job: Job) -> dict[str, Any]:
        saved = SavedModel.read(MODEL.value(job))
        model, recipe = saved.model.set_params(backend=chosen_backend()), Recipe.saved(saved, job)
        if model.uses_geography:
            recipe = replace(recipe, geography=recipe.geography.with_tables(job))
        else:  # the population then only weighs the profiles
            recipe = replace(recipe, needs=replace(recipe.needs, population=POPULATION.value(job)))
        with progress.stage(0, 0.4):
            loaded = recipe.load(job)
        # The layer may spell a field in another letter case.
        table = replace(loaded.areas.table, names=list(recipe.needs.fields))
        result = model.classify(table, weights=loaded.weights, context=loaded.context)
        job.note(result.notes)
        job.say(
            tr("Classified {:,} of {:,} areas.").format(result.classified.sum(), len(loaded.areas))
        )
        profiles = profile_areas(loaded.areas, result.labels, model.n_clusters)
        clusters = clusters_of(profiles, saved.names or legend_names(profiles))
        with progress.stage(0.55, 1):
            write_result(
                job, OUTPUT.name, loaded, result_columns(result, loaded), clusters, profiles
            )
        return {}
