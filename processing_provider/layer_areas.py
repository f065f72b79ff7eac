"""A snapshot of a layer, as the core's table of areas."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsExpressionContext, QgsVectorLayer, QgsWkbTypes
from qgis.PyQt.QtCore import QMetaType

from ..geodemo_cluster import InputError
from ..geodemo_cluster.checks import Array, RowNamer
from ..geodemo_cluster.compute import progress
from ..geodemo_cluster.data import Areas, Cells, Reading, may_have_lost_thousands
from ..geodemo_cluster.geometry import GeoShapes
from .layers.expressions import require_safe
from .layers.joined_files import matching_rows
from .layers.snapshot import Snapshot
from .resources import tr
from .styling.provenance import Provenance


class LayerAreas(Areas):
    """Any expression but the user's own `trusted` one may come from a file, and must be plain."""

    def __init__(
        self, snapshot: Snapshot, provenance: Provenance | None = None, trusted: str = ""
    ) -> None:
        self.snapshot, self.provenance, self._trusted = (
            snapshot,
            provenance or Provenance(),
            trusted,
        )
        self.name, self.fields = snapshot.name, snapshot.fields.names()
        self.preparation = {variable.name: variable for variable in self.provenance.variables}
        self.renamed = self.provenance.renamed
        # A layer's own separator says nothing of the files that are joined to it.
        self.separator = "" if snapshot.joined else snapshot.text_file.separator
        self.decimal_mark = snapshot.text_file.decimal_mark

    def __len__(self) -> int:
        return len(self.snapshot)

    def columns(self, fields: Sequence[str]) -> dict[str, Array]:
        columns = self.snapshot.columns(fields)
        if not (self.snapshot.text_file.as_text or self.snapshot.joined):
            return columns
        return {field: self._as_written(field, values) for field, values in columns.items()}

    def _as_written(self, field: str, values: Array) -> Array:
        """The file's own text, for decimals that may have been written as 2.442 or 1.200."""
        is_decimal = self.snapshot.fields.field(field).type() == QMetaType.Type.Double
        if not is_decimal or values.dtype == object or (values[values > -99] >= 1000).any():
            return values
        if (name := self.snapshot.spelling(field)) in self._joined:
            table, theirs, rows = self._joined[name]
            written = table.columns([theirs])[theirs]
            return values if written.dtype != object else np.array([*written, None], object)[rows]
        file = self.snapshot.text_file
        if not (file.may_be_misread or (file.as_text and may_have_lost_thousands(values))):
            return values
        text, rows = self._text
        return text.columns([field])[field][rows] if field in text.fields.names() else values

    def typed(self, field: str) -> Array:
        return self.snapshot.columns([field])[field]

    def read(
        self,
        reading: Reading,
        columns: Mapping[str, Array],
        describe_row: RowNamer,
        are_amounts: bool = False,
    ) -> Cells:
        """Also puts right in the snapshot, and so in outputs, the numbers that QGIS misread."""
        found = super().read(reading, columns, describe_row, are_amounts)
        for field, values in found.values.items():
            is_own = field in self.fields and len(values) == len(self)
            if is_own and columns[field].dtype == object and found.reading.marks.get(field) == ",":
                index, cells = self.fields.index(field), self.snapshot.rows.cells
                if cells[index].dtype.kind == "f":
                    is_misread = np.isclose(values, 1000 * cells[index])
                    cells[index] = np.where(is_misread, values, cells[index])
        return found

    @cached_property
    def _joined(self) -> dict[str, tuple["LayerAreas", str, Array]]:
        """Each joined field's file, its name there, and our rows in that file, or -1."""
        found = {}
        for join, snapshot in self.snapshot.joined:
            table = LayerAreas(snapshot)
            rows = matching_rows(self.labels(join.own_key), table.labels(join.their_key))
            for ours, theirs in join.names.items():
                # QGIS has its own rules for ids, so ours count only where they give its values.
                typed = np.append(snapshot.columns([theirs])[theirs], np.nan)[rows]
                if typed.dtype != object and np.array_equal(
                    typed, self.snapshot.columns([ours])[ours], equal_nan=True
                ):
                    found[ours] = table, theirs, rows
        return found

    @cached_property
    def _text(self) -> tuple[Snapshot, Array]:
        """The file with no types, and where our rows are in it. Features' ids are its lines."""
        layer = QgsVectorLayer(self.snapshot.text_file.as_text, self.name, "delimitedtext")
        text = Snapshot(layer, QgsExpressionContext(), with_shapes=False)
        with progress.stage(0, 0):
            text.take()
        if not np.isin(self.snapshot.ids, text.ids).all():
            raise InputError(
                tr("'{}' has changed since it was loaded. Reload it.").format(self.name)
            )
        return text, np.searchsorted(text.ids, self.snapshot.ids)

    def labels(self, field: str) -> list[Any]:
        return self.snapshot.stored(self.field(field))

    def is_text(self, field: str) -> bool:
        return self.snapshot.fields.field(field).type() == QMetaType.Type.QString

    def is_whole(self, field: str) -> bool:
        kind = self.snapshot.fields.field(field).type()
        return kind in (QMetaType.Type.Int, QMetaType.Type.LongLong)

    def without_shape(self) -> Array | None:
        shapes = self.snapshot.rows.wkbs
        return shapes.are_empty() if shapes else None

    @cached_property
    def shapes(self) -> GeoShapes | None:
        source, crs = self.snapshot, self.snapshot.crs
        if not self.has_shapes:
            return None
        return GeoShapes(
            source.shapes(),
            source.ids,
            source.to_lonlat,
            crs.isGeographic(),
            crs.authid(),
            "feature",
            crs if crs.isValid() else None,
        )

    @property
    def has_shapes(self) -> bool:
        return self.snapshot.wkb_type != Qgis.WkbType.NoGeometry

    @property
    def has_polygons(self) -> bool:
        kinds = Qgis.GeometryType.Polygon, Qgis.GeometryType.Unknown  # a collection may hold some
        return QgsWkbTypes.geometryType(self.snapshot.wkb_type) in kinds

    @property
    def describe_row(self) -> RowNamer:
        return self.snapshot.describe_row

    def alias(self, field: str) -> str:
        own = self.snapshot.fields.field(field)
        return own.alias() or self.snapshot.joined_labels.get(own.name(), own.name())

    def evaluate(self, expression: str) -> Array:
        if expression != self._trusted:
            require_safe(expression)
        return self.snapshot.evaluate(expression)
