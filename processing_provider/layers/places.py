"""Where data lies, so that outputs can be kept away from the inputs and from each other."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from qgis.core import (
    QgsDataSourceUri,
    QgsMapLayerStore,
    QgsProcessingContext,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderRegistry,
    QgsVectorLayer,
    QgsVirtualLayerDefinition,
)
from qgis.PyQt.QtCore import QUrl

from ...geodemo_cluster import InputError
from ..resources import tr
from . import postgis, sqlite_files
from .datasets import open_dataset, reason_for

# The endings of the files that make up one layer.
FILE_SETS = (
    (".shp", ".dbf", ".shx", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx"),
    (".tab", ".dat", ".id", ".map", ".ind"),
    (".mif", ".mid"),
    (".gml", ".xsd", ".gfs"),
    (".csv", ".csvt"),
)
JOURNALS = ("-wal", "-shm", "-journal")  # SQLite's, which must never meet another database


@dataclass(frozen=True)
class Place:
    """A file, or a table in a file or on a PostgreSQL server."""

    container: str  # the file's path, or the table's URI
    table: str | None = None  # or the SQL of a query; None is the whole file
    is_file: bool = True

    def __str__(self) -> str:
        """Return the file's path or the table's name, and never a password."""
        return self.container if self.is_file else str(self.table)

    @property
    def is_query(self) -> bool:
        return bool(re.match(r"\s*(\(|(select|with)\s)", self.table or "", re.IGNORECASE))

    def files(self) -> list[Path]:
        """List its possible files, such as a Shapefile's parts and SQLite's journals."""
        path = Path(self.container)
        if not (self.is_file and path.name):
            return []
        endings = next((each for each in FILE_SETS if path.suffix.lower() in each), ())
        companions = [path.with_suffix(ending) for ending in endings]
        return list(dict.fromkeys([path, *companions, *(Path(f"{path}{j}") for j in JOURNALS)]))

    def overlaps(self, other: "Place") -> bool:
        """Whether writing to one of the two places could change what the other holds."""
        if not (self._may_read(other.table) or other._may_read(self.table)):
            return False
        if not (self.is_file or other.is_file):
            return postgis.may_be_same_table(self.container, other.container)
        mine, theirs = ({_identity(file) for file in place.files()} for place in (self, other))
        return not mine.isdisjoint(theirs)

    def _may_read(self, table: str | None) -> bool:
        if self.table is None or table is None:
            return True
        if self.is_query:
            return sqlite_files.mentions(self.table, table)
        return self.table.lower() == table.lower()


def _identity(file: Path) -> object:
    """Return a value that is equal for all paths to one file."""
    try:
        status = file.stat()
        if status.st_ino:  # some network and cloud drives give 0 for every file
            return status.st_dev, status.st_ino
    except OSError:
        pass
    return os.path.normcase(os.path.realpath(file))


def place_of_layer(layer: QgsVectorLayer) -> Place | None:
    """Return the file or table that a layer reads, or None if it has neither."""
    if layer.providerType() == "postgres":
        return Place(layer.source(), QgsDataSourceUri(layer.source()).table(), is_file=False)
    registry = QgsProviderRegistry.instance()
    parts = registry.decodeUri(layer.providerType(), layer.source())
    if not parts.get("path"):
        return None
    table, number = parts.get("layerName"), parts.get("layerId")
    if re.match(r"\s*select\s", parts.get("subset") or "", re.IGNORECASE):
        table = parts["subset"]
    elif not table and layer.storageType() in ("GPKG", "SQLite"):
        tables = registry.providerMetadata("ogr").querySublayers(parts["path"])
        table = next((t.name() for t in tables if t.layerNumber() == (number or 0)), None)
    return Place(parts["path"], table or None)


def places_behind(
    layer: QgsVectorLayer, context: QgsProcessingContext, seen: frozenset[str] = frozenset()
) -> list[Place]:
    """Where a layer's data lies, with its joins and the sources of a view or a virtual layer."""
    own, seen = place_of_layer(layer), seen | {layer.id()}
    places, behind = [own] if own else [], [join.joinLayer() for join in layer.vectorJoins()]
    behind += [context.getMapLayer(other.layerId()) for other in layer.dependencies()]
    if layer.providerType() == "virtual":
        definition = QgsVirtualLayerDefinition.fromUrl(QUrl.fromEncoded(layer.source().encode()))
        embedded = [each for each in definition.sourceLayers() if not each.isReferenced()]
        behind += [QgsVectorLayer(each.source(), "", each.provider()) for each in embedded]
    elif own:
        try:
            places += _places_under(own, layer.storageType())
        except RuntimeError as error:
            text = tr("Could not read {}: {}")
            raise InputError(text.format(own, reason_for(error))) from None
    for other in behind:
        if isinstance(other, QgsVectorLayer) and other.id() not in seen:
            places += places_behind(other, context, seen)
    return places


def _places_under(place: Place, storage: str) -> list[Place]:
    """The tables that a view or query reads, or the files of a folder or a VRT."""
    if not place.is_file:
        with suppress(RuntimeError):  # the server itself never drops a table under a view
            return [Place(*found, False) for found in postgis.tables_under(place.container)]
        return []
    if place.table and sqlite_files.is_database(place.container):
        tables = sqlite_files.tables_under(place.container, place.table)
        return [Place(place.container, table) for table in tables]
    if storage == "OGR_VRT" or os.path.isdir(place.container):
        with open_dataset(place.container) as dataset:
            return list(map(Place, dataset.GetFileList() or ()))
    return []


def layers_at(
    place: Place, holder: QgsProject | QgsMapLayerStore | None, being_edited: bool
) -> list[QgsVectorLayer]:
    """The layers that show data from `place`."""
    layers = holder.mapLayers().values() if holder else ()
    vectors = [layer for layer in layers if isinstance(layer, QgsVectorLayer)]
    placed = [(v, place_of_layer(v)) for v in vectors if v.isEditable() == being_edited]
    return [layer for layer, own in placed if own and own.overlaps(place)]


def is_scratch(layer: QgsVectorLayer) -> bool:
    """Whether a layer is a temporary output, whose name says nothing of its areas."""
    folder = Path(QgsProcessingUtils.tempFolder())
    return layer.providerType() == "memory" or Path(layer.source()).is_relative_to(folder)
