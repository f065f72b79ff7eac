"""The parts of a report that come from QGIS: the map, the notes and the record."""

from collections.abc import Mapping

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsFeatureRequest,
    QgsMapRendererCustomPainterJob,
    QgsMapSettings,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QBuffer, QIODevice, QSize, Qt
from qgis.PyQt.QtGui import QImage, QPainter

from ..geodemo_cluster.checks import Array
from ..geodemo_cluster.report import Publication, ReportExtras, map_centre, publication_page
from .job import Job
from .parameters.data import INPUT
from .parameters.kinds import FileOutput
from .resources import tr

DRAWN_UP_TO = 80_000  # areas; more get a dot each, which looks the same at the size of a page
WIDTH, HEIGHT = 1500, 1000

REPORT = FileOutput(
    "REPORT",
    tr("Report"),
    tr("One self-contained HTML page, which can be sent on as it is."),
    file_filter=tr("HTML files (*.html)"),
    optional=True,
)


def report_extras(
    job: Job, title: str, record: Mapping[str, object], picture: bytes | None = None
) -> ReportExtras:
    """`title` has a place for the layer's name."""
    source = INPUT.value(job)
    name = tr("these areas") if source.is_scratch else source.name
    return ReportExtras(title.format(name), job.notes, record, picture)


def write_report(
    job: Job, publication: Publication, scores: dict[str, float] | None = None
) -> None:
    """On a classification, with the notes of the run that made it and of this one."""
    source, fresh = INPUT.value(job), {note.code for note in job.notes}
    notes = [*(note for note in publication.scheme.notes if note.code not in fresh), *job.notes]
    record = {} if source.is_scratch else {"Layer": source.name}
    extras = ReportExtras(publication.title, notes, record)
    job.outputs.write_text(REPORT.name, publication_page(publication, extras, scores))


def draw_map(
    job: Job, layer: QgsVectorLayer, coords: Array, *below: QgsVectorLayer
) -> bytes | None:
    """A PNG of a styled layer, in an equal-area projection that suits it.

    `coords` are the centroids of its features.
    """
    if len(coords) > DRAWN_UP_TO or (frame := map_frame(job, layer, coords)) is None:
        return None
    settings, (crs, extent) = QgsMapSettings(), frame
    settings.setLayers([layer, *below])
    settings.setTransformContext(job.context.transformContext())
    settings.setDestinationCrs(crs)
    for other in below:
        extent.combineExtentWith(_extent(other, settings).scaled(1.04))
    scale = min(WIDTH / extent.width(), HEIGHT / extent.height())
    size = QSize(max(int(extent.width() * scale), 60), max(int(extent.height() * scale), 60))
    settings.setOutputSize(size)
    settings.setOutputDpi(150)
    settings.setExtent(extent)
    settings.setExpressionContext(
        QgsExpressionContext([QgsExpressionContextUtils.mapSettingsScope(settings)])
    )
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.white)
    painter, file = QPainter(image), QBuffer()
    QgsMapRendererCustomPainterJob(settings, painter).renderSynchronously()
    painter.end()
    file.open(QIODevice.OpenModeFlag.WriteOnly)
    image.convertToFormat(QImage.Format.Format_RGB32).save(file, "PNG")
    return bytes(file.data())


def map_frame(
    job: Job, layer: QgsVectorLayer, coords: Array
) -> tuple[QgsCoordinateReferenceSystem, QgsRectangle] | None:
    """A projection that suits a layer, and its extent there. None if it has nothing to draw."""
    if np.isnan(coords).all() or not layer.isSpatial():
        return None
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setTransformContext(job.context.transformContext())
    settings.setDestinationCrs(_projection(layer, coords))
    return settings.destinationCrs(), _extent(layer, settings).scaled(1.04)


def _projection(layer: QgsVectorLayer, coords: Array) -> QgsCoordinateReferenceSystem:
    if not (layer.crs().isGeographic() or layer.crs().projectionAcronym() in ("merc", "webmerc")):
        return layer.crs()
    centre = map_centre(coords)
    kind = "laea +lon_0={:.1f} +lat_0={:.1f}".format(*centre) if centre else "eqearth"
    projected = QgsCoordinateReferenceSystem.fromProj(f"+proj={kind} +ellps=WGS84 +type=crs")
    return projected if layer.crs().celestialBodyName() == "Earth" else layer.crs()


def _extent(layer: QgsVectorLayer, settings: QgsMapSettings) -> QgsRectangle:
    """From its features, since a layer's own extent spans the globe if it crosses 180°."""
    extent = layer.extent()
    if layer.crs() != settings.destinationCrs():
        request, extent = QgsFeatureRequest().setNoAttributes(), QgsRectangle()
        request.setDestinationCrs(settings.destinationCrs(), settings.transformContext())
        for feature in layer.getFeatures(request):
            if (box := feature.geometry().boundingBox()).isFinite():
                extent.combineExtentWith(box)
    if extent.isNull():
        return settings.fullExtent()
    return extent.buffered(max(extent.width(), extent.height()) / 100 or 1)
