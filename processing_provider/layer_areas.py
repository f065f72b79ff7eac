"""A snapshot of a layer, as the core's table of areas."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from qgis.core import Qgis, QgsWkbTypes
from qgis.PyQt.QtCore import QMetaType

from ..geodemo_cluster.areas import Areas
from ..geodemo_cluster.checks import Array
from ..geodemo_cluster.weights.geoseries import GeoShapes
from .layers.expressions import require_safe
from .layers.snapshot import Snapshot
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

    def __len__(self) -> int:
        return len(self.snapshot)

    def columns(self, fields: Sequence[str]) -> dict[str, Array]:
        return self.snapshot.columns(fields)

    def labels(self, field: str) -> list[Any]:
        return self.snapshot.stored(self.field(field))

    def is_text(self, field: str) -> bool:
        return self.snapshot.fields.field(field).type() == QMetaType.Type.QString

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
        )

    @property
    def has_shapes(self) -> bool:
        return self.snapshot.wkb_type != Qgis.WkbType.NoGeometry

    @property
    def has_polygons(self) -> bool:
        kinds = Qgis.GeometryType.Polygon, Qgis.GeometryType.Unknown  # a collection may hold some
        return QgsWkbTypes.geometryType(self.snapshot.wkb_type) in kinds

    def describe_row(self, row: int) -> str:
        return self.snapshot.describe_row(row)

    def alias(self, field: str) -> str:
        return self.snapshot.fields.field(field).displayName()

    def evaluate(self, expression: str) -> Array:
        if expression != self._trusted:
            require_safe(expression)
        return self.snapshot.evaluate(expression)
