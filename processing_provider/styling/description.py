"""What a result layer knows about itself. It is saved with the style, as versioned JSON."""

import json
from dataclasses import dataclass, replace

from qgis.core import QgsExpression, QgsVectorLayer

from ...geodemo_cluster import InputError
from ..resources import tr

PROPERTY = "geodemo/result"
VERSION = 1


@dataclass
class Cluster:
    code: int | str  # its value in the cluster field
    name: str
    colour: str
    size: int
    centre: list[float | None]  # in the units of the variables


@dataclass
class Description:
    method: str
    fields: dict[str, str]  # the standard name of each added field -> its name in this layer
    variables: list[str]
    means: list[float | None]
    deviations: list[float | None]
    clusters: list[Cluster]
    population: str | None = None  # the field and the codes that the run was given
    no_data: str = ""
    unclassified: int = 0  # areas with no cluster; `style_result` counts them
    least_certainty: float = 0  # the views grey out areas whose `u_max` is lower
    shares_style_file: bool = False  # with another layer, so no .qml may be written

    @property
    def area_count(self) -> int:
        return self.unclassified + sum(cluster.size for cluster in self.clusters)

    def column(self, standard_name: str) -> str:
        """An added field, quoted for an expression."""
        return QgsExpression.quotedColumnRef(self.fields[standard_name])

    def within(self, layer: QgsVectorLayer) -> "Description":
        """Without the fields that have since been removed from the layer, or renamed."""
        names = set(layer.fields().names())
        return replace(self, fields={k: name for k, name in self.fields.items() if name in names})

    def text(self) -> str:
        clusters = [vars(cluster) for cluster in self.clusters]
        return json.dumps({"version": VERSION, **vars(self), "clusters": clusters})

    def store(self, layer: QgsVectorLayer) -> None:
        layer.setCustomProperty(PROPERTY, self.text())

    @classmethod
    def of(cls, layer: QgsVectorLayer) -> "Description | None":
        """None for a layer that is not a result."""
        text = layer.customProperty(PROPERTY)
        if not text:
            return None
        try:
            stored = json.loads(text)
            if stored.pop("version") <= VERSION:
                clusters = [Cluster(**cluster) for cluster in stored.pop("clusters")]
                return cls(clusters=clusters, **stored)
            problem = tr("'{}' was made by a newer GeoDemo Cluster. Upgrade the plugin to read it.")
        except (ValueError, TypeError, KeyError, AttributeError):
            problem = tr("The description saved with the style of '{}' is damaged.")
        raise InputError(problem.format(layer.name()))
