"""The folder that a publication goes into, and the names of its files there."""

import os
import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QStandardPaths

from ..layer_names import name_of
from ..layers.places import is_scratch, place_of_layer

STEM = "classification"
DOCUMENTS = ".html", ".webmap.html", ".xlsx", ".pdf"
MAX_FOLDER_NAME_LENGTH = 60  # characters


def default_folder(result: QgsVectorLayer, project: QgsProject | None) -> Path:
    """Choose a folder beside the result's file, or else the project, or among the documents.

    A published layer is published again into its own folder.
    """
    if (documents := documents_beside(result)) and os.access(documents[0].parent, os.W_OK):
        return documents[0].parent
    place, name, homes = place_of_layer(result), name_of(result), []
    if place is not None and place.is_file and not is_scratch(result):
        file = Path(place.container).absolute()
        name, homes = place.table or file.stem, [file.parent]
    if project is not None and project.absolutePath():
        homes.append(Path(project.absolutePath()))
    writable = (home for home in homes if home.is_dir() and os.access(home, os.W_OK))
    name = re.sub(r"[^\w-]+", "_", name)[:MAX_FOLDER_NAME_LENGTH].strip("_")
    return (next(writable, None) or _documents_folder()) / f"{name or STEM}_published"


def documents_beside(layer: QgsVectorLayer) -> list[Path]:
    """List the documents that were published with a layer, and lie beside its file."""
    if (place := place_of_layer(layer)) is None or not place.is_file:
        return []
    file = Path(place.container).absolute()
    if not re.fullmatch(rf"{STEM}(_\d+)?\.gpkg", file.name):
        return []
    return [document for document in map(file.with_suffix, DOCUMENTS) if document.is_file()]


def _documents_folder() -> Path:
    found = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return Path(found or Path.home()) / "GeoDemo Cluster"


def free_stem(folder: Path, reserved: Iterable[Path]) -> str:
    """Find a name that no file there has, with any ending, so that nothing is replaced."""
    files = [*folder.iterdir(), *(file for file in reserved if file.parent == folder.resolve())]
    taken = {file.name.lower().partition(".")[0] for file in files}
    stems = (f"{STEM}_{number}" if number > 1 else STEM for number in count(1))
    return next(stem for stem in stems if stem not in taken)
