"""Algorithms whose input is already classified."""

from ..job import Job
from ..layers.destinations import layer_of
from ..parameters.data import INPUT
from ..parameters.kinds import Field
from ..resources import tr
from ..styling.description import Cluster, Description
from .base import Algorithm

CLUSTER_FIELD = Field(
    "CLUSTER_FIELD",
    tr("Cluster field"),
    tr("Any field of labels. Empty means the one that this plugin last added to the layer."),
    optional=True,
)


class OnClassification(Algorithm):
    description: Description | None

    def prepare_job(self, job: Job) -> None:
        layer = layer_of(job, INPUT.name)
        opened_here = layer is not None and job.context.temporaryLayerStore().mapLayer(layer.id())
        if layer is not None and opened_here and Description.of(layer) is None:
            layer.loadDefaultStyle()  # Processing opens files without their styles
        self.description = None if layer is None else Description.of(layer)

    def cluster_field(self, job: Job) -> str:
        own = self.description.fields["cluster"] if self.description else "cluster"
        return CLUSTER_FIELD.value(job) or own

    def known_clusters(self, field: str) -> dict[str, Cluster]:
        """By their codes, if the layer describes that field."""
        if self.description is None or self.description.fields["cluster"].lower() != field.lower():
            return {}
        return {str(cluster.code): cluster for cluster in self.description.clusters}
