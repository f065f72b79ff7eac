"""Reading a result's features in background tasks, so that the interface never waits."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsFeature,
    QgsFeatureRequest,
    QgsTask,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..geodemo_cluster.checks import Array
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description

Digest = Callable[[Iterable[QgsFeature]], Any]
NO_GEOMETRY = Qgis.FeatureRequestFlag.NoGeometry


def number(value: Any) -> float:
    """NaN for NULL and for words. A CSV file gives its numbers as text."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


@dataclass(frozen=True)
class Labels:
    """The cluster and the certainty of every area."""

    ids: Array
    clusters: Array  # indices into the description's clusters, or -1
    certainties: Array

    def ids_in(self, cluster: int) -> list[int]:
        return self.ids[self.clusters == cluster].tolist()

    def sizes(self, count: int) -> list[int]:
        return np.bincount(self.clusters + 1, minlength=count + 1)[1:].tolist()

    def count_below(self, certainty: float) -> int:
        return int(((self.certainties < certainty) & (self.clusters >= 0)).sum())


class _ReadTask(QgsTask):
    def __init__(self, layer: QgsVectorLayer, request: QgsFeatureRequest, digest: Digest) -> None:
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.CancelWithoutPrompt | QgsTask.Flag.Hidden
        super().__init__(tr("Reading clusters"), flags | QgsTask.Flag.Silent)
        # A snapshot that follows filters and unsaved edits, and outlives the layer.
        self._source = QgsVectorLayerFeatureSource(layer)
        self._request, self._digest = request, digest
        self.outcome: Any = None

    def run(self) -> bool:
        self.outcome = self._digest(self._features())
        return not self.isCanceled()

    def finished(self, succeeded: bool) -> None:
        del self._source  # lets go of the file

    def _features(self) -> Iterator[QgsFeature]:
        for feature in self._source.getFeatures(self._request):
            if self.isCanceled():
                return
            yield feature


class Reader(QObject):
    """Runs one read at a time. A new one cancels the one before."""

    read = pyqtSignal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._task: _ReadTask | None = None

    @property
    def busy(self) -> bool:
        return self._task is not None

    def read_labels(self, layer: QgsVectorLayer, description: Description) -> None:
        columns = [layer.fields().indexOf(description.fields[key]) for key in ("cluster", "u_max")]
        indices = {str(cluster.code): k for k, cluster in enumerate(description.clusters)}

        def digest(features: Iterable[QgsFeature]) -> Labels:
            ids, clusters, certainties = [], [], []
            for feature in features:
                ids.append(feature.id())
                clusters.append(indices.get(str(feature.attribute(columns[0])), -1))
                certainties.append(number(feature.attribute(columns[1])))
            return Labels(np.array(ids, np.int64), np.array(clusters, int), np.array(certainties))

        self._start(layer, QgsFeatureRequest().setSubsetOfAttributes(columns), digest)

    def read_feature(self, layer: QgsVectorLayer, feature_id: int) -> None:
        """Even one feature costs a scan in a CSV or GeoJSON file."""
        request = QgsFeatureRequest().setFilterFid(feature_id)
        self._start(layer, request, lambda features: next(iter(features), None))

    def cancel(self) -> None:
        if self._task is not None:
            self._task.taskCompleted.disconnect(self._deliver)
            self._task.taskTerminated.disconnect(self._forget)
            self._task.cancel()
            self._task = None

    def _start(self, layer: QgsVectorLayer, request: QgsFeatureRequest, digest: Digest) -> None:
        self.cancel()
        self._task = _ReadTask(layer, request.setFlags(request.flags() | NO_GEOMETRY), digest)
        self._task.taskCompleted.connect(self._deliver)
        self._task.taskTerminated.connect(self._forget)
        QgsApplication.taskManager().addTask(self._task)

    def _deliver(self) -> None:
        task, self._task = self._task, None
        if task is not None:
            self.read.emit(task.outcome)

    def _forget(self) -> None:
        self._task = None
