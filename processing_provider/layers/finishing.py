"""After a write: proving it whole, removing it if it is not, and refreshing the project."""

import math
import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsDataProvider,
    QgsProcessingContext,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderConnectionException,
    QgsProviderRegistry,
    QgsVectorLayer,
)

from ...geodemo_cluster.compute import progress
from ..job import Job
from .destinations import Place, place_of_layer

_WRITING = threading.RLock()


def reopen(job: Job, destination: str, is_spatial: bool) -> QgsVectorLayer | None:
    """The layer as it is now. QGIS's own look-up would find any stale copy in the project."""
    store = job.context.temporaryLayerStore()
    if (in_memory := store.mapLayer(destination)) is not None:
        return in_memory
    for stale in [layer for layer in store.mapLayers().values() if layer.source() == destination]:
        store.removeMapLayer(stale)
    source, path = destination, Path(destination)
    if path.suffix.lower() in (".shp", ".dbf"):  # OGR chooses the ending itself
        source = str(path.with_suffix(".shp" if is_spatial else ".dbf"))
    elif path.suffix.lower() == ".sqlite" and not is_spatial:  # it lists only spatial tables
        source = f"{destination}|layername={path.stem.lower()}"
    apart = QgsProcessingContext()
    layer = QgsProcessingUtils.mapLayerFromString(source, apart)
    return None if layer is None else store.addMapLayer(apart.takeResultLayer(layer.id()))


def refresh_project(project: QgsProject | None, written: list[Place]) -> None:
    """Let the project's layers see outputs that replaced their data. For the main thread."""
    for layer in project.mapLayers().values() if project else ():
        place = place_of_layer(layer) if isinstance(layer, QgsVectorLayer) else None
        if place and any(map(place.overlaps, written)) and not layer.isEditable():
            layer.reload()
            source = layer.source(), layer.name(), layer.providerType()
            layer.setDataSource(*source, QgsDataProvider.ProviderOptions(), True)
            layer.triggerRepaint()


def is_whole(layer: QgsVectorLayer, count: int) -> bool:
    """Whether a written layer is complete. OGR reports no error when its last writes fail."""
    if layer.featureCount() not in (count, Qgis.FeatureCountState.UnknownCount):
        return False
    path = Path(layer.source().split("|")[0])
    if layer.storageType() == "CSV" and os.path.isfile(path):
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - 1, 0))
            return file.read() == b"\n"
    if layer.storageType() == "ESRI Shapefile":
        parts = [path.with_suffix(suffix) for suffix in (".shp", ".shx", ".dbf")]
        spare = [part.stat().st_size - _due_size(part, count) for part in parts if part.is_file()]
        return all(0 <= size <= 1 for size in spare)  # a .dbf may end with a marker
    return True


def _due_size(part: Path, count: int) -> float:
    with part.open("rb") as file:
        header = file.read(28).ljust(28, b"\xff")
    if part.suffix == ".dbf":
        records, header_size, record_size = struct.unpack_from("<IHH", header, 4)
        return header_size + count * record_size if records == count else math.inf
    return 2 * struct.unpack_from(">I", header, 24)[0]


@contextmanager
def taking_turns() -> Iterator[None]:
    """One run writes at a time, since two may share a GeoPackage."""
    while not _WRITING.acquire(timeout=0.1):
        progress.report()
    try:
        yield
    finally:
        _WRITING.release()


@contextmanager
def removing_unfinished(job: Job) -> Iterator[None]:
    """If the block fails, delete the outputs that it began, so that none passes for whole."""
    try:
        yield
    except BaseException:
        for destination in job.begun:
            _remove(job, destination)
        raise


def _remove(job: Job, destination: str) -> None:
    pending = job.context.layersToLoadOnCompletion()
    job.context.setLayersToLoadOnCompletion({k: v for k, v in pending.items() if k != destination})
    store = job.context.temporaryLayerStore()
    for layer in list(store.mapLayers().values()):
        if destination in (layer.id(), layer.source()):
            store.removeMapLayer(layer)
    path, _, table = destination.partition("|layername=")
    with suppress(OSError, QgsProviderConnectionException):
        if table:
            connection = QgsProviderRegistry.instance().providerMetadata("ogr")
            connection.createConnection(path, {}).dropVectorTable("", table)
        else:
            for file in [*Place(path).files(), Path(f"{path}-wal"), Path(f"{path}-shm")]:
                if file.is_file():
                    file.unlink()
