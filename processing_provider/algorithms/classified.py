"""Algorithms whose input is already classified."""

import re
from dataclasses import replace

from ..areas import Needs
from ..job import Job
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
        layer = job.layer(INPUT.name)
        opened_here = layer is not None and job.context.temporaryLayerStore().mapLayer(layer.id())
        if layer is not None and opened_here and Description.of(layer) is None:
            layer.loadDefaultStyle()  # Processing opens files without their styles
        self.description = None if layer is None else Description.of(layer)

    def cluster_field(self, job: Job) -> str:
        if chosen := CLUSTER_FIELD.value(job):
            return chosen
        added = [
            name
            for name in INPUT.value(job).fields.names()
            if re.fullmatch("cluster(_[b-z])?", name)
        ]
        field = (
            self.description.fields["cluster"] if self.description else (added or ["cluster"])[-1]
        )
        job.say(tr("The clusters are those in '{}'.").format(field))
        return field

    def inherited(self, needs: Needs) -> Needs:
        """With whatever the user left empty taken from the run that made the clusters."""
        if self.description is None:
            return needs
        return replace(
            needs,
            fields=needs.fields or tuple(self.description.variables),
            population=needs.population or self.description.population,
            no_data=needs.no_data or self.description.no_data,
        )

    def known_clusters(self, field: str) -> dict[str, Cluster]:
        """By their codes, if the layer describes that field."""
        if self.description is None or self.description.fields["cluster"].lower() != field.lower():
            return {}
        return {str(cluster.code): cluster for cluster in self.description.clusters}
