"""Staging: each output is written beside its destination, and moved there when all are done."""

import secrets
import shutil
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from qgis.core import (
    QgsDataProvider,
    QgsMapLayerStyle,
    QgsProcessingContext,
    QgsProject,
    QgsProviderRegistry,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt import sip

from ...geodemo_cluster import GeoDemoError
from ...geodemo_cluster.compute import progress
from ..resources import tr
from . import postgis
from .datasets import reason_for
from .delivery import replacing_files, replacing_tables
from .destinations import Destination, check_table_is_ours, check_unedited, would_lose_tables
from .feature_table import FeatureTable
from .places import Place, layers_at, place_of_layer
from .writing import release, write_file, write_memory, write_postgis

_WRITE_LOCK = threading.RLock()


@contextmanager
def write_lock() -> Iterator[None]:
    """Let one run write at a time. QGIS can deadlock when two open the same GeoPackage."""
    while not _WRITE_LOCK.acquire(timeout=0.1):
        progress.report()
    try:
        yield
    finally:
        _WRITE_LOCK.release()


class Staged:
    """One output while it is being written.

    It lies in a folder beside its file, in a table beside its table, or in memory.
    """

    def __init__(self, destination: Destination) -> None:
        self.destination, self.place = destination, destination.place or Place("", is_file=False)
        self.layer: QgsVectorLayer | None = None
        self.obsolete = self.place.files()  # what goes when a whole file is replaced
        self._name = f"geodemo_unfinished_{secrets.token_hex(4)}"
        self._folder = Path(self.place.container).parent / self._name / "new"
        self._table = ""  # its URI, on a server
        self._source, self._first_style, self._is_kept = "", "", False

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turn a failure in the block into an error which says that nothing was replaced."""
        try:
            yield
        except (OSError, RuntimeError) as error:
            text, place = tr("Could not write {}, so nothing was replaced: {}"), self.place
            raise GeoDemoError(text.format(place.container and place, reason_for(error))) from None

    def file(self) -> Path:
        """Return the path to write to, and make its folder."""
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder / Path(self.place.container).name

    def write(self, rows: FeatureTable) -> QgsVectorLayer:
        """Write the rows aside, and return them as a layer to style."""
        to, place = self.destination, self.place
        with write_lock(), self.writing():
            if to.place is None:
                self.layer = write_memory(rows, to.text)
            elif place.is_file:
                self.layer = write_file(rows, self.file().parent, to, place)
            else:
                uri = postgis.with_geometry(place.container, rows.has_geometry, rows.fields.names())
                self.place = replace(place, container=uri)
                self.destination = replace(to, text=f"postgres://{uri}", place=self.place)
                self._table = postgis.renamed(uri, self._name)
                self.layer = write_postgis(rows, self._table)
        self._source, self._first_style = self.layer.source(), _style_xml(self.layer)
        return self.layer

    def is_styled(self) -> bool:
        """Whether the run has changed the layer's style since it was written."""
        return self.layer is not None and _style_xml(self.layer) != self._first_style

    def close(self) -> None:
        """Let go of the staged data. The layer keeps its styles, for `reopen`."""
        if self.layer is not None and self.destination.place:
            release(self.layer)
            self._set_source(QgsWkbTypes.displayString(self.layer.wkbType()), "memory")
            with self.writing():  # SQLite keeps its log, silently, if it cannot merge it on closing
                if self.place.is_file and any(f.stat().st_size for f in self._folder.glob("*-wal")):
                    raise RuntimeError(tr("it is incomplete. Is the disk full?"))

    def reopen(self) -> QgsVectorLayer:
        """Return the layer, with its styles, now reading from its destination."""
        if not self.place.is_file:
            return self._set_source(self.place.container, "postgres")
        folder = Path(self.place.container).parent
        return self._set_source(self._source.replace(str(self._folder), str(folder), 1), "ogr")

    def _set_source(self, source: str, provider: str) -> QgsVectorLayer:
        layer: QgsVectorLayer = self.layer
        layer.setDataSource(source, layer.name(), provider, QgsDataProvider.ProviderOptions())
        return layer

    def hand_over(self, context: QgsProcessingContext) -> str:
        """Give the delivered output to Processing, and return what Processing calls it.

        Only a layer that is temporary or is to be loaded stays open.
        """
        to, text = self.destination, self.destination.text
        is_temporary = to.is_temporary or to.place is None
        if self.layer is not None and (is_temporary or to.to_load):
            layer, self.layer = self.reopen() if to.place else self.layer, None
            context.temporaryLayerStore().addMapLayer(layer)
            if is_temporary:
                layer.setName(text)
                text = layer.id()
            if to.to_load:  # Processing finds a server's layer only by its id
                key = text if self.place.is_file else layer.id()
                context.addLayerToLoadOnCompletion(key, to.to_load)
        return text

    def keep(self) -> str:
        """Spare a finished output that could not be put in place. Returns where it is."""
        self._is_kept = True
        if not self.place.is_file:
            return tr("the table {}").format(self._name)
        home = self._folder.parent
        with suppress(OSError):
            home = home.rename(home.with_name(self._name.replace("unfinished", "finished")))
        return str(home / self._folder.name / Path(self.place.container).name)

    def discard(self) -> None:
        """Remove whatever is left aside."""
        if self.layer is not None:
            release(self.layer)
            sip.delete(self.layer)
        if self._table and not self._is_kept:
            postgis.discard(self._table)
        elif self.place.is_file and not self._is_kept:
            shutil.rmtree(self._folder.parent, ignore_errors=True)


def put_in_place(outputs: Collection[Staged], context: QgsProcessingContext) -> None:
    """Move all the outputs to their destinations, or none.

    A step that cannot be undone comes after those that can.
    """
    outputs = [staged for staged in outputs if staged.destination.place]
    for staged in outputs:
        staged.close()
        for stale in layers_at(staged.place, context.temporaryLayerStore(), being_edited=False):
            release(stale)
            context.temporaryLayerStore().removeMapLayer(stale)
    in_files: dict[str, dict[str, Path]] = defaultdict(dict)
    on_servers: dict[str, list[tuple[str, str]]] = defaultdict(list)
    try:
        with ExitStack() as undoable:
            for staged in outputs:
                place, path = staged.place, Path(staged.place.container)
                check_unedited(staged.destination, context.project())
                check_table_is_ours(staged.destination)
                if not place.is_file:
                    on_servers[postgis.database_of(place.container)] += [
                        (staged._table, place.container)
                    ]
                elif place.table and path.exists() and path.stat().st_size:
                    in_files[place.container][place.table] = staged.file()
                elif would_lose_tables(staged.destination):
                    raise RuntimeError(tr("{} now holds other tables.").format(path))
                else:
                    moving = replacing_files(staged._folder, path.parent, staged.obsolete)
                    undoable.enter_context(moving)
            for container, tables in in_files.items():
                undoable.enter_context(replacing_tables(container, tables))
            for moves in on_servers.values():
                postgis.replace_tables(moves)
    except (OSError, RuntimeError, GeoDemoError) as error:
        text = tr("The run finished, but its outputs could not be put in place: {}\nThey are in {}")
        kept = ", ".join(staged.keep() for staged in outputs)
        raise GeoDemoError(text.format(reason_for(error), kept)) from None


def shown_tables(project: QgsProject | None, outputs: Collection[Destination]) -> dict[str, str]:
    """The table that each layer shows, by its id, in files that will get a table."""
    places = [to.place for to in outputs if to.place and to.place.is_file and to.place.table]
    layers = [each for p in places for each in layers_at(Place(p.container), project, False)]
    shown = {layer.id(): place_of_layer(layer) for layer in layers}
    return {
        key: place.table
        for key, place in shown.items()
        if place and place.table and not place.is_query
    }


def refresh_project(
    project: QgsProject | None, written: Collection[Destination], shown_before: dict[str, str]
) -> None:
    """Let the project's layers see outputs that replaced their data. For the main thread."""
    options, registry = QgsDataProvider.ProviderOptions(), QgsProviderRegistry.instance()
    for key, table in shown_before.items():
        layer = None if project is None else project.mapLayer(key)
        if layer is None or layer.providerType() != "ogr" or layer.isEditable():
            continue
        parts = registry.decodeUri("ogr", layer.source())
        if not parts.get("layerName"):  # it goes by position, which may have changed
            named = registry.encodeUri("ogr", parts | {"layerName": table, "layerId": None})
            layer.setDataSource(named, layer.name(), "ogr", options)
    for to in written:
        for layer in layers_at(to.place, project, being_edited=False) if to.place else ():
            layer.reload()
            layer.setDataSource(layer.source(), layer.name(), layer.providerType(), options, True)
            if not layer.isValid() and to.driver:  # the new file's table has another name
                layer.setDataSource(to.text, layer.name(), "ogr", options, True)
            layer.triggerRepaint()


def _style_xml(layer: QgsVectorLayer) -> str:
    style = QgsMapLayerStyle()
    style.readFromLayer(layer)
    return style.xmlData()
