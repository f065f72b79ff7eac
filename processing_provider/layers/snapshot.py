"""An input, read once. Nothing that happens to its layer afterwards matters."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsExpressionContext,
    QgsFeatureRequest,
    QgsField,
    QgsFields,
    QgsProcessingFeatureSourceDefinition,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QTime

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import Array, RowNamer, name_feature
from ...geodemo_cluster.compute import progress
from ..layer_names import name_of
from ..resources import tr
from . import arrow, expressions, stray_cells
from .columns import Column
from .feature_table import FeatureTable, as_floats, as_geometry, as_list, field_index, read_features
from .globe import LonLatTransform, lasting_crs
from .joined_files import joined_files, joined_labels
from .places import is_scratch, place_of_layer
from .shape_store import ShapeStore
from .sheet_headings import SheetHeadings
from .text_files import TextFile


class Snapshot:
    """A copy of a layer's fields, rows and shapes.

    Make it on the main thread, which is the last use of the layer. Then `take` it on any thread.
    """

    rows: FeatureTable

    def __init__(
        self,
        layer: QgsVectorLayer,
        context: QgsExpressionContext,
        subset: QgsProcessingFeatureSourceDefinition | None = None,
        with_shapes: bool = True,
        wanted_fields: Collection[str] = (),
    ) -> None:
        self.name: str = name_of(layer)
        self.is_scratch = is_scratch(layer)
        self._headings = SheetHeadings.from_layer(layer, wanted_fields)
        self.fields = self._headings.fields if self._headings else QgsFields(layer.fields())
        self.text_file = TextFile.from_layer(layer)
        self.joined = [
            (join, Snapshot(table, context, with_shapes=False))
            for join, table in joined_files(layer)
        ]
        self.joined_labels = joined_labels(layer)
        self.crs, self.wkb_type = lasting_crs(layer.crs()), layer.wkbType()
        self.to_lonlat = LonLatTransform.from_crs(self.crs)
        self._context = QgsExpressionContext(context)
        self._context.appendScope(layer.createExpressionContextScope())
        self._with_shapes = with_shapes and self.wkb_type != Qgis.WkbType.NoGeometry
        self._source, self._expected = QgsVectorLayerFeatureSource(layer), layer.featureCount()

        subset = subset or QgsProcessingFeatureSourceDefinition()
        self._selected = set(layer.selectedFeatureIds()) if subset.selectedFeaturesOnly else None
        self._filter = subset.filterExpression
        self._limit = subset.featureLimit if subset.featureLimit >= 0 else None
        self.is_whole = self._selected is None and self._limit is None and not self._filter
        is_sqlite = layer.providerType() == "ogr" and layer.storageType() in ("GPKG", "SQLite")
        self._table = place_of_layer(layer) if is_sqlite else None
        self._stream = arrow.Stream.from_layer(layer) if self.is_whole else None
        self._strays: stray_cells.StrayCells = {}

    def take(self) -> None:
        """Read the rows: by columns if that is possible, and otherwise feature by feature."""
        with stray_cells.searching(self._table, self.fields) as strays:
            found = self._stream.read(self._with_shapes) if self._stream else None
            self.rows = FeatureTable(self.fields, *(found or self._read()), self.wkb_type, self.crs)
            self._strays = stray_cells.extract(self.rows, strays())
        if self._headings:
            self.rows = self._headings.remove_from(self.rows)
        del self._source  # it keeps the layer's file open
        for _, table in self.joined:
            with progress.stage(1, 1):
                table.take()

    def leave_out(self, names: Collection[str]) -> None:
        """Forget some fields, once the rows have been taken."""
        kept = [index for index, name in enumerate(self.fields.names()) if name not in names]
        self._set_columns([self.fields[k] for k in kept], [self.rows.cells[k] for k in kept])
        self._strays = {
            new: self._strays[old] for new, old in enumerate(kept) if old in self._strays
        }

    def put(self, columns: Sequence[Column]) -> None:
        """Replace or add some fields, once the rows have been taken."""
        fields, cells = list(self.fields), list(self.rows.cells)
        for column in columns:
            names, own = [field.name() for field in fields], column.cells(escape_formulas=False)
            at = names.index(column.name) if column.name in names else len(names)
            fields[at : at + 1], cells[at : at + 1] = [column.field(column.name, own)], [own]
            self._strays.pop(at, None)
        self._set_columns(fields, cells)

    def _set_columns(self, fields: list[QgsField], cells: list[Array]) -> None:
        self.fields = QgsFields()
        for field in fields:
            self.fields.append(field)
        self.rows = replace(self.rows, fields=self.fields, cells=cells)

    def close(self) -> None:
        """Free the shapes at the end of a run, since a traceback may keep this object for long."""
        if hasattr(self, "rows"):
            self.rows.wkbs.close()

    def _read(self) -> tuple[list[Array], Array, ShapeStore]:
        request, selected = QgsFeatureRequest(), self._selected
        if self._filter:
            request.setFilterExpression(self._filter).setExpressionContext(self._context)
        elif selected is not None:
            request.setFilterFids(list(selected))
        if not self._with_shapes:
            request.setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        iterator = self._source.getFeatures(request)
        try:
            wanted = iterator if selected is None else (f for f in iterator if f.id() in selected)
            count = self._expected if selected is None else len(selected)
            count = count if self._limit is None else min(count, self._limit)
            found = read_features(
                islice(wanted, self._limit), self.fields, self._with_shapes, count
            )
        finally:
            iterator.close()
        if self.is_whole and len(found[1]) != count:  # QGIS ends a read that fails in silence
            again = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
            if len(found[1]) != sum(1 for _ in self._source.getFeatures(again.setNoAttributes())):
                raise InputError(tr("Only a part of '{}' could be read.").format(self.name))
        return found

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ids(self) -> Array:
        """The source's feature ids."""
        return self.rows.ids

    @property
    def describe_row(self) -> RowNamer:
        return partial(name_feature, self.ids)

    def spelling(self, name: str) -> str:
        """A field's own name. Every method here also takes another letter case, or an alias."""
        return self.fields[field_index(self.fields, name)].name()

    def columns(self, names: Iterable[str]) -> dict[str, Array]:
        """Return the named fields as floats with NaN for NULL, or as text with None for NULL.

        A numeric field with stray text gives its numbers and that text.
        They are not to be written to, since they may be the snapshot's own arrays.
        """
        return {name: self._column(name) for name in names}

    def _column(self, name: str) -> Array:
        index = field_index(self.fields, name)
        field, cells = self.fields[index], self.rows.cells[index]
        if strays := self._strays.get(index):
            mixed = np.array(as_list(cells), object)
            mixed[list(strays)] = list(strays.values())
            return mixed
        if field.isNumeric() or field.type() == QMetaType.Type.Bool:
            return as_floats(cells)
        if field.type() == QMetaType.Type.QString:
            return cells
        return np.array([None if v is None else str(v) for v in self.stored(name)], object)

    def stored(self, name: str) -> list[Any]:
        """Return a field of ids or labels: exact whole numbers, dates as text, NULL as None."""
        cells = self.rows.cells[field_index(self.fields, name)]
        values, dates = as_list(cells), (QDate, QDateTime, QTime)
        if cells.dtype != object or set(map(type, values)).isdisjoint(dates):
            return values
        return [v.toString(Qt.DateFormat.ISODate) if isinstance(v, dates) else v for v in values]

    def shapes(self) -> Sequence[bytes | None]:
        """The WKB of each row, with any curves as straight segments."""
        wkbs = self.rows.wkbs
        if not wkbs:
            return [None] * len(self)
        return wkbs if wkbs.is_straight else [wkb and _straightened(wkb) for wkb in wkbs]

    def evaluate(self, expression: str) -> Array:
        """A number for each row, with NaN for NULL. Check a stored one with `is_safe` first."""
        return expressions.evaluate(expression, self.rows, self._context, self.describe_row)


def _straightened(wkb: bytes) -> bytes | None:
    geometry = as_geometry(wkb)
    return None if geometry.isNull() else geometry.constGet().segmentize().asWkb().data()
