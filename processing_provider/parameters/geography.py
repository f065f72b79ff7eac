"""Who influences whom."""

from ...geodemo_cluster import weights
from ...geodemo_cluster.weights.decay import STEEPEST
from ..job import Job
from ..layers.reading import Areas
from ..resources import tr
from .kinds import Number, Options

GRAVITY = Options(
    distance_decay=Number(
        "DISTANCE_DECAY",
        tr("Distance decay (a)"),
        tr("Influence falls as distance to this power. Above 2 it stays local on any map."),
        default=3,
        high=STEEPEST,
        advanced=True,
    ),
    population_power=Number(
        "POPULATION_POWER",
        tr("Population power (b)"),
        tr("Influence grows as population to this power."),
        default=1,
        high=STEEPEST,
        advanced=True,
    ),
)


def build_weights(job: Job, areas: Areas) -> weights.Weights:
    return weights.gravity(
        areas.coords, areas.population, lonlat=areas.lonlat, **GRAVITY.values(job)
    )
