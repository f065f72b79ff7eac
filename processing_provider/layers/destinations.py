"""Where outputs are to go, and whether they can. For the main thread, before a run."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from qgis.core import (
    QgsDataSourceUri,
    QgsProcessingContext,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderRegistry,
    QgsVectorFileWriter,
)

from ...geodemo_cluster import InputError
from ..resources import tr
from . import postgis, sqlite_files
from .datasets import open_dataset, reason_for
from .places import Place, layers_at
from .sheet_headings import SPREADSHEETS

DATABASE_DRIVERS = ("GPKG", "SQLite", "SpatiaLite")
RESERVED_TABLES = ("layer_styles", "qgis_projects", "geometry_columns", "spatial_ref_sys")
RESERVED_PREFIXES = ("gpkg_", "sqlite_")  # in a file
CONNECTIONS = ("pg", "postgresql")  # the prefixes of GDAL and of psql
FIELDLESS_DRIVERS = ("DGN", "DXF", "GeoRSS", "GPX", "PDF", "PGDUMP", "S57")


@dataclass(frozen=True)
class Destination:
    """Where one output is to go, and in which format."""

    label: str  # of the output
    text: str  # by which Processing finds it; for a temporary layer, its name
    place: Place | None = None  # None in memory
    driver: str = ""  # OGR's, for a layer in a file
    geometry_column: str = ""  # of a table in a file, if it is not the driver's usual
    encoding: str = "UTF-8"
    to_load: QgsProcessingContext.LayerDetails | None = None
    keeps_other_tables: bool = False  # a whole file was asked for, but it holds other tables
    is_temporary: bool = False  # and so ours to keep in memory or in a file

    def in_temporary_file(self) -> "Destination":
        """Move a temporary output to a GeoPackage, which QGIS deletes when it closes."""
        # Its links stay unresolved, since the folder's own name shows that it is temporary.
        place = Place(QgsProcessingUtils.generateTempFilename("temporary.gpkg"))
        return replace(self, place=place, driver="GPKG", encoding="UTF-8")

    def refusal(self, reason: object) -> InputError:
        """Make the error which says that this output cannot be written, and why."""
        text = tr("Cannot write '{}' to {}: {}.")
        return InputError(text.format(self.label, self.place or self.text, str(reason).rstrip(".")))


def layer_destination(label: str, text: str) -> Destination:
    """Parse a layer's destination, in any form that Processing takes.

    For the main thread, since looking up a GDAL driver on two threads can crash.
    """
    if text == "TEMPORARY_OUTPUT" or text.startswith("memory:"):
        name = text.partition(":")[2] or label
        return Destination(label, name, is_temporary=text == "TEMPORARY_OUTPUT")
    provider, _, uri = text.partition(":")
    if provider.lower() in CONNECTIONS:  # as a file's name, it would hold the password
        reason = tr(
            "give a PostGIS table as postgres://dbname=… table=…, or choose it in the dialog"
        )
        raise Destination(label, provider).refusal(reason)
    if provider not in (*QgsProviderRegistry.instance().providerList(), "postgis"):
        provider, uri = "ogr", text
    elif provider != "ogr" or re.match(r"//\w+=", uri):
        uri = uri.removeprefix("//")
    parts = QgsDataSourceUri(uri)
    if provider in ("postgres", "postgis") and parts.table():
        unchecked = Destination(label, text, Place(uri, parts.table(), is_file=False))
        try:
            uri = postgis.with_schema(uri)
        except RuntimeError as error:
            raise unchecked.refusal(error) from None
        return Destination(label, f"postgres://{uri}", Place(uri, parts.table(), is_file=False))
    if provider not in ("ogr", "spatialite"):
        reason = tr("choose a file, or a table in a GeoPackage, SpatiaLite or PostGIS")
        raise Destination(label, provider).refusal(reason)

    if uri != text and parts.database():
        found = _in_file(label, parts.database(), parts.table(), provider == "spatialite")
        return replace(found, geometry_column=parts.geometryColumn())
    path, _, table = uri.partition("|layername=")
    return _in_file(label, path, table)


def _in_file(label: str, path: str, table: str, is_spatialite: bool = False) -> Destination:
    """Make the destination for a file, or for a table in one."""
    ending, known = Path(path).suffix[1:].lower(), QgsVectorFileWriter.MetaData()
    driver = "SpatiaLite" if is_spatialite else QgsVectorFileWriter.driverForExtension(ending)
    if not driver:
        default = QgsProcessingUtils.defaultVectorExtension()
        driver = QgsVectorFileWriter.driverForExtension(default)
    QgsVectorFileWriter.driverMetadata(driver, known)
    endings = [*known.ext.split(), *["dbf"] * (driver == "ESRI Shapefile")]
    if endings and ending not in endings and not (table and os.path.isfile(path)):
        path += f".{endings[0]}"  # as QGIS's own algorithms do
    found = Destination(
        label, f"{path}|layername={table}" if table else path, _file(path, table), driver
    )
    if "|" in path + table or (table and driver not in DATABASE_DRIVERS):
        raise found.refusal(tr("only a GeoPackage or SQLite file takes a table, as |layername="))
    if driver in FIELDLESS_DRIVERS:
        raise found.refusal(tr("that format cannot hold the result's fields. Choose another"))
    try:
        if not would_lose_tables(found):
            return found
    except RuntimeError as error:
        raise found.refusal(reason_for(error)) from None
    table = _table_of(found)
    return replace(
        found, text=f"{path}|layername={table}", place=_file(path, table), keeps_other_tables=True
    )


def would_lose_tables(output: Destination) -> bool:
    """Whether it is a whole database that holds other data. Failures raise RuntimeError."""
    place = output.place
    if place is None or place.table or output.driver not in DATABASE_DRIVERS:
        return False
    return sqlite_files.has_other_tables(place.container, _table_of(output))


def _table_of(output: Destination) -> str:
    """The name of its table, which by default is that of its file. Empty if it is no table."""
    if output.place is None or (output.place.is_file and output.driver not in DATABASE_DRIVERS):
        return ""
    return output.place.table or Path(output.place.container).stem


def file_destination(label: str, path: str) -> Destination:
    return Destination(label, path, _file(path))


def _file(path: str, table: str = "") -> Place:
    return Place(os.path.realpath(path), table or None)  # a link stays, and its target is replaced


def check_destinations(
    outputs: Collection[Destination], inputs: Collection[Place], project: QgsProject | None
) -> None:
    """Refuse outputs that would overwrite an input or each other, or cannot be written."""
    placed = [(output, output.place) for output in outputs if output.place]
    for output, place in placed:
        asked = replace(place, table=None) if output.keeps_other_tables else place
        if any(map(asked.overlaps, inputs)):
            text = tr("'{}' would overwrite an input, {}. Choose another file or table.")
            raise InputError(text.format(output.label, place))
        check_unedited(output, project)
        table = _table_of(output).lower()
        if table in RESERVED_TABLES or (place.is_file and table.startswith(RESERVED_PREFIXES)):
            raise output.refusal(
                tr("that name is reserved for the database's own use. Choose another")
            )
        if place.is_file:
            _check_file(output, place)
        check_table_is_ours(output)
    for (first, a), (second, b) in combinations(placed, 2):
        if a.overlaps(b):
            text = tr("'{}' and '{}' would overwrite each other in {}.")
            raise InputError(text.format(first.label, second.label, a))


def check_unedited(output: Destination, project: QgsProject | None) -> None:
    """Refuse an output whose place is open for editing in the project."""
    for layer in layers_at(output.place, project, being_edited=True) if output.place else ():
        reason = tr("the layer '{}' is being edited. Save or discard its edits, and stop editing")
        raise output.refusal(reason.format(layer.name()))


def check_table_is_ours(output: Destination) -> None:
    """Refuse a plain path that would replace a table of the user's, which they never named."""
    if not (output.keeps_other_tables and output.place):
        return
    path, table = output.place.container, _table_of(output)
    try:
        is_foreign = sqlite_files.has_foreign_table(path, table)
    except RuntimeError as error:
        raise output.refusal(reason_for(error)) from None
    if is_foreign:
        reason = tr(
            "that would replace its table '{}', which this plugin did not write. Name a table, as "
            "in {}|layername=result, or choose another file"
        )
        raise output.refusal(reason.format(table, Path(path).name))


def _check_file(output: Destination, place: Place) -> None:
    path = Path(place.container)
    can_replace = not os.path.exists(path) or (path.is_file() and os.access(path, os.W_OK))
    if not (can_replace and os.path.isdir(path.parent) and os.access(path.parent, os.W_OK)):
        raise output.refusal(tr("choose a writable file in a writable folder"))
    if output.driver in SPREADSHEETS and path.is_file() and _count_sheets(path) > 1:
        raise output.refusal(tr("its other sheets would be lost. Choose another file"))
    for file in filter(Path.is_file, place.files() if place.table is None else ()):
        try:
            os.rename(file, file)  # Windows refuses this for a file that is open
        except OSError:
            reason = tr("it is in use. Remove its layer from the project, or close its program")
            raise output.refusal(reason) from None


def _count_sheets(path: Path) -> int:
    with suppress(RuntimeError), open_dataset(path) as workbook:
        return workbook.GetLayerCount()
    return 0
