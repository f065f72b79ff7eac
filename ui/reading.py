"""Reading a result's features in background tasks, so that the interface never waits."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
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
from ..geodemo_cluster.classification import Group, holds_name, match_codes
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description

Digest = Callable[[Iterable[QgsFeature]], object]
NO_GEOMETRY = Qgis.FeatureRequestFlag.NoGeometry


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
    groups: dict[int, Array]  # by level, indices into its groups, or -1
    certainties: Array  # NaN without a cluster
    misnamed: int  # areas whose name fields differ from the classification

    def ids_in(self, level: int, index: int) -> list[int]:
        """List the ids of the features in one group."""
        return self.ids[self.groups[level] == index].tolist()

    def sizes(self, level: int, count: int) -> list[int]:
        """Count the features in each of a level's groups."""
        return np.bincount(self.groups[level] + 1, minlength=count + 1)[1:].tolist()

    def count_below(self, certainty: float) -> int:
        """Count the features whose highest membership is below `certainty`."""
        return int((self.certainties < certainty).sum())


def _misnamed(groups: Sequence[Group], labels: Array, cells: Sequence[object]) -> Array:
    """Mark the areas whose cell does not hold their group's name."""
    pairs = list(zip(labels.tolist(), map(str, cells), strict=True))
    wrong = {(k, cell) for k, cell in set(pairs) if k >= 0 and not holds_name(cell, groups[k].name)}
    return np.array([pair in wrong for pair in pairs], bool)


class _ReadTask(QgsTask):
    """Passes a layer's features to `digest` in the background."""

    def __init__(self, layer: QgsVectorLayer, request: QgsFeatureRequest, digest: Digest) -> None:
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.CancelWithoutPrompt | QgsTask.Flag.Hidden
        super().__init__(tr("Reading clusters"), flags | QgsTask.Flag.Silent)
        # A snapshot that follows filters and unsaved edits, and outlives the layer.
        self._source = QgsVectorLayerFeatureSource(layer)
        self._request, self._digest = request, digest
        self.outcome: object = None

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
        """Start reading every feature's groups, and emit them as `Labels`."""
        added = description.within(layer).added
        levels = {level: fields for level, fields in added.items() if "cluster" in fields}
        keys = [(n, key) for n in levels for key in ("cluster", "cl_name") if key in levels[n]]
        keys.append((description.level, "u_max"))
        columns = [layer.fields().indexOf(added[level][key]) for level, key in keys]

        def digest(features: Iterable[QgsFeature]) -> Labels:
            ids, rows = [], []
            for feature in features:
                ids.append(feature.id())
                rows.append([feature.attribute(column) for column in columns])
            cells = {key: [row[j] for row in rows] for j, key in enumerate(keys)}
            groups, misnamed = {}, np.zeros(len(ids), bool)
            for level in levels:
                known, codes = description.at(level).clusters, cells[level, "cluster"]
                positions = match_codes(known, codes)
                groups[level] = np.array([positions.get(code, -1) for code in codes], int)
                if (level, "cl_name") in cells:
                    misnamed |= _misnamed(known, groups[level], cells[level, "cl_name"])
            certainties = np.array(list(map(number, cells[keys[-1]])))
            certainties[groups[description.level] < 0] = np.nan
            return Labels(np.array(ids, np.int64), groups, certainties, int(misnamed.sum()))

        self._start(layer, QgsFeatureRequest().setSubsetOfAttributes(columns), digest)

    def read_feature(self, layer: QgsVectorLayer, feature_id: int) -> None:
        """Start reading one feature. Even that costs a scan in a CSV or GeoJSON file."""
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
