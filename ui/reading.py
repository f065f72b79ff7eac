"""What the panel reads from a result's features. Each function returns the work for a task."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from ..geodemo_cluster.checks import Array
from ..geodemo_cluster.classification import read_typed_codes
from ..geodemo_cluster.data import FrameAreas
from ..processing_provider.result_fields import read_cells, telling_fields
from ..processing_provider.styling.description import Description


def number(value: Any) -> float:
    """Convert a cell to a number, with NaN for NULL and words. A CSV file gives numbers as text."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


@dataclass(frozen=True)
class Labels:
    """The groups and the certainty of every area."""

    ids: Array
    groups: dict[int, Array]  # by level: indices into its groups or beyond them, or -1
    certainties: Array  # NaN without a cluster
    typed: int  # areas whose codes or names were changed in the attribute table

    def ids_in(self, level: int, index: int) -> list[int]:
        """List the ids of the features in one group."""
        return self.ids[self.groups[level] == index].tolist()

    def sizes(self, level: int, count: int) -> list[int]:
        """Count the features in each of a level's groups."""
        return np.bincount(self.groups[level] + 1, minlength=count + 1)[1 : count + 1].tolist()

    def count_below(self, certainty: float) -> int:
        """Count the features whose highest membership is below `certainty`."""
        return int((self.certainties < certainty).sum())


def labels_of(layer: QgsVectorLayer, description: Description) -> Callable[[], Labels]:
    """Read the groups of the features that the layer's filter and unsaved edits leave."""
    own, source, fields = (
        description.within(layer),
        QgsVectorLayerFeatureSource(layer),
        layer.fields(),
    )

    def read() -> Labels:
        ids, cells = read_cells(source, fields, telling_fields(own), own.area_count)
        typed = read_typed_codes(own.scheme, FrameAreas(cells), own.added)
        certainties = np.array([*map(number, cells[own.fields["u_max"]].tolist())])
        certainties[typed.now[own.level] < 0] = np.nan
        return Labels(ids, typed.now, certainties, int((typed.recoded | typed.misnamed).sum()))

    return read


def feature_of(layer: QgsVectorLayer, feature_id: int) -> Callable[[], QgsFeature | None]:
    """Read one feature. Even that costs a scan in a CSV or GeoJSON file."""
    source, request = QgsVectorLayerFeatureSource(layer), QgsFeatureRequest(feature_id)
    request.setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    return lambda: next(source.getFeatures(request), None)
