"""A run's outputs. Each is written aside and checked, and then all are put in place together."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsField, QgsFields, QgsVectorLayer

from ...geodemo_cluster import InputError, Note
from ...geodemo_cluster.data import escape_formula
from ..resources import tr
from . import arrow
from .columns import Column, distinct_names, free_suffix, widen_to_fit
from .destinations import Destination
from .feature_table import FeatureTable
from .format_limits import fit_to_format
from .shape_store import ShapeStore
from .snapshot import Snapshot
from .staging import Staged

FORMULA_DRIVERS = ("CSV", "ODS", "XLSX")
MAX_CELLS_IN_MEMORY = 2_000_000  # QGIS takes about 30 bytes for each, and is slow to hand them back


@dataclass(frozen=True)
class Written:
    """A staged layer. Style it, and its style is saved with it. It is closed when the run ends."""

    layer: QgsVectorLayer
    added: dict[str, str]  # the name of each `Column` in the layer, which a format may have cut
    kept: dict[str, str]  # the same for the input's fields
    suffix: str = ""  # that keeps the added names apart from the input's


class Outputs:
    """Writes a run's outputs aside, each by the name of its parameter."""

    def __init__(self, destinations: dict[str, Destination]) -> None:
        self.destinations = destinations
        self.staged: dict[str, Staged] = {}
        self.notes: list[Note] = []  # on what was written otherwise than it was asked for

    def write_snapshot(
        self,
        name: str,
        source: Snapshot,
        columns: Sequence[Column],
        replacing: Sequence[Column] = (),
    ) -> Written:
        """Write all of an input, and the new columns. `replacing` take the places of fields."""
        suffix = free_suffix(source.fields, (column.name for column in columns))
        return self._write(name, source.rows, columns, suffix, replacing)

    def write_table(
        self,
        name: str,
        columns: Sequence[Column],
        shapes: Sequence[bytes | None] | None = None,
        wkb_type: Qgis.WkbType = Qgis.WkbType.NoGeometry,
        crs: QgsCoordinateReferenceSystem | None = None,
    ) -> Written:
        """Write a new table, or with `shapes` (WKB) a new layer."""
        ids, crs = np.arange(len(columns[0].values)), crs or QgsCoordinateReferenceSystem()
        wkbs = ShapeStore()
        wkbs.extend(shapes or ())
        return self._write(
            name, FeatureTable(QgsFields(), [], ids, wkbs, wkb_type, crs), columns, ""
        )

    def write_text(self, name: str, text: str) -> None:
        with self.file(name) as path:
            path.write_text(text, encoding="utf-8")

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """The path to write a file to. OSError and RuntimeError become 'Could not write'."""
        staged = self._stage(name)
        with staged.writing():
            yield staged.file()
            if not staged.file().stat().st_size:
                raise RuntimeError(tr("it is empty. Is the disk full?"))

    def _stage(self, name: str, is_large: bool = False) -> Staged:
        if name not in self.destinations:
            raise InputError(tr("Choose a destination for {}.").format(name))
        to = self.destinations[name]
        self.staged[name] = Staged(to.in_temporary_file() if to.is_temporary and is_large else to)
        return self.staged[name]

    def _write(
        self,
        name: str,
        rows: FeatureTable,
        columns: Sequence[Column],
        suffix: str,
        replacing: Sequence[Column] = (),
    ) -> Written:
        staged, own = self._stage(name, _is_large(rows, len(columns))), rows.fields.names()
        escape = staged.destination.driver in FORMULA_DRIVERS
        names = [*own, *(column.name + suffix for column in columns)]
        names = distinct_names(map(escape_formula, names) if escape else names)
        fields, cells = QgsFields(), [column.cells(escape) for column in columns]
        kept, definitions = list(rows.cells), list(map(QgsField, rows.fields))
        for column in replacing:
            at = own.index(column.name)
            kept[at] = column.cells(escape)
            definitions[at] = column.field(column.name, kept[at])
        for field, values, free in zip(definitions, kept, names, strict=False):
            field.setName(free)
            widen_to_fit(field, values)
            fields.append(field)
        for column, free, values in zip(columns, names[len(own) :], cells, strict=True):
            fields.append(column.field(free, values))
        to = staged.destination
        rows, notes = fit_to_format(replace(rows, fields=fields, cells=[*kept, *cells]), to)
        self.notes += notes
        if to.keeps_other_tables and to.place:
            text = tr("{} holds other tables, which are kept. '{}' is its table '{}'.")
            self.notes.append(Note("table", text.format(to.place, to.label, to.place.table)))
        layer = staged.write(rows)
        stored = _as_stored(rows.fields.names(), len(columns), layer.fields())
        added = dict(zip((column.name for column in columns), stored[len(own) :], strict=True))
        return Written(layer, added, dict(zip(own, stored, strict=False)), suffix)


def _is_large(rows: FeatureTable, added: int) -> bool:
    """Whether a GeoPackage would hold the rows unchanged, and spare much time and memory."""
    return len(rows) * (len(rows.fields) + added) > MAX_CELLS_IN_MEMORY and arrow.can_write(rows)


def _as_stored(names: list[str], added: int, fields: QgsFields) -> list[str]:
    """Return the name that each field got in the written layer.

    A format may put a key first, change names, and leave out fields that it cannot hold.
    """
    stored = {name.lower(): name for name in fields.names()}
    found = [stored.get(name.lower(), name) for name in names]
    if all(name.lower() in stored for name in names):
        return found
    aligned = len(names) if len(fields) >= len(names) else min(added, len(fields))
    return found[: len(names) - aligned] + fields.names()[len(fields) - aligned :]
