"""The course that every clustering algorithm takes: read, weigh, fit, write."""

from typing import Any, ClassVar

import numpy as np

from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.fitting.estimator import Estimator
from ...geodemo_cluster.notes import counted
from ..job import Job
from ..layers.reading import Needs, read_areas
from ..parameters.data import FIELDS, INPUT, NO_DATA, POPULATION
from ..parameters.fitting import CLUSTERS, FITTING
from ..parameters.geography import GRAVITY, build_weights
from ..parameters.kinds import Parameter, Scalar, Sink
from ..resources import tr
from ..results import write_centres, write_classified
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


def clustering_parameters(*own: Parameter) -> tuple[Parameter, ...]:
    shared = *GRAVITY.declared, *FITTING.declared, NO_DATA
    return INPUT, FIELDS, POPULATION, CLUSTERS, *own, *shared, OUTPUT, CENTERS


class ClusteringAlgorithm(Algorithm):
    section = "cluster"
    scalars: ClassVar[tuple[Scalar, ...]] = (
        Scalar("FUZZIFIER_USED", tr("Fuzzifier used")),
        Scalar("ITERATIONS", tr("Iterations")),
        Scalar("CONVERGED", tr("Converged"), bool),
        Scalar("OBJECTIVE", tr("Objective")),
    )

    def estimator(self, job: Job) -> Estimator:
        """The method, with its own parameters."""
        raise NotImplementedError

    def configured(self, job: Job) -> Estimator:
        shared = {"n_clusters": CLUSTERS.value(job), **FITTING.values(job)}
        if shared["max_iter"] is None:
            del shared["max_iter"]
        return self.estimator(job).set_params(**shared)

    def check(self, job: Job) -> None:
        self.configured(job).check_parameters()

    def execute(self, job: Job) -> dict[str, Any]:
        model = self.configured(job)
        with progress.stage(0, 0.25):
            areas = read_areas(job, Needs(locations=True))
        with progress.stage(0.25, 0.65):
            model.fit_quietly(areas.table, weights=build_weights(job, areas))
        job.note(model.notes_)
        _summarise(job, model)
        with progress.stage(0.65, 0.98):
            unplaced = np.isnan(areas.coords[:, 0])
            results: dict[str, Any] = {
                OUTPUT.name: write_classified(job, OUTPUT.name, areas, model, unplaced)
            }
        if job.has(CENTERS.name):
            results[CENTERS.name] = write_centres(job, CENTERS.name, areas, model)
        return results | {
            "FUZZIFIER_USED": model.fuzzifier_,
            "ITERATIONS": model.n_iter_,
            "CONVERGED": model.converged_,
            "OBJECTIVE": model.objective_,
        }


def _summarise(job: Job, model: Estimator) -> None:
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
    for number, (size, mean) in enumerate(zip(sizes, certainty, strict=True), 1):
        job.say(
            tr("Cluster {}: {}, mean membership {:.2f}").format(number, counted(size, "area"), mean)
        )
