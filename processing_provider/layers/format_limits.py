"""Making names and text fit a format, which would otherwise cut them blindly or be unreadable."""

import codecs
import locale
import re
from collections import Counter
from dataclasses import replace

import numpy as np
from qgis.core import QgsField, QgsFields
from qgis.PyQt.QtCore import QMetaType

from ...geodemo_cluster import Note
from ...geodemo_cluster.notes import counted
from ..resources import tr
from .destinations import Destination
from .feature_table import FeatureTable

# In bytes, by driver.
MAX_FIELD_NAME = {"ESRI Shapefile": 10, "MapInfo File": 31, "MapInfo MIF": 31}
MAX_TEXT = 254  # in each of those formats
MAX_ALIKE = 100  # names that begin alike, which GDAL can number
MAX_SHEET_NAME = 31  # in UTF-16 units


def fit_to_format(rows: FeatureTable, to: Destination) -> tuple[FeatureTable, list[Note]]:
    """Cut the names and text that are too long, between characters, and note the cut values."""
    if to.driver not in MAX_FIELD_NAME:
        return rows, []
    codec, fields, cells, notes = _codec(to.encoding), QgsFields(), list(rows.cells), []
    names = _fitting_names(rows.fields.names(), MAX_FIELD_NAME[to.driver], codec)
    for index, field in enumerate(map(QgsField, rows.fields)):
        if field.type() == QMetaType.Type.QString:
            texts = cells[index].tolist()
            fitting = {text: _cut(text, MAX_TEXT, codec) for text in set(texts) if text}
            cells[index] = np.array([fitting.get(text, text) for text in texts], object)
            if count := np.count_nonzero(cells[index] != rows.cells[index]):
                notes.append(_cut_note(int(count), field.name(), to))
            if field.length() > 0:
                sizes = (len(text.encode(codec, "replace")) for text in fitting.values())
                field.setLength(min(max([field.length(), *sizes]), MAX_TEXT))
        field.setName(names[index])
        fields.append(field)
    return replace(rows, fields=fields, cells=cells), notes


def sheet_name(name: str) -> str:
    """The nearest name that Excel allows for a sheet."""
    allowed = re.sub(r"[\[\]:*?/\\\x00-\x1f]", "_", name).strip("' ")
    allowed = _cut(allowed, 2 * MAX_SHEET_NAME, "utf-16-le").strip("' ")
    return f"{allowed}_" if allowed.lower() in ("", "history") else allowed


def _codec(encoding: str) -> str:
    try:
        return codecs.lookup(
            locale.getpreferredencoding() if encoding == "System" else encoding
        ).name
    except LookupError:
        return "utf-8"


def _cut(text: str, size: int, codec: str) -> str:
    """As many whole characters as fit in `size` bytes."""
    data = text.encode(codec, "replace")
    return text if len(data) <= size else text[: len(data[:size].decode(codec, "ignore"))]


def _fitting_names(names: list[str], size: int, codec: str) -> list[str]:
    """Distinct names within `size` bytes. GDAL is left those that it cuts safely.

    It would give a long name the place of a later short one, and it numbers only so many alike.
    """
    stem = size - 2  # before GDAL's number
    alike, whole = Counter(name[:stem].lower() for name in names), set(map(str.lower, names))

    def is_safe(name: str) -> bool:
        is_free = name[:size].lower().rstrip() not in whole
        return name.isascii() and is_free and alike[name[:stem].lower()] < MAX_ALIKE

    fitting = [name if is_safe(name) else _cut(name, size, codec) for name in names]
    taken = {name.lower() for name, cut in zip(names, fitting, strict=True) if name == cut}
    for index, name in enumerate(names):
        number = 1
        while fitting[index] != name and fitting[index].lower().rstrip() in taken:
            number += 1
            fitting[index] = f"{_cut(name, size - len(f'_{number}'), codec)}_{number}"
        taken.add(fitting[index].lower().rstrip())
    return fitting


def _cut_note(count: int, field: str, to: Destination) -> Note:
    text = tr(
        "In {}, {} of '{}' had to be cut, since that format holds {} bytes of text. A GeoPackage "
        "keeps text whole."
    )
    return Note("cut", text.format(to.place, counted(count, "value"), field, MAX_TEXT), True)
