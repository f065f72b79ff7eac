"""The report on a result as it now is, for a look before it is published."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from qgis.core import QgsProcessingUtils, QgsVectorLayer

from ..geodemo_cluster import InputError
from ..geodemo_cluster.classification import read_assignment, read_edited, with_typed_names
from ..geodemo_cluster.compute import progress
from ..geodemo_cluster.report import AreaNames, Publication, ReportExtras, publication_page
from ..processing_provider.resources import tr
from ..processing_provider.styling.description import Description
from .changes import whole_areas


def report_on(layer: QgsVectorLayer, description: Description) -> Callable[[], Path]:
    """Return the work of writing the report to a temporary file."""
    own, read = description.within(layer), whole_areas(layer, description, with_shapes=True)
    path = Path(QgsProcessingUtils.generateTempFilename("classification.html"))

    def write() -> Path:
        areas = read()
        with closing(areas.snapshot), progress.stage(0.5, 1):
            try:
                found, _ = read_edited(own.scheme, areas, own.added)
            except InputError:  # its groups cannot be edited, so they count as they stand
                scheme, _ = with_typed_names(own.scheme, areas, own.added)
                found = read_assignment(scheme, areas, own.added)
            spared = {
                *found.observed.numbers,
                *(f for each in own.added.values() for f in each.values()),
            }
            publication = Publication.from_assignment(
                found, AreaNames.from_areas(areas, spared=spared)
            )
            fresh = {note.code for note in found.notes}
            notes = [*(note for note in found.scheme.notes if note.code not in fresh), *found.notes]
            page = publication_page(publication, ReportExtras(publication.title, notes))
        try:
            path.write_text(page, encoding="utf-8")
        except OSError as error:
            raise InputError(tr("Could not write {}: {}.").format(path, error.strerror)) from None
        return path

    return write
