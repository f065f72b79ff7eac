"""Keeping outputs away from the inputs and from each other, and leaving no half-written file."""

import math
import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsDataSourceUri,
    QgsProcessingUtils,
    QgsProviderConnectionException,
    QgsProviderRegistry,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ...geodemo_cluster import InputError
from ...geodemo_cluster.compute import progress
from ..job import Job
from ..resources import tr

SHAPEFILE = (".shp", ".dbf", ".shx", ".prj", ".cpg")
_WRITING = threading.RLock()


@dataclass(frozen=True)
class Place:
    """A file or database, and a table in it. With no table it is the whole file."""

    container: str
    table: str | None = None
    is_file: bool = True

    def files(self) -> list[Path]:
        path = Path(self.container)
        if path.suffix.lower() in SHAPEFILE:
            return [path, *(path.with_suffix(suffix) for suffix in SHAPEFILE)]
        return [path] if self.is_file else []

    def overlaps(self, other: "Place") -> bool:
        shared = self.container == other.container or any(
            _same_file(mine, theirs) for mine in self.files() for theirs in other.files()
        )
        tables = self.table, other.table
        return shared and (None in tables or len({str(table).lower() for table in tables}) == 1)


def _same_file(a: Path, b: Path) -> bool:
    if a.exists() and b.exists():
        return a.samefile(b)
    return os.path.normcase(a.resolve()) == os.path.normcase(b.resolve())


def _in_database(uri: QgsDataSourceUri) -> Place:
    if uri.host() or uri.service() or not Path(uri.database()).suffix:
        server = f"{uri.service()} {uri.host()} {uri.database()}"
        return Place(server, f"{uri.schema() or 'public'}.{uri.table()}", is_file=False)
    return Place(uri.database(), uri.table() or None)


def place_of_layer(layer: QgsVectorLayer) -> Place | None:
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    if parts.get("path"):
        table, number = parts.get("layerName"), parts.get("layerId")
        if not table and layer.storageType() in ("GPKG", "SQLite"):
            tables = (
                QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(parts["path"])
            )
            table = next((t.name() for t in tables if t.layerNumber() == (number or 0)), None)
        return Place(parts["path"], table or None)
    uri = QgsDataSourceUri(layer.source())
    return _in_database(uri) if uri.table() else None


def layer_of(job: Job, name: str) -> QgsVectorLayer | None:
    value = job.given(name)
    if isinstance(value, str):
        value = QgsProcessingUtils.mapLayerFromString(value, job.context)
    return value if isinstance(value, QgsVectorLayer) else None


def _input_places(job: Job) -> list[Place]:
    places: list[Place | None] = []
    for definition in job.algorithm.parameterDefinitions():
        name, kind = definition.name(), definition.type()
        if job.has(name) and kind == "file":
            places.append(Place(str(job.given(name))))
        elif job.has(name) and kind == "source" and (layer := layer_of(job, name)) is not None:
            places.append(place_of_layer(layer))
    return list(filter(None, places))


def output_places(job: Job) -> dict[str, Place]:
    places = {}
    for definition in job.algorithm.destinationParameterDefinitions():
        text = str(job.given(definition.name())) if job.has(definition.name()) else "memory:"
        if text == "TEMPORARY_OUTPUT" or text.startswith("memory:"):
            continue
        provider, _, uri = text.partition(":")
        if provider in QgsProviderRegistry.instance().providerList():
            place = _in_database(QgsDataSourceUri(uri)) if "table=" in uri else Place(uri)
        else:
            path = text.split("|")[0]
            known = QgsVectorFileWriter.driverForExtension(Path(path).suffix)
            if definition.type() == "sink" and not known:
                path += "." + QgsProcessingUtils.defaultVectorExtension()
            place = Place(path)
        places[definition.description()] = place
    return places


def check_destinations(job: Job) -> None:
    outputs, job.inputs = output_places(job), _input_places(job)
    for label, place in outputs.items():
        if any(place.overlaps(source) for source in job.inputs):
            raise InputError(
                tr("'{}' would overwrite an input, {}. Choose another file or table.").format(
                    label, place.container
                )
            )
        if place.is_file and not place.container.startswith("/vsi"):
            path = Path(place.container).absolute()
            writable = os.access(path if path.exists() else path.parent, os.W_OK)
            if path.is_dir() or not (path.parent.is_dir() and writable):
                raise InputError(
                    tr("Cannot write '{}' to {}. Choose a file in a writable folder.").format(
                        label, path
                    )
                )
    for (first, a), (second, b) in combinations(outputs.items(), 2):
        if a.overlaps(b):
            raise InputError(
                tr("'{}' and '{}' would overwrite each other in {}.").format(
                    first, second, a.container
                )
            )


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
