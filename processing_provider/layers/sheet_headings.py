"""The headings of a spreadsheet that is all text, which GDAL takes for its first row of data."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from qgis.core import QgsField, QgsFields, QgsVectorLayer

from .columns import distinct_names
from .feature_table import FeatureTable

SPREADSHEETS = ("XLSX", "ODS")  # OGR's drivers
WITH_HEADINGS = "HEADERS=FORCE"  # their option for a first row that is known to be headings


@dataclass(frozen=True)
class SheetHeadings:
    """The sheet's fields under their headings, and the feature that holds those headings."""

    fields: QgsFields
    feature_id: int

    @classmethod
    def from_layer(cls, layer: QgsVectorLayer, wanted: Collection[str]) -> "SheetHeadings | None":
        """Find the headings, if the names of the fields that a user `wanted` prove them.

        Without that proof, the first row may be data, and the fields stay Field1, Field2 and so on.
        """
        numbered = layer.fields().names()
        if layer.storageType() not in SPREADSHEETS:
            return None
        if not all(re.fullmatch(r"Field\d+", name) for name in numbered):
            return None
        features = layer.getFeatures()
        first = next((feature for feature in features if any(feature.attributes())), None)
        features.close()
        if first is None:
            return None
        cells = zip(first.attributes(), numbered, strict=True)
        headings = distinct_names(str(cell or "").strip() or name for cell, name in cells)
        asked = {name.lower() for name in wanted} - {name.lower() for name in numbered}
        if asked.isdisjoint(heading.lower() for heading in headings):
            return None
        fields = QgsFields()
        for field, heading in zip(map(QgsField, layer.fields()), headings, strict=True):
            field.setName(heading)
            fields.append(field)
        return cls(fields, first.id())

    def remove_from(self, rows: FeatureTable) -> FeatureTable:
        """Return the sheet's rows without the one that holds the headings."""
        is_data = rows.ids != self.feature_id
        return replace(rows, cells=[cells[is_data] for cells in rows.cells], ids=rows.ids[is_data])
