"""geodemo:subdivide"""

from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from ...geodemo_cluster import InputError, subdivide
from ...geodemo_cluster.colours import palette, shades
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.notes import counted
from ..job import Job
from ..layers.columns import Column
from ..parameters.context import OWN_EXPRESSION
from ..parameters.data import FIELDS, INPUT, NO_DATA, POPULATION
from ..parameters.fitting import CLUSTERS, FITTING
from ..parameters.geography import GEOGRAPHY
from ..recipe import ANY_METHOD, TEMPLATE, Recipe
from ..resources import tr
from ..results import clusters_of, legend_names, profile_areas, status_column, write_result
from .classified import CLUSTER_FIELD, OnClassification
from .clustering import OUTPUT

SUBGROUPS = replace(
    CLUSTERS,
    label=tr("Number of subgroups in each cluster"),
    help=tr("From 2 to 26. A cluster with too few distinct areas stays whole."),
    default=3,
    high=26,
)


class SubdivideAlgorithm(OnClassification):
    key = "subdivide"
    title = tr("Subdivide clusters")
    section = "cluster"
    keywords = "nested hierarchy groups subgroups oac"
    paragraphs = (
        tr("Divides each cluster again, into groups such as 1a and 1b, in shades of its colour."),
        tr(
            "Run it on its own output for a third level (1a1, 1a2). Each cluster is scaled and "
            "fitted on its own areas. The new <b>cluster</b> field holds the codes, and "
            "<b>u_max</b> the membership within the parent; they end in _b or _c where the input "
            "has those names."
        ),
    )
    declared = (
        INPUT,
        CLUSTER_FIELD,
        replace(FIELDS, help=tr("Empty means the fields that made the clusters."), optional=True),
        replace(POPULATION, help=tr("Empty means the field that the clusters were made with.")),
        SUBGROUPS,
        replace(ANY_METHOD, advanced=True),
        TEMPLATE,
        OWN_EXPRESSION,
        *GEOGRAPHY,
        *FITTING.declared,
        NO_DATA,
        OUTPUT,
    )

    def check(self, job: Job) -> None:
        Recipe.of_any_method(job, n_clusters=SUBGROUPS.value(job))

    def execute(self, job: Job) -> dict[str, Any]:
        recipe = Recipe.of_any_method(job, n_clusters=SUBGROUPS.value(job))
        field = self.cluster_field(job)
        needs = replace(self.inherited(recipe.needs), as_stored=(field,))
        if not needs.fields:
            raise InputError(tr("Choose the fields to cluster on."))
        with progress.stage(0, 0.25):
            loaded = replace(recipe, needs=needs).load(job)
        with progress.stage(0.25, 0.7):
            found = subdivide(
                recipe.estimator, loaded.areas.table, loaded.areas.as_stored[field], loaded.weights
            )
        job.note(found.notes)

        families = [(parent, len(list(group))) for parent, group in groupby(found.parents)]
        known = self.known_clusters(field)
        colours = [
            shade
            for (parent, count), own in zip(families, palette(len(families)), strict=True)
            for shade in shades(known[parent].colour if parent in known else own, count)
        ]
        profiles = profile_areas(loaded.areas, found.labels, len(found.codes))
        clusters = clusters_of(profiles, legend_names(profiles, found.codes), found.codes, colours)
        for cluster in clusters:
            job.say(f"{cluster.name} ({counted(cluster.size, 'area')})")
        codes = np.array([*found.codes, None], object)
        columns = [
            Column("cluster", str, codes[found.labels]),
            Column("u_max", float, found.certainty),
            Column("second", str, codes[found.runners_up]),
            Column("entropy", float, found.entropy),
            status_column(found.status, loaded),
        ]
        with progress.stage(0.7, 1):
            write_result(job, OUTPUT.name, loaded, columns, clusters, profiles)
        return {}
