"""Keeping outputs away from the inputs and from each other."""

import os
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from osgeo import gdal
from qgis.core import (
    QgsDataSourceUri,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsVirtualLayerDefinition,
)
from qgis.PyQt.QtCore import QUrl

from ...geodemo_cluster import InputError
from ..job import Job
from ..resources import tr

SHAPEFILE = (".shp", ".dbf", ".shx", ".prj", ".cpg")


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
            places += _places_behind(layer, job, set())
    return list(filter(None, places))


def _places_behind(layer: QgsVectorLayer, job: Job, seen: set[str]) -> list[Place | None]:
    """Where a layer's data lies, with its joins and the sources of a virtual layer."""
    seen.add(layer.id())
    own = place_of_layer(layer)
    places, behind = [own], [join.joinLayer() for join in layer.vectorJoins()]
    behind += [job.context.getMapLayer(other.layerId()) for other in layer.dependencies()]
    if layer.providerType() == "virtual":
        definition = QgsVirtualLayerDefinition.fromUrl(QUrl.fromEncoded(layer.source().encode()))
        embedded = [each for each in definition.sourceLayers() if not each.isReferenced()]
        behind += [QgsVectorLayer(each.source(), "", each.provider()) for each in embedded]
    elif own and (layer.storageType() == "OGR_VRT" or os.path.isdir(own.container)):
        dataset = gdal.OpenEx(own.container, gdal.OF_VECTOR)
        places += [Place(file) for file in (dataset and dataset.GetFileList()) or ()]
    for other in behind:
        if isinstance(other, QgsVectorLayer) and other.id() not in seen:
            places += _places_behind(other, job, seen)
    return places


def _output_places(job: Job) -> dict[str, Place]:
    """For the main thread: looking up a GDAL driver from two threads at once can crash."""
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
    job.outputs, job.inputs = _output_places(job), _input_places(job)
    for label, place in job.outputs.items():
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
    for (first, a), (second, b) in combinations(job.outputs.items(), 2):
        if a.overlaps(b):
            raise InputError(
                tr("'{}' and '{}' would overwrite each other in {}.").format(
                    first, second, a.container
                )
            )
